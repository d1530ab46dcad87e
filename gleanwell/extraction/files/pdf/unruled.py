"""Reads a table whose columns are parted only by white space."""

from collections.abc import Sequence
from itertools import dropwhile, pairwise
from statistics import median

from gleanwell.extraction.files.grid import Grid, GridRow, figure_columns, is_figure, is_words
from gleanwell.extraction.files.headers import MOST_HEADER_ROWS, find_header, is_record
from gleanwell.extraction.files.pdf.block import Block, Extent, overlap
from gleanwell.extraction.files.pdf.columns import find_columns, fits, share_out
from gleanwell.extraction.files.pdf.lines import Line
from gleanwell.extraction.files.pdf.page_content import Stroke
from gleanwell.extraction.files.pdf.spanning import header_rows, with_blank_columns
from gleanwell.extraction.files.pdf.wrapping import Printed, records_of, row_of


def read_unruled(lines: list[Line], rules: Sequence[Stroke], place: str, earlier: list[Extent]) -> Block | None:
    """`earlier` is the columns of the table that ended the page before, which these lines may continue."""
    lines = _without_tail(lines)
    rough = find_columns(lines[len(lines) // 3 :] if len(lines) > 8 else lines)
    if len(rough) < 2:
        return None
    width = (rough[0][0], rough[-1][1])
    dividers = [rule.at for rule in rules if overlap((rule.start, rule.end), width) > 0.8 * (width[1] - width[0])]
    start, end = _header(lines, rough, dividers)
    header, body = lines[start:end], lines[end:]
    columns = with_blank_columns(header, find_columns(body) or rough)
    continues = bool(earlier) and all(fits(line, earlier) for line in body if len(line.phrases) > 1)
    if continues and len(columns) <= len(earlier):
        columns = earlier
    elif sum(len(line.phrases) > 1 for line in lines) < 3:
        return None
    elif not header:
        body = list(dropwhile(lambda line: len(line.phrases) == 1, body))
    printed = [share_out(line, columns) for line in body]
    records = records_of(printed, columns, dividers, place) if body else []
    doubt = _doubt(printed, place) or ("" if continues else _floating_groups(records, place))
    grid = Grid(
        header_rows(header, columns, rules, place) + records, header_rows=len(header), spans_known=True, doubt=doubt
    )
    return Block(grid, columns, lines[start].y - lines[start].size / 2, lines[-1].y + lines[-1].size / 2, ruled=False)


def _without_tail(lines: list[Line]) -> list[Line]:
    """Drops what stands below the table at a distance and out of line with it, such as the page's footer."""
    while len(lines) > 3:
        pitch = median(below.y - above.y for above, below in pairwise(lines))
        last = lines[-1]
        if last.y - lines[-2].y < 1.5 * pitch or (len(last.phrases) > 1 and fits(last, find_columns(lines[:-1]))):
            break
        if len(last.phrases) > 2 and sum(is_figure(phrase.text) for phrase in last.phrases) > 1:
            break
        lines = lines[:-1]
    return lines


def _header(lines: list[Line], columns: list[Extent], dividers: list[float]) -> tuple[int, int]:
    """The header's lines. A rule under it, or a change from bold type, says more than its words do."""
    rows = [row_of([share_out(line, columns)], "") for line in lines]
    span = find_header(rows)
    if not span:
        return (span.start if any(len(line.phrases) > 1 for line in lines[: span.start]) else 0,) * 2
    end = _header_end(lines, rows, span, dividers)
    start = span.start
    while start and _heads(lines[start - 1], lines[start], rows[start - 1]):
        start -= 1
    return start, end


def _heads(line: Line, below: Line, row: GridRow) -> bool:
    """The line is an earlier line of wrapped headers."""
    alike = abs(line.size - below.size) < 0.3 and line.bold == below.bold
    return alike and below.y - line.y < 1.4 * line.size and (row.cells[0] is None or len(line.phrases) > 2)


def _floating_groups(records: Sequence[GridRow], place: str) -> str:
    """A group's name that is centred beside its rows does not show where the group begins."""
    names = [row.cells[0] for row in records]
    if names and names[0] is None and 0 < sum(map(is_words, names[:-1])) <= len(names) / 2:
        return f"on {place}, no rule shows which rows the names in the first column belong to"
    return ""


def _doubt(body: Sequence[Printed], place: str) -> str:
    """Two separate figures in one cell mean that a column was missed."""
    for each in body:
        for words in each.cells:
            phrases = Line(words, each.line.y, each.line.size).phrases if len(words) > 1 else []
            if sum(is_figure(phrase.text) for phrase in phrases) > 1:
                return f"on {place}, the figures in “{each.line.text[:80]}” do not line up with the columns"
    return ""


def _header_end(lines: list[Line], rows: list[GridRow], span: range, dividers: list[float]) -> int:
    figures = figure_columns(rows[span.stop :])
    first = next((index for index, row in enumerate(rows) if index >= span.stop and is_record(row, figures)), len(rows))
    reach = range(span.start + 1, min(first, span.start + MOST_HEADER_ROWS, len(lines) - 1) + 1)
    ruled = [at for at in reach if any(lines[at - 1].y < y < lines[at].y for y in dividers)]
    lighter = [at for at in reach if lines[at - 1].bold and not lines[at].bold]
    end = next((at for at in ruled if at >= span.stop), (ruled[-1:] or lighter or [span.stop])[0])
    while end > span.stop and not ruled and [column for column, _ in rows[end - 1].own()] == [0]:
        end -= 1  # The first group's heading, in the header's type.
    return end
