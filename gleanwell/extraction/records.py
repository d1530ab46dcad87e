"""A page and a records rule → the records."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Any

from lxml import etree

from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element, parse_json
from gleanwell.extraction.selecting import json_at, select, xpath
from gleanwell.extraction.tables import Table
from gleanwell.extraction.text import BLOCKS, HEADINGS, fold
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.rules import CssRecords, FileRecords, JsonRecords, Records, Rule, TableRecords, XmlRecords


@dataclass(slots=True, eq=False)
class Record:
    """Not to be changed. It is not frozen only because that makes it several times slower to build."""

    page: Page
    node: Element | None = None
    """The element that holds the record. For one that spans siblings, a copy of them all."""
    anchor: Element | None = None
    """Where the record starts in the page."""
    data: Any = None
    """A JSON record."""
    cells: Mapping[str, Any] | None = None
    """A table row, by folded header: elements in HTML, values in a file."""
    parent: Any = None
    """The JSON object that has this record among its children."""

    @property
    def element(self) -> Element:
        if self.node is not None:
            return self.node
        return self.page.xml if self.page.format == "xml" else self.page.html

    @property
    def extent(self) -> list[Element]:
        """The page's own elements that the record is made of."""
        if self.anchor is None or self.node is None:
            return []
        return [self.anchor, *islice(self.anchor.itersiblings(), 0 if self.node is self.anchor else len(self.node) - 1)]


class _FileCells(Mapping[str, Any]):
    """A row of a file by its headers, in a fifth of the memory that a dictionary would take."""

    __slots__ = ("_cells", "_columns")

    def __init__(self, columns: dict[str, int], cells: list[Any]) -> None:
        self._columns, self._cells = columns, cells

    def __getitem__(self, header: str) -> Any:
        column = self._columns[header]
        return self._cells[column] if column < len(self._cells) else None

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return repr(dict(self))


def in_scope(rule: Rule, record: Record) -> Record:
    """The record that a rule reads."""
    if rule.scope == "record":
        return record
    return Record(record.page, data=record.parent if rule.scope == "parent" else None)


def parents_of(page: Page, rule: Records | None) -> list[Record] | None:
    """Where the records are children, the members that the site pages through and counts."""
    is_nested = isinstance(rule, JsonRecords) and rule.children
    return records(page, rule.model_copy(update={"children": None})) if rule and is_nested else None


def records(page: Page, rule: Records | None) -> list[Record]:
    match rule:
        case None:
            return [Record(page)]
        case CssRecords(siblings=False):
            return [Record(page, element, element) for element in select(page.html, rule.selector)]
        case CssRecords():
            starts = select(page.html, rule.selector)
            boundaries = set(starts)
            return [Record(page, _with_siblings(start, boundaries), start) for start in starts]
        case TableRecords():
            return _table_records(page, rule)
        case JsonRecords():
            return _json_records(page, rule)
        case XmlRecords():
            return [Record(page, found, found) for found in xpath(page.xml, rule.path) if isinstance(found, Element)]
        case FileRecords():
            return list(file_records(page, rule))


def records_of(pages: list[Page], rule: Records | None) -> list[Record]:
    """For trying a rule out: a page that it cannot read has no records, and the others may still show the way."""
    found = []
    for page in pages:
        with suppress(Unreadable):
            found += records(page, rule)
    return found


def span_of(start: Element, starts: set[Element]) -> list[Element]:
    """A record and its siblings up to the next. A heading of a higher rank starts a new group, so it ends one too."""
    higher = HEADINGS[: HEADINGS.index(start.tag)] if start.tag in HEADINGS else HEADINGS[:2]
    return [start, *takewhile(lambda e: e not in starts and e.tag not in higher, start.itersiblings())]


def _with_siblings(start: Element, boundaries: set[Element]) -> Element:
    """A line between breaks stays whole."""
    _, *after = span_of(start, boundaries)
    holder = etree.Element("div")
    holder.extend(map(deepcopy, (start, *after)))
    if start.tag not in BLOCKS:
        _complete_line(holder, start, boundaries)
        following = (after[-1] if after else start).getnext()
        breaks = [part for part in list(holder)[len(holder) - len(after) :] if part.tag == "br"]
        if breaks and following in boundaries:
            breaks[-1].tail = None
            for part in list(breaks[-1].itersiblings()):
                holder.remove(part)
    return holder


def _complete_line(holder: Element, start: Element, boundaries: set[Element]) -> None:
    """Puts in front what stands between the last break and the record's start, where records are lines."""
    parent, before = start.getparent(), list[Element]()
    if parent is None or parent.find("br") is None:
        return
    for sibling in start.itersiblings(preceding=True):
        if sibling in boundaries:
            return
        if sibling.tag in BLOCKS:
            holder.text = sibling.tail
            break
        before.append(sibling)
    else:
        holder.text = parent.text
    for sibling in before:
        holder.insert(0, deepcopy(sibling))


def _has(headers: list[str], needed: list[str]) -> bool:
    return set(map(fold, needed)) <= set(map(fold, headers))


def _table_records(page: Page, rule: TableRecords) -> list[Record]:
    found = []
    for element in select(page.html, rule.selector):
        table = page.table(element, across=rule.across)
        if _has(table.headers, rule.headers):
            folded = {header: fold(header) for header in table.headers}
            found += [
                Record(page, row.element, row.element, cells={folded.get(h, h): c for h, c in row.cells.items()})
                for row in table.rows
                if rule.totals or not row.total
            ]
    return found


def _json_records(page: Page, rule: JsonRecords) -> list[Record]:
    if rule.script is None:
        data = page.json
    elif scripts := select(page.html, rule.script):
        data = parse_json(scripts[0].text or "")
    else:
        return []
    members = _members(json_at(data, rule.path))
    if rule.children is None:
        return [Record(page, data=member) for member in members]
    return [
        Record(page, data=child, parent=each) for each in members for child in _members(json_at(each, rule.children))
    ]


def _members(holder: Any) -> list[Any]:
    members = holder.values() if isinstance(holder, dict) else holder if isinstance(holder, list) else ()
    return [member for member in members if member is not None]


def doubt_about(page: Page, rule: Records | None) -> str:
    """Why the reader does not vouch for a file's table that the rule takes rows from, if it does not."""
    return next((t.doubt for t in _file_tables(page, rule) if t.doubt), "") if isinstance(rule, FileRecords) else ""


def _file_tables(page: Page, rule: FileRecords) -> list[Table]:
    tables = page.file.tables
    if rule.name:
        name = fold(rule.name)
        tables = [t for t in tables if fold(t.name) == name] or [t for t in tables if name in fold(t.name)]
    return [table for table in tables if _has(table.headers, rule.headers)]


def count_file_records(page: Page, rule: FileRecords) -> int:
    return sum(rule.totals or not row.total for table in _file_tables(page, rule) for row in table.rows)


def file_records(page: Page, rule: FileRecords) -> Iterator[Record]:
    for table in _file_tables(page, rule):
        columns = {fold(header): column for column, header in enumerate(table.headers)}
        for row in table.rows:
            if rule.totals or not row.total:
                yield Record(page, None, None, None, _FileCells(columns, row.cells))
