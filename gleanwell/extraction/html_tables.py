"""An HTML table as headers and rows of cells, with spans spread over the cells that they cover."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from gleanwell.extraction.cues import cue
from gleanwell.extraction.labels import LONGEST_LABEL
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import is_bold, text_of

GROUP = "#group"
"""The header under which a row finds the heading row above it."""

GRID = 'div[role="grid"], div[role="table"], div[role="treegrid"]'
"""Tables that are drawn with other elements, and say what they are through ARIA roles."""

_GRID_CELLS = ".//*[@role = 'cell' or @role = 'gridcell' or @role = 'rowheader' or @role = 'columnheader']"
# The HTML standard's own limit.
_WIDEST_SPAN = 1000
_SPANS = frozenset(["rowspan", "colspan"])
_LETTERS = re.compile(r"[^\W\d]{2}")
_DIGIT = re.compile(r"\d")
_SORT_MARKS = " ▲▼↑↓△▽⇅"

Line = list[Element | None]


class HtmlRow(NamedTuple):
    element: Element
    cells: dict[str, Element]
    total: bool


@dataclass(frozen=True, slots=True)
class HtmlTable:
    headers: list[str]
    rows: list[HtmlRow]


def read_table(table: Element) -> HtmlTable:
    elements = [*_header_apart(table, own := _rows_of(table)), *own]
    lines = _spread(elements)
    texts = {cell: text_of(cell) for cell in set().union(*lines) if cell is not None}
    words = [["" if cell is None else texts[cell] for cell in line] for line in lines]
    heading = _header_lines(elements, lines, words)
    headers = _headers([words[n] for n in heading], max(map(len, lines), default=0))
    start = heading[-1] + 1 if heading else 0
    repeats = [words[n] for n in heading]
    return HtmlTable(headers, _body(elements[start:], lines[start:], words[start:], headers, repeats))


def _body(
    elements: list[Element], lines: list[Line], words: list[list[str]], headers: list[str], repeats: list[list[str]]
) -> list[HtmlRow]:
    """Without empty rows, the headings of groups, and `repeats` of the header."""
    counted = sum(bool(line and _DIGIT.search(line[0])) for line in words) > len(words) / 2
    rows, group = [], None
    for element, line, said in zip(elements, lines, words, strict=True):
        if said in repeats or not (any(said) or xpath(element, ".//a | .//img")):
            continue
        if _is_group(line, said, len(headers), counted):
            group = next(cell for cell, text in zip(line, said, strict=True) if text)
            continue
        cells = {header: cell for header, cell in zip(headers, line, strict=False) if cell is not None}
        rows.append(HtmlRow(element, cells if group is None else cells | {GROUP: group}, _is_total(element, said)))
    return rows


def read_across(table: Element) -> HtmlTable:
    """A table that lies on its side, as one that compares products does. Each row stands at the top of its column."""
    lines = [line for line in _spread(_rows_of(table)) if len(set(line)) > 1]
    headers = _headers([["" if line[0] is None else text_of(line[0]) for line in lines]], len(lines))
    rows = []
    for column in range(1, max(map(len, lines), default=0)):
        pairs = ((header, line[column]) for header, line in zip(headers, lines, strict=True) if column < len(line))
        if cells := {header: cell for header, cell in pairs if cell is not None}:
            top = next(iter(cells.values()))
            rows.append(HtmlRow(top, cells, bool(cue("total").fullmatch(text_of(top)))))
    return HtmlTable(headers, rows)


def _rows_of(table: Element) -> list[Element]:
    rows: list[Element] = xpath(table, "./tr | ./*/tr | ./*/form/tr" if table.tag == "table" else ".//*[@role = 'row']")
    return rows


def _header_apart(table: Element, rows: list[Element]) -> list[Element]:
    """So that it stays in view, a header may be a table of its own, with at most a further cell over the scrollbar."""
    if not rows or table.tag != "table" or rows[0].find("th") is not None:
        return []
    heads = xpath(table, "preceding::table[1][not(.//td[normalize-space()])]//tr[th]")
    return heads if heads and len(_spread(heads)[-1]) - len(_spread(rows[:1])[0]) in (0, 1) else []


def _spread(rows: list[Element]) -> list[Line]:
    lines: list[Line] = []
    hanging: dict[int, tuple[Element, int]] = {}
    for row in rows:
        cells = list(row.iterchildren("td", "th")) if row.tag == "tr" else xpath(row, _GRID_CELLS)
        if not hanging and all(_SPANS.isdisjoint(cell.keys()) for cell in cells):
            lines.append(list(cells))
            continue
        placed = {column: cell for column, (cell, _) in hanging.items()}
        hanging = {column: (cell, left - 1) for column, (cell, left) in hanging.items() if left > 1}
        column = 0
        for cell in cells:
            down = _span(cell, "rowspan")
            for _ in range(_span(cell, "colspan")):
                while column in placed:
                    column += 1
                placed[column] = cell
                if down > 1:
                    hanging[column] = (cell, down - 1)
        lines.append([placed.get(column) for column in range(max(placed, default=-1) + 1)])
    return lines


def _span(cell: Element, name: str) -> int:
    value = cell.get(name, "").strip()
    return min(max(int(value), 1), _WIDEST_SPAN) if value.isdecimal() and len(value) < 9 else 1


def _header_lines(elements: list[Element], lines: list[Line], words: list[list[str]]) -> list[int]:
    """The first lines that name the columns. A title across the table may come before them."""
    wide = any(len(set(line)) > 1 for line in lines)
    found: list[int] = []
    for n, line in enumerate(lines):
        is_notice = not found and _is_notice(line, words[n], lines[n + 1 : n + 2], words[n + 1 :])
        if not any(words[n]) or (wide and len(set(line)) == 1) or is_notice:
            if found:
                break
        elif (
            _is_marked(elements[n], line)
            or (not found and _looks_like_labels(line, words[n], words[n + 1 :]))
            or (found and len(set(lines[n - 1])) < len(lines[n - 1]) and set(line) & set(lines[n - 1]))
        ):
            found.append(n)
        else:
            break
    return found


def _is_notice(line: Line, said: list[str], below: list[Line], words: list[list[str]]) -> bool:
    """A line of few, wide cells with a long text, above the line that names the columns."""
    if not below or len(set(line)) > len(set(below[0])) / 2 or max(map(len, said), default=0) <= LONGEST_LABEL:
        return False
    return _looks_like_labels(below[0], words[0], words[1:])


def _is_marked(row: Element, line: Line) -> bool:
    parent = row.getparent()
    if parent is not None and parent.tag == "thead":
        return True
    return all(
        cell is None or cell.tag == "th" or cell.get("role") == "columnheader" or not text_of(cell) for cell in line
    )


def _looks_like_labels(line: Line, said: list[str], below: list[list[str]]) -> bool:
    if not below or len(line) < 2 or any(len(text) > LONGEST_LABEL for text in said):
        return False
    if all(is_bold(cell) for cell, text in zip(line, said, strict=True) if text and cell is not None):
        return sum(map(bool, said)) > 1
    if any(_DIGIT.search(text) for text in said) or not all(said[1:]):
        return False
    return any(
        sum(n < len(other) and bool(_DIGIT.search(other[n])) for other in below) > len(below) * 0.7
        for n in range(len(said))
    )


def _headers(lines: list[list[str]], width: int) -> list[str]:
    headers: list[str] = []
    for column in range(width):
        parts = dict.fromkeys(line[column].strip(_SORT_MARKS) for line in lines if column < len(line))
        header = " ".join(filter(None, parts)) or f"#{column + 1}"
        headers.append(f"{header} #{column + 1}" if header in headers else header)
    return headers


def _is_group(line: Line, said: list[str], width: int, counted: bool) -> bool:
    """A row with one text that heads the rows below it. `counted`: the first column otherwise holds digits."""
    if len(set(said)) > 2:
        return False
    filled = {cell for cell, text in zip(line, said, strict=True) if text and cell is not None}
    if len(filled) != 1 or width < 2:
        return False
    cell = filled.pop()
    if line.count(cell) > width / 2 or (len(line) == 1 and width > 2):
        return True
    return width > 2 and cell is line[0] and (is_bold(cell) or (counted and not _DIGIT.search(said[0])))


def _is_total(row: Element, said: list[str]) -> bool:
    """Only figures may follow the word, so that a firm called Total Security is no total."""
    labels = list(dict.fromkeys(filter(_LETTERS.search, said)))
    parent = row.getparent()
    if parent is not None and parent.tag == "tfoot":
        return True
    return len(labels) in (1, 2) and bool(cue("total").fullmatch(labels[-1])) and len(labels[-1].split()) <= 3
