"""The newest runs of every task at once, without their bulky reports and profiles."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import and_, case, func, or_, select

from gleanwell.store.database import Database
from gleanwell.store.tables import runs, tasks, workers

RECENT_RUNS = 10


class RunSummary(NamedTuple):
    id: int
    version_id: int
    state: str
    started_at: datetime
    published_at: datetime | None
    rows: int
    refused: bool
    """The gate refused it, or some of its sources. Only then has it a `verdict` and a `next_step`."""
    verdict: str | None
    next_step: str | None
    has_worker: bool


def recent_runs(database: Database) -> dict[int, list[RunSummary]]:
    """For each task's id, its last good run and the newest that say something about it, newest first."""
    other = runs.alias("other")
    # A sample that passed is only the first step of a run.
    telling = [and_(t.c.state != "abandoned", or_(t.c.kind == "full", t.c.state == "failed")) for t in (runs, other)]
    newest = select(other.c.id).where(other.c.task_id == tasks.c.id, telling[1]).order_by(other.c.id.desc())
    oldest = func.coalesce(newest.offset(RECENT_RUNS - 1).limit(1).scalar_subquery(), 0)
    # Only a run with several sources has to have its report read for this.
    failed_source = case((runs.c.source_stops.is_not(None), runs.c.report[("failed_sources", 0)].as_string()))
    refused = or_(runs.c.state == "failed", and_(failed_source.is_not(None), runs.c.accepted_by.is_(None)))
    facts = select(
        tasks.c.id,
        *(runs.c[name] for name in ("id", "version_id", "state", "started_at", "published_at", "rows")),
        refused,
        *(case((refused, runs.c.report[name].as_string())) for name in ("verdict", "next_step")),
        runs.c.id.in_(select(workers.c.run_id).where(workers.c.expires > database.clock)),
    ).select_from(tasks)
    recent = facts.join(runs, and_(runs.c.task_id == tasks.c.id, runs.c.id >= oldest)).where(telling[0])
    found: dict[int, dict[int, RunSummary]] = defaultdict(dict)
    with database.read() as connection:
        for query in (recent, facts.join(runs, runs.c.id == tasks.c.published_run_id)):
            for task_id, *summary in connection.execute(query):
                found[task_id][summary[0]] = RunSummary(*summary)
    return {task_id: sorted(each.values(), reverse=True) for task_id, each in found.items()}
