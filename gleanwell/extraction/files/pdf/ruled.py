"""Reads the tables that are drawn with rules."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from gleanwell.extraction.files.grid import Grid, GridRow, is_figure
from gleanwell.extraction.files.pdf.block import Block
from gleanwell.extraction.files.pdf.frames import Frame, Position
from gleanwell.extraction.files.pdf.lines import cell_text, lines_of
from gleanwell.extraction.files.pdf.page_content import Word, word_of
from gleanwell.extraction.files.pdf.wrapping import Printed, records_of

Cells = dict[Position, list[Word]]


def read_ruled(frame: Frame, words: Sequence[Word], place: str) -> Block | None:
    """None where the frame is not a table's, or where its rules do not part the columns."""
    cells = _fill(frame, words)
    if len({column for _, column in cells}) < 2 or _hides_columns(cells):
        return None
    texts = {position: cell_text(inside) for position, inside in cells.items()}
    rows: list[GridRow] = []
    for index, owners in enumerate(frame.owners):
        own = {column: cells[row, column] for row, column in set(owners) if row == index and (row, column) in cells}
        if not own:
            continue
        is_bold = all(word.bold for inside in own.values() for word in inside)
        row = GridRow([texts.get(owner) for owner in owners], place, *_merges(owners, index, cells), is_bold)
        below = frame.owners[index + 1] if index + 1 < len(frame.owners) else []
        single = {column: inside for column, inside in own.items() if (index, column) not in below}
        rows += _unruled_rows(row, single, frame) or [row]
    return Block(Grid(rows, spans_known=True), list(pairwise(frame.xs)), frame.ys[0], frame.ys[-1], ruled=True)


def _fill(frame: Frame, words: Sequence[Word]) -> Cells:
    cells: Cells = defaultdict(list)
    last: tuple[Word, Position] | None = None
    spilling = False
    for word in (part for whole in words for part in _cut_at_rules(whole, frame)):
        position = frame.locate(word.x, word.y)
        if position is None:
            continue
        owner = frame.owners[position[0]][position[1]]
        # Text that is too long for its cell runs over the rule, and still belongs where it began.
        runs_on = last and abs(word.y - last[0].y) < 1 and 0 <= word.left - last[0].right < 0.35 * word.size
        crosses = any(word.left + 1 < x < word.right - 1 for x in frame.xs[position[1] : position[1] + 2])
        spilling = bool(runs_on and (spilling or crosses)) or crosses
        if last and runs_on and spilling and not (is_figure(word.text) and not crosses):
            owner = last[1]
        cells[owner].append(word)
        last = word, owner
    return _without_false_merges(frame, cells)


def _cut_at_rules(word: Word, frame: Frame) -> Iterator[Word]:
    """The texts of two tight cells can touch. A rule that passes through the gap between them parts them."""
    start = 0
    if any(word.left < x < word.right for x in frame.xs):
        for index, (last, glyph) in enumerate(pairwise(word.glyphs), 1):
            if glyph.left - last.right > 0.3 and any(last.right - 0.5 <= x <= glyph.left + 0.5 for x in frame.xs):
                yield word_of(word.glyphs[start:index])
                start = index
    yield word_of(word.glyphs[start:]) if start else word


def _without_false_merges(frame: Frame, cells: Cells) -> Cells:
    """Where rules are only left out, as on shaded rows, a cell's text still keeps to the rows and columns."""
    for (top, left), words in list(cells.items()):
        width = frame.owners[top].count((top, left))
        height = sum(owners[left] == (top, left) for owners in frame.owners[top:]) if len(words) > 1 else 1
        if len(words) < 2 or width * height == 1:
            continue
        parts: Cells = defaultdict(list)
        phrases = [phrase for line in lines_of(words) for phrase in line.phrases]
        for phrase in phrases:
            start = frame.locate(phrase.left + 1, phrase.words[0].y)
            if start and start == frame.locate(phrase.right - 1, phrase.words[0].y):
                parts[start] += phrase.words
        if sum(map(len, parts.values())) == len(words) and _are_separate(parts, height):
            del cells[top, left]
            cells.update(parts)
            for row in range(top, top + height):
                frame.owners[row][left : left + width] = [(row, column) for column in range(left, left + width)]
    return dict(cells)


def _are_separate(parts: Cells, height: int) -> bool:
    if len({column for _, column in parts}) > 1:
        return True
    figures = all(is_figure(cell_text(words)) for words in parts.values())
    return len(parts) > 1 and (figures or len(parts) == height > 3)


def _hides_columns(cells: Cells) -> bool:
    """Many lines hold several figures in one cell."""
    lines = [line for words in cells.values() for line in lines_of(words) if len(words) > 1]
    crowded = sum(
        len(line.phrases) > 1 and sum(is_figure(p.text) for p in line.phrases[1:]) > 0 and len(line.phrases[0].text) > 1
        for line in lines
    )
    return crowded > max(2, len({round(word.y) for words in cells.values() for word in words}) / 3)


def _unruled_rows(row: GridRow, cells: dict[int, list[Word]], frame: Frame) -> list[GridRow]:
    """The records between two rules, where there are several: a wrapped cell never stacks figures."""
    lines = lines_of(word for words in cells.values() for word in words)
    if len(lines) < 2 or len(cells) < 2:
        return []
    column_of = {id(word): column for column, words in cells.items() for word in words}
    printed = []
    for line in lines:
        parts: list[list[Word]] = [[] for _ in row.cells]
        for word in line.words:
            parts[column_of[id(word)]].append(word)
        printed.append(Printed(line, parts))
    if not _are_records(printed, list(cells), frame):
        return []
    rows = records_of(printed, list(pairwise(frame.xs)), [], row.place)
    for each in rows:
        for column in set(range(len(row.cells))) - set(cells) - row.from_left:
            each.cells[column] = row.cells[column]
    return rows


def _merges(
    owners: Sequence[tuple[int, int]], index: int, filled: Collection[tuple[int, int]]
) -> tuple[frozenset[int], frozenset[int]]:
    """The columns of a row that are merged with the cell on their left, and those merged with the one above."""
    shown = [(column, owner) for column, owner in enumerate(owners) if owner in filled]
    from_left = frozenset(column for column, owner in shown if owner[1] < column)
    return from_left, frozenset(column for column, owner in shown if owner[0] < index)


def _are_records(printed: list[Printed], columns: list[int], frame: Frame) -> bool:
    stacks = [[text for each in printed if (text := cell_text(each.cells[column]))] for column in columns]
    stacked = sum(
        sum(is_figure(text) and not text.endswith(("-", "/", ",", "年", "月")) for text in stack) > 1
        for stack in stacks
    )
    is_body = len(frame.ys) <= 5 and min(map(len, stacks)) > 3
    return is_body or (stacked >= len(columns) / 2 and min(map(len, stacks[:1] + stacks[-1:])) >= 2)
