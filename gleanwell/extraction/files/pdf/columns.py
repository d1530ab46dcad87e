"""Finds the columns of an unruled table from the white space that runs down between them."""

from collections.abc import Sequence
from itertools import pairwise

from gleanwell.extraction.files.pdf.block import Extent, overlap
from gleanwell.extraction.files.pdf.lines import Line, Phrase
from gleanwell.extraction.files.pdf.page_content import Word
from gleanwell.extraction.files.pdf.wrapping import Printed

_SIGNS = frozenset("$£€¥₹")


def find_columns(lines: Sequence[Line]) -> list[Extent]:
    """Phrases that overlap are one column, except those few that bridge what other lines keep apart."""
    rows = [extents for line in lines if len(extents := _extents(line)) > 1]
    gaps = [(left[1], right[0]) for row in rows[:: len(rows) // 60 + 1] for left, right in pairwise(row)]
    extents = sorted(extent for row in rows for extent in row)
    sample = [extent for row in rows[:: len(rows) // 60 + 1] for extent in row]
    bridged = [gap for gap in set(gaps) if _is_gutter(gap, gaps, sample)]
    columns: list[Extent] = []
    for left, right in extents:
        if any(left < start and end < right for start, end in bridged):
            continue
        if columns and left < columns[-1][1]:
            columns[-1] = (columns[-1][0], max(columns[-1][1], right))
        else:
            columns.append((left, right))
    return _without_strays(columns, rows)


def share_out(line: Line, columns: list[Extent]) -> Printed:
    cells: list[list[Word]] = [[] for _ in columns]
    for phrase in _signed(line):
        touched = touching(phrase, columns)
        parts = _parted(phrase, [columns[index] for index in touched]) if len(line.phrases) > 1 else None
        for index, words in zip(touched, parts or [phrase.words], strict=False):
            cells[index] += words
    return Printed(line, cells)


def touching(phrase: Phrase, columns: list[Extent]) -> list[int]:
    """The columns that a phrase overlaps, or else the nearest one."""
    overlaps = [overlap((phrase.left, phrase.right), column) for column in columns]
    return [index for index, shared in enumerate(overlaps) if shared > 0] or [overlaps.index(max(overlaps))]


def fits(line: Line, columns: list[Extent]) -> bool:
    """Each phrase of the line lies in a column of its own."""
    places = [[i for i, column in enumerate(columns) if overlap(extent, column) > 0] for extent in _extents(line)]
    return all(len(place) == 1 for place in places) and len({place[0] for place in places}) == len(places)


def _signed(line: Line) -> list[Phrase]:
    """Accountants set a currency sign apart, at the left of its figure's column."""
    phrases: list[Phrase] = []
    for phrase in line.phrases:
        if phrases and phrases[-1].text in _SIGNS:
            phrases[-1] = Phrase(phrases[-1].words + phrase.words)
        elif (
            len(phrase.words) > 1
            and phrase.words[-1].text in _SIGNS
            and phrase is not line.phrases[-1]
            and line.words[-1].text not in _SIGNS
        ):
            phrases += [Phrase(phrase.words[:-1]), Phrase(phrase.words[-1:])]
        else:
            phrases.append(phrase)
    return phrases


def _extents(line: Line) -> list[Extent]:
    return [(phrase.left, phrase.right) for phrase in _signed(line)]


def _is_gutter(gap: Extent, gaps: list[Extent], extents: list[Extent]) -> bool:
    bridges = sum(left < gap[0] and gap[1] < right for left, right in extents)
    return bridges > 0 and sum(overlap(gap, other) > 0 for other in gaps) >= 2 * bridges


def _without_strays(columns: list[Extent], rows: list[list[Extent]]) -> list[Extent]:
    """Two neighbours that are never filled together, and stand close, are one column aligned in two ways."""
    users = [
        {at for at, row in enumerate(rows) if any(overlap(each, column) > 0 for each in row)} for column in columns
    ]
    kept = columns[:1]
    for (before, used_before), (column, used) in pairwise(zip(columns, users, strict=True)):
        if used.isdisjoint(used_before) and column[0] - before[1] < 4:
            kept[-1] = (kept[-1][0], column[1])
        else:
            kept.append(column)
    return kept


def _parted(phrase: Phrase, columns: list[Extent]) -> list[list[Word]] | None:
    """The words of a phrase that is really several cells, which shows when each part is aligned with its column."""
    parts = [[word for word in phrase.words if overlap((word.left, word.right), column) > 0] for column in columns]
    if len(columns) < 2 or not all(parts) or sum(map(len, parts)) > len(phrase.words):
        return None
    for part, (left, right) in zip(parts[1:], columns[1:], strict=True):
        if min(abs(part[0].left - left), abs(part[-1].right - right)) > 1.5:
            return None
    starts = [0, *(phrase.words.index(part[0]) for part in parts[1:]), len(phrase.words)]
    return [phrase.words[start:end] for start, end in pairwise(starts)]
