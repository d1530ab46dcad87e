"""The label and the class that stand with a value. A rule that counts positions cannot see them move."""

import re
from collections import Counter
from typing import NamedTuple

from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import select, xpath
from gleanwell.extraction.text import fold, text_of
from gleanwell.quality.record_texts import LABEL_TAGS, RecordText, classes_of
from gleanwell.schemas.rules import Cell, Css, Source, XPath

_LABEL = re.compile(r"([^\W\d][^:：\d]{0,30})[:：](?!//)")


class Marks(NamedTuple):
    """Each is `label TEXT` or `class NAMES`."""

    own: set[str]
    elsewhere: set[str]
    """Those that one other place in the record has."""


def marks_of(source: Source, record: Record, pieces: list[RecordText]) -> Marks | None:
    """None where the value is not read from an HTML element."""
    element = element_of(source, record)
    if element is None:
        return None
    inside = set(element.iter())
    texts = [piece for piece in pieces if not piece.is_attribute]
    headers = _headers(element)
    cell = next(iter(xpath(element, "ancestor-or-self::td[1]")), element)
    label = headers.pop(cell, None) or _label_beside(inside, texts)
    own = {f"label {label}"} if label else set()
    own |= {f"class {classes_of(element)}"} if element.get("class") else set()
    others = Counter(f"label {each}" for each in (*headers.values(), *map(_label, texts)) if each)
    classed = xpath(record.element, ".//*[@class]")[:500]
    others.update(f"class {classes_of(each)}" for each in classed if each not in inside)
    return Marks(own, {mark for mark, count in others.items() if count == 1} - own)


def _label_beside(inside: set[Element], texts: list[RecordText]) -> str | None:
    """The label at the start of the value's first text, or the one that stands alone before it."""
    first = next((index for index, piece in enumerate(texts) if piece.element in inside), None)
    if first is None:
        return None
    return _label(texts[first]) or (_label(texts[first - 1], alone=True) if first else None)


def element_of(source: Source, record: Record) -> Element | None:
    """The element that a value is read from, for the sources that may pick it by position."""
    if record.data is not None or record.page.format != "html":
        return None
    if isinstance(source, Cell):
        found = [(record.cells or {}).get(fold(source.header))]
    elif isinstance(source, Css):
        found = [*select(record.element, source.selector)[:1]]
    elif isinstance(source, XPath):
        found = xpath(record.element, source.path)[:1]
    else:
        return None
    return found[0] if found and isinstance(found[0], Element) else None


def _label(piece: RecordText, alone: bool = False) -> str | None:
    """With `alone`, only a label that has no value of its own after it."""
    if found := (_LABEL.fullmatch if alone else _LABEL.match)(piece.text):
        return fold(found[1])
    is_label = piece.element is not None and piece.element.tag in LABEL_TAGS and len(piece.text) < 40
    return fold(piece.text) if is_label else None


def _headers(element: Element) -> dict[Element, str]:
    """For a cell of a plain table, the header of each cell in its row."""
    cells = xpath(element, "ancestor-or-self::td[1]/../*")
    names = xpath(element, "ancestor::table[1]/descendant::tr[1][not(td) or parent::thead]/*")
    return (
        {cell: fold(text_of(name)) for cell, name in zip(cells, names, strict=True)} if len(cells) == len(names) else {}
    )
