"""Who works on a run. Every commit of a worker renews its lease, and fails if the lease is gone."""

import os
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, bindparam, select

from gleanwell.schemas.errors import GleanwellError
from gleanwell.store.database import AnyRow, Database
from gleanwell.store.tables import pages, runs, workers

_RUN = select(
    *(runs.c[name] for name in ("state", "stop_reason", "reach", "pages", "queued", "records", "seconds", "leader"))
).where(runs.c.id == bindparam("run"))
_LOCK_RUN = _RUN.with_for_update()


class LeaseLost(GleanwellError):
    def __init__(self, run_id: int) -> None:
        cause = f"This worker's lease on run {run_id} ended, so its last pages were not stored."
        super().__init__(cause, "Run the command again to go on.")


class Lease:
    def __init__(self, database: Database, run_id: int, seconds: float) -> None:
        self.database, self.run_id, self.seconds = database, run_id, seconds
        self.worker = uuid.uuid4().hex[:16]
        expires = database.clock + seconds
        self._renew = workers.update().where(workers.c.id == self.worker).values(expires=expires)
        with database.write() as connection:
            connection.execute(_LOCK_RUN, {"run": run_id})
            living_workers(database, connection, run_id)
            me = {"id": self.worker, "run_id": run_id, "host": socket.gethostname(), "pid": os.getpid()}
            connection.execute(workers.insert().values(**me, expires=expires))

    @contextmanager
    def commit(self) -> Iterator[tuple[Connection, AnyRow]]:
        """A transaction, with the run's row. It is locked, so that the workers of a run commit one at a time."""
        with self.database.write() as connection:
            run = connection.execute(_LOCK_RUN, {"run": self.run_id}).first()
            if run is None or not connection.execute(self._renew).rowcount:
                raise LeaseLost(self.run_id)
            yield connection, run

    def lead(self) -> bool:
        """Become the one worker that decides how a drained run goes on, unless another is."""
        with self.commit() as (connection, run):
            if run.leader or run.state != "collecting" or not is_drained(connection, self.run_id, run.stop_reason):
                return False
            connection.execute(runs.update().where(runs.c.id == self.run_id).values(leader=self.worker))
            return True

    def step_down(self) -> None:
        with self.commit() as (connection, _):
            connection.execute(runs.update().where(runs.c.id == self.run_id).values(leader=None))

    def release(self) -> None:
        with self.database.write() as connection:
            connection.execute(_LOCK_RUN, {"run": self.run_id})
            _dismiss(connection, self.run_id, self.worker)


def is_drained(connection: Connection, run_id: int, stop_reason: str | None) -> bool:
    states = ["leased"] if stop_reason else ["leased", "queued"]
    return not connection.scalar(select(pages.c.id).where(pages.c.run_id == run_id, pages.c.state.in_(states)).limit(1))


def living_workers(database: Database, connection: Connection, run_id: int) -> list[str]:
    """Describes the run's workers, after taking back the pages of those that died or whose lease ended."""
    connection.execute(_LOCK_RUN, {"run": run_id})
    living = []
    for worker in connection.execute(
        select(workers, database.clock.label("now")).where(workers.c.run_id == run_id)
    ).all():
        if worker.expires < worker.now or (worker.host == socket.gethostname() and _is_dead(worker.pid)):
            _dismiss(connection, run_id, worker.id)
        else:
            living.append(f"process {worker.pid} on {worker.host}")
    return living


def _dismiss(connection: Connection, run_id: int, worker: str) -> None:
    its_pages = pages.update().where(pages.c.run_id == run_id, pages.c.state == "leased", pages.c.worker == worker)
    connection.execute(its_pages.values(state="queued", worker=None))
    connection.execute(runs.update().where(runs.c.id == run_id, runs.c.leader == worker).values(leader=None))
    connection.execute(workers.delete().where(workers.c.id == worker))


def _is_dead(pid: int) -> bool:
    if pid == os.getpid():
        return False
    import psutil

    try:
        return bool(psutil.Process(pid).status() == psutil.STATUS_ZOMBIE)
    except psutil.NoSuchProcess:
        return True
    except psutil.AccessDenied:
        return False
