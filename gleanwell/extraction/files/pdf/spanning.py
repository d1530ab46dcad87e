"""Works out which columns each phrase in the header of an unruled table stands over."""

from collections.abc import Sequence

from gleanwell.extraction.files.grid import Content, GridRow
from gleanwell.extraction.files.pdf.block import Extent, overlap
from gleanwell.extraction.files.pdf.columns import touching
from gleanwell.extraction.files.pdf.lines import Line, Phrase, spell
from gleanwell.extraction.files.pdf.page_content import Stroke, Word


def with_blank_columns(header: Sequence[Line], columns: list[Extent]) -> list[Extent]:
    """Adds the columns that have a header and no values, and widens the others to their headers."""
    columns = list(columns)
    for line in header[-1:]:
        extents = [(phrase.left, phrase.right) for phrase in line.phrases]
        for phrase, extent in zip(line.phrases, extents, strict=True):
            touched = touching(phrase, columns)
            near = columns[touched[0]]
            if overlap(extent, near) <= 0 and any(overlap(other, near) > overlap(extent, near) for other in extents):
                columns = sorted([*columns, extent])
            elif len(touched) == 1:
                columns[touched[0]] = (min(near[0], extent[0]), max(near[1], extent[1]))
    return columns


def header_rows(header: Sequence[Line], columns: list[Extent], rules: Sequence[Stroke], place: str) -> list[GridRow]:
    rows: list[GridRow] = []
    for line in reversed(header):
        cells: list[Content] = [None] * len(columns)
        below = [tuple(row.cells[column] for row in rows if row.cells[column]) for column in range(len(columns))]
        # Headers of two and of three lines are centred on one level, so their lines interleave.
        level = [phrase for other in header if abs(other.y - line.y) < 0.8 * line.size for phrase in other.phrases]
        for phrase in line.phrases:
            taken = {column for other in level if other is not phrase for column in touching(other, columns)}
            underlined = _underlined(phrase, line, columns, rules)
            for column, text in _placed(phrase, underlined, taken, columns, below).items():
                cells[column] = f"{cells[column]} {text}" if cells[column] else text
        rows.insert(0, GridRow(cells, place))
    return rows


def _placed(
    phrase: Phrase, underlined: list[int], taken: set[int], columns: list[Extent], below: list[tuple[Content, ...]]
) -> dict[int, str]:
    touched = touching(phrase, columns)
    if len(touched) > 1 and not any(below[column] for column in touched):
        # With nothing under it, this is the headers of tight columns running into each other.
        parts: dict[int, list[Word]] = {}
        for word in phrase.words:
            parts.setdefault(max(touched, key=lambda c: overlap((word.left, word.right), columns[c])), []).append(word)
        if len(parts) == len(touched):
            return {column: spell(words) for column, words in parts.items()}
    span = underlined or _repeating(touched, taken, below)
    return dict.fromkeys(span or _centred(phrase, touched, taken, columns, below), phrase.text)


def _underlined(phrase: Phrase, line: Line, columns: list[Extent], rules: Sequence[Stroke]) -> list[int]:
    for rule in rules:
        over = [other for other in line.phrases if overlap((other.left, other.right), (rule.start, rule.end)) > 0]
        if 0 < rule.at - line.y < 1.6 * line.size and over == [phrase]:
            span = [index for index, column in enumerate(columns) if rule.start < sum(column) / 2 < rule.end]
            if len(span) < len(columns):
                return span
    return []


def _repeating(touched: list[int], taken: set[int], below: list[tuple[Content, ...]]) -> list[int]:
    """Lower headers that repeat, such as Men Women Men Women, show where the groups begin and end."""
    for width in range(2, len(below) // 2 + 1):
        for first in range(len(below) - 2 * width + 1):
            group = below[first : first + width]
            if all(group) and len(set(group)) == width and group == below[first + width : first + 2 * width]:
                start = first + (touched[0] - first) // width * width
                span = list(range(start, start + width))
                if start >= first and below[start : start + width] == group and taken.isdisjoint(span):
                    return span if set(touched) <= set(span) else []
    return []


def _centred(
    phrase: Phrase, touched: list[int], taken: set[int], columns: list[Extent], below: list[tuple[Content, ...]]
) -> list[int]:
    """The widest run of free columns whose middle the phrase marks."""
    left, right = columns[touched[0]]
    alone = len(touched) == 1 and overlap((phrase.left, phrase.right), (left, right)) > 0
    middle = (phrase.left + phrase.right) / 2
    if alone and (
        taken & {touched[0] - 1, touched[0] + 1} or min(abs(phrase.left - left), abs(phrase.right - right)) < 1.5
    ):
        return touched
    free = {column for column in range(1, len(columns)) if column not in taken and below[column]} | set(touched)
    runs = [
        range(start, end + 1)
        for start in range(touched[0] + 1)
        for end in range(touched[-1], len(columns))
        if free.issuperset(range(start, end + 1))
        and abs((columns[start][0] + columns[end][1]) / 2 - middle) < 1.2 * phrase.words[0].size
    ]
    return list(max(runs, key=len, default=touched))
