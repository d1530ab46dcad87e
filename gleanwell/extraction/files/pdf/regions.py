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
_BULLET = re.compile(r"[^\w\s$£€]|\(?(\d{1,2}|[a-z]|[ivx]+)[.)]|[\d.]+\.\d?")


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
    if len(phrases) == 2 and _BULLET.fullmatch(phrases[0].text) and _is_prose(phrases[1]):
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
        elif part or _is_tabular(line) or (first.left > columns[0][1] and _leads(line, run[index + 1 :])):
            part.append(line)
    yield part


def _leads(line: Line, below: Sequence[Line]) -> bool:
    """A lone phrase just above the header, in its type, is an upper header and not a title."""
    if not below or not _is_tabular(below[0]) or line.text[0] in "(（" or _is_prose(line.phrases[0]):
        return False
    return abs(line.size - below[0].size) < 0.3 and below[0].y - line.y < 2.2 * line.size and "：" not in line.text


def _is_record(line: Line) -> bool:
    return len(line.phrases) > 1 and any(is_figure(phrase.text) for phrase in line.phrases)


def _by_header(part: list[Line]) -> Iterator[list[Line]]:
    """Cuts where, after a space, a line of words heads figures again."""
    start = 0
    for index in range(2, len(part) - 1):
        line = part[index]
        names = len(line.phrases) > 1 and all(is_words(phrase.text) for phrase in line.phrases)
        above = [at for at in range(start, index) if _is_record(part[at])][-1:]
        if not names or not above or not _is_record(part[index + 1]):
            continue
        heads = len(line.phrases) >= len(part[index + 1].phrases)
        if (
            heads
            and line.y - part[above[0]].y > 1.4 * (part[index + 1].y - line.y)
            and (line.bold or above[0] == index - 1 or len(part[index - 1].phrases) == 1)
        ):
            yield part[start : above[0] + 1]
            start = index
    if any(map(_is_tabular, part[start:])):
        yield part[start:]
