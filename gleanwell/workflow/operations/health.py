"""How a task is doing."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from gleanwell.schemas.runs import Run
from gleanwell.schemas.tasks import Task
from gleanwell.store import Store
from gleanwell.workflow.operations.scheduling import next_tick

Condition = Literal["not approved", "not run yet", "running", "failing", "stalled", "healthy"]

# A run may take a while, so a task has stalled only this long after it missed a second tick.
_GRACE = timedelta(hours=1)
_RECENT_RUNS = 10


@dataclass(frozen=True, slots=True)
class Health:
    task: Task
    condition: Condition
    last: Run | None
    """The active version's newest run that says something about it."""
    judged: Run | None
    """The newest of those that has a verdict."""
    published: Run | None
    next_run: datetime | None
    stalled: bool


def health_of(store: Store, task: Task, now: datetime) -> Health:
    published = store.runs.get(task.published_run_id) if task.published_run_id else None
    runs = store.runs.of_task(task.id, version_id=task.active_version_id, limit=_RECENT_RUNS)
    # A sample that passed is only the first step of a run.
    telling = [run for run in runs if run.state != "abandoned" and (run.kind == "full" or run.state == "failed")]
    last, judged = next(iter(telling), None), next((run for run in telling if run.report), None)
    stalled = has_stalled(task, published.published_at if published else None, now)
    return Health(task, _condition(task, last, stalled), last, judged, published, next_run(task, now), stalled)


def is_refused(run: Run) -> bool:
    """In whole, or for some of its sources."""
    return run.state == "failed" or bool(run.report and run.report.failed_sources and not run.accepted_by)


def _condition(task: Task, last: Run | None, stalled: bool) -> Condition:
    if task.active_version_id is None:
        return "not approved"
    if last and is_refused(last):
        return "failing"
    if stalled:
        return "stalled"
    if last is None:
        return "not run yet"
    return "healthy" if last.state == "published" else "running"


def next_run(task: Task, now: datetime) -> datetime | None:
    is_due = task.active_version_id and not task.options.paused
    return next_tick(task.schedule, now) if task.schedule and is_due else None


def has_stalled(task: Task, published_at: datetime | None, now: datetime) -> bool:
    if task.schedule is None or task.active_version_id is None or task.options.paused:
        return False
    due = max(filter(None, (task.schedule.since or task.created_at, published_at)))
    return all((due := next_tick(task.schedule, due)) + _GRACE < now for _ in range(2))
