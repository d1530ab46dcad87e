"""A way into a site, and whether its pages need a browser."""

from dataclasses import dataclass, replace

from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import text_of
from gleanwell.schemas.documents import Request
from gleanwell.schemas.paging import Action, Paginator
from gleanwell.templates.filling import ApiCall, SearchForm

# A page with scripts and less text than this is a shell that its scripts fill.
SHELL = 200


@dataclass(frozen=True)
class Entry:
    urls: list[str]
    pages: list[Page]
    reason: str
    request: Request | None = None
    """What gave the first page, where that is more than its URL."""
    search: SearchForm | None = None
    call: ApiCall | None = None
    actions: list[Action] | None = None
    """Set when the pages come from the browser."""
    before: Page | None = None
    """The page before a search. What it showed already is not a result."""
    section: str | None = None
    """A section that the user named and that is still to be found inside the pages."""
    paginator: Paginator | None = None


def has_scripts(page: Page) -> bool:
    return page.format == "html" and any("json" not in s.get("type", "") for s in page.html.iter("script"))


def is_shell(page: Page) -> bool:
    text = text_of(page.html) if layout_of(page.html).content_length < 5 * SHELL else ""
    return layout_of(page.html).content_length < SHELL or "{{" in text


def in_browser(probe: Probe, start: Entry, actions: list[Action], reason: str) -> Entry:
    pages = [probe.rendered(url, actions, 1)[-1] for url in start.urls[:3]]
    return replace(start, pages=pages, actions=actions, reason=reason, search=None, request=None)
