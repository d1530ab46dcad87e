"""Gives each of the rows that share a key the published identity that fits it, so that their changes are true.

The first of them is staged under the key itself, and the others under the key, a dash and a suffix.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count, product

from sqlalchemy import Connection, bindparam, select

from gleanwell.schemas.base import Row
from gleanwell.store.crawl.leases import Lease
from gleanwell.store.database import AnyRow, chunks
from gleanwell.store.encoding import loads
from gleanwell.store.rows import current_rows
from gleanwell.store.tables import known, staged

# Where more pairs than this would have to be compared, changed namesakes are paired in the site's order.
_MOST_PAIRS = 40_000


def match_namesakes(lease: Lease, task_id: int) -> None:
    ours = staged.c.run_id == lease.run_id
    families: dict[str, set[str]] = defaultdict(set)
    with lease.database.read() as connection:
        published = select(known.c.key).where(known.c.task_id == task_id, known.c.gone_run.is_(None))
        if connection.scalar(published.limit(1)) is None:
            return
        for query in (
            published.where(known.c.key.contains("-")),
            select(staged.c.key).where(ours, staged.c.key.contains("-")),
        ):
            for key in connection.scalars(query):
                families[_stem(key)] |= {key, _stem(key)}
    move = staged.update().where(ours, staged.c.position == bindparam("at"))
    for stems in chunks(list(families)):
        with lease.commit() as (connection, _):
            moves = list(_moves(connection, lease.run_id, task_id, [key for stem in stems for key in families[stem]]))
            if moves:
                # In two steps, because rows may trade keys and the index allows no key twice.
                connection.execute(move, [{"at": position, "key": f"moving {position}"} for position, _ in moves])
                connection.execute(move, [{"at": position, "key": key} for position, key in moves])


def _stem(key: str) -> str:
    return key.partition("-")[0]


def _moves(connection: Connection, run_id: int, task_id: int, keys: list[str]) -> Iterator[tuple[int, str]]:
    """The position and the right key of each staged row that has another."""
    news: dict[str, list[AnyRow]] = defaultdict(list)
    olds: dict[str, list[AnyRow]] = defaultdict(list)
    fresh = select(staged.c.key, staged.c.position, staged.c.digest, staged.c.data).where(staged.c.run_id == run_id)
    for chunk in chunks(sorted(keys)):
        for row in connection.execute(fresh.where(staged.c.key.in_(chunk))):
            news[_stem(row.key)].append(row)
        for row in connection.execute(current_rows(task_id).add_columns(known.c.digest).where(known.c.key.in_(chunk))):
            olds[_stem(row.key)].append(row)
    for stem, rows in news.items():
        given = _pair(sorted(rows, key=lambda row: row.position), sorted(olds[stem], key=lambda row: row.key))
        published = {row.key for row in olds[stem]}
        used = published | {row.key for row in rows}
        unused = (key for number in count(2) if (key := f"{stem}-{number}") not in used)
        for row in rows:
            key = given.get(row.position) or (next(unused) if row.key in published else row.key)
            if key != row.key:
                yield row.position, key


def _pair(news: list[AnyRow], olds: list[AnyRow]) -> dict[int, str]:
    """Positions and their published keys: first the rows that are unchanged, and then those that are most alike."""
    by_digest: dict[str, list[str]] = defaultdict(list)
    for old in reversed(olds):
        by_digest[old.digest].append(old.key)
    given = {new.position: by_digest[new.digest].pop() for new in news if by_digest[new.digest]}
    taken = set(given.values())
    changed = [(new.position, loads(new.data)) for new in news if new.position not in given]
    left = [(old.key, loads(old.data)) for old in olds if old.key not in taken]
    if len(changed) * len(left) > _MOST_PAIRS:
        return given | {position: key for (position, _), (key, _) in zip(changed, left, strict=False)}
    for (position, _), (key, _) in sorted(product(changed, left), key=lambda pair: _distance(pair[0][1], pair[1][1])):
        if position not in given and key not in taken:
            given[position] = key
            taken.add(key)
    return given


def _distance(new: Row, old: Row) -> float:
    """A text that differs counts as one, and a number by how far it has moved."""
    total = 0.0
    for name, value in new.items():
        before = old.get(name)
        if value != before and not name.startswith("_"):
            if isinstance(value, int | float) and isinstance(before, int | float):
                total += abs(value - before) / (abs(value) + abs(before))
            else:
                total += 1
    return total
