"""The features that say how well a candidate's names describe a field."""

from collections.abc import Sequence
from typing import get_args

from gleanwell.agents.candidates.candidate import Name, Origin
from gleanwell.agents.drivers.builtin.ranking.target import Target, terms_of
from gleanwell.agents.drivers.builtin.ranking.weights import Features, mean
from gleanwell.agents.drivers.builtin.words import lexicon

TRUST: dict[Origin, float] = {
    "label": 1, "schema": 1, "key": 0.95, "caption": 0.85, "markup": 0.85, "before": 0.8, "after": 0.8,
    "address": 0.7, "context": 0.5,
}  # fmt: skip
"""Only a first guess of how far each sort of name goes. The ranker also sees each sort by itself."""
NAMED = 0.75
"""From this score, the page names a value as the user does."""
# A name describes a whole text, and only this much a piece of it.
_CUT = 0.75
_FIRM = ("label", "key")


def naming(target: Target, names: Sequence[Name]) -> float:
    return max((TRUST[name.origin] * target.likeness(name) for name in names), default=0.0)


def of_names(target: Target, others: Sequence[Target], names: list[Name], cut: Sequence[Name] | None) -> Features:
    """`cut` are the names of the piece, where only a piece of the named text is kept."""
    own = [name for name in names if name.origin != "context"]
    score = naming(target, names) if cut is None else max(naming(target, cut), _CUT * naming(target, names))
    features: Features = {f"name_{origin}": 0.0 for origin in get_args(Origin)}
    for name in names:
        features[f"name_{name.origin}"] = max(features[f"name_{name.origin}"], target.likeness(name))
    features |= {"name": score, "name_over_fields": score - max((naming(each, own) for each in others), default=0.0)}
    return features | _spelt(target, own) | _by_terms(target, names, own) | _against(target, own)


def _spelt(target: Target, own: list[Name]) -> Features:
    is_specific = len(target.terms) > 1 or bool(target.wanted.label)
    called = [name for name in own if target.is_called(name)]
    return {
        "name_exact": max((TRUST[name.origin] for name in called), default=0.0),
        "name_spelling": max((target.spelling(name) for name in own), default=0.0),
        "name_words": max((TRUST[name.origin] * target.words_met(name) for name in own), default=0.0),
        "own_label": is_specific and any(name.origin == "label" for name in called),
    }


def _by_terms(target: Target, names: list[Name], own: list[Name]) -> Features:
    said, near = ({term for name in each for term in terms_of(name)} for each in (names, own))

    def met(terms: Sequence[str]) -> float:
        return mean([max((lexicon.closeness(term, each) for each in said), default=0) for term in terms])

    return {
        "name_covers": met(target.terms),
        "name_narrows": met(target.narrowing),
        "name_kin": any(lexicon.are_kin(target.concept, term) for term in near),
        "name_unopposed": not lexicon.conflicts(target.terms, tuple(near)),
        "name_unmarked": lexicon.is_marked(target.terms) or not (lexicon.is_marked(tuple(said)) or "modified" in said),
        "named_title": any(set() < set(terms_of(name)) <= {"name", "title"} for name in own),
    }


def _against(target: Target, own: list[Name]) -> Features:
    """Whether the names say that the value is something else."""
    firm = {term for name in own if name.origin in _FIRM for term in terms_of(name)}
    heads = [each[-1] for name in own if name.origin in (*_FIRM, "caption", "markup") and (each := _telling(name))]
    fits = [_is_near(head, target) for head in heads]
    standard = [target.likeness(name) for name in own if name.origin == "schema"]
    return {
        "name_not_other": not any(map(lexicon.is_concept, firm - set(target.terms))),
        "name_ends_right": any(fits),
        "name_ends_no_other": not heads or fits[0] or not lexicon.is_concept(heads[0]),
        "contradicted": any(_contradicts(target, name) for name in own if name.origin in (*_FIRM, "before")),
        "declared_otherwise": bool(standard) and max(standard) < NAMED,
        "labelled": any(name.origin in _FIRM for name in own),
        "label_says_no_more": all(_is_asked_for(term, target) for term in firm),
    }


def _telling(name: Name) -> list[str]:
    """The last of a name's terms says what the value is, unless it is only "name" or "value"."""
    return [term for term in terms_of(name) if term not in ("name", "value", "title", "body") and not term.isdecimal()]


def _is_near(term: str, target: Target) -> bool:
    return any(lexicon.closeness(term, each) for wording in target.wordings for each in wording)


def _is_asked_for(term: str, target: Target) -> bool:
    """A seller is a company too, but a particular one, and so it does not stand for just any."""
    is_particular = lexicon.has_opposites(term) and all(term not in wording for wording in target.wordings)
    return lexicon.is_slight(term, target.subject) or (_is_near(term, target) and not is_particular)


def _contradicts(target: Target, name: Name) -> bool:
    said = terms_of(name)
    is_other = lexicon.name_other_things(target.terms, said, target.subject) or target.is_its_unit(name)
    return is_other or lexicon.conflicts(target.terms, said)
