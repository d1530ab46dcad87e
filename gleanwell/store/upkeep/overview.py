"""The newest runs of many tasks at once, without their bulky reports and profiles."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, and_, case, or_, select, true

from gleanwell.store.database import Database
from gleanwell.store.tables import runs, tasks, workers

# So many of a task's publications show how its size moves.
_PUBLICATIONS = 10
_other = runs.alias("other")
_NEWEST = select(_other.c.id).where(_other.c.task_id == tasks.c.id).order_by(_other.c.id.desc()).limit(1)


class RunSummary(NamedTuple):
    id: int
    state: str
    started_at: datetime
    refused: bool
    """The gate refused it, or some of its sources. Only then has it a `verdict` and a `next_step`."""
    verdict: str | None
    next_step: str | None
    has_worker: bool


class Publication(NamedTuple):
    rows: int
    at: datetime


def last_runs(database: Database, only_task: int | None = None) -> dict[int, RunSummary]:
    """For each task's id, the newest run of its active version that shows its health, as `Run.shows_health` has it."""
    shows_health = _other.c.state != "abandoned", or_(_other.c.kind == "full", _other.c.state == "failed")
    newest = _NEWEST.where(_other.c.version_id == tasks.c.active_version_id, *shows_health).scalar_subquery()
    # Only a run with several sources has to have its report read for this.
    failed_source = case((runs.c.source_stops.is_not(None), runs.c.report[("failed_sources", 0)].as_string()))
    refused = or_(runs.c.state == "failed", and_(failed_source.is_not(None), runs.c.accepted_by.is_(None)))
    query = select(
        tasks.c.id,
        *(runs.c[name] for name in ("id", "state", "started_at")),
        refused,
        *(case((refused, runs.c.report[name].as_string())) for name in ("verdict", "next_step")),
        runs.c.id.in_(select(workers.c.run_id).where(workers.c.expires > database.clock)),
    )
    query = query.select_from(tasks).join(runs, runs.c.id == newest).where(_is_wanted(only_task))
    with database.read() as connection:
        return {task_id: RunSummary(*summary) for task_id, *summary in connection.execute(query)}


def publications(database: Database, only_task: int | None = None) -> dict[int, list[Publication]]:
    """For each task's id, its last few, oldest first."""
    newest = _NEWEST.where(_other.c.state == "published").limit(_PUBLICATIONS)
    query = select(tasks.c.id, runs.c.rows, runs.c.published_at).select_from(tasks).join(runs, runs.c.id.in_(newest))
    found = defaultdict(list)
    with database.read() as connection:
        for task_id, rows, at in connection.execute(query.where(_is_wanted(only_task)).order_by(tasks.c.id, runs.c.id)):
            found[task_id].append(Publication(rows, at))
    return found


def _is_wanted(only_task: int | None) -> ColumnElement[bool]:
    return true() if only_task is None else tasks.c.id == only_task
