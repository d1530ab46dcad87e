"""The selectors by which an element can be found inside a record."""

import re
from itertools import islice

from gleanwell.agents.candidates.markup import (
    BY_POSITION,
    BY_TAG,
    GENERATED,
    NAMED,
    Selector,
    link_marks,
    nth_step,
    own_selectors,
    quoted,
    tag_of,
)
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import select
from gleanwell.extraction.text import HEADINGS, text_of


def selectors_for(element: Element, anchors: dict[Element, str], taken: set[str]) -> list[Selector]:
    """`anchors` has the selector of each element that was met before, and `taken` those that find such an element."""
    parent, own = element.getparent(), own_selectors(element)
    options = _by_names(element, own, anchors)
    fresh = sorted((option for option in options if option[0] not in taken), key=lambda option: -option[1])
    taken.update(selector for selector, _ in options)
    if parent not in anchors or parent is None:
        return fresh[:2]
    path, is_own = f"{anchors[parent]} > {_step_to(element)}", bool(fresh) and fresh[0][0] in dict(own)
    anchors[element] = fresh[0][0] if is_own else path
    found = fresh[:3] if is_own and fresh[0][1] > 0.8 else [*fresh[:3], (path, BY_POSITION)]
    return found + (_of_link(element, anchors[parent]) if element.tag == "a" else [])


def _by_names(element: Element, own: list[Selector], anchors: dict[Element, str]) -> list[Selector]:
    """By its own names, its tag and its address, and by those inside a named box around it."""
    tag = tag_of(element)
    marked = [f"a[href*={quoted(mark)}]" for mark in link_marks(element.get("href", ""))] if tag == "a" else []
    options = [*own, (tag, BY_TAG), *((selector, BY_TAG + 0.05) for selector in marked)]
    lasts = [own[0][0]] if own else [*(selector for selector in marked if '/"' in selector), tag]
    for ancestor in islice(element.iterancestors(), 3):
        if anchors.get(ancestor, ":scope") == ":scope":
            break
        options += [(f"{box} {last}", sturdiness - 0.05) for box, sturdiness in _as_box(ancestor) for last in lasts]
    return options


def _as_box(element: Element) -> list[Selector]:
    own = own_selectors(element)[:2]
    is_telling = element.tag in ("article", "main") or (not own and element.tag in (*HEADINGS, "address"))
    return own + [(element.tag, NAMED + 0.01 if own else BY_TAG)] * is_telling


def _has_twin(element: Element, preceding: bool) -> bool:
    return next(element.itersiblings(element.tag, preceding=preceding), None) is not None


def _step_to(element: Element) -> str:
    is_alone = not _has_twin(element, True) and not _has_twin(element, False)
    return tag_of(element) if is_alone and tag_of(element) != "*" else nth_step(element)


def _of_link(link: Element, parent: str) -> list[Selector]:
    """The last of several links, and one with a short text of its own, can be told by that."""
    found = [(f"{parent} > a:last-of-type", BY_POSITION)] * (_has_twin(link, True) and not _has_twin(link, False))
    if 2 < len(text := text_of(link)) < 25 and not re.search(r"\d", text):
        found.append((f"a:contains({quoted(text)})", GENERATED))
    return found


def unique_selectors(element: Element, root: Element) -> list[Selector]:
    """Selectors that find this element first in the whole page, the sturdiest first."""
    options = [*own_selectors(element), (tag_of(element), BY_TAG)]
    path, inner = "", element
    for ancestor in element.iterancestors():
        path, inner = f" > {nth_step(inner)}{path}", ancestor
        above = own_selectors(ancestor)[:1] or [(ancestor.tag, BY_TAG)] * (ancestor.tag in ("body", "main", "article"))
        for selector, _ in above:
            options += [(f"{selector} {options[0][0]}", BY_TAG), (selector + path, BY_POSITION)]
    return list(islice((option for option in options if select(root, option[0])[:1] == [element]), 2))
