"""A site's page as the Draft page shows it: with its own look, and unable to run or load anything.

It is written afresh from the parsed page. Its header and its frame's sandbox each forbid scripts and requests as well.
"""

import re
from collections.abc import Sequence

from markupsafe import Markup

from gleanwell.agents.tools.spots import numbers_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.quality.reporting.rewriting import Tag, rewritten

POLICY = "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'self'"

_LEFT_OUT = frozenset(
    """script noscript template head link meta base title iframe frame frameset object embed applet svg math canvas
    audio video source track portal style textarea select xmp plaintext noembed noframes""".split()
)
_STAND_INS = {"html": "div", "form": "div", "dialog": "div", "input": "button", "img": "span", "details": "div"}
_ATTRIBUTES = frozenset("class id style colspan rowspan title lang dir align width bgcolor color role".split())
_TAG = re.compile(r"[a-z][a-z0-9-]*")
# A page past this many elements is cut, since a browser would take long over it.
_MOST_ELEMENTS = 30_000


def styles_of(page: Page, sheets: Sequence[str]) -> Markup:
    """In CSS, an escape means the same as its character, and cannot end the element."""
    own = [style.text or "" for style in page.html.iter("style")]
    return Markup("".join(f"<style>{css.replace('<', chr(92) + '3c ')}</style>" for css in (*sheets, *own)))


def body_of(page: Page) -> Markup:
    body, spots = next(page.html.iter("body"), page.html), numbers_of(page)
    return rewritten(body, lambda element: _tag_for(element, spots[element], is_top=element is body))


def _tag_for(element: Element, spot: str, *, is_top: bool) -> Tag | None:
    own = str(element.tag)
    is_field = own == "input" and element.get("type") not in ("submit", "button")
    if own in _LEFT_OUT or is_field or int(spot) > _MOST_ELEMENTS:
        return None
    name = _STAND_INS.get(own, own if _TAG.fullmatch(own) else "span")
    text = {"img": f"▨ {element.get('alt', '')}"[:40], "input": element.get("value", "")}.get(own, element.text or "")
    return Tag("div" if name == "body" and not is_top else name, _attributes(element, spot, bool(text.strip())), text)


def _attributes(node: Element, spot: str, has_text: bool) -> dict[str, str]:
    kept = {str(name): str(value) for name, value in node.attrib.items() if name in _ATTRIBUTES} | {"data-spot": spot}
    if has_text or any((child.tail or "").strip() for child in node):
        kept["tabindex"] = "0"
    if node.tag in ("a", "img"):
        kept["data-was"] = str(node.tag)
    return kept
