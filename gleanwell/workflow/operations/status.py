"""Every task's health at a glance, worst first, with what to do next."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, get_args

from gleanwell.schemas.tasks import Delivery, Task
from gleanwell.store import Store
from gleanwell.store.upkeep.overview import Publication, RunSummary, last_runs, publications
from gleanwell.workflow.operations.scheduling import has_stalled, next_run

# Worst first.
State = Literal[
    "failing", "stalled", "undelivered", "interrupted", "not approved", "not run yet", "running", "paused", "healthy"
]
_ORDER = get_args(State)
_NEED_ATTENTION = _ORDER[: _ORDER.index("not run yet")]
# Between two steps of the DAG a run has no worker for a while.
_BETWEEN_STEPS = timedelta(minutes=15)
_NEXT_STEPS: dict[State, str] = {
    "stalled": "Check that Airflow is up, or run `gleanwell run {name}`.",
    "undelivered": "Mend the sink, and run `gleanwell deliver {name}`.",
    "interrupted": "Go on with `gleanwell run {name}`.",
    "not approved": "Approve its draft, or drop it with `gleanwell remove {name}`.",
    "not run yet": "Start it with `gleanwell run {name}`.",
    "paused": "Take it up again with `gleanwell resume {name}`.",
}


@dataclass(frozen=True, slots=True)
class Status:
    name: str
    state: State
    needs_attention: bool
    last_run: int | None
    last_good_run: int | None
    last_good_at: datetime | None
    rows: int | None
    """Of the last good run."""
    trend: list[int]
    """The rows of the newest good runs, oldest first."""
    waiting: int
    """How many deliveries wait."""
    next_run: datetime | None
    problem: str | None
    next_step: str | None


def statuses(store: Store, tasks: Sequence[Task]) -> list[Status]:
    """Worst first. It takes the same few queries for any number of tasks."""
    now, only = datetime.now(UTC), tasks[0].id if len(tasks) == 1 else None
    last, published, waiting = last_runs(store.database, only), publications(store.database, only), defaultdict(list)
    for delivery in store.deliveries.pending(only):
        waiting[delivery.task_id].append(delivery)
    found = [_status(task, last.get(task.id), published.get(task.id, []), waiting[task.id], now) for task in tasks]
    return sorted(found, key=lambda status: _ORDER.index(status.state))


def _status(
    task: Task, last: RunSummary | None, good: list[Publication], waiting: list[Delivery], now: datetime
) -> Status:
    rows, published_at = good[-1] if good else (None, None)
    state = _state(task, last, has_stalled(task, published_at, now), bool(waiting), now)
    problem, next_step = next(filter(None, (each.error for each in waiting)), None), _NEXT_STEPS.get(state)
    next_step = next_step and next_step.format(name=task.name)
    if last and state == "failing":
        problem, next_step = last.verdict, last.next_step
    return Status(
        name=task.name,
        state=state,
        needs_attention=state in _NEED_ATTENTION,
        last_run=last.id if last else None,
        last_good_run=task.published_run_id,
        last_good_at=published_at,
        rows=rows,
        trend=[each.rows for each in good],
        waiting=len(waiting),
        next_run=next_run(task, now),
        problem=problem,
        next_step=next_step,
    )


def _state(task: Task, last: RunSummary | None, stalled: bool, undelivered: bool, now: datetime) -> State:
    unfinished = last is not None and last.state not in ("published", "failed")
    signs: dict[State, object] = {
        "not approved": task.active_version_id is None,
        "paused": task.options.paused and not undelivered,
        "failing": last and last.refused,
        "stalled": stalled,
        "undelivered": undelivered,
        "interrupted": last and unfinished and not last.has_worker and now - last.started_at > _BETWEEN_STEPS,
        "running": unfinished,
        "not run yet": last is None,
    }
    return next((state for state, shows in signs.items() if shows), "healthy")
