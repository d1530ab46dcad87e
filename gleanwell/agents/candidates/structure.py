"""A fingerprint of how a page is built, which stays the same while only its rows change."""

import hashlib
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from gleanwell.agents.candidates.markup import classes
from gleanwell.extraction.dates import mentions, possible_orders
from gleanwell.extraction.page import Page
from gleanwell.extraction.text import SILENT, one_line


@lru_cache(64)
def structure_of(page: Page) -> str:
    """It covers where dates and numbers stand and the order of dates, so that a swap is another structure."""
    match page.format:
        case "json":
            parts = set(_json_parts(page.json, "", page))
        case "file":
            parts = {"|".join(table.headers) for table in page.file.tables} | set(page.file.labels)
        case _:
            parts = set(_markup_parts(page))
    orders = possible_orders(
        re.findall(r"\b\d\d?[/.]\d\d?[/.]\d{4}\b", page.text if page.format != "file" else ""), page.now
    )
    return hashlib.sha256(repr((sorted(parts), orders)).encode()).hexdigest()[:16]


def _form(text: str, page: Page) -> str:
    if len(text) < 40 and next(mentions(text, page.now), None):
        return "date"
    return "number" if re.fullmatch(r"\W*\d[\d\W]*", text) else "text" if text else ""


def _markup_parts(page: Page) -> Iterator[str]:
    for element in (page.xml if page.format == "xml" else page.html).iter():
        parent = element.getparent()
        if parent is not None and element.tag not in SILENT and element.tag != "a":
            text, before = one_line(element.text or ""), element.getprevious()
            said = text if element.tag == "th" else _form(text, page)
            name = re.sub(r"\d+", "", "".join(classes(element)[:1]))
            yield f"{parent.tag}>{'' if before is None else before.tag}+{element.tag}.{name}:{said}"


def _json_parts(data: Any, path: str, page: Page) -> Iterator[str]:
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _json_parts(value, f"{path}.{re.sub(r'[0-9]+', '', key)}", page)
    elif isinstance(data, list):
        for value in data:
            yield from _json_parts(value, path + "[]", page)
    elif data is not None:
        yield f"{path}:{_form(str(data), page)}"
