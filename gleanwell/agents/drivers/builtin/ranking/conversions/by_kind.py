"""Turns a candidate into rules that give values of the kind that a field needs, with every format pinned."""

import re
from collections.abc import Iterator
from dataclasses import replace

from gleanwell.agents.candidates.candidate import Candidate, Name, Origin, RecordSet
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import (
    LONGEST_LINE,
    MOST,
    Conversion,
    share,
    texts_of,
    then,
)
from gleanwell.agents.drivers.builtin.ranking.conversions.dates import dated
from gleanwell.agents.drivers.builtin.ranking.conversions.numbers import DURATION, as_number, numbered
from gleanwell.agents.drivers.builtin.ranking.conversions.text_parts import text_parts
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.words.lexicon import is_plural
from gleanwell.extraction.dates import mentions
from gleanwell.extraction.numbers import is_unit
from gleanwell.extraction.shown import STRUCK
from gleanwell.schemas.rules import (
    Article,
    Cell,
    Css,
    Join,
    JsonPath,
    Labelled,
    LinkedData,
    Match,
    Rule,
    Source,
    Split,
    StripMarkup,
    ToNumber,
    ToUrl,
    XPath,
)

_TIME = r"(?:\d\d?(?:[:.]\d\d){0,2}\s?[AaPp]\.?[Mm]\b\.?|\d\d?:\d\d(?::\d\d)?|[Nn]oon)"
_CLOCK = rf"(?<![\d:+.]){_TIME}"
_UNTIL = r"\s*(?:[-–—~]|to|until)\s*"
PATTERNS = {
    "email": r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+",
    "phone": r"(?<![\w/.-])(?!\d{4}-\d\d-\d\d)\+?\(?\d(?:[ ()./-]{0,2}\d){6,14}(?![\w/-])",
    "year": r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)",
    "time": f"{_CLOCK}(?:{_UNTIL}{_TIME})?",
    "doi": r"\b10\.\d{4,}/\S+",
    "size": r"(?<![\w:.,-])\d[\d.,]*(?:\s?(?:[KMG]i?B|kB|bytes)|[KMG])\b|(?<=\d\d:\d\d )\d+$",
}
"""Values that are known by their own shape."""
_YEAR = re.compile(PATTERNS["year"])
_MARKUP = re.compile(r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>|&(?:#\d+|#x[\da-f]+|[a-z]{2,8});", re.IGNORECASE)
_URL = re.compile(r"(?:https?://|\.{0,2}/)\S+")
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,6}(?:/\S*)?")
_NUMBER = re.compile(r"[-−+(]?(?:[£$€¥￥]|GBP|USD|EUR)?\s?(?!0\d)(?:\d[\d,. ]{0,14}|\.\d+)\)?\s?[%€]?")
_MEASURE = re.compile(r"\W{0,2}\d[\d,. ]*\s?(?:[^\W\d]{1,12}[²2.]?|[%€$£])?(?: \w{1,5})?")
_SUM = re.compile(r"[£$€¥] ?\d[\d,.]*(?: ?(?:[kKmM]|bn|thousand|[mb]illion))?")
_WITH_UNIT = re.compile(r"\d[\d,.]* ([^\W\d]+)")
_AREA = re.compile(r"\d[\d,.\s]*(?:m[²2]|㎡|sq\.? ?(?:m|ft)\.?)")
_SEPARATORS = r"\s*[,;，、；|\n]\s*|\s+(?:and|&|/)\s+"
LINKED = frozenset({"file", "website", "agenda", "minutes", "audio", "video", "pdf", "address", "site"})


def conversions(target: Target, candidate: Candidate, offer: RecordSet) -> Iterator[Conversion]:
    """A kind that the user gave is binding. One that the field's name suggests gives way to the values."""
    rule = cleaned(candidate, offer)
    if target.concept == "price" and "original" not in target.terms and offer.pages[0].format == "html":
        rule = _without_struck(rule)
    if not (texts := texts_of(rule, offer)):
        return
    is_address = bool(candidate.traits & {"link", "image"})
    if target.concept in ("email", "doi") or (target.concept == "phone" and is_address):
        by_form = (Name(target.concept, "markup"),)
        yield Conversion(then(rule, Match(pattern=PATTERNS[target.concept])), "text", by_form, is_cut=is_address)
    elif is_address or share(_URL, texts) >= MOST:
        yield from [Conversion(_url(rule), "url")] * _takes_address(target, candidate)
    elif _are_grades(target, candidate, texts):
        yield from (Conversion(rule, "text"), *text_parts(target, rule, texts))
    elif target.wanted.kind != "url":
        found = [each for each in _by_kind(target, rule, texts, offer) if texts_of(each.rule, offer)]
        yield from found or (_as_it_is(target, rule, texts, offer) if _is_its_column(target, candidate) else ())


def _are_grades(target: Target, candidate: Candidate, texts: list[str]) -> bool:
    """Under a label that has the word already, "Band 5" or "Zone 3" names something, and is no quantity."""
    if target.wanted.kind or target.kind != "number":
        return False
    word = re.escape(target.wanted.words.rpartition(" ")[2].title())
    is_labelled = any(name.origin in ("label", "key") and target.is_called(name) for name in candidate.names)
    label = "" if is_labelled else rf"(?is:.*{word}\W+)"
    return share(re.compile(rf"{label}{word} \d{{1,3}}[A-Za-z]?"), texts) == 1


def _takes_address(target: Target, candidate: Candidate) -> bool:
    is_data = not candidate.traits & {"link", "image"}
    is_named = is_data and any(n.origin in ("label", "key") and target.is_called(n) for n in candidate.names)
    may_be_link = target.kind is None and (target.concept in LINKED or is_named)
    return (target.kind == "url" or may_be_link) and ("image" not in candidate.traits or target.concept == "image")


def _is_its_column(target: Target, candidate: Candidate) -> bool:
    """The page names it as the user does, so it is the field whatever kind of values it has."""
    return not target.wanted.kind and any(
        target.is_called(name) or (name.origin == "label" and target.likeness(name) > MOST) for name in candidate.names
    )


def _by_kind(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    if target.kind == "list" or (target.kind is None and is_plural(target.words)):
        yield from _listed(target, rule, texts, offer)
    elif target.kind == "long_text":
        yield from _prose(rule, offer)
    elif any(isinstance(value, list) for value in offer.values(rule)):
        yield from _of_members(target, rule, offer)
    elif target.kind == "date" and target.name.startswith("filter_") and share(_YEAR, texts) == 1:
        yield Conversion(then(rule, ToNumber()), "number")  # A range of dates can be tested on a year.
    elif target.kind == "date":
        yield from dated(target, rule, texts, offer)
    elif (
        target.concept in PATTERNS
        and not target.wanted.unit
        and (target.wanted.kind != "number" or target.concept in ("year", "size"))
    ):
        yield from _by_pattern(target, rule, texts, offer)
    elif target.kind == "number":
        yield from numbered(target, rule, texts, offer)
    elif target.kind == "url":
        yield from [Conversion(rule, "text")] * (share(_DOMAIN, texts) >= MOST)
    else:
        yield from _as_it_is(target, rule, texts, offer)
        yield from text_parts(target, rule, texts)


def cleaned(candidate: Candidate, offer: RecordSet) -> Rule:
    """Markup inside data is read as text."""
    rule = candidate.rule
    if not isinstance(rule.source, JsonPath | LinkedData | XPath) or "group" in candidate.traits:
        return rule
    marked = re.search("rendered|html", rule.source.path, re.IGNORECASE)
    return then(rule, StripMarkup()) if marked or any(map(_MARKUP.search, texts_of(rule, offer))) else rule


def _without_struck(rule: Rule) -> Rule:
    if not isinstance(rule.source, Css | Cell) or rule.source.attribute:
        return rule
    without = sorted(STRUCK.union(rule.source.without))
    return Rule(source=rule.source.model_copy(update={"without": without}), steps=rule.steps)


def _url(rule: Rule) -> Rule:
    """A lazy image that is in view from the start has its address in `src` already."""
    source = rule.source
    lazy = isinstance(source, Css | Cell) and (source.attribute or "").startswith("data-")
    eager = Rule(source=source.model_copy(update={"attribute": "src"}), steps=[ToUrl()]) if lazy else None
    return Rule(source=source, steps=[*rule.steps, ToUrl()], otherwise=eager)


def _of_members(target: Target, rule: Rule, offer: RecordSet) -> Iterator[Conversion]:
    """One value is wanted of an array: all its members, or the first."""
    lists, source = [value for value in offer.values(rule) if isinstance(value, list)], rule.source
    several = any(len(set(value)) > 1 for value in lists)
    if several and target.kind in (None, "text"):
        yield Conversion(then(rule, Join(separator=", ")), "text") if target.kind else Conversion(rule, "list")
    if isinstance(source, JsonPath | LinkedData) and not source.path.endswith("| [0]") and (target.kind or not several):
        first = Rule(source=source.model_copy(update={"path": f"{source.path} | [0]"}), steps=rule.steps)
        first = (
            first if all(isinstance(v, list | None) for v in offer.values(rule)) else then(rule, Join(separator=", "))
        )
        if texts := texts_of(first, offer):
            yield from (replace(each, is_cut=each.is_cut or several) for each in _by_kind(target, first, texts, offer))


def _by_pattern(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    pattern, names = _pattern_for(target, texts[0], offer)
    cut = then(rule, Match(pattern=pattern))
    found = texts_of(cut, offer)
    if target.concept == "time" and not target.words.isascii() and (dates := list(dated(target, rule, texts, offer))):
        yield from dates
    elif target.concept == "year":
        yield Conversion(then(cut, ToNumber()), "number", is_cut=found != texts)
    elif found and max(map(len, texts)) < 2 * LONGEST_LINE:
        figure = as_number(cut, offer, target) if target.concept == "size" and share(_NUMBER, found) == 1 else None
        yield Conversion(figure or cut, "number" if figure else "text", names, is_cut=found != texts)
    elif target.concept == "size":
        yield from _other_size(target, rule, texts, offer)
    elif target.concept != "phone":
        yield from _as_it_is(target, rule, texts, offer)


def _pattern_for(target: Target, text: str, offer: RecordSet) -> tuple[str, tuple[Name, ...]]:
    """With the name that its form gives a value. A whole page has many figures that only look like a phone number."""
    if target.concept == "time" and "start" in target.terms:
        return _CLOCK, ()
    if target.concept == "time" and "end" in target.terms and re.search(_CLOCK + _UNTIL, text):
        return f"{_CLOCK}{_UNTIL}({_TIME})", (Name("end time", "markup"),)
    origin: Origin = "markup" if offer.rule and target.concept == "phone" else "context"
    is_named = target.concept in ("phone", "time", "size")
    return PATTERNS[target.concept], (Name(target.concept, origin),) if is_named else ()


def _other_size(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    """Of something else than a file."""
    if target.wanted.kind or share(_AREA, texts) >= MOST:
        yield from numbered(target, rule, texts, offer)
    elif re.search(r"\d", texts[0]):
        yield from _as_it_is(target, rule, texts, offer)


def _listed(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    """Several elements, several lines or one text with separators. A plural name alone does not make a list."""
    if any(isinstance(value, list) for value in offer.values(rule)):
        yield Conversion(rule, "list")
        return
    if not target.wanted.kind and target.concept != "ingredients" and share(_MEASURE, texts) >= MOST:
        yield from numbered(target, rule, texts, offer)
        return
    yield from (lists := list(_of_elements(rule, offer)))
    rule = next((each.rule for each in text_parts(target, rule, texts) if each.names), rule)
    split = then(rule, Split(pattern=_SEPARATORS))
    if target.kind or _are_short_lists(texts, split, offer):
        yield Conversion(split, "list", is_cut=True)
    elif not lists:
        yield Conversion(rule, "text")


def _of_elements(rule: Rule, offer: RecordSet) -> Iterator[Conversion]:
    for each in (Rule(source=source) for source in _every(rule, offer)):
        if any(isinstance(value, list) and len(value) > 1 for value in offer.values(each)):
            are_hashtags = all(text.startswith("#") for text in texts_of(each, offer))
            yield Conversion(then(each, Match(pattern=r"#\s*(.+)")) if are_hashtags else each, "list")


def _are_short_lists(texts: list[str], split: Rule, offer: RecordSet) -> bool:
    is_divided = any(re.search(r"[,;，、；|/\n]", text) for text in texts)
    return is_divided and all(len(part.split()) <= 3 for part in texts_of(split, offer))


def _every(rule: Rule, offer: RecordSet) -> list[Source]:
    """Sources for all the elements like this one, and for the items inside it."""
    source = rule.source
    if rule.steps or not isinstance(source, Css | Cell | Labelled | XPath):
        return []
    found: list[Source] = [source.model_copy(update={"many": True})]
    if isinstance(source, Css) and not source.attribute:
        outer = "" if source.selector == ":scope" else f"{source.selector} "
        found += [Css(selector=outer + tag, many=True) for tag in ("li", "a", "p")]
    elif isinstance(source, Cell | Labelled) and not source.selector and offer.pages[0].format == "html":
        found += [source.model_copy(update={"selector": tag, "many": True}) for tag in ("li", "a")]
    return found


def _prose(rule: Rule, offer: RecordSet) -> Iterator[Conversion]:
    source = rule.source
    if any(not isinstance(value, str | None) for value in offer.values(rule)):
        yield Conversion(then(rule, Join()), "long_text")
    elif isinstance(source, Css) and not (source.attribute or source.without or rule.steps):
        yield Conversion(Rule(source=Article(selector=source.selector)), "long_text")
        if offer.rule is None and " " not in source.selector and not source.selector.isalpha():
            yield Conversion(Rule(source=Article(selector=source.selector, many=True)), "long_text")
    else:
        yield Conversion(rule, "long_text")


def _are_amounts(texts: list[str]) -> bool:
    """Sums of money, however large, or figures that all have the same unit."""
    units = {found[1] if (found := _WITH_UNIT.fullmatch(text)) else "" for text in texts}
    return share(_SUM, texts) == 1 or (len(units) == 1 < len(set(texts)) and is_unit(units.pop()))


def _as_it_is(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    """Of the kind that the values show."""
    values, page = offer.values(rule), offer.pages[0]
    is_free = target.wanted.kind is None and target.role != "identifier"
    if all(isinstance(value, bool | None) for value in values):
        yield Conversion(rule, "boolean")
    elif isinstance(rule.source, Article):
        yield Conversion(rule, "long_text")
    elif (
        is_free
        and (share(_NUMBER, texts) >= MOST or DURATION.fullmatch(texts[0]) or _are_amounts(texts))
        and (read := as_number(rule, offer, target))
    ):
        yield Conversion(read, "number")
    elif (
        is_free
        and not target.wanted.verbatim
        and all(any(found.end - found.start > len(text) - 16 for found in mentions(text, page.now)) for text in texts)
    ):
        yield from dated(target, rule, texts, offer)
    else:
        is_text = all(isinstance(value, str | None) for value in values)
        yield Conversion(rule if is_text else then(rule, Join(separator=", ")), "text")
