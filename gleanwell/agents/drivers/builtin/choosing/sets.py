"""Orders a page's sets of records by how well each answers the question."""

import re

from gleanwell.agents.candidates.candidate import Offer
from gleanwell.agents.candidates.html_sets import RICH
from gleanwell.agents.drivers.builtin.choosing.ranking import TAUGHT
from gleanwell.agents.drivers.builtin.choosing.selection import Question, Selection, select
from gleanwell.extraction.text import text_of

# Sets are compared on so many records.
_GLANCE = 24
# A set with better bounds replaces the best one if it is no further behind than this, and about as prominent.
_NEARLY_AS_GOOD, _NEARLY_AS_PROMINENT = 0.15, 0.6
# A set with this much more of its rows incomplete is finer than the records, not fuller.
_MORE_GAPS = 0.1


def best_first(question: Question, offers: list[Offer]) -> list[Selection]:
    allowed = [offer for offer in offers if offer.records and question.guidance.allows(offer)]
    selections = sorted((select(question, offer, _GLANCE) for offer in allowed), key=lambda s: -s.score)
    for other in selections[1:]:
        if _replaces(other, selections[0]):
            selections = [other, *(selection for selection in selections if selection is not other)]
    return selections


def _replaces(other: Selection, best: Selection) -> bool:
    """Whether a set that scores a little lower has the better bounds."""
    if _adds_twins(other, best):
        return is_fuller(other, best)
    if other.score < best.score - _NEARLY_AS_GOOD and not _are_numbered_links(other):
        return False
    taught = all(fit.score >= TAUGHT for fit in other.fits.values())
    if other.offer.prominence < best.offer.prominence * _NEARLY_AS_PROMINENT and not taught:
        return False
    return is_fuller(other, best) or _is_purer(other, best)


def _adds_twins(other: Selection, best: Selection) -> bool:
    """Whether it has the same records and one or two more of the same rich build, wherever those stand."""
    known = {record.anchor for record in best.whole.records}
    extra = [record.element for record in other.whole.records if record.anchor not in known]
    if not 0 < len(extra) == len(other.whole.records) - len(known) <= 2 * len(best.whole.pages) or None in known:
        return False
    usual = {element.tag for element in best.whole.records[0].element.iter()}
    return len(usual) > RICH and all(len(usual & {e.tag for e in twin.iter()}) >= 0.8 * len(usual) for twin in extra)


def _compared(other: Selection, best: Selection) -> list[str]:
    """The fields that records hold themselves, if both sets have the same fields. A body is read from its own page."""
    own = [n for n, fit in other.fits.items() if "group" not in fit.candidate.traits and fit.kind != "long_text"]
    return own if other.fits.keys() == best.fits.keys() else []


def _are_numbered_links(selection: Selection) -> bool:
    """Links that differ only in a number, such as "Part 1" and "Part 2", are equals however many share a row."""
    anchors = [record.anchor for record in selection.whole.records]
    texts = {re.sub(r"\d+", "", text_of(a)) if a is not None and a.tag == "a" else None for a in anchors}
    return len(texts) == 1 and None not in texts


def is_fuller(other: Selection, best: Selection) -> bool:
    """It has the best set's rows and more of the same: a featured item, or each member of a group."""
    if not (names := _compared(other, best)):
        return False
    known, rows = set(best.rows(names)), other.rows(names)
    extra = [
        record for record, row in zip(other.whole.records, rows, strict=True) if row not in known and "None" not in row
    ]
    complete = [row for row in known if "None" not in row]
    lacking = sum("None" in row for row in rows) / len(rows) - (1 - len(complete) / len(known))
    if lacking > _MORE_GAPS or not extra or sum(row in rows for row in complete) < 0.9 * len(complete):
        return False
    inside = {part for record in best.whole.records for part in record.extent}
    typed = any(other.fits[name].kind in ("date", "number") for name in names)
    return typed or all(
        record.anchor is not None
        and (not inside.isdisjoint(record.anchor.iterancestors()) or len({e.tag for e in record.anchor.iter()}) > RICH)
        for record in extra
    )


def _is_purer(other: Selection, best: Selection) -> bool:
    """It lacks only records that stand elsewhere in the page and miss some field, such as a menu's."""
    if not (names := _compared(other, best)):
        return False
    kept = {record.anchor for record in other.whole.records if record.anchor is not None}
    lost = [
        (r.anchor, row) for r, row in zip(best.whole.records, best.rows(names), strict=True) if r.anchor not in kept
    ]
    homes = {anchor.getparent() for anchor in kept}
    strays = all(anchor is not None and anchor.getparent() not in homes and "None" in row for anchor, row in lost)
    is_part = 0 < len(lost) == len(best.whole.records) - len(kept)
    return is_part and strays and all("None" not in row for row in other.rows(names))
