"""Chooses a list's paginator by trying each candidate: the right one leads to records that are new."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from gleanwell.agents.candidates import paginators
from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.graphql import graphql_cursors
from gleanwell.agents.candidates.totals import total_rule
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.tools.dead_ends import DeadEnd
from gleanwell.agents.tools.entries import Entry, has_scripts, in_browser
from gleanwell.agents.tools.probe import Probe
from gleanwell.collectors.paginators import Trail, turn
from gleanwell.extraction.page import Page
from gleanwell.extraction.pagers import resembles
from gleanwell.extraction.records import Record, records, records_of
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import text_of
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.paging import Action, Cursor, NextLink, Paginator, Scroll

# An API that gives one of these numbers of records, and says nothing more, may well have given only its first page.
_PAGE_SIZES = (5, 10, 12, 15, 20, 24, 25, 30, 40, 50, 100, 200, 250, 500, 1000)
# The browser is taken through so many states to prove an action.
_STATES = 3
_LARGEST_BATCH = 50


@dataclass(frozen=True)
class Paging:
    entry: Entry
    """It changes where only the browser can page."""
    paginator: Paginator | None = None
    further: list[Page] = field(default_factory=list)
    """The pages that proved it."""
    stands_still: bool = False
    """The next page has the same records, so they are not the list that it pages through."""


def gists(found: list[Record]) -> set[str]:
    def gist(record: Record) -> str:
        if record.node is None:
            return repr((record.data, record.cells))
        return text_of(record.node) + " ".join(map(str, xpath(record.node, "descendant-or-self::a[1]/@href")))

    return set(map(gist, found))


class Pager:
    def __init__(self, probe: Probe, entry: Entry, offer: RecordSet, guidance: Guidance) -> None:
        self.probe, self.entry, self.offer, self.guidance = probe, entry, offer, guidance
        paged = (page for page in entry.pages if next(paginators.stated_paginators(page), None))
        self.first = next(paged, entry.pages[0])

    @cached_property
    def known(self) -> set[str]:
        return gists(records(self.first, self.offer.rule))

    def choose(self, next_label: str | None = None) -> Paging:
        if self.entry.paginator:
            return Paging(self.entry, self.entry.paginator)
        if self.entry.actions is not None:
            return self._in_browser(self.entry) or self._none()
        stated = self._allowed(paginators.stated_paginators(self.first))
        named = self._allowed(iter([NextLink(label=next_label)] if next_label and self.first.format == "html" else []))
        for paginator in (*stated, *named, *self._allowed(self._unstated())):
            if self._has_news(further := self.walk(paginator, 1)):
                return Paging(self.entry, paginator, further)
        for paginator in stated:
            if paging := self._unproven(paginator):
                return paging
        return self._scripted() or self._none()

    def walk(self, paginator: Paginator, count: int) -> list[Page]:
        """The pages after the first, as the collector would reach them."""
        page, request, pages = self.first, self._request(), []
        for number in range(1, count + 1):
            trail = Trail(number=number, first_url=self.first.url)
            following = turn(paginator, page, request, trail, len(self._records(page)))
            if isinstance(following, str) or not (reached := self.probe.maybe(request := following[0])):
                break
            pages.append(page := reached)
        return pages

    def _request(self) -> Request:
        if self.entry.request and self.first is self.entry.pages[0]:
            return self.entry.request
        asked = (request for request, document in self.probe.documents.items() if document is self.first.document)
        return next(asked, Request(self.first.url))

    def _records(self, page: Page) -> list[Record]:
        return records_of([page], self.offer.rule)

    def _has_news(self, pages: list[Page]) -> bool:
        return any(gists(self._records(page)) - self.known for page in pages)

    def _allowed(self, candidates: Iterator[Paginator]) -> list[Paginator]:
        return [each for each in candidates if self.guidance.allows_paginator(each, self.entry.pages[0])]

    def _unstated(self) -> Iterator[Paginator]:
        call = self.entry.call
        sent = {name: str(value) for name, value in ((call and (call.form or call.body)) or {}).items()}
        yield from graphql_cursors(self.first, sent)
        yield from paginators.counted_paginators(self.first, sent)
        yield from paginators.onward_link(self.first, self._records(self.first))
        short = total_rule(self.offer, paged=True) is not None or paginators.states_more_pages(self.first)
        if short or (self.first.format == "json" and len(self._records(self.first)) in _PAGE_SIZES):
            yield from paginators.guessed_paginators(self.first)

    def _unproven(self, paginator: Paginator) -> Paging | None:
        """A pager whose next page fails is kept, so that the gate refuses the run for the page that was lost."""
        further = self.walk(paginator, 1)
        if isinstance(paginator, Cursor):
            return None
        if further and self._records(further[0]):
            return Paging(self.entry, paginator, further, stands_still=further[0].text != self.first.text)
        leads_elsewhere = further and isinstance(paginator, NextLink) and not resembles(further[0].url, self.first.url)
        return None if leads_elsewhere else Paging(self.entry, paginator, further)

    def _scripted(self) -> Paging | None:
        """A pager that a script writes or works. Where it leads to plain addresses, runs need no browser."""
        page = self.first
        if not has_scripts(page) or (self.entry.search and self.entry.search.method == "POST"):
            return None
        signs = paginators.scripts_say(page, "writes_pager") or paginators.has_dead_numbers(page)
        signs = signs or paginators.states_more_pages(page)
        # Most pages listen for scrolling, so that alone counts only where the records look like one batch.
        is_batch = len(self.known) <= _LARGEST_BATCH
        actions = [each for each in paginators.browser_paging(page) if is_batch or not isinstance(each, Scroll)]
        if not (signs or self.guidance.may_need_browser or actions):
            return None
        entry = replace(self.entry, urls=[each.url for each in self.entry.pages]) if self.entry.search else self.entry
        return self._in_browser(in_browser(self.probe, entry, [], "only its script can turn the page"))

    def _in_browser(self, entry: Entry) -> Paging | None:
        shown = entry.pages[0]
        if self.entry.actions is None and (second := paginators.second_page(shown)):
            for paginator in self._allowed(paginators.numbered_like(second, shown.url)):
                if self._has_news(further := self.walk(paginator, 1)):
                    return Paging(self.entry, paginator, further)
        if self.entry.actions is None and gists(self._records(shown)) > self.known:
            self.known = gists(self._records(shown))
        first = next((record.anchor for record in self._records(shown)), None)
        for action in paginators.browser_paging(shown, linked=True, record=first):
            actions = [*(entry.actions or []), action]
            if self.guidance.allows_paginator(action, shown) and self._has_news(
                further := self._states(entry, actions)
            ):
                return Paging(replace(entry, actions=self._widened(entry, actions, further)), None, further)
        return None

    def _states(self, entry: Entry, actions: list[Action]) -> list[Page]:
        try:
            return self.probe.rendered(entry.urls[0], actions, _STATES)[-1:]
        except Refusal:
            return []

    def _widened(self, entry: Entry, actions: list[Action], further: list[Page]) -> list[Action]:
        """Where scrolling drops the first records from the page, every state has to be kept."""
        last = actions[-1]
        if isinstance(last, Scroll) and not self.known <= gists(self._records(further[-1])):
            return [*(entry.actions or []), last.model_copy(update={"virtual": True})]
        return actions

    def _none(self) -> Paging:
        if not self.guidance.allows_paginator(None, self.entry.pages[0]) or self._has_more():
            raise DeadEnd(
                f"Found no way to the further pages of {self.first.url}.", "Say “this page only”, if that will do."
            )
        return Paging(self.entry)

    def _has_more(self) -> bool:
        """The page says so, or a link in what it calls its pager leads to other records."""
        if paginators.states_more_pages(self.first):
            return True
        return self.entry.actions is None and self._has_news(self.probe.pages(paginators.pager_links(self.first)[:3]))
