"""Takes published rows to files and sinks. Rows for a sink that is down wait in the store, and go out in order."""

import os
import time
from pathlib import PurePath

from gleanwell.schemas import plugins
from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.schemas.rules import PluginCall
from gleanwell.schemas.sinks import FileSink, FolderSink, Format, KafkaSink, Sink, SqlSink, WebhookSink
from gleanwell.schemas.tasks import Delivery, Task
from gleanwell.sinks import files
from gleanwell.sinks.shipment import Shipment, SinkError
from gleanwell.sinks.targets import STANDARD_OUTPUT, describe, parse_target
from gleanwell.store import Store
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.shipments import run_shipment, shipment

# Pauses before the second and third try. They ride out a restart; a longer outage waits for the next delivery.
RETRY_SECONDS = (0.5, 2)


def checked_sink(target: str | None, task_name: str, format: Format | None = None) -> Sink | None:
    """The sink of `--out`, checked before a run, so that a slip does not show only after it."""
    sink = parse_target(target, table=task_name, format=format) if target else None
    if isinstance(sink, FileSink):
        files.check_writable(sink)
    return sink


def described_sink(target: str | None, task_name: str, described: Format | None) -> Sink | None:
    """A format that the description names gives a file named after the task, or settles a target with no ending."""
    if not target:
        return checked_sink(described and f"{task_name}.{described}", task_name)
    return checked_sink(target, task_name, None if PurePath(target).suffix else described)


def write_out(store: Store, run_id: int, sink: Sink, *, new_only: bool = False) -> None:
    """A file is written now. Any other sink is queued, for `deliver`."""
    if isinstance(sink, FileSink):
        files.send(sink, run_shipment(store, run_id, new_only=new_only))
    else:
        store.deliveries.queue(store.tasks.get(store.runs.get(run_id).task_id), run_id, sink)


def deliver(store: Store, task_id: int | None = None, secrets: Secrets | None = None) -> list[Delivery]:
    """Send what waits, and give what still does. A failure holds back later runs for the same sink only."""
    waiting = []
    for each_task in dict.fromkeys(delivery.task_id for delivery in store.deliveries.pending(task_id)):
        with store.deliveries.turn(each_task):
            blocked: list[Sink] = []
            for delivery in store.deliveries.pending(each_task):
                if delivery.sink in blocked or not _attempt(store, delivery, secrets):
                    blocked.append(delivery.sink)
            waiting += store.deliveries.pending(each_task)
    return waiting


def require_delivered(store: Store, task_id: int | None = None, secrets: Secrets | None = None) -> None:
    """Deliver, and raise while anything is pending."""
    if waiting := deliver(store, task_id, secrets):
        reasons = " ".join(dict.fromkeys(delivery.error for delivery in waiting if delivery.error))
        cause = f"{len(waiting)} {'delivery waits' if len(waiting) == 1 else 'deliveries wait'} in the store. {reasons}"
        raise SinkError(cause, "Nothing is lost: `gleanwell deliver` or the next run tries again.")


def send(store: Store, sink: Sink, run_id: int, since_run: int | None = None, secrets: Secrets | None = None) -> None:
    """One try, outside the queue."""
    if isinstance(sink, FolderSink):
        from gleanwell.sinks import folder

        config = store.versions.get(store.runs.get(run_id).version_id).config
        stages = [number for number, stage in enumerate(config.stages) if stage.type == "file"]
        if not stages or store.runs.get(run_id).pruned:
            raise SinkError(f"Run {run_id} has no files to save.", "Ask for a field that is inside the linked files.")
        pages = (page for stage in stages for page in store.pages.of_run(run_id, stage=stage) if page.status == 200)
        folder.send(sink, filter(None, map(store.pages.document, pages)))
    elif isinstance(sink, PluginCall):
        changes = shipment(store, run_id, "changes", since_run)
        try:
            plugins.load("sinks", sink)(changes.task, changes.rows())
        except OSError as error:
            raise SinkError(f"{describe(sink)} did not take the rows: {error}.", "Check its target.") from error
    elif isinstance(sink, FileSink):
        files.send(sink, shipment(store, run_id, sink.rows, since_run))
    else:
        _send_to_server(sink, shipment(store, run_id, sink.rows, since_run), _secret(sink.secret, secrets))


def add_sink(store: Store, task: Task, sink: Sink, author: str | None = None) -> None:
    """From now on every published run goes there, starting with the last one."""
    if isinstance(sink, FileSink) and sink.path == STANDARD_OUTPUT:
        raise UsageError("Standard output cannot be kept as a sink.", "Use `--out -` with `run` or `export`.")
    if sink not in task.options.sinks:
        options = task.options.model_copy(update={"sinks": (*task.options.sinks, sink)})
        store.tasks.set_options(task.id, options, author)
    if task.published_run_id is not None:
        store.deliveries.queue(task, task.published_run_id, sink)


def sinks_of(store: Store, task: Task) -> list[Sink]:
    """The task's own, then those of an `--out` that rows still wait for."""
    sinks = list(task.options.sinks)
    for delivery in store.deliveries.pending(task.id):
        if delivery.sink not in sinks:
            sinks.append(delivery.sink)
    return sinks


def remove_sink(store: Store, task: Task, sink: Sink, author: str | None = None) -> None:
    kept = tuple(each for each in task.options.sinks if each != sink)
    store.tasks.set_options(task.id, task.options.model_copy(update={"sinks": kept}), author)
    store.deliveries.forget(task.id, sink)


def _attempt(store: Store, delivery: Delivery, secrets: Secrets | None) -> bool:
    for pause in (0, *RETRY_SECONDS):
        time.sleep(pause)
        try:
            send(store, delivery.sink, delivery.run_id, delivery.since_run, secrets)
        except GleanwellError as error:
            store.deliveries.record(delivery.id, str(error))
        else:
            store.deliveries.record(delivery.id, None)
            return True
    return False


def _send_to_server(sink: SqlSink | KafkaSink | WebhookSink, rows: Shipment, secret: str | None) -> None:
    if isinstance(sink, SqlSink):
        from gleanwell.sinks import sql

        sql.send(sink, rows, secret)
    elif isinstance(sink, KafkaSink):
        from gleanwell.sinks import kafka

        kafka.send(sink, rows, secret)
    else:
        from gleanwell.sinks import webhook

        webhook.send(sink, rows, secret)


def _secret(name: str | None, secrets: Secrets | None) -> str | None:
    value = name and (os.environ.get(name) or (secrets and secrets(name)))
    if name and not value:
        raise SinkError(f"The secret {name} is not set.", f"Set the environment variable {name}.")
    return value or None
