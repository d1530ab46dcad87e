"""Candidates for the paginator of a page or an API's reply, the surest first."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from gleanwell.agents.candidates.data import leaves
from gleanwell.agents.candidates.forms import browser_selector
from gleanwell.agents.candidates.markup import sign
from gleanwell.extraction import pagers
from gleanwell.extraction.cues import cue
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import select, xpath
from gleanwell.extraction.text import text_of
from gleanwell.schemas.paging import (
    Action,
    ClickThrough,
    Cursor,
    LinkHeader,
    NextLink,
    NextUrl,
    NumberedLinks,
    Offset,
    PageNumber,
    Paginator,
    Postback,
    Scroll,
)
from gleanwell.schemas.rules import JsonPath, Rule, ToUrl, XPath

_CURSOR_PARAMS = ("cursor", "after", "page_token", "pageToken", "offset", "page", "next", "start")
_SCROLLING_BOXES = """ancestor::*[contains(@style, 'overflow') or contains(@class, 'scroll') or contains(@id, 'scroll')
    or contains(@id, 'viewport')]"""
_NEXT_OPTION = (
    "(//select[translate(normalize-space(option[2]), '第页 Page', '') = '2']/option[@selected])[1]"
    "/following-sibling::option[1]/@value"
)
_GUESSES = (PageNumber(param="page"), Offset(param="offset"), Offset(param="skip"), Offset(param="start"))


def stated_paginators(page: Page) -> Iterator[Paginator]:
    """Those that the document itself points to. If none of them works, pages are missing."""
    if re.search(r"""rel=["']?next""", page.document.headers.get("link", "")):
        yield LinkHeader()
    if page.format == "html":
        yield from _from_pager(page)
    elif page.format == "json" and isinstance(page.json, dict):
        yield from _from_json(page)
    elif page.format == "xml":
        for path in ("/*/link[@rel = 'next']/@href", "/*/channel/link[@rel = 'next']/@href", "/*/next"):
            if xpath(page.xml, path):
                yield NextUrl(rule=Rule(source=XPath(path=path), steps=[ToUrl()]))


def _from_pager(page: Page) -> Iterator[Paginator]:
    labels = list(dict.fromkeys(label for _, label in pagers.next_controls(page)))
    links = {label: url for label in labels if (url := pagers.next_link(page, label))}
    second = pagers.numbered_link(page, 2)
    # Beside a pager's numbers, a "next" that leads elsewhere is the next chapter or month.
    astray = [label for label, url in links.items() if second and url != second and not pagers.resembles(url, page.url)]
    yield from (NextLink(label=label) for label in links if label not in astray)
    if second:
        yield NumberedLinks()
    elif url := pagers.link_to_page(page, 2):
        yield from islice(numbered_like(url, page.url), 1)
    yield from (Postback(label=label) for label in (*labels, None) if pagers.postback(page, label, 2))
    if any(re.search(r"[./?]", value) for value in xpath(page.html, _NEXT_OPTION)):
        yield NextUrl(rule=Rule(source=XPath(path=_NEXT_OPTION), steps=[ToUrl()]))
    yield from _more_links(page)


def _more_links(page: Page) -> Iterator[NextLink]:
    for control in more_controls(page):
        names, url = pagers.names_of(control), pagers.target_of(control, page)
        if names and url and pagers.resembles(url, page.url):
            yield NextLink(label=names[0])


def _from_json(page: Page) -> Iterator[Paginator]:
    found = [
        (path, seen) for path, _, seen in leaves(page.json) if "[" not in path and seen not in ("", "True", "False")
    ]
    found = [(path, seen) for path, seen in found if sign("next_key").search(path) and "prev" not in path.lower()]
    for path, seen in found:
        if re.match(r"https?://|[/?]", seen):
            yield NextUrl(rule=Rule(source=JsonPath(path=path), steps=[ToUrl()]))
    for n, link in enumerate(_listed_links(page.json)):
        if link.get("rel") == "next" and n < 10:
            yield NextUrl(rule=Rule(source=JsonPath(path="links[?rel == 'next'].href | [0]"), steps=[ToUrl()]))
    tokens = [(path, seen) for path, seen in found if not re.match(r"https?://|[/?]", seen)]
    rules = {path.rpartition(".")[2].strip('"'): Rule(source=JsonPath(path=path)) for path, _ in tokens}
    if len(rules) > 1:
        yield Cursor(params=rules)
    for key, rule in rules.items():
        bare = re.sub(r"^(?:next|end)_?(.)", lambda first: first[1].lower(), key)
        for param in dict.fromkeys((bare, key, *_CURSOR_PARAMS)):
            yield Cursor(params={param: rule})


def _listed_links(data: dict[str, Any]) -> list[dict[str, Any]]:
    links = data.get("links")
    return [link for link in links if isinstance(link, dict)] if isinstance(links, list) else []


def counted_paginators(page: Page, params: dict[str, str]) -> Iterator[Paginator]:
    """Those that the request's own parameters suggest. `params` are those of its form or JSON body."""
    for name, value in (dict(parse_qsl(urlsplit(page.url).query)) | params).items():
        if value.isdecimal() and sign("page_param").fullmatch(name):
            yield PageNumber(param=name, second=int(value) + 1)
        elif value.isdecimal() and sign("offset_param").fullmatch(name):
            yield Offset(param=name)
    if found := re.fullmatch(r"(.*\bpage[/_-]?)(\d+)(\D*)", page.url):
        yield PageNumber(template=f"{found[1]}{{page}}{found[3]}", second=int(found[2]) + 1)


def guessed_paginators(page: Page) -> Iterator[Paginator]:
    """For an API that says nothing of paging. The names that its reply uses go first."""
    keys = (
        [path.rpartition(".")[2] for path, _, _ in leaves(page.json) if "[" not in path]
        if page.format == "json"
        else []
    )
    yield from (Offset(param=key) for key in keys if sign("offset_param").fullmatch(key))
    yield from (PageNumber(param=key) for key in keys if sign("page_param").fullmatch(key))
    yield from _GUESSES


def onward_link(page: Page, found: list[Record]) -> Iterator[Paginator]:
    """Whatever it says, the one link after the records to the page's own address with a first or second number."""
    last = found[-1].anchor if found and page.format == "html" else None
    onward = {
        url: names[0]
        for link in ([] if last is None else xpath(last, "following::a[@href]"))
        if (url := pagers.target_of(link, page))
        and pagers.resembles(url, page.url)
        and (names := pagers.names_of(link))
    }
    for url, label in onward.items() if len(onward) == 1 else ():
        added = re.findall(r"\d+", url.removeprefix(page.url.rstrip("/").removesuffix(".html")))
        if added in (["1"], ["2"], [str(len(found))]) and not re.search(r"\d", label):
            yield NextLink(label=label)


def numbered_like(second_url: str, first_url: str) -> Iterator[PageNumber]:
    """The series that a link to the second page belongs to, where the link has its number in it."""
    for found in reversed(list(re.finditer(r"(?<![\d.:])[12](?!\d)", second_url))):
        if not first_url.startswith(second_url[: found.end()]):
            template = f"{second_url[: found.start()]}{{page}}{second_url[found.end() :]}"
            yield PageNumber(template=template, second=int(found[0]))


def more_controls(page: Page) -> list[Any]:
    controls = page.html.iter("a", "button", "input", "div", "span")
    found = [c for c in controls if len(c) < 3 and not xpath(c, ".//a | .//button") and c.get("type") != "hidden"]
    return [c for c in found if any(cue("more").fullmatch(name) for name in pagers.names_of(c)[:1])]


def second_page(page: Page) -> str | None:
    links = (pagers.next_link(page, label) for _, label in pagers.next_controls(page))
    return pagers.numbered_link(page, 2) or next(filter(None, links), None)


def pager_links(page: Page) -> list[str]:
    """The links to other parts of the page's own list, in a box that is named as a pager."""
    boxes = xpath(page.html, "//*[@class][a or */a]") if page.format == "html" else []
    links = [link for box in boxes if cue("pager").search(box.get("class")) for link in box.iter("a")]
    urls = (pagers.target_of(link, page) for link in reversed(links))
    return list(dict.fromkeys(url for url in urls if url and url.startswith(page.url.partition("?")[0])))


def states_more_pages(page: Page) -> bool:
    return page.format == "html" and bool(sign("stated_pages").search(text_of(page.html)))


def has_dead_numbers(page: Page) -> bool:
    """Whether the page has a pager whose numbers lead nowhere without a script."""
    return bool(pagers.numbered_controls(page, 2)) and not pagers.numbered_link(page, 2)


def browser_paging(page: Page, linked: bool = False, record: Element | None = None) -> Iterator[Action]:
    """Controls that only a script can work. `linked` adds ordinary links, for a page that is in the browser anyway."""
    for control, _ in pagers.next_controls(page):
        is_page = control.tag != "link" and not pagers.is_next_chapter(control, page)
        if is_page and (linked or not pagers.target_of(control, page)):
            yield ClickThrough(selector=browser_selector(control, page))
    for control in pagers.numbered_controls(page, 2)[:1]:
        if linked or not pagers.target_of(control, page):
            yield from (ClickThrough(selector=each) for each in _after_current(control, page))
    more = [control for control in more_controls(page) if not pagers.target_of(control, page)]
    if 0 < len(more) <= 2:
        yield ClickThrough(selector=browser_selector(more[-1], page), appends=True)
    if scripts_say(page, "scrolls") or xpath(page.html, "//*[contains(@hx-trigger, 'revealed')]"):
        yield Scroll()
        for box in [] if record is None else xpath(record, _SCROLLING_BOXES)[-2:]:
            yield Scroll(selector=browser_selector(box, page), virtual=True)


def _after_current(second: Element, page: Page) -> Iterator[str]:
    """In a pager of bare numbers, selectors for the one after that which is marked as current."""
    for item, inner in ((second, ""), (second.getparent(), f" > {second.tag}")):
        if item is not None and (first := item.getprevious()) is not None:
            marks = [f".{name}" for name in set(first.get("class", "").split()) - set(item.get("class", "").split())]
            options = (f"{mark} + {item.tag}{inner}" for mark in (*sorted(marks), "[aria-current]"))
            yield from (
                each for each in options if re.fullmatch(r"[\w .+>\[\]-]+", each) and second in select(page.html, each)
            )


def scripts_say(page: Page, name: str) -> bool:
    return any(sign(name).search(f"{script.get('src', '')} {script.text or ''}") for script in page.html.iter("script"))
