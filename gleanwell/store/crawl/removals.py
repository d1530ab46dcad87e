"""Keeps count of the published rows that a run does not find, from one reading of its lists to the next."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sqlalchemy import case, select

from gleanwell.schemas.base import Row
from gleanwell.schemas.runs import Fate
from gleanwell.store.crawl.leases import Lease
from gleanwell.store.database import AnyRow, chunks
from gleanwell.store.encoding import loads
from gleanwell.store.pages import FAILED
from gleanwell.store.rows import current_rows
from gleanwell.store.tables import known, pages, staged

# A row is gone when two readings agree on all that is missing. Where they never do, it has to be missing in this many.
MOST_READINGS = 3


class Missing(NamedTuple):
    rows: int
    newly: int
    """Those that the reading before this one still had."""
    unconfirmed: int
    """Those that some reading had."""
    urls: set[str]
    """The pages that the rows last came from."""


def note_missing(lease: Lease, task_id: int, reading: int, fate: Callable[[Row], Fate]) -> Missing:
    """Record which rows this reading would remove. `reading` counts from 1."""
    keys: list[str] = []
    urls: set[str] = set()
    newly = unconfirmed = 0
    for row in _unseen(lease, task_id):
        if fate(loads(row.data)) == "removed":
            times = row.missed_times if row.missed_run == lease.run_id and reading > 1 else 0
            newly += not times
            unconfirmed += times < reading - 1
            keys.append(row.key)
            urls.add(row.source)
    ours, again = known.c.task_id == task_id, known.c.missed_run == lease.run_id
    seen = select(staged.c.key).where(staged.c.run_id == lease.run_id, staged.c.key == known.c.key).exists()
    # Counting up to the reading's number and no further makes it harmless to do this twice, after a crash.
    counted = case(
        (~again | known.c.missed_run.is_(None), 1),
        (known.c.missed_times < reading, known.c.missed_times + 1),
        else_=reading,
    )
    with lease.commit() as (connection, _):
        if reading > 1:
            connection.execute(known.update().where(ours, again, seen).values(missed_run=None))
        for chunk in chunks(keys):
            update = known.update().where(ours, known.c.key.in_(chunk))
            connection.execute(update.values(missed_run=lease.run_id, missed_times=counted if newly else MOST_READINGS))
    return Missing(len(keys), newly, unconfirmed if newly else 0, urls)


def _unseen(lease: Lease, task_id: int) -> Iterator[AnyRow]:
    """A row whose page failed is not missing."""
    with lease.database.read() as connection:
        failed = set(connection.scalars(select(pages.c.url).where(pages.c.run_id == lease.run_id, FAILED)))
    seen = select(staged.c.key).where(staged.c.run_id == lease.run_id, staged.c.key == known.c.key).exists()
    query = current_rows(task_id).add_columns(known.c.missed_run, known.c.missed_times).where(~seen)
    return (row for row in lease.database.stream(query, known.c.key) if row.source not in failed)
