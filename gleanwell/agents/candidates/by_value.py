"""Candidates for one known value, found from where it stands. They reach the places that the miners pass over."""

import json
import re
from collections.abc import Iterator
from itertools import islice

from gleanwell.agents.candidates.candidate import Candidate, Name, Trait
from gleanwell.agents.candidates.html_selectors import unique_selectors
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.markup import BY_POSITION, names_of, tag_of
from gleanwell.extraction.dates import mentions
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
        yield from _spanning(record, value)
    elif len(str(value)) > _LONG_TEXT:
        words = str(value).split()
        yield from _spanning(record, [" ".join(words[:6])[:30], " ".join(words[-6:])[-30:]])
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


def _spanning(record: Record, pieces: list[str]) -> Iterator[Candidate]:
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
                for every in (
                    f"{selector}{axis}{tag}" for tag in inner for axis in (" ", " > ") if selector != ":scope"
                ):
                    yield Candidate(Rule(source=Css(selector=every, many=True)), seen, names, set(), sturdiness)
