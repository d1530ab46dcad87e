"""The value that stands beside a label in HTML."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import BLOCKS, HEADINGS, SILENT, is_unseen, lines_of, one_line, text_of

LABEL = re.compile(
    r"(?:^|(?<=[\s|(（\[【〈《、；。])|(?<=\d[.．)）])(?=[\u4e00-\u9fff]))"
    r"((?:[^\W\d][\w#./&'’()（）-]{0,60}(?: |(?=[\s(（:：]))){1,5}?(?:[(（][^()（）:：]{1,12}[)）])?)\s*(?:：|:(?!//))"
)
"""A label and its colon inside a text."""
LONGEST_LABEL = 40
"""A longer text is a sentence."""

_NEXT_LABEL = re.compile(
    r"\s+[\u4e00-\u9fff]{2,6}(?:（[^（）]{1,8}）)?\s?[:：]|(?<=[a-z\d])\s[A-Z][a-z]{2,}(?: [a-z]+){0,2}:\s|\s[|·•]\s|\|"
)
_COLONS = (":", "：")
_LABEL_TAGS = frozenset({"th", "dt", "label"})
# How far a label may be wrapped before the element beside the wrapper is no longer its value.
_WRAPPERS = 4


@dataclass(frozen=True, slots=True)
class Beside:
    lines: list[str]
    elements: list[Element]
    """Those that the value is made of."""


def beside(scope: Element, label: str) -> Beside | None:
    """None where the label is not there. A label with a colon, or in a label's tag, goes before a bare word."""
    pattern, bare = _pattern(label), None
    for node in xpath(scope, ".//text()[contains(., $word)]", word=_longest_word(label)):
        text = one_line(node)
        found = pattern.search(text)
        holder = node.getparent().getparent() if node.is_tail else node.getparent()
        if not found or holder.tag in SILENT or holder.tag in ("option", "title", "button"):
            continue
        rest = text[found.end() :] + (" " if node[-1].isspace() else "")
        value = _value(node.getparent(), node.is_tail, rest, scope)
        if value is None:
            continue
        if found["colon"] or _is_marked(holder):
            return value
        if bare is None and not xpath(holder, "ancestor-or-self::*[self::nav or self::a]"):
            bare = value
    return bare


def _longest_word(label: str) -> str:
    return max(re.findall(r"[^\s\x00-\x1f\ufffe\uffff]+", label), key=len, default="")


@lru_cache(1024)
def _pattern(label: str) -> re.Pattern[str]:
    words = r"\s*".join(map(re.escape, label.split()))
    edge = r"(?<![A-Za-z] )(?<![A-Za-z])" if label.isascii() else r"(?<![\u4e00-\u9fff])"
    return re.compile(rf"{edge}{words}\s*(?P<colon>[:：])|^{words}$")


def _is_marked(holder: Element) -> bool:
    parent = holder.getparent()
    in_label_tag = holder.tag in _LABEL_TAGS or (parent is not None and parent.tag in _LABEL_TAGS)
    return in_label_tag or (holder.tail or "").lstrip().startswith(_COLONS)


def _value(element: Element, is_tail: bool, rest: str, scope: Element) -> Beside | None:
    text, elements = rest, list[Element]()
    for piece in _onward(element, is_tail, scope):
        started = bool(text.strip(": ：\n\t\r\xa0"))
        if isinstance(piece, str):
            if not started and elements and LABEL.match(one_line(piece)):
                break
            text += piece
        elif is_unseen(piece):
            continue
        elif _is_label(piece) or (started and piece.tag in BLOCKS):
            if not started and piece.tag == "th":
                return None
            break
        elif piece.tag in BLOCKS and piece.tag != "br":
            return _blocks(piece)
        elif elements and _is_another_link(piece, elements[-1]):
            break
        else:
            text += " ".join(lines_of(piece)).join(_edges(piece))
            elements.append(piece)
    line = _NEXT_LABEL.split(" " + one_line(text).lstrip(": ："))[0].strip(
        " )）】]〉》" if rest.strip() and not re.search(r"[(（【\[〈《]", text) else " "
    )
    return Beside([line] if line else [], elements)


def _edges(element: Element) -> list[str]:
    """The white space at either end of an element's text."""
    text = "".join(map(str, element.itertext()))
    return [" " * text[:1].isspace(), " " * text[-1:].isspace()]


def _is_another_link(element: Element, before: Element) -> bool:
    """Several authors are links of one kind. A link of another kind after them, such as "Edit", is not the value."""
    adjacent = element.tag == before.tag == "a" and not (before.tail or "").strip()
    return adjacent and element.get("class", "").split()[:1] != before.get("class", "").split()[:1]


def _onward(element: Element, is_tail: bool, scope: Element) -> Iterator[Element | str]:
    """What follows a text, to the end of its block; then the block beside it, if the label had its own."""
    holder = element.getparent() if is_tail else element
    siblings = element.itersiblings() if is_tail else iter(element)
    for _ in range(_WRAPPERS):
        for sibling in siblings:
            yield sibling
            yield sibling.tail or ""
        if holder is None or holder is scope or holder.tag in ("tr", "li"):
            return
        if holder.tag in BLOCKS:
            following, has_tail = holder.getnext(), bool((holder.tail or "").strip())
            if has_tail or (following is not None and following.tag not in BLOCKS):
                yield holder.makeelement("br", {}, None)
            elif following is not None and holder.tag == following.tag == "p" and not _stands_alone(holder):
                return
        yield holder.tail or ""
        siblings = holder.itersiblings()
        holder = holder.getparent()


def _stands_alone(paragraph: Element) -> bool:
    """An empty `<p>Label:</p>` among paragraphs of the same kind has no value, and must not take the next one."""
    following = paragraph.getnext()
    return following is not None and not LABEL.match(text_of(following))


def _is_label(element: Element) -> bool:
    if element.tag in ("th", "dt"):
        return True
    if element.tag in ("td", "dd"):
        return False
    text = text_of(element)
    found = LABEL.match(text)
    if found and element.tag != "a":
        return found.end() == len(text) or not text.isascii() or bool(len(element) and _is_label(element[0]))
    return bool(text) and (element.tail or "").lstrip().startswith(_COLONS)


def _blocks(first: Element) -> Beside:
    blocks = [] if first.tag in HEADINGS[:2] else [first]
    while blocks and first.tag == "dd" and (following := blocks[-1].getnext()) is not None and following.tag == "dd":
        blocks.append(following)
    return Beside([line for block in blocks for line in lines_of(block)], blocks)
