"""A run's staged rows. They wait here for the gate, and stay for inspection if it fails them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, and_, bindparam, select

from gleanwell.schemas.base import Row
from gleanwell.schemas.runs import MARK, SOURCE, Origin, StagedRow
from gleanwell.store.crawl.leases import Lease
from gleanwell.store.database import AnyRow, Database
from gleanwell.store.encoding import digest, dumps, loads, storable
from gleanwell.store.tables import known, revisions, staged

_ROWS = select(staged.c.position, staged.c.key, staged.c.data, staged.c.notes)
_MET = select(staged.c.key, staged.c.digest).where(
    staged.c.run_id == bindparam("run"), staged.c.key.in_(bindparam("keys", expanding=True))
)


class NewRow(NamedTuple):
    key: str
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
        contents = [content_digest(row.values) for row in rows]
        with self._lease.commit() as (connection, _):
            met = self._staged(connection, [row.key for row in rows])
            if met:
                others = [_namesake_key(row, each) for row, each in zip(rows, contents, strict=True) if row.key in met]
                met |= self._staged(connection, others)
            fresh = []
            for row, content in zip(rows, contents, strict=True):
                if self.rows == most:
                    break
                if row.twin is not None and row.key in met and (row.twin or met[row.key] != content):
                    row = row._replace(key=_namesake_key(row, content))
                if row.key in met:
                    self.counts.update(duplicates=1, key_conflicts=int(met[row.key] != content))
                    continue
                met[row.key] = content
                fresh.append(self._entry(row, content))
                self.rows += 1
                self.counts["marked"] += MARK in row.values
            if fresh:
                connection.execute(staged.insert(), fresh)

    def _staged(self, connection: Connection, keys: list[str]) -> dict[str, str]:
        return {
            entry.key: entry.digest for entry in connection.execute(_MET, {"run": self._lease.run_id, "keys": keys})
        }

    def _entry(self, row: NewRow, content: str) -> dict[str, Any]:
        return {
            "run_id": self._lease.run_id,
            "position": self.rows,
            "key": row.key,
            "digest": content,
            "source": storable(row.source),
            "source_name": row.values.get(SOURCE),
            "teaser": row.teaser,
            "marked": MARK in row.values,
            "notes": dumps([row.hidden, [tuple(origin) for origin in row.origins], row.problems]),
            "data": dumps(row.values),
        }


def current_rows(task_id: int) -> Select[Any]:
    """The key, the last page and the values of each row that a task has now."""
    latest = and_(
        revisions.c.task_id == task_id, revisions.c.key == known.c.key, revisions.c.run_id == known.c.changed_run
    )
    query = select(known.c.key, known.c.source, revisions.c.data).join(revisions, latest)
    return query.where(known.c.task_id == task_id, known.c.gone_run.is_(None))


def _namesake_key(row: NewRow, content: str) -> str:
    return f"{row.key}-{content[:16]}{row.twin}"


def content_digest(values: Row) -> str:
    """Stands for a row's own values. Where and when it was read is no change, and nor is a new, empty column."""
    return digest(sorted(pair for pair in values.items() if pair[0][0] != "_" and pair[1] is not None))


def _staged(row: AnyRow) -> StagedRow:
    position, key, data, notes = row
    hidden, origins, problems = loads(notes)
    return StagedRow(position, key, loads(data), hidden, [Origin(*origin) for origin in origins], problems)
