"""Ranks an offer's candidates for one field. Those that give the same values are one answer."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log1p
from typing import Literal

from gleanwell.agents.candidates.candidate import Candidate, RecordSet
from gleanwell.agents.drivers.builtin.ranking import features
from gleanwell.agents.drivers.builtin.ranking.conversions import Conversion, conversions
from gleanwell.agents.drivers.builtin.ranking.shortlist import shortlist
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.ranking.weights import Features, given_some, probabilities, scorer
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.rules import Rule

# Two columns are one answer if they agree on this share of the rows, and two long texts on this share of their words.
_SAME = 0.95
_LONG_TEXT = 200
# Answers are compared with each other on so many rows.
_COMPARED = 5
# However it compares with its rivals, a guess is never surer than this, which is below every bar.
_GUESS = 0.45
# Below the first of these scores a name has nothing of the field's, and below the second only its head.
_UNNAMED, _HALF_NAMED = 0.3, 0.6
# Dates, links, images and articles are known by their form. These roles are not.
_BY_NAME = frozenset(f"wants_{role}" for role in ("text", "number", "person", "summary", "identifier", "list"))


@dataclass(frozen=True, eq=False)
class Answer:
    """One column of values that could be a field's, and the sturdiest rule that gives it."""

    candidate: Candidate
    rule: Rule
    kind: Kind
    values: list[Value]
    features: Features
    other_orders: tuple[Rule, ...] = ()
    """Set while it is open whether its dates are day-first or month-first."""
    score: float = 0.0
    probability: float = 1.0
    by: Literal["ranker", "example", "person"] = "ranker"

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.rule.model_dump_json().encode()).hexdigest()[:6]

    @property
    def gaps(self) -> int:
        return self.values.count(None)

    @cached_property
    def texts(self) -> list[str]:
        """Its values as they are compared."""
        return [_comparable(value) for value in self.values]

    def agreement(self, other: "Answer") -> float:
        """Over the rows where both have a value; 0 where there is none."""
        both = [a == b for a, b in zip(self.texts, other.texts, strict=True) if a and b]
        return sum(both) / len(both) if both else 0.0

    def is_like(self, other: "Answer") -> bool:
        """Whether nobody would mind which of the two they got."""

        def alike(n: int) -> bool:
            one, two = self.texts[n], other.texts[n]
            is_long = min(len(one), len(two)) > max(_LONG_TEXT, 0.8 * max(len(one), len(two)))
            return one == two or (is_long and features.overlap(str(self.values[n]), str(other.values[n])) >= _SAME)

        return sum(map(alike, range(len(self.values)))) >= _SAME * len(self.values)


def _comparable(value: Value) -> str:
    if isinstance(value, list):
        return "|".join(sorted(set(map(fold, value))))
    return "" if value is None else fold(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def rank(target: Target, offer: RecordSet, others: Sequence[Target] = ()) -> list[Answer]:
    """The likeliest first. `others` are the fields that are wanted beside this one."""
    return scored(answers(target, offer, converted(target, offer, shortlist(target, offer)), others))


def converted(target: Target, offer: RecordSet, candidates: Iterable[Candidate]) -> list[tuple[Candidate, Conversion]]:
    return [(candidate, each) for candidate in candidates for each in conversions(target, candidate, offer)]


def answers(
    target: Target, offer: RecordSet, readings: Iterable[tuple[Candidate, Conversion]], others: Sequence[Target] = ()
) -> list[Answer]:
    """With their features, and not yet scored."""
    groups: dict[tuple[str, ...], list[Answer]] = {}
    for candidate, conversion in readings:
        values = offer.values(conversion.rule)
        # A group's heading stands above its first record. What the first record lacks belongs to the record before.
        is_shifted = "group" in candidate.traits and values[:1] == [None]
        if values.count(None) < len(values) and not is_shifted:
            own = features.of_candidate(target, others, candidate, conversion)
            own |= features.of_reading(target, candidate, conversion, offer)
            answer = Answer(candidate, conversion.rule, conversion.kind, values, own, conversion.other_orders)
            groups.setdefault(tuple(answer.texts), []).append(answer)
    return [_as_one(target, offer, group) for group in groups.values()]


def _as_one(target: Target, offer: RecordSet, group: list[Answer]) -> Answer:
    def durability(answer: Answer) -> float:
        known = answer.features
        plain = known["uncut"] + known["single"] + known["own"] + known["not_site"] - len(answer.rule.steps) / 2
        return (
            known["name"]
            + known["sturdiness"]
            + known["placement"]
            + plain / 4
            + known["page_title"] / 2
            - bool(answer.other_orders)
        )

    best = max(group, key=durability)
    pooled = {name: max(answer.features[name] for answer in group) for name in best.features}
    # A label speaks for all the rules that give its value, also for those that do not use it.
    labelled = [answer.features["label_says_no_more"] for answer in group if answer.features["labelled"]]
    pooled["label_says_no_more"] = max(labelled, default=True)
    families = {(a.rule.source.op, "unseen" in a.candidate.traits, "declared" in a.candidate.traits) for a in group}
    pooled |= {"sources": len(families), "named_sources": sum(answer.features["name"] > 0.5 for answer in group)}
    pooled |= features.of_field(target, offer) | features.of_values(target, best.kind, best.values, offer)
    return replace(best, features=pooled)


def compared(found: Sequence[Answer]) -> list[Features]:
    """Each answer's features, with those that set it against its rivals."""
    rows = (
        [n for n in range(len(found[0].values)) if any(answer.texts[n] for answer in found)][:_COMPARED]
        if found
        else []
    )
    result = []
    for answer in found:
        own, rivals = answer.features, [other for other in found if other is not answer]
        peers = [other for other in rivals if other.features["name"] >= own["name"] - 0.1]
        inner = [other for other in rivals if _holds(answer, other, rows)]
        outer = [other for other in rivals if _holds(other, answer, rows)]
        fuller = [other for other in rivals if other.gaps < answer.gaps and other.agreement(answer) == 1]
        leads = {
            f"{name}_lead": own.get(name, 0) - max((other.features.get(name, 0) for other in rivals), default=0)
            for name in (
                "name",
                "trusted_name",
                "name_spelling",
                "name_covers",
                "sources",
                "second_opinion",
                "in_title",
                "like_examples",
            )
        }
        result.append(
            own
            | leads
            | {
                "named_fill": own["name"] * own["fill"],
                "named_whole": own["trusted_name"] * own["uncut"] * own["whole"],
                "wraps_heading": not own["single"] and any(map(_is_a_heading, inner)),
                "holds_as_named": any(other.features["name"] >= own["name"] - 0.1 for other in inner),
                "peers": log1p(len(peers)),
                "nearer_peers": log1p(sum(other.features["nearness"] > own["nearness"] for other in peers)),
                "longer_peers": log1p(sum(other.features["length"] > own["length"] for other in peers)),
                "earlier_peers": log1p(
                    sum(o.texts[rows[0]] < answer.texts[rows[0]] for o in peers if o.kind == "date")
                ),
                "larger_peers": log1p(sum(other.features["magnitude"] > own["magnitude"] for other in peers)),
                "holds_named": max((other.features["name"] for other in inner), default=-1),
                "holds_plain": log1p(sum(other.features["uncut"] and other.features["whole"] for other in inner)),
                "held_by_named": max((other.features["name"] for other in outer), default=-1),
                "has_fuller": max((other.features["name"] - own["name"] for other in fuller), default=-2),
            }
        )
    return result


def _is_a_heading(answer: Answer) -> bool:
    return all(answer.features[name] for name in ("heading", "single", "whole", "uncut", "untrimmed"))


def _holds(whole: Answer, part: Answer, rows: list[int]) -> bool:
    pairs = [(whole.texts[n], part.texts[n]) for n in rows if whole.texts[n] and part.texts[n]]
    return whole.kind != "number" and any(a != b for a, b in pairs) and all(b[:300] in a for a, b in pairs)


def scored(found: Sequence[Answer], by_example: bool = False) -> list[Answer]:
    """The likeliest first. Where all the answers give the user's examples, one of them is right."""
    weights = scorer("fields")
    known = compared(found)
    by: Literal["ranker", "example"] = "example" if by_example else "ranker"
    return weighed(
        [
            replace(a, features=f, score=weights.score(f) + features.stated(f), by=by)
            for a, f in zip(found, known, strict=True)
        ]
    )


def weighed(found: Sequence[Answer]) -> list[Answer]:
    """With the probabilities that their scores give, the likeliest first."""
    odds = probabilities([answer.score for answer in found], all(answer.by == "ranker" for answer in found))
    pairs = sorted(zip(found, odds, strict=True), key=lambda pair: -pair[1])
    return [replace(answer, probability=probability) for answer, probability in pairs]


def certainty(chosen: Answer, ranked: Sequence[Answer]) -> float:
    """How sure it is that the field is this answer or one like it."""
    alike = (other.probability for other in ranked if other.probability > 1e-3 and chosen.is_like(other))
    sure = given_some(max(sum(alike), chosen.probability), sum(other.probability for other in ranked))
    return min(sure, _GUESS) if chosen.by == "ranker" and _is_groundless(chosen.features) else sure


def _is_groundless(known: Features) -> bool:
    """Nearly every job that the ranker learnt from has all its fields, so it takes what is left for one that is absent.

    A value needs a name like the field's, or else a form or a place that speaks for it and nothing that speaks against.
    """
    if known.get("kept") or known["name"] >= _HALF_NAMED or known["name_spelling"] > 0.5:
        return False
    if known["name"] >= _UNNAMED:
        is_other_kind = known.get("wants_money") or not known["label_says_no_more"]
        return bool(known["wants_narrowed"] and not known["name_narrows"] and is_other_kind)
    if known.get("taken"):
        return True
    if known.get("wants_title") or known["wants_first"] or known["says_itself"] or not known.keys() & _BY_NAME:
        return False
    # An address or a phone number is known by its form. A heading in capitals looks like a person's name too.
    is_heading, has_the_form = known["heading"] or known["page_title"], known["text_looks_right"] == 1
    if is_heading or has_the_form:
        return bool(is_heading and (known.get("wants_person") or not has_the_form))
    is_open = known.get("wants_number") or (known.get("wants_text") and not known["wants_known"])
    return bool(is_open or not known["name_ends_no_other"])
