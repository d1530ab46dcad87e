"""Finds a field again, by the rows that it had, by how its values looked, and by its name."""

from dataclasses import dataclass, replace
from functools import cached_property

from gleanwell.agents.candidates.candidate import Candidate, RecordSet
from gleanwell.agents.drivers.builtin.ranking.examples import Examples
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, answers, converted, rank, scored, weighed
from gleanwell.agents.drivers.builtin.ranking.shortlist import could_be
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.extraction.matching import same_value
from gleanwell.quality.likeness import resemblance
from gleanwell.quality.profile import FieldProfile, profile_of
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.rules import Rule

ALIKE = 0.45
"""The least resemblance of values that may be the field's. A field's own new values seldom fall below 0.6."""
# A rule this sturdy goes by a name, so what it read on the old page is what it means.
_BY_NAME = 0.8
# In log odds: what the ranker's score counts for beside the old values, what a full resemblance adds over the least,
# and what a rule gains for having read the field on the old page, or loses for having read something else there.
_BY_WORDS, _RESEMBLANCE, _PROVEN = 0.7, 16.0, 3.0
# A text this many times longer or shorter than the old ones is not worth running.
_OTHER_LENGTH = 4


@dataclass(frozen=True, eq=False)
class Past:
    """A field as the last good run read it."""

    offer: RecordSet
    """Some of that run's records. They are evidence only: no row is ever made from them."""
    rule: Rule
    kind: Kind

    @cached_property
    def values(self) -> list[Value]:
        return self.offer.values(self.rule)

    @cached_property
    def profile(self) -> FieldProfile:
        return profile_of(self.values, self.kind)

    def resemblance(self, values: list[Value]) -> float:
        return resemblance(profile_of(values, self.kind), self.profile)

    def agreement(self, rule: Rule) -> float | None:
        """How often a rule would have read this field. None if it would have found next to nothing."""
        shares = []
        # The same place, now in another format, gives other values and yet the same texts.
        for old, new in ((self.rule, rule), (Rule(source=self.rule.source), Rule(source=rule.source))):
            pairs = [pair for pair in zip(*map(self.offer.values, (old, new)), strict=True) if pair[1] is not None]
            if len(pairs) > len(self.values) / 4:
                shares.append(sum(same_value(*pair) for pair in pairs) / len(pairs))
        return max(shares, default=None)


def sources_for(target: Target, offer: RecordSet, examples: Examples | None, past: Past | None) -> list[Answer]:
    """The best first."""
    if examples and examples.shows(target) and (taught := examples.answers(target, offer)):
        return scored(taught, by_example=True)
    if past is None or not past.profile.sampled:
        return rank(target, offer)
    worth = [each for each in offer.candidates if could_be(target, each, offer) and _is_as_long(each, past)]
    found = answers(target, offer, converted(target, offer, worth))
    alike = scored([answer for answer in found if past.resemblance(answer.values) >= ALIKE])
    return weighed([each for answer in alike if (each := _by_resemblance(answer, past))])


def _is_as_long(candidate: Candidate, past: Past) -> bool:
    if past.kind == "text" and past.profile.span:
        return len(candidate.seen) <= _OTHER_LENGTH * past.profile.span[1] + 20
    if past.kind == "long_text" and past.profile.span:
        return _OTHER_LENGTH * len(candidate.seen) >= past.profile.span[0]
    return True


def _by_resemblance(answer: Answer, past: Past) -> Answer | None:
    """A value that stood on the old page too, and was not the field then, is not the field now."""
    agreement = past.agreement(answer.rule)
    is_other, is_by_name = agreement is not None and agreement < 0.5, answer.candidate.sturdiness >= _BY_NAME
    if is_other and is_by_name:
        return None
    is_proven = is_by_name and answer.features["single"] and past.offer.values(answer.rule) == past.values
    fill = min(answer.features["fill"] * past.profile.seen / past.profile.filled, 1)
    alike = _RESEMBLANCE * (past.resemblance(answer.values) * fill - ALIKE)
    return replace(answer, score=_BY_WORDS * answer.score + alike + _PROVEN * (is_proven - is_other))
