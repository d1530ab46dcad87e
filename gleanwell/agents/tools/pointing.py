"""What a click on a page can mean: the rules that read that value, and the sets of records that hold that place."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from gleanwell.agents.candidates.candidate import Candidate, RecordSet, spread
from gleanwell.agents.candidates.record_sets import many_from
from gleanwell.agents.tools.spots import as_one_record, sets_in, source_element
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.selecting import select
from gleanwell.extraction.text import BLOCKS, fold, lines_of, text_of
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.rules import Article, Cell, Css, CssRecords, Match, Records, Rule, Split, XPath

# Rules are compared on so many records, and so many enclosing elements are offered.
_COMPARED, _WIDER = 30, 4
_NAME = re.compile(r"[A-Za-z_][A-Za-z_-]*\d{0,2}")
_SEPARATORS = (r"\n", r"\|", "•", "·", " [-–—] ", "[:：]", "[,，]", "[(（]", "/")
_LONGEST_CUT = 300


def holds(record: Record, element: Element) -> bool:
    return not set(record.extent).isdisjoint((element, *element.iterancestors()))


def sets_at(page: Page, element: Element) -> list[RecordSet]:
    """The sets of records that hold an element: the mined ones by prominence, then those of its own ancestors."""
    found = [offer for offer in sets_in(page) if any(holds(record, element) for record in offer.records)]
    if not found:
        mined = many_from([page], lambda members: [each for each in members if holds(each, element)])
        found = [offer for offer in mined if any(holds(record, element) for record in offer.records)]
    for box in [element, *element.iterancestors()][:8]:
        if (parent := box.getparent()) is not None:
            rule = CssRecords(selector=f"{_path(parent, page.html)} > {_own_names(box)[0]}")
            if len(members := records_of([page], rule)) > 1:
                found.append(RecordSet(rule, members, [], 0.0))
    distinct = list({tuple(each.anchor for each in offer.records): offer for offer in reversed(found)}.values())[::-1]
    # Sets of one size are the same items, cut more or less widely. The widest leaves the most to click on.
    sizes = [len(offer.records) for offer in distinct]
    return sorted(distinct, key=lambda offer: (sizes.index(len(offer.records)), -_breadth(offer, element)))


def recurs(element: Element, offer: RecordSet) -> bool:
    """Whether the records have the element's like, as a list's items do and the blocks of an article do not."""
    names, members = set(element.get("class", "").split()), spread(offer.records, _COMPARED)

    def has_its_like(record: Record) -> bool:
        classes = (each.get("class", "").split() for part in record.extent for each in part.iter(element.tag))
        return any(not names or names.intersection(each) for each in classes)

    return sum(map(has_its_like, members)) > max(len(members) / 3, 1)


def _breadth(offer: RecordSet, element: Element) -> int:
    return max(sum(len(text_of(each)) for each in record.extent) for record in offer.records if holds(record, element))


def rules_at(
    element: Element,
    record: Record,
    rule: Records | None,
    records: Sequence[Record],
    kind: Kind | None,
    marked: str = "",
) -> list[Rule]:
    """Rules that read what was clicked, or a part of it, or what encloses it. The likeliest is first.

    `marked` is the text that the person selected, if they did.
    """
    others = RecordSet(rule, list(dict.fromkeys([record, *spread(list(records), _COMPARED)])), [])
    mined = _mined_at(element, record, rule)
    if kind == "url":
        links = [each.rule for each in mined if each.traits & {"link", "image"}] + list(_link_rules(element, record))
        return _distinct(_best_first(links, others), others)
    same, parts, articles = _by_extent(mined, fold(text_of(element)), record)
    exact = _best_first([*same, *_own_rules(element, record)], others)
    place = 0 if not exact or ":nth-" in exact[0].source.model_dump_json() else 1
    exact[place:place] = _by_caption(element, others)
    cuts = [cut for each in exact[:1] for cut in parts_of(each, record, marked)]
    every, boxes = list(_all_alike(element, record, exact[:1])), _enclosing(element, record)
    order = [*exact, *_best_first(parts, others), *cuts, *every, *articles, *boxes, *_attributes(mined)]
    for_kind = {"list": every, "long_text": [*articles, *every]}.get(kind or "", [])
    return _distinct([*(cuts[:1] if marked else for_kind), *order], others)


def _by_extent(mined: list[Candidate], text: str, record: Record) -> tuple[list[Rule], list[Rule], list[Rule]]:
    """The rules that read just this text, those that read a part of it, and the articles around it, longest first."""
    readings = {each.rule.model_dump_json(): (each.rule, fold(_text(read(each.rule, record).value))) for each in mined}
    wider = sorted((pair for pair in readings.values() if text in pair[1] != text), key=lambda pair: len(pair[1]))
    return (
        [rule for rule, seen in readings.values() if seen == text],
        [rule for rule, seen in readings.values() if seen and seen in text and seen != text],
        [rule for rule, _ in reversed(wider) if rule.source.op == "article"],
    )


def _attributes(mined: list[Candidate]) -> list[Rule]:
    return [each.rule for each in mined if getattr(each.rule.source, "attribute", None) not in (None, "href", "src")]


def _by_caption(element: Element, others: RecordSet) -> list[Rule]:
    """A figure often stands above its caption, and moves with it where another figure is left out."""
    caption = next(element.itersiblings("*"), None)
    words = " ".join("".join(map(str, caption.itertext())).split()) if caption is not None else ""
    if not re.fullmatch(r'[^\d"]{2,40}', words):
        return []
    rule = Rule(source=XPath(path=f'.//*[following-sibling::*[1][normalize-space() = "{words}"]]'))
    return [rule] if 2 * others.values(rule).count(None) < len(others.records) > 1 else []


def _text(value: Value) -> str:
    return "" if value is None else " ".join(value) if isinstance(value, list) else str(value)


def _best_first(rules: list[Rule], others: RecordSet) -> list[Rule]:
    """Those that give a value in the most records. Among equals the order stays, which has the sturdiest first."""
    return sorted(rules, key=lambda rule: others.values(rule).count(None))


def _distinct(rules: list[Rule], others: RecordSet) -> list[Rule]:
    found: dict[str, Rule] = {}
    for rule in rules:
        with suppress(UsageError):
            if (values := others.values(rule))[0] is not None:
                found.setdefault(repr(values), rule)
    return list(found.values())


def _mined_at(element: Element, record: Record, rule: Records | None) -> list[Candidate]:
    """The miners' candidates that are read from the element, from inside it or from around it."""
    page = record.page
    offer = as_one_record(page) if rule is None else next((o for o in sets_in(page) if o.rule == rule), None)
    text, near = fold(text_of(element)), {*element.iter(), *element.iterancestors()}
    found = []
    for candidate in offer.candidates if offer else ():
        seen = fold(candidate.seen)
        is_worth_running = rule is not None or "unseen" in candidate.traits or seen in text or text in seen
        if is_worth_running and source_element(candidate.rule, record) in near and candidate.is_sound:
            found.append(candidate)
    return sorted(found, key=lambda candidate: -candidate.sturdiness)


def _own_names(element: Element) -> list[str]:
    tag = str(element.tag) if _NAME.fullmatch(str(element.tag)) else "*"
    classes = [f"{tag}.{name}" for name in element.get("class", "").split() if _NAME.fullmatch(name)]
    return [*classes[:3], tag]


def _path(element: Element, scope: Element) -> str:
    """By position, from the scope or from the nearest id on the way."""
    steps: list[str] = []
    for each in (element, *element.iterancestors()):
        if each is scope:
            return " > ".join([":scope" if scope.getparent() is not None else "html", *steps]).removeprefix("html > ")
        if _NAME.fullmatch(each.get("id", "")) and scope.getparent() is None:
            return " > ".join([f"#{each.get('id')}", *steps])
        alike = sum(1 for _ in each.itersiblings(each.tag, preceding=True))
        tag = _own_names(each)[-1]
        steps.insert(
            0,
            f"{tag}:nth-of-type({alike + 1})"
            if tag != "*"
            else f":nth-child({len(list(each.itersiblings('*', preceding=True))) + 1})",
        )
    return " > ".join(steps)


def _in_record(element: Element, record: Record) -> Element | None:
    """A record that spans siblings is a copy, in which the element has its twin."""
    if record.node is None or record.node is record.anchor:
        return element if record.node is None or holds(record, element) else None
    twins = (each for each in record.node.iter(element.tag) if each.items() == element.items())
    return next((each for each in twins if text_of(each) == text_of(element)), None)


def _selectors(element: Element, record: Record) -> list[str]:
    """Those that find the element first, by its names before its position."""
    own, scope = _in_record(element, record), record.element
    if own is None or own is scope:
        return [":scope"] * (own is not None)
    outer = [
        names[0] for each in list(own.iterancestors())[:3] if each is not scope and (names := _own_names(each))[1:]
    ]
    named = [*_own_names(own), *(f"{box} {_own_names(own)[0]}" for box in outer), _path(own, scope)]
    return [selector for selector in named if select(scope, selector)[:1] == [own]]


def _own_rules(element: Element, record: Record) -> Iterator[Rule]:
    yield from (Rule(source=Cell(header=header)) for header, cell in (record.cells or {}).items() if cell is element)
    yield from (Rule(source=Css(selector=selector)) for selector in _selectors(element, record))


def _link_rules(element: Element, record: Record) -> Iterator[Rule]:
    around = [element, *list(element.iterancestors("a"))[:1], *element.iter("a", "img")]
    for each in around:
        for attribute in (name for name in ("href", "data-src", "src") if each.get(name)):
            yield from (Rule(source=Css(selector=s, attribute=attribute)) for s in _selectors(each, record))


def _all_alike(element: Element, record: Record, exact: list[Rule]) -> Iterator[Rule]:
    """The element with its like: the other items of its list, the other paragraphs, or the members of its own text."""
    own = _in_record(element, record)
    for item in [] if own is None else [own, *own.iterancestors()][:3]:
        if (box := item.getparent()) is None or item is record.element:
            break
        if len(box.findall(item.tag)) > 1 or item.tag == "li":
            inner = (
                "" if item is own or fold(text_of(item)) != fold(text_of(element)) else f" {_own_names(element)[-1]}"
            )
            boxes = [*_own_names(box)[:-1], *_selectors(box, record)[:1]]
            for selector in (
                f"{each} > {name}{inner}"
                for each in boxes
                for name in _own_names(item)[:: 3 if item.get("class") else 1]
            ):
                yield Rule(source=Css(selector=selector, many=True))
    for rule in exact:
        if hasattr(rule.source, "many"):
            yield rule.model_copy(update={"source": rule.source.model_copy(update={"many": True})})
        if re.search(r"[,;，、]", text_of(element)):
            yield rule.model_copy(update={"steps": [*rule.steps, Split(pattern="[,;，、]")]})


def _enclosing(element: Element, record: Record) -> Iterator[Rule]:
    sizes = {len(text_of(element))}
    for box in element.iterancestors():
        if box.tag in ("body", "html") or len(sizes) > _WIDER or not (selectors := _selectors(box, record)):
            return
        if (size := len(text_of(box))) not in sizes:
            sizes.add(size)
            is_prose = box.tag in BLOCKS and len(lines_of(box)) > 2 and record.node is None
            yield Rule(source=Article(selector=selectors[0]) if is_prose else Css(selector=selectors[0]))


def parts_of(rule: Rule, record: Record, marked: str) -> Iterator[Rule]:
    """Parts of a text: the selected one, those at separators and brackets, all but one word, and each number."""
    text = read(rule, record).raw or ""
    patterns = list(_around(marked, text)) if marked else []
    if len(text) < _LONGEST_CUT:
        for mark in (each for each in _SEPARATORS if re.search(each, text)):
            count = min(len(re.split(mark, text)), 4)
            patterns += [rf"(?s)^(?:.*?{mark}){{{n}}}(.*?)(?:{mark}|[)）]?$)" for n in range(count)]
        patterns += [r"(?s)^(.+?)[\s,]*(?:[(（]|$)", r"[(（]\s*([^\s)）]+)"] * bool(re.search("[(（]", text))
        patterns += [r"(?s)^\S+\s+(.+)", r"(?s)^(.+)\s+\S+$"] * (" " in text)
        patterns += [
            rf"^(?:\D*\d[\d.,]*){{{n}}}\D*(\d[\d.,]*)" for n in range(min(len(re.findall(r"\d[\d.,]*", text)), 3))
        ]
    yield from (rule.model_copy(update={"steps": [*rule.steps, Match(pattern=each)]}) for each in patterns)


def _around(marked: str, text: str) -> Iterator[str]:
    """By the word or the mark on each side of the selection, which other records are likely to have too."""
    found = re.search(r"\s+".join(map(re.escape, marked.split())), text)
    if found:
        before = re.search(r"(\S)\s*$|^", text[: found.start()]) if text[: found.start()].strip() else None
        after = re.match(r"\s*(\w+|\S)", text[found.end() :])
        lead = re.findall(r"\w*\W*$", text[: found.start()])[0].strip() if before else ""
        left = rf"{re.escape(lead)}\s*" if lead else "^"
        yield rf"(?s){left}(.+?)\s*{re.escape(after[1]) if after else '$'}"
