"""When a field that a list shows is looked for on the linked pages too, and when they give it instead."""

from gleanwell.agents.candidates.candidate import Offer
from gleanwell.agents.candidates.markup import sign
from gleanwell.agents.drivers.builtin.choosing.form import are_cut_short
from gleanwell.agents.drivers.builtin.choosing.ranking import ENOUGH, SURE, TAUGHT, Fit
from gleanwell.agents.drivers.builtin.choosing.selection import Selection
from gleanwell.agents.drivers.builtin.choosing.signals import EXACT, Aim
from gleanwell.agents.drivers.builtin.planning.legs import Leg
from gleanwell.agents.drivers.builtin.planning.sections import is_file_url
from gleanwell.extraction.text import text_of
from gleanwell.schemas.rules import Cell, Labelled

# A later stage takes a field over when it has it this much more surely.
_CLEARLY_BETTER = 0.1
# A field that a list has only by a faintly fitting name may be named outright on each item's page.
_FAINT = 0.7
# Values that resemble the examples less than this may be better on each item's page.
_ALIKE = 0.9


def is_doubtful(aim: Aim, selection: Selection) -> bool:
    """A list may show only the start of a text, or a date that is not the one meant."""
    fit = selection.fits.get(aim.wanted.name)
    if fit is None or selection.offer.rule is None:
        return False
    if are_cut_short(fit.values) and aim.concept != "summary":
        return True
    if aim.concept == "body":
        return selection.offer.pages[0].format == "html" or fit.score < SURE
    if fit.gaps and isinstance(fit.rule.source, Labelled) and _are_excerpts(selection.offer):
        return True
    if (fit.score < _FAINT and not fit.signals["role"]) or (_is_over_all(fit) and fit.score < TAUGHT):
        return True
    unnamed = bool(aim.narrowing) and fit.signals["name"] < 0.5 and aim.kind != "url"
    return fit.score < TAUGHT and (unnamed or aim.wanted.name in selection.rivals)


def is_weak(aim: Aim, fit: Fit | None, link: Fit) -> bool:
    """What a list of files calls a name or a date is less likely to be meant than a column of that name inside."""
    if fit is None or "name" not in fit.signals:
        return False
    to_files = any(is_file_url(str(url)) for url in link.values)
    if fit.kind == "url":
        is_for_a_file = not {"file", "pdf"}.isdisjoint(aim.narrowing)
        return is_for_a_file and fit.values == link.values and not to_files and fit.score < TAUGHT
    is_unlike = fit.signals.get("examples", 1) < _ALIKE
    return fit.score < SURE or fit.gaps > 0 or is_unlike or (to_files and not _is_exact(fit) and fit.score < TAUGHT)


def is_better(later: Fit, parent: Leg, name: str) -> bool:
    earlier = parent.fits.get(name)
    assert parent.selection is not None
    if any(condition.field == name for condition in parent.keep):
        return False
    if earlier is None or later.kind == "long_text" or are_cut_short(earlier.values):
        return True
    if later.kind == "url" == earlier.kind and _are_downloads(later) and not _are_downloads(earlier):
        return True
    if later.signals.get("examples", 0) > earlier.signals.get("examples", 1) + (1 - _ALIKE):
        return True
    if isinstance(later.rule.source, Cell) and _is_exact(later) and not _is_exact(earlier) and earlier.score < TAUGHT:
        return True
    if _is_over_all(earlier) and later.signals["name"] >= SURE:
        return True
    if earlier.gaps and later.signals["name"] >= max(earlier.signals["name"], SURE):
        return True
    is_stub = not earlier.candidate.traits & {"titled", "heading"} and earlier.signals["name"] < ENOUGH
    if is_stub and "page_title" in later.candidate.traits and later.score >= SURE:
        return True
    named = later.signals["name"] > earlier.signals["name"] + _CLEARLY_BETTER
    return later.score > earlier.score + _CLEARLY_BETTER and (named or name in parent.selection.rivals)


def _is_over_all(fit: Fit) -> bool:
    return "group" in fit.candidate.traits and len(set(map(str, fit.values))) == 1


def _are_downloads(fit: Fit) -> bool:
    return all(sign("download").search(str(url)) for url in fit.values if url)


def _is_exact(fit: Fit) -> bool:
    return fit.signals.get("name", 0) >= EXACT


def _are_excerpts(offer: Offer) -> bool:
    return are_cut_short([text_of(record.node) for record in offer.records if record.node is not None])
