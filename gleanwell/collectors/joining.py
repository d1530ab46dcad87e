"""Joins what the stages gave into rows, in the site's order, without holding a run in memory."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain as concatenate
from itertools import islice
from typing import NamedTuple, TypeVar

from gleanwell.collectors.chain import Chain, Link
from gleanwell.collectors.identity import row_key, without_session
from gleanwell.extraction.filtering import holds
from gleanwell.schemas.base import Row, Value
from gleanwell.schemas.config import Config, Pager
from gleanwell.schemas.frontier import Item
from gleanwell.schemas.runs import MARK, SOURCE, Origin, PageFacts
from gleanwell.store.encoding import digest
from gleanwell.store.pages import SERIES_CHUNK, Harvested, Pages
from gleanwell.store.rows import NewRow, content_digest

T = TypeVar("T")

# Pages of one record each that are looked up together.
DETAIL_CHUNK = 400
_ID = re.compile(r"(.*_)?(id|uuid|guid|sku)", re.IGNORECASE)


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
    for links in chain.sources.values():
        roots = pages.first_of_series(run_id, links[0].number)
        flow: Iterable[_Partial | PageFacts] = (_Partial({}, {}, (), [page.series]) for page in roots)
        for link in links:
            flow = _Join(pages, run_id, chain, link).extend(flow)
        yield from _finish(chain.config, links, flow)


def batched(values: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


class _Join:
    def __init__(self, pages: Pages, run_id: int, chain: Chain, link: Link) -> None:
        self._pages, self._run_id, self._link = pages, run_id, link
        self._teases = chain.config.incremental is not None and link.starts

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
            if not isinstance(self._link.stage, Pager):
                yield from self._unfilled(parent, page, page.error or str(page.outcome))
            return
        if page.ending == "continued":
            yield from self._continued(parent, first)
            return
        if page.state == "done" and not page.records and self._link.stage.type == "file":
            yield from self._unfilled(parent, page, f"{page.url} does not hold the table.")
        goes_on = page.state == "done" and page.ending is None and (self._link.many or self._link.browser)
        later = self._pages.harvested_after(self._run_id, page.series) if goes_on else ()
        for each in concatenate([first], later):
            if each.facts.state != "done":
                yield each.facts
            rows = (self._add(parent, each.facts, item) for item in each.items)
            yield from filter(self._passes, rows) if self._link.stage.keep else rows

    def _continued(self, parent: _Partial, first: Harvested) -> Iterator[_Partial | PageFacts]:
        """One row of a text's pages. Where one of them failed, the row has no text, since a part is not the text."""
        row, names = self._add(parent, first.facts, next(first.items)), self._link.setting.long_texts
        for later in self._pages.harvested_after(self._run_id, first.facts.series):
            facts = later.facts
            if facts.state != "done":
                yield facts
            elif facts.failed:
                row = row._replace(values=row.values | dict.fromkeys(names), mark=facts.error or str(facts.outcome))
            for item in later.items:
                longer = {name: _extended(row.values.get(name), item.values.get(name)) for name in names}
                row = row._replace(values=row.values | longer)
        if self._passes(row):
            yield row

    def _add(self, parent: _Partial, page: PageFacts, item: Item) -> _Partial:
        values, problems = item.values, parent.problems | item.problems
        if parent.values:
            values = parent.values | {k: v for k, v in values.items() if v is not None or k not in parent.values}
        if problems:
            problems = {name: why for name, why in problems.items() if values[name] is None}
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


def _extended(text: Value, more: Value) -> Value:
    """A paragraph that an earlier page had, such as the lead, is not repeated."""
    if not isinstance(text, str) or not isinstance(more, str):
        return text
    known = set(text.split("\n\n"))
    return "\n\n".join([text, *(paragraph for paragraph in more.split("\n\n") if paragraph not in known)])


def _names_the_item(config: Config, links: list[Link]) -> bool:
    """Whether all that the key takes from the row's own record is its link or its id."""
    if "_url" in config.key and not links[-1].many:
        return True
    own = links[max((at for at, link in enumerate(links) if link.many), default=0) :]
    identifying = [
        name == link.stage.follow or bool(_ID.fullmatch(name)) or any(step.op == "url" for step in rule.steps)
        for link in own
        for name, rule in link.stage.fields.items()
        if name in config.key and rule.scope == "record"
    ]
    return bool(identifying) and all(identifying)


def _finish(config: Config, links: list[Link], flow: Iterable[_Partial | PageFacts]) -> Iterator[NewRow | PageFacts]:
    finisher = _Finisher(config, links)
    return (row if isinstance(row, PageFacts) else finisher.finish(row) for row in flow)


class _Finisher:
    """Gives each joined row its columns, its provenance and its key."""

    def __init__(self, config: Config, links: list[Link]) -> None:
        self._config = config
        self._columns = [column.name for column in config.columns]
        self._urls = [each.name for each in config.columns if each.kind in ("url", "list") and config.volatile_params]
        fields = dict.fromkeys(name for link in links for name in link.stage.fields)
        self._hidden = [name for name in fields if name not in self._columns]
        self._source: Row = {SOURCE: links[0].source} if links[0].source else {}
        self._names_the_item = _names_the_item(config, links)
        self._page: PageFacts | None = None
        self._provenance: Row = {}
        self._holder: tuple[object, ...] = ()
        self._met: dict[int, int] = {}

    def finish(self, row: _Partial) -> NewRow:
        assert row.page is not None
        values: Row = dict(zip(self._columns, map(row.values.get, self._columns), strict=True))
        for name in self._urls:
            values[name] = without_session(values[name], self._config.volatile_params)
        values |= self._provenance_of(row.page)
        hidden = {name: row.values[name] for name in self._hidden if name in row.values} if self._hidden else {}
        key, content = row_key(self._config, values | hidden if hidden else values), content_digest(values)
        if row.mark:
            values[MARK] = row.mark
            if any(name not in row.values and name != "_url" for name in self._config.key):
                # Its key was on the page that failed, so it must not be taken for another such row.
                key = digest([row.values, row.page.request.url])
        # Records of one document stay distinct, even where they are identical.
        before = self._count(row.holder, key if self._names_the_item else key + content)
        key, twin = (f"{key}-{before + 1}" if before else key, None) if self._names_the_item else (key, before)
        return NewRow(key, content, values, hidden, row.origins, row.problems, row.page.request.url, row.teaser, twin)

    def _provenance_of(self, page: PageFacts) -> Row:
        if page is not self._page:
            assert page.fetched_at is not None
            fetched_at = page.fetched_at.isoformat(timespec="seconds")
            self._page, self._provenance = page, self._source | {"_url": page.url, "_fetched_at": fetched_at}
        return self._provenance

    def _count(self, holder: tuple[object, ...], digests: str) -> int:
        """How often the document has had these before."""
        if holder != self._holder:
            self._holder, self._met = holder, {}
        number = hash(digests)  # It takes a quarter of the memory of the text.
        before = self._met.get(number, 0)
        self._met[number] = before + 1
        return before
