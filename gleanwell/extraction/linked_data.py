"""The JSON-LD items of a page, from blocks as untidy as sites really write them."""

import re
from contextlib import suppress
from typing import Any

from gleanwell.extraction.parsing import Element, parse_json
from gleanwell.schemas.errors import Unreadable

Item = dict[str, Any]

_WRAPPER = re.compile(r"^(?:\s|<!--|//|/\*|\*/|<!\[CDATA\[)+")
_LAST_COMMA = re.compile(r'("(?:[^"\\]|\\.)*")|,\s*(?=[\]}])')


def linked_items(root: Element) -> dict[str, Item]:
    """The first item of each type. A reference by `@id` is replaced by the item that it names."""
    items: list[Item] = []
    for script in root.iter("script"):
        if "ld+json" in script.get("type", ""):
            # One broken block is common, and says nothing about the others.
            with suppress(Unreadable):
                _gather(parse_json(_tidied(script.text or "")), items)
    by_id = {item["@id"]: item for item in items if isinstance(item.get("@id"), str) and len(item) > 1}
    first: dict[str, Item] = {}
    for item in items:
        types = item.get("@type", [])
        for name in types if isinstance(types, list) else [types]:
            if (short := re.split("[/:]", str(name))[-1]) not in first:
                first[short] = {key: _resolved(value, by_id) for key, value in item.items()}
            first.setdefault(str(name), first[short])
    return first


def _tidied(text: str) -> str:
    text = _WRAPPER.sub("", text)
    text = re.sub(r"\]\]>[\s*/]*$", "", text)
    text = text[: max(text.rfind("}"), text.rfind("]")) + 1]
    return _LAST_COMMA.sub(r"\1", text) if re.search(r",\s*[\]}]", text) else text


def _gather(data: Any, items: list[Item]) -> None:
    if isinstance(data, list):
        for member in data:
            _gather(member, items)
    elif isinstance(data, dict):
        items.append(data)
        _gather([data.get("@graph"), data.get("mainEntity")], items)


def _resolved(value: Any, by_id: dict[str, Item]) -> Any:
    if isinstance(value, list):
        return [_resolved(member, by_id) for member in value]
    if isinstance(value, dict) and isinstance(value.get("@id"), str):
        return by_id.get(value["@id"], {}) | value
    return value
