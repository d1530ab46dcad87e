"""Reads texts as numbers: all of a text, or one of its figures."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from gleanwell.agents.candidates.candidate import Name, Origin, RecordSet
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import (
    LONGEST_LINE,
    MOST,
    POINT_LANGUAGES,
    Conversion,
    texts_of,
    then,
)
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.extraction.steps import number_steps
from gleanwell.schemas.rules import (
    Cell,
    Css,
    Labelled,
    Match,
    Rule,
    ToNumber,
)

_FIGURE = r"\d(?:[\d.,]|\s(?=\d{3}\b))*(?<![.,])"
_MONEY = rf"(?:[£$€¥￥₹]|\b(?:USD|GBP|EUR|RMB)\b)\s?{_FIGURE}|{_FIGURE}\s?(?:[€元]|万元)"
_PER = r" ?(?:/ ?|per |a )(?:month|mo|week|night|day|year|person)| ?p(?:cm|w|pn)"
_BARE_SUM = re.compile(rf"(?:{_MONEY})(?:{_PER})?")
DURATION = re.compile(r"P[\dYMD]*T[\dHMS.]+")
_COUNTS = ("count", "views", "replies", "votes", "population", "pages")
_SIDES: tuple[Origin, Origin] = ("before", "after")
_MOST_FIGURES, _MOST_FORMS = 4, 12


def as_number(rule: Rule, offer: RecordSet, target: Target) -> Rule | None:
    """Where a column cannot tell 1.234 from 1,234, the other figures on the page may, and then its language."""
    page, texts = offer.pages[0], texts_of(rule, offer)
    if not texts or max(map(len, texts)) > LONGEST_LINE:
        return None
    if all(isinstance(value, int | float | None) for value in offer.values(rule)):
        return then(rule, ToNumber())
    unit = target.wanted.unit or ("minutes" if DURATION.fullmatch(texts[0]) else None)
    steps = _number_steps(_one_of_each(texts), unit, page.language)
    return then(rule, _likeliest(steps, rule, offer, target)) if steps else None


def _likeliest(steps: Sequence[ToNumber], rule: Rule, offer: RecordSet, target: Target) -> ToNumber:
    if len(steps) == 1:
        return steps[0]
    if offer.pages[0].format == "html" and (target.role == "money" or target.concept in _COUNTS):
        # Neither a price nor a count has three decimals.
        return max(steps, key=lambda step: sum(abs(float(text)) for text in texts_of(then(rule, step), offer)))
    if isinstance(rule.source, Css | Cell | Labelled) and not rule.source.attribute:
        has_comma = _writes_decimal_commas(offer)
        return max(steps, key=lambda step: (step.decimal == ",") == has_comma)
    return steps[0]


def _writes_decimal_commas(offer: RecordSet) -> bool:
    shown = " ; ".join({each.seen for each in offer.candidates if len(each.seen) < 25 and "unseen" not in each.traits})
    commas = len(re.findall(r"\d,\d\d?(?![\d.,])|\d\.\d{3}\.\d{3}\b", shown))
    points = len(re.findall(r"(?<![\d.])\d+\.\d\d?(?![\d.])|\d,\d{3},\d{3}\b", shown))
    return commas > points if commas != points else offer.pages[0].language not in POINT_LANGUAGES


def _one_of_each(texts: list[str]) -> tuple[str, ...]:
    """Texts that differ only in their digits call for the same step."""
    return tuple({re.sub(r"\d", "9", text): text for text in texts}.values())[:_MOST_FORMS]


_number_steps = lru_cache(5000)(number_steps)


def numbered(target: Target, rule: Rule, texts: list[str], offer: RecordSet) -> Iterator[Conversion]:
    """The text's number, and where it has several, each by the word or the currency beside it."""
    text = max(texts[:10], key=lambda each: len(re.findall(_FIGURE, each)))
    figures = list(re.finditer(_FIGURE, text))
    if not 0 < len(figures) <= 2 * _MOST_FIGURES or len(text) > LONGEST_LINE:
        return
    if whole := as_number(rule, offer, target):
        names = _words_beside(texts) if len(figures) == 1 else ()
        yield Conversion(whole, "number", _as_price(text) if _is_the_price(target, text, offer) else names)
        is_one_measure = (target.wanted.unit or DURATION.fullmatch(text)) and len(text) < 25
        if is_one_measure and len(texts_of(whole, offer)) == len(texts):
            return
    if len(figures) > 1:
        yield from _one_figure(target, rule, figures, offer)


def _is_the_price(target: Target, text: str, offer: RecordSet) -> bool:
    """Where nothing in a list is called a price, a bare sum of money says so itself."""
    is_bare_sum = target.concept == "price" and offer.rule is not None and bool(_BARE_SUM.fullmatch(text))
    return is_bare_sum and not any(target.likeness(name) > MOST for each in offer.candidates for name in each.names)


def _as_price(text: str) -> tuple[Name, ...]:
    period = re.search(r"month|week|night|day|year", text.replace("pcm", "month").replace("pw", "week"))
    return (Name("price", "markup"), *([Name(period[0], "after")] if period else []))


def _one_figure(target: Target, rule: Rule, figures: list[re.Match[str]], offer: RecordSet) -> Iterator[Conversion]:
    if target.kind and not target.wanted.kind and target.concept in ("height", "length", "size"):
        yield Conversion(rule, "text")
    cuts: dict[str, tuple[Name, ...]] = dict.fromkeys([_FIGURE, *[_MONEY] * (target.role == "money")], ())
    cuts |= dict(_by_words_beside(target, figures))
    for pattern, names in cuts.items():
        if read := as_number(then(rule, Match(pattern=pattern)), offer, target):
            yield Conversion(read, "number", names, is_cut=True)


def _by_words_beside(target: Target, figures: list[re.Match[str]]) -> Iterator[tuple[str, tuple[Name, ...]]]:
    """In "Beds 3 Baths 2" each word goes with the figure after it, and in "3 beds 2 baths" with the one before."""
    text = figures[0].string
    opens, ends = (re.search(r"[^\W\d]{3}", each) for each in (text[: figures[0].start()], text[figures[-1].end() :]))
    for figure in figures[:_MOST_FIGURES]:
        after = re.match(r"\s?([^\W\d]+\d?)\b(?! ?[:：])", text[figure.end() :])
        before = re.search(r"((?:[^\W\d]+ )?[^\W\d]+)[\s:：£$€]*$", text[: figure.start()])
        if after and opens and not ends and re.match(r" [^\W\d]{3,} \d", text[figure.end() :]):
            after = None
        if before and ends and not opens and re.search(r"\d [^\W\d]{3,} $", text[: figure.start()]):
            before = None
        if after and (target.likeness(Name(after[1], "after")) or len(figures) < 3):
            yield rf"({_FIGURE})\s?{re.escape(after[1].removesuffix('s'))}", (Name(after[1], "after"),)
        if before and target.likeness(name := Name(before[1], "before")):
            yield rf"{re.escape(before[1])}[\s:：£$€]*({_FIGURE}(?:\s?[^\W\d]+)?)", (name,)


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
