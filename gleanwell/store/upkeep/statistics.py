"""Sums over all runs, for metrics and alerts."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import func, select

from gleanwell.store.database import Database
from gleanwell.store.tables import counters, deliveries, runs, tasks, versions

_OF_TASK = runs.c.task_id == tasks.c.id


def counter_sums(database: Database) -> list[tuple[str, str, int]]:
    """Task, counter, sum."""
    query = select(tasks.c.name, counters.c.name, func.sum(counters.c.value))
    query = query.where(_OF_TASK, counters.c.run_id == runs.c.id).group_by(tasks.c.name, counters.c.name)
    with database.read() as connection:
        return [(task, name, int(total)) for task, name, total in connection.execute(query)]


def verdict_counts(database: Database) -> list[tuple[str, str, bool, int]]:
    """Task, kind of run, whether it passed, count. An accepted run had failed."""
    accepted = runs.c.accepted_by.is_not(None).label("accepted")
    query = select(tasks.c.name, runs.c.kind, runs.c.state, accepted, func.count())
    query = query.where(_OF_TASK, runs.c.state.in_(("passed", "failed", "published")))
    with database.read() as connection:
        rows = connection.execute(query.group_by(tasks.c.name, runs.c.kind, runs.c.state, accepted))
        return [
            (task, kind, state != "failed" and not was_accepted, count)
            for task, kind, state, was_accepted, count in rows
        ]


def queue_depths(database: Database) -> dict[str, int]:
    query = select(tasks.c.name, func.sum(runs.c.queued)).where(_OF_TASK, runs.c.state == "collecting")
    with database.read() as connection:
        return {task: int(total) for task, total in connection.execute(query.group_by(tasks.c.name))}


def pending_deliveries(database: Database) -> dict[str, int]:
    query = select(tasks.c.name, func.count()).where(
        deliveries.c.task_id == tasks.c.id, deliveries.c.delivered_at.is_(None)
    )
    with database.read() as connection:
        return {task: int(count) for task, count in connection.execute(query.group_by(tasks.c.name))}


def last_publications(database: Database) -> list[tuple[str, int, datetime]]:
    """Task, rows, time."""
    query = select(tasks.c.name, runs.c.rows, runs.c.published_at).where(tasks.c.published_run_id == runs.c.id)
    with database.read() as connection:
        return [(task, rows, at) for task, rows, at in connection.execute(query.where(tasks.c.removed_at.is_(None)))]


def model_tokens(database: Database) -> Iterator[tuple[str, int, int]]:
    """Task, input tokens and output tokens, for each call."""
    query = select(tasks.c.name, versions.c.account).where(versions.c.task_id == tasks.c.id)
    with database.read() as connection:
        for task, account in connection.execute(query):
            for call in (account or {}).get("calls", []):
                yield task, call["input_tokens"], call["output_tokens"]


def times_of_new_rows(database: Database, task_id: int, most: int) -> list[datetime]:
    """When the runs that published new rows were scheduled, newest first."""
    query = select(runs.c.scheduled_at).where(
        runs.c.task_id == task_id, counters.c.run_id == runs.c.id, counters.c.name == "rows_new", counters.c.value > 0
    )
    with database.read() as connection:
        return list(connection.scalars(query.order_by(runs.c.id.desc()).limit(most)))
