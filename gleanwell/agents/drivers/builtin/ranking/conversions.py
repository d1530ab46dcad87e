"""Turns a candidate into rules that give values of the kind that a field needs, with every format pinned."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from gleanwell.agents.candidates.candidate import Candidate, Name, Origin, RecordSet
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.words.lexicon import are_kin, is_plural
from gleanwell.extraction.dates import is_range, mentions, possible_orders
from gleanwell.extraction.labels import LABEL
from gleanwell.extraction.page import Page
from gleanwell.extraction.shown import STRUCK
from gleanwell.extraction.steps import date_steps, number_steps
from gleanwell.extraction.text import text_of
from gleanwell.schemas.base import Kind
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
    Step,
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
_FIGURE = r"\d(?:[\d.,]|\s(?=\d{3}\b))*(?<![.,])"
_MONEY = rf"(?:[£$€¥￥₹]|\b(?:USD|GBP|EUR|RMB)\b)\s?{_FIGURE}|{_FIGURE}\s?(?:[€元]|万元)"
_MARKUP = re.compile(r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>|&(?:#\d+|#x[\da-f]+|[a-z]{2,8});", re.IGNORECASE)
_URL = re.compile(r"(?:https?://|\.{0,2}/)\S+")
_DOMAIN = re.compile(r"[\w-]+(?:\.[\w-]+)*\.[a-z]{2,6}(?:/\S*)?")
_NUMBER = re.compile(r"[-−+(]?(?:[£$€¥￥]|GBP|USD|EUR)?\s?(?!0\d)(?:\d[\d,. ]{0,14}|\.\d+)\)?\s?[%€]?")
_MEASURE = re.compile(r"\W{0,2}\d[\d,. ]*\s?(?:[^\W\d]{1,12}[²2.]?|[%€$£])?(?: \w{1,5})?")
_AREA = re.compile(r"\d[\d,.\s]*(?:m[²2]|㎡|sq\.? ?(?:m|ft)\.?)")
_DURATION = re.compile(r"P[\dYMD]*T[\dHMS.]+")
_BY = (
    r"(?i)\b(?:by|von|par|por|door|av|af):?\s+(.+?)"
    r"(?:\s+(?:on|in|at|updated|published)\b|\s+[|·•–—»-](?:\s|$)|,?\s+\d|\n|$)"
)
# A word of letters and figures, or of figures and hyphens, that is no date: "24-CV-117", "SC99977".
_CODE = r"(?<![\w:/.-])(?!\d{4}-\d\d-\d\d)(?=[\w:-]{5})(?=[\w:-]*\d\d)(?:\d[\d:]*[A-Z-]|[A-Z]+-?\d)[\w:/-]*\w"
_SEPARATORS = r"\s*[,;，、；|\n]\s*|\s+(?:and|&|/)\s+"
# A short text often joins several values: "Title | Site", "Town, Region", "Name (2019)".
_FIRST_PIECE = r"\A(.+?)(?:\s[|–—·•»/-]\s|\s?[|_｜]|\s?[(（\[])"
_TITLES = ("title", 'meta[property="og:title"]')
_COUNTS = ("count", "views", "replies", "votes", "population", "pages")
_SIDES: tuple[Origin, Origin] = ("before", "after")
_PLACES = (r"\A(.+?)[,，]", r"(?s)\A.*[,，]\s*(.+)")
LINKED = frozenset({"file", "website", "agenda", "minutes", "audio", "video", "pdf", "address", "site"})
# These write a decimal point, and all but the first put the year first. Other languages put the day first.
_POINT_LANGUAGES = (None, "en", "zh", "ja", "ko")
# So many of a column's values have to agree before its form is taken as settled.
_MOST = 0.8
_LONGEST_LINE, _MOST_FIGURES, _ENOUGH_DAYS, _MOST_FORMS = 200, 4, 5, 12


@dataclass(frozen=True)
class Conversion:
    rule: Rule
    kind: Kind
    names: tuple[Name, ...] = ()
    """What the values themselves say that they are, as in "300 points"."""
    is_cut: bool = False
    """It keeps only a piece of the candidate's text."""
    other_orders: tuple[Rule, ...] = ()
    """The dates could be day-first or month-first, and these rules read them the other way."""


def then(rule: Rule, *steps: Step) -> Rule:
    return Rule(source=rule.source, steps=[*rule.steps, *steps])


def texts_of(rule: Rule, offer: RecordSet) -> list[str]:
    values = [value for value in offer.values(rule) if value is not None]
    return [str(member) for value in values for member in (value if isinstance(value, list) else [value])]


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
    elif is_address or _share(_URL, texts) >= _MOST:
        yield from [Conversion(_url(rule), "url")] * _takes_address(target, candidate)
    elif target.wanted.kind != "url":
        found = [each for each in _by_kind(target, rule, texts, offer) if texts_of(each.rule, offer)]
        yield from found or (_as_it_is(target, rule, texts, offer) if _is_its_column(target, candidate) else ())


def _takes_address(target: Target, candidate: Candidate) -> bool:
    is_data = not candidate.traits & {"link", "image"}
    is_named = is_data and any(n.origin in ("label", "key") and target.is_called(n) for n in candidate.names)
    may_be_link = target.kind is None and (target.concept in LINKED or is_named)
    return (target.kind == "url" or may_be_link) and ("image" not in candidate.traits or target.concept == "image")


def _is_its_column(target: Target, candidate: Candidate) -> bool:
    """The page names it as the user does, so it is the field whatever kind of values it has."""
    return not target.wanted.kind and any(
        target.is_called(name) or (name.origin == "label" and target.likeness(name) > _MOST) for name in candidate.names
    )


def _by_kind(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    if target.kind == "list" or (target.kind is None and is_plural(target.words)):
        yield from _listed(target, rule, texts, offer)
    elif target.kind == "long_text":
        yield from _prose(rule, offer)
    elif any(isinstance(value, list) for value in offer.values(rule)):
        yield from _of_members(target, rule, offer)
    elif target.kind == "date" and target.name.startswith("filter_") and _share(_YEAR, texts) == 1:
        yield Conversion(then(rule, ToNumber()), "number")  # A range of dates can be tested on a year.
    elif target.kind == "date":
        yield from _dated(target, rule, texts, offer)
    elif (
        target.concept in PATTERNS
        and not target.wanted.unit
        and (target.wanted.kind != "number" or target.concept in ("year", "size"))
    ):
        yield from _by_pattern(target, rule, texts, offer)
    elif target.kind == "number":
        yield from _numbered(target, rule, texts, offer)
    elif target.kind == "url":
        yield from [Conversion(rule, "text")] * (_share(_DOMAIN, texts) >= _MOST)
    else:
        yield from _as_it_is(target, rule, texts, offer)
        yield from _pieces(target, rule, texts)


def _share(pattern: re.Pattern[str], texts: list[str]) -> float:
    return sum(bool(pattern.fullmatch(text)) for text in texts) / len(texts)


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


def _dated(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    page, words = offer.pages[0], target.wanted.words
    time = "time" in target.terms or bool(re.search(r"(?i)timestamp|datetime|[ _]at\s*$", words))
    steps = date_steps(texts, page.now, time, page.language) if max(map(len, texts)) < 2 * _LONGEST_LINE else []
    changes: dict[str, object] = {"zone": "UTC"} if target.wanted.unit in ("UTC", "GMT") else {}
    names: tuple[Name, ...] = ()
    if steps and 2 * sum(is_range(text, page.now) for text in texts[:10]) >= len(texts[:10]):
        changes["last"] = not {"end", "closing"}.isdisjoint(target.terms)
        names = (Name("end date" if changes["last"] else "start date", "markup"),)
    elif found := next(mentions(texts[0], page.now, page.language), None):
        names = tuple(
            Name(words, "before") for words in re.findall(r"(?:[^\W\d]+ ?){1,2}(?=\W*$)", texts[0][: found.start])[:1]
        )
    rules = [then(rule, step.model_copy(update=changes)) for step in steps]
    if rules := _in_likely_order(target, rules, offer):
        yield Conversion(rules[0], "date", names, other_orders=tuple(rules[1:]))


def _in_likely_order(target: Target, rules: list[Rule], offer: RecordSet) -> list[Rule]:
    """Those that are left by a hint, by the page's other dates, by the run of its rows and by its language."""
    page = offer.pages[0]

    def order(rule: Rule) -> str | None:
        return getattr(rule.steps[-1], "order", None)

    def runs(rule: Rule) -> bool:
        days = texts_of(rule, offer)
        is_long = offer.rule is not None and len(set(days)) >= _ENOUGH_DAYS
        return is_long and days in (sorted(days), sorted(days, reverse=True))

    language = page.language if page.format == "html" else None
    tests = (
        lambda rule: order(rule) == target.order,
        lambda rule: page.format == "html" and order(rule) in (_orders_in(page) or ()),
        lambda rule: page.format == "html" and offer.rule is None and texts_of(rule, offer)[0][:10] in page.text,
        lambda rule: (order(rule) == "ymd") == (language in _POINT_LANGUAGES[2:] or not offer.title.isascii()),
        runs,
        lambda rule: order(rule) == "dmy" and language not in _POINT_LANGUAGES,
    )
    for test in tests:
        rules = (len(rules) > 1 and [rule for rule in rules if test(rule)]) or rules
    return rules


@lru_cache(16)
def _orders_in(page: Page) -> list[str] | None:
    found = possible_orders(re.findall(r"\b\d\d?[/.-]\d\d?[/.-]\d{4}\b", text_of(page.html)), page.now)
    return None if found is None else list(found)


def _number(rule: Rule, offer: RecordSet, target: Target) -> Iterator[Rule]:
    """Where a column cannot tell 1.234 from 1,234, the other figures on the page may, and then its language."""
    page, texts, unit = offer.pages[0], texts_of(rule, offer), target.wanted.unit
    if not texts or max(map(len, texts)) > _LONGEST_LINE:
        return
    if all(isinstance(value, int | float | None) for value in offer.values(rule)):
        yield then(rule, ToNumber())
        return
    steps = list(
        _number_steps(
            _one_of_each(texts), unit or ("minutes" if _DURATION.fullmatch(texts[0]) else None), page.language
        )
    )
    is_shown = isinstance(rule.source, Css | Cell | Labelled) and not rule.source.attribute
    if len(steps) > 1 and page.format == "html" and (target.role == "money" or target.concept in _COUNTS):
        # Neither a price nor a count has three decimals.
        steps.sort(key=lambda step: -sum(abs(float(text)) for text in texts_of(then(rule, step), offer)))
    elif len(steps) > 1 and is_shown:
        shown = " ; ".join(
            {each.seen for each in offer.candidates if len(each.seen) < 25 and "unseen" not in each.traits}
        )
        commas = len(re.findall(r"\d,\d\d?(?![\d.,])|\d\.\d{3}\.\d{3}\b", shown))
        points = len(re.findall(r"(?<![\d.])\d+\.\d\d?(?![\d.])|\d,\d{3},\d{3}\b", shown))
        has_comma = commas > points if commas != points else page.language not in _POINT_LANGUAGES
        steps.sort(key=lambda step: (step.decimal == ",") != has_comma)
    yield from (then(rule, step) for step in steps[:1])


def _one_of_each(texts: list[str]) -> tuple[str, ...]:
    """Texts that differ only in their digits call for the same step."""
    return tuple({re.sub(r"\d", "9", text): text for text in texts}.values())[:_MOST_FORMS]


_number_steps = lru_cache(5000)(number_steps)


def _numbered(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    """The text's number, and where it has several, each by the word or the currency beside it."""
    text = max(texts[:10], key=lambda each: len(re.findall(_FIGURE, each)))
    figures = list(re.finditer(_FIGURE, text))
    if not 0 < len(figures) <= 2 * _MOST_FIGURES or len(text) > _LONGEST_LINE:
        return
    if whole := next(_number(rule, offer, target), None):
        names = _words_beside(texts) if len(figures) == 1 else ()
        yield Conversion(whole, "number", (Name("price", "markup"),) if _is_the_price(target, text, offer) else names)
        is_one_measure = (target.wanted.unit or _DURATION.fullmatch(text)) and len(text) < 25
        if is_one_measure and len(texts_of(whole, offer)) == len(texts):
            return
    if len(figures) > 1:
        yield from _one_figure(target, rule, figures, offer)


def _is_the_price(target: Target, text: str, offer: RecordSet) -> bool:
    """Where nothing in a list is called a price, a bare sum of money says so itself."""
    is_bare_sum = target.concept == "price" and offer.rule is not None and bool(re.fullmatch(_MONEY, text))
    return is_bare_sum and not any(target.likeness(name) > _MOST for each in offer.candidates for name in each.names)


def _one_figure(target: Target, rule: Rule, figures: list[re.Match[str]], offer: RecordSet) -> Iterator[Conversion]:
    if target.kind and not target.wanted.kind and target.concept in ("height", "length", "size"):
        yield Conversion(rule, "text")
    cuts: dict[str, tuple[Name, ...]] = dict.fromkeys([_FIGURE, *[_MONEY] * (target.role == "money")], ())
    for figure in figures[:_MOST_FIGURES]:
        after = re.match(r"\s?([^\W\d]+\d?)\b(?! ?[:：])", figure.string[figure.end() :])
        before = re.search(r"((?:[^\W\d]+ )?[^\W\d]+)[\s:：£$€]*$", figure.string[: figure.start()])
        if after and (target.likeness(Name(after[1], "after")) or len(figures) < 3):
            cuts[rf"({_FIGURE})\s?{re.escape(after[1].removesuffix('s'))}"] = (Name(after[1], "after"),)
        if before and target.likeness(name := Name(before[1], "before")):
            cuts[rf"{re.escape(before[1])}[\s:：£$€]*({_FIGURE}(?:\s?[^\W\d]+)?)"] = (name,)
    for pattern, names in cuts.items():
        for read in _number(then(rule, Match(pattern=pattern)), offer, target):
            yield Conversion(read, "number", names, is_cut=True)


def _words_beside(texts: list[str]) -> tuple[Name, ...]:
    """The words that most of the texts have around their figure."""
    sides = [re.split(_FIGURE, text, maxsplit=1) for text in texts[:10]]
    found = Counter(
        Name(words.strip().removesuffix("s"), origin)
        for each in sides
        for words, origin in zip(each, _SIDES, strict=False)
        if len(each) == 2 and re.search(r"[^\W\d]", words) and len(words) < 40
    )
    return tuple(name for name, count in found.items() if 2 * count >= len(sides))


def _by_pattern(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    pattern, names = PATTERNS[target.concept], tuple[Name, ...]()
    if target.concept == "time" and "start" in target.terms:
        pattern = _CLOCK
    elif target.concept == "time" and "end" in target.terms and re.search(_CLOCK + _UNTIL, texts[0]):
        pattern, names = f"{_CLOCK}{_UNTIL}({_TIME})", (Name("end time", "markup"),)
    elif target.concept in ("phone", "time", "size"):
        # Its form says as much. A whole page has many figures that only look like one.
        names = (Name(target.concept, "markup" if offer.rule and target.concept == "phone" else "context"),)
    cut = then(rule, Match(pattern=pattern))
    is_bare = texts_of(cut, offer) == texts
    if target.concept == "time" and not target.words.isascii() and (dates := list(_dated(target, rule, texts, offer))):
        yield from dates
    elif target.concept == "year":
        yield Conversion(then(cut, ToNumber()), "number", is_cut=not is_bare)
    elif texts_of(cut, offer) and max(map(len, texts)) < 2 * _LONGEST_LINE:
        figure = (
            next(_number(cut, offer, target), None)
            if _share(_NUMBER, texts_of(cut, offer)) == 1 and target.concept == "size"
            else None
        )
        yield Conversion(figure or cut, "number" if figure else "text", names, is_cut=not is_bare)
    elif target.concept == "size" and (target.wanted.kind or _share(_AREA, texts) >= _MOST):
        yield from _numbered(target, rule, texts, offer)
    elif target.concept != "phone" and (target.concept != "size" or re.search(r"\d", texts[0])):
        yield from _as_it_is(target, rule, texts, offer)


def _listed(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    """Several elements, several lines or one text with separators. A plural name alone does not make a list."""
    if any(isinstance(value, list) for value in offer.values(rule)):
        yield Conversion(rule, "list")
        return
    if not target.wanted.kind and target.concept != "ingredients" and _share(_MEASURE, texts) >= _MOST:
        yield from _numbered(target, rule, texts, offer)
        return
    lists = [Rule(source=source) for source in _every(rule, offer)]
    lists = [each for each in lists if any(isinstance(v, list) and len(v) > 1 for v in offer.values(each))]
    for each in lists:
        hashes = all(text.startswith("#") for text in texts_of(each, offer))
        yield Conversion(then(each, Match(pattern=r"#\s*(.+)")) if hashes else each, "list")
    rule = next((each.rule for each in _pieces(target, rule, texts) if each.names), rule)
    split = then(rule, Split(pattern=_SEPARATORS))
    is_divided = any(re.search(r"[,;，、；|/\n]", text) for text in texts)
    if target.kind or (is_divided and all(len(part.split()) <= 3 for part in texts_of(split, offer))):
        yield Conversion(split, "list", is_cut=True)
    elif not lists:
        yield Conversion(rule, "text")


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
        and (_share(_NUMBER, texts) >= _MOST or _DURATION.fullmatch(texts[0]))
        and (read := next(_number(rule, offer, target), None))
    ):
        yield Conversion(read, "number")
    elif (
        is_free
        and not target.wanted.verbatim
        and all(any(found.end - found.start > len(text) - 16 for found in mentions(text, page.now)) for text in texts)
    ):
        yield from _dated(target, rule, texts, offer)
    else:
        is_text = all(isinstance(value, str | None) for value in values)
        yield Conversion(rule if is_text else then(rule, Join(separator=", ")), "text")


def _are_bylines(texts: list[str]) -> bool:
    """One sentence over a whole list, such as "Sorted by date", is none."""
    names = [found[1] for text in texts if (found := re.search(_BY, text))]
    return len(names) == len(texts) and not (len(texts) > 1 == len(set(texts)) and names[0].islower())


def _pieces(target: Target, rule: Rule, texts: list[str]) -> Iterator[Conversion]:
    """The text after a label or a "by" that all the values have, and the pieces of a short text that joins several."""
    if max(map(len, texts)) > _LONGEST_LINE * (10 if target.role == "summary" else 1):
        return
    label = LABEL.match(texts[0])
    if label and not target.likeness(Name(label[1], "before")) and (target.role == "title" or len(set(texts)) < 2):
        label = None  # One text does not show whether its opening words are a label.
    if label and len(texts[0]) > label.end() and all(text.startswith(label[0]) for text in texts):
        step = Match(pattern=rf"(?s)\A(?:{re.escape(label[0].strip())}\s*)?(.*)")
        yield Conversion(then(rule, step), "text", (Name(label[1], "before"),))
    elif target.role == "person" and _are_bylines(texts):
        yield Conversion(then(rule, Match(pattern=_BY)), "text", (Name("by", "before"),))
    elif target.role == "identifier" and (found := re.fullmatch(r"(\D{2,25}?)[\s#]+[\w.-]*\d[\w./-]*", texts[0])):
        yield Conversion(
            then(rule, Match(pattern=rf"{re.escape(found[1])}[\s#]+(\S+)")), "text", (Name(found[1], "before"),), True
        )
    if target.role == "identifier" and sum(" " in t and bool(re.search(_CODE, t)) for t in texts) >= len(texts) / 2:
        yield Conversion(then(rule, Match(pattern=_CODE)), "text", is_cut=True)
    is_joined = (
        target.wanted.without
        or target.role in ("person", "identifier")
        or getattr(rule.source, "selector", "") in _TITLES
    )
    for pattern in (
        *[_FIRST_PIECE] * bool(is_joined),
        *_PLACES * (are_kin(target.concept, "location") and target.concept not in ("location", "address")),
    ):
        if sum(bool(re.search(pattern, text)) for text in texts) >= _MOST * len(texts):
            yield Conversion(then(rule, Match(pattern=pattern)), "text", is_cut=True)
