"""The features of a column of values: what they are like, and what else on the page bears them out."""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import log1p
from typing import NamedTuple

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.html_articles import second_opinion
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.ranking.weights import Features, mean
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.extraction.labels import LABEL
from gleanwell.extraction.matching import WORD, shared_words
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Kind, Value

_CUT_SHORT = re.compile(r"(?:\.\.\.|…|\.\.>)[\])]?$")
_DATED = re.compile(r"\d[./-]\d\d?[./-]\d|\d,? (?:\w+,? )?(?:19|20)\d\d\b|\d[年月]|\d:\d\d| ago\b")
# The share of the values that match each of these is a feature.
_FORMS = {
    "has_digit": re.compile(r"\d"),
    "is_slug": re.compile(r"^[a-z\d]+(?:[_/:.-]+[a-z\d]+)+$"),
    "is_joined": re.compile(r"\s[|–—·•»-]\s|\||_\w+$"),
    "is_ragged": re.compile(r"^[,;:|)]|[,;:|(]$|^[^(]*\)| ,|\(\)"),
    "is_question": re.compile(r"[?？]$"),
}
_FORMS_OF_LINKS = {
    "to_file": re.compile(r"(?i)\.(?:pdf|xlsx?|docx?|csv|mp3)\b"),
    "has_fragment": re.compile("#"),
    "is_action": re.compile(r"(?i)[/?&_=-](?:add|cart|wish|share|log-?in|compare|reply|print|mailto|sharer)\w*\b"),
}
_OPINIONS = ("body", "author", "date")
_SITE_NAMES = "//meta[@property='og:site_name' or @name='application-name']/@content"
# Features that cost more than a glance are measured on so many values.
_SAMPLE = 5


class _Cell(NamedTuple):
    value: Value
    text: str
    record: Record


def of_values(target: Target, kind: Kind, values: list[Value], offer: RecordSet) -> Features:
    pairs = zip(values, offer.records, strict=True)
    cells = [_Cell(value, _text_of(value), record) for value, record in pairs if value is not None]
    every, sample = [cell.text for cell in cells], cells[:_SAMPLE]
    features = {
        f"gives_{kind}": 1.0,
        "gives_kind": target.kind == kind if target.kind else -1.0,
        "list_unwanted": kind == "list" and target.kind != "list" and not lexicon.is_plural(target.words),
        "fill": len(cells) / len(values),
        "variety": (len(set(every)) - 1) / (len(every) - 1) if len(every) > 1 else -1.0,
        "length": log1p(mean([len(text.encode()) for text in every])),
        "cut_short": are_cut_short(every) or any(_CUT_SHORT.search(text[-5:]) for text in every) / 2,
    }
    features |= _of_texts(target, kind, every[:_SAMPLE]) | _of_members(target, [cell.value for cell in cells])
    features |= _of_links(sample) if kind == "url" else {}
    if offer.pages[0].format == "html":
        features |= _in_page(target, sample[:3]) if offer.rule is None else _in_records(sample)
    return features | {"misfit": mean([_is_misfit(target, kind, cell.text) for cell in sample])}


def _text_of(value: Value) -> str:
    return (", ".join(value) if isinstance(value, list) else str(value)) or " "


def _of_texts(target: Target, kind: Kind, texts: list[str]) -> Features:
    short, looks = [text[:200] for text in texts], lexicon.looks(target.concept)
    prose = short if kind in ("text", "long_text", "list") else []
    return (
        {name: mean([bool(form.search(text)) for text in short]) for name, form in _FORMS.items()}
        | {
            "words": log1p(mean([len(WORD.findall(text)) for text in short])),
            "digits": mean([sum(map(str.isdecimal, text)) / len(text) for text in short]),
            "capitals": mean([mean([not word[0].islower() for word in text.split()]) for text in short]),
            "is_sentence": mean([text[-1] in ".!?。" for text in texts]),
            "looks_right": mean([bool(looks.search(text)) for text in short]) if looks else -1.0,
        }
        | _of_prose(target, prose)
    )


def _of_prose(target: Target, texts: list[str]) -> Features:
    def is_label(text: str) -> bool:
        return len(text) < 40 and set(lexicon.terms(text)) <= set(target.terms)

    return {
        "is_handle": mean([text.startswith(("@", "http")) for text in texts]),
        "has_label": mean([bool(LABEL.match(text) or re.match(r"(?i)(?:by|von|par|por) ", text)) for text in texts]),
        "has_date": mean([bool(_DATED.search(text)) for text in texts]),
        "is_own_label": mean([is_label(text) for text in texts]),
        "opens_with_label": mean([is_label(re.split(r"[\n,:]", text)[0]) for text in texts]),
    }


def _of_members(target: Target, values: list[Value]) -> Features:
    lists = [value for value in values if isinstance(value, list)]
    numbers = [value for value in values if isinstance(value, int | float)]
    return {
        "members": log1p(mean([len(value) for value in lists])),
        "members_differ": mean([len(set(value)) / len(value) for value in lists]),
        "magnitude": mean([log1p(abs(number)) for number in numbers]),
        "has_fraction": any(number % 1 for number in numbers),
        "is_serial": len(numbers) > 2 and numbers == list(range(int(numbers[0]), int(numbers[0]) + len(numbers))),
        "implausible": mean([not lexicon.is_plausible(target.concept, number) for number in numbers]) >= 0.5,
    }


def _of_links(cells: list[_Cell]) -> Features:
    features = {name: mean([bool(form.search(cell.text)) for cell in cells]) for name, form in _FORMS_OF_LINKS.items()}
    return features | {"on_site": mean([c.text.split("/")[2:3] == c.record.page.url.split("/")[2:3] for c in cells])}


def _is_misfit(target: Target, kind: Kind, text: str) -> bool:
    """Whether a value has not the form of such a field at all, as a sentence is no brand and a word no date."""
    words = len(re.findall(r"[\u3400-\u9fff]{1,2}|[^\s\u3400-\u9fff]+", text[:400]))
    if target.kind in ("date", "number", "url"):
        return kind != target.kind and not re.search(r"\w\.\w" if target.kind == "url" else r"\d", text)
    if target.concept in ("time", "duration"):
        return not re.search(r"(?i)\d|noon|day|tb[acd]", text)
    if target.role in ("prose", "summary"):
        return words < (12 if target.role == "prose" else 2 if target.concept == "description" else 4)
    if target.role == "identifier":
        return words > 3 or kind == "date" or not re.search(r"\d|^[A-Z_-]+$|^\w+[._/-]\S+$", text)
    return _is_no_name(target, kind, text, words)


def _is_no_name(target: Target, kind: Kind, text: str, words: int) -> bool:
    """For a field that names a thing, a place or a person."""
    if target.role == "title" or target.concept == "address" or (target.names_the_row and not target.wanted.kind):
        return kind in ("number", "date") or words > 40 or (text.startswith("http") and kind != "url")
    is_other = kind in ("number", "date") or bool(_DATED.search(text[:200])) or text.startswith("http")
    return lexicon.is_name(target.concept) and (is_other or (words > 12 and kind != "list"))


def _in_records(cells: list[_Cell]) -> Features:
    """A record's link often spells out its title."""

    def in_link(cell: _Cell) -> float:
        words = re.findall(r"[a-z\d]{3,}", lexicon.unaccented(cell.text[:100].casefold()))
        return mean([word in _addresses(cell.record) for word in words]) * min(len(words) / 2, 1)

    return {
        "in_link": mean([in_link(cell) for cell in cells if cell.record.anchor is not None and "/" not in cell.text])
    }


@lru_cache(500)
def _addresses(record: Record) -> str:
    return " ".join(xpath(record.element, "descendant-or-self::a/@href")).casefold()


def _in_page(target: Target, cells: list[_Cell]) -> Features:
    """Whether other parts of a page of one record repeat the value."""
    folded = [(fold(cell.text[:300]), _facts(cell.record.page)) for cell in cells]
    features = {
        "in_title": mean([len(text) / len(page.title) if text and text in page.title else 0 for text, page in folded]),
        "opens_title": mean([page.title.startswith(text) for text, page in folded]),
        "in_address": mean([len(text) > 3 and re.sub(r"\W", "", text) in page.address for text, page in folded]),
        "is_site_name": mean([text in page.site_names for text, page in folded]),
        "has_site_name": mean([any(text.endswith(n) and text != n for n in page.site_names) for text, page in folded]),
        "repeats": mean([log1p(cell.record.page.text.count(cell.text[:60])) for cell in cells]),
    }
    if target.concept in _OPINIONS:
        opinions = [(cell.text, second_opinion(cell.record.page)[target.concept]) for cell in cells[:2]]
        features["second_opinion"] = mean([shared_words(*pair) for pair in opinions])
    return features


class _Facts(NamedTuple):
    title: str
    address: str
    site_names: frozenset[str]


@lru_cache(64)
def _facts(page: Page) -> _Facts:
    title = "".join(
        xpath(page.html, "//title[1]/text()")[:1] or xpath(page.html, "//meta[@property='og:title']/@content")
    )
    names = [*xpath(page.html, _SITE_NAMES), str(page.linked_data.get("WebSite", {}).get("name", ""))]
    names += re.split(r"\s[|–—·•»-]\s|[|_]", title)[1:][-1:]
    return _Facts(fold(title), re.sub(r"\W", "", page.url.casefold()), frozenset(map(fold, names)) - {""})


def are_cut_short(values: Sequence[Value]) -> bool:
    """A site cuts its longest texts. A few short ones that end in dots were written so."""
    texts = [str(value) for value in values if value]
    cut = [len(text) for text in texts if _CUT_SHORT.search(text[-5:])]
    return bool(cut) and (len(cut) > len(texts) / 5 or min(cut) >= 0.9 * max(map(len, texts)))
