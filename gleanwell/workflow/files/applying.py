"""Makes the store match a folder of task files, in one transaction and without visiting any site."""

import difflib
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.sinks import Sink
from gleanwell.schemas.task_files import TaskFile
from gleanwell.schemas.tasks import Task
from gleanwell.store import Store
from gleanwell.workflow.files.task_files import Declared, entry_of, file_of, file_text, read_folder
from gleanwell.workflow.operations import alerts, scheduling
from gleanwell.workflow.operations.manifest import write_manifest
from gleanwell.workflow.runs import outputs

_OF_VERSION = ("description", "answers", "examples", "earlier_examples", "config", "understood")


class Change(NamedTuple):
    name: str
    what: Literal["add", "change", "remove"]
    before: TaskFile | None = None
    after: TaskFile | None = None
    loss: str | None = None
    """What cannot be undone by applying the earlier file again."""

    @property
    def diff(self) -> str:
        old, new = (file_text(file).splitlines(keepends=True) if file else [] for file in (self.before, self.after))
        return "".join(difflib.unified_diff(old, new, f"{self.name} in the store", f"{self.name}.yaml"))


class Applied(NamedTuple):
    changes: list[Change]
    without_file: list[str]
    """Stored tasks that the folder lacks, and that stay."""


class _OnlyChecking(Exception):
    """Rolls the transaction back."""


def apply(
    store: Store, folder: Path, author: str, *, check: bool = False, remove: bool = False, accept_losses: bool = False
) -> Applied:
    """With `check`, it does all the same and takes it back. A new config meets the gate at its task's next run."""
    declared = read_folder(folder)
    with suppress(_OnlyChecking), store.database.all_or_nothing():
        applied = _match_all(store, declared, author, remove)
        if applied.changes:
            outputs.check_sharing([(task.name, sink) for task in store.tasks.all() for sink in task.options.sinks])
        if check:
            raise _OnlyChecking
        if not accept_losses and (losses := [change.loss for change in applied.changes if change.loss]):
            raise UsageError("\n".join(losses), "Nothing was changed. If you mean it, add --yes.")
    if not check:
        write_manifest(store)
    return applied


def _match_all(store: Store, declared: dict[str, Declared], author: str, remove: bool) -> Applied:
    stored = {task.name: task for task in store.tasks.all(removed=True)}
    changes = [c for name, each in declared.items() if (c := _match(store, name, stored.get(name), each, author))]
    others = [task for name, task in stored.items() if name not in declared and not task.removed_at]
    if not remove:
        return Applied(changes, [task.name for task in others])
    for task in others:
        store.tasks.remove(task.id, author)
    return Applied([*changes, *(Change(task.name, "remove") for task in others)], [])


def _match(store: Store, name: str, task: Task | None, declared: Declared, author: str) -> Change | None:
    wanted = declared.file
    config = store.versions.active(task).config if task and task.active_version_id else None
    before = file_of(task, config) if task and config and not task.removed_at else None
    if before == wanted:
        return None
    task = task or store.tasks.create(name, declared.requirement)
    if before is None or any(getattr(before, key) != getattr(wanted, key) for key in _OF_VERSION):
        store.versions.add_active(task, wanted.config, declared.requirement, author, "applied")
    _set_schedule(store, task, before, wanted, author)
    sinks, sink_loss = _change_sinks(store, task, declared)
    _set_options(store, task, wanted, sinks, author)
    losses = [_new_key(task, config, wanted.config), sink_loss]
    return Change(name, "change" if before else "add", before, wanted, " ".join(filter(None, losses)) or None)


def _set_schedule(store: Store, task: Task, before: TaskFile | None, wanted: TaskFile, author: str) -> None:
    """It is also set anew at the end of a pause, so that the ticks of the pause do not count as missed."""
    if wanted.schedule != (before and before.schedule) or (task.options.paused and not wanted.paused):
        schedule = scheduling.checked_schedule(**wanted.schedule.model_dump()) if wanted.schedule else None
        store.tasks.set_schedule(task.id, schedule, author)


def _change_sinks(store: Store, task: Task, declared: Declared) -> tuple[list[Sink], str | None]:
    """Queues the last run for each new sink, and forgets the dropped ones. Gives the sinks, and what was lost."""
    had = task.options.sinks
    # A stored sink whose address the file only names keeps that address.
    named = {entry_of(sink): sink for sink in had}
    sinks = [named.get(entry_of(sink), sink) for sink in declared.sinks]
    dropped = [sink for sink in had if sink not in sinks]
    waiting = sum(each.sink in dropped for each in store.deliveries.pending(task.id)) if dropped else 0
    for sink in dropped:
        store.deliveries.forget(task.id, sink)
    for sink in sinks:
        if task.published_run_id and sink not in had:
            store.deliveries.queue(task, task.published_run_id, sink)
    return sinks, f"`{task.name}` would give up {waiting} waiting deliveries, with their sink." if waiting else None


def _set_options(store: Store, task: Task, wanted: TaskFile, sinks: list[Sink], author: str) -> None:
    for rule in wanted.alerts:
        if rule not in task.options.alerts:
            alerts.start_from_now(store, task, rule)
    switches = {name: getattr(wanted, name) for name in ("paused", "auto_repair", "alert_new_rows")}
    options = task.options.model_copy(update={"sinks": tuple(sinks), "alerts": tuple(wanted.alerts), **switches})
    store.tasks.set_options(task.id, options, author)


def _new_key(task: Task, old: Config | None, new: Config) -> str | None:
    if old is None or task.published_run_id is None:
        return None
    if old.key != new.key:
        how = f"from {', '.join(old.key)} to {', '.join(new.key)}"
    elif set(old.volatile_params) != set(new.volatile_params):
        how = "by its `volatile_params`"
    elif old.chains.keys() - new.chains.keys() and new.chains.keys() - old.chains.keys():
        how = "by a source's name"
    else:
        return None
    return f"The key of `{task.name}` changes {how}. That restarts its history: its rows are removed, and added anew."
