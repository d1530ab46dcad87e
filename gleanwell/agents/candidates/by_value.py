"""Candidates for one known value, found from where it stands. They reach the places that the miners pass over."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from gleanwell.agents.candidates.candidate import Candidate, Name, Trait
from gleanwell.agents.candidates.html_selectors import unique_selectors
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.markup import BY_POSITION, classes, names_of, own_selectors, tag_of
from gleanwell.extraction.dates import mentions
from gleanwell.extraction.matching import WORD
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import About, Css, Join, Match, Rule, XPath

_MOST_PLACES, _MOST_AROUND = 8, 5
_LONG_TEXT = 200
# A value in a script is found again by the key before it.
_KEYED = r"""(?<![\w-])([A-Za-z_][\w-]*)\\?["']?\s*[:=]\s*\[?\\?["']?"""


def candidates_showing(record: Record, value: Value) -> Iterator[Candidate]:
    if record.page.format != "html" or record.data is not None or value is None or value == []:
        return
    if isinstance(value, list):
        yield from _spanning(record, value, " ".join(value))
    elif len(str(value)) > _LONG_TEXT:
        # A copied text may have other quotes and dashes than the page, so it is found by stretches that have none.
        plain = re.findall(r"(?:\w ?){12,30}", str(value)) or [str(value)[:30]]
        yield from _spanning(record, [plain[0], plain[-1]], str(value))
    else:
        yield from islice(_in_markup(record, value), 3 * _MOST_PLACES)
        yield from islice(_in_scripts(record, value), _MOST_PLACES)
        if record.node is None and str(value) in record.page.url:
            yield Candidate(Rule(source=About(fact="url")), record.page.url, [], {"unseen"})


def _holds(text: str, value: Value, record: Record) -> bool:
    if isinstance(value, int | float):
        digits = re.sub(r"\D", "", str(value).removesuffix(".0"))
        return len(text) < _LONG_TEXT and any(
            re.sub(r"\D", "", n).rstrip("0") == digits.rstrip("0") for n in re.findall(r"\d[\d.,\s]*", text)
        )
    if re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)):
        found = mentions(text[:_LONG_TEXT], record.page.now, record.page.language)
        return any(str(value) in map(str, each.readings.values()) for each in found)
    return fold(str(value)) in fold(text)


def _innermost(record: Record, value: Value) -> list[Element]:
    """The elements that show the value and have no child that does, those outside the site's frame first."""
    root, layout = record.element, layout_of(record.page.html)
    small = (
        e
        for e in root.iter("*")
        if layout.length.get(e, int(root is not record.page.html)) in range(1, 30 * _LONG_TEXT)
    )
    holders = [element for element in small if _holds("".join(map(str, element.itertext())), value, record)]
    parents = {element.getparent() for element in holders}
    return sorted((e for e in holders if e not in parents), key=lambda e: e in layout.framed)[:_MOST_PLACES]


def _selectors(element: Element, record: Record) -> list[tuple[str, float]]:
    return [(":scope", BY_POSITION)] if element is record.element else unique_selectors(element, record.element)


def _in_markup(record: Record, value: Value) -> Iterator[Candidate]:
    places: list[tuple[Element, str | None]] = [(element, None) for element in _innermost(record, value)]
    attributes = (found for found in xpath(record.element, "descendant-or-self::*/@*") if found.attrname != "class")
    held = (found for found in attributes if len(found) < 10 * _LONG_TEXT and _holds(found, value, record))
    places += [(found.getparent(), found.attrname) for found in islice(held, _MOST_PLACES)]
    for element, attribute in places:
        seen = element.get(attribute, "") if attribute else text_of(element)
        traits: set[Trait] = {"unseen"} if attribute else set()
        for selector, sturdiness in _selectors(element, record):
            yield Candidate(
                Rule(source=Css(selector=selector, attribute=attribute)), seen, names_of(element), traits, sturdiness
            )


def _in_scripts(record: Record, value: Value) -> Iterator[Candidate]:
    spellings = "|".join(map(re.escape, {str(value), json.dumps(value).strip('"')}))
    for script in record.element.iter("script"):
        for found in islice(re.finditer(rf"(?:{spellings})(?!\d)", script.text or ""), _MOST_PLACES):
            before = found.string[max(found.start() - 60, 0) : found.start()]
            if key := re.search(_KEYED + "$", before):
                step = Match(pattern=rf"(?<![\w-]){re.escape(key[0])}([^\"'\\,;}}\]\n]+)")
                source = XPath(path=f".//script[contains(., '{key[1]}')]/text()", many=True)
                rule = Rule(source=source, steps=[Join(), step])
                yield Candidate(rule, found[0], [Name(key[1], "key")], {"unseen", "script"}, BY_POSITION)


def _spanning(record: Record, pieces: list[str], whole: str) -> Iterator[Candidate]:
    """The boxes around a list's first member or a text's first words, and the like elements inside each."""
    for element in _innermost(record, pieces[0])[:3]:
        lineage = [each for each in (element, *element.iterancestors()) if each is not record.element.getparent()]
        start = next((n for n, each in enumerate(lineage) if fold(pieces[-1]) in fold(text_of(each))), 0)
        for box in lineage[start : start + 2]:
            inner = dict.fromkeys(tag_of(each) for each in lineage[: lineage.index(box)][:_MOST_AROUND])
            for selector, sturdiness in _selectors(box, record)[:1]:
                names, seen = names_of(box), text_of(box)
                yield Candidate(Rule(source=Css(selector=selector)), seen, names, set(), sturdiness)
                yield Candidate(Rule(source=Css(selector=selector), steps=[Join()]), seen, names, set(), sturdiness)
                tails = [f"{axis}{tag}" for tag in inner for axis in (" ", " > ")]
                tails += [f" {each}" for tag in inner for each in _narrowed(box, tag, whole)]
                for tail in tails if selector != ":scope" else ():
                    rule = Rule(source=Css(selector=selector + tail, many=True))
                    yield Candidate(rule, seen, names, set(), sturdiness)


def _narrowed(box: Element, tag: str, whole: str) -> Iterator[str]:
    """Where only some of a box's like elements are in the example: what sets those apart from the others."""
    said = set(WORD.findall(whole.casefold()))
    words = {each: set(WORD.findall(text_of(each).casefold())) for each in box.iterdescendants(tag)}
    inside = [each for each, own in words.items() if own and own <= said]
    outside = [each for each, own in words.items() if not own <= said]
    if not inside or not outside:
        return
    kept, left = ({name for each in side for name in classes(each)} for side in (inside, outside))
    narrowed = tag + "".join(f":not(.{name})" for name in sorted(left - kept)[:3])
    yield from [narrowed] * (narrowed != tag)
    if (before := next(inside[0].itersiblings("*", preceding=True), None)) is not None and before.tag != tag:
        yield f"{tag_of(before)} ~ {narrowed}"
    if (parent := inside[0].getparent()) is not None and parent is not box:
        yield from (f"{own} > {narrowed}" for own, _ in own_selectors(parent)[:1])
