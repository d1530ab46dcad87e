"""A site's page as the Draft page shows it: with its own look, and unable to run or load anything.

It is written afresh from the parsed page. Its header and its frame's sandbox each forbid scripts and requests as well.
"""

import re
from collections.abc import Iterator, Sequence

from markupsafe import Markup, escape

from gleanwell.agents.tools.spots import numbers_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element

POLICY = "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"

_LEFT_OUT = frozenset(
    """script noscript template head link meta base title iframe frame frameset object embed applet svg math canvas
    audio video source track portal style textarea select xmp plaintext noembed noframes""".split()
)
_STAND_INS = {"html": "div", "form": "div", "dialog": "div", "input": "button", "img": "span", "details": "div"}
_VOID = frozenset(["br", "hr", "col", "wbr"])
_ATTRIBUTES = frozenset("class id style colspan rowspan title lang dir align width bgcolor color role".split())
_TAG = re.compile(r"[a-z][a-z0-9-]*")
# A page past this many elements is cut, since a browser would take long over it.
_MOST_ELEMENTS = 30_000


def styles_of(page: Page, sheets: Sequence[str]) -> Markup:
    """In CSS, an escape means the same as its character, and cannot end the element."""
    own = [style.text or "" for style in page.html.iter("style")]
    return Markup("".join(f"<style>{css.replace('<', chr(92) + '3c ')}</style>" for css in (*sheets, *own)))


def body_of(page: Page) -> Markup:
    body = next(page.html.iter("body"), page.html)
    return Markup("".join(_written(body, numbers_of(page))))


def _written(body: Element, spots: dict[Element, str]) -> Iterator[str]:
    pending: list[Element | str] = [body]
    while pending:
        node = pending.pop()
        if isinstance(node, str):
            yield node
            continue
        pending.append("" if node is body else str(escape(node.tail or "")))
        is_hidden_field = node.tag == "input" and node.get("type") not in ("submit", "button")
        if (
            not isinstance(node.tag, str)
            or node.tag in _LEFT_OUT
            or is_hidden_field
            or int(spots[node]) > _MOST_ELEMENTS
        ):
            continue
        tag = _STAND_INS.get(node.tag, node.tag if _TAG.fullmatch(node.tag) else "span")
        tag = "div" if tag == "body" and node is not body else tag
        text = {"img": f"▨ {node.get('alt', '')}"[:40], "input": node.get("value", "")}.get(node.tag, node.text or "")
        yield f"<{tag}{_attributes(node, spots[node], bool(text.strip()))}>{escape(text)}"
        pending += [] if tag in _VOID else [f"</{tag}>", *reversed(node)]


def _attributes(node: Element, spot: str, has_text: bool) -> str:
    kept = {str(name): str(value) for name, value in node.attrib.items() if name in _ATTRIBUTES} | {"data-spot": spot}
    if has_text or any((child.tail or "").strip() for child in node):
        kept["tabindex"] = "0"
    if node.tag in ("a", "img"):
        kept["data-was"] = str(node.tag)
    return "".join(f' {name}="{escape(value)}"' for name, value in kept.items())
