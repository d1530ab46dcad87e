"""Text to a tree: HTML, XML and JSON, each forgiving what real sites send and refusing what is cut short."""

import json
import re
import threading
from html.entities import name2codepoint
from typing import Any

from lxml import etree

from gleanwell.schemas.errors import Unreadable

Element = etree._Element

_EARLY_END = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)
# An end tag this close to the end of the text has no content after it.
_TAIL = 32
_BODY_STARTS = frozenset("article aside details figure footer header main nav section time".split())
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")
_DECLARATION = re.compile(r"^\s*<\?xml[^>]*\?>")
_AMPERSAND = re.compile(r"(<!\[CDATA\[.*?\]\]>)|&(?:(\w+);)?(?!#)", re.DOTALL)
_WRAPPED_JSON = re.compile(r"[=(']\s*(?=[\[{])")
_parsers = threading.local()


def parse_html(text: str) -> Element:
    if not hasattr(_parsers, "html"):
        _parsers.html = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True, collect_ids=False)
    if "\x00" in text:
        text = text.replace("\x00", "")
    if _EARLY_END.search(text, 0, max(len(text) - _TAIL, 0)):
        text = _EARLY_END.sub("", text)
    root = etree.fromstring(text.encode("utf-8", "replace"), _parsers.html)
    if any("Excessive depth" in error.message for error in _parsers.html.error_log):
        raise Unreadable("The page nests its elements more than 2,048 deep.", "Ask the site for a feed or a file.")
    if root is None:
        return etree.fromstring("<html><body/></html>")
    if len(root) and root[0].tag == "head":
        _open_body(root)
    return root


def _open_body(root: Element) -> None:
    """`<body>` may be left out. libxml2 then keeps the tags that HTML 4 did not have, such as `<main>`, in the head."""
    start = next((element for element in root[0] if element.tag in _BODY_STARTS), None)
    if start is not None:
        body = root.find("body")
        body = etree.SubElement(root, "body") if body is None else body
        strays = [start, *start.itersiblings()]
        strays[-1].tail, body.text = (strays[-1].tail or "") + (body.text or ""), None
        body[:0] = strays


def parse_xml(text: str) -> Element:
    """Entities that the document declares are never resolved, and namespaces are dropped from names."""
    text = _AMPERSAND.sub(_mend_entity, _CONTROL.sub("", _DECLARATION.sub("", text.lstrip("\ufeff"))))
    parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
    try:
        root = etree.fromstring(text.strip().encode("utf-8", "replace"), parser)
    except etree.XMLSyntaxError as error:
        raise Unreadable(f"The reply is not well-formed XML: {error.msg}.", "Check the address.") from None
    for element in root.iter(etree.Element):
        element.tag = element.tag.rpartition("}")[2]
        for name in [str(name) for name in element.attrib if "}" in str(name)]:
            element.set(name.rpartition("}")[2], element.attrib.pop(name, ""))
    return root


def _mend_entity(found: re.Match[str]) -> str:
    cdata, name = found.groups()
    if cdata or name == "apos":
        return found[0]
    if name in name2codepoint:
        return f"&#{name2codepoint[name]};"
    return "&amp;" + found[0][1:]


def parse_json(text: str) -> Any:
    """JSON, JSON Lines, or JSON inside a callback or an assignment."""
    text = text.strip()
    decoder = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
    try:
        if text[:1] not in ("[", "{"):
            wrapped = _WRAPPED_JSON.search(text, 0, 200) if text[:1] != "<" else None
            return decoder.raw_decode(text, wrapped.end())[0] if wrapped else decoder.decode(text)
        value, end = decoder.raw_decode(text)
        if text[end:].strip("; \r\n"):
            return [decoder.decode(line) for line in text.split("\n") if line.strip()]
    except RecursionError:
        raise Unreadable("The JSON is nested too deeply to read.", "Ask the site for flatter data.") from None
    except ValueError as error:
        raise Unreadable(f"The reply is not valid JSON: {error}.", "Check the address.") from None
    return value
