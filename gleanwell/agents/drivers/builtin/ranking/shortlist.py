"""The candidates worth running for a field, judged by their names and the one value that each was seen with."""

import re
from collections import defaultdict

from gleanwell.agents.candidates.candidate import Candidate, RecordSet, Trait
from gleanwell.agents.drivers.builtin.ranking.conversions.by_kind import LINKED
from gleanwell.agents.drivers.builtin.ranking.naming import naming
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.extraction.dates import mentions

# So many different values are run for a field, each through so many of the candidates that gave it.
_VALUES, _EACH, _GLANCE = 24, 5, 2
_SUITS: dict[str, set[Trait]] = {
    "title": {"page_title", "heading", "titled", "first_column"},
    "prose": {"article"},
    "image": {"image"},
    "url": {"heading", "titled", "page_title"},
}
_COUNT = re.compile(r"(?:/Date\()?(?:\d{5}|\d{10}|\d{13})(?:\D.{0,7})?")
_SHORT, _LONG = 120, 400


def shortlist(target: Target, offer: RecordSet, at_a_glance: bool = False) -> list[Candidate]:
    """It only has to keep the right one. The order in which it does so decides nothing."""
    by_value: dict[str, list[Candidate]] = defaultdict(list)
    promise = {each: _promise(target, each, offer) for each in offer.candidates if could_be(target, each, offer)}
    values, each = (_VALUES // _GLANCE, 3) if at_a_glance else (_VALUES, _EACH)
    for candidate in sorted(promise, key=lambda candidate: -promise[candidate]):
        if candidate.seen in by_value or len(by_value) < values:
            twins = by_value[candidate.seen]
            is_repeat = offer.rule is None and sum(twin.traits == candidate.traits for twin in twins) > 1
            if len(twins) < each and not is_repeat and candidate.is_sound:
                twins.append(candidate)
    return [candidate for twins in by_value.values() for candidate in twins]


def could_be(target: Target, candidate: Candidate, offer: RecordSet) -> bool:
    """A labelled candidate may be blank, or a word, in the record where it was seen."""
    seen, is_address = candidate.seen, bool(candidate.traits & {"link", "image"})
    if "file_name" in candidate.traits:
        return target.concept == "file_name"
    if target.concept == "file_name":
        return "." in seen and not is_address
    if is_address:
        is_wanted = ("image" in candidate.traits) == (target.concept == "image")
        return is_wanted and (target.kind == "url" or target.concept in (*LINKED, "email", "phone", "doi"))
    if offer.rule is not None and any(
        name.origin in ("label", "key") and target.likeness(name) for name in candidate.names
    ):
        return True
    if any(name.origin == "label" and target.is_called(name) for name in candidate.names):
        return True
    if target.kind == "date":
        page = offer.pages[0]
        return len(seen) < _LONG and bool(_COUNT.fullmatch(seen) or next(mentions(seen, page.now, page.language), None))
    if target.kind == "number":
        return len(seen) < _LONG and bool(re.search(r"\d", seen))
    return target.kind != "url" or "/" in seen or (" " not in seen and "." in seen)


def _promise(target: Target, candidate: Candidate, offer: RecordSet) -> float:
    seen, traits = candidate.seen, candidate.traits
    looks = lexicon.looks(target.concept)
    spelling = max((target.spelling(name) for name in candidate.names if name.origin in ("label", "key")), default=0)
    promise = max(naming(target, candidate.names), spelling - 0.2)
    if len(seen) < _SHORT:
        promise += 0.3 * bool(looks and looks.search(seen)) + 0.5 * (
            not set(target.terms).isdisjoint(lexicon.terms(seen))
        )
    promise += 0.5 * bool(traits & _SUITS.get("title" if target.names_the_row else target.role, set())) + 0.3 * (
        "page_title" in traits
    )
    promise += 0.3 * (
        (len(seen) > _SHORT / 2) == (target.role in ("prose", "summary")) or target.role in ("title", "list")
    )
    promise += 0.1 * any(name.origin == "label" for name in candidate.names) + 0.1 * candidate.sturdiness
    promise -= 0.15 * len(traits & {"container", "script", "about_site", "label", "control"}) + 0.05 * len(
        traits & {"part", "trimmed"}
    )
    is_near = "unseen" not in traits or offer.rule is not None or "declared" in traits
    return promise + 0.4 * candidate.placement + 0.2 * is_near / (1 + abs(candidate.distance) / 50)
