"""What the ranker knows of a candidate for a field. Every feature is named, and none is about one site."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from math import log1p
from typing import get_args

from gleanwell.agents.candidates.candidate import Candidate, Name, Origin, RecordSet
from gleanwell.agents.candidates.html_articles import second_opinion
from gleanwell.agents.drivers.builtin.ranking.conversions import Conversion
from gleanwell.agents.drivers.builtin.ranking.target import Target, terms_of
from gleanwell.agents.drivers.builtin.ranking.weights import Features
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.extraction.labels import LABEL
from gleanwell.extraction.page import Page
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import Cell, Rule

TRUST: dict[Origin, float] = {"label": 1, "key": 0.95, "markup": 0.85, "before": 0.8, "after": 0.8, "context": 0.5}
"""Only a first guess of how far each sort of name goes. The ranker also sees each sort by itself."""
_MARKS = ("heading", "page_title", "link_text", "titled", "emphasis", "first_column", "article", "declared", "image")
# The ranker sees a value's best candidate on each count, so what speaks against one is put as its absence.
_FLAWS = {"container": "single", "part": "whole", "trimmed": "untrimmed", "unseen": "shown", "tooltip": "no_tooltip",
          "group": "own", "script": "not_script", "about_site": "not_site", "file_name": "not_file_name"}  # fmt: skip
_CUT_SHORT = re.compile(r"(?:\.\.\.|…|\.\.>)[\])]?$")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_DATED = re.compile(r"\d[./-]\d\d?[./-]\d|\d,? (?:\w+,? )?(?:19|20)\d\d\b|\d[年月]|\d:\d\d| ago\b")
_OPINIONS = {"body": "body", "author": "author", "date": "date"}
# Features that cost more than a glance are measured on so many values.
_SAMPLE = 5
# A name describes a whole text, and only this much a piece of it.
_CUT = 0.75
_STATED = 5.0
# A number that nothing names, in a text longer than this, is just a number in a sentence.
_PROSE = 60
NAMED = 0.75
"""From this score, the page names a value as the user does."""


def naming(target: Target, names: Sequence[Name]) -> float:
    return max((TRUST[name.origin] * target.likeness(name) for name in names), default=0.0)


def _telling(name: Name) -> list[str]:
    """The last of a name's terms says what the value is, unless it is only "name" or "value"."""
    return [term for term in terms_of(name) if term not in ("name", "value", "title", "body") and not term.isdecimal()]


def _is_covered(term: str, target: Target) -> bool:
    own = (each for wording in target.wordings for each in wording)
    return lexicon.is_slight(term, target.subject) or any(lexicon.closeness(term, each) for each in own)


def _contradicts(target: Target, name: Name) -> bool:
    said = terms_of(name)
    is_other = lexicon.name_other_things(target.terms, said, target.subject) or target.is_its_unit(name)
    return is_other or lexicon.conflicts(target.terms, said)


def stated(features: Features) -> float:
    """What the page's own words add to a score, in log odds. The trials have too few such cases to learn it from.

    A label that is the field's very words settles it. One that names another thing rules a value out, as does a page's
    silence on a closing date or an old price, and the empty basket's price of 0. A record's heading is its title,
    sooner than a link around the heading and all else.
    """
    is_named = features["name"] >= NAMED
    is_silent = features["wants_marked"] and not features["name"] and not features["name_spelling"] > 0.5
    is_nothing = features.get("wants_money") and features["whole_page"] and not features["magnitude"]
    is_out = ((features.get("contradicted") or features.get("is_hinted")) and not is_named) or is_silent or is_nothing
    is_bare_number = features.get("gives_number") and not features["name"] and not features.get("wants_money")
    is_out = is_out or (is_bare_number and features["brevity"] < -log1p(_PROSE))
    is_padded = features.get("wants_title") and features["wraps_heading"] and not features["whole_page"]
    is_settled = features.get("own_label", 0) * features["whole"] * features["uncut"]
    return _STATED * (is_settled - bool(is_out) - bool(is_padded and not is_named) / 2)


def of_field(target: Target, offer: RecordSet) -> Features:
    """The same for all the field's candidates. They tell the ranker which of the others to heed."""
    return {
        f"wants_{target.role}": 1.0,
        "wants_narrowed": len(target.narrowing),
        "wants_marked": lexicon.is_marked(target.terms),
        "wants_known": lexicon.is_concept(target.concept),
        "wants_a_name": lexicon.is_name(target.concept),
        "wants_first": target.is_first and target.role == "text",
        "is_hinted": bool(target.wanted.label),
        "wants_less": bool(target.wanted.without),
        "whole_page": offer.rule is None,
        "is_markup": offer.pages[0].format == "html",
        "records": log1p(len(offer.records)),
    }


def of_candidate(target: Target, others: Sequence[Target], candidate: Candidate, conversion: Conversion) -> Features:
    names = [*candidate.names, *conversion.names]
    own = [name for name in names if name.origin != "context"]
    firm = [terms_of(name) for name in names if name.origin in ("label", "key")]
    said, near = {term for name in names for term in terms_of(name)}, {t for name in own for t in terms_of(name)}
    features: Features = {f"name_{origin}": 0.0 for origin in get_args(Origin)}
    for name in names:
        features[f"name_{name.origin}"] = max(features[f"name_{name.origin}"], target.likeness(name))
    name_score = naming(target, conversion.names if conversion.is_cut else names)
    name_score = max(name_score, _CUT * naming(target, names))
    heads = [each[-1] for name in own if name.origin in ("label", "key", "markup") and (each := _telling(name))]
    fits = [any(lexicon.closeness(head, term) for wording in target.wordings for term in wording) for head in heads]
    is_specific = len(target.terms) > 1 or bool(target.wanted.label)
    features |= {
        "name": name_score,
        "name_exact": max((TRUST[name.origin] for name in own if target.is_called(name)), default=0.0),
        "name_spelling": max((target.spelling(name) for name in own), default=0.0),
        "name_covers": _mean([max((lexicon.closeness(t, s) for s in said), default=0) for t in target.terms]),
        "name_narrows": _mean([max((lexicon.closeness(t, s) for s in said), default=0) for t in target.narrowing]),
        "name_kin": any(lexicon.are_kin(target.concept, term) for term in near),
        "name_unopposed": not lexicon.conflicts(target.terms, tuple(near)),
        "name_unmarked": lexicon.is_marked(target.terms) or not (lexicon.is_marked(tuple(said)) or "modified" in said),
        "name_not_other": not any(map(lexicon.is_concept, {t for each in firm for t in each} - set(target.terms))),
        "name_over_fields": name_score - max((naming(other, own) for other in others), default=0.0),
        "name_ends_right": any(fits),
        "name_ends_no_other": not any(
            lexicon.is_concept(head) and not fit for head, fit in list(zip(heads, fits, strict=True))[:1]
        ),
        "named_title": any(set(terms_of(name)) <= {"name", "title"} and bool(terms_of(name)) for name in own),
        "contradicted": any(_contradicts(target, name) for name in own if name.origin in ("label", "key", "before")),
        "own_label": is_specific and any(name.origin == "label" and target.is_called(name) for name in own),
        "labelled": bool(firm),
        "label_says_no_more": all(_is_covered(term, target) for each in firm for term in each),
        "cell": isinstance(conversion.rule.source, Cell),
        "uncut": not conversion.is_cut,
        "placement": candidate.placement,
        "sturdiness": candidate.sturdiness,
        "nearness": -log1p(abs(candidate.distance)) if "unseen" not in candidate.traits else -9.0,
        "after_start": candidate.distance >= 0 and "unseen" not in candidate.traits,
        "trusted_name": name_score
        * candidate.placement
        * (not candidate.traits & {"container", "about_site", "script"}),
        "declared_name": name_score * ("declared" in candidate.traits and "about_site" not in candidate.traits),
        "shown_name": name_score * ("unseen" not in candidate.traits),
    }
    features |= {mark: mark in candidate.traits for mark in _MARKS}
    return features | {absence: flaw not in candidate.traits for flaw, absence in _FLAWS.items()}


def of_reading(target: Target, candidate: Candidate, conversion: Conversion, offer: RecordSet) -> Features:
    """Of the texts that the values were read from."""
    values = offer.values(conversion.rule)
    raw = offer.values(Rule(source=conversion.rule.source, steps=candidate.rule.steps))
    pairs = [(str(text), value) for text, value in zip(raw, values, strict=True) if text is not None]
    texts, looks = [text for text, value in pairs if value is not None][:_SAMPLE], lexicon.looks(target.concept)
    return {
        "readable": _mean([value is not None for text, value in pairs if value is not None or re.search(r"\d", text)]),
        "brevity": -log1p(_mean([len(text) for text in texts])),
        "text_looks_right": _mean([bool(looks.search(text[:200])) for text in texts]) if looks else -1.0,
        "says_itself": _mean(
            [len(text) < 120 and not set(target.terms).isdisjoint(lexicon.terms(text)) for text in texts]
        ),
        "digits_kept": _mean(
            [min(_digits(value) / (_digits(text) or 1), 1) for text, value in pairs[:_SAMPLE] if value is not None]
        )
        if conversion.kind == "number" and conversion.is_cut
        else 1.0,
        "has_year": _mean([bool(re.search(r"\d{4}", text[:200])) for text in texts]),
    }


def _digits(value: Value) -> int:
    return sum(map(str.isdecimal, str(value)))


def of_values(target: Target, kind: str, values: list[Value], offer: RecordSet) -> Features:
    filled = [(value, record.page) for value, record in zip(values, offer.records, strict=True) if value is not None]
    every = [text_of_value(value) for value, _ in filled]
    texts, page, looks = every[:_SAMPLE], filled[0][1], lexicon.looks(target.concept)
    short = [text[:200] for text in texts]
    lists = [value for value, _ in filled if isinstance(value, list)]
    numbers = [value for value, _ in filled if isinstance(value, int | float)]
    is_text = kind in ("text", "long_text")
    features = {
        f"gives_{kind}": 1.0,
        "gives_kind": target.kind == kind if target.kind else -1.0,
        "list_unwanted": kind == "list" and target.kind != "list" and not lexicon.is_plural(target.words),
        "fill": len(filled) / len(values),
        "variety": (len(set(every)) - 1) / (len(every) - 1) if len(every) > 1 else -1.0,
        "length": log1p(_mean([len(text.encode()) for text in every])),
        "words": log1p(_mean([len(_WORD.findall(text)) for text in short])),
        "digits": _mean([sum(map(str.isdecimal, text)) / len(text) for text in short]),
        "has_digit": _mean([bool(re.search(r"\d", text)) for text in short]),
        "capitals": _mean([_mean([not word[0].islower() for word in text.split()]) for text in short]),
        "is_handle": _mean([text.startswith(("@", "http")) and is_text for text in short]),
        "is_slug": _mean([bool(re.fullmatch(r"[a-z\d]+(?:[_/:.-]+[a-z\d]+)+", text)) for text in short]),
        "is_joined": _mean([bool(re.search(r"\s[|–—·•»-]\s|\||_\w+$", text)) for text in short]),
        "is_sentence": _mean([text[-1] in ".!?。" for text in texts]),
        "has_label": _mean([bool(LABEL.match(text) or re.match(r"(?i)(?:by|von|par|por) ", text)) for text in short]),
        "has_date": _mean([is_text and bool(_DATED.search(text)) for text in short]),
        "is_own_label": _mean([len(text) < 40 and set(lexicon.terms(text)) <= set(target.terms) for text in short])
        * is_text,
        "looks_right": _mean([bool(looks.search(text)) for text in short]) if looks else -1.0,
        "cut_short": are_cut_short(every) or any(_CUT_SHORT.search(text[-5:]) for text in every) / 2,
        "members": log1p(_mean([len(value) for value in lists])),
        "members_differ": _mean([len(set(value)) / len(value) for value in lists]),
        "magnitude": _mean([log1p(abs(number)) for number in numbers]),
        "is_serial": len(numbers) > 2 and numbers == list(range(int(numbers[0]), int(numbers[0]) + len(numbers))),
        "to_file": _mean([kind == "url" and bool(re.search(r"(?i)\.(?:pdf|xlsx?|docx?|csv|mp3)\b", t)) for t in texts]),
        "on_site": _mean([text.split("/")[2:3] == page.url.split("/")[2:3] for text in texts]),
        "has_fragment": _mean([kind == "url" and "#" in text for text in texts]),
    }
    if offer.rule is None and page.format == "html":
        features |= _in_page(target, list(zip(texts, (page for _, page in filled), strict=False))[:3])
    return features


def _in_page(target: Target, values: list[tuple[str, Page]]) -> Features:
    """Whether other parts of a page of one record repeat the value."""
    folded = [(fold(text[:300]), page) for text, page in values]
    features = {
        "in_title": _mean(
            [len(text) / len(_title(page)) if text and text in _title(page) else 0 for text, page in folded]
        ),
        "opens_title": _mean([_title(page).startswith(text) for text, page in folded]),
        "in_address": _mean(
            [
                len(text) > 3 and re.sub(r"\W", "", text) in re.sub(r"\W", "", page.url.casefold())
                for text, page in folded
            ]
        ),
        "repeats": _mean([log1p(page.text.count(text[:60])) for text, page in values]),
    }
    if about := _OPINIONS.get(target.concept):
        features["second_opinion"] = _mean([overlap(text, second_opinion(page)[about]) for text, page in values[:2]])
    return features


@lru_cache(64)
def _title(page: Page) -> str:
    return fold(
        "".join(xpath(page.html, "//title[1]/text()")[:1] or xpath(page.html, "//meta[@property='og:title']/@content"))
    )


def text_of_value(value: Value) -> str:
    return (", ".join(value) if isinstance(value, list) else str(value)) or " "


@lru_cache(2000)
def _words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(text.casefold()))


def overlap(one: str, other: str) -> float:
    """The share of their words that two texts have in common."""
    these, those = _words(one), _words(other)
    return 2 * (these & those).total() / max(these.total() + those.total(), 1)


def are_cut_short(values: Sequence[Value]) -> bool:
    """A site cuts its longest texts. A few short ones that end in dots were written so."""
    texts = [str(value) for value in values if value]
    cut = [len(text) for text in texts if _CUT_SHORT.search(text[-5:])]
    return bool(cut) and (len(cut) > len(texts) / 5 or min(cut) >= 0.9 * max(map(len, texts)))


def _mean(numbers: Sequence[float]) -> float:
    return sum(numbers) / len(numbers) if numbers else 0.0
