"""Chooses the offer that holds the rows, and in it a candidate for each field."""

from dataclasses import dataclass, field, replace

from gleanwell.agents.choosing.examples import Lesson
from gleanwell.agents.choosing.ranking import ENOUGH, TAUGHT, Fit, rank, with_pick
from gleanwell.agents.choosing.signals import Aim
from gleanwell.agents.guidance import Guidance
from gleanwell.agents.mining.candidate import Candidate, Offer, spread
from gleanwell.extraction.records import Record
from gleanwell.schemas.base import Row
from gleanwell.schemas.rules import Rule

# Offers are compared on so many records, and the winner is then read on so many.
_GLANCE, _THOROUGH = 24, 400
# How much an offer's prominence counts against how well it has the fields.
_PROMINENCE = 0.6
# An offer with more rows replaces the best one if it is no further behind than this, and about as prominent.
_NEARLY_AS_GOOD, _NEARLY_AS_PROMINENT = 0.15, 0.6
# With this many kinds of descendant, an element is a record by its build alone.
_RICH = 4


@dataclass(frozen=True)
class Question:
    """What one stage is asked for."""

    aims: list[Aim]
    examples: list[Row]
    guidance: Guidance
    many: bool | None = None
    """Whether a page is expected to hold many rows."""
    spare: frozenset[str] = frozenset()
    """Fields that are welcome but not needed."""
    shared: frozenset[str] = frozenset()
    """Fields that only serve a filter, and may read what a column reads."""
    linked: bool = False
    """The pages are those that an earlier stage's rows link to."""
    whole_examples: bool = False
    picks: dict[str, Candidate] | None = None
    """A model's choice for each field that it found."""


@dataclass(eq=False)
class Selection:
    question: Question
    offer: Offer
    """With the records that the fits' values are of."""
    whole: Offer
    """With all its records."""
    ranked: dict[str, list[Fit]]
    fits: dict[str, Fit] = field(default_factory=dict)
    rivals: dict[str, list[Fit]] = field(default_factory=dict)
    """The close calls, each with the chosen fit first."""
    lesson: Lesson | None = None
    follow: Fit | None = None
    """The link to later stages, where the evidence has named it."""
    next_label: str | None = None
    """The text of the link to the next page, likewise."""

    @property
    def missing(self) -> list[str]:
        return [name for name in self.ranked if name not in self.fits and name not in self.question.spare]

    @property
    def missing_words(self) -> list[str]:
        return [aim.wanted.words for aim in self.question.aims if aim.wanted.name in self.missing]

    @property
    def score(self) -> float:
        fitting = sum(min(fit.score, 1.0) + 0.5 * fit.signals.get("examples", 0) for fit in self.fits.values())
        return fitting / max(len(self.ranked), 1) + _PROMINENCE * float(self.offer.prominence**0.5)

    def rows(self, records: list[Record] | None = None) -> list[tuple[str, ...]]:
        offer = self.whole if records is None else self.whole.over(records)
        columns = [offer.values(self.fits[name].rule) for name in sorted(self.fits)]
        return [tuple(map(str, row)) for row in zip(*columns, strict=True)]


def select(question: Question, offer: Offer, most: int = _THOROUGH) -> Selection:
    fields = [aim.wanted for aim in question.aims]
    lesson = Lesson(question.examples, fields, offer, question.whole_examples) if question.examples else None
    kept = {*spread(offer.records, most), *(lesson.records if lesson else [])}
    seen = offer if len(kept) == len(offer.records) else offer.over([r for r in offer.records if r in kept])
    ranked = {aim.wanted.name: _ranked(question, aim, seen, lesson) for aim in question.aims}
    selection = Selection(question, seen, offer, ranked, lesson=lesson)
    _assign(selection, question.shared)
    return selection


def _ranked(question: Question, aim: Aim, offer: Offer, lesson: Lesson | None) -> list[Fit]:
    fits = rank(aim, offer, lesson)
    if question.picks is not None and not (lesson and lesson.teaches(aim.wanted)):
        fits = with_pick(aim, offer, question.picks.get(aim.wanted.name), fits)
    return question.guidance.steer(aim, offer, fits)


def best_first(question: Question, offers: list[Offer]) -> list[Selection]:
    allowed = [offer for offer in offers if offer.records and question.guidance.allows(offer)]
    selections = sorted((select(question, offer, _GLANCE) for offer in allowed), key=lambda s: -s.score)
    for other in selections[1:]:
        if _is_fuller(other, selections[0]):
            selections = [other, *(selection for selection in selections if selection is not other)]
    return selections


def _assign(selection: Selection, shared: frozenset[str]) -> None:
    """The surest fit first. Two columns never read the same values, unless the evidence says so of both."""
    pairs = [(name, fit) for name, fits in selection.ranked.items() for fit in fits if fit.score >= ENOUGH]

    def is_taken(name: str, fit: Fit) -> bool:
        others = [chosen for other, chosen in selection.fits.items() if other != name and other not in shared]
        by_name = fit.signals.get("name", 0) >= 0.9 or fit.score >= TAUGHT or name in shared
        return any(
            (c.rule == fit.rule and fit.score < TAUGHT and name not in shared)
            or (not by_name and fit.agreement(c) == 1)
            for c in others
        )

    for name, fit in sorted(pairs, key=lambda pair: -pair[1].score):
        if name not in selection.fits and not is_taken(name, fit):
            selection.fits[name] = fit
    for name, chosen in list(selection.fits.items()):
        others = [fit for fit in selection.ranked[name] if fit is not chosen and not is_taken(name, fit)]
        if rivals := [fit for fit in others if chosen.is_rival(fit)]:
            selection.rivals[name] = [chosen, *rivals]
        elif chosen.gaps:
            selection.fits[name] = _with_fallbacks(chosen, others, selection.offer)


def _with_fallbacks(chosen: Fit, others: list[Fit], offer: Offer) -> Fit:
    """Records in another layout are read by another rule, if that is as well named and never disagrees."""
    for other in others:
        both = any(a is not None and b is not None for a, b in zip(chosen.values, other.values, strict=True))
        fills = any(a is None and b is not None for a, b in zip(chosen.values, other.values, strict=True))
        strong = max(other.signals.get("name", 0), other.signals.get("role", 0)) * other.signals.get("place", 1) >= 0.7
        trusted = other.score >= TAUGHT or (strong and other.signals.get("form", 0) >= 0.85 and chosen.score < TAUGHT)
        if fills and trusted and other.kind == chosen.kind and (not both or chosen.agreement(other) == 1):
            rule = _or_else(chosen.rule, other.rule)
            chosen = replace(chosen, rule=rule, values=offer.values(rule))
    return chosen


def _or_else(first: Rule, second: Rule) -> Rule:
    return first.model_copy(update={"otherwise": _or_else(first.otherwise, second) if first.otherwise else second})


def _is_fuller(other: Selection, best: Selection) -> bool:
    """Whether `other` has all the best offer's rows and more of the same: a featured item, or each of a group."""
    if not best.fits or other.fits.keys() != best.fits.keys() or other.score < best.score - _NEARLY_AS_GOOD:
        return False
    taught = all(fit.score >= TAUGHT for fit in other.fits.values())
    if other.offer.prominence < best.offer.prominence * _NEARLY_AS_PROMINENT and not taught:
        return False
    known, rows = set(best.rows()), other.rows()
    extra = [
        record for record, row in zip(other.whole.records, rows, strict=True) if row not in known and "None" not in row
    ]
    if not extra or not {row for row in known if "None" not in row} <= set(rows):
        return False
    inside = {record.anchor for record in best.whole.records}
    typed = any(fit.kind in ("date", "number") and "group" not in fit.candidate.traits for fit in other.fits.values())
    return typed or all(
        record.anchor is not None
        and (not inside.isdisjoint(record.anchor.iterancestors()) or len({e.tag for e in record.anchor.iter()}) > _RICH)
        for record in extra
    )
