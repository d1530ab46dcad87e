"""Candidates for the values that stand beside a label in HTML."""

import re
from collections.abc import Iterator
from itertools import islice

from gleanwell.agents.candidates.candidate import Candidate, Name
from gleanwell.agents.candidates.layout import Layout
from gleanwell.extraction.labels import LABEL, LONGEST_LABEL, beside
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.text import one_line, text_of
from gleanwell.schemas.rules import Labelled, Rule

# Each label is a search of the whole page. Past so many, only those that are marked as labels are tried.
_MOST_TRIED = 120
FIGURE = re.compile(r"(?<![\w-])\d")
"""A text with a figure of its own, such as "4 beds", is a value and no name."""


def labels_in(scope: Element, layout: Layout) -> Iterator[tuple[Element, str, bool]]:
    """Each text that may be a label, and whether it is marked as one by a colon or by its tag."""
    for element in (each for each in scope.iter() if each in layout.length):
        yield from ((element, label, True) for label in _before_colons(element))
        if _may_be_a_label(element, text := one_line(element.text or ""), layout):
            marked = _is_marked(element)
            if marked or not (FIGURE.match(text) or _follows_its_value(element, layout)):
                yield element, text, marked


def _before_colons(element: Element) -> Iterator[str]:
    for text in (element.text, *(child.tail for child in element)):
        if text and (":" in text or "：" in text) and len(text) < 300:
            yield from (found[1].strip() for found in LABEL.finditer(one_line(text)))


def _may_be_a_label(element: Element, text: str, layout: Layout) -> bool:
    """A few words that are all of their element, and no sentence."""
    if not 1 < len(text) <= LONGEST_LABEL or len(text) < layout.length[element] - 1:
        return False
    is_wording = bool(re.search(r"[^\W\d]{2}", text)) and not re.search("[:：，。？?！]", text)
    return is_wording and len(text.split()) <= 4 and element.tag not in ("a", "button", "h1", "li")


def _is_marked(element: Element) -> bool:
    has_colon = (element.tail or "").lstrip()[:1] in (":", "：")
    return has_colon or any(
        each.tag in ("th", "dt", "label") for each in (element, *islice(element.iterancestors(), 1))
    )


def _follows_its_value(element: Element, layout: Layout) -> bool:
    """Whether the text ends a small box that opens with a figure, as "Rooms" does under a 4."""
    box = next((each for each in element.iterancestors() if layout.length.get(each) != layout.length[element]), None)
    if box is None or not 0 < layout.length.get(box, 0) - layout.length[element] <= LONGEST_LABEL / 2:
        return False
    before, _, after = text_of(box).rpartition(text_of(element))
    return not after.strip() and bool(FIGURE.search(before))


def labelled(scope: Element, layout: Layout) -> Iterator[tuple[Element, Candidate]]:
    met: set[str] = set()
    for element, label, marked in labels_in(scope, layout):
        parent = element.getparent()
        is_in_link = parent is not None and layout.linked.get(parent, 0) >= layout.length.get(parent, 0)
        if label in met or (not marked and (element in layout.framed or is_in_link or len(met) > _MOST_TRIED)):
            continue
        met.add(label)
        if not (value := beside(scope, label)):
            continue
        names = [Name(label, "label" if marked or element.tag in ("td", "b", "strong") else "caption")]
        sturdiness = 1.0 if marked else 0.8
        yield element, Candidate(Rule(source=Labelled(label=label)), " ".join(value.lines), names, set(), sturdiness)
        for link in [link for part in value.elements for link in part.iter("a")][:1]:
            source = Labelled(label=label, selector="a", attribute="href")
            yield element, Candidate(Rule(source=source), link.get("href", ""), list(names), {"link"}, sturdiness)
            if text_of(link) != " ".join(value.lines):
                rule = Rule(source=Labelled(label=label, selector="a"))
                yield element, Candidate(rule, text_of(link), list(names), {"link_text", "part"}, sturdiness)
