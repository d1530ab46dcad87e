"""What the ranker knows of a candidate for a field. Every feature is named, and none is about one site."""

import re
from collections.abc import Sequence
from functools import lru_cache
from math import log1p

from gleanwell.agents.candidates.candidate import Candidate, Name, RecordSet
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import Conversion
from gleanwell.agents.drivers.builtin.ranking.naming import of_names
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.ranking.weights import Features, mean
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import Cell, Rule

_MARKS = "heading page_title link_text titled emphasis opening first_column article declared image".split()
# The ranker sees a value's best candidate on each count, so what speaks against one is put as its absence.
_FLAWS = {"container": "single", "part": "whole", "trimmed": "untrimmed", "unseen": "shown", "tooltip": "no_tooltip",
          "group": "own", "script": "not_script", "about_site": "not_site", "file_name": "not_file_name",
          "label": "not_label", "control": "not_control"}  # fmt: skip
_KNOWN_BY_FORM = ("address", "docket", "email", "isbn", "doi")
_UNIT = re.compile(r"([£$€¥￥₹₽]) ?\d|\d ?([^\W\d]+2?|m²|[€£₽㎡])")
# Features that cost more than a glance are measured on so many values.
_SAMPLE = 5


def of_field(target: Target, offer: RecordSet) -> Features:
    """The same for all the field's candidates. They tell the ranker which of the others to heed."""
    return {
        f"wants_{target.role}": 1.0,
        "wants_heading": target.names_the_row,
        "wants_narrowed": len(target.narrowing),
        "wants_marked": lexicon.is_marked(target.terms),
        "wants_known": lexicon.is_concept(target.concept),
        "wants_a_name": lexicon.is_name(target.concept),
        "wants_several": target.kind == "list" or lexicon.is_plural(target.words),
        "wants_first": target.is_first and target.role == "text",
        "wants_the_row": target.is_first and target.role == "text" and not target.names_the_row,
        "is_hinted": bool(target.wanted.label),
        "wants_a_form": target.concept in _KNOWN_BY_FORM,
        "wants_less": bool(target.wanted.without),
        "whole_page": offer.rule is None,
        "is_data": offer.records[0].cells is not None or offer.pages[0].format != "html",
        "records": log1p(len(offer.records)),
    }


def of_candidate(target: Target, others: Sequence[Target], candidate: Candidate, conversion: Conversion) -> Features:
    names, traits = [*candidate.names, *conversion.names], candidate.traits
    if isinstance(conversion.rule.source, Cell) and any(map(target.heads_its_titles, names)):
        names.append(Name("title", "caption"))
    features = of_names(target, others, names, conversion.names if conversion.is_cut else None)
    is_shown, name = "unseen" not in traits, features["name"]
    features |= {
        "cell": isinstance(conversion.rule.source, Cell),
        "uncut": not conversion.is_cut,
        "placement": candidate.placement,
        "sturdiness": candidate.sturdiness,
        "nearness": -log1p(abs(candidate.distance)) if is_shown else -9.0,
        "after_start": candidate.distance >= 0 and is_shown,
        "trusted_name": name * candidate.placement * (not traits & {"container", "about_site", "script", "label"}),
        "declared_name": name * ("declared" in traits and "about_site" not in traits),
        "shown_name": name * is_shown,
    }
    features |= {mark: mark in traits for mark in _MARKS}
    return features | {absence: flaw not in traits for flaw, absence in _FLAWS.items()}


def of_reading(target: Target, candidate: Candidate, conversion: Conversion, offer: RecordSet) -> Features:
    """Of the texts that the values were read from."""
    values = offer.values(conversion.rule)
    raw = offer.values(Rule(source=conversion.rule.source, steps=candidate.rule.steps))
    pairs = [(str(text), value) for text, value in zip(raw, values, strict=True) if text is not None]
    read = [(text, value) for text, value in pairs if value is not None][:_SAMPLE]
    features = {
        "readable": mean([value is not None for text, value in pairs if value is not None or re.search(r"\d", text)]),
        "echoes": log1p(offer.echoes[candidate.seen]),
    }
    return features | _of_texts(target, read) | _of_figures(target, candidate, conversion, read)


def _of_texts(target: Target, read: Sequence[tuple[str, Value]]) -> Features:
    texts, looks = [text[:200] for text, _ in read], lexicon.looks(target.concept)
    return {
        "brevity": -log1p(mean([len(text) for text, _ in read])),
        "text_looks_right": mean([bool(looks.search(text)) for text in texts]) if looks else -1.0,
        "says_itself": mean([_says(target, text) and not _says(target, str(value)) for text, value in read]),
        "repeats_field": mean([_says(target, str(value)) for _, value in read]),
        "has_year": mean([bool(re.search(r"\d{4}", text)) for text in texts]),
    }


def _of_figures(
    target: Target, candidate: Candidate, conversion: Conversion, read: Sequence[tuple[str, Value]]
) -> Features:
    if conversion.kind != "number":
        return {"digits_kept": 1.0} | _units(target, [])
    if conversion.is_cut:
        kept = mean([min(_digits(value) / (_digits(text) or 1), 1) for text, value in read])
        return {"digits_kept": kept} | _units(target, [])
    after = next((name.text[:12] for name in candidate.names if name.origin == "after"), "")
    return {"digits_kept": 1.0} | _units(target, [text[:200] + after for text, _ in read])


def _says(target: Target, text: str) -> bool:
    """Whether a short text has the word for what the field is, as "12 replies" has."""
    own = {term for term in target.terms if not lexicon.is_slight(term, target.subject)}
    return len(text) < 120 and not own.isdisjoint(lexicon.terms(text))


def _units(target: Target, texts: list[str]) -> Features:
    """A figure in square metres is an area, and no price or count."""
    measures = [_measures_in(text) for text in texts]
    return {
        "its_unit": mean([target.measure in each for each in measures]),
        "no_other_unit": 1 - mean([bool(each) and target.measure not in each for each in measures]),
    }


@lru_cache(5000)
def _measures_in(text: str) -> frozenset[str]:
    units = (lexicon.unit_of(before or after) for before, after in _UNIT.findall(text))
    return frozenset(unit for unit in units if unit and unit != "count")


def _digits(value: Value) -> int:
    return sum(map(str.isdecimal, str(value)))
