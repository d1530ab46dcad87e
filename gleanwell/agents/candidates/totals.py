"""The number of records that a site states."""

import re
from collections.abc import Iterator

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.data import leaves
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.markup import sign, tag_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.extraction.text import text_of
from gleanwell.schemas.rules import About, Join, JsonPath, Match, Rule, ToNumber, XPath

_HEADERS = ("x-total-count", "x-wp-total", "x-total", "total-count", "x-pagination-total-count")
_LONGEST_STATEMENT = 160


def total_rule(offer: RecordSet, paged: bool) -> Rule | None:
    """A figure below what the first page holds counts something else, and one equal to it may count only that page."""
    page = offer.pages[0]
    on_page = sum(record.page is page for record in offer.records)
    for rule in _rules(page, offer):
        total = read(rule, Record(page)).value
        if isinstance(total, int) and (total > on_page or (total == on_page and not paged and page.format == "html")):
            return rule
    return None


def _rules(page: Page, offer: RecordSet) -> Iterator[Rule]:
    for header in _HEADERS:
        yield Rule(source=About(fact=f"header:{header}"), steps=[ToNumber()])
    if page.format == "json" and isinstance(page.json, dict):
        paths = [path for path, _, _ in leaves(page.json) if "[" not in path and sign("total_key").search(path)]
        for path in sorted(paths, key=lambda path: "total" not in path.lower()):
            if not re.search("page", path.rpartition(".")[2], re.IGNORECASE):
                yield Rule(source=JsonPath(path=path), steps=[ToNumber()])
    elif page.format == "xml":
        yield Rule(source=XPath(path="//totalResults"), steps=[ToNumber()])
    elif page.format == "html":
        yield from _statements(page, offer)


def _statements(page: Page, offer: RecordSet) -> Iterator[Rule]:
    layout = layout_of(page.html)
    inside = {each for record in offer.records if record.anchor is not None for each in record.anchor.iter()}
    for element in (each for each in reversed(layout.elements) if each not in inside):
        if not 2 < layout.length[element] < _LONGEST_STATEMENT or layout.linked[element] == layout.length[element]:
            continue
        text = text_of(element)
        if found := sign("stated_total").search(text):
            start, end = found.span(found.lastindex or 0)
            before, after = re.findall(r"[^\W\d]+\W*$", text[:start]), re.findall(r"^\s*[^\W\d]{1,8}", text[end:])
            if next(element.iterancestors("a", "aside", "label"), None) is not None or not (before or after):
                continue
            word = max(re.findall(r"[^\W\d]+", " ".join(before + after)), key=len).removesuffix("s")
            lead, trail = (
                "".join(map(re.escape, before)).replace("\\ ", r"\s*"),
                "".join(after).strip().removesuffix("s"),
            )
            is_short = f"string-length(normalize-space()) < {2 * _LONGEST_STATEMENT}"
            path = f"//{tag_of(element)}[contains(., '{word}')][{is_short}]"
            pattern = rf"{lead}(\d[\d,]*)\s*{trail}"
            yield Rule(
                source=XPath(path=path, many=True), steps=[Join(separator=" | "), Match(pattern=pattern), ToNumber()]
            )
