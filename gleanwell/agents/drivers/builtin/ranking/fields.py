"""Ranks an offer's candidates for one field. Those that give the same values are one answer."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from gleanwell.agents.candidates.candidate import Candidate, RecordSet
from gleanwell.agents.drivers.builtin.ranking import features
from gleanwell.agents.drivers.builtin.ranking.column_features import of_values
from gleanwell.agents.drivers.builtin.ranking.comparing import compared
from gleanwell.agents.drivers.builtin.ranking.conversions.by_kind import conversions
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import Conversion
from gleanwell.agents.drivers.builtin.ranking.grounds import is_groundless
from gleanwell.agents.drivers.builtin.ranking.naming import NAMED
from gleanwell.agents.drivers.builtin.ranking.shortlist import shortlist
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.ranking.weights import Features, given_some, probabilities, scorer
from gleanwell.extraction.matching import shared_words
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.rules import Rule

# Two columns are one answer if they agree on this share of the rows, and two long texts on this share of their words.
_SAME, _SAME_WORDS = 0.95, 0.9
_LONG_TEXT = 200
# However it compares with its rivals, a guess is never surer than this, which is below every bar.
_GUESS = 0.45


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
    twins: tuple[Rule, ...] = ()
    """Other rules that give the same values here. On other records, one of them may be the sturdiest."""

    @cached_property
    def id(self) -> str:
        return id_of(self.rule)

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

    def completes(self, other: "Answer") -> bool:
        """Whether the other has the same texts, and cuts some of them short."""
        pairs = zip(self.texts, other.texts, strict=True)
        is_cut = bool(other.features.get("cut_short"))
        return is_cut and all(a == b or (b[-1:] in (".", "…") and a.startswith(b.rstrip(".…"))) for a, b in pairs)

    def is_like(self, other: "Answer") -> bool:
        """Whether nobody would mind which of the two they got."""

        def alike(n: int) -> bool:
            one, two = self.texts[n], other.texts[n]
            is_long = min(len(one), len(two)) > max(_LONG_TEXT, 0.8 * max(len(one), len(two)))
            return one == two or (is_long and shared_words(str(self.values[n]), str(other.values[n])) >= _SAME_WORDS)

        filled = [n for n, text in enumerate(self.texts) if text or other.texts[n]]
        return sum(map(alike, filled)) >= _SAME * len(filled)


def id_of(rule: Rule) -> str:
    return hashlib.sha256(rule.model_dump_json().encode()).hexdigest()[:6]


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
        if any(map(_comparable, values)) and not is_shifted:
            own = features.of_candidate(target, others, candidate, conversion)
            own |= features.of_reading(target, candidate, conversion, offer)
            answer = Answer(candidate, conversion.rule, conversion.kind, values, own, conversion.other_orders)
            groups.setdefault(tuple(answer.texts), []).append(answer)
    return [_as_one(target, offer, group) for group in groups.values()]


def _as_one(target: Target, offer: RecordSet, group: list[Answer]) -> Answer:
    best = max(group, key=lambda answer: _durability(answer) + (answer.kind == target.kind))
    pooled = {name: max(answer.features[name] for answer in group) for name in best.features}
    # A label speaks for all the rules that give its value, also for those that do not use it.
    labelled = [answer.features["label_says_no_more"] for answer in group if answer.features["labelled"]]
    pooled["label_says_no_more"] = max(labelled, default=True)
    pooled["declared_otherwise"] *= pooled["name_schema"] < NAMED
    pooled["contradicted"] *= pooled["name"] < NAMED
    named = [answer for answer in group if answer.features["name"] > 0.5]
    pooled |= {"sources": len(set(map(_family, group))), "named_sources": len(set(map(_family, named)))}
    pooled |= features.of_field(target, offer) | of_values(target, best.kind, best.values, offer)
    # Under a header of the field's very name, figures are what it means: a forum's "Topics" are counted.
    pooled["misfit"] *= not (pooled["name_exact"] >= 0.9 and best.kind == "number")
    return replace(best, features=pooled, twins=tuple(answer.rule for answer in group if answer is not best))


def _durability(answer: Answer) -> float:
    """Of the rules that give the same values, the one that is likeliest to outlive a change of the page is kept."""
    known = answer.features
    plain = known["uncut"] + known["single"] + known["own"] + known["not_site"] - len(answer.rule.steps) / 2
    placed = known["sturdiness"] + known["placement"] + known["page_title"] / 2
    return known["name"] + placed + plain / 4 - bool(answer.other_orders)


def _family(answer: Answer) -> tuple[str, bool, bool]:
    """Rules of one family are mostly other ways to the same place, and so no further evidence."""
    return answer.rule.source.op, "unseen" in answer.candidate.traits, "declared" in answer.candidate.traits


def scored(found: Sequence[Answer], by_example: bool = False) -> list[Answer]:
    """The likeliest first. Where all the answers give the user's examples, one of them is right."""
    weights = scorer("fields")
    known = compared(found)
    by: Literal["ranker", "example"] = "example" if by_example else "ranker"
    return weighed([replace(a, features=f, score=weights.score(f), by=by) for a, f in zip(found, known, strict=True)])


def weighed(found: Sequence[Answer]) -> list[Answer]:
    """With the probabilities that their scores give, the likeliest first."""
    odds = probabilities([answer.score for answer in found], all(answer.by == "ranker" for answer in found))
    pairs = sorted(zip(found, odds, strict=True), key=lambda pair: -pair[1])
    return [replace(answer, probability=probability) for answer, probability in pairs]


def _parts_of(chosen: Answer, ranked: Sequence[Answer]) -> list[Answer]:
    """Records in two layouts give an answer for each, and together those bear out the one that reads both.

    Not so where the field says which one is meant: "minutes link" may be just one of the parts.
    """
    parts = [other for other in ranked if other.gaps > chosen.gaps and other.agreement(chosen) == 1]
    is_covered = all(any(part.texts[n] for part in parts) for n, text in enumerate(chosen.texts) if text)
    return parts if is_covered and not chosen.features["wants_narrowed"] else []


def certainty(chosen: Answer, ranked: Sequence[Answer]) -> float:
    """How sure it is that the field is this answer or one like it."""
    likely = (other for other in ranked if other.probability > 1e-3)
    parts = _parts_of(chosen, ranked)
    alike = (
        other.probability for other in likely if other in parts or chosen.is_like(other) or chosen.completes(other)
    )
    sure = given_some(max(sum(alike), chosen.probability), sum(other.probability for other in ranked))
    return min(sure, _GUESS) if chosen.by == "ranker" and is_groundless(chosen.features) else sure
