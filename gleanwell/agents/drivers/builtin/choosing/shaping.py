"""Turns a candidate into rules that give values of the kind a field needs, with every format pinned."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from gleanwell.agents.candidates.candidate import Candidate, Name, Offer
from gleanwell.agents.candidates.markup import classes
from gleanwell.agents.drivers.builtin.words.lexicon import (
    head,
    is_concept,
    is_identifier,
    is_plural,
    kind_of,
    similarity,
    terms,
)
from gleanwell.agents.drivers.builtin.words.patterns import is_chinese
from gleanwell.extraction.dates import Order, is_range, mentions, possible_orders
from gleanwell.extraction.labels import LABEL
from gleanwell.extraction.numbers import Mark, is_unit, possible_marks
from gleanwell.extraction.page import Page
from gleanwell.extraction.selecting import select
from gleanwell.extraction.sources import STRUCK
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.base import Kind
from gleanwell.schemas.requirement import Wanted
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
    ToDate,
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
}
"""Values that are known by their own shape."""
FILE_SIZE = r"(?<![\w:.,-])\d[\d.,]*(?:\s?(?:[KMG]i?B|kB|bytes)|[KMG])\b|(?<=\d\d:\d\d )\d+$"
MONEY = r"(?:[£$€¥￥₹]|\b(?:USD|GBP|EUR|RMB)\b)\s?\d[\d,.]*|\d[\d,.]*\s?(?:[€元]|万元)"

_MARKUP = re.compile(r"</?[a-z][a-z0-9]*(?:\s[^<>]*)?/?>|&(?:#\d+|#x[\da-f]+|[a-z]{2,8});", re.IGNORECASE)
_URL = re.compile(r"(?:https?://|\.{0,2}/)\S+")
PLAIN_NUMBER = re.compile(r"[-−(]?[£$€¥￥]?\s?(?!0\d)(?:\d[\d,. ]*|\.\d+)\)?\s?[%€]?")
_BYLINE = re.compile(r"(?:By|by|BY|Posted by|Written by) ")
_BY = r"(?i)\bby:?\s+(.+?)(?:\s+(?:on|in|at|updated|published)\b|\s+[|·•–—-](?:\s|$)|,?\s+\d|\n|$)"
_SEPARATORS = r"\s*[,;，、；|\n]\s*|\s+(?:and|&|/)\s+"
_LINKED = frozenset({"file", "website", "agenda", "minutes", "audio", "video"})
# Counts of time since 2001, and spreadsheet days between 1954 and 2091.
_COUNTS = {"epoch_seconds": (1e9, 5e9), "epoch_milliseconds": (1e12, 5e12), "excel_serial": (20_000, 70_000)}
# So many of a column's values have to agree before its form is taken as settled.
_MOST = 0.8


@dataclass(frozen=True)
class Shape:
    rule: Rule
    kind: Kind
    names: tuple[Name, ...] = ()
    """What the values themselves say that they are, as in "300 points"."""
    undecided: bool = False
    """The dates could be day-first or month-first, and the rule's order is provisional."""


def then(rule: Rule, *steps: Step) -> Rule:
    return Rule(source=rule.source, steps=[*rule.steps, *steps])


def texts_of(rule: Rule, offer: Offer) -> list[str]:
    values = [value for value in offer.values(rule) if value is not None]
    return [str(member) for value in values for member in (value if isinstance(value, list) else [value])]


def shapes(wanted: Wanted, candidate: Candidate, offer: Offer) -> Iterator[Shape]:
    """A kind that the user gave is binding. One that the field's name suggests gives way to the values."""
    rule, concept = cleaned(candidate, offer), head(wanted.words)
    texts = texts_of(rule, offer)
    if not texts:
        return
    if (
        concept == "price"
        and "original" not in terms(wanted.words)
        and isinstance(rule.source, Css | Cell)
        and offer.pages[0].format == "html"
    ):
        without = sorted(STRUCK.union(rule.source.without))
        rule = Rule(source=rule.source.model_copy(update={"without": without}), steps=rule.steps)
        if not (texts := texts_of(rule, offer)):
            return
    kind = wanted.kind or kind_of(wanted.words)
    if concept == "email" or (concept == "phone" and "link" in candidate.traits):
        yield Shape(then(rule, Match(pattern=PATTERNS[concept])), "text")
    elif (
        kind is None and concept == "file" and (_shows_file_names(candidate, offer) or _shows_titles(candidate, offer))
    ):
        return
    elif kind == "url" or (kind is None and _may_be_link(concept, candidate) and _are_urls(candidate, texts)):
        if _are_urls(candidate, texts):
            yield Shape(_url(rule), "url")
        elif not wanted.kind and concept == "image" and is_called(wanted, candidate) and _are_numbers(texts):
            yield from _plain(wanted, None, rule, texts, offer)
    elif "link" in candidate.traits or "image" in candidate.traits:
        return
    elif kind == "date" and not wanted.kind and _is_a_word_by_that_name(wanted, candidate, texts):
        yield Shape(rule, "text")
    elif kind == "date":
        is_span = 2 * sum(is_range(text, offer.pages[0].now) for text in texts) >= len(texts)
        for shape in dated(rule, texts, offer, with_time=_asks_for_the_time(wanted)):
            yield _end_of_range(shape, wanted) if is_span else shape
    elif concept in PATTERNS and kind != "list" and not wanted.unit:
        yield from _by_pattern(wanted, concept, rule, texts, offer)
    elif concept == "size" and len(candidate.seen) > 12 and re.search(FILE_SIZE, candidate.seen):
        rule = then(rule, Match(pattern=FILE_SIZE))
        yield from _plain(wanted, kind, rule, texts, offer) if (texts := texts_of(rule, offer)) else ()
    elif kind == "number":
        yield from _numbered(wanted, rule, texts, offer)
    elif kind == "list" or (kind is None and is_plural(wanted.words)):
        yield from _listed(rule, texts, offer, binding=kind == "list")
    else:
        yield from _plain(wanted, kind, rule, texts, offer)


def asks_for_an_end(wanted: Wanted) -> bool:
    return not {"end", "closing"}.isdisjoint(terms(wanted.words))


def _end_of_range(shape: Shape, wanted: Wanted) -> Shape:
    """The one that the field asks for."""
    if not asks_for_an_end(wanted):
        return replace(shape, names=(Name("start date", "markup"),))
    *steps, reading = shape.rule.steps
    rule = Rule(source=shape.rule.source, steps=[*steps, reading.model_copy(update={"last": True})])
    return replace(shape, rule=rule, names=(Name("end date", "markup"),))


def _asks_for_the_time(wanted: Wanted) -> bool:
    return "time" in terms(wanted.words) or bool(re.search(r"(?i)timestamp|datetime|[ _]at$", wanted.words))


def _share(pattern: re.Pattern[str], texts: list[str]) -> float:
    return sum(bool(pattern.fullmatch(text)) for text in texts) / len(texts)


def _may_be_link(concept: str, candidate: Candidate) -> bool:
    """An author is a name although it links somewhere. An agenda or a website is its link."""
    return concept in _LINKED or not (is_concept(concept) or candidate.traits & {"link_text", "image"})


def link_texts(link: Candidate, offer: Offer) -> list[str]:
    """What a link says in each record. Nothing for an address that is not a link's."""
    source = link.rule.source
    if not isinstance(source, Css | Cell) or source.attribute != "href":
        return []
    return texts_of(Rule(source=source.model_copy(update={"attribute": None})), offer)


def _shows_file_names(link: Candidate, offer: Offer) -> bool:
    """Then "file" is the name that the page shows, unless the link leads to that very file."""
    names = link_texts(link, offer)
    is_file = [bool(re.fullmatch(r"\S+\.[a-z]\w{0,3}", name)) and not link.seen.endswith(name) for name in names]
    return bool(names) and all(is_file)


def _shows_titles(link: Candidate, offer: Offer) -> bool:
    """Then "the document" is the title that the page shows, and not "Download" or "PDF"."""
    source = link.rule.source
    if not isinstance(source, Cell) or source.attribute != "href":
        return False
    texts = texts_of(Rule(source=Cell(header=source.header)), offer)
    titles = {re.sub(r"\d", "", text) for text in texts if " " in text or not text.isascii()}
    return len(titles) > max(len(texts) / 2, 2)


def _are_urls(candidate: Candidate, texts: list[str]) -> bool:
    return bool(candidate.traits & {"link", "image"}) or _share(_URL, texts) >= _MOST


def is_called(wanted: Wanted, candidate: Candidate) -> bool:
    return any(n.origin in ("label", "key") and fold(n.text) == fold(wanted.words) for n in candidate.names)


def _is_a_word_by_that_name(wanted: Wanted, candidate: Candidate, texts: list[str]) -> bool:
    """A column headed Day may hold Monday."""
    return is_called(wanted, candidate) and len(set(texts)) > 1 and not any(re.search(r"\d", text) for text in texts)


def cleaned(candidate: Candidate, offer: Offer) -> Rule:
    """Markup inside data is read as text."""
    rule = candidate.rule
    if not isinstance(rule.source, JsonPath | LinkedData | XPath) or "group" in candidate.traits:
        return rule
    marked = re.search("rendered|html", rule.source.path, re.IGNORECASE)
    return then(rule, StripMarkup()) if marked or any(map(_MARKUP.search, texts_of(rule, offer))) else rule


def _url(rule: Rule) -> Rule:
    """A lazy image that is in view from the start has its address in `src` already."""
    source = rule.source
    lazy = isinstance(source, Css | Cell) and (source.attribute or "").startswith("data-")
    eager = Rule(source=source.model_copy(update={"attribute": "src"}), steps=[ToUrl()]) if lazy else None
    return Rule(source=source, steps=[*rule.steps, ToUrl()], otherwise=eager)


def dated(rule: Rule, texts: list[str], offer: Offer, with_time: bool = False) -> Iterator[Shape]:
    numbers = [
        float(found[1]) for text in texts if (found := re.fullmatch(r"(?:/Date\()?(\d+\.?\d*)(?:.{0,5}\)/)?", text))
    ]
    for count, (least, most) in _COUNTS.items():
        if len(numbers) == len(texts) and least <= min(numbers) and max(numbers) < most:
            yield Shape(then(rule, ToDate.model_validate({"count": count, "time": with_time})), "date")
            return
    orders = possible_orders(texts, offer.pages[0].now)
    if orders and len(orders) > 1 and offer.pages[0].format == "html":
        elsewhere = _orders_in(offer.pages[0]) or orders
        orders = [order for order in orders if order in elsewhere] or orders
    if orders and len(orders) > 1 and "ymd" in orders:
        orders = (
            ["ymd"]
            if is_chinese(offer.title) or (len(texts[0]) == 8 == len(texts[0].strip("-/.")) and texts[0].isdigit())
            else orders[:-1]
        )
    options = [then(rule, ToDate(order=order, time=with_time)) for order in orders or ()] or [
        then(rule, ToDate(time=with_time))
    ]
    differ = len({tuple(map(str, offer.values(option))) for option in options}) > 1
    yield from (Shape(option, "date", undecided=differ) for option in options)


@lru_cache(16)
def _orders_in(page: Page) -> list[Order] | None:
    """A page writes all its dates one way, so those outside a column may settle it."""
    return possible_orders(re.findall(r"\b\d\d?[/.-]\d\d?[/.-]\d{4}\b", text_of(page.html)), page.now)


def decimal_mark(texts: list[str], offer: Offer) -> Mark:
    """Where one column cannot tell 1.234 from 1,234, the columns beside it may."""
    marks = possible_marks(texts)
    if len(marks) == 2 and any(re.search(r"\d[.,]\d", text) for text in texts):
        beside = [c.seen for c in offer.candidates if PLAIN_NUMBER.fullmatch(c.seen) and c.names]
        marks = possible_marks(beside) or marks
    return marks[0] if marks else "."


def _numbered(wanted: Wanted, rule: Rule, texts: list[str], offer: Offer) -> Iterator[Shape]:
    numeric = [text for text in texts if re.search(r"\d", text)]
    if len(numeric) < len(texts) / 2:
        yield from () if wanted.kind else [Shape(rule, "text")]
        return
    step = ToNumber(decimal=decimal_mark(numeric, offer), unit=wanted.unit if is_unit(wanted.unit or "") else None)
    after = [found[1] for text in numeric if (found := re.match(r"\D*\d[\d,.]*\s?([^\W\d]+)", text))]
    yield Shape(then(rule, step), "number", _usual(after, len(numeric)))
    if any(len(re.findall(r"\d[\d,.]*", text)) > 1 for text in numeric):
        if head(wanted.words) in ("price", "amount", "salary", "value", "budget"):
            yield Shape(then(rule, Match(pattern=MONEY), step), "number")
        named = {*terms(wanted.words), *terms(wanted.unit or "")}
        for word in {
            word for word in re.findall(r"\d ?([^\W\d]{2,})\b(?! ?[:：(（])", numeric[0]) if named & set(terms(word))
        }:
            pattern = rf"\d[\d,.]*(?=\s?{re.escape(word.removesuffix('s'))})"
            yield Shape(then(rule, Match(pattern=pattern), step), "number", (Name(word, "markup"),))


def _usual(words: list[str], out_of: int) -> tuple[Name, ...]:
    return tuple(Name(word, "markup") for word in set(words) if words.count(word) >= out_of * 0.6)


def _by_pattern(wanted: Wanted, concept: str, rule: Rule, texts: list[str], offer: Offer) -> Iterator[Shape]:
    said = terms(wanted.words)
    if concept == "year":
        yield Shape(then(rule, Match(pattern=PATTERNS["year"]), ToNumber()), "number")
    elif concept == "time" and is_chinese(wanted.words) and next(mentions(texts[0], offer.pages[0].now), None):
        yield from dated(rule, texts, offer, with_time=True)
    elif concept == "time" and "start" in said:
        yield Shape(then(rule, Match(pattern=_CLOCK)), "text")
    elif concept == "time" and "end" in said and re.search(_CLOCK + _UNTIL, texts[0]):
        yield Shape(then(rule, Match(pattern=f"{_CLOCK}{_UNTIL}({_TIME})")), "text", (Name("end", "label"),))
    elif sum(bool(re.search(PATTERNS[concept], text)) for text in texts) or concept != "time":
        yield Shape(then(rule, Match(pattern=PATTERNS[concept])), "text")
    else:
        yield from _plain(wanted, None, rule, texts, offer)


def _listed(rule: Rule, texts: list[str], offer: Offer, binding: bool) -> Iterator[Shape]:
    """Several elements, several lines or one text with separators. A plural name alone does not make a list."""
    source = rule.source
    if any(isinstance(value, list) for value in offer.values(rule)):
        yield Shape(rule, "list")
        return
    if _share(PLAIN_NUMBER, texts) >= _MOST and not binding:
        yield from _numbered(Wanted(name="value", words=""), rule, texts, offer)
        return
    options = []
    if isinstance(source, Css | Cell | Labelled | XPath) and not rule.steps:
        options.append(source.model_copy(update={"many": True}))
    if isinstance(source, Css) and not rule.steps and not source.attribute:
        options += [
            Css(selector=tag if source.selector == ":scope" else f"{source.selector} {tag}", many=True)
            for tag in ("li", "a")
        ]
    elif isinstance(source, Cell | Labelled) and not source.selector and offer.pages[0].format == "html":
        options += [source.model_copy(update={"selector": tag, "many": True}) for tag in ("li", "a")]
    for option in reversed(options):
        lists = [value for value in offer.values(Rule(source=option)) if isinstance(value, list)]
        covers = sum(len(member) for value in lists for member in value) > 0.4 * sum(map(len, texts))
        if covers and any(len(value) > 1 for value in lists) and _are_peers(option, offer):
            yield Shape(_without_hashes(Rule(source=option), offer), "list")
            return
    rule = _unlabelled(rule, texts).rule
    parts = [part for text in texts_of(rule, offer) for part in re.split(_SEPARATORS, text)]
    is_divided = any(re.search(r"[,;，、；|/\n]", text) for text in texts)
    if binding or (is_divided and len(parts) > len(texts) and max(len(part.split()) for part in parts) <= 3):
        yield Shape(then(rule, Split(pattern=_SEPARATORS)), "list")
    else:
        yield Shape(rule, "text")


def _without_hashes(rule: Rule, offer: Offer) -> Rule:
    """A theme puts # before every tag."""
    return then(rule, Match(pattern=r"#\s*(.+)")) if all(t.startswith("#") for t in texts_of(rule, offer)) else rule


def _are_peers(source: Source, offer: Offer) -> bool:
    """Whether what a selector finds in a record stands side by side, and is not whatever else it happens to match."""
    found = [select(r.element, source.selector) for r in offer.records[:8]] if isinstance(source, Css) else []
    return all(len({(*(a.tag for a in e.iterancestors()), *classes(e)[:1]) for e in each}) <= 1 for each in found)


def _plain(wanted: Wanted, kind: Kind | None, rule: Rule, texts: list[str], offer: Offer) -> Iterator[Shape]:
    values, source, now = offer.values(rule), rule.source, offer.pages[0].now
    free = kind is None and not wanted.verbatim and not is_identifier(wanted.words)
    if any(isinstance(value, list) for value in values):
        several = any(isinstance(value, list) and len(value) > 1 for value in values)
        yield Shape(rule, "list") if several and kind is None else Shape(then(rule, Join()), kind or "text")
    elif all(isinstance(value, bool | None) for value in values):
        yield Shape(rule, "boolean")
    elif isinstance(source, Article):
        yield Shape(rule, "long_text")
    elif kind == "long_text" and isinstance(source, Css) and not (source.attribute or source.without or rule.steps):
        yield Shape(Rule(source=Article(selector=source.selector)), "long_text")
    elif kind is None and not is_identifier(wanted.words) and _are_numbers(texts):
        yield Shape(then(rule, ToNumber(decimal=decimal_mark(texts, offer))), "number")
    elif free and all(any(m.end - m.start > len(text) - 16 for m in mentions(text, now)) for text in texts):
        yield from dated(rule, texts, offer)
    elif any(not isinstance(value, str | None) for value in values):
        yield Shape(then(rule, Join()), "text")
    elif head(wanted.words) in ("author", "user") and _are_bylines(texts):
        yield Shape(then(rule, Match(pattern=_BY)), kind or "text", (Name("by", "markup"),))
    else:
        shape = _unlabelled(rule, texts, wanted)
        yield Shape(shape.rule, kind or "text", shape.names)


def _are_bylines(texts: list[str]) -> bool:
    """ "Sorted by date." is a sentence that stands over all the rows."""
    is_sentence = len(set(texts)) == 1 and bool(re.search(r"\bby [a-z ]+\.$", texts[0]))
    return not is_sentence and all(len(text) < 120 and re.search(_BY, text) for text in texts)


def _are_numbers(texts: list[str]) -> bool:
    """A longer run of digits is an identifier. Sums of money may all end alike, as in "£5 a day"."""
    sums = [text[found.end() :] for text in texts if (found := re.match(MONEY, text))]
    is_money = len(sums) >= _MOST * len(texts) and len(set(sums)) == 1 and len(sums[0]) < 16
    return is_money or (_share(PLAIN_NUMBER, texts) >= _MOST and len(texts[0]) < 16)


def _unlabelled(rule: Rule, texts: list[str], wanted: Wanted | None = None) -> Shape:
    """Without the label that every value starts with, which names the value instead. A title's own prefix stays."""
    found = LABEL.match(texts[0]) or _BYLINE.match(texts[0])
    repeated = found and all(text.startswith(found[0]) for text in texts)
    if not found or not repeated or not (len(texts[0]) > found.end()):
        return Shape(rule, "text")
    if wanted and not any(similarity(terms(words), terms(found[0])) > 0.5 for words in (wanted.words, *wanted.also)):
        return Shape(rule, "text")
    step = Match(pattern=rf"(?s)\A(?:{re.escape(found[0].strip())}\s*)?(.*)")
    return Shape(then(rule, step), "text", (Name(found[0], "markup"),))
