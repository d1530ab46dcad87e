"""A run's staged rows. They wait here for the gate, and stay for inspection if it fails them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import bindparam, select

from gleanwell.schemas.base import Row
from gleanwell.schemas.runs import MARK, Origin, StagedRow
from gleanwell.store.database import AnyRow, Database
from gleanwell.store.encoding import digest, dumps, loads, storable
from gleanwell.store.leases import Lease
from gleanwell.store.tables import staged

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
    """Writes a run's rows from the start. A key that is met again is one row, and is counted."""

    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self.rows = 0
        self.counts = Counter({"duplicates": 0, "key_conflicts": 0, "marked": 0})
        with lease.commit() as (connection, _):
            connection.execute(staged.delete().where(staged.c.run_id == lease.run_id))

    def add(self, rows: Sequence[NewRow], most: int | None) -> None:
        with self._lease.commit() as (connection, _):
            found = connection.execute(_MET, {"run": self._lease.run_id, "keys": [row.key for row in rows]})
            met = {entry.key: entry.digest for entry in found}
            fresh = []
            for row in rows:
                if self.rows == most:
                    break
                content = content_digest(row.values)
                if row.key in met:
                    self.counts.update(duplicates=1, key_conflicts=int(met[row.key] != content))
                    continue
                met[row.key] = content
                fresh.append(self._entry(row, content))
                self.rows += 1
                self.counts["marked"] += MARK in row.values
            if fresh:
                connection.execute(staged.insert(), fresh)

    def _entry(self, row: NewRow, content: str) -> dict[str, Any]:
        return {
            "run_id": self._lease.run_id,
            "position": self.rows,
            "key": row.key,
            "digest": content,
            "source": storable(row.source),
            "teaser": row.teaser,
            "marked": MARK in row.values,
            "notes": dumps([row.hidden, [tuple(origin) for origin in row.origins], row.problems]),
            "data": dumps(row.values),
        }


def content_digest(values: Row) -> str:
    """Stands for a row's own values. Where and when it was read is no change, and nor is a new, empty column."""
    return digest(sorted(pair for pair in values.items() if pair[0][0] != "_" and pair[1] is not None))


def _staged(row: AnyRow) -> StagedRow:
    position, key, data, notes = row
    hidden, origins, problems = loads(notes)
    return StagedRow(position, key, loads(data), hidden, [Origin(*origin) for origin in origins], problems)
