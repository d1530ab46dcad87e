"""From one page of a series to the next, or to the reason why there is none."""

import re
from dataclasses import dataclass, field
from urllib.parse import urljoin

from gleanwell.collectors.requests import parameter, with_parameters
from gleanwell.extraction import pagers
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.schemas import paging, plugins
from gleanwell.schemas.base import Scalar
from gleanwell.schemas.documents import Request
from gleanwell.schemas.rules import PluginCall, Rule
from gleanwell.schemas.runs import Ending

# A site may link on through a few pages with nothing new, such as a sitemap's index or a filtered cursor's gaps.
# More than this many in a row, and its next link never ends.
BARREN_PAGES = 5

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


def counts_blindly(paginator: paging.Paginator | None, trail: Trail) -> bool:
    """Whether this page was asked for by counting on, or past an empty page, with no sign that it exists."""
    counted = isinstance(paginator, paging.PageNumber | paging.Offset)
    return (counted or trail.barren > 0) and trail.number > 1 and trail.last is None


def stated_count(rule: Rule | None, page: Page) -> int | None:
    value = _read(rule, page) if rule else None
    if isinstance(value, str) and (found := _COUNT.search(value)):
        value = int(re.sub(r"\D", "", found[0])[:19])
    return int(value) if isinstance(value, int | float) and 0 <= value < 2**62 else None


def turn(paginator: paging.Paginator, page: Page, request: Request, trail: Trail, found: int) -> list[Request] | Ending:
    """`trail` already takes account of this page, which had `found` records."""
    if trail.last is not None and trail.number >= trail.last:
        return "last_page"
    following = _following(paginator, page, request, trail, found)
    if not following:
        return "no_next"
    counted = isinstance(paginator, paging.PageNumber | paging.Offset)
    if trail.barren >= (1 if counted and trail.last is None else BARREN_PAGES):
        return "repeat" if found else "empty"
    return [each for each in following if each != request] or "repeat"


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
        case paging.PageNumber():
            number = paginator.second + (trail.number - 1) * paginator.step
            if paginator.template:
                return [
                    Request(urljoin(trail.first_url or page.url, paginator.template.replace("{page}", str(number))))
                ]
            return [with_parameters(request, {paginator.param or "page": number})]
        case paging.Offset():
            offset = str(parameter(request, paginator.param))
            return [with_parameters(request, {paginator.param: (int(offset) if offset.isdecimal() else 0) + found})]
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
