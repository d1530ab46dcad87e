"""Turns a grid into tables: titles set aside, headers named, groups carried down, footnotes left out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from gleanwell.extraction.files.grid import Content, Grid, GridRow, figure_columns, is_figure, is_words
from gleanwell.extraction.files.headers import column_names, find_header, is_record, numbers_columns
from gleanwell.extraction.files.totals import total_rows
from gleanwell.extraction.tables import Table, TableRow

GROUP_HEADER = "Group"
"""The added column that holds the heading under which a row stands."""

NOTE = re.compile(
    r"(?:sources?|notes?|n\.?b\.?|备\s*注|注\s*\d?|说明|(?:数据|资料)?来源|填表人|制表人?)\s*[:：]"
    r"|[*†#]+\s|\*+\w|\(\d+ rows?\b",
    re.I,
)


def shape(grid: Grid) -> list[Table]:
    """The tables of a grid. A sheet may hold several, one below the other."""
    parts = [grid.rows] if grid.spans_known else list(_stacked(grid.rows))
    tables = (_table(replace(grid, rows=_without_blank_columns(rows))) for rows in parts)
    return [table for table in tables if table]


def _stacked(rows: list[GridRow]) -> Iterator[list[GridRow]]:
    """Cuts at blank rows after which another header comes."""
    start = 0
    gaps = [index for index in range(1, len(rows)) if not rows[index - 1].count() and any(rows[index].cells)]
    for gap in gaps if len(gaps) < 200 else ():
        if _starts_table(rows[start:gap], rows[gap : gap + 50]):
            yield rows[start:gap]
            start = gap
    yield rows[start:]


def _starts_table(above: list[GridRow], below: list[GridRow]) -> bool:
    ours = find_header(above)
    body = [row for row in above[ours.stop :] if len(row.own()) > 1]
    wide = [row for row in below if len(row.own()) > 1]
    if not body or len(wide) < 2 or sum(not row.own() for row in below[: below.index(wide[0])]) > 2:
        return False
    if ours and wide[0].cells == above[ours.start].cells:
        return False
    return _is_other_header(wide, body)


def _is_other_header(wide: list[GridRow], body: list[GridRow]) -> bool:
    """Whether the first of the `wide` rows names their columns, and is not one more row of the `body` above."""
    theirs = figure_columns(wide[1:6])
    names_figures = not is_record(wide[0], theirs) and any(is_words(wide[0].cells[column]) for column in theirs)
    widths = [max(column for row in rows[:20] for column, _ in row.own()) for rows in (body, wide)]
    all_words = all(is_words(cell) for _, cell in wide[0].own())
    return names_figures or (all_words and (widths[0] != widths[1] or bool(figure_columns(body))))


def _without_blank_columns(rows: list[GridRow]) -> list[GridRow]:
    width = len(rows[0].cells) if rows else 0
    used = [c for c in range(width) if any(row.cells[c] is not None and c not in row.from_left for row in rows)]
    return rows if len(used) == width else [row.only(used) for row in rows]


def _table(grid: Grid) -> Table | None:
    if not grid.rows or not grid.rows[0].cells:
        return None
    span = find_header(grid.rows) if grid.header_rows is None else range(grid.header_rows)
    header = grid.rows[span.start : span.stop]
    above = [text for row in grid.rows[: span.start] if (text := row.text())]
    names = column_names(header, len(grid.rows[0].cells), grid.spans_known)
    names, body = _unfolded(names, _without_footnotes(_body(header, grid.rows[span.stop :])))
    if not body and (not header or len(names) == 1):
        return None
    names, rows = _rows(names, body)
    name = above[0] if grid.spans_known and above else grid.name
    return Table(name, names, rows, "\n".join([*grid.title, *above]), grid.doubt)


def _body(header: list[GridRow], below: list[GridRow]) -> list[GridRow]:
    """Without blank rows, the header where it is repeated, and a row that only numbers the columns."""
    repeats = [row.cells for row in header if len(row.own()) > 1]
    body = [row for row in below if row.count() and row.cells not in repeats]
    if header and body and numbers_columns(body[0]):
        body = body[1:]
    return body


def _rows(names: list[str], body: list[GridRow]) -> tuple[list[str], list[TableRow]]:
    """The headers come back too, since the headings of groups become a column."""
    records, groups = _grouped(body)
    figures = figure_columns(records)
    totals = total_rows(records, figures)
    _fill_down([row for index, row in enumerate(records) if index not in totals], figures)
    rows = [TableRow(row.cells, index in totals, row.place) for index, row in enumerate(records)]
    if any(groups):
        names = [*names, GROUP_HEADER if GROUP_HEADER not in names else f"{GROUP_HEADER} #2"]
        rows = [replace(row, cells=[*row.cells, group]) for row, group in zip(rows, groups, strict=True)]
    return names, rows


def _is_lone(row: GridRow, usual: float) -> bool:
    """The row is a single text in a table whose records have several values."""
    if row.count() != 1 or row.from_above or len(row.cells) == 1:
        return False
    own = row.own()
    return len(row.from_left) >= len(row.cells) / 2 or (usual > 2 and own[0][0] < 2 and is_words(own[0][1]))


def _usual_count(rows: Sequence[GridRow]) -> float:
    return median([count for row in rows[:200] if (count := len(row.own())) > 1] or [1])


def _without_footnotes(body: list[GridRow]) -> list[GridRow]:
    usual = _usual_count(body)
    end = len(body)
    while end and len(own := body[end - 1].own()) <= max(usual / 2, 2):
        text = body[end - 1].text()
        is_sentence = len(own) == 1 and usual > 1 and len(text.split()) > 5
        is_keyed_note = len(own) == 2 and usual > 3 and len(str(own[0][1])) < 4 and len(text.split()) > 6
        if not (NOTE.match(text) or is_sentence or is_keyed_note or _is_lone(body[end - 1], usual)):
            break
        end -= 1
    return body[:end]


def _unfolded(names: list[str], body: list[GridRow]) -> tuple[list[str], list[GridRow]]:
    """A long table may be printed in blocks side by side, each under the same headers."""
    for width in range(2, len(names) // 2 + 1):
        blocks, rest = divmod(len(names), width)
        again = [f"{name} #{block}" for block in range(2, blocks + 1) for name in names[:width]]
        if (
            not rest
            and names[width:] == again
            and any(is_words(row.cells[width]) or is_words(row.cells[width + 1]) for row in body)
        ):
            parts = (row.only(range(start, start + width)) for start in range(0, len(names), width) for row in body)
            return names[:width], [row for row in parts if row.own()]
    return names, body


def _grouped(body: list[GridRow]) -> tuple[list[GridRow], list[Content]]:
    """The records, and for each the heading that it stands under."""
    usual = _usual_count(body)
    lone = [_is_lone(row, usual) for row in body]
    # Where the first records have no heading, a lone name is a record whose other cells are blank.
    headed = any(lone[:3])
    records, groups = [], []
    group: Content = None
    for row, is_lone in zip(body, lone, strict=True):
        if is_lone and NOTE.match(row.text()):
            continue
        if is_lone and (headed or row.from_left or row.bold):
            group = row.text()
        else:
            records.append(row)
            groups.append(group)
    return records, groups


def _fill_down(records: list[GridRow], figures: set[int]) -> None:
    """A leading column that names each group only in its first row is a merged cell in all but form."""
    for column in range(len(records[0].cells) - 2 if records else 0):
        cells = [row.cells[column] for row in records]
        named = [cell for cell in cells if cell is not None]
        sparse = cells[0] is not None and len(named) <= len(cells) * 2 / 3
        counts = column in figures and not all(is_figure(cell) and len(str(cell)) > 3 for cell in named)
        if not sparse or counts or any(first == second for first, second in pairwise(named)):
            return
        for above, row in pairwise(records):
            if row.cells[column] is None:
                row.cells[column] = above.cells[column]
