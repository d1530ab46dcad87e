"""From one page of a series to the next, or to the reason why there is none."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote_plus, urljoin, urlsplit

from gleanwell.collectors.requests import parameter, with_parameters
from gleanwell.extraction import pagers
from gleanwell.extraction.endings import says_no_results
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.schemas import paging, plugins
from gleanwell.schemas.base import Scalar
from gleanwell.schemas.documents import Request
from gleanwell.schemas.rules import PluginCall, Rule
from gleanwell.schemas.runs import Ending

# A site may link on through a few pages that only repeat others. More than this many, and its next link never ends.
REPEATED_PAGES = 5
# A filtered list may have long runs of empty pages. After this many, a link is taken to be one that every page has,
# while a cursor or a `has_more` that still promises more leaves the end unknown.
EMPTY_PAGES = 30

_SEARCH_PARAMS = frozenset({"q", "s", "query", "search", "keyword", "keywords", "term", "wd", "kw"})
_LINK = re.compile(r"<([^>]*)>([^<]*)")
_REL_NEXT = re.compile(r"""rel\s*=\s*(?:"[^"]*\bnext\b[^"]*"|'?next\b)""", re.IGNORECASE)
_COUNT = re.compile(r"\d{1,3}(?:[,. ]\d{3})+(?!\d)|\d+")


@dataclass(frozen=True, slots=True)
class Trail:
    """Where a page stands in its series, and what is remembered of the pages before it."""

    number: int = 1
    first_url: str | None = None
    last: int | None = None
    """How many pages the first page says there are."""
    owed: int | None = None
    """How many of the stated records are still to come."""
    first: list[str] = field(default_factory=list)
    previous: list[str] = field(default_factory=list)
    """Digests of the records on the first and the previous page, which is what sites repeat past their end."""
    barren: int = 0
    """Pages in a row that had nothing new."""
    largest: int = 0
    latest: int = 0
    """The most records that a page had, and how many the last page with any had."""
    uneven: bool = False
    """A page was short although more came after it, so that a short page says nothing."""
    promised: bool = False
    """The last page said in so many words that there is more."""
    members: list[str] = field(default_factory=list)
    """The names at the top of the first page's JSON."""
    gap: Ending | None = None
    """The page before this one looked like the end. This one is asked for only to see that nothing comes after it."""
    search_param: str | None = None

    @property
    def looks_finished(self) -> bool:
        """The stated number of records has come, or else a page that was not full."""
        return self.owed <= 0 if self.owed is not None else self.latest < self.largest and not self.uneven


def counts_blindly(paginator: paging.Paginator | None, trail: Trail) -> bool:
    """Whether this page was asked for by counting on, or past an empty page, with no sign that it exists."""
    past_empty = trail.barren > 0 and bool(trail.previous)
    return (_counts(paginator) or past_empty) and trail.number > 1 and trail.last is None and not trail.promised


def look_past(paginator: paging.Paginator | None, request: Request, trail: Trail) -> Request | None:
    """A missing or empty page after a full one is the end only if the page after it has nothing either."""
    if not isinstance(paginator, paging.PageNumber | paging.Offset) or trail.looks_finished or not trail.largest:
        return None
    return None if trail.gap or trail.last is not None else _count_on(paginator, request, trail, trail.largest)


def says_yes(rule: Rule, page: Page) -> bool | None:
    """What a stage's `more` rule reads. None where the page does not say."""
    value = _read(rule, page)
    return None if value is None else str(value).lower() not in ("false", "0", "no", "n")


def branch_urls(rule: Rule | None, page: Page) -> list[str]:
    return [request.url for request in _links(page, _read(rule, page))] if rule else []


def stated_count(rule: Rule | None, page: Page) -> int | None:
    value = _read(rule, page) if rule else None
    if isinstance(value, str) and (found := _COUNT.search(value)):
        value = int(re.sub(r"\D", "", found[0])[:19])
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**62 else None


def turn(paginator: paging.Paginator, page: Page, request: Request, trail: Trail, found: int) -> list[Request] | Ending:
    """`trail` already takes account of this page, which had `found` records."""
    if trail.last is not None and trail.number >= trail.last:
        return "last_page"
    following = [_with_search_term(each, request, trail) for each in _following(paginator, page, request, trail, found)]
    if not following:
        return "no_next"
    ending = _barren_ending(paginator, page, trail, found) if trail.barren else None
    return ending or [each for each in following if each != request] or "repeat"


def _counts(paginator: paging.Paginator | None) -> bool:
    return isinstance(paginator, paging.PageNumber | paging.Offset)


def _barren_ending(paginator: paging.Paginator, page: Page, trail: Trail, found: int) -> Ending | None:
    """Whether a page with nothing new ends a series that could go on."""
    blind = _counts(paginator) and trail.last is None
    if found:
        return "repeat" if blind or trail.barren >= REPEATED_PAGES else None
    all_there = trail.owed is not None and trail.owed <= 0
    if not trail.promised and (blind or all_there or says_no_results(page)):
        return "empty"
    if trail.barren < EMPTY_PAGES:
        return None
    return "lost" if (trail.promised or isinstance(paginator, paging.Cursor)) and not all_there else "empty"


def _with_search_term(following: Request, request: Request, trail: Trail) -> Request:
    """Some pagers link to the next page of everything. Such a link gets the parameters of the search that it lost."""
    if "?" not in request.url or following.method != "GET" or not pagers.resembles(following.url, request.url):
        return following
    asked, offered = urlsplit(request.url), urlsplit(following.url)
    pairs = {pair.partition("=")[0]: pair for pair in asked.query.split("&") if pair.partition("=")[2]}
    term = next((name for name in pairs if name == trail.search_param or name in _SEARCH_PARAMS), None)
    kept = {pair.partition("=")[0]: pair for pair in offered.query.split("&") if pair.partition("=")[2]}
    # A link with more than a page's number in it may well stand for the search in another way.
    if term is None or term in kept or not all(pair.partition("=")[2].isdecimal() for pair in kept.values()):
        return following
    if unquote_plus(pairs[term].partition("=")[2]) in unquote_plus(following.url):
        return following
    lost = {name: pair for name, pair in pairs.items() if name == term or not pair.partition("=")[2].isdecimal()}
    return Request(offered._replace(query="&".join((lost | kept).values())).geturl())


def _count_on(paginator: paging.PageNumber | paging.Offset, request: Request, trail: Trail, found: int) -> Request:
    if isinstance(paginator, paging.Offset):
        offset = str(parameter(request, paginator.param))
        return with_parameters(request, {paginator.param: (int(offset) if offset.isdecimal() else 0) + found})
    number = paginator.second + (trail.number - 1) * paginator.step
    if paginator.template:
        return Request(urljoin(trail.first_url or request.url, paginator.template.replace("{page}", str(number))))
    return with_parameters(request, {paginator.param or "page": number})


def _following(paginator: paging.Paginator, page: Page, request: Request, trail: Trail, found: int) -> list[Request]:
    match paginator:
        case paging.NextLink():
            return _links(page, pagers.next_link(page, paginator.label))
        case paging.NumberedLinks():
            return _links(page, pagers.numbered_link(page, trail.number + 1))
        case paging.NextUrl():
            return _links(page, _read(paginator.rule, page))
        case paging.LinkHeader():
            links = _LINK.findall(page.document.headers.get("link", ""))
            return _links(page, next((url for url, rest in links if _REL_NEXT.search(rest)), None))
        case paging.PageNumber() | paging.Offset():
            return [_count_on(paginator, request, trail, found or trail.largest)]
        case paging.Cursor():
            tokens = {name: token for name, rule in paginator.params.items() if (token := _token(rule, page))}
            return [with_parameters(request, tokens)] if tokens else []
        case paging.Postback():
            return [posted] if (posted := pagers.postback(page, paginator.label, trail.number + 1)) else []
        case PluginCall():
            return _links(page, plugins.load("paginators", paginator)(page.url, page.text, trail.number))


def _read(rule: Rule, page: Page) -> object:
    return read(rule, Record(page)).value


def _token(rule: Rule, page: Page) -> Scalar | None:
    value = _read(rule, page)
    return value if isinstance(value, str | int | float) else None


def _links(page: Page, hrefs: object) -> list[Request]:
    listed = hrefs if isinstance(hrefs, list) else [hrefs]
    return [Request(url) for href in listed if isinstance(href, str) and (url := page.absolute(href))]
