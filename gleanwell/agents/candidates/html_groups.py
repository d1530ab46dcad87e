"""Candidates for values that stand above a group of records, such as the day that a list of cases came out."""

import re
from collections.abc import Iterator
from itertools import pairwise

from gleanwell.agents.candidates.candidate import Candidate, Name, spread
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.markup import BY_POSITION, BY_TAG, classes, names_of, tag_of
from gleanwell.extraction.dates import DAY_AND_MONTH, mentions, with_year
from gleanwell.extraction.html_tables import read_table
from gleanwell.extraction.labels import LONGEST_LABEL
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.tables import is_named
from gleanwell.extraction.text import BLOCKS, HEADINGS, text_of
from gleanwell.schemas.rules import Rule, WithYear, XPath

# How many texts back from a record its heading may stand, and how many groups are looked at.
_TEXTS_BACK, _GROUPS = 4, 4
_LONGEST_HEADING = 150
# A line of column headings stands before the first record, or before one of the boxes around it.
_HEADS_UP = 3
_YEAR_HEADING = (
    "preceding::*[self::h1 or self::h2 or self::h3 or self::h4 or self::h5 or self::caption or self::summary]"
    "[contains(translate(., '0123456789', '##########'), '####')][1]"
)


def group_candidates(records: list[Record]) -> Iterator[Candidate]:
    anchors: set[Element | None] = {part for record in records for part in record.extent}
    starts = [r for r in records if r.anchor is not None and r.anchor.getprevious() not in anchors]
    for record in spread(starts, _GROUPS):
        for heading in texts_above(record, anchors):
            for path in (path for path in _paths(heading) if not _is_the_neighbours(path, records)):
                names = [*names_of(heading), Name(re.sub(r"[\d/:.,-]+", " ", text_of(heading))[:40], "context")]
                yield Candidate(Rule(source=XPath(path=path)), text_of(heading), names, {"group"}, BY_TAG)
    yield from _row_around(records[0])
    yield from _dates_under_a_year(records[len(records) // 2])


def _is_the_neighbours(path: str, records: list[Record]) -> bool:
    """Whether the path mostly ends inside the record before, which would shift that record's value down a row."""
    pairs = [(before, after.anchor) for before, after in pairwise(records[:12]) if after.anchor is not None]
    inside = [
        any(not set(before.extent).isdisjoint((found, *found.iterancestors())) for found in xpath(anchor, path))
        for before, anchor in pairs
    ]
    return sum(inside) > 0.6 * len(inside) > 1


def _dates_under_a_year(record: Record) -> Iterator[Candidate]:
    """Schedules give the year once, in a heading, and only a day and month in each record."""
    anchor, now = record.anchor, record.page.now
    if anchor is None or not (headings := xpath(anchor, _YEAR_HEADING)):
        return
    for element in anchor.iter():
        text = text_of(element)
        is_innermost = not any(DAY_AND_MONTH.search(text_of(child)) for child in element)
        if is_innermost and not next(mentions(text, now), None) and (seen := with_year(text_of(headings[0]), text)):
            lineage = [element, *element.iterancestors()]
            steps = [f"*[{len(xpath(e, 'preceding-sibling::*')) + 1}]" for e in lineage[: lineage.index(anchor)]]
            source = XPath(path=f"{_YEAR_HEADING} | {'/'.join(['.', *reversed(steps)])}", many=True)
            yield Candidate(Rule(source=source, steps=[WithYear()]), seen, names_of(element), set(), BY_POSITION)


def _row_around(record: Record) -> Iterator[Candidate]:
    """Where each record is one of several things in a table's cell, it shares the row's other cells."""
    parent = None if record.anchor is None or record.cells else record.anchor.getparent()
    for row in [] if parent is None else xpath(parent, "ancestor-or-self::td[1]/parent::tr[count(td) > 1]"):
        headers = [header for table in xpath(row, "ancestor::table[1]") for header in read_table(table).headers]
        for n, cell in enumerate(row.iterchildren("td", "th")):
            names = [Name(header, "label") for header in headers[n : n + 1] if is_named(header)]
            if record.anchor not in cell.iter() and len(text_of(cell)) <= _LONGEST_HEADING:
                rule = Rule(source=XPath(path=f"ancestor::tr[1]/*[{n + 1}]"))
                yield Candidate(rule, text_of(cell), names, {"group"}, BY_POSITION)


def heads_over(record: Record, first: Record) -> dict[Element, str]:
    """Where boxes are laid out as a table: the heading of each part of a record, from the line above the first."""
    if record.anchor is None or first.anchor is None or record.node is not record.anchor:
        return {}
    parts, start = _columns(record.anchor), first.anchor
    for _ in range(_HEADS_UP):
        if (above := start.getprevious()) is not None:
            heads = [text_of(head) for head in _columns(above)]
            are_labels = all(len(head) <= LONGEST_LABEL and not re.search(r"\d\d", head) for head in heads)
            is_menu = sum(1 for _ in above.iter("a")) > 1 and not any("sort" in c for c in xpath(above, ".//@*"))
            fits = len(heads) == len(parts) > 2 and len(set(filter(None, heads))) >= len(heads) - 1
            return dict(zip(parts, heads, strict=True)) if are_labels and fits and not is_menu else {}
        if (parent := start.getparent()) is None:
            break
        start = parent
    return {}


def _columns(line: Element) -> list[Element]:
    while len(line) == 1 and not (line.text or "").strip():
        line = line[0]
    return list(line)


def texts_above(record: Record, anchors: set[Element | None]) -> list[Element]:
    """The nearest short blocks of text before a record, up to the record before it. A table's header is none."""
    layout, found = layout_of(record.page.html), list[Element]()
    if record.anchor not in layout.position or record.anchor is None:
        return []
    around = set(record.anchor.iterancestors())
    for element in reversed(
        layout.elements[max(layout.position[record.anchor] - 200, 0) : layout.position[record.anchor]]
    ):
        lineage = [element, *element.iterancestors()]
        leaves_content = element in layout.framed and record.anchor not in layout.framed and bool(found)
        if not anchors.isdisjoint(lineage) or len(found) >= _TEXTS_BACK or leaves_content:
            break
        in_header = any(e.tag == "tr" and len(e) > 1 and e not in around for e in lineage)
        is_leaf = element.tag in BLOCKS and not any(c.tag in BLOCKS and layout.length.get(c) for c in element)
        if is_leaf and not in_header and element not in around and 0 < layout.length[element] <= _LONGEST_HEADING:
            found.append(element)
    return found


def title_above(records: list[Record]) -> str:
    """The nearest heading or caption before the first record."""
    first = records[0]
    layout = layout_of(first.page.html)
    before = layout.elements[: layout.position.get(first.anchor, 0)] if first.anchor is not None else []
    return next((text_of(e) for e in reversed(before) if e.tag in (*HEADINGS, "caption") and layout.length[e]), "")


def _paths(heading: Element) -> Iterator[str]:
    tag = tag_of(heading)
    if names := classes(heading):
        yield f"preceding::{tag}[contains(@class, '{names[0]}')][1]"
    elif tag in (*HEADINGS, "caption", "dt", "summary"):
        yield f"preceding::{tag}[1]"
    elif heading.get("colspan"):
        yield f"preceding::{tag}[@colspan][1]"
    else:
        inner = next((tag_of(child) for child in heading if text_of(child)), None)
        yield f"preceding::{tag}[{inner or 'normalize-space()'}][1]"
        if opening := re.match(r"[^\W\d]{4,}", text_of(heading)):
            yield f"preceding::{tag}[starts-with(normalize-space(), '{opening[0]}')][1]"
