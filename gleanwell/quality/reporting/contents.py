"""Gathers what a report shows from the store."""

from datetime import datetime

from gleanwell.quality.sampling import spread
from gleanwell.schemas.base import Model, Row
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.report import Report
from gleanwell.schemas.requirement import Ban, Round
from gleanwell.schemas.runs import Run, RunKind, RunState
from gleanwell.schemas.tasks import Task
from gleanwell.store import Store

_SAMPLE_ROWS = 8
_PAST_RUNS = 30


class PastRun(Model):
    run: int
    at: datetime
    passed: bool
    rows: int
    fill: dict[str, float]


class SampleRow(Model):
    position: int
    values: Row


class Contents(Model):
    task: str
    description: str
    version: int
    kind: RunKind
    state: RunState
    started_at: datetime
    accepted_by: str | None
    report: Report
    sample: list[SampleRow]
    past: list[PastRun]
    """Full runs up to this one, oldest first."""
    rounds: list[Round]
    blacklist: list[Ban]


def latest_judged(store: Store, task: Task) -> Run:
    """The newest run of the active version that has a report or, failing that, of any version."""
    runs = [run for run in store.runs.of_task(task.id, limit=50) if run.report]
    if not runs:
        raise UsageError(f"`{task.name}` has no report yet.", f"Start a run with `gleanwell run {task.name}`.")
    return next((run for run in runs if run.version_id == task.active_version_id), runs[0])


def gather(store: Store, run: Run) -> Contents:
    if run.report is None:
        raise UsageError(f"Run {run.id} has no report, because it has not reached the gate.", "Let it finish first.")
    version = store.versions.get(run.version_id)
    rows = store.rows.at(run.id, spread(range(run.report.rows), _SAMPLE_ROWS))
    earlier = [
        each for each in store.runs.of_task(run.task_id, kind="full", limit=10 * _PAST_RUNS) if each.id <= run.id
    ]
    past = [
        PastRun(
            run=each.id,
            at=each.started_at,
            passed=each.report.passed,
            rows=each.report.rows,
            fill={field.name: field.fill for field in each.report.fields},
        )
        for each in reversed(earlier[:_PAST_RUNS])
        if each.report
    ]
    return Contents(
        task=store.tasks.get(run.task_id).name,
        description=version.requirement.description,
        version=version.number,
        kind=run.kind,
        state=run.state,
        started_at=run.started_at,
        accepted_by=run.accepted_by,
        report=run.report,
        sample=[SampleRow(position=row.position, values=row.values) for row in rows],
        past=past,
        rounds=version.account.rounds if version.account else [],
        blacklist=store.tasks.blacklist(run.task_id),
    )
