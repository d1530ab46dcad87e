"""Connections to SQLite or PostgreSQL, and their failures in plain words."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Double, Row, Select, Table, create_engine, event, literal_column
from sqlalchemy.engine import make_url
from sqlalchemy.exc import ArgumentError, DatabaseError, DBAPIError, InterfaceError, InternalError, OperationalError

from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.settings import Settings
from gleanwell.store.upkeep.privacy import make_private

T = TypeVar("T")
AnyRow = Row[*tuple[Any, ...]]

# Rows read, or values looked up, in one statement: few enough for memory and for SQLite's limit on parameters.
CHUNK = 500
CONNECT_SECONDS = 10
# A pooler such as PgBouncer may give each transaction another connection, which would not know a prepared statement.
POSTGRES_OPTIONS = {"connect_timeout": CONNECT_SECONDS, "prepare_threshold": None}
# For each connection. It holds the inner pages of the indexes of a run of millions.
CACHE_KILOBYTES = 16_000


class StoreError(GleanwellError):
    """The database or the archive failed. What was committed before is intact."""


class Database:
    def __init__(self, url: str, settings: Settings, *, durable: bool = True) -> None:
        try:
            parsed = make_url(url)
        except (ArgumentError, ValueError):
            raise UsageError("The database's URL is malformed.", "Correct GLEANWELL_DATABASE.") from None
        if "@" in (parsed.host or ""):
            raise UsageError("The database's password has an `@`.", "Write it as %40 in GLEANWELL_DATABASE.")
        self._shared = threading.local()
        self.sqlite = parsed.get_backend_name() == "sqlite"
        self.path = Path(parsed.database or "").absolute() if self.sqlite else None
        self.name = str(self.path or parsed.set(query={}).render_as_string())
        self._settings, self._durable = settings, durable
        if self.path:
            _make_folder(self.path.parent)
            # SQLite gives its journal the rights of the database.
            with suppress(OSError):
                self.path.touch(0o660, exist_ok=False)
            make_private(self.path)
            options = {"timeout": settings.lock_seconds, "isolation_level": None}
            self.engine = create_engine(parsed, connect_args=options, max_overflow=-1)
            event.listen(self.engine, "connect", self._tune_sqlite)
            return
        try:
            self.engine = create_engine(
                parsed.set(drivername="postgresql+psycopg"),
                connect_args=POSTGRES_OPTIONS,
                pool_pre_ping=True,
                max_overflow=-1,
            )
        except ImportError:
            raise GleanwellError("PostgreSQL needs psycopg.", "Run `pip install 'psycopg[binary]'`.") from None

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        if shared := getattr(self._shared, "connection", None):
            yield shared
            return
        try:
            with self.engine.connect() as connection:
                yield connection
        except DBAPIError as error:
            if isinstance(error, OperationalError | InterfaceError | InternalError) or type(error) is DatabaseError:
                raise self._explain(error) from error
            raise

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. On SQLite it takes the write lock first, so that it never fails halfway for want of it."""
        with self.read() as connection:
            if connection is getattr(self._shared, "connection", None):
                yield connection
                return
            # A frozen worker must not keep its run's row locked for longer than its lease.
            patience = f"idle_in_transaction_session_timeout = {int(max(self._settings.lease_seconds, 60) * 1000)}"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.sqlite else f"SET LOCAL {patience}")
            yield connection
            connection.commit()

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """Makes one transaction of all that this thread reads and writes meanwhile."""
        with self.write() as self._shared.connection:
            try:
                yield
            finally:
                self._shared.connection = None

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """Sees one moment for as long as it is open, and holds up no writer."""
        with self.read() as connection:
            connection.exec_driver_sql("BEGIN" if self.sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def vacuum(self) -> None:
        """Give the space of deleted rows back to the disk. PostgreSQL keeps some of it, for its next rows."""
        with self.read() as connection:
            if not self.sqlite:
                connection.execution_options(isolation_level="AUTOCOMMIT")
            connection.exec_driver_sql("VACUUM")
            if self.sqlite:
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def stream(self, query: Select[*tuple[Any, ...]], order: ColumnElement[Any]) -> Iterator[AnyRow]:
        """The query's rows by a unique column, a chunk at a time, with no connection held in between."""
        query = query.order_by(order).limit(CHUNK)
        chunk = query
        while True:
            with self.read() as connection:
                rows = connection.execute(chunk).all()
            yield from rows
            if len(rows) < CHUNK:
                return
            chunk = query.where(order > rows[-1]._mapping[order])

    def insert(self, table: Table) -> Any:
        """An INSERT that takes ON CONFLICT clauses."""
        if self.sqlite:
            from sqlalchemy.dialects import sqlite

            return sqlite.insert(table)
        from sqlalchemy.dialects import postgresql

        return postgresql.insert(table)

    @property
    def clock(self) -> ColumnElement[float]:
        """Seconds since 1970 by the database's clock, which all machines agree on."""
        sqlite, postgres = "((julianday('now') - 2440587.5) * 86400.0)", "date_part('epoch', clock_timestamp())"
        return literal_column(sqlite if self.sqlite else postgres, Double)

    def _tune_sqlite(self, connection: sqlite3.Connection, record: object) -> None:
        # Rows of a few kilobytes would leave half of each default page empty.
        connection.execute("PRAGMA page_size=8192")
        deadline = time.monotonic() + self._settings.lock_seconds
        while True:
            try:
                connection.execute("PRAGMA journal_mode=WAL")
                break
            except sqlite3.OperationalError as error:
                # SQLite does not wait by itself when two processes switch a new file's journal at once.
                if "locked" not in str(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)
        connection.execute(f"PRAGMA synchronous={'NORMAL' if self._durable else 'OFF'}")
        connection.execute(f"PRAGMA cache_size=-{CACHE_KILOBYTES}")
        connection.execute(f"PRAGMA journal_size_limit={64 * 2**20}")

    def _explain(self, error: DBAPIError) -> StoreError:
        said = str(error.orig).strip().partition("\n")[0]
        if "locked" in said:
            cause = f"The database {self.name} has been locked by another program for too long."
            return StoreError(cause, "Close that program, or raise GLEANWELL_LOCK_SECONDS, and run the command again.")
        if "full" in said or "No space" in said or "disk I/O" in said:
            cause = f"The database {self.name} cannot be written, most likely because its disk is full ({said})."
            return StoreError(cause, "Free some space, for example with `gleanwell prune`, and run the command again.")
        advice = "Check the file, or restore it." if self.sqlite else "Check the server, and run the command again."
        return StoreError(f"The database {self.name} cannot be used: {said}.", advice)


def chunks(values: Sequence[T]) -> Iterator[Sequence[T]]:
    return (values[start : start + CHUNK] for start in range(0, len(values), CHUNK))


def _make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        advice = "Set GLEANWELL_HOME to a folder that you can write to."
        raise StoreError(f"The folder {path} cannot be made: {error.strerror}.", advice) from None
