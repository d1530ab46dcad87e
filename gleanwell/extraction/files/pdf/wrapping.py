"""Decides which printed lines are one record, where no rule is drawn around each."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from gleanwell.extraction.files.grid import GridRow, figure_columns, is_figure, is_words
from gleanwell.extraction.files.pdf.block import Extent
from gleanwell.extraction.files.pdf.lines import Line, cell_text
from gleanwell.extraction.files.pdf.page_content import Word

# Lines of one cell stand closer than records do. A smaller difference than this is not a sign.
_CLOSER = 0.88


@dataclass(frozen=True, slots=True)
class Printed:
    """A line, with its words shared out among the columns."""

    line: Line
    cells: list[list[Word]]


def row_of(lines: Sequence[Printed], place: str) -> GridRow:
    columns = zip(*(each.cells for each in lines), strict=True)
    texts = [cell_text([word for words in column for word in words]) for column in columns]
    return GridRow(list(texts), place, bold=all(each.line.bold for each in lines))


def records_of(lines: Sequence[Printed], columns: list[Extent], rules: Sequence[float], place: str) -> list[GridRow]:
    rows = [row_of([each], place) for each in lines]
    anchors = _anchors(rows)
    groups: list[list[int]] = []
    for before, after in pairwise([-1, *anchors, len(lines)]):
        loose = list(range(before + 1, after))
        kept, given = _share(lines, rows, loose, columns, rules) if loose else (0, 0)
        if groups:
            groups[-1] += loose[:kept]
        groups += [[index] for index in loose[kept : len(loose) - given]]
        if after < len(lines):
            groups.append([*loose[len(loose) - given :], after])
    return [rows[group[0]] if len(group) == 1 else row_of([lines[i] for i in group], place) for group in groups]


def _anchors(rows: Sequence[GridRow]) -> list[int]:
    """The lines that each belong to a different record: those with a value in a column that never wraps."""
    figures = figure_columns(rows)
    counts = [sum(row.cells[column] is not None for column in figures) for row in rows]
    if figures:
        return [at for at, row in enumerate(rows) if counts[at] > max(counts) / 2 or _is_sparse_record(row, figures)]
    return _anchors_among_words(rows)


def _anchors_among_words(rows: Sequence[GridRow]) -> list[int]:
    """Without figures, it is the sparsest column that every record fills which never wraps."""
    filled = [[index for index, row in enumerate(rows) if row.cells[c] is not None] for c in range(len(rows[0].cells))]
    full = [index for index, row in enumerate(rows) if len(row.own()) > len(row.cells) / 2]
    steady = [each for each in filled if len(each) >= len(full) / 2 and each and each[0] <= (full or [0])[0]]
    sparsest = min(steady or filled, key=len)
    first = {index for index in filled[0] if len(rows[index].own()) >= max(len(rows[0].cells) - 1, 3)}
    return sorted(first.union(sparsest))


def _is_sparse_record(row: GridRow, figures: set[int]) -> bool:
    count = sum(column in figures and not is_words(cell) for column, cell in row.own())
    return count > 1 or (count == 1 and row.cells[0] is not None and len(row.own()) > 1)


def _share(
    lines: Sequence[Printed], rows: Sequence[GridRow], loose: list[int], columns: list[Extent], rules: Sequence[float]
) -> tuple[int, int]:
    """Of the lines between two anchors, how many end the record above and how many begin the one below."""
    before, after = loose[0] - 1, loose[-1] + 1
    close = _closeness(lines, before, after, rules)
    if any(close):
        kept, given = (
            close.index(False) if False in close else len(loose),
            close[::-1].index(False) if False in close else 0,
        )
        if given and given == len(loose) and _is_heading(lines[loose[0]], rows[loose[0]], lines[after], rows[after]):
            given -= 1
        return kept, given
    if after < len(lines) and _lacks_start(rows[after], rows[loose[-1]]):
        return (len(loose) - 1 if before >= 0 and not rows[loose[0]].cells[0] else 0), 1
    kept = 0
    while before >= 0 and kept < len(loose) and _runs_on(lines[before + kept], lines[loose[kept]], columns):
        kept += 1
    return kept, 0


def _closeness(lines: Sequence[Printed], before: int, after: int, rules: Sequence[float]) -> list[bool]:
    """For each gap from one anchor to the next, whether it lies inside a record."""
    ys = [each.line.y for each in lines[max(before, 0) : after + 1]]
    ruled = [any(above < rule < below for rule in rules) for above, below in pairwise(ys)]
    gaps = [below - above for above, below in pairwise(ys)]
    limit = min(_CLOSER * max([*gaps, _record_pitch(lines, before, after)]), 1.6 * lines[before + 1].line.size)
    rows_are_ruled = sum(lines[0].line.y < rule < lines[-1].line.y for rule in rules) > len(lines) / 6
    close = [not each for each in ruled] if rows_are_ruled and any(ruled) else [gap < limit for gap in gaps]
    return [False] * (before < 0) + close + [False] * (after == len(lines))


def _record_pitch(lines: Sequence[Printed], before: int, after: int) -> float:
    """At either end of a table there is no second gap to compare with, so the usual widest one stands in."""
    gaps = sorted(below.line.y - above.line.y for above, below in pairwise(lines))
    return gaps[len(gaps) * 3 // 4] if gaps and (before < 0 or after == len(lines)) else 0


def _is_heading(line: Printed, row: GridRow, below: Printed, record: GridRow) -> bool:
    if len(row.own()) > 1 or not line.cells[0] or _lacks_start(record, row):
        return False
    return line.line.bold != below.line.bold or str(row.cells[0]).endswith(":")


def _lacks_start(record: GridRow, above: GridRow) -> bool:
    """The record's name begins on the line above its figures."""
    name, start = record.cells[0], above.cells[0]
    if start is None or len(above.own()) > 1 or str(start).endswith(":"):
        return False
    return (str(name)[0].islower() and not str(start)[0].islower()) if name else False


def _runs_on(above: Printed, line: Printed, columns: list[Extent]) -> bool:
    """Evenly spaced lines: text goes on from the line above if it could not have fitted there."""
    if any(line.cells[1:]):
        return (
            not any(
                is_figure(cell_text(words)) and is_figure(cell_text(over))
                for words, over in zip(line.cells, above.cells, strict=True)
            )
            or not line.cells[0]
        )
    words, over = line.cells[0], above.cells[0]
    if (
        not over
        or line.line.bold != above.line.bold
        or words[-1].text.endswith(":")
        or words[0].left < over[0].left - 1
    ):
        return False
    was_full = over[-1].right + words[0].right - words[0].left > columns[0][1]
    return words[0].text[0].islower() or words[0].text[0] in "(（&" or (was_full and words[-1].right <= columns[0][1])
