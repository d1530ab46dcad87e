"""Divides one page into its tables and the text around them."""

import re
from dataclasses import dataclass

from gleanwell.extraction.files.pdf.block import Block, Extent, overlap
from gleanwell.extraction.files.pdf.frames import frames, joined
from gleanwell.extraction.files.pdf.lines import CAPTION, Line, lines_of, without_leaders
from gleanwell.extraction.files.pdf.page_content import PageContent
from gleanwell.extraction.files.pdf.regions import flows, regions
from gleanwell.extraction.files.pdf.ruled import read_ruled
from gleanwell.extraction.files.pdf.unruled import read_unruled

# A caption, its second line, a subtitle and a note on units.
_TITLE_LINES = 4
_PAGE_NUMBER = re.compile(
    r"\bpage\s*\|?\s*\d+(\s*(of|/)\s*\d+)?\s*$|^page \d+\b|第\s*\d+\s*页|^[-–—\s]*\d+[-–—\s]*$", re.I
)


@dataclass(frozen=True, slots=True)
class Layout:
    blocks: list[Block]
    text: str
    pieces: list[list[str]]
    """The separate texts of each line or ruled row, from which labelled values are read."""


def lay_out(drawn: PageContent, place: str, earlier: list[Extent]) -> Layout:
    words = without_leaders(drawn.words)
    text = "\n".join(line.text for flow in flows(lines_of(words)) for line in flow)
    rules = joined(drawn.across)
    blocks: list[Block] = []
    for frame in frames(rules, joined(drawn.down)):
        if block := read_ruled(frame, words, place):
            blocks.append(block)
            words = [word for word in words if not frame.locate(word.x, word.y)]
    lines = _without_page_number(lines_of(words))
    pieces = [(line.y, [phrase.text for phrase in line.phrases]) for line in lines]
    pieces += [(block.top, [str(cell) for _, cell in row.own()]) for block in blocks for row in block.grid.rows]
    for region in (region for flow in flows(lines) for region in regions(flow)):
        if block := read_unruled(region, rules, place, earlier):
            blocks.append(block)
    blocks.sort(key=lambda block: (round(block.top), block.columns[0]))
    for block in blocks:
        _caption(block, blocks, lines)
    return Layout(blocks, text, [texts for _, texts in sorted(pieces, key=lambda piece: piece[0])])


def _without_page_number(lines: list[Line]) -> list[Line]:
    edges = {0, len(lines) - 1}
    return [line for index, line in enumerate(lines) if index not in edges or not _PAGE_NUMBER.search(line.text)]


def _caption(block: Block, blocks: list[Block], lines: list[Line]) -> None:
    width = (block.columns[0][0], block.columns[-1][1])
    beside = [other for other in blocks if overlap(width, (other.columns[0][0], other.columns[-1][1])) > 0]
    ceiling = max((other.bottom for other in beside if other.bottom <= block.top + 1), default=float("-inf"))
    above = [line for line in lines if ceiling < line.y < block.top][-_TITLE_LINES:]
    start = max((index for index, line in enumerate(above) if CAPTION.match(line.text)), default=None)
    below = next((line for line in lines if 0 < line.y - block.bottom < 2.5 * line.size), None)
    heads_next = below and any(0 < other.top - below.y < 4 * below.size for other in beside)
    if start is not None:
        above, name = above[start:], above[start].text
    elif below and CAPTION.match(below.text) and not heads_next:
        name = below.text
    else:
        name = max(reversed(above), key=lambda line: (round(line.size), line.bold)).text if above else ""
    block.grid.name, block.grid.title = name, [line.text for line in above]
