"""The ways into a site, in the order in which they are worth trying."""

from collections.abc import Iterator
from dataclasses import replace

from gleanwell.agents.drivers.builtin.planning.searches import by_choices, by_search
from gleanwell.agents.drivers.builtin.planning.sections import (
    find_section,
    linked_sources,
    preferred_sources,
    sheet_spoken_of,
)
from gleanwell.agents.tools.entries import Entry, has_scripts, in_browser, is_shell
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.extraction.selecting import xpath
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.paging import NextUrl
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.rules import Rule, ToUrl, XPath

# So many of a pasted list of URLs are read before the sample.
_PROBED_URLS = 12
_SITEMAPS = "/sitemapindex/sitemap/loc"


def entries(probe: Probe, requirement: Requirement) -> Iterator[Entry]:
    """The cheapest first. Each is only fetched when the one before it has failed."""
    start = _start(probe, requirement)
    page = start.pages[0]
    # Only the section's own page may be taken whole. Any other has to be narrowed to it.
    elsewhere = replace(start, section=start.section or requirement.section)
    if requirement.keywords:
        yield from by_search(probe, start, requirement)
    elif requirement.choices:
        yield from by_choices(probe, start, requirement.choices)
    elif page.format != "html":
        yield _past_index(probe, start)
        yield from (_at(probe, url, reason, start) for url, reason in linked_sources(probe, page, requirement))
    else:
        yield from (_at(probe, url, reason, start) for url, reason in preferred_sources(probe, page, requirement))
        if not (is_shell(page) and has_scripts(page)):
            yield start
        if len(start.urls) == 1:
            yield from (_at(probe, url, reason, elsewhere) for url, reason in linked_sources(probe, page, requirement))
        if has_scripts(page):
            yield in_browser(probe, start, [], "its scripts build the page")
        if has_scripts(page) and is_shell(page):
            yield start


def _at(probe: Probe, url: str, reason: str, start: Entry) -> Entry:
    return _past_index(probe, replace(start, urls=[url], pages=[probe.page(url)], reason=reason))


def _past_index(probe: Probe, entry: Entry) -> Entry:
    """An index of sitemaps has no records of its own, and its sitemaps are its further pages."""
    page = entry.pages[0]
    if page.format != "xml" or page.xml.tag != "sitemapindex":
        return entry
    parts = probe.pages(str(url).strip() for url in xpath(page.xml, f"{_SITEMAPS}/text()")[:2])
    paginator = NextUrl(rule=Rule(source=XPath(path=_SITEMAPS, many=True), steps=[ToUrl()]))
    return replace(entry, pages=parts or entry.pages, paginator=paginator)


def _start(probe: Probe, requirement: Requirement) -> Entry:
    urls = requirement.urls
    if len(urls) > 1:
        results = probe.attempts(urls[:: max(len(urls) // _PROBED_URLS, 1)][:_PROBED_URLS])
        pages = [result for result in results if isinstance(result, Page)]
        if not pages:
            raise next(result for result in results if isinstance(result, Refusal))
        return Entry(urls, pages, f"the description lists {len(urls)} addresses", section=requirement.section)
    url, page = probe.entry(urls[0])
    section = requirement.section or sheet_spoken_of(page, requirement)
    start = Entry([url], [page], "the description gives its address", section=section)
    if found := find_section(probe, page, requirement):
        named = found[1] == requirement.section
        return Entry(
            [found[0]],
            [probe.page(found[0])],
            f"the site links to “{found[1]}”",
            section=None if named else start.section,
        )
    return start
