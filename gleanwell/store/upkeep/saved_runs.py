"""Copies what a run read into another store, where a run can read it again as from its own archive."""

from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from sqlalchemy import select

from gleanwell.schemas.documents import Document
from gleanwell.schemas.runs import Location
from gleanwell.store.archive import Archive
from gleanwell.store.database import Database
from gleanwell.store.tables import pages, runs

_ELSEWHERE = "elsewhere:"


class ReadPage(NamedTuple):
    digest: str
    """Stands for the request and its stage."""
    outcome: str
    ending: str | None
    location: Location


class BorrowingArchive(Archive):
    """Reads the pages of `seed_run` through a function."""

    def __init__(self, address: str, read: Callable[[Location], Document]) -> None:
        super().__init__(address)
        self._borrow = read

    def read(self, location: Location) -> Document:
        if location.segment.startswith(_ELSEWHERE):
            return self._borrow(location._replace(segment=location.segment.removeprefix(_ELSEWHERE)))
        return super().read(location)


def pages_read(database: Database, run_id: int) -> Iterator[ReadPage]:
    names = ("id", "digest", "outcome", "ending", "segment", "start", "length")
    query = select(*(pages.c[name] for name in names)).where(pages.c.run_id == run_id, pages.c.segment.is_not(None))
    return (ReadPage(r.digest, r.outcome, r.ending, Location(*r[-3:])) for r in database.stream(query, pages.c.id))


def seed_run(database: Database, run_id: int, read: Iterable[ReadPage], timezone: str | None) -> None:
    """Give an empty run these pages. A run from the archive looks at nothing else of them."""
    blank = {"stage": 0, "url": "", "method": "", "body": b"", "content_type": "", "number": 1, "depth": 0}
    blank |= {"run_id": run_id, "reread": False, "state": "done", "queued_at": datetime.now(UTC)}
    rows = [
        blank
        | {"digest": page.digest, "outcome": page.outcome, "ending": page.ending}
        | {"segment": _ELSEWHERE + page.location.segment, "start": page.location.offset, "length": page.location.length}
        for page in read
    ]
    with database.write() as connection:
        if rows:
            connection.execute(pages.insert(), rows)
        connection.execute(runs.update().where(runs.c.id == run_id).values(state="abandoned", timezone=timezone))
