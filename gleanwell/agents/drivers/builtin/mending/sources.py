"""Finds a field again, by the rows that it had, by how its values looked, and by its name."""

from dataclasses import dataclass, replace
from functools import cached_property

from gleanwell.agents.candidates.candidate import Candidate, Offer
from gleanwell.agents.drivers.builtin.choosing import signals
from gleanwell.agents.drivers.builtin.choosing.examples import Lesson
from gleanwell.agents.drivers.builtin.choosing.ranking import ENOUGH, TAUGHT, Fit, rank, weigh
from gleanwell.agents.drivers.builtin.choosing.shaping import shapes
from gleanwell.agents.drivers.builtin.choosing.signals import Aim
from gleanwell.extraction.matching import same_value
from gleanwell.quality.likeness import resemblance
from gleanwell.quality.profile import FieldProfile, profile_of
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.rules import Rule

ALIKE = 0.45
"""The least resemblance of values that may be the field's. A field's own new values seldom fall below 0.6."""
# How much a fitting name adds to a resemblance.
_NAMED = 0.6
# A rule this sturdy goes by a name, so what it read on the old page is what it means.
_BY_NAME = 0.8
# What is left of the score of a position that used to hold something else.
_REUSED_POSITION = 0.75
# What such a rule gains for having given the same values on the old page.
_PROVEN = 0.2
# A text this many times longer or shorter than the old ones is not worth running.
_OTHER_LENGTH = 4


@dataclass(frozen=True, eq=False)
class Past:
    """A field as the last good run read it."""

    offer: Offer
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


def sources_for(aim: Aim, offer: Offer, lesson: Lesson | None, past: Past | None) -> list[Fit]:
    """The best first."""
    if lesson and lesson.teaches(aim.wanted) and (taught := rank(aim, offer, lesson)):
        return taught
    if past is None or not past.profile.sampled:
        return rank(aim, offer)
    found: list[Fit] = []
    for candidate in offer.candidates:
        for shape in shapes(aim.wanted, candidate, offer) if _is_worth_running(aim, candidate, past) else ():
            fit = weigh(aim, candidate, shape, offer, signals.role_signal(aim, candidate, offer))
            found += filter(None, [_by_resemblance(fit, past)])
    # Of the candidates that give the very same values, the best one stands for all.
    best = {repr(fit.values): fit for fit in sorted(found, key=lambda fit: fit.score)}
    return sorted(best.values(), key=lambda fit: -fit.score)


def _is_worth_running(aim: Aim, candidate: Candidate, past: Past) -> bool:
    if past.kind == "text" and past.profile.span:
        return len(candidate.seen) <= _OTHER_LENGTH * past.profile.span[1] + 20
    if past.kind == "long_text" and past.profile.span:
        return _OTHER_LENGTH * len(candidate.seen) >= past.profile.span[0]
    return signals.could_be(aim, candidate)


def _by_resemblance(fit: Fit, past: Past) -> Fit | None:
    """A value that stood on the old page too, and was not the field then, is not the field now."""
    alike = past.resemblance(fit.values)
    if alike < ALIKE:
        return None
    measured, agreement = fit.signals, past.agreement(fit.rule)
    score = alike * (1 + _NAMED * min(max(measured["name"], measured["role"]), 1))
    score *= min((1 - fit.gaps / len(fit.values)) * past.profile.seen / past.profile.filled, 1) ** 0.5
    # A box that merely starts with the value resembles it as well as the value does, so form counts twice.
    for factor in ("fill", "form", "form", "place", "sturdiness"):
        score *= measured[factor]
    if agreement is not None and agreement < 0.5:
        if fit.candidate.sturdiness >= _BY_NAME:
            return None
        score *= _REUSED_POSITION
    if score < ALIKE * 0.8:
        return None
    # Its place is between what words alone would take and what an example proves.
    is_plain = fit.candidate.sturdiness >= _BY_NAME and "container" not in fit.candidate.traits
    proven = is_plain and past.offer.values(fit.rule) == past.values
    score = min(ENOUGH + score / 2 + _PROVEN * proven, TAUGHT - 0.01)
    return replace(fit, score=score, signals=measured | {"resemblance": alike})
