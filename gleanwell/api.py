"""Gleanwell from Python. Each function opens the store that the settings name, and imports what it needs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date
from os import PathLike, fspath
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

from gleanwell.schemas.errors import Refusal, UsageError

if TYPE_CHECKING:
    import pandas

    from gleanwell.schemas.base import Row
    from gleanwell.schemas.report import Report
    from gleanwell.schemas.sinks import Sink
    from gleanwell.sinks.shipment import Shipment
    from gleanwell.store import Store

Out = str | PathLike[str] | None
View = Literal["current", "all", "changes", "new"]

_AUTHOR = "python"


class Result(NamedTuple):
    """A published run."""

    task: str
    run: int
    rows: int
    new: int
    changed: int
    removed: int
    notes: list[str]
    """What the gate saw and did not block."""
    out: str | None
    """Where the rows were written, beside the store and the task's sinks."""


class Repair(NamedTuple):
    """A new config that has passed the gate."""

    diff: str
    published: Result | None
    """None unless it was activated."""


def collect(
    description: str,
    *,
    name: str | None = None,
    out: Out = None,
    examples: Sequence[Mapping[str, object]] = (),
    hints: Sequence[str] = (),
    urls: Sequence[str] = (),
    rate: float | None = None,
    timezone: str | None = None,
) -> Result:
    """Make a task from a description, and publish its rows. Raises Refusal where they would not be right."""
    from gleanwell.workflow.drafts import authoring
    from gleanwell.workflow.runs import outputs

    given = (_many(urls), _checked(examples), _many(hints))
    order = authoring.Order(description, name, _AUTHOR, *given, rate=rate, timezone=timezone, out=_target(out))
    with _open_store() as store:
        draft = authoring.draft(store, order, full=True)
        authoring.adopt(store, draft, _AUTHOR)
        sink = outputs.described_sink(order.out, draft.task.name, draft.version.requirement.output)
        return _write_published(store, draft.report, sink)


def run(name: str, *, out: Out = None, workers: int = 1) -> Result:
    """Run a task's active config, or go on with its interrupted run. Calls no model."""
    from gleanwell.workflow.operations import alerts
    from gleanwell.workflow.runs import outputs, running

    sink = outputs.checked_sink(_target(out), name)
    with _open_store() as store:
        run_id = running.start(store, store.versions.active(store.tasks.named(name)).id)
        running.collect(store, run_id, workers=workers)
        try:
            return _publish(store, running.gate(store, run_id), sink)
        finally:
            alerts.try_alerts(store, store.runs.get(run_id).task_id)


def repair(
    name: str, *, hints: Sequence[str] = (), examples: Sequence[Mapping[str, object]] = (), activate: bool = False
) -> Repair | None:
    """Write a new config for a task whose site has changed. None where the active one still passes."""
    from gleanwell.workflow.drafts import repairing
    from gleanwell.workflow.files import configs

    shown = _checked(examples)
    with _open_store() as store:
        draft = repairing.repair(store, name, _AUTHOR, hints=_many(hints), examples=shown)
        if draft is None:
            return None
        diff = configs.diff(store.versions.active(draft.task), draft.version)
        if activate:
            return Repair(diff, _publish(store, draft.report, None))
        store.versions.reject(draft.version.id, _AUTHOR)
        return Repair(diff, None)


def rows(name: str, view: View = "current", *, as_of: date | str | None = None) -> Iterator[dict[str, Any]]:
    """A task's published rows as JSON values, read from the store as they are needed."""
    with _shipment(name, view, as_of) as shipment:
        yield from shipment.rows()


def dataframe(name: str, view: View = "current", *, as_of: date | str | None = None) -> pandas.DataFrame:
    """The same rows with a nullable type for each column."""
    from gleanwell.sinks.frames import data_frame

    with _shipment(name, view, as_of) as shipment:
        return data_frame(shipment)


def history(name: str, row: str) -> list[dict[str, Any]]:
    """Every change of one row, oldest first. It is named by its `_key`, by `COLUMN=VALUE`, or by one of its values."""
    from gleanwell.workflow.runs import browsing

    with _open_store() as store:
        task = store.tasks.named(name, removed=True)
        return list(store.history.of_keys(task.id, browsing.keys_named(store, task, row)))


def _many(texts: Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _checked(examples: Sequence[Mapping[str, object]]) -> list[Row]:
    from gleanwell.workflow.drafts.authoring import checked_example

    return [checked_example(example) for example in ([examples] if isinstance(examples, Mapping) else examples)]


def _target(out: Out) -> str | None:
    return fspath(out) if out else None


def _open_store() -> Store:
    from gleanwell.store import Store
    from gleanwell.workflow.operations.logs import start_logging

    store = Store()
    start_logging(store.settings)
    return store


def _publish(store: Store, report: Report, sink: Sink | None) -> Result:
    from gleanwell.workflow.runs import running

    if not report.passed:
        raise Refusal(report.verdict, report.next_step)
    running.publish(store, report.run)
    return _write_published(store, report, sink)


def _write_published(store: Store, report: Report, sink: Sink | None) -> Result:
    from gleanwell.sinks.targets import describe
    from gleanwell.workflow.runs import outputs

    done = store.runs.get(report.run)
    if sink:
        outputs.write_out(store, done.id, sink)
    outputs.require_delivered(store, done.task_id)
    counts = store.runs.counters(done.id)
    new, changed, removed = (counts[f"rows_{change}"] for change in ("new", "changed", "removed"))
    notes = [finding.message for finding in report.findings]
    name = store.tasks.get(done.task_id).name
    return Result(name, done.id, done.rows, new, changed, removed, notes, describe(sink) if sink else None)


@contextmanager
def _shipment(name: str, view: View, as_of: date | str | None) -> Iterator[Shipment]:
    from gleanwell.workflow.runs import shipments

    if view not in get_args(View):
        raise UsageError(f"`{view}` is not a view of the rows.", "Ask for current, all, changes or new.")
    with _open_store() as store:
        task = store.tasks.named(name, removed=True)
        run_id, since_run = shipments.span(store, task, str(as_of) if as_of else None, None)
        yield shipments.shipment(store, run_id, view, since_run)
