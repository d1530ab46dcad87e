"""Reads the pages of runs: their facts, their archived documents and the items that they gave."""

import re
from collections.abc import Collection, Iterator, Sequence
from heapq import merge
from typing import Any, NamedTuple, get_args

from sqlalchemy import ColumnElement, bindparam, func, or_, select, tuple_

from gleanwell.schemas.documents import Document, Outcome, Request
from gleanwell.schemas.frontier import Item
from gleanwell.schemas.runs import Location, PageFacts, PageState
from gleanwell.store.archive import Archive
from gleanwell.store.database import AnyRow, Database, chunks
from gleanwell.store.encoding import unpacked
from gleanwell.store.tables import harvests, pages, runs

_FACTS = select(
    *(pages.c[name] for name in ("id", "stage", "url", "method", "body", "content_type")),
    func.coalesce(pages.c.series, pages.c.digest),
    *(pages.c[name] for name in ("number", "depth", "state", "outcome", "status", "error", "tries")),
    func.coalesce(pages.c.final_url, pages.c.url),
    *(func.coalesce(pages.c[name], 0) for name in ("records", "repeats", "kept")),
    *(pages.c[name] for name in ("total", "ending", "reread", "queued_at", "fetched_at", "segment", "start", "length")),
)
_WITH_ITEMS = _FACTS.add_columns(harvests.c["items"]).outerjoin(harvests, harvests.c.page_id == pages.c.id)
_FIRST_PAGES = _WITH_ITEMS.where(
    pages.c.run_id == bindparam("run"), pages.c.digest.in_(bindparam("digests", expanding=True))
)
FAILED = pages.c.outcome.not_in(("ok", "past_end"))
# A page of a series can hold thousands of records, so few are in memory at once.
SERIES_CHUNK = 20


class Harvested(NamedTuple):
    facts: PageFacts
    parcels: str
    """A `packed` list of items on each line."""

    @property
    def items(self) -> Iterator[Item]:
        return (Item(*item) for line in re.finditer(".+", self.parcels) for item in unpacked(line[0]))


class Pages:
    def __init__(self, database: Database, archive: Archive) -> None:
        self._database, self._archive = database, archive

    def of_run(
        self, run_id: int, *, stage: int | None = None, state: PageState | None = "done", failed: bool = False
    ) -> Iterator[PageFacts]:
        """In the order in which they were found. With `state=None`, also those that were never read."""
        return self._stream(run_id, stage, state, *([FAILED] if failed else []))

    def first_of_series(self, run_id: int, stage: int) -> Iterator[PageFacts]:
        return self._stream(run_id, stage, None, pages.c.series.is_(None), pages.c.number == 1)

    def get(self, page_id: int) -> PageFacts | None:
        return self.by_id([page_id]).get(page_id)

    def by_id(self, ids: Collection[int]) -> dict[int, PageFacts]:
        with self._database.read() as connection:
            found = [connection.execute(_FACTS.where(pages.c.id.in_(chunk))).all() for chunk in chunks(list(ids))]
        return {row.id: _facts(row) for rows in found for row in rows}

    def tally(self, run_id: int) -> dict[tuple[int, Outcome | PageState], int]:
        """How many pages each stage has with each outcome or, if they were never read, in each state."""
        what = func.coalesce(pages.c.outcome, pages.c.state)
        query = select(pages.c.stage, what, func.count()).where(pages.c.run_id == run_id).group_by(pages.c.stage, what)
        with self._database.read() as connection:
            return {(stage, outcome): number for stage, outcome, number in connection.execute(query)}

    def document(self, page: PageFacts) -> Document | None:
        """None where there was no reply."""
        return self._archive.read(page.location) if page.location else None

    def documents(self, run_id: int, limit: int | None = None) -> dict[Request, Document]:
        """The run's good pages, the first `limit` of each stage, as `collect` takes them preloaded."""
        found = {}
        for stage in self._stages(run_id):
            for index, page in enumerate(self._stream(run_id, stage, "done", ~FAILED)):
                if index == limit:
                    break
                if document := self.document(page):
                    found[page.request] = document
        return found

    def trace(self, urls: Collection[str], task_id: int | None = None) -> list[tuple[int, PageFacts]]:
        """Each run's request for a URL, or that was redirected to it, with the run's id. Oldest first."""
        query = _FACTS.add_columns(pages.c.run_id).where(or_(pages.c.url.in_(urls), pages.c.final_url.in_(urls)))
        if task_id is not None:
            query = query.where(pages.c.run_id.in_(select(runs.c.id).where(runs.c.task_id == task_id)))
        with self._database.read() as connection:
            return [(row.run_id, _facts(row)) for row in connection.execute(query.order_by(pages.c.id))]

    def harvested(self, run_id: int, digests: Sequence[str]) -> dict[str, Harvested]:
        """First pages by digest, with their items."""
        with self._database.read() as connection:
            found = [connection.execute(_FIRST_PAGES, {"run": run_id, "digests": c}).all() for c in chunks(digests)]
        return {page.facts.series: page for rows in found for page in map(_harvested, rows)}

    def harvested_after(self, run_id: int, series: str) -> Iterator[Harvested]:
        """The pages of a series after its first, in order, with their items."""
        query = _WITH_ITEMS.where(pages.c.run_id == run_id, pages.c.series == series)
        query = chunk = query.order_by(pages.c.number, pages.c.id).limit(SERIES_CHUNK)
        while True:
            with self._database.read() as connection:
                rows = connection.execute(chunk).all()
            yield from map(_harvested, rows)
            if len(rows) < SERIES_CHUNK:
                return
            last = rows[-1]
            chunk = query.where(
                pages.c.number >= last.number, tuple_(pages.c.number, pages.c.id) > (last.number, last.id)
            )

    def _stream(
        self, run_id: int, stage: int | None, state: PageState | None, *conditions: ColumnElement[bool]
    ) -> Iterator[PageFacts]:
        # One stream for each range of the index, so that no query has to sort a run's pages.
        query = _FACTS.where(pages.c.run_id == run_id, *conditions)
        streams = [
            self._database.stream(query.where(pages.c.state == each_state, pages.c.stage == each_stage), pages.c.id)
            for each_state in ([state] if state else get_args(PageState))
            for each_stage in (self._stages(run_id) if stage is None else [stage])
        ]
        return map(_facts, merge(*streams, key=lambda row: row[0]))

    def _stages(self, run_id: int) -> range:
        last = select(func.max(pages.c.stage)).where(pages.c.run_id == run_id, pages.c.state == bindparam("each"))
        with self._database.read() as connection:
            return range(max(connection.scalar(last, {"each": state}) or 0 for state in get_args(PageState)) + 1)


def _facts(row: AnyRow) -> PageFacts:
    location = Location(*row[23:26]) if row[23] else None
    facts: list[Any] = [row[0], row[1], Request(*row[2:6]), *row[6:23], location]
    return PageFacts(*facts)


def _harvested(row: AnyRow) -> Harvested:
    return Harvested(_facts(row), row[26] or "")
