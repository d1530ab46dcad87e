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
    tag, parent = tag_of(element), element.getparent()
    own = own_selectors(element)
    options = [*own, (tag, BY_TAG)]
    marked = [f"a[href*={quoted(mark)}]" for mark in link_marks(element.get("href", ""))] if tag == "a" else []
    options += [(selector, BY_TAG + 0.05) for selector in marked]
    lasts = [own[0][0]] if own else [*(selector for selector in marked if '/"' in selector), tag]
    for ancestor in list(element.iterancestors())[:3]:
        if ancestor not in anchors or anchors[ancestor] == ":scope":
            break
        above = own_selectors(ancestor)[:2]
        is_telling = ancestor.tag in ("article", "main") or (not above and ancestor.tag in (*HEADINGS, "address"))
        above += [(ancestor.tag, NAMED + 0.01 if above else BY_TAG)] * is_telling
        options += [(f"{selector} {last}", sturdiness - 0.05) for selector, sturdiness in above for last in lasts]
    fresh = sorted((option for option in options if option[0] not in taken), key=lambda option: -option[1])
    taken.update(selector for selector, _ in options)
    if parent not in anchors or parent is None:
        return fresh[:2]
    nth = sum(1 for _ in element.itersiblings(element.tag, preceding=True)) + 1
    alone = nth == 1 and next(element.itersiblings(element.tag), None) is None
    path = f"{anchors[parent]} > {tag if alone and tag != '*' else nth_step(element)}"
    anchors[element] = fresh[0][0] if fresh and fresh[0][0] in dict(own) else path
    found = fresh[:3] if fresh and fresh[0][0] in dict(own) and fresh[0][1] > 0.8 else [*fresh[:3], (path, BY_POSITION)]
    if tag == "a" and nth > 1 and next(element.itersiblings("a"), None) is None:
        found.append((f"{anchors[parent]} > a:last-of-type", BY_POSITION))
    if tag == "a" and 2 < len(text := text_of(element)) < 25 and not re.search(r"\d", text):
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
