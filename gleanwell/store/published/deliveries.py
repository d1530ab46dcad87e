"""The queue of published runs that wait for a sink."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from gleanwell.schemas.sinks import Sink, SqlSink
from gleanwell.schemas.tasks import Delivery, Task
from gleanwell.store.database import Database
from gleanwell.store.encoding import loads, storable
from gleanwell.store.tables import deliveries

# The space of advisory locks that tasks take their turns in.
_POSTGRES_LOCKS = 0x676C
# Turns that belong to no task: at writing a file that tasks share, and at pruning the archive or backing it up.
SHARED_FILES, ARCHIVE = 0, -1


class Deliveries:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def turn(self, task_id: int) -> Iterator[None]:
        """Keeps other processes from delivering the task's runs meanwhile, and ends with this one if it dies."""
        if self._database.path:
            with self._database.path.with_suffix(f".{task_id}.lock").open("w") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                yield
            return
        with self._database.read() as connection:
            # A lock of the transaction, because behind a pooler the session is not ours.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            connection.execute(select(func.pg_advisory_xact_lock(_POSTGRES_LOCKS, task_id)))
            yield

    def pending(self, task_id: int | None = None) -> list[Delivery]:
        """Oldest first."""
        query = select(deliveries).where(deliveries.c.delivered_at.is_(None)).order_by(deliveries.c.id)
        with self._database.read() as connection:
            rows = connection.execute(query if task_id is None else query.where(deliveries.c.task_id == task_id))
            return [Delivery(**{**row._mapping, "sink": loads(row.sink)}) for row in rows]

    def queue(self, task: Task, run_id: int, sink: Sink) -> None:
        """Bring a new sink up to a run that is already published."""
        with self._database.write() as connection:
            _queue(connection, task.id, run_id, sink)

    def record(self, delivery_id: int, error: str | None, *, done: bool, not_before: datetime | None = None) -> None:
        """Note an attempt."""
        facts = {"error": storable(error), "delivered_at": datetime.now(UTC) if done else None}
        with self._database.write() as connection:
            update = deliveries.update().where(deliveries.c.id == delivery_id)
            connection.execute(update.values(attempts=deliveries.c.attempts + 1, not_before=not_before, **facts))

    def advance(self, delivery_id: int, batches: int) -> None:
        with self._database.write() as connection:
            connection.execute(deliveries.update().where(deliveries.c.id == delivery_id).values(batches=batches))

    def tables_of_others(self, task_id: int) -> list[SqlSink]:
        """The SQL tables that other tasks have delivered to."""
        done = (deliveries.c.task_id != task_id, deliveries.c.delivered_at.is_not(None))
        query = select(deliveries.c.sink).where(*done, deliveries.c.sink.startswith('{"op":"sql"')).distinct()
        with self._database.read() as connection:
            return [SqlSink(**loads(sink)) for sink in connection.scalars(query)]

    def forget(self, task_id: int, sink: Sink) -> None:
        with self._database.write() as connection:
            its = (deliveries.c.task_id == task_id, deliveries.c.sink == sink.model_dump_json())
            connection.execute(deliveries.delete().where(*its))


def queue_deliveries(connection: Connection, task: Task, run_id: int) -> None:
    for sink in task.options.sinks:
        _queue(connection, task.id, run_id, sink)


def _queue(connection: Connection, task_id: int, run_id: int, sink: Sink) -> None:
    text = sink.model_dump_json()
    same_sink = (deliveries.c.task_id == task_id, deliveries.c.sink == text)
    since = connection.scalar(select(func.max(deliveries.c.run_id)).where(*same_sink))
    if since is None or since < run_id:
        connection.execute(deliveries.insert().values(task_id=task_id, run_id=run_id, sink=text, since_run=since))
