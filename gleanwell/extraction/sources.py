"""A source and a record → what stands there, before any normalising."""

import html
import re
import unicodedata
from typing import Any

from gleanwell.extraction.article import paragraphs
from gleanwell.extraction.labels import beside
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import json_at, select, xpath
from gleanwell.extraction.shown import STRUCK as STRUCK
from gleanwell.extraction.shown import first_shown, shown_text
from gleanwell.extraction.text import fold, is_bold, is_unseen, one_line, text_of
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import (
    About,
    Article,
    Cell,
    Constant,
    Css,
    Exists,
    JsonPath,
    Labelled,
    LinkedData,
    Source,
    XPath,
)

_OUTWARD = ("preceding", "ancestor", "following", "..", "/", "(preceding", "(ancestor")


def look(source: Source, record: Record) -> Value:
    """Text from markup keeps its line breaks here, so that a pattern can pick a line."""
    match source:
        case Css():
            return _matches(select(record.element, source.selector), source, record)
        case XPath():
            found = _by_xpath(source, record)
            return _pick(
                [_content(n, None) if isinstance(n, Element) else one_line(str(n)) for n in found], source.many
            )
        case Cell():
            return _cell(source, record)
        case Labelled():
            return _labelled(source, record)
        case JsonPath():
            return _plain(json_at(_json_of(source, record), source.path))
        case LinkedData():
            return _unescaped(_plain(json_at(record.page.linked_data.get(source.type), source.path)))
        case Article():
            return _article(source, record)
        case About():
            return _fact(source.fact, record.page)
        case Constant():
            return source.value
        case Exists():
            return _exists(source, record)


def _json_of(source: JsonPath, record: Record) -> Any:
    if source.script:
        return record.page.script_data(source.script)
    return record.page.json if record.data is None else record.data


def _article(source: Article, record: Record) -> str:
    containers = select(record.element, source.selector)[: None if source.many else 1]
    return "\n\n".join(text for container in containers for text in paragraphs(container))


def _exists(source: Exists, record: Record) -> bool:
    shown = (element for element in select(record.element, source.selector) if not is_unseen(element))
    return any(not source.text or _says(shown_text(element), source.text) for element in shown)


def _says(text: str, words: str) -> bool:
    """“Renewed” does not say “new”, and nor does “not new”."""
    wanted = r"\s*".join(map(re.escape, fold(words)))
    pattern = rf"(?<![a-zà-ɏ\d])(?<!\bnon[- ])(?<!\bnot )(?<!\bno )(?<![非不无]){wanted}(?![a-zà-ɏ\d])"
    return re.search(pattern, unicodedata.normalize("NFKC", text).casefold()) is not None


def element_of(source: Source, record: Record) -> Element | None:
    """The element that a source takes its one value from, if it takes it from markup."""
    found: list[Any] = []
    if isinstance(source, Css):
        found = _chosen(select(record.element, source.selector), source, record)
    elif isinstance(source, Cell) and isinstance(cell := (record.cells or {}).get(fold(source.header)), Element):
        found = _chosen(select(cell, source.selector) if source.selector else [cell], source, record)
    elif isinstance(source, XPath):
        found = _by_xpath(source, record)
    elif isinstance(source, Labelled) and record.page.format == "html":
        found = value.elements if (value := beside(record.element, source.label)) else []
    return found[0] if len(found) == 1 and isinstance(found[0], Element) else None


def _by_xpath(source: XPath, record: Record) -> list[Any]:
    outward = source.path.startswith(_OUTWARD)
    return xpath(record.anchor if outward and record.anchor is not None else record.element, source.path)


def _pick(texts: list[str], many: bool) -> Value:
    filled = [text for text in texts if text]
    return filled if many else next(iter(filled), None)


def _content(element: Element, attribute: str | None) -> str:
    return element.get(attribute, "").strip() if attribute else shown_text(element)


def _chosen(found: list[Element], source: Css | Cell, record: Record) -> list[Element]:
    if struck := STRUCK.intersection(source.without):
        found = [e for e in found if e.tag not in struck and next(e.iterancestors(*struck), None) is None]
    if source.many:
        return _without_subheadings(found)
    return found[:1] if source.attribute or len(found) < 2 else first_shown(found, record.element)


def _matches(found: list[Element], source: Css | Cell, record: Record) -> Value:
    found = _chosen(found, source, record)
    if not source.without:
        return _pick([_content(element, source.attribute) for element in found], source.many)
    left_out = {inner for element in found for selector in source.without for inner in select(element, selector)}
    return _pick([shown_text(element, left_out) for element in found], source.many)


def _without_subheadings(items: list[Element]) -> list[Element]:
    """In a list, an item that is all bold, among others that are not, heads the ones after it."""
    plain = [item for item in items if item.tag != "li" or not is_bold(item)]
    return plain if 2 * len(plain) > len(items) else items


def _cell(source: Cell, record: Record) -> Value:
    cell = (record.cells or {}).get(fold(source.header))
    if not isinstance(cell, Element):
        return _plain(cell)
    if not (len(cell) or source.selector or source.attribute or source.many or source.without):
        return text_of(cell) or None
    return _matches(select(cell, source.selector) if source.selector else [cell], source, record)


def _labelled(source: Labelled, record: Record) -> Value:
    if record.node is None and record.page.format == "file":
        label = fold(source.label)
        return next((value for name, value in record.page.file.labels.items() if fold(name) == label), None)
    value = beside(record.element, source.label)
    if value is None:
        return None
    if not source.selector:
        return value.lines if source.many else "\n".join(value.lines)
    found = [
        inner
        for element in value.elements
        for inner in ([element] if element.tag == source.selector else select(element, source.selector))
    ]
    return _pick([_content(element, source.attribute) for element in found], source.many)


def _plain(data: Any) -> Value:
    if isinstance(data, list):
        return [str(member).strip() for member in data if isinstance(member, str | int | float)]
    if isinstance(data, str):
        return data.strip()
    return data if isinstance(data, int | float) else None


def _unescaped(value: Value) -> Value:
    """Publishing systems escape the text in JSON-LD as if it were markup."""
    if isinstance(value, list):
        return [html.unescape(member) for member in value]
    return html.unescape(value) if isinstance(value, str) else value


def _fact(fact: str, page: Page) -> Value:
    if fact == "url":
        return page.url
    if fact.startswith("header:"):
        return page.document.headers.get(fact.removeprefix("header:").lower())
    return page.file.text if fact == "text" else page.file.metadata.get(fact)
