"""Finds the rows of a grid that are its header, and makes one name for each column of them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from gleanwell.extraction.files.grid import CJK, Content, GridRow, figure_columns, is_figure, is_words, unwrap

# Wrapped and stacked headers together rarely take more rows than this.
MOST_HEADER_ROWS = 8
# Titles and notes above a table are looked through this far.
_MOST_TITLE_ROWS = 60
_PERIOD = re.compile(r"(?:19|20)\d\d(?:\s?[-–/]\s?(?:\d\d|\d{4}))?年?\**|\d{1,2}\s?[-–]\s?\d{1,2}|\d{1,2}月")
_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4}|.*[A-Za-z]{3}.*\d\d|\d{4}年.*")
_ASIDE = re.compile(r"[(（].*[)）]|.*[:：].*|#\s.*|(?:table|表)\s?\d.*", re.I | re.S)
_SPACE_IN_CHINESE = re.compile(rf"(?<=[{CJK}])\s+(?=[{CJK}])")


def find_header(rows: Sequence[GridRow]) -> range:
    """The rows of the header. Where there is none, the empty range at the first record."""
    main = _first_full_row(rows)
    figures = figure_columns(rows[main + 1 :])
    end = main if is_record(rows[main], figures) else main + 1
    while main < end < min(len(rows) - 1, main + MOST_HEADER_ROWS) and _continues(rows[end - 1], rows[end], figures):
        end += 1
    if end == main:
        # The header may be sparser than the records, with a blank row or a group's heading between them.
        above = [index for index in range(max(main - 3, 0), main) if _names_columns(rows[index], figures)]
        if not above:
            return range(main, main)
        main, end = above[-1], above[-1] + 1
    start = main
    while start and end - start < MOST_HEADER_ROWS and _stands_over(rows[start - 1], rows[start]):
        start -= 1
    return range(start, end)


def is_record(row: GridRow, figures: set[int]) -> bool:
    """The row has figures where the table has them, and they are not the years or numbers that name columns."""
    cells = [cell for column, cell in row.own() if column in figures]
    count = sum(map(is_figure, cells))
    return count > 0 and count >= sum(map(is_words, cells)) and not _is_series([c for c in cells if is_figure(c)])


def numbers_columns(row: GridRow) -> bool:
    """A row such as (1) (2) (3) under a header."""
    marks = [str(cell).strip("()[]（）-") for _, cell in row.own()]
    return len(marks) > 2 and marks == [str(number) for number in range(1, len(marks) + 1)]


def column_names(header: Sequence[GridRow], width: int, spans_known: bool) -> list[str]:
    levels = [[_label(cell) for cell in row.cells] for row in header if not numbers_columns(row)]
    if not spans_known and not any(row.from_left for row in header):
        _spread_right(levels)
    names = []
    for column in range(width):
        parts = [level[column] for level in levels if level[column]]
        names.append(" ".join(dict.fromkeys(parts)) or f"#{column + 1}")
    seen: Counter[str] = Counter()
    for column, name in enumerate(names):
        seen[name] += 1
        names[column] = name if seen[name] == 1 else f"{name} #{seen[name]}"
    return names


def _label(cell: Content) -> str:
    text = unwrap(line.strip() for line in str(cell).splitlines()) if cell is not None else ""
    return _SPACE_IN_CHINESE.sub("", " ".join(text.split()))


def _spread_right(levels: list[list[str]]) -> None:
    """Where merges are not recorded, an upper header reaches over the blanks on its right."""
    starts: set[int] = set()
    for depth, upper in enumerate(levels[:-1]):
        named_below = [any(cells) for cells in zip(*levels[depth + 1 :], strict=True)]
        written = {column for column, text in enumerate(upper) if text}
        for column in range(1, len(upper)):
            if not upper[column] and column not in starts and named_below[column - 1] and named_below[column]:
                upper[column] = upper[column - 1]
        starts |= written


def _first_full_row(rows: Sequence[GridRow]) -> int:
    counts = sorted(count for row in rows[:500] if (count := len(row.own())) > 1)
    usual = counts[len(counts) * 2 // 3] if counts else 1
    for index, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        own = row.own()
        if len(own) < min(2, usual) or sum(cell is not None for cell in row.cells) <= usual / 2:
            continue
        if len(own) >= usual or not _is_preamble(row, rows[index + 1 : index + _MOST_TITLE_ROWS], usual):
            return index
    return next((index for index, row in enumerate(rows) if row.own()), 0)


def _is_preamble(row: GridRow, below: Sequence[GridRow], usual: int) -> bool:
    """A short row, such as `Exported: 3 May`, above a header of the full width."""
    own = row.own()
    if any(re.search(r"[:：]", str(cell)) for _, cell in own) or _ASIDE.fullmatch(str(own[0][1])):
        return True
    full = next((each for each in below if len(each.own()) > len(own)), None)
    is_header = full is not None and len(full.own()) >= usual and all(is_words(cell) for _, cell in full.own())
    return is_header and not row.from_left and [column for column, _ in own] == list(range(len(own)))


def _is_series(cells: Sequence[Content]) -> bool:
    texts = [str(cell) for cell in cells]
    if len(texts) > 1 and all(_PERIOD.fullmatch(text) for text in texts):
        return len(set(texts)) > 1
    if len(texts) > 3 and all(text.isdigit() for text in texts):
        return (
            len({int(after) - int(before) for before, after in pairwise(texts)} - {0})
            == 1
            == len(texts) / len(set(texts))
        )
    return len(texts) > 3 and len(set(texts)) == len(texts) and all(_DATE.fullmatch(text) for text in texts)


def _names_columns(row: GridRow, figures: set[int]) -> bool:
    own = row.own()
    return not is_record(row, figures) and any(column in figures and column for column, _ in own) and len(own) > 1


def _continues(above: GridRow, row: GridRow, figures: set[int]) -> bool:
    own = row.own()
    if numbers_columns(row):
        return True
    if row.from_above and not is_record(row, figures - {0}):
        return True
    if (
        not own
        or is_record(row, figures)
        or (len(own) == 1 and (own[0][0] == 0 or len(row.from_left) > len(row.cells) / 2))
    ):
        return False
    return _refines(above, row, figures)


def _refines(above: GridRow, row: GridRow, figures: set[int]) -> bool:
    """The row divides the header's spans, or gives names or units to its columns of figures."""
    own = row.own()
    under_span = any(column in above.from_left and above.cells[column] is not None for column, _ in own)
    named = [cell for column, cell in own if column in figures]
    if row.cells[0] is not None and above.cells[0] is not None and all(cell is not None for cell in above.cells):
        # Under a complete header this is a record with words for figures, unless it gives units.
        return under_span or (bool(named) and all(_ASIDE.fullmatch(str(cell)) for cell in named))
    return under_span or any(is_words(cell) for cell in named) or _is_series(named)


def _stands_over(row: GridRow, below: GridRow) -> bool:
    """The row names groups of the columns below it, and is not a title or a note."""
    own = row.own()
    if not own or any(_ASIDE.fullmatch(str(cell)) for _, cell in own if len(own) < 3):
        return False
    first = next((column for column, cell in enumerate(below.cells) if cell is not None), 0)
    if len(own) == 1:
        return own[0][0] > 0 and (own[0][0] > first or below.cells[0] is None)
    return [column for column, _ in own] != [0, 1] or bool(row.from_left) or below.cells[0] is None
