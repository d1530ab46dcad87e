"""Takes published rows to files and sinks. Rows for a sink that is down wait in the store, and go out in order."""

import os
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import PurePath

from gleanwell.schemas import plugins
from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.schemas.rules import PluginCall
from gleanwell.schemas.sinks import FileSink, FolderSink, Format, KafkaSink, SecretSink, Sink, SqlSink, WebhookSink
from gleanwell.schemas.tasks import Delivery, Task
from gleanwell.sinks import files
from gleanwell.sinks.shipment import OMITTED, Postponed, Progress, Shipment, SinkError
from gleanwell.sinks.targets import STANDARD_OUTPUT, describe, parse_target
from gleanwell.store import Store
from gleanwell.store.published.deliveries import SHARED_FILES
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.runs import browsing
from gleanwell.workflow.runs.shipments import combined, history_shipment, run_shipment, shipment, span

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


def export(
    store: Store,
    tasks: Sequence[Task],
    sink: Sink,
    *,
    as_of: str | None = None,
    since: str | None = None,
    row: str | None = None,
) -> list[int]:
    """Write stored rows now, outside the queue, and give the runs that they are of. `row` asks for one's history."""
    spans = [span(store, task, as_of, since) for task in tasks]
    if row is not None:
        if len(tasks) > 1 or not isinstance(sink, FileSink):
            raise UsageError("A row's history is of one task, and goes to a file or `-`.", "Leave out the rest.")
        files.send(sink, history_shipment(store, spans[0][0], browsing.keys_named(store, tasks[0], row)))
    elif len(tasks) == 1:
        _require_whole(sink, send(store, sink, *spans[0]))
    elif isinstance(sink := _resolved(sink, tasks[0].name, None), FileSink):
        files.send(sink, combined([shipment(store, run_id, sink.rows, after) for run_id, after in spans]))
    elif isinstance(sink, FolderSink):
        raise UsageError("A folder of files has one index, so it takes one task.", "Export each to its own.")
    else:
        for run_id, after in spans:
            _require_whole(sink, send(store, sink, run_id, after, shared=True))
    return [run_id for run_id, _ in spans]


def deliver(store: Store, task_id: int | None = None, secrets: Secrets | None = None) -> list[Delivery]:
    """Send what waits. Gives what still does, and what went out with a loss, which has `delivered_at` and an error.

    A failure holds back later runs for the same sink only.
    """
    troubled = []
    for each_task in dict.fromkeys(delivery.task_id for delivery in store.deliveries.pending(task_id)):
        with store.deliveries.turn(each_task):
            blocked: list[Sink] = []
            for delivery in store.deliveries.pending(each_task):
                after = delivery if delivery.sink in blocked else _attempt(store, delivery, secrets)
                if after.delivered_at is None:
                    blocked.append(delivery.sink)
                if after.delivered_at is None or after.error:
                    troubled.append(after)
    return troubled


def require_delivered(store: Store, task_id: int | None = None, secrets: Secrets | None = None) -> None:
    """Deliver, and raise while anything is pending."""
    troubled = deliver(store, task_id, secrets)
    reasons = " ".join(dict.fromkeys(delivery.error for delivery in troubled if delivery.error))
    if waiting := sum(delivery.delivered_at is None for delivery in troubled):
        cause = f"{waiting} {'delivery waits' if waiting == 1 else 'deliveries wait'} in the store. {reasons}"
        raise SinkError(cause, "Nothing is lost: `gleanwell deliver` or the next run tries again.")
    if troubled:
        raise SinkError(reasons)


def send(
    store: Store,
    sink: Sink,
    run_id: int,
    since_run: int | None = None,
    secrets: Secrets | None = None,
    progress: Progress | None = None,
    *,
    shared: bool = False,
) -> Progress:
    """One try, outside the queue. `shared` says that other tasks' rows go there too."""
    task, progress = store.tasks.get(store.runs.get(run_id).task_id), progress or Progress()
    sink = _resolved(sink, task.name, secrets)
    if isinstance(sink, FolderSink):
        _save_files(store, sink, run_id)
    elif isinstance(sink, PluginCall):
        changes = shipment(store, run_id, "changes", since_run)
        try:
            plugins.load("sinks", sink)(changes.task, changes.rows())
        except OSError as error:
            raise SinkError(f"{describe(sink)} did not take the rows: {error}.", "Check its target.") from error
    elif isinstance(sink, FileSink):
        files.send(sink, shipment(store, run_id, sink.rows, since_run))
    elif isinstance(sink, SqlSink):
        _send_to_table(store, task, sink, shipment(store, run_id, sink.rows, since_run), secrets)
    elif isinstance(sink, KafkaSink):
        from gleanwell.sinks import kafka

        rows = combined([shipment(store, run_id, sink.rows, since_run)])
        kafka.send(sink, rows, secret_value(sink.secret, secrets), progress, f"{task.name}/" if shared else "")
    elif isinstance(sink, WebhookSink):
        from gleanwell.sinks import webhook

        rows = combined([shipment(store, run_id, sink.rows, since_run)])
        webhook.send(sink, rows, secret_value(sink.secret, secrets), progress)
    return progress


def add_sink(store: Store, task: Task, sink: Sink, author: str | None = None) -> None:
    """From now on every published run goes there, starting with the last one."""
    check_keepable(sink)
    check_sharing([*((other.name, theirs) for other, theirs in _sharers(store, task.id, sink)), (task.name, sink)])
    if sink not in task.options.sinks:
        store.tasks.change_options(task.id, author, sinks=(*task.options.sinks, sink))
    if task.published_run_id is not None:
        store.deliveries.queue(task, task.published_run_id, sink)


def check_sharing(sinks: Sequence[tuple[str, Sink]]) -> None:
    """Turn away tasks, given by name, that would overwrite each other's file or folder."""
    first: dict[str, tuple[str, Sink]] = {}
    for name, sink in sinks:
        if isinstance(sink, FolderSink) or (isinstance(sink, FileSink) and "{run}" not in sink.path):
            other, theirs = first.setdefault(sink.path, (name, sink))
            if other != name and (isinstance(sink, FolderSink) or theirs != sink):
                cause = f"`{other}` and `{name}` would overwrite each other in {describe(sink)}."
                raise UsageError(cause, "Choose another place. Tasks can share a file with the same rows and format.")


def check_keepable(sink: Sink) -> None:
    if isinstance(sink, FileSink) and sink.path == STANDARD_OUTPUT:
        raise UsageError("Standard output cannot be kept as a sink.", "Use `--out -` with `run` or `export`.")


def sinks_of(store: Store, task: Task) -> list[Sink]:
    """The task's own, then those of an `--out` that rows still wait for."""
    sinks = list(task.options.sinks)
    for delivery in store.deliveries.pending(task.id):
        if delivery.sink not in sinks:
            sinks.append(delivery.sink)
    return sinks


def remove_sink(store: Store, task: Task, sink: Sink, author: str | None = None) -> None:
    kept = tuple(each for each in task.options.sinks if each != sink)
    store.tasks.change_options(task.id, author, sinks=kept)
    store.deliveries.forget(task.id, sink)


def secret_value(name: str | None, secrets: Secrets | None) -> str | None:
    value = name and (os.environ.get(name) or (secrets and secrets(name)))
    if name and not value:
        raise SinkError(f"The secret {name} is not set.", f"Set the environment variable {name}.")
    return value or None


def _attempt(store: Store, delivery: Delivery, secrets: Secrets | None) -> Delivery:
    """Gives the delivery as it stands afterwards."""
    if delivery.not_before and delivery.not_before > datetime.now(UTC):
        return delivery
    progress = Progress(delivery.batches or 0, partial(store.deliveries.advance, delivery.id))
    for pause in (0, *RETRY_SECONDS):
        time.sleep(pause)
        try:
            _send_queued(store, delivery, secrets, progress)
        except GleanwellError as error:
            until = error.until if isinstance(error, Postponed) else None
            store.deliveries.record(delivery.id, str(error), done=False, not_before=until)
            delivery = delivery.model_copy(update={"error": str(error)})
            if until:
                break
        else:
            store.deliveries.record(delivery.id, loss := _loss(delivery.sink, progress), done=True)
            return delivery.model_copy(update={"error": loss, "delivered_at": datetime.now(UTC)})
    return delivery


def _send_queued(store: Store, delivery: Delivery, secrets: Secrets | None, progress: Progress) -> None:
    sink, others = delivery.sink, [task for task, _ in _sharers(store, delivery.task_id, delivery.sink)]
    if not (others and isinstance(sink, FileSink)):
        send(store, sink, delivery.run_id, delivery.since_run, secrets, progress, shared=bool(others))
        return
    with store.deliveries.turn(SHARED_FILES):
        parts = [shipment(store, delivery.run_id, sink.rows, delivery.since_run)]
        for task in others:
            if last := store.history.run_at(task.id):
                parts.append(shipment(store, last, sink.rows, store.history.run_at(task.id, before=last)))
        files.send(sink, combined(sorted(parts, key=lambda part: part.task)))


def _sharers(store: Store, task_id: int, sink: Sink) -> list[tuple[Task, Sink]]:
    """The other tasks that keep the same file, folder or topic as a sink."""
    if not isinstance(sink, FileSink | FolderSink | KafkaSink) or (isinstance(sink, FileSink) and "{run}" in sink.path):
        return []
    others = (task for task in store.tasks.all() if task.id != task_id)
    return [(task, each) for task in others for each in task.options.sinks if describe(each) == describe(sink)]


def _loss(sink: Sink, progress: Progress) -> str | None:
    if not progress.shrunk:
        return None
    return (
        f"{len(progress.shrunk)} of the rows, such as {min(progress.shrunk)}, were too large for {describe(sink)}. "
        f"They went without the values that their `{OMITTED}` names. Raise its limit, and export them again."
    )


def _require_whole(sink: Sink, progress: Progress) -> None:
    if loss := _loss(sink, progress):
        raise SinkError(loss)


def _resolved(sink: Sink, task_name: str, secrets: Secrets | None) -> Sink:
    if not isinstance(sink, SecretSink):
        return sink
    target = str(secret_value(sink.name, secrets)).strip()
    found = parse_target(target, table=task_name, rows=sink.rows, secret=sink.secret, stored=False)
    if isinstance(found, SecretSink | FileSink | FolderSink):
        raise SinkError(f"The secret {sink.name} does not hold the address of a server.", "Correct it.")
    return found


def _save_files(store: Store, sink: FolderSink, run_id: int) -> None:
    from gleanwell.sinks import folder

    config = store.versions.get(store.runs.get(run_id).version_id).config
    stages = [number for number, stage in enumerate(config.stages) if stage.type == "file"]
    if not stages or store.runs.get(run_id).pruned:
        raise SinkError(f"Run {run_id} has no files to save.", "Ask for a field that is inside the linked files.")
    pages = (page for stage in stages for page in store.pages.of_run(run_id, stage=stage) if page.status == 200)
    folder.send(sink, filter(None, map(store.pages.document, pages)))


def _send_to_table(store: Store, task: Task, sink: SqlSink, rows: Shipment, secrets: Secrets | None) -> None:
    from gleanwell.sinks import sql

    former = [name for name in task.options.former_names if store.tasks.find(name) is None]
    contested = describe(sink) in map(describe, store.deliveries.tables_of_others(task.id))
    sql.send(sink, rows, secret_value(sink.secret, secrets), former, contested)
