"""Joins the parts of a table that runs over several pages."""

import re

from gleanwell.extraction.files.grid import GridRow, figure_columns, unwrap
from gleanwell.extraction.files.headers import find_header, is_record
from gleanwell.extraction.files.pdf.block import Block, overlap
from gleanwell.extraction.files.pdf.lines import CAPTION

_CONTINUED = re.compile(r"\bcont(?:inued|d|'d|\.)|续", re.I)


def continue_table(table: Block, part: Block) -> bool:
    """Adds the first block of a page to the last one of the page before, if it is more of the same table."""
    name = part.grid.name
    if _has_own_caption(table, part):
        return False
    ours, theirs = _header(table), _header(part)
    repeated = bool(ours) and _letters(table.grid.rows[ours.start : ours.stop]) == _letters(
        part.grid.rows[theirs.start : theirs.stop]
    )
    figures = figure_columns(table.grid.rows[ours.stop :])
    if len(part.columns) != len(table.columns) and not _refit(part, table):
        if repeated or (not theirs and part.ruled == table.ruled and len(part.grid.rows) > 2):
            table.grid.doubt = f"it seems to go on at {part.grid.rows[0].place}, with columns that do not match"
        return False
    if repeated and name and table.grid.name and name not in table.grid.title and _is_retitled(table, part):
        return False
    if not repeated and not _is_headless(table, part, figures):
        return False
    rows = part.grid.rows[theirs.stop :] if repeated else part.grid.rows
    table.grid.rows += _mended(table.grid.rows[ours.stop :], rows, figures)
    table.grid.doubt = table.grid.doubt or part.grid.doubt
    table.columns = part.columns
    return True


def _header(block: Block) -> range:
    known = block.grid.header_rows
    return find_header(block.grid.rows[:300]) if known is None else range(known)


def _letters(rows: list[GridRow]) -> list[str]:
    return sorted({word for row in rows for word in row.text().split()})


def _is_retitled(table: Block, part: Block) -> bool:
    """The same headers under another heading, such as the next region's. A running page header is not one."""
    mask = re.compile(r"\d+")
    known = {mask.sub("", line) for line in table.grid.title}
    return (
        not _CONTINUED.search(part.grid.name) and mask.sub("", part.grid.name) not in known and len(part.grid.title) > 1
    )


def _refit(part: Block, table: Block) -> bool:
    """A ruled part lacks the columns that only the header, or a merged cell elsewhere, divides."""
    if not (part.ruled and table.ruled) or len(part.columns) > len(table.columns):
        return False
    if not all(any(abs(left - other) < 2 for other, _ in table.columns) for left, _ in part.columns):
        return False
    sources = [
        max(range(len(part.columns)), key=lambda i: overlap(part.columns[i], column)) for column in table.columns
    ]
    shared = frozenset(column for column in range(1, len(sources)) if sources[column] == sources[column - 1])
    part.grid.rows = [row.only(sources) for row in part.grid.rows]
    for row in part.grid.rows:
        row.from_left |= shared
    part.columns = table.columns
    return True


def _is_headless(table: Block, part: Block, figures: set[int]) -> bool:
    shift = part.columns[0][0] - table.columns[0][0]
    pairs = list(zip(table.columns, part.columns, strict=True))
    if not any(all(overlap(ours, (left - by, right - by)) > 0 for ours, (left, right) in pairs) for by in (0, shift)):
        return False
    first = next((row for row in part.grid.rows if len(row.own()) > 1), part.grid.rows[0])
    if figures and any(first.cells[column] is not None for column in figures):
        return is_record(first, figures) or (
            not first.bold and figures == figure_columns(part.grid.rows) and not _header(part)
        )
    return not first.bold


def _mended(above: list[GridRow], rows: list[GridRow], figures: set[int]) -> list[GridRow]:
    """The page break may have cut through a row, or through a merged cell."""
    if not above or not rows:
        return rows
    last, first = above[-1], rows[0]
    merged = {column for row in above + rows for column in row.from_above}
    if _is_rest_of_row(first, above, merged) and not is_record(first, figures):
        for column, cell in first.own():
            whole = unwrap([str(last.cells[column] or ""), str(cell)])
            last.cells[column] = whole
        rows = rows[1:]
    for column in merged:
        for row in rows:
            if row.cells[column] is not None:
                break
            row.cells[column] = last.cells[column]
            row.from_above |= {column}
    return rows


def _is_rest_of_row(first: GridRow, above: list[GridRow], merged: set[int]) -> bool:
    """It lacks a first cell, and many of the values that every row has."""
    always = [c for c in range(len(above[-1].cells)) if all(row.cells[c] is not None for row in above[-20:])]
    missing = [column for column in always if first.cells[column] is None and column not in merged]
    return bool(missing) and len(missing) >= len(always) / 3 and not first.from_left and first.cells[0] is None


def _has_own_caption(table: Block, part: Block) -> bool:
    name = part.grid.name
    return bool(CAPTION.match(name)) and not _CONTINUED.search(name) and name != table.grid.name
