"""Candidates for a page's running text, and a second opinion on its text, author and date."""

import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from gleanwell.agents.candidates.candidate import Candidate, Name
from gleanwell.agents.candidates.html_selectors import unique_selectors
from gleanwell.agents.candidates.layout import Layout, layout_of, own_length
from gleanwell.agents.candidates.markup import names_of, own_selectors
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import select
from gleanwell.extraction.text import BLOCKS
from gleanwell.schemas.rules import Article, Css, Join, Rule

_PROSE = frozenset("p blockquote pre ul ol h2 h3 h4 br".split())
# So many of the boxes with the most prose are offered, and so many boxes around the first.
_BOXES, _AROUND = 3, 3


def article_candidates(page: Page, start: int) -> Iterator[Candidate]:
    """`start` is the place of the page's heading among its elements."""
    layout, met = layout_of(page.html), set[str]()
    for element in _likeliest_boxes(layout):
        wrappers = (e for e in (element, *element.iterancestors()) if layout.length[e] == layout.length[element])
        names = [*(name for each in wrappers for name in names_of(each)), *[Name("text", "context")] * (not met)]
        placement, distance = 0.5 if element in layout.framed else 1.0, layout.position[element] - start
        for rule, sturdiness in (each for each in _rules(element, page) if each[0].model_dump_json() not in met):
            met.add(rule.model_dump_json())
            seen = str(read(rule, Record(page)).value or "")
            yield Candidate(rule, seen, list(names), {"article"}, sturdiness, placement, distance)


def _likeliest_boxes(layout: Layout) -> list[Element]:
    """Those with most prose, and what encloses the first. A `pre` in it goes first, where it has no paragraphs."""
    prose = {e: _prose(e, layout) for e in layout.elements if e.tag in BLOCKS and e.tag not in _PROSE}
    boxes = [box for box in sorted(prose, key=lambda box: -prose[box])[:_BOXES] if prose[box]]
    plain = boxes[0].findall("pre")[:1] if boxes and boxes[0].find("p") is None else []
    return [*(each for each in plain if each in layout.position), *boxes[:1], *_around(boxes[:1], layout), *boxes[1:]]


def _around(boxes: list[Element], layout: Layout) -> Iterator[Element]:
    """The nearest boxes around one that hold more text, and of those that hold the same text the innermost."""
    for box in boxes:
        wider = [e for e in box.iterancestors() if e.tag != "html" and layout.length[e] > layout.length[box]]
        yield from islice(reversed({layout.length[e]: e for e in reversed(wider)}.values()), _AROUND)


def _prose(element: Element, layout: Layout) -> float:
    """How much running text stands directly in the element. In the site's frame it counts for little."""
    inner = (
        child
        for child in element
        if child.tag in _PROSE or (layout.plain(child) > 40 and not any(c.tag in BLOCKS - {"br"} for c in child))
    )
    return (sum(map(layout.plain, inner)) + own_length(element)) * (0.2 if element in layout.framed else 1)


def _rules(box: Element, page: Page) -> Iterator[tuple[Rule, float]]:
    """The box, its paragraphs alone, and all the boxes like it, for a text that is cut into parts."""
    for selector, sturdiness in unique_selectors(box, page.html)[:1]:
        yield Rule(source=Article(selector=selector)), sturdiness
        if len(box.findall(".//p")) > 1:
            yield Rule(source=Css(selector=f"{selector} p", many=True), steps=[Join()]), sturdiness - 0.1
        if 1 < len(box.findall("p")) < len(box.findall(".//p")):
            yield Rule(source=Css(selector=f"{selector} > p", many=True), steps=[Join()]), sturdiness - 0.1
    for selector, sturdiness in own_selectors(box)[:2]:
        parts = select(page.html, selector)
        if len(parts) > 1 and all(set(parts).isdisjoint(part.iterancestors()) for part in parts):
            yield Rule(source=Article(selector=selector, many=True)), sturdiness


@lru_cache(16)
def second_opinion(page: Page) -> dict[str, str]:
    """What trafilatura takes for the page's `body`, `author` and `date`. It is evidence, and never a row's value."""
    with warnings.catch_warnings(action="ignore"):  # It warns of a proxy library, for downloads that we never make.
        import trafilatura

    found = trafilatura.bare_extraction(
        page.text,
        fast=True,
        include_comments=False,
        with_metadata=True,
        date_extraction_params={"extensive_search": False, "original_date": True},
    )
    return {
        name: getattr(found, key, None) or ""
        for name, key in (("body", "text"), ("author", "author"), ("date", "date"))
    }
