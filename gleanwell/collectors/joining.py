"""Joins what the stages gave into rows, in the site's order, without holding a run in memory."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain as concatenate
from itertools import islice
from typing import NamedTuple, TypeVar

from gleanwell.collectors.chain import Chain, Link
from gleanwell.collectors.identity import row_key
from gleanwell.extraction.filtering import holds
from gleanwell.schemas.base import Row
from gleanwell.schemas.frontier import Item
from gleanwell.schemas.runs import MARK, Origin, PageFacts
from gleanwell.store.encoding import digest
from gleanwell.store.pages import SERIES_CHUNK, Harvested, Pages
from gleanwell.store.rows import NewRow

T = TypeVar("T")

# Pages of one record each that are looked up together.
DETAIL_CHUNK = 400


class _Partial(NamedTuple):
    """A row as far as the stages have built it."""

    values: Row
    problems: dict[str, str]
    origins: tuple[Origin, ...]
    links: list[str]
    page: PageFacts | None = None
    """The last page that was asked for it."""
    holder: tuple[object, ...] = ()
    """Stands for the document in which it was one record among others."""
    teaser: str | None = None
    mark: str | None = None


def joined(pages: Pages, run_id: int, chain: Chain) -> Iterator[NewRow | PageFacts]:
    """Each row, and in its place each page that has not been read."""
    roots = pages.first_of_series(run_id, chain.first.number)
    flow: Iterable[_Partial | PageFacts] = (_Partial({}, {}, (), [page.series]) for page in roots)
    for link in chain.links.values():
        flow = _Join(pages, run_id, chain, link).extend(flow)
    return _finish(chain, flow)


def batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


class _Join:
    def __init__(self, pages: Pages, run_id: int, chain: Chain, link: Link) -> None:
        self._pages, self._run_id, self._link = pages, run_id, link
        self._teases = chain.config.incremental is not None and link is chain.first

    def extend(self, flow: Iterable[_Partial | PageFacts]) -> Iterator[_Partial | PageFacts]:
        for batch in batched(flow, SERIES_CHUNK if self._link.many else DETAIL_CHUNK):
            digests = [link for each in batch if isinstance(each, _Partial) for link in each.links]
            firsts = self._pages.harvested(self._run_id, digests)
            for parent in batch:
                if isinstance(parent, PageFacts):
                    yield parent
                    continue
                if not parent.links:
                    yield from self._unfilled(parent, parent.page, parent.mark or "It has no link to follow.")
                for link in parent.links:
                    if link in firsts:
                        yield from self._series(parent, firsts[link])

    def _series(self, parent: _Partial, first: Harvested) -> Iterator[_Partial | PageFacts]:
        page = first.facts
        if page.failed:
            yield from self._unfilled(parent, page, page.error or str(page.outcome))
            return
        if page.state == "done" and not page.records and self._link.stage.type == "file":
            yield from self._unfilled(parent, page, f"{page.url} does not hold the table.")
        goes_on = page.state == "done" and page.ending is None and (self._link.many or self._link.browser)
        later = self._pages.harvested_after(self._run_id, page.series) if goes_on else ()
        for facts, items in concatenate([first], later):
            if facts.state != "done":
                yield facts
            for item in items:
                if self._passes(row := self._add(parent, facts, item)):
                    yield row

    def _add(self, parent: _Partial, page: PageFacts, item: Item) -> _Partial:
        values = parent.values | {k: v for k, v in item.values.items() if v is not None or k not in parent.values}
        problems = {name: why for name, why in (parent.problems | item.problems).items() if values[name] is None}
        origins = (*parent.origins, Origin(page.stage, page.id, item.record))
        holder = (parent.origins, page.id) if self._link.many or not parent.holder else parent.holder
        teaser = digest(item.values) if self._teases else parent.teaser
        return _Partial(values, problems, origins, item.links, page, holder, teaser)

    def _passes(self, row: _Partial) -> bool:
        return all(holds(condition, row.values, self._link.setting.today) for condition in self._link.stage.keep)

    def _unfilled(self, parent: _Partial, page: PageFacts | None, reason: str) -> Iterator[_Partial]:
        """The parent row stays, marked, unless a filter needed what is missing. A first page has no parent."""
        if parent.origins and self._passes(parent):
            yield parent._replace(links=[], page=page, mark=reason)


def _finish(chain: Chain, flow: Iterable[_Partial | PageFacts]) -> Iterator[NewRow | PageFacts]:
    columns = dict.fromkeys(column.name for column in chain.config.columns)
    holder: tuple[object, ...] = ()
    met: Counter[str] = Counter()
    for row in flow:
        if isinstance(row, PageFacts):
            yield row
            continue
        assert row.page is not None and row.page.fetched_at is not None
        values: Row = {name: row.values.get(name) for name in columns}
        values["_url"] = row.page.url
        values["_fetched_at"] = row.page.fetched_at.isoformat(timespec="seconds")
        hidden = {name: value for name, value in row.values.items() if name not in columns}
        key = row_key(chain.config, values | hidden)
        if row.mark:
            values[MARK] = row.mark
            if any(name not in row.values and name != "_url" for name in chain.config.key):
                # Its key was on the page that failed, so it must not be taken for another such row.
                key = digest([row.values, row.page.request.url])
        if row.holder != holder:
            holder, met = row.holder, Counter()
        met[key] += 1
        # Records of one document stay distinct, even where they are identical.
        key = key if met[key] == 1 else f"{key}-{met[key]}"
        yield NewRow(key, values, hidden, row.origins, row.problems, row.page.request.url, row.teaser)
