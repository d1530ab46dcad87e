"""Finds the part of a site that a description names, and the other places where its rows may be."""

import re
from collections.abc import Iterator
from urllib.parse import urljoin, urlsplit

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.linked_sources import FILE_ENDING, api_documents, feeds_of, is_file_url
from gleanwell.agents.candidates.markup import sign
from gleanwell.agents.candidates.paginators import browser_paging, stated_paginators
from gleanwell.agents.drivers.builtin.words.lexicon import terms
from gleanwell.agents.drivers.builtin.words.patterns import grammar
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.extraction.pagers import target_of
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import json_at, xpath
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.requirement import Requirement

# A section that the entry page does not link to is looked for on so many pages of its menu.
_MENU_PAGES = 6
_HEADING = "//*[self::h1 or self::h2 or self::h3 or self::h4 or self::caption][starts-with(normalize-space(), $name)]"
FORMATS = (".xlsx", ".csv", ".ods", ".pdf")
"""The surest to read first."""


def links_of(page: Page) -> list[tuple[str, str]]:
    """Each link within the site, with its text less any count."""
    host = urlsplit(page.url).netloc
    found = [
        (target_of(a, page), re.sub(r"\s*[(（]\d+[)）]$", "", text_of(a) or a.get("title", "")))
        for a in page.html.iter("a")
    ]
    return list(dict.fromkeys((url, text) for url, text in found if url and text and urlsplit(url).netloc == host))


def headlines(page: Page) -> str:
    """What the page calls itself, folded."""
    if page.format == "file":
        return fold(" ".join([page.url, *(f"{table.name} {table.title}" for table in page.file.tables)]))
    said = [text_of(e) for e in xpath(page.html, "//head/title | //h1")[:3]] if page.format == "html" else []
    return fold(" ".join([*urlsplit(page.url)[2:4], *said]))


def find_section(probe: Probe, page: Page, requirement: Requirement) -> tuple[str, str] | None:
    """The address and name of the named section, where it has a page of its own."""
    name = requirement.section
    if not name or page.format != "html":
        return None
    if requirement.pages == 1 and not _is_home(page) and xpath(page.html, _HEADING, name=name):
        return None
    if url := _link_called(page, name):
        return None if fold(name) in headlines(page) and not _is_home(page) else (url, name)
    if fold(name) in fold(text_of(page.html)):
        return None
    menu = [url for url, text in links_of(page) if len(text) < 25 and not is_file_url(url)][:_MENU_PAGES]
    found = (_link_called(other, name) for other in probe.pages(menu) if other.format == "html")
    return next(((url, name) for url in found if url), None)


def _link_called(page: Page, name: str) -> str | None:
    links = links_of(page)
    exact = [url for url, text in links if fold(text) == fold(name) or terms(text) == terms(name) != ()]
    if exact:
        return max(exact, key=exact.count)
    for heading in xpath(page.html, "//*[normalize-space(text()) = $name]", name=name):
        beside = xpath(heading, "(.//a | ../a | ../*/a)")
        return next((target_of(a, page) for a in beside if sign("see_all").fullmatch(text_of(a).strip("> »+"))), None)
    return None


def _is_home(page: Page) -> bool:
    return bool(re.fullmatch(r"/?(?:(?:index|default|home)\.\w+)?", urlsplit(page.url).path))


def spoken_of(page: Page, requirement: Requirement) -> list[tuple[str, str]]:
    """The links whose whole text the description uses for its rows, as "Vacancies" in "every vacancy"."""
    said = {term for remark in requirement.remarks for term in terms(remark.text)} | set(terms(requirement.subject))
    found = [(url, text) for url, text in links_of(page) if terms(text) and set(terms(text)) <= said and len(text) > 1]
    return sorted(found, key=lambda link: -len(terms(link[1])))


def sheet_spoken_of(page: Page, requirement: Requirement) -> str | None:
    """The one sheet of several whose name the description has."""
    names = {table.name for table in page.file.tables} if page.format == "file" else set()
    said = fold(" ".join(remark.text for remark in requirement.remarks))
    found = [name for name in names if len(name.encode()) > 3 and fold(name) in said]
    return found[0] if len(found) == 1 < len(names) else None


def preferred_sources(probe: Probe, page: Page, requirement: Requirement) -> Iterator[tuple[str, str]]:
    """Places that go before the entry page: a feed, sitemap or file that was asked for, or a home page's section."""
    found = list(_asked_for(probe, page, requirement))
    pages_on = next(stated_paginators(page), None) or next(browser_paging(page), None)
    if _is_home(page) and len(requirement.urls) == 1 and not requirement.pages and not pages_on:
        found += [(url, f"the site links to “{text}”") for url, text in spoken_of(page, requirement)[:1]]
    yield from ((url, reason) for url, reason in found if probe.maybe(url))


def _asked_for(probe: Probe, page: Page, requirement: Requirement) -> Iterator[tuple[str, str]]:
    said = " ".join(remark.text for remark in requirement.remarks)
    if grammar("feed").search(said):
        yield from ((url, "the page advertises this feed") for url in feeds_of(page)[:1])
    if grammar("sitemap").search(said):
        yield from ((url, "it is the site's sitemap") for url in sitemaps_of(probe, page)[:1])
    files = dict(link for link in spoken_of(page, requirement) if is_file_url(link[0]) and len(terms(link[1])) > 1)
    if len(files) == 1:
        yield from ((url, f"the site links to “{text}”") for url, text in files.items())
    if grammar("file").search(said):
        yield from _only_file(page)


def sitemaps_of(probe: Probe, page: Page) -> list[str]:
    return probe.web.sitemaps(page.url) or [urljoin(page.url, "/sitemap.xml")]


def whole_list(probe: Probe, pages: list[Page], offer: RecordSet) -> str | None:
    """Where a "see all" link beside the records leads to a page that has them and more."""
    page, anchor = pages[0], offer.records[-1].anchor
    if len(pages) > 1 or anchor is None or page.format != "html":
        return None
    inside = {link for record in offer.records if record.anchor is not None for link in record.anchor.iter("a")}
    own = {url for link in inside if (url := target_of(link, page))}
    others = probe.pages(filter(None, [_see_all(anchor, inside, page)]))
    return next((other.url for other in others if _has_these_and_more(other, own)), None)


def _see_all(record: Element, inside: set[Element], page: Page) -> str | None:
    near = (link for box in list(record.iterancestors())[:3] for link in box.iter("a") if link not in inside)
    return next((target_of(a, page) for a in near if sign("see_all").fullmatch(text_of(a).strip("> »+›→"))), None)


def _has_these_and_more(page: Page, links: set[str]) -> bool:
    there = {url for url, _ in links_of(page)} if page.format == "html" else set()
    return bool(links) and len(links & there) >= 0.8 * len(links) and len(there) > len(links)


def linked_sources(probe: Probe, page: Page, requirement: Requirement) -> Iterator[tuple[str, str]]:
    """Other places to look, each with the reason, when the entry page itself does not have the rows."""
    if page.format == "json":
        yield from _documented_endpoints(page, requirement)
    if page.format != "html":
        return
    for manual in probe.pages(api_documents(page)[:2]):
        yield from _documented_endpoints(manual, requirement) if manual.format == "json" else ()
    frames = [url for source in xpath(page.html, "//iframe/@src | //frame/@src") if (url := page.absolute(source))]
    found = [
        (url, "the page shows it in a frame") for url in frames if urlsplit(url).netloc == urlsplit(page.url).netloc
    ]
    found += [(url, f"the site links to “{text}”") for url, text in spoken_of(page, requirement)[:2]]
    found += _only_file(page)
    yield from ((url, reason) for url, reason in found[:4] if probe.maybe(url))


def _only_file(page: Page) -> list[tuple[str, str]]:
    """With the reason to look there. It may be offered in several formats."""
    framed = layout_of(page.html).framed
    urls = {url for a in page.html.iter("a") if a not in framed and (url := target_of(a, page)) and is_file_url(url)}
    if len({FILE_ENDING.sub("", url) for url in urls}) != 1 or next(stated_paginators(page), None) is not None:
        return []
    surest = min(urls, key=lambda url: (url.endswith(".pdf"), [each not in url for each in FORMATS], url))
    return [(surest, "it is the one file that the page links to")]


def _documented_endpoints(page: Page, requirement: Requirement) -> Iterator[tuple[str, str]]:
    """In an OpenAPI document, the GET operations without required input that the description speaks of."""
    paths = json_at(page.json, "(openapi || swagger) && paths")
    base = json_at(page.json, "servers[0].url || basePath") or ""
    said = set(terms(requirement.description))
    for path, operations in paths.items() if isinstance(paths, dict) else ():
        required = json_at(operations, "get.parameters[?required]")
        named = not said.isdisjoint(terms(path.rstrip("/").rpartition("/")[2]))
        if (
            "get" in operations
            and "{" not in path
            and not required
            and named
            and (url := page.absolute(str(base).rstrip("/") + path))
        ):
            yield url, "the API's documentation names it"
