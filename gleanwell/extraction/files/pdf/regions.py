"""Finds the runs of lines on a page that are laid out as a table."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from statistics import median

from gleanwell.extraction.files.grid import is_figure, is_words
from gleanwell.extraction.files.pdf.columns import find_columns, fits, touching
from gleanwell.extraction.files.pdf.lines import CAPTION, Line, Phrase, lines_of
from gleanwell.extraction.files.shaping import NOTE

# In usual line distances: a blank line or two may stand inside a table, and more than that ends it.
_BREAK = 3.2
# A phrase of this many words is a line of prose.
_PROSE_WORDS = 7
_BULLETS = frozenset("•·▪■●○◦-–*\uf0b7")
_NUMBERING = re.compile(r"\(?(\d{1,2}|[a-z]|[ivx]+)[.)]|[\d.]+\.\d?")


def flows(lines: list[Line]) -> list[list[Line]]:
    """The page's lines in reading order. Text that is set in two columns gives a flow for each."""
    gutter = _gutter(lines)
    if gutter is None:
        return [lines]
    found: list[list[Line]] = [[]]
    for crosses, group in groupby(lines, lambda line: any(p.left < gutter < p.right for p in line.phrases)):
        run = list(group)
        if crosses or sum(_is_prose(phrase) for line in run for phrase in line.phrases) < len(run) / 3:
            found[-1] += run
        else:
            words = [word for line in run for word in line.words]
            found += [lines_of(w for w in words if w.x < gutter), lines_of(w for w in words if w.x >= gutter), []]
    return [flow for flow in found if flow]


def regions(lines: Sequence[Line]) -> Iterator[list[Line]]:
    for run in _runs(lines):
        for part in _between_prose(run):
            yield from _by_header(part)


def _is_prose(phrase: Phrase) -> bool:
    return len(phrase.words) >= _PROSE_WORDS or len(phrase.text) > 18 > len(phrase.text.encode("ascii", "ignore")) * 3


def _gutter(lines: Sequence[Line]) -> float | None:
    prose = [phrase for line in lines for phrase in line.phrases if _is_prose(phrase)]
    starts = sorted(start for start, count in Counter(round(p.left) for p in prose).most_common(2) if count > 5)
    if len(starts) < 2:
        return None
    left, right = ([p.right - p.left for p in prose if round(p.left) == start] for start in starts)
    balanced = abs(median(left) - median(right)) < 0.1 * median(left) and starts[0] + median(left) < starts[1]
    return starts[1] - 3 if balanced and median(left) > 150 else None


def _is_tabular(line: Line) -> bool:
    phrases = line.phrases
    if len(phrases) == 2 and (
        phrases[0].text in _BULLETS or (_NUMBERING.fullmatch(phrases[0].text) and _is_prose(phrases[1]))
    ):
        return False
    return len(phrases) > 1 and not CAPTION.match(line.text) and not NOTE.match(line.text)


def _runs(lines: Sequence[Line]) -> Iterator[list[Line]]:
    pitch = median([b.y - a.y for a, b in pairwise(lines) if _is_tabular(a) and _is_tabular(b)] or [0])
    run: list[Line] = []
    for line in lines:
        apart = run and line.y - run[-1].y > max(_BREAK * min(pitch, 2.2 * line.size), 3 * line.size)
        ends = CAPTION.match(line.text) or NOTE.match(line.text)
        if apart or ends:
            yield run
            run = []
        if not ends:
            run.append(line)
    yield run


def _between_prose(run: list[Line]) -> Iterator[list[Line]]:
    """Cuts at sentences that run across the columns, and trims titles from the top."""
    tabular = [line for line in run if _is_tabular(line)]
    columns = find_columns(tabular)
    if len(columns) < 2:
        return
    part: list[Line] = []
    for index, line in enumerate(run):
        first = line.phrases[0]
        across = not _is_tabular(line) and len(touching(first, columns)) > 1 and first.left < columns[0][1]
        inside = part and index + 1 < len(run) and _is_record(run[index + 1]) and fits(run[index + 1], columns)
        if across and not inside:
            yield part
            part = []
        elif part or _is_tabular(line) or _leads(line, run[index + 1 : index + 5]):
            part.append(line)
    yield part


def _leads(line: Line, below: Sequence[Line]) -> bool:
    """A lone phrase just above the table, in its type, may be an upper header or part of the first record."""
    if not below or line.text[0] in "(（" or _is_prose(line.phrases[0]):
        return False
    if not _is_tabular(below[0]) and not _leads(below[0], below[1:]):
        return False
    return abs(line.size - below[0].size) < 0.3 and below[0].y - line.y < 2.2 * line.size and "：" not in line.text


def _is_record(line: Line) -> bool:
    return len(line.phrases) > 1 and any(is_figure(phrase.text) for phrase in line.phrases)


def _by_header(part: list[Line]) -> Iterator[list[Line]]:
    """Cuts where, after a space, lines of words head figures again."""
    records = [index for index, line in enumerate(part) if _is_record(line)]
    start = 0
    for before, after in pairwise(records):
        names = [at for at in range(before + 1, after) if sum(is_words(p.text) for p in part[at].phrases) > 1]
        if not names or max(len(part[at].phrases) for at in names) < len(part[after].phrases):
            continue
        if part[names[0]].y - part[before].y > 1.4 * (part[after].y - part[after - 1].y):
            yield part[start : before + 1]
            start = names[0]
    if any(map(_is_tabular, part[start:])):
        yield part[start:]
