"""A run's staged rows. They wait here for the gate, and stay for inspection if it fails them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, bindparam, select

from gleanwell.schemas.base import Row
from gleanwell.schemas.runs import MARK, SOURCE, Origin, StagedRow
from gleanwell.store.crawl.leases import Lease
from gleanwell.store.database import AnyRow, Database, chunks
from gleanwell.store.encoding import digest, dumps, loads, storable
from gleanwell.store.tables import known, revisions, staged

_ROWS = select(staged.c.position, staged.c.key, staged.c.data, staged.c.notes)
_STAGED_COLUMNS = "run_id position key digest source source_name teaser marked notes data".split()
_MET = select(staged.c.key, staged.c.digest).where(
    staged.c.run_id == bindparam("run"), staged.c.key.in_(bindparam("keys", expanding=True))
)


class NewRow(NamedTuple):
    key: str
    content: str
    """The `content_digest` of its values."""
    values: Row
    hidden: Row
    origins: Sequence[Origin]
    problems: dict[str, str]
    source: str
    """The URL that was asked for, for the row's last page."""
    teaser: str | None
    """The digest of what the first stage gave, by which an incremental run knows the row."""
    twin: int | None = None
    """How many identical records came before it in its document. None where its key is an item's own link or id, so
    that another row with that key is the same item, whatever its values."""


class Rows:
    def __init__(self, database: Database) -> None:
        self._database = database

    def of_run(self, run_id: int) -> Iterator[StagedRow]:
        """In the site's order, a chunk at a time."""
        query = _ROWS.where(staged.c.run_id == run_id)
        return map(_staged, self._database.stream(query, staged.c.position))

    def at(self, run_id: int, positions: Sequence[int]) -> list[StagedRow]:
        """Positions count from 0, with no gaps."""
        query = _ROWS.where(staged.c.run_id == run_id, staged.c.position.in_(positions)).order_by(staged.c.position)
        with self._database.read() as connection:
            return [_staged(row) for row in connection.execute(query)]

    def values(self, run_id: int) -> Iterator[Row]:
        query = select(staged.c.position, staged.c.data).where(staged.c.run_id == run_id)
        return (loads(data) for _, data in self._database.stream(query, staged.c.position))


class Staging:
    """Writes a run's rows from the start. A row that is met again is counted, and a namesake gets a key of its own."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self.rows = 0
        self.counts = Counter({"duplicates": 0, "key_conflicts": 0, "marked": 0})
        with lease.commit() as (connection, _):
            connection.execute(staged.delete().where(staged.c.run_id == lease.run_id))

    def add(self, rows: Sequence[NewRow], most: int | None) -> None:
        with self._lease.commit() as (connection, _):
            met = self._staged(connection, [row.key for row in rows])
            if met:
                met |= self._staged(connection, [_namesake_key(row) for row in rows if row.key in met])
            fresh = []
            for row in rows:
                if self.rows == most:
                    break
                if row.twin is not None and row.key in met and (row.twin or met[row.key] != row.content):
                    row = row._replace(key=_namesake_key(row))
                if row.key in met:
                    self.counts.update(duplicates=1, key_conflicts=int(met[row.key] != row.content))
                    continue
                met[row.key] = row.content
                fresh.append(self._entry(row))
                self.rows += 1
            self._insert(connection, fresh)

    def _staged(self, connection: Connection, keys: list[str]) -> dict[str, str]:
        found = (connection.execute(_MET, {"run": self._lease.run_id, "keys": some}) for some in chunks(keys))
        return {entry.key: entry.digest for entries in found for entry in entries}

    def _entry(self, row: NewRow) -> tuple[Any, ...]:
        """In the order of `_STAGED_COLUMNS`."""
        if is_marked := MARK in row.values:
            self.counts["marked"] += 1
        place = self._lease.run_id, self.rows, row.key, row.content, storable(row.source)
        notes = dumps([row.hidden, list(map(tuple, row.origins)), row.problems])
        return (*place, row.values.get(SOURCE), row.teaser, is_marked, notes, dumps(row.values))

    def _insert(self, connection: Connection, entries: list[tuple[Any, ...]]) -> None:
        """Straight to the driver, since SQLAlchemy takes longer to bind plain values than SQLite to store them."""
        marks = ", ".join("?" if self._lease.database.sqlite else "%s" for _ in _STAGED_COLUMNS)
        names = ", ".join(f'"{name}"' for name in _STAGED_COLUMNS)
        if entries:
            connection.exec_driver_sql(f"INSERT INTO {staged.name} ({names}) VALUES ({marks})", entries)


def current_rows(task_id: int) -> Select[Any]:
    """The key, the last page and the values of each row that a task has now."""
    latest = and_(
        revisions.c.task_id == task_id, revisions.c.key == known.c.key, revisions.c.run_id == known.c.changed_run
    )
    query = select(known.c.key, known.c.source, revisions.c.data).join(revisions, latest)
    return query.where(known.c.task_id == task_id, known.c.gone_run.is_(None))


def _namesake_key(row: NewRow) -> str:
    return f"{row.key}-{row.content[:16]}{row.twin}"


def content_digest(values: Row) -> str:
    """Stands for a row's own values. Where and when it was read is no change, and nor is a new, empty column."""
    return digest(sorted([pair for pair in values.items() if pair[0][0] != "_" and pair[1] is not None]))


def _staged(row: AnyRow) -> StagedRow:
    position, key, data, notes = row
    hidden, origins, problems = loads(notes)
    return StagedRow(position, key, loads(data), hidden, list(map(Origin._make, origins)), problems)
