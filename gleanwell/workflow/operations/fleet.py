"""What is done to all tasks at once: running them, backing them up and restoring them."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue
from typing import Literal, NamedTuple

from gleanwell.collectors.engine import OnProgress
from gleanwell.schemas.config import Config, InteractiveStage
from gleanwell.schemas.errors import GleanwellError, Refusal, UsageError
from gleanwell.schemas.tasks import Task
from gleanwell.sinks.files import replacing
from gleanwell.store import Store
from gleanwell.store.upkeep import backups
from gleanwell.workflow.operations import alerts
from gleanwell.workflow.operations.manifest import write_manifest
from gleanwell.workflow.runs import outputs, running

log = logging.getLogger("gleanwell.runs")

# A polite run mostly waits for its host, so this many fit on one core.
RUNS_AT_ONCE = 8


class Outcome(NamedTuple):
    task: str
    state: Literal["published", "partly published", "undelivered", "refused", "failed"]
    run: int | None = None
    rows: int | None = None
    new: int | None = None
    changed: int | None = None
    removed: int | None = None
    problem: str | None = None


def run_all(store: Store) -> Iterator[Outcome]:
    """Runs each task that is not paused, and gives its outcome as it ends. Those that share a host take turns."""
    tasks = [task for task in store.tasks.all() if task.active_version_id and not task.options.paused]
    ended: SimpleQueue[Outcome] = SimpleQueue()
    stopped = threading.Event()

    def go_on(progress: object) -> None:
        """Ctrl-C reaches only the main thread, so each run learns of it when it next reports its progress."""
        if stopped.is_set():
            raise GleanwellError("Stopped.")

    def run_in_turn(group: list[Task]) -> None:
        for task in group:
            if not stopped.is_set():
                ended.put(_outcome(store, task, go_on))

    with ThreadPoolExecutor(RUNS_AT_ONCE) as pool:
        try:
            for group in _by_host(store, tasks):
                pool.submit(run_in_turn, group)
            for _ in tasks:
                yield ended.get()
        finally:
            stopped.set()


def back_up(store: Store, path: Path) -> list[int]:
    """Gives the runs whose pages the archive had lost. The file is private, since it holds all that the home does."""
    if not store.tasks.all(removed=True):
        raise UsageError(f"The store {store.database.name} has no tasks to back up.", "Check --home.")
    if store.database.path and path.resolve() == store.database.path.resolve():
        raise UsageError(f"{path} is the store itself.", "Name another file.")
    with replacing(path, 0o600) as file:
        return backups.back_up(store, file)


def restore(store: Store, path: Path) -> None:
    backups.restore(store, path)
    write_manifest(store)


def _by_host(store: Store, tasks: list[Task]) -> list[list[Task]]:
    groups: list[tuple[set[str], list[Task]]] = []
    for task in tasks:
        hosts, members = _needs(store.versions.active(task).config), [task]
        for group in [each for each in groups if each[0] & hosts]:
            groups.remove(group)
            hosts, members = hosts | group[0], group[1] + members
        groups.append((hosts, members))
    return sorted((members for _, members in groups), key=len, reverse=True)


def _needs(config: Config) -> set[str]:
    """A browser takes hundreds of megabytes, so its tasks take turns as well."""
    browses = any(isinstance(stage, InteractiveStage) for stage in config.stages)
    return {*config.access.hosts, *(["a browser"] if browses else [])}


def _outcome(store: Store, task: Task, progress: OnProgress) -> Outcome:
    try:
        outcome = _run(store, task, progress)
        unsent = alerts.try_alerts(store, task.id)
        return outcome._replace(problem=" ".join(filter(None, (outcome.problem, unsent))) or None)
    except GleanwellError as error:
        return Outcome(task.name, "refused" if isinstance(error, Refusal) else "failed", problem=str(error))
    except Exception as error:  # A plugin's bug, or ours, in one task must not stop the others.
        log.exception("The run of `%s` crashed.", task.name)
        return Outcome(task.name, "failed", problem=f"It crashed with {type(error).__name__}.")


def _run(store: Store, task: Task, progress: OnProgress) -> Outcome:
    run_id = running.start(store, store.versions.active(store.tasks.named(task.name)).id)
    running.collect(store, run_id, progress)
    report = running.gate(store, run_id)
    if not report.passed:
        return Outcome(task.name, "refused", run_id, problem=f"{report.verdict} {report.next_step}")
    rows, counts = running.publish(store, run_id).rows, store.runs.counters(run_id)
    outcome = Outcome(
        task.name, "published", run_id, rows, counts["rows_new"], counts["rows_changed"], counts["rows_removed"]
    )
    try:
        outputs.require_delivered(store, task.id)
    except GleanwellError as error:
        return outcome._replace(state="undelivered", problem=str(error))
    return outcome._replace(state="partly published", problem=report.verdict) if report.failed_sources else outcome
