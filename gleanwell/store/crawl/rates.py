"""A host's send times, reserved in short blocks by the database's clock, so that its rate holds across machines."""

import threading
import time
import uuid

from sqlalchemy import Connection, bindparam, func, select

from gleanwell.settings import Settings
from gleanwell.store.database import Database
from gleanwell.store.tables import hosts, rates

# A rate counts as active until this long after its last reserved time, which bridges a slow reply.
ACTIVE_SECONDS = 5

_HOST = hosts.c.host == bindparam("name")
_SET_FREE = hosts.update().where(_HOST)
_LOWEST = select(func.min(rates.c.rate)).where(
    rates.c.host == bindparam("name"), rates.c.owner != bindparam("me"), rates.c.expires > bindparam("now")
)
_EXPIRED = rates.delete().where(rates.c.host == bindparam("name"), rates.c.expires < bindparam("now"))


class Rates:
    def __init__(self, database: Database, settings: Settings) -> None:
        # SQLite has one writer at a time, and a reservation must not wait behind a batch or a publication.
        self._own_file = database.path and database.path.with_suffix(".rates.db")
        self._database = (
            Database(f"sqlite:///{self._own_file}", settings, durable=False) if self._own_file else database
        )
        self._owner = uuid.uuid4().hex[:16]
        self._prepared: set[str] = set()
        insert = self._database.insert(rates)
        changes = {"rate": insert.excluded.rate, "expires": insert.excluded.expires}
        self._announce = insert.on_conflict_do_update(index_elements=["host", "owner"], set_=changes)
        self._lock_host = select(hosts.c.free_at).where(_HOST).with_for_update()
        self._now = select(self._database.clock)
        self._turn = threading.Lock()

    def close(self) -> None:
        if self._own_file:
            self._database.close()

    def reserve(self, host: str, rate: float, wanted: int, span: float) -> tuple[float, float, int]:
        """Up to `wanted` times within `span` seconds: the first on the monotonic clock, the interval, the count."""
        with self._turn, self._database.write() as connection:
            free_at, now = self._lock(connection, host)
            local = time.monotonic()
            others = connection.scalar(_LOWEST, {"name": host, "me": self._owner, "now": now})
            interval = 1 / min(rate, others or rate)
            count = max(1, min(wanted, int(span / interval)))
            first = max(free_at, now)
            end = first + count * interval
            connection.execute(_SET_FREE, {"name": host, "free_at": end})
            mine = {"host": host, "owner": self._owner, "rate": rate, "expires": end + ACTIVE_SECONDS}
            connection.execute(self._announce, mine)
        return local + first - now, interval, count

    def pause(self, host: str, seconds: float) -> None:
        with self._turn, self._database.write() as connection:
            free_at, now = self._lock(connection, host)
            connection.execute(_SET_FREE, {"name": host, "free_at": max(free_at, now + seconds)})

    def _lock(self, connection: Connection, host: str) -> tuple[float, float]:
        """When the host is next free, and the time now."""
        if not self._own_file:
            # Losing the last reservations in a crash of the server harms nothing, and waiting for the disk is slow.
            connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
        elif not self._prepared:
            hosts.create(connection, checkfirst=True)
            rates.create(connection, checkfirst=True)
        if host not in self._prepared:
            connection.execute(self._database.insert(hosts).values(host=host, free_at=0).on_conflict_do_nothing())
        free_at = connection.execute(self._lock_host, {"name": host}).scalar_one()
        now = connection.execute(self._now).scalar_one()
        if host not in self._prepared:
            connection.execute(_EXPIRED, {"name": host, "now": now})
            self._prepared.add(host)
        return free_at, now
