"""Chooses a candidate for each field from one offer."""

from dataclasses import dataclass, field, replace

from gleanwell.agents.candidates.candidate import Candidate, Offer, spread
from gleanwell.agents.drivers.builtin.choosing.examples import Lesson
from gleanwell.agents.drivers.builtin.choosing.kinship import in_second_sense, nearest_kin
from gleanwell.agents.drivers.builtin.choosing.ranking import ENOUGH, SURE, TAUGHT, Fit, holds, rank, with_pick
from gleanwell.agents.drivers.builtin.choosing.signals import Aim
from gleanwell.agents.drivers.builtin.guidance import Guidance
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.schemas.base import Row

# A field is chosen on at most so many records.
_THOROUGH = 400
# How much an offer's prominence counts against how well it has the fields.
_PROMINENCE = 0.6
# How much it counts that each example has a record of its own there.
_EXAMPLES = 1.5
# Records as prominent as this are all that their page has.
_WHOLE_PAGE = 0.8
_LOOSE_BODY = 0.2
# A part of a text has to score this share of the whole to stand in for it.
_A_PART = 0.7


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
    came_from: Page | None = None
    """The page that has the links. What it shows too, in the same place, belongs to the site."""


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
        fitting = sum(
            min(fit.score, self._most_for(fit)) + 0.5 * fit.signals.get("examples", 0) for fit in self.fits.values()
        )
        taught = len(self.lesson.found) / len(self.question.examples) if self.lesson else 0.0
        return (
            fitting * (0.5 if self._are_scattered else 1) / max(len(self.ranked), 1)
            + _EXAMPLES * taught
            + _PROMINENCE * float(self.offer.prominence**0.5)
        )

    def _most_for(self, fit: Fit) -> float:
        """Any box with enough text in it can pass for a body, so that says little about where a list's records end."""
        is_loose = fit.kind == "long_text" and self.offer.rule is not None and fit.signals["name"] < ENOUGH
        return _LOOSE_BODY if is_loose and fit.score < TAUGHT else 1.0

    @property
    def _are_scattered(self) -> bool:
        """No record has two of the fields, so the records are the lines of the rows, and not the rows."""
        own = [fit.values for fit in self.fits.values() if "group" not in fit.candidate.traits]
        return len(own) > 1 and all(sum(value is not None for value in row) < 2 for row in zip(*own, strict=True))

    def rows(self, names: list[str]) -> list[tuple[str, ...]]:
        """Of all its records."""
        return [
            tuple(map(str, row)) for row in zip(*(self.whole.values(self.fits[n].rule) for n in names), strict=True)
        ]


def select(question: Question, offer: Offer, most: int = _THOROUGH) -> Selection:
    fields = [aim.wanted for aim in question.aims]
    lesson = Lesson(question.examples, fields, offer, question.whole_examples) if question.examples else None
    kept = {*spread(offer.records, most), *(lesson.records if lesson else [])}
    seen = offer if len(kept) == len(offer.records) else offer.over([r for r in offer.records if r in kept])
    ranked = {aim.wanted.name: _ranked(question, aim, seen, lesson) for aim in question.aims}
    selection = Selection(question, seen, offer, ranked, lesson=lesson)
    _assign(selection, question.shared)
    _assign_kin(selection)
    return selection


def _ranked(question: Question, aim: Aim, offer: Offer, lesson: Lesson | None) -> list[Fit]:
    fits = rank(aim, offer, lesson)
    if question.picks is not None and not (lesson and lesson.teaches(aim.wanted)):
        fits = with_pick(aim, offer, question.picks.get(aim.wanted.name), fits)
    fits = [fit for fit in fits if not _is_on_every_page(fit, offer, question.came_from)]
    return question.guidance.steer(aim, offer, fits)


def _is_on_every_page(fit: Fit, offer: Offer, other: Page | None) -> bool:
    if other is None or offer.rule is not None or len(offer.pages) < 2 or other.format != offer.pages[0].format:
        return False
    if fit.score < ENOUGH or fit.score >= TAUGHT or fit.signals["name"] >= SURE:
        return False
    texts = {*map(repr, offer.values(fit.candidate.rule))}
    return len(texts) == 1 and texts == {repr(read(fit.candidate.rule, Record(other)).value)}


def _assign(selection: Selection, shared: frozenset[str]) -> None:
    """The surest fit first. Two columns never read the same values, unless the evidence says so of both."""
    pairs = [(name, fit) for name, fits in selection.ranked.items() for fit in fits if fit.score >= ENOUGH]
    implied = {aim.wanted.name for aim in selection.question.aims if aim.wanted.implied}

    titles = {aim.wanted.name for aim in selection.question.aims if aim.concept == "title" and not aim.narrowing}

    def is_title(name: str, fit: Fit) -> bool:
        """A record's own headline is its title, even where its link's folder suggests another field."""
        return (
            name in titles
            and fit is selection.ranked[name][0]
            and bool(fit.candidate.traits & {"heading", "link_text"})
        )

    def is_taken(name: str, fit: Fit) -> bool:
        others = [chosen for other, chosen in selection.fits.items() if other != name and other not in shared]
        by_name = fit.signals.get("name", 0) >= 0.9 or fit.score >= TAUGHT or name in shared
        return any(
            (c.rule == fit.rule and fit.score < TAUGHT and name not in shared)
            or (not by_name and fit.agreement(c) == 1)
            for c in others
        )

    for name, fit in sorted(pairs, key=lambda pair: (pair[0] in implied, not is_title(*pair), -pair[1].score)):
        if name not in selection.fits and not is_taken(name, fit):
            selection.fits[name] = fit
    for name, chosen in list(selection.fits.items()):
        free = [fit for fit in selection.ranked[name] if not is_taken(name, fit)]
        selection.fits[name] = chosen = _without_other_fields(name, free, selection)
        others = [fit for fit in free if fit is not chosen]
        if rivals := [fit for fit in others if chosen.is_rival(fit) and fit.score <= chosen.score]:
            selection.rivals[name] = [chosen, *rivals]
        elif chosen.gaps > (sum(selection.lesson.strangers(selection.offer)) if selection.lesson else 0):
            selection.fits[name] = _with_fallbacks(chosen, others, selection.offer)


def _assign_kin(selection: Selection) -> None:
    """Only where other fields, the page or the link that led here show that these are the records meant."""
    question, lesson = selection.question, selection.lesson
    named = sum(fit.signals["name"] >= ENOUGH or fit.score >= SURE for fit in selection.fits.values())
    is_meant = question.linked or 2 * named >= len(selection.missing) or selection.offer.prominence >= _WHOLE_PAGE
    if question.picks is not None or not is_meant or (selection.offer.rule is None and not (question.linked or named)):
        return
    for aim in question.aims:
        name = aim.wanted.name
        if name in selection.missing and not (lesson and lesson.teaches(aim.wanted)):
            hidden, first = name in question.shared, not question.linked and aim in question.aims[:2]
            taken = [] if hidden else list(selection.fits.values())
            kin = in_second_sense(aim, selection.offer, taken, hidden)
            kin = kin or nearest_kin(aim, selection.offer, taken, first and not hidden)
            is_own = kin and not _is_on_every_page(kin, selection.offer, question.came_from)
            for fit in question.guidance.steer(aim, selection.offer, [kin]) if kin and is_own else ():
                selection.fits.setdefault(name, fit)
                selection.ranked[name].insert(0, fit)


def _without_other_fields(name: str, fits: list[Fit], selection: Selection) -> Fit:
    """A text that runs on into another field's, or into a badge, gives way to its part that does not."""
    chosen = selection.fits[name]
    if chosen.kind != "text" or chosen.score >= TAUGHT:
        return chosen
    for fit in fits:
        if fit.score >= _A_PART * chosen.score and _is_undecorated(fit, chosen):
            return fit
    others = [selection.offer.values(fit.candidate.rule) for other, fit in selection.fits.items() if other != name]
    held = [values for values in others if holds(chosen.values, values)]
    parts = (
        fit
        for fit in fits
        if fit.score >= _A_PART * chosen.score and fit.gaps <= chosen.gaps and holds(chosen.values, fit.values)
    )
    return next((fit for fit in parts if held and not any(holds(fit.values, values) for values in held)), chosen)


def _is_undecorated(link: Fit, whole: Fit) -> bool:
    """The text is that of a link, with a badge beside it in a few rows, or one of a few badges in all."""
    if "link_text" not in link.candidate.traits or link.gaps or link.rule.steps:
        return False
    pairs = [(str(a), str(b)) for a, b in zip(whole.values, link.values, strict=True) if a != b]
    badges = {text.replace(part, "") for text, part in pairs}
    return 0 < len(badges) <= len(whole.values) / 4 and all(part in text for text, part in pairs)


def _with_fallbacks(chosen: Fit, others: list[Fit], offer: Offer) -> Fit:
    """Records in another layout are read by another rule, if that is as well named and never disagrees."""
    for other in others:
        both = any(a is not None and b is not None for a, b in zip(chosen.values, other.values, strict=True))
        fills = any(a is None and b is not None for a, b in zip(chosen.values, other.values, strict=True))
        strong = max(other.signals.get("name", 0), other.signals.get("role", 0)) * other.signals.get("place", 1) >= 0.7
        trusted = other.score >= TAUGHT or (strong and other.signals.get("form", 0) >= 0.85 and chosen.score < TAUGHT)
        if fills and trusted and other.kind == chosen.kind and (not both or chosen.agreement(other) == 1):
            rule = chosen.rule.or_else(other.rule)
            chosen = replace(chosen, rule=rule, values=offer.values(rule))
    return chosen
