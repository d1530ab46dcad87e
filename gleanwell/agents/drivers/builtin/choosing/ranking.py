"""Ranks an offer's candidates for one field."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from gleanwell.agents.candidates.candidate import Candidate, Offer
from gleanwell.agents.drivers.builtin.choosing import signals
from gleanwell.agents.drivers.builtin.choosing.examples import Lesson
from gleanwell.agents.drivers.builtin.choosing.form import form_signal
from gleanwell.agents.drivers.builtin.choosing.shaping import Shape, shapes
from gleanwell.agents.drivers.builtin.choosing.signals import Aim
from gleanwell.extraction.matching import same_value
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.rules import Cell, Css, Rule

ENOUGH = 0.55
"""The least score at which a candidate is taken to be the field."""
SURE = 0.8
"""From this score, no later stage is asked whether it has the field too."""
TAUGHT = 1.5
"""The least score of a candidate that gives the examples' values, or that a person or a model chose."""
# A rival with other values, this near to the best, makes it a close call.
_MARGIN, _TAUGHT_MARGIN = 0.05, 0.01
# Candidates that agree on this share of the rows are two readings of one value, not rivals.
_AGREEMENT, _TAUGHT_AGREEMENT = 0.8, 0.95
# Below this on both name and role, a candidate is not run at all.
_WORTH_RUNNING = 0.3
# So many candidates are run for a field. On whole pages each run is slow.
_SHORTLIST, _PAGE_SHORTLIST = 40, 20
# Whoever picks it, a candidate whose values suit the field less than this is not taken.
_LEAST_FORM = 0.3
# The weaker of name and role adds this share of itself to the stronger.
_SECOND_SIGNAL = 0.25
# A label of several words that are the field's own outweighs a heading that has the role and part of the name.
_OWN_LABEL = 1.2
# What is left of a name that holds in only some of the records.
_STRAYS = 0.7
# Each further kind of source that gives the same values adds this, up to two.
_CORROBORATION = 0.06


@dataclass(frozen=True, eq=False)
class Fit:
    """A candidate, shaped for a field and scored."""

    candidate: Candidate
    rule: Rule
    kind: Kind
    values: list[Value]
    score: float
    signals: dict[str, float]
    undecided: bool = False

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(self.rule.model_dump_json().encode()).hexdigest()[:6]

    @property
    def gaps(self) -> int:
        return self.values.count(None)

    def agreement(self, other: "Fit") -> float:
        """Over the rows where both have a value; 0 where there is none."""
        both = [(a, b) for a, b in zip(self.values, other.values, strict=True) if a is not None and b is not None]
        return sum(same_value(a, b) or same_value(b, a) for a, b in both) / len(both) if both else 0.0

    def is_rival(self, other: "Fit") -> bool:
        """Another value that is as likely to be the one meant. More or less of the same text is not another value."""
        taught = self.score >= TAUGHT
        if other.score < self.score - (_TAUGHT_MARGIN if taught else _MARGIN):
            return False
        if not taught and self.signals.get("name", 0) >= signals.EXACT > other.signals.get("name", 0) + _MARGIN:
            return False
        if other.candidate is self.candidate and (taught or self.kind != "number"):
            return False
        if not taught and other.candidate.traits - self.candidate.traits >= {"unseen"} and _share_a_cell(self, other):
            return False
        if not taught and holds(other.values, self.values) and self.kind in ("text", "long_text"):
            return False
        lists = [(a, b) for a, b in zip(self.values, other.values, strict=True) if a and isinstance(b, list)]
        if lists and all(fold(each.lstrip("#")) in fold(str(whole)) for whole, members in lists for each in members):
            return False
        overlap = any(a is not None and b is not None for a, b in zip(self.values, other.values, strict=True))
        return overlap and self.agreement(other) < (_TAUGHT_AGREEMENT if taught else _AGREEMENT)


def _share_a_cell(one: Fit, other: Fit) -> bool:
    first, second = one.rule.source, other.rule.source
    return isinstance(first, Cell) and isinstance(second, Cell) and first.header == second.header


def holds(wholes: list[Value], parts: list[Value]) -> bool:
    """Whether nearly every one of `parts` is within the whole in its row, and often not all of it."""
    pairs = [(fold(str(a)), fold(str(b))) for a, b in zip(wholes, parts, strict=True) if a and b]
    inside = [whole != part for whole, part in pairs if part in whole]
    return sum(inside) > len(pairs) / 4 and len(inside) >= _AGREEMENT * len(pairs)


def rank(aim: Aim, offer: Offer, lesson: Lesson | None = None) -> list[Fit]:
    """The best first, and only one of the candidates that give the very same values."""
    teacher = lesson if lesson and lesson.teaches(aim.wanted) else None
    fits = []
    for candidate in teacher.giving(aim.wanted) if teacher else _shortlist(aim, offer):
        role = signals.role_signal(aim, candidate, offer)
        options = teacher.shapes(aim.wanted, candidate, offer) if teacher else shapes(aim.wanted, candidate, offer)
        for shape in options:
            fit = weigh(aim, candidate, shape, offer, role)
            fits.append(_taught(fit, teacher.resemblance(aim.wanted, fit.values, offer)) if teacher else fit)
    return _merged([fit for fit in fits if fit.score > 0])


def with_pick(aim: Aim, offer: Offer, pick: Candidate | None, fits: list[Fit]) -> list[Fit]:
    """A model's pick goes first. Where it found none, there is none."""
    if pick is None:
        return []
    picked = [
        weigh(aim, pick, shape, offer, signals.role_signal(aim, pick, offer))
        for shape in shapes(aim.wanted, pick, offer)
    ]
    usable = [fit for fit in picked if fit.signals["form"] > _LEAST_FORM]
    raised = [
        replace(f, score=TAUGHT + f.signals["fill"] * f.signals["form"], signals=f.signals | {"model": 1.0})
        for f in usable
    ]
    return sorted(raised, key=lambda fit: -fit.score) + fits if raised else []


def _shortlist(aim: Aim, offer: Offer) -> list[Candidate]:
    """The candidates worth running, judged by their names and the one value that each was seen with."""
    promising = []
    for candidate in offer.candidates:
        said = _WORTH_RUNNING * 2 * signals.may_speak_for_itself(aim, candidate, offer)
        name, role = signals.name_signal(aim, candidate.names, aim.kind), signals.role_signal(aim, candidate, offer)
        if max(name, role, said) >= _WORTH_RUNNING and signals.could_be(aim, candidate):
            promise = (max(name, role, said) + _SECOND_SIGNAL * min(name, role)) * candidate.placement
            promising.append(
                (
                    promise * (0.9 + 0.1 * candidate.sturdiness) * (0.8 if "container" in candidate.traits else 1),
                    candidate,
                )
            )
    ordered = (candidate for _, candidate in sorted(promising, key=lambda pair: -pair[0]) if candidate.is_sound)
    return list(islice(ordered, _SHORTLIST if offer.rule else _PAGE_SHORTLIST))


def weigh(aim: Aim, candidate: Candidate, shape: Shape, offer: Offer, role: float) -> Fit:
    values = offer.values(shape.rule)
    name = signals.name_signal(aim, [*signals.true_names(candidate, offer), *shape.names], shape.kind)
    if name >= ENOUGH and signals.strays(candidate, offer):
        name *= _STRAYS
    role = max(role, signals.values_signal(aim, candidate, values, offer))
    labelled = name >= SURE and any(n.origin in ("label", "key") for n in candidate.names)
    if aim.concept in ("title", "link", "image", "file") and not (labelled and not isinstance(shape.rule.source, Css)):
        name, role = name * signals.variety(values), role * signals.variety(values)
    measured = {
        "name": name,
        "role": role,
        "fill": signals.fill_signal(aim, values, name >= ENOUGH),
        "form": form_signal(aim, candidate, shape, offer),
        "place": candidate.placement,
        "sturdiness": 0.9 + 0.1 * candidate.sturdiness,
    }
    score = max(name, role) + _SECOND_SIGNAL * min(name, role)
    if labelled and name >= signals.EXACT and len(aim.terms) > 1:
        score = max(score, _OWN_LABEL)
    for factor in ("fill", "form", "place", "sturdiness"):
        score *= measured[factor]
    return Fit(candidate, shape.rule, shape.kind, values, score, measured, shape.undecided)


def _taught(fit: Fit, resemblance: float) -> Fit:
    """Among rules that give the examples, the other rows decide, and then the simpler and better named rule."""
    cut = len(fit.rule.steps) > len(fit.candidate.rule.steps) and fit.kind == "text"
    plainness = fit.signals["sturdiness"] * fit.signals["place"] * (0.9 if cut else 1)
    score = TAUGHT + resemblance + 0.15 * plainness + 0.2 * fit.score
    return replace(fit, score=score, signals=fit.signals | {"examples": resemblance})


def _merged(fits: list[Fit]) -> list[Fit]:
    groups: dict[str, list[Fit]] = {}
    for fit in sorted(fits, key=lambda fit: -fit.score):
        groups.setdefault(repr(fit.values), []).append(fit)
    merged, witnesses = [], [fit for fit in fits if _WORTH_RUNNING <= fit.score < TAUGHT]
    for best, *rest in groups.values():
        sources = {_family(fit) for fit in witnesses if best.score >= _WORTH_RUNNING and fit.agreement(best) == 1}
        bonus = _CORROBORATION * min(max(len(sources) - 1, 0), 2) * (best.score < TAUGHT)
        near = [fit for fit in (best, *rest) if fit.score >= best.score * 0.85]
        sturdiest = max(near, key=lambda fit: (fit.candidate.sturdiness, -len(fit.rule.steps)))
        merged.append(replace(sturdiest, score=best.score + bonus, signals=best.signals | {"agreement": bonus}))
    return sorted(merged, key=lambda fit: -fit.score)


def _family(fit: Fit) -> str:
    return fit.rule.source.op if "unseen" not in fit.candidate.traits else f"{fit.rule.source.op} unseen"
