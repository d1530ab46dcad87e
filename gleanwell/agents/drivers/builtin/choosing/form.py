"""The form signal: how well a candidate's values themselves suit a field."""

import re
from collections.abc import Sequence
from math import sqrt
from statistics import mean, mode

from gleanwell.agents.candidates.candidate import Candidate, Offer
from gleanwell.agents.drivers.builtin.choosing.shaping import PATTERNS, Shape, is_called
from gleanwell.agents.drivers.builtin.choosing.signals import FLAWS, LONGEST_NAME, PROSE_LENGTH, Aim, name_signal
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.agents.drivers.builtin.words.lexicon import terms
from gleanwell.extraction.dates import mentions
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import Match, Rule

_LONGEST_CHINESE_NAME = 8
_CUT_SHORT = re.compile(r"(?:\.\.\.|…|\.\.>)[\])]?$")


def form_signal(aim: Aim, candidate: Candidate, shape: Shape, offer: Offer) -> float:
    """How well the values themselves suit the field: readable, whole, and nothing but the value."""
    unshaped = Rule(source=shape.rule.source, steps=candidate.rule.steps) if shape.kind == "number" else candidate.rule
    pairs = [
        (str(r), v) for r, v in zip(offer.values(unshaped), offer.values(shape.rule), strict=True) if r is not None
    ]
    texts = [str(value) for _, value in pairs if value is not None]
    if not texts:
        return 0.0
    if shape.kind == "url":
        return 1.0
    if offer.rule is None and _is_boilerplate(aim, candidate, [raw for raw, _ in pairs]):
        return 0.3
    is_over_all = "group" in candidate.traits and len(set(texts)) == 1 < len(texts)
    if is_over_all and shape.kind == "number" and aim.concept != "year" and not is_called(aim.wanted, candidate):
        return 0.5
    if "file_name" in candidate.traits and aim.concept != "file_name":
        return 0.0
    if shape.kind == "date" != aim.kind and (aim.concept == "title" or lexicon.is_name(aim.concept)):
        return 0.3
    if shape.kind == "number" != aim.kind and aim.concept == "title" and not is_called(aim.wanted, candidate):
        return 0.3
    if shape.kind == "number" and "trimmed" in candidate.traits and texts.count(mode(texts)) > max(0.7 * len(texts), 3):
        return 0.5  # What is left of "4 out of 5" without the 4.
    if shape.kind in ("date", "number") or aim.concept in PATTERNS:
        return _typed_form(candidate, shape, pairs)
    form = 1.0
    for trait in candidate.traits & FLAWS.keys():
        spared = trait == "container" and (
            shape.kind in ("list", "long_text") or aim.concept in ("address", "description")
        )
        form *= 1.2 if trait == "trimmed" and aim.wanted.without else 1.0 if spared else FLAWS[trait]
    if is_over_all and aim.concept in ("title", "subject"):
        form *= 0.5  # A heading over all the rows is the title of none.
    if "tooltip" in candidate.traits and len(set(texts)) == 1 < len(texts) - 1:
        form *= 0.5  # It says what a click does.
    if aim.concept != "summary" and are_cut_short(texts):
        form *= 0.6
    return form * _text_form(aim, shape, texts, offer)


def _is_boilerplate(aim: Aim, candidate: Candidate, texts: list[str]) -> bool:
    """A sentence that every page has is about the site, unless the field's own label stands beside it."""
    is_same = len(set(texts)) == 1 and len(texts) > 2
    return is_same and len(texts[0]) > PROSE_LENGTH and name_signal(aim, candidate.names, aim.kind) < 0.8


def are_cut_short(values: Sequence[Value]) -> bool:
    """A site cuts its longest texts. A few short ones that end in dots were written so."""
    texts = [str(value) for value in values if value]
    cut = [len(text) for text in texts if _CUT_SHORT.search(text)]
    return bool(cut) and (len(cut) > len(texts) / 5 or min(cut) >= 0.9 * max(map(len, texts)))


def _typed_form(candidate: Candidate, shape: Shape, pairs: list[tuple[str, Value]]) -> float:
    with_digits = [(raw, value) for raw, value in pairs if value is not None or re.search(r"\d", raw)]
    readable = mean(value is not None for _, value in with_digits) if shape.kind != "text" else 1.0
    length = mean(len(raw) for raw, _ in with_digits)
    alone = 1.0 if length <= 35 else 0.92 if length <= 120 else 0.8
    is_cut = any(isinstance(step, Match) for step in shape.rule.steps)
    if (
        shape.kind == "number"
        and not is_cut
        and mean(len(re.findall(r"\d[\d,.: ]*", raw)) for raw, _ in with_digits) > 1.5
    ):
        alone *= 0.85
    relative = shape.kind == "date" and not any(re.search(r"\d{4}|\d[-/.]\d", raw) for raw, _ in with_digits)
    shared = 0.9 if "group" in candidate.traits else 0.97 if candidate.traits & {"unseen", "tooltip"} else 1.0
    return readable**2 * alone * shared * (0.8 if relative else 1.0)


def _is_when(text: str) -> bool:
    """A date with no more beside it than its weekday and time."""
    return len(re.findall(r"[^\W\d]{4,}", re.sub(r"(?i)\w+day\b", "", text))) < 2 and text.isascii()


def _text_form(aim: Aim, shape: Shape, texts: list[str], offer: Offer) -> float:
    now, length = offer.pages[0].now, mean(map(len, texts))
    if len(set(texts)) == 1 and aim.terms == terms(texts[0]):
        return 0.2  # This is the label, not its value.
    if lexicon.is_identifier(aim.wanted.words):
        return sqrt(mean(bool(re.search(r"\d", text)) for text in texts)) * (1.0 if length < 40 else 0.85)
    if aim.wanted.words.endswith("姓名") and length > _LONGEST_CHINESE_NAME and not texts[0].isascii():
        return 0.3
    if aim.concept == "title":
        letters = mean(len(re.findall(r"[^\W\d]", text)) > len(text) / 4 for text in texts)
        dates = mean(
            any(m.end - m.start > len(text) - 12 or _is_when(text) for m in mentions(text, now)) for text in texts[:10]
        )
        return (0.4 + 0.6 * letters) * (1 - 0.6 * dates) * (1.0 if length < 200 else 0.7)
    if offer.rule is None and len(set(texts)) == 1 < len(texts) and aim.concept in ("description", "summary", "body"):
        return 0.3  # What every page says is about the site.
    is_brief = aim.concept in ("description", "summary", "body") and length < PROSE_LENGTH * 2 and offer.rule is None
    if is_brief or (shape.kind != "long_text" and lexicon.is_name(aim.concept)):
        dated = mean(next(mentions(text, now), None) is not None for text in texts[:10])
        return (1 - 0.5 * dated) * (0.7 if length > LONGEST_NAME and shape.kind == "text" else 1.0)
    return 0.9 if aim.kind == "number" else 1.0
