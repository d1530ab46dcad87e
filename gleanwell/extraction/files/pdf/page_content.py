"""What is drawn on a page, as words and straight strokes, turned so that most of the text is upright.

PDFium, which pdfplumber brings with it, reads characters about ten times as fast as pdfminer does.
"""

import ctypes
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from gleanwell.extraction.files.limits import PAGE_OBJECTS

# In font sizes: letters of one word stand closer than the narrowest space.
_LETTER_GAP = 0.17
# In points: a filled box thinner than this is a rule.
_THIN = 3.0
# In points: glyphs are grouped in strips of this width, to find those that are printed twice.
_BUCKET = 3.0
Point = tuple[float, float]


class Glyph(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    size: float
    turns: int
    bold: bool


@dataclass(slots=True)
class Word:
    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float
    bold: bool = False
    glyphs: tuple[Glyph, ...] = ()
    """Empty for text that runs across the page's direction."""

    @property
    def x(self) -> float:
        return (self.left + self.right) / 2

    @property
    def y(self) -> float:
        return (self.top + self.bottom) / 2


class Stroke(NamedTuple):
    at: float
    start: float
    end: float


@dataclass(frozen=True, slots=True)
class PageContent:
    words: list[Word]
    """In the order in which they were drawn."""
    across: list[Stroke]
    down: list[Stroke]
    pictured: bool
    """An image covers much of the page."""


def read_content(page: pypdfium2.PdfPage) -> PageContent:
    glyphs = list(_once_each(_glyphs(page.get_textpage())))
    turns = next(iter(Counter(glyph.turns for glyph in glyphs if glyph.text != " ").most_common(1)), (0, 0))[0]
    words = [_word(run, turns) for run in _runs(glyphs)]
    across, down, pictured = [], [], False
    for item in islice(page.get_objects(max_depth=6), PAGE_OBJECTS):
        if item.type == pdfium.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = item.get_bounds()
            pictured = pictured or (right - left) * (top - bottom) > page.get_width() * page.get_height() / 3
        elif item.type == pdfium.FPDF_PAGEOBJ_PATH:
            for (x0, y0), (x1, y1) in _segments(item, turns):
                if abs(y1 - y0) < 1 < abs(x1 - x0):
                    across.append(Stroke(y0, min(x0, x1), max(x0, x1)))
                elif abs(x1 - x0) < 1 < abs(y1 - y0):
                    down.append(Stroke(x0, min(y0, y1), max(y0, y1)))
    return PageContent(words, across, down, pictured)


def word_of(glyphs: tuple[Glyph, ...]) -> Word:
    largest = max(glyphs, key=lambda glyph: glyph.size)
    text = "".join(glyph.text for glyph in glyphs)
    top, bottom = largest.baseline - 0.8 * largest.size, largest.baseline + 0.2 * largest.size
    return Word(text, glyphs[0].left, glyphs[-1].right, top, bottom, largest.size, largest.bold, glyphs)


def _turned(x: float, y: float, turns: int) -> Point:
    """From the page's space, where y rises, to that of text at this angle, where y falls."""
    return ((x, -y), (y, x), (-x, y), (-y, -x))[turns]


def _glyphs(text: pypdfium2.PdfTextPage) -> Iterator[Glyph]:
    handle, box, matrix = text.raw, pdfium.FS_RECTF(), pdfium.FS_MATRIX()
    x, y = ctypes.c_double(), ctypes.c_double()
    style: tuple[float, int, bool] | None = None
    owner = None
    for index in range(text.count_chars()):
        code = pdfium.FPDFText_GetUnicode(handle, index)
        if code <= 32 and code != 2 and (code != 32 or pdfium.FPDFText_IsGenerated(handle, index)):
            continue
        drawn_by = bytes(pdfium.FPDFText_GetTextObject(handle, index))
        if drawn_by != owner:
            owner, style = drawn_by, _style(handle, index, matrix)
        if style is None:
            continue
        pdfium.FPDFText_GetLooseCharBox(handle, index, box)
        pdfium.FPDFText_GetCharOrigin(handle, index, x, y)
        size, turns, bold = style
        left, baseline = _turned(x.value, y.value, turns)
        right = (box.right, box.top, -box.left, -box.bottom)[turns]
        yield Glyph(_character(code), left, right, baseline, size, turns, bold)


def _once_each(glyphs: Iterator[Glyph]) -> Iterator[Glyph]:
    """Text is made bold, or given a shadow, by printing it again a hair's breadth away."""
    printed: dict[tuple[str, int, int], list[Glyph]] = {}
    for glyph in glyphs:
        column = int(glyph.left // _BUCKET)
        # The second l of "ll" is a whole width away, however narrow the letter is.
        across, down = min(0.45 * abs(glyph.right - glyph.left), 0.15 * glyph.size), 0.15 * glyph.size
        nearby = (each for step in (-1, 0, 1) for each in printed.get((glyph.text, glyph.turns, column + step), ()))
        if not any(abs(e.left - glyph.left) <= across and abs(e.baseline - glyph.baseline) < down for e in nearby):
            printed.setdefault((glyph.text, glyph.turns, column), []).append(glyph)
            yield glyph


def _character(code: int) -> str:
    if code == 2:  # PDFium's mark for a hyphen at the end of a line.
        return "-"
    if code > 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        return "\ufffd"
    if 0xFB00 <= code <= 0xFB06 or 0x2F00 <= code <= 0x2FDF:  # Ligatures, and radicals drawn for characters.
        return unicodedata.normalize("NFKC", chr(code))
    return " " if chr(code).isspace() else "-" if code == 0xAD else chr(code)


def _style(handle: Any, index: int, matrix: Any) -> tuple[float, int, bool] | None:
    """The size, direction and weight of a character, or None for a slanting watermark."""
    pdfium.FPDFText_GetMatrix(handle, index, matrix)
    quarters = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
    size = abs(pdfium.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
    if abs(quarters - round(quarters)) > 0.1 or not size:
        return None
    name = ctypes.create_string_buffer(128)
    pdfium.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    return size, round(quarters) % 4, b"bold" in name.value.lower()


def _runs(glyphs: list[Glyph]) -> Iterator[tuple[Glyph, ...]]:
    run: list[Glyph] = []
    for glyph in glyphs:
        if run and glyph.text == " " and glyph.right < run[-1].right + 0.05 * glyph.size:
            continue  # Padding that is drawn over the text.
        if run and (glyph.text == " " or not _follows(run[-1], glyph)):
            yield tuple(run)
            run = []
        if glyph.text != " ":
            run.append(glyph)
    if run:
        yield tuple(run)


def _follows(last: Glyph, glyph: Glyph) -> bool:
    near = last.left - 0.01 <= glyph.left < last.right + _LETTER_GAP * glyph.size
    # A footnote mark is raised, and would otherwise become one more digit of the number before it.
    return near and glyph.turns == last.turns and abs(glyph.baseline - last.baseline) < 0.2 * last.size


def _word(run: tuple[Glyph, ...], turns: int) -> Word:
    word = word_of(run)
    if run[0].turns == turns:
        return word
    # Each turn is its own inverse, so this leads back to the page and on to its main direction.
    corners = [
        _turned(*_turned(x, y, run[0].turns), turns) for x, y in ((word.left, word.top), (word.right, word.bottom))
    ]
    (left, right), (top, bottom) = (sorted(pair) for pair in zip(*corners, strict=True))
    return Word(word.text, left, right, top, bottom, word.size, word.bold)


def _segments(path: pypdfium2.PdfObject, turns: int) -> Iterator[tuple[Point, Point]]:
    """The straight pieces of an outline, and the middle line of each thin filled box. Shading has none."""
    fill, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(path.raw, fill, stroked)
    for points in _outlines(path, turns):
        xs, ys = zip(*points, strict=True)
        left, right, top, bottom = min(xs), max(xs), min(ys), max(ys)
        if bottom - top < _THIN <= right - left:
            yield (left, (top + bottom) / 2), (right, (top + bottom) / 2)
        elif right - left < _THIN <= bottom - top:
            yield ((left + right) / 2, top), ((left + right) / 2, bottom)
        elif stroked.value:
            yield from pairwise(points)


def _outlines(path: pypdfium2.PdfObject, turns: int) -> Iterator[list[Point]]:
    matrix, outer = path.get_matrix(), path.container
    while outer is not None:
        matrix, outer = matrix.multiply(outer.get_matrix()), outer.container
    x, y = ctypes.c_float(), ctypes.c_float()
    points: list[Point] = []
    for index in range(pdfium.FPDFPath_CountSegments(path.raw)):
        segment = pdfium.FPDFPath_GetPathSegment(path.raw, index)
        if points and pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_MOVETO:
            yield points
            points = []
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        page_x, page_y = matrix.on_point(x.value, y.value)
        points.append(_turned(page_x, page_y, turns))
    if points:
        yield points
