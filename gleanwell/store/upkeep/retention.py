"""Deletes what is no longer wanted: the pages of old runs, or all of a task."""

from collections.abc import Callable, Sequence
from datetime import datetime

from sqlalchemy import select

from gleanwell.schemas.errors import GleanwellError
from gleanwell.store import tables
from gleanwell.store.archive import Archive
from gleanwell.store.crawl.leases import living_workers
from gleanwell.store.database import Database
from gleanwell.store.jobs import draft_pages_id
from gleanwell.store.published.deliveries import ARCHIVE, Deliveries
from gleanwell.store.tables import deliveries, harvests, jobs, pages, runs, staged, tasks, versions
from gleanwell.store.tasks import lock_task


def compact(database: Database, task_id: int, shown: Callable[[int], Sequence[int]]) -> None:
    """Drop the staged rows of the runs before the task's last good one, since the history has them.

    `shown` gives the positions that the report of a run with so many rows shows, and those stay.
    """
    last_good = select(tasks.c.published_run_id).where(tasks.c.id == task_id).scalar_subquery()
    drafts = select(versions.c.id).where(versions.c.task_id == task_id, versions.c.state == "draft")
    over = (runs.c.id < last_good, runs.c.state.not_in(("collecting", "collected")), runs.c.version_id.not_in(drafts))
    query = select(runs.c.id, runs.c.rows).where(runs.c.task_id == task_id, runs.c.compacted.is_(None), *over)
    with database.read() as connection:
        found = connection.execute(query).all()
    for run_id, rows in found:
        with database.write() as connection:
            connection.execute(staged.delete().where(staged.c.run_id == run_id, staged.c.position.not_in(shown(rows))))
            its_pages = select(pages.c.id).where(pages.c.run_id == run_id)
            connection.execute(harvests.delete().where(harvests.c.page_id.in_(its_pages)))
            connection.execute(runs.update().where(runs.c.id == run_id).values(compacted=True))


def prune(database: Database, archive: Archive, before: datetime) -> list[int]:
    """Drop the pages, staged rows and archives of older runs. Their reports and the rows' history stay."""
    readers = runs.alias("readers")
    needed = (
        select(tasks.c.published_run_id).where(tasks.c.published_run_id.is_not(None)),
        select(deliveries.c.run_id).where(deliveries.c.delivered_at.is_(None)),
        select(readers.c.from_archive).where(readers.c.from_archive.is_not(None), readers.c.state == "collecting"),
    )
    old = select(runs.c.id).where(runs.c.started_at < before, ~runs.c.pruned, *(runs.c.id.not_in(n) for n in needed))
    with database.read() as connection:
        run_ids = list(connection.scalars(old.order_by(runs.c.id)))
    return [run_id for run_id in run_ids if _empty(database, archive, run_id)]


def purge(database: Database, archive: Archive, task_id: int) -> None:
    """Delete a task with all its versions, runs, rows and pages."""
    its_runs = select(runs.c.id).where(runs.c.task_id == task_id)
    with database.read() as connection:
        run_ids = list(connection.scalars(its_runs.order_by(runs.c.id.desc())))
    for run_id in run_ids:
        if not _empty(database, archive, run_id):
            raise GleanwellError(f"Run {run_id} of the task is still under way.", "Stop it, or wait for it to end.")
    with database.write() as connection:
        name = lock_task(connection, task_id).name
        connection.execute(tables.counters.delete().where(tables.counters.c.run_id.in_(its_runs)))
        # An open draft with this name may be that of a new task, which has a version of its own.
        its_versions = select(versions.c.id).where(versions.c.task_id == task_id)
        is_its_job = jobs.c.version_id.in_(its_versions) | ((jobs.c.name == name) & (jobs.c.state == "done"))
        drafts = list(connection.scalars(jobs.delete().where(is_its_job).returning(jobs.c.id)))
        for table in tables.metadata.tables.values():
            if "task_id" in table.c:
                connection.execute(table.delete().where(table.c.task_id == task_id))
        connection.execute(tasks.delete().where(tasks.c.id == task_id))
    for job_id in drafts:
        archive.delete(draft_pages_id(job_id))


def _empty(database: Database, archive: Archive, run_id: int) -> bool:
    """False for a run that a worker is busy with."""
    this = runs.update().where(runs.c.id == run_id)
    with Deliveries(database).turn(ARCHIVE), database.write() as connection:
        if living_workers(database, connection, run_id):
            return False
        connection.execute(this.where(runs.c.state.in_(("collecting", "collected"))).values(state="abandoned"))
        its_pages = select(pages.c.id).where(pages.c.run_id == run_id)
        connection.execute(harvests.delete().where(harvests.c.page_id.in_(its_pages)))
        connection.execute(pages.delete().where(pages.c.run_id == run_id))
        connection.execute(staged.delete().where(staged.c.run_id == run_id))
        # Before the commit, so that a run whose archive could not be deleted is tried again.
        archive.delete(run_id)
        connection.execute(this.values(pruned=True))
    return True
