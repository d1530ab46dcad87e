"""Chooses an answer for each field from one offer."""

from dataclasses import dataclass, field, replace
from math import prod

from gleanwell.agents.candidates.candidate import RecordSet, spread
from gleanwell.agents.candidates.markup import BY_POSITION
from gleanwell.agents.drivers.builtin.ranking.examples import Examples
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, answers, certainty, converted, scored, weighed
from gleanwell.agents.drivers.builtin.ranking.guided import guided
from gleanwell.agents.drivers.builtin.ranking.shortlist import shortlist
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.extraction.sources import element_of
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.base import Row

THOROUGH = 300
"""A field is chosen on at most so many records."""
FOUND = 0.5
"""A field is missing where "none of these" is likelier than all its answers together."""
# What an answer's score loses where another field has the same values.
_TAKEN = 4.0


@dataclass(frozen=True)
class Query:
    """What one stage is asked for."""

    targets: list[Target]
    examples: list[Row] = field(default_factory=list)
    guidance: Guidance = field(default_factory=Guidance)
    many: bool | None = None
    """Whether the description suggests many rows on a page."""
    spare: frozenset[str] = frozenset()
    """Fields that are welcome but not needed."""
    shared: frozenset[str] = frozenset()
    """Fields that only serve a filter, and may read what a column reads."""
    about: str = ""
    """What the description says of the rows, beside their fields."""
    count: int | None = None
    """The number of rows on the first page, where a hint gives it."""
    came_from: Page | None = None
    """The page whose links led here. What it shows too, in the same place, belongs to the site."""
    examples_in_full: bool = False


@dataclass(eq=False)
class Selection:
    query: Query
    offer: RecordSet
    """With the records that the answers' values are of."""
    whole: RecordSet
    """With all its records."""
    ranked: dict[str, list[Answer]]
    chosen: dict[str, Answer]
    examples: Examples | None = None
    probability: float = 1.0
    """That these are the records meant."""
    rivals: list["Selection"] = field(default_factory=list)
    """The other sets of records that the page has, the likeliest first."""

    @property
    def missing(self) -> list[str]:
        return [name for name in self.ranked if name not in self.chosen and name not in self.query.spare]

    def certainty(self, name: str) -> float:
        return certainty(self.chosen[name], self.ranked[name]) if name in self.chosen else 0.0

    @property
    def score(self) -> float:
        """The probability that the records and every chosen field are right."""
        return self.probability * prod(map(self.certainty, self.chosen))

    def rows(self) -> list[Row]:
        """Of all its records."""
        columns = {name: self.whole.values(answer.rule) for name, answer in self.chosen.items()}
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def select(query: Query, offer: RecordSet, most: int = THOROUGH) -> Selection:
    seen, examples, found = gathered(query, offer, most)
    ranked = {}
    for target in query.targets:
        likeliest = scored(found[target.name], bool(examples and examples.shows(target)))
        ranked[target.name] = _without_strays(guided(query.guidance, target, seen, likeliest), seen)
    chosen = assigned(ranked, query.shared, query.spare)
    for name, answer in chosen.items():
        # A person may mean the blanks of their choice, but hardly that an article has no text.
        may_be_filled = answer.by != "person" or answer.kind == "long_text"
        if may_be_filled and answer.gaps > (sum(examples.strangers(seen)) if examples else 0):
            chosen[name] = _with_fallbacks(answer, ranked[name], seen)
    return Selection(query, seen, offer, ranked, chosen, examples)


def looked_over(selection: Selection, offer: RecordSet | None = None) -> Selection:
    """A choice that was made at a glance, made again with every candidate and on more records."""
    if offer is None and selection.offer.rule is None:
        return selection
    again = select(selection.query, offer or selection.whole)
    return replace(again, probability=selection.probability, rivals=selection.rivals)


def gathered(query: Query, offer: RecordSet, most: int) -> tuple[RecordSet, Examples | None, dict[str, list[Answer]]]:
    """The records that are looked at, the examples among them, and each field's answers before they are scored."""
    examples = Examples(query.examples, query.targets, offer, query.examples_in_full) if query.examples else None
    kept = {*spread(offer.records, most), *(examples.records[:most] if examples else [])}
    seen = offer if len(kept) == len(offer.records) else offer.over([r for r in offer.records if r in kept])
    found = {}
    for target in query.targets:
        if examples and examples.shows(target):
            found[target.name] = examples.answers(target, seen)
        else:
            others = [other for other in query.targets if other is not target and other.name not in query.shared]
            at_a_glance = most < THOROUGH and offer.rule is not None and target.name not in query.guidance.chosen
            every = answers(target, seen, converted(target, seen, shortlist(target, seen, at_a_glance)), others)
            found[target.name] = [answer for answer in every if not _is_on_every_page(answer, seen, query.came_from)]
    return seen, examples, found


def _without_strays(ranked: list[Answer], offer: RecordSet) -> list[Answer]:
    """Where a record lacks a field, a loose rule takes the next thing. A stricter one then takes its place."""
    for other in ranked[1:]:
        best = ranked[0]
        if (
            best.by == "ranker"
            and other.gaps > best.gaps
            and other.agreement(best) == 1
            and _strays(best, other, offer)
        ):
            rest = [each for each in ranked[1:] if each is not other]
            return [replace(other, score=best.score, probability=best.probability + other.probability), *rest]
    return ranked


def _strays(loose: Answer, strict: Answer, offer: RecordSet) -> bool:
    """Its further values come from a sort of element that the other records have too, beside the field."""
    places = [element_of(loose.rule.source, record) for record in offer.records]
    both = list(zip(places, strict.values, offer.records, strict=True))
    extra = {_sort_of(place) for place, value, _ in both if place is not None and value is None}
    usual = {_sort_of(place) for place, value, _ in both if place is not None and value is not None}
    beside = (set(map(_sort_of, record.element.iter())) for _, value, record in both if value is not None)
    return bool(extra) and None not in extra and extra.isdisjoint(usual) and all(extra <= each for each in beside)


def _sort_of(element: Element) -> str | None:
    """Its class, or the words of a plain link."""
    return element.get("class") or (text_of(element) if element.tag == "a" else None)


def _is_on_every_page(answer: Answer, offer: RecordSet, other: Page | None) -> bool:
    if other is None or offer.rule is not None or len(offer.pages) < 2 or other.format != offer.pages[0].format:
        return False
    is_same = len(set(answer.texts)) == 1 and answer.features["name_label"] < 1
    if is_same and not answer.features["name"] and other.format == "html":
        return fold(answer.candidate.seen) in fold(text_of(other.html))
    return is_same and read(answer.rule, Record(other)).value == answer.values[0]


def assigned(ranked: dict[str, list[Answer]], shared: frozenset[str], spare: frozenset[str]) -> dict[str, Answer]:
    """The surest field first. Two columns seldom read the same values, so `ranked` is weighed again for the rest."""
    chosen: dict[str, Answer] = {}
    left = [name for name, found in ranked.items() if found]
    firsts = {name: ranked[name][0] for name in left if name not in shared | spare}
    while left:
        left.remove(name := max(left, key=lambda name: (name not in spare, ranked[name][0].probability)))
        if _is_found(ranked[name], name in spare, chosen):
            chosen[name] = ranked[name][0]
            for other in () if name in shared else set(left) - shared:
                ranked[other] = _with_taken_lowered(ranked[other], chosen[name])
    return {name: _marked(name, chosen[name], firsts) for name in ranked if name in chosen}


def _is_found(ranked: list[Answer], is_spare: bool, chosen: dict[str, Answer]) -> bool:
    if not is_spare:
        return sum(answer.probability for answer in ranked) >= FOUND
    return certainty(ranked[0], ranked) >= FOUND and not any(_is_taken(ranked[0], other) for other in chosen.values())


def _with_taken_lowered(ranked: list[Answer], taken: Answer) -> list[Answer]:
    if ranked[0].by == "person":
        return ranked
    return weighed([replace(each, score=each.score - _TAKEN) if _is_taken(each, taken) else each for each in ranked])


def _marked(name: str, answer: Answer, firsts: dict[str, Answer]) -> Answer:
    """As taken, where another field has a better claim to the same values."""

    def claim(each: Answer) -> tuple[float, ...]:
        return each.features["name"], "wants_title" in each.features, -each.features["wants_narrowed"]

    rivals = (other for field, other in firsts.items() if field != name and other.texts == answer.texts)
    is_taken = any(claim(other) > claim(answer) for other in rivals)
    return replace(answer, features=answer.features | {"taken": 1}) if is_taken else answer


def _is_taken(answer: Answer, chosen: Answer) -> bool:
    """Two bedrooms and two bathrooms are the same values, but each has its own name."""
    is_same = answer.texts == chosen.texts and (answer.rule == chosen.rule or answer.features["name"] < 0.7)
    return is_same and answer.by == "ranker"


def _with_fallbacks(chosen: Answer, others: list[Answer], offer: RecordSet) -> Answer:
    """Records in another layout are read by another rule, if that is as well named and never disagrees."""
    for other in others:
        if _fills_gaps(other, chosen) and _is_the_same_field(other, chosen):
            rule = chosen.rule.or_else(other.rule)
            chosen = replace(
                chosen, rule=rule, values=offer.values(rule), probability=chosen.probability + other.probability
            )
    return chosen


def _fills_gaps(other: Answer, chosen: Answer) -> bool:
    pairs = list(zip(chosen.texts, other.texts, strict=True))
    agrees = other.kind == chosen.kind and all(a == b for a, b in pairs if a and b)
    return agrees and any(b and not a for a, b in pairs)


def _is_the_same_field(other: Answer, chosen: Answer) -> bool:
    own, known = other.features, chosen.features
    if other.by == "example" or (own["article"] and known["article"]):
        return True
    if own.get("wants_title") and any(own[mark] and known[mark] for mark in ("heading", "page_title")):
        return True
    is_named = own["trusted_name"] >= max(known["trusted_name"] - 0.2, 0.7) and own["name_unmarked"]
    return bool(is_named) and other.candidate.sturdiness > BY_POSITION
