"""Candidates for the values inside an HTML element: its descendants' texts and attributes, and labelled values."""

import re
from collections.abc import Iterator, Set
from itertools import islice

from gleanwell.agents.candidates.candidate import Candidate, Name, Trait
from gleanwell.agents.candidates.declared import with_declared
from gleanwell.agents.candidates.html_labels import FIGURE, labelled
from gleanwell.agents.candidates.html_selectors import selectors_for
from gleanwell.agents.candidates.layout import Layout, own_length
from gleanwell.agents.candidates.markup import (
    BY_TAG,
    KEY_ATTRIBUTES,
    classes,
    link_marks,
    names_of,
    own_selectors,
    sign,
    tag_of,
)
from gleanwell.extraction.labels import LONGEST_LABEL
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.shown import is_struck
from gleanwell.extraction.text import BLOCKS, HEADINGS, is_unseen, lines_of, one_line, text_of
from gleanwell.schemas.rules import Css, FileName, Join, Match, Rule

_LAZY_SOURCES = ("data-src", "data-original", "data-lazy-src", "data-lazy", "data-url", "data-echo", "file")
_EMPHASIS = ("b", "strong", "dt", "th")
# A longer text is an article or a whole section, not one value.
_LONGEST_VALUE, _LONGEST_BOX = 3000, 1200
# In bytes, so that a few Chinese characters count as much as a few words.
_SHORTEST_TITLE = 16
_MOMENT = re.compile(r"(?=.*\d:\d\d)(?:[\d\W]|\b[^\W\d]{1,3}\b)+")
_MOST_LINES = 6
_LONGEST_OPENING = 150
_SHORTEST_MENU = 200
# A calendar leaf sets day, month and year side by side with no space between them.
_LONGEST_DATE = 22
# Names are taken from this many ancestors.
_CONTEXT_DEPTH = 4
_ICON_KEYS = ("class", "alt", "title", "aria-label", "data-testid", "href", "xlink:href")


def candidates_in(scope: Element, layout: Layout, labels_only: bool = False) -> Iterator[tuple[Element, Candidate]]:
    """Each with the element that it reads. A selector belongs to the first element that it matches."""
    taken: set[str] = set()
    anchors: dict[Element, str] = {scope: ":scope"}
    for element in () if labels_only else _worth_reading(scope, layout):
        selectors = [(":scope", BY_TAG)] if element is scope else selectors_for(element, anchors, taken)
        for candidate in _readings(element, scope, layout):
            assert isinstance(candidate.rule.source, Css)
            for selector, sturdiness in selectors:
                if ":contains(" in selector and "link" not in candidate.traits:
                    continue
                source = candidate.rule.source.model_copy(
                    update={"selector": selector + candidate.rule.source.selector}
                )
                rule = Rule(source=source, steps=candidate.rule.steps)
                names, traits = list(candidate.names), set(candidate.traits)
                trust, witness = sturdiness * candidate.sturdiness, (scope, selector, element)
                distance = layout.position.get(element, 0) - layout.position.get(scope, 0)
                yield element, Candidate(rule, candidate.seen, names, traits, trust, 1.0, distance, witness)
    yield from labelled(scope, layout)


def own_readings(row: Element, layout: Layout) -> Iterator[Candidate]:
    """What a table's row has in its own attributes, such as the address that a click on it leads to."""
    for element, candidate in candidates_in(row, layout):
        if element is not row:
            return
        if getattr(candidate.rule.source, "attribute", None):
            yield candidate


def _worth_reading(scope: Element, layout: Layout) -> Iterator[Element]:
    """In a whole page, menus and all but the first of a row of like boxes are left out."""
    if scope.tag != "html":
        yield from (element for element in scope.iter() if element in layout.length or element.tag == "meta")
        return
    yield from (scope, *scope.iter("meta", "link"))
    passed: set[Element | None] = set()
    for element in layout.elements[1:]:
        is_menu = element in layout.framed and layout.linked[element] > max(layout.plain(element), _SHORTEST_MENU)
        if element.getparent() in passed or is_menu or _repeats(element, layout):
            passed.add(element)
        elif element.tag not in ("meta", "link"):
            yield element


def _repeats(element: Element, layout: Layout) -> bool:
    before = list(islice(element.itersiblings(preceding=True), 2))
    alike = len(before) == 2 and all(e.tag == element.tag and classes(e) == classes(element) for e in before)
    linked = layout.linked[element] > 0 and all(layout.linked.get(e) for e in before)
    return (
        alike
        and (linked or element.tag == "p")
        and layout.length[element] < layout.content_length / 10
        and (element.tag != "p" or layout.length[element] > 100)
    )


def _readings(element: Element, scope: Element, layout: Layout) -> Iterator[Candidate]:
    """What can be read from one element. The selectors are filled in afterwards."""
    has_text = 0 < layout.length.get(element, 0) <= _longest(element, scope) and not is_unseen(element)
    has_text = has_text and element.tag not in ("html", "body")
    attributes = list(_attributes(element)) if element.attrib else []
    if not (has_text or attributes or element.get("onclick")):
        return
    names, traits = _names(element, scope, layout), _traits(element, scope, layout)
    if has_text:
        yield from _texts(element, names, traits, layout)
    for attribute in ("onclick", "href") if element.attrib else ():
        if found := (in_script := sign("address_in_script")).search(element.get(attribute, "")):
            rule = Rule(source=Css(selector="", attribute=attribute), steps=[Match(pattern=in_script.pattern)])
            yield Candidate(rule, found[1], names, {"link", *traits & {"heading", "titled"}})
    for attribute, trait, own in attributes:
        is_data = attribute.startswith("data-") and trait == "unseen"
        yield from _of_attribute(element, attribute, trait, own if is_data else [*names, *own], traits)


def _longest(element: Element, scope: Element) -> int:
    """A box with no text of its own is one value only while it is small, and less so where nothing names it."""
    is_box = not own_length(element) and element is not scope and element.tag in BLOCKS
    if not is_box or element.get("itemprop"):
        return _LONGEST_VALUE
    return _LONGEST_BOX if element.attrib else LONGEST_LABEL * 4


def _of_attribute(
    element: Element, attribute: str, trait: Trait, names: list[Name], traits: set[Trait]
) -> Iterator[Candidate]:
    kept = traits & {"heading", "link_text", "titled"} if trait in ("link", "tooltip") else set()
    kept |= {"script"} if attribute.startswith("data-") or element.tag == "input" else traits & {"declared"}
    kept -= {"script"} if trait == "image" else set()
    source, value = Css(selector="", attribute=attribute), element.get(attribute, "").strip()
    yield Candidate(Rule(source=source), value, names, {trait, *kept})
    if trait == "link" and (named := re.search(r"([^/]*\.\w{2,4})(?:$|#)", value)):
        yield Candidate(Rule(source=source, steps=[FileName()]), named[1], [Name("file name", "key")], {"file_name"})


def _texts(element: Element, names: list[Name], traits: set[Trait], layout: Layout) -> Iterator[Candidate]:
    lines = lines_of(element)
    source = Css(selector="")
    yield Candidate(Rule(source=source), " ".join(lines), names, traits | ({"container"} if len(lines) > 1 else set()))
    if 1 < len(lines) <= _MOST_LINES and own_length(element):
        for n, line in enumerate(lines):
            step = Match(pattern=rf"\A(?:.*\n){{{n}}}(.*)" if n else r"\A(.*)")
            yield Candidate(Rule(source=source, steps=[step]), line, names, traits - {"container"} | {"part"}, 0.6)
    inner = [child for child in element if layout.length.get(child) and not is_unseen(child)]
    if len(lines) == 1 < len(inner) <= 4 and len(lines[0]) < _LONGEST_DATE and not own_length(element):
        parts = Rule(source=Css(selector=" > *", many=True), steps=[Join(separator=" ")])
        yield Candidate(parts, " ".join(map(text_of, inner)), names, {"part"})
    if own_length(element) and 0 < len(inner) <= 3 and not any(map(_is_stressed_word, inner)):
        without = sorted({(own_selectors(child) or [(tag_of(child), 0)])[0][0] for child in inner})
        rest = " ".join(lines_of(element, lambda child: child in inner or is_unseen(child)))
        yield Candidate(
            Rule(source=Css(selector="", without=without)), rest, names, traits - {"container"} | {"trimmed"}
        )


def _is_stressed_word(element: Element) -> bool:
    """A word that is set off in the middle of a text, as a search sets off its keyword, belongs to that text."""
    parent = element.getparent()
    before = parent.text if parent is not None and element.getprevious() is None else "-"
    return element.tag in ("em", "mark") or bool(
        element.tag in ("b", "i", "strong") and (before or "").strip() and (element.tail or "").strip()
    )


def _attributes(element: Element) -> Iterator[tuple[str, Trait, list[Name]]]:
    """Each attribute that is worth reading, with what it holds and any names of its own."""
    yield from _addresses(element)
    if element.get("title"):
        yield "title", "tooltip", []
    for attribute in ("datetime", "content", *(["value"] if element.tag in ("data", "meter", "input") else [])):
        if element.get(attribute):
            yield attribute, "unseen", []
    for name, value in element.attrib.items():
        is_data = re.fullmatch(r"data-[a-z_-]+", str(name)) and name not in (*_LAZY_SOURCES, *KEY_ATTRIBUTES)
        if is_data and 0 < len(value) < 200:
            yield str(name), "unseen", [Name(str(name), "markup")]


def _addresses(element: Element) -> Iterator[tuple[str, Trait, list[Name]]]:
    href, is_shown = element.get("href", "").strip(), element.tag != "link" or element.get("rel") == "canonical"
    if href and is_shown and not href.startswith(("#", "javascript")):
        yield "href", "link", _link_names(element)
    if element.tag == "img":
        lazy = next((name for name in _LAZY_SOURCES if element.get(name)), None)
        if lazy or not sign("placeholder").search(element.get("src", "").rpartition("/")[2] or "blank"):
            yield lazy or "src", "image", []
        yield "alt", "tooltip", []
    elif element.get("src"):
        yield "src", "link", [Name(element.get("type", element.tag), "markup")]


def _link_names(link: Element) -> list[Name]:
    said = [text_of(link), link.get("title", ""), *(image.get("alt", "") for image in link.iter("img"))]
    named = [Name(text, "markup") for text in said if 0 < len(text) < 25 and not re.search(r"\d", text)]
    is_download = link.get("download") is not None or sign("download").search(link.get("href", "").strip())
    return named + [Name("download", "context")] * bool(is_download)


def _names(element: Element, scope: Element, layout: Layout) -> list[Name]:
    names = list(_implied_names(element, scope, layout))
    if element is not scope:
        names = [*with_declared(names_of(element), element, scope), *names, *_inherited_names(element, scope, layout)]
    if element.tag not in ("meta", "input", "th"):
        names += _neighbours(element, scope, layout)
    return list(dict.fromkeys(names))


def _implied_names(element: Element, scope: Element, layout: Layout) -> Iterator[Name]:
    """By its tag, its address or a line through it."""
    if element.tag == "a":
        yield from (Name(mark, "address") for mark in link_marks(element.get("href", "")))
    is_figure = 0 < layout.length.get(element, 0) < LONGEST_LABEL and re.search(r"\d", text_of(element))
    if is_figure and is_struck(element, scope):
        yield Name("original price", "markup")
    if element.tag in ("address", "time"):
        yield Name({"time": "date"}.get(element.tag, element.tag), "context")


def _inherited_names(element: Element, scope: Element, layout: Layout) -> Iterator[Name]:
    """An ancestor that only wraps the element names it as well as its own classes do."""
    for depth, ancestor in enumerate(islice(element.iterancestors(), _CONTEXT_DEPTH)):
        if ancestor is scope or ancestor.tag in ("body", "head"):
            break
        is_close = depth < 2 or layout.length.get(ancestor, 0) < 3 * layout.length.get(element, 0) + _SHORTEST_MENU
        if layout.length.get(ancestor) == layout.length.get(element) and element.tag != "meta":
            yield from with_declared(names_of(ancestor), ancestor, scope)
        elif is_close or ancestor.get("itemprop"):
            yield from (Name(name.text, "context") for name in names_of(ancestor))


def _neighbours(element: Element, scope: Element, layout: Layout) -> list[Name]:
    """The short text or the icon on either side, within the smallest box that has one: "by Ann", "4 beds"."""
    first = element[0] if len(element) and not (element.text or "").strip() else None
    found = [] if first is None or layout.length.get(first) else [Name(text, "before") for text in _icon(first)]
    for inner in (element, *islice(element.iterancestors(), _CONTEXT_DEPTH - 1)):
        if inner is scope or found:
            break
        before, after = _beside(inner, layout, preceding=True), _beside(inner, layout, preceding=False)
        found = [Name(text, "before") for text in before or ()] + [Name(text, "after") for text in after or ()]
        if before is not None or after is not None:
            break
    return [name for name in found if re.search(r"[^\W\d]", name.text) and not FIGURE.search(name.text)]


def _beside(element: Element, layout: Layout, preceding: bool) -> list[str] | None:
    """None where nothing stands on that side, and nothing where it is too long to be a name."""
    inner = element
    for sibling in (*islice(element.itersiblings(preceding=preceding), 3), None):
        parent = element.getparent()
        between = inner.tail if not preceding else sibling.tail if sibling is not None else getattr(parent, "text", "")
        if not preceding and _labels_the_next(between, sibling):
            return []
        if text := one_line(between or "").strip(" :：|,·•-–/"):
            return [text] if len(text) <= LONGEST_LABEL else []
        if sibling is None:
            break
        if length := layout.length.get(sibling):
            return [text_of(sibling)] if length <= LONGEST_LABEL and not sibling.tag == element.tag == "a" else []
        if icon := _icon(sibling):
            return icon
        inner = sibling
    return None


def _labels_the_next(between: str | None, sibling: Element | None) -> bool:
    if said := (between or "").strip(" |,·•-–/\n\t"):
        return said.endswith((":", "："))
    return sibling is not None and (sibling.tag in ("dt", "label", "th") or text_of(sibling)[-1:] in (":", "："))


def _icon(element: Element) -> list[str]:
    if element.tag not in ("i", "span", "svg", "img", "div"):
        return []
    said = (part.get(key, "") for part in islice(element.iter("*"), 3) for key in _ICON_KEYS)
    return [re.sub(r"\b(?:fa[srlb]?|icons?|bi|glyphicon|svg)\b", "", text) for text in said if 0 < len(text) < 60]


def _traits(element: Element, scope: Element, layout: Layout) -> set[Trait]:
    length = layout.length.get(element, 0)
    wrappers = [
        a for a in list(element.iterancestors())[:3] if a is not scope.getparent() and layout.length.get(a) == length
    ]
    wrapped = [inner for inner in element.iter("a", *HEADINGS, *_EMPHASIS) if layout.length.get(inner) == length]
    traits = _by_tags(element, set(map(_tag_by_look, (element, *wrappers, *wrapped))) if length else set())
    if sum(bool(layout.length.get(child)) for child in element) > 1 and own_length(element) < length / 4:
        traits.add("container")
    if 0 < length < _LONGEST_OPENING and element.tag != "th" and _opens(scope, element):
        traits |= {"opening", "titled"} if "emphasis" in traits and element.tag != "dt" else {"opening"}
    return traits | _roles([element, *wrappers], length)


def _opens(record: Element, element: Element) -> bool:
    """Its words are the first of the record, and no label."""
    if record.tag in ("html", "body") or element is record:
        return False
    first = next((piece for piece in record.itertext() if str(piece).strip()), None)
    if first != next((piece for piece in element.itertext() if str(piece).strip()), ""):
        return False
    text = text_of(element)
    return not f"{text}{element.tail or ''}".rstrip().endswith((":", "：")) and bool(re.search(r"[^\W\d]{3}", text))


def _tag_by_look(element: Element) -> object:
    """A bold line that opens a block is its heading. With utility classes, any element can be one, or be bold."""
    if element.tag in ("b", "strong") and _is_first_line(element):
        return "h3"
    marks = element.get("class", "")
    if element.tag in ("a", *HEADINGS) or not sign("bold").search(marks):
        return element.tag
    return "h3" if sign("large").search(marks) and re.search(r"[^\W\d]{3}", text_of(element)) else "b"


def _is_first_line(element: Element) -> bool:
    parent, following = element.getparent(), element.getnext()
    if parent is None or following is None or following.tag != "br" or element.getprevious() is not None:
        return False
    return not f"{parent.text or ''}{element.tail or ''}".strip() and not text_of(element).endswith((":", "："))


def _by_tags(element: Element, tags: Set[object]) -> set[Trait]:
    """`tags` are those of the elements that have just its text."""
    traits: set[Trait] = set()
    if not tags.isdisjoint(HEADINGS) or (element.tag == "a" and next(element.iter(*HEADINGS), None) is not None):
        traits.add("heading")
    if "a" in tags:
        is_title = len(text_of(element).encode()) >= _SHORTEST_TITLE and not _MOMENT.fullmatch(text_of(element))
        traits |= {"link_text", "titled"} if is_title else {"link_text"}
    if element.get("itemprop") or (element.tag == "meta" and (element.get("property") or element.get("name"))):
        traits.add("declared")
    if not tags.isdisjoint(_EMPHASIS):
        traits.add("emphasis")
    return traits


def _is_label_tag(element: Element) -> bool:
    """A `th` that opens a row of cells is often that row's name, and so a value."""
    row = element.getparent()
    return element.tag in ("dt", "label") or (element.tag == "th" and row is not None and row.find("td") is None)


def _roles(wrapping: list[Element], length: int) -> set[Trait]:
    """Whether a short text is there to name a value or to be pressed, by its element and those that only wrap it."""
    if not 0 < length <= LONGEST_LABEL:
        return set()
    marks = " ".join(f"{each.tag} {each.get('class', '')} {each.get('role', '')}" for each in wrapping)
    is_label = text_of(wrapping[0]).endswith((":", "：")) or any(map(_is_label_tag, wrapping))
    roles: dict[Trait, object] = {"label": is_label, "control": sign("control").search(marks)}
    return {role for role, holds in roles.items() if holds}
