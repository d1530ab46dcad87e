"""Everything that a record says, text by text, whether or not the config reads it."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

from gleanwell.extraction.labels import LONGEST_LABEL
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import SILENT, fold, one_line

# A record with more pieces than this is a whole long page, and its fields stand near the top.
_MOST_TEXTS = 1500
_VALUE_ATTRIBUTES = ("href", "src", "datetime", "content", "title", "alt")
LABEL_TAGS = ("th", "dt", "label")
AFTER = "~"
"""In a place, what follows this is the label that the text stands after."""
_DIGITS = re.compile(r"\d+")


class RecordText(NamedTuple):
    place: str
    """Where it stands, in words that are the same for every record: a tag and its classes, a key, a header."""
    text: str
    element: Element | None = None

    @property
    def is_attribute(self) -> bool:
        return "@" in self.place


def texts_of(record: Record) -> list[RecordText]:
    page = record.page
    if record.node is None and record.cells is not None:
        return [RecordText(header, str(cell)) for header, cell in record.cells.items() if cell is not None]
    if record.node is None and page.format == "file":
        return [RecordText(label, value) for label, value in page.file.labels.items()]
    if record.data is not None or (record.node is None and page.format == "json"):
        found = _json_texts(page.json if record.data is None else record.data, "")
    else:
        found = element_texts(record.element, page)
    return list(islice(found, _MOST_TEXTS))


def element_texts(root: Element, page: Page) -> Iterator[RecordText]:
    """The texts in the order of reading, and then the attributes that hold values."""
    return chain(_shown_texts(root), _attribute_texts(root, page))


def _shown_texts(root: Element) -> Iterator[RecordText]:
    label = ""
    for node in xpath(root, ".//text()[normalize-space()]"):
        holder = node.getparent().getparent() if node.is_tail else node.getparent()
        if holder is not None and holder.tag not in SILENT and (text := one_line(node)):
            yield RecordText(place_of(holder, root) + label, text, holder)
            is_label = len(text) < LONGEST_LABEL and (holder.tag in LABEL_TAGS or text.endswith((":", "：")))
            label = f"{AFTER}{fold(_DIGITS.sub('', text))}" if is_label else ""


def _attribute_texts(root: Element, page: Page) -> Iterator[RecordText]:
    for element in root.iter():
        for name in map(str, element.keys() if isinstance(element.tag, str) else ()):
            value = element.get(name, "")
            if value.strip() and (name in _VALUE_ATTRIBUTES or name.startswith("data-")):
                said = page.absolute(value) if name in ("href", "src") else one_line(value)
                if said:
                    yield RecordText(f"{place_of(element, root)}@{name}", said, element)


def classes_of(element: Element) -> str:
    return ".".join(sorted(_DIGITS.sub("", element.get("class", "")).split()))


def place_of(element: Element, root: Element) -> str:
    if element is root:
        return ""
    own = f"{element.tag}.{classes_of(element)}"
    parent = element.getparent()
    return own if parent is None or parent is root else f"{parent.tag}.{classes_of(parent)} {own}"


def _json_texts(data: Any, path: str) -> Iterator[RecordText]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _json_texts(value, f"{path}.{key}" if path else str(key))
    elif isinstance(data, list):
        for index, value in enumerate(data):
            yield from _json_texts(value, f"{path}[]" if path else f"[{index}]")
    elif data is not None and data != "":
        yield RecordText(path, str(data))
