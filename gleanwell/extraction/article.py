"""The paragraphs of an article, without its furniture."""

from functools import cache

from gleanwell.extraction.cues import cue
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.text import is_unseen, lines_of

_FURNITURE_TAGS = frozenset(
    ["aside", "nav", "form", "button", "figcaption", "footer", "header", "h1", "video", "audio"]
)
# A block that is nearly all link text leads elsewhere, and is not part of the story.
_LINK_SHARE = 0.8


def paragraphs(container: Element) -> list[str]:
    whole = cache(lambda: _length(container))

    def is_furniture(element: Element) -> bool:
        if element.tag in _FURNITURE_TAGS or is_unseen(element):
            return True
        if not element.attrib and element.tag not in ("div", "ul"):
            return False
        if element.get("hidden") is not None or "display:none" in element.get("style", "").replace(" ", ""):
            return True
        named = cue("furniture").search(f"{element.get('class', '')} {element.get('id', '')}")
        if named and element.tag not in ("a", "span"):
            return _length(element) < whole() / 2
        if element.tag not in ("div", "ul", "section"):
            return False
        return sum(map(_length, element.iter("a"))) > _LINK_SHARE * _length(element)

    return lines_of(container, is_furniture)


def _length(element: Element) -> int:
    return sum(len(text.strip()) for text in element.itertext())
