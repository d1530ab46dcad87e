"""How a task is doing."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from gleanwell.schemas.runs import Run
from gleanwell.schemas.tasks import Task
from gleanwell.store import Store
from gleanwell.workflow.scheduling import next_tick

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
    stalled = _has_stalled(task, published, now)
    next_run = next_tick(task.schedule, now) if task.schedule and task.active_version_id else None
    return Health(task, _condition(task, last, stalled), last, judged, published, next_run, stalled)


def _condition(task: Task, last: Run | None, stalled: bool) -> Condition:
    if task.active_version_id is None:
        return "not approved"
    if last and last.state == "failed":
        return "failing"
    if stalled:
        return "stalled"
    if last is None:
        return "not run yet"
    return "healthy" if last.state == "published" else "running"


def _has_stalled(task: Task, published: Run | None, now: datetime) -> bool:
    if task.schedule is None or task.active_version_id is None:
        return False
    moments = (task.schedule.since or task.created_at, published.published_at if published else None)
    return next_tick(task.schedule, next_tick(task.schedule, max(filter(None, moments)))) + _GRACE < now
