"""Gathers words into lines, and the words of a line into phrases."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from gleanwell.extraction.files.grid import CJK, is_figure, unwrap
from gleanwell.extraction.files.pdf.page_content import Word, word_of

# In font sizes: a space is about 0.28, and stretches in justified text.
_PHRASE_GAP = 0.6
# Two figures are more likely two cells than one, so they part sooner.
_FIGURE_GAP = 0.4
_LEADER = re.compile(r"[.·…_]{4,}|…{2,}")
_CHINESE = re.compile(f"[{CJK}]")
CAPTION = re.compile(
    r"(?:table|tab\.|tableau|tabelle|tabla|exhibit|schedule|annex|appendix|附?表|附件)\s*[:\-]?\s*[A-Z]?[\dIVX一二三四五六七八九十]",
    re.I,
)


@dataclass(frozen=True)
class Phrase:
    words: list[Word]

    @property
    def left(self) -> float:
        return self.words[0].left

    @property
    def right(self) -> float:
        return self.words[-1].right

    @cached_property
    def text(self) -> str:
        return spell(self.words)


@dataclass(frozen=True)
class Line:
    words: list[Word]
    """From left to right."""
    y: float
    size: float

    @cached_property
    def phrases(self) -> list[Phrase]:
        groups: list[list[Word]] = []
        for word in self.words:
            if groups and _same_phrase(groups[-1][-1], word):
                groups[-1].append(word)
            else:
                groups.append([word])
        return [Phrase(group) for group in groups]

    @cached_property
    def text(self) -> str:
        return spell(self.words)

    @property
    def bold(self) -> bool:
        return sum(word.bold for word in self.words) > len(self.words) / 2


def lines_of(words: Iterable[Word]) -> list[Line]:
    groups: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.y):
        if groups and word.y - groups[-1][0].y < 0.45 * max(word.size, groups[-1][0].size):
            groups[-1].append(word)
        else:
            groups.append([word])
    lines = []
    for group in groups:
        middle = group[len(group) // 2]
        lines.append(Line(sorted(group, key=lambda word: word.left), middle.y, middle.size))
    return lines


def without_leaders(words: Sequence[Word]) -> list[Word]:
    """Drops the dots that lead the eye from a name to its figure."""
    kept = []
    for index, word in enumerate(words):
        if word.text == "." and any(
            other.text == "." for other in (*words[index - 1 : index], *words[index + 1 : index + 2])
        ):
            continue
        if word.glyphs and len(word.glyphs) == len(word.text) and _LEADER.search(word.text):
            pieces = re.finditer(r"[^\0]+", _LEADER.sub(lambda dots: "\0" * len(dots[0]), word.text))
            kept += [word_of(word.glyphs[piece.start() : piece.end()]) for piece in pieces]
        else:
            kept.append(word)
    return kept


def spell(words: Sequence[Word]) -> str:
    """The text of words on one line."""
    text = words[0].text
    for last, word in pairwise(words):
        gap = (word.left - last.right) / last.size
        if word.size < 0.8 * last.size and word.bottom < last.bottom - 0.2 * last.size and is_figure(last.text):
            continue  # A footnote mark on a figure.
        chinese = _CHINESE.match(last.text[-1]) and _CHINESE.match(word.text)
        spaced_out = chinese and (gap < 0.4 or len(last.text) == len(word.text) == 1)
        text += word.text if -0.5 < gap < 0.1 or spaced_out else " " + word.text
    return text


def cell_text(words: Sequence[Word]) -> str | None:
    """The text of the words in one cell, over however many lines."""
    if len(words) < 2:
        return words[0].text if words else None
    if not any(word.glyphs for word in words):
        return unwrap(word.text for word in words)
    return unwrap(line.text for line in lines_of(words))


def _same_phrase(last: Word, word: Word) -> bool:
    gap, size = word.left - last.right, max(last.size, word.size)
    if gap > 1.3 * size or not (last.glyphs and word.glyphs):
        return False
    if last.text[-1].isdigit() and is_figure(last.text) and is_figure(word.text):
        return gap < _FIGURE_GAP * size
    if len(last.text) == len(word.text) == 1 and _CHINESE.match(last.text) and _CHINESE.match(word.text):
        return True  # A name of two characters, spread to the width of three.
    widths = [glyph.right - glyph.left for glyph in (*last.glyphs, *word.glyphs)]
    typewritten = max(widths) - min(widths) < 0.02 * size and max(widths) < 0.7 * size
    return gap < (max(1.3 * widths[0], _PHRASE_GAP * size) if typewritten else _PHRASE_GAP * size)
