"""Decides what a stage reads: one of the page's sets of records, or the page as one record."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.html_lists import RecordPicker
from gleanwell.agents.candidates.record_sets import many_from, one_from_each
from gleanwell.agents.drivers.builtin.ranking.examples import holders_of
from gleanwell.agents.drivers.builtin.ranking.record_features import (
    GLANCE,
    Reading,
    are_alike,
    compared,
    facts_of,
    overlaps,
)
from gleanwell.agents.drivers.builtin.ranking.selection import Query, Selection, select
from gleanwell.agents.drivers.builtin.ranking.weights import given_some, probabilities, scorer
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import text_of
from gleanwell.quality.forms import link_form

# From this prominence, a set of records is what the page is there for.
_DOMINANT = 0.3
# So many of the likeliest sets are compared record by record.
_COMPARED, _UNLIKELY = 4, 0.03
# A page read as one row, where the description asks for all of something, is never sure enough to go unasked.
_ONE_FOR_MANY = 0.45


def choose(
    query: Query,
    pages: list[Page],
    keep: Callable[[list[RecordSet]], list[RecordSet]] = list,
    least: int = 2,
    within: RecordPicker | None = None,
) -> list[Selection]:
    """Given pages and the wanted fields, each way to read them with its records and rules, the likeliest first.

    `keep` leaves out sets that are known not to be meant, `least` is the smallest set worth offering, and `within`
    picks out records that have to be mined however small a part of the page they are.
    """
    if any(target.concept == "file_name" for target in query.targets):
        query = replace(query, many=True)  # File names come in lists.
    whole = one_from_each(pages) if query.many is False and pages[0].format == "html" else None
    if whole and not (page := select(query, whole)).missing and page.score > 0.5:
        return [page]
    offers = offers_for(query, pages, keep, least, within, whole)
    selections, is_vouched = _fitting([select(query, offer, GLANCE) for offer in offers], query)
    ordered = _weighed(selections, may_be_none=not is_vouched)
    if query.many and pages[0].format == "html" and not is_vouched:
        for each in (each for each in ordered if each.offer.rule is None):
            each.probability = min(each.probability, _ONE_FOR_MANY)
    return _finest_first(_without_padded(ordered))


def _fitting(selections: list[Selection], query: Query) -> tuple[list[Selection], bool]:
    """Those with the number of rows that the user gave and the most of their answers, and whether any has either."""
    counted = [each for each in selections if query.count and rows_on_first_page(each) == query.count]
    found = {each: _answers_met(each) for each in counted or selections}
    most = max(found.values(), default=0)
    return [each for each, count in found.items() if count == most], bool(most or counted)


def _answers_met(selection: Selection) -> int:
    picked = sum(answer.by == "person" for answer in selection.chosen.values())
    return picked + (len(selection.examples.found) if selection.examples else 0)


def _weighed(selections: list[Selection], may_be_none: bool) -> list[Selection]:
    """With their probabilities and rivals, the likeliest first. Those that give the same rows count together."""
    offers = [each.whole for each in selections]
    readings = [
        Reading(facts_of(s.query, s.whole, s.examples), overlaps(s.whole, offers), s.ranked, s.chosen)
        for s in selections
    ]
    odds = probabilities(list(map(scorer("records").score, compared(readings))), may_be_none)
    order = sorted(range(len(odds)), key=lambda n: -odds[n])
    likely = [n for n in order[:_COMPARED] if odds[n] > _UNLIKELY]
    rows = {n: _real_rows(selections[n]) for n in likely} if len(likely) > 1 else {}

    def are_same(n: int, m: int) -> bool:
        return m == n or bool(rows.get(m) and rows[m] == rows.get(n)) or are_alike(readings[n], readings[m])

    for n, selection in enumerate(selections):
        selection.rivals = [selections[m] for m in order if not are_same(n, m)]
        selection.probability = given_some(sum(odds[m] for m in order if are_same(n, m)), sum(odds))
    return [selections[n] for n in order]


def _real_rows(selection: Selection) -> set[str]:
    """Without those of a heading or a spacer, which a run leaves out."""
    own = [name for name, answer in selection.chosen.items() if answer.features["own"]]
    return {repr(row) for row in selection.rows() if sum(row[name] is not None for name in own) > (len(own) > 2)}


def _without_padded(selections: list[Selection]) -> list[Selection]:
    """A set that is another one with a menu's links thrown in speaks for that other one."""
    kept = list(selections)
    for wide in selections[:_COMPARED]:
        if pure := next((each for each in kept[:_COMPARED] if _pads(wide, each)), None):
            pure.probability = min(pure.probability + wide.probability, 1.0)
            kept = list(dict.fromkeys(pure if each is wide else each for each in kept))
    return kept


def _pads(wide: Selection, pure: Selection) -> bool:
    """Its further records stand elsewhere, link to another sort of page, and are bare links or lack a field."""
    if len(pure.whole.records) >= len(wide.whole.records):
        return False
    own = {record.anchor for record in pure.whole.records if record.anchor is not None}
    extra = [(r, row) for r, row in zip(wide.whole.records, wide.rows(), strict=False) if r.anchor not in own]
    if (
        not extra
        or len(own) < 2
        or len(own) + len(extra) != len(wide.whole.records)
        or len(pure.chosen) < len(wide.chosen)
    ):
        return False
    homes, forms = {anchor.getparent() for anchor in own}, _link_forms(pure.whole.records)
    return bool(forms) and all(
        record.anchor is not None
        and record.anchor.getparent() not in homes
        and forms.isdisjoint(_link_forms([record]))
        and (None in row.values() or sum(1 for _ in record.element.iter()) <= 2)
        for record, row in extra
    )


def _link_forms(members: list[Record]) -> set[str]:
    hrefs = ((record, href) for record in members for href in xpath(record.element, "descendant-or-self::a[1]/@href"))
    return {link_form(url) for record, href in hrefs if (url := record.page.absolute(href))}


def _finest_first(selections: list[Selection]) -> list[Selection]:
    """Links that differ only in a number, as "Part 1" and "Part 2" do, are rows each, however many share a record."""
    for other in selections[1:]:
        best, anchors = selections[0], [record.anchor for record in other.whole.records]
        if len(anchors) > len(best.whole.records) and all(each is not None and each.tag == "a" for each in anchors):
            texts = {re.sub(r"\d+", "", text_of(each)) for each in anchors if each is not None}
            known, rows = ({repr(row) for row in each.rows() if None not in row.values()} for each in (best, other))
            if len(texts) == 1 and known and known < rows:
                return [replace(other, probability=min(best.probability + other.probability, 1.0)), *selections]
    return selections


def offers_for(
    query: Query,
    pages: list[Page],
    keep: Callable[[list[RecordSet]], list[RecordSet]] = list,
    least: int = 2,
    within: RecordPicker | None = None,
    whole: RecordSet | None = None,
) -> list[RecordSet]:
    pick = partial(holders_of, query.examples) if query.examples else within
    sets = [offer for offer in keep(many_from(pages, pick, least)) if offer.records and query.guidance.allows(offer)]
    is_list = query.many and pages[0].format != "file" and any(offer.prominence >= _DOMINANT for offer in sets)
    whole = None if is_list else whole or one_from_each(pages)
    return [*sets, *([whole] if whole else [])]


def rows_on_first_page(selection: Selection) -> int:
    first = sum(record.page is selection.whole.pages[0] for record in selection.whole.records)
    return (
        sum(any(value is not None for value in row.values()) for row in selection.rows()[:first])
        if selection.chosen
        else first
    )
