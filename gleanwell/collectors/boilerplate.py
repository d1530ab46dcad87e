"""Skips the menus that a site repeats on every detail page, which are most of what there is to parse."""

import re
from collections.abc import Iterator

from gleanwell.collectors.harvest import Harvest, Setting, harvest_page
from gleanwell.extraction.page import Page
from gleanwell.extraction.pagers import leads_to_page
from gleanwell.extraction.records import Record
from gleanwell.extraction.sources import look
from gleanwell.schemas.config import DetailStage
from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.rules import About, Constant, Rule, Source

_EDGE = re.compile(r"<(/?)(header|nav|aside|footer)\b[^<>]*>")
# A shorter block costs more to look for than to parse.
_SHORTEST_BLOCK = 1000
# One page in this many is read both ways. That checks the blocks, and finds those of another part of the site.
CHECK_EVERY = 100
# Stands in for a block's content. A value that takes it in was read across the block.
_GAP = "\x7f\x7f"


class DetailReader:
    """Gives what `harvest` would. Only a block that is the same to the letter, and that no rule reads, is skipped."""

    def __init__(self, stage: DetailStage, setting: Setting) -> None:
        self._stage, self._setting = stage, setting
        self._sources = [source for rule in stage.fields.values() for source in _sources_of(rule)]
        self._seen: set[str] = set()
        self._blocks: list[str] = []
        self._pages = self._wasted = 0

    def harvest(self, request: Request, document: Document) -> Harvest:
        page = Page(document, self._stage.encoding, self._setting.timezone)
        self._pages += 1
        if page.format != "html":
            return self._read(request, page)
        if self._pages % CHECK_EVERY in (1, 2):
            return self._learn(request, page)
        return self._without_blocks(request, page) or self._read(request, page)

    def _read(self, request: Request, page: Page) -> Harvest:
        return harvest_page(self._stage, request, page, self._setting)

    def _without_blocks(self, request: Request, page: Page) -> Harvest | None:
        """None where the whole page has to be read, as it has whenever a value is missing."""
        if not self._blocks or self._wasted > CHECK_EVERY / 4:
            return None
        text = page.text
        for block in self._blocks:
            text = _emptied(text, block)
        if text is page.text:
            return None
        crop = self._read(request, page.with_markup(text))
        values = [value for row in crop.rows for value in row.values.values()]
        if crop.wall or not values or any(value is None or _GAP in str(value) for value in values):
            self._wasted += 1
            return None
        return crop

    def _learn(self, request: Request, page: Page) -> Harvest:
        whole = self._read(request, page)
        earlier, self._seen = self._seen, set(_blocks_in(page.text))
        known, self._wasted = self._blocks, 0
        self._blocks = [each for each in self._seen & earlier if each in known or self._is_unread(each, page)]
        if self._without_blocks(request, page) != whole:
            self._blocks = []
        return whole

    def _is_unread(self, block: str, page: Page) -> bool:
        """No source finds anything in it, and it holds nothing that bears on the rest of a page."""
        alone = page.with_markup(block)
        if next(alone.html.iter("style", "base"), None) is not None:
            return False
        if any(leads_to_page(link, 2) for link in alone.html.iter("a")):
            return False
        found = (look(source, Record(alone)) for source in self._sources)
        return all(value is False or value in (None, "", []) for value in found)


def _sources_of(rule: Rule) -> Iterator[Source]:
    if not isinstance(rule.source, About | Constant):
        yield rule.source
    if rule.sign:
        yield rule.sign.source
    if rule.otherwise:
        yield from _sources_of(rule.otherwise)


def _blocks_in(text: str) -> Iterator[str]:
    """The outermost headers, menus, side bars and footers, as they are written."""
    start = depth = 0
    for edge in _EDGE.finditer(text):
        if not edge[1]:
            start, depth = start if depth else edge.start(), depth + 1
        elif depth:
            depth -= 1
            if not depth and edge.end() - start >= _SHORTEST_BLOCK:
                yield text[start : edge.end()]


def _emptied(text: str, block: str) -> str:
    """The block's own tags stay, so that its siblings keep their places."""
    opening = block.index(">") + 1
    start = text.find(block[: opening + 80])
    if start < 0 or not text.startswith(block, start):
        return text
    return text[: start + opening] + _GAP + text[start + block.rindex("<") :]
