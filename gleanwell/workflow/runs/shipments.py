"""Chooses published rows from the store, with the columns that go with them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import partial

from gleanwell.schemas.base import Kind, Row
from gleanwell.schemas.config import Reader
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.rules import Rule, ToDate
from gleanwell.schemas.runs import MARK, SOURCE
from gleanwell.schemas.sinks import CHANGE_VIEWS, PREVIOUS, TASK, View
from gleanwell.schemas.tasks import Task
from gleanwell.sinks.shipment import Shipment, SinkError
from gleanwell.store import Store

_PROVENANCE: dict[str, Kind] = {"_url": "url", "_fetched_at": "date", MARK: "text"}
_CURRENT: dict[str, Kind] = {"_key": "text", "_first_seen": "date", "_changed_at": "date"}
_CHANGES: dict[str, Kind] = {"_key": "text", "_change": "text", "_run": "number", "_changed_at": "date"}
_HISTORY: dict[View | None, dict[str, Kind]] = {
    None: {},
    "current": _CURRENT,
    "all": _CURRENT | {"_last_seen": "date", "_removed_at": "date"},
    "changes": _CHANGES | {PREVIOUS: "text"},
    "new": _CHANGES,
}


def shipment(store: Store, run_id: int, view: View, since_run: int | None = None) -> Shipment:
    """A view of the rows as of a published run. The changes are those after `since_run`."""
    task_id = store.runs.get(run_id).task_id
    if view in CHANGE_VIEWS:
        return _shipment(store, run_id, view, partial(store.history.changes, task_id, since_run, run_id, view))
    return _shipment(store, run_id, view, partial(store.history.rows, task_id, view, run_id))


def run_shipment(store: Store, run_id: int, *, new_only: bool = False) -> Shipment:
    """What a published run gives: the task's rows in the site's order, or only the new and changed ones."""
    run = store.runs.get(run_id)
    if new_only:
        changes = partial(store.history.rows, run.task_id, "changes", run_id)
        return _shipment(store, run_id, "changes", lambda: (row for row in changes() if row["_change"] != "removed"))
    is_replaced = run_id < (store.tasks.get(run.task_id).published_run_id or 0)
    if run.pruned or is_replaced or store.runs.counters(run_id).get("rows_unseen"):
        return shipment(store, run_id, "current")

    def staged() -> Iterator[Row]:
        yield from store.rows.values(run_id)
        # The next publication drops them.
        if run_id < (store.tasks.get(run.task_id).published_run_id or 0):
            raise SinkError(f"A later run was published while run {run_id} was written.", "Use `gleanwell export`.")

    return _shipment(store, run_id, None, staged)


def history_shipment(store: Store, run_id: int, keys: Sequence[str]) -> Shipment:
    """Every change of some rows, up to a run."""
    changes = partial(store.history.of_keys, store.runs.get(run_id).task_id, keys)
    return _shipment(store, run_id, "changes", lambda: (row for row in changes() if int(str(row["_run"])) <= run_id))


def combined(parts: Sequence[Shipment]) -> Shipment:
    """The rows of several tasks, told apart by `_task`. A column whose kinds differ is text."""
    columns: dict[str, Kind] = {}
    for name, kind in sorted((pair for part in parts for pair in part.columns.items()), key=lambda p: p[0][0] == "_"):
        columns[name] = kind if columns.get(name, kind) == kind else "text"

    def rows() -> Iterator[Row]:
        return (row | {TASK: part.task} for part in parts for row in part.rows())

    if len({part.timezone for part in parts}) > 1:
        parts = [part.with_offsets() for part in parts]
    timed = frozenset(name for part in parts for name in part.timed if columns[name] == "date")
    return replace(parts[0], columns=columns | {TASK: "text"}, rows=rows, timed=timed)


def span(store: Store, task: Task, as_of: str | None, since: str | None) -> tuple[int, int | None]:
    """The last published run up to a day or time, and the last one before `since`, or else before that run."""
    run_id = store.history.run_at(task.id, _moment(as_of, time.max) if as_of else None)
    if run_id is None:
        cause = f"`{task.name}` had published nothing by {as_of}." if as_of else f"`{task.name}` has no rows yet."
        raise UsageError(cause, f"`gleanwell show {task.name}` lists its runs.")
    if since:
        return run_id, store.history.run_at(task.id, _moment(since, time.min) - timedelta.resolution)
    return run_id, store.history.run_at(task.id, before=run_id)


def _moment(text: str, time_of_day: time) -> datetime:
    """In this machine's time zone, unless the text has an offset."""
    try:
        if len(text) <= len("2000-01-01"):
            return datetime.combine(date.fromisoformat(text), time_of_day).astimezone()
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError):
        raise UsageError(f"`{text}` is not a date.", "Write it like 2025-03-31 or 2025-03-31T18:00.") from None


def _shipment(store: Store, run_id: int, view: View | None, rows: Callable[[], Iterator[Row]]) -> Shipment:
    run = store.runs.get(run_id)
    config = store.versions.get(run.version_id).config
    columns = {column.name: column.kind for column in config.columns}
    used = (version.config for version in store.versions.of_task(run.task_id) if version.state in ("active", "retired"))
    others = {column.name: column.kind for each in used for column in each.columns if column.name not in columns}
    if view in ("all", *CHANGE_VIEWS):
        # Rows of earlier versions may have columns that this one lacks.
        columns, others = columns | others, {}
    fields = [pair for stage in config.stages if isinstance(stage, Reader) for pair in stage.fields.items()]
    added = _PROVENANCE | _HISTORY[view]
    if config.stages[0].source:
        added = {SOURCE: "text", **added}
    timed = [name for name, rule in fields if _keeps_time(rule)] + [n for n, kind in added.items() if kind == "date"]
    keys = partial(store.history.keys, run.task_id)
    name = store.tasks.get(run.task_id).name
    return Shipment(name, run_id, columns | added, rows, keys, config.timezone, frozenset(timed), frozenset(others))


def _keeps_time(rule: Rule | None) -> bool:
    return rule is not None and (
        any(isinstance(step, ToDate) and step.time for step in rule.steps) or _keeps_time(rule.otherwise)
    )
