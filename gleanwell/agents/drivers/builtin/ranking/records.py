"""Decides what a stage reads: one of the page's sets of records, or the page as one record."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import log, log1p

from gleanwell.agents.candidates.candidate import RecordSet, spread
from gleanwell.agents.candidates.html_lists import RecordPicker
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.record_sets import many_from, one_from_each
from gleanwell.agents.drivers.builtin.ranking.examples import Examples, holders_of
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, certainty
from gleanwell.agents.drivers.builtin.ranking.selection import Query, Selection, select
from gleanwell.agents.drivers.builtin.ranking.weights import Features, given_some, probabilities, scorer
from gleanwell.agents.drivers.builtin.words.lexicon import terms
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import text_of
from gleanwell.quality.forms import link_form

GLANCE = 20
"""Sets are compared on so many records."""
_ITEM_TYPES = re.compile(r"\w*(?:Article|Posting|Product\w*|Recipe|Book|Movie|Listing|Residence|Apartment|House)")
# From this prominence, a set of records is what the page is there for.
_DOMINANT = 0.3
# So many of the likeliest sets are compared record by record.
_COMPARED = 4
# A page read as one row, where the description asks for all of something, is never sure enough to go unasked.
_ONE_FOR_MANY = 0.45


@dataclass(frozen=True)
class Reading:
    """One way to read the pages, as plain data."""

    facts: Features
    overlaps: list[bool]
    """For each way to read the same pages, whether its records are in the same part of the page."""
    ranked: dict[str, list[Answer]]
    chosen: dict[str, Answer]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        """With the fields that the records hold themselves."""
        own = [answer for answer in self.chosen.values() if answer.features["own"]]
        return list(zip(*(answer.texts for answer in own), strict=True))

    @property
    def complete(self) -> float:
        """About how many different rows it gives that have all those fields."""
        rows = self.rows
        return len({row for row in rows if all(row)}) / len(rows) * self.facts["count"] if rows else 0.0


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
    selections = [select(query, offer, GLANCE) for offer in offers]
    counted = [each for each in selections if query.count and rows_on_first_page(each) == query.count]
    selections = counted or selections
    most = max((len(each.examples.found) for each in selections if each.examples), default=0)
    selections = [each for each in selections if not each.examples or len(each.examples.found) == most]
    offers = [each.whole for each in selections]
    readings = [
        Reading(facts_of(query, s.whole, s.examples), overlaps(s.whole, offers), s.ranked, s.chosen) for s in selections
    ]
    weights = scorer("records")
    odds = probabilities([weights.score(each) for each in compared(readings)], not (most or counted))
    ordered = sorted(range(len(odds)), key=lambda n: -odds[n])
    for n, selection in enumerate(selections):
        alike = sum(odds[m] for m in ordered if m == n or are_alike(readings[n], readings[m]))
        selection.probability = given_some(alike, sum(odds))
        if query.many and selection.offer.rule is None and pages[0].format == "html" and not (most or counted):
            selection.probability = min(selection.probability, _ONE_FOR_MANY)
        selection.rivals = [selections[m] for m in ordered if m != n and not are_alike(readings[n], readings[m])]
    return _finest_first(_without_padded([selections[n] for n in ordered]))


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


def facts_of(query: Query, offer: RecordSet, examples: Examples | None) -> Features:
    page, rule, sample = offer.pages[0], offer.rule, spread(offer.records, 12)
    said = set(terms(query.about)) | {term for target in query.targets for term in target.subject}
    named = f"{getattr(rule, 'selector', '')} {getattr(rule, 'path', '')}"
    facts: Features = {
        "is_page": rule is None,
        "is_table": bool(offer.records[0].cells),
        "is_script": bool(getattr(rule, "script", None)),
        "spans_siblings": getattr(rule, "siblings", False),
        "is_markup": page.format == "html",
        "is_file": page.format == "file",
        "prominence": offer.prominence if rule else 0.0,
        "count": len(offer.records),
        "size": log(len(offer.records) / len(offer.pages)),
        "several_pages": len(offer.pages) > 1 and query.came_from is None,
        "asks_many": {True: 1, None: 0, False: -1}[query.many],
        "is_linked": query.came_from is not None,
        "title_is_said": len(said & set(terms(offer.title))) / (len(terms(offer.title)) or 1),
        "markup_is_said": len(said & set(terms(named, True))),
        "has_examples": bool(examples and examples.found),
    }
    if page.format != "html":
        return facts
    layout, anchors = layout_of(page.html), [record.anchor for record in sample if record.anchor is not None]
    declared = " ".join(xpath(page.html, "//meta[@property='og:type']/@content"))
    facts["page_is_item"] = any(map(_ITEM_TYPES.fullmatch, page.linked_data)) + bool(
        re.search("article|product", declared)
    )
    if anchors:
        lengths = [len("".join(map(str, record.element.itertext())).split()) for record in sample]
        facts |= {
            "linked": sum(bool(xpath(record.element, "descendant-or-self::a[@href]")) for record in sample)
            / len(sample),
            "framed": sum(anchor in layout_of(anchor.getroottree().getroot()).framed for anchor in anchors)
            / len(anchors),
            "words": log1p(sum(lengths) / len(lengths)),
            "evenness": (min(lengths) + 1) / (max(lengths) + 1),
            "homes": len({anchor.getparent() for anchor in anchors}) / len(anchors),
            "parts": log1p(sum(len({each.tag for each in record.element.iter()}) for record in sample) / len(sample)),
            "start": layout.position.get(anchors[0], 0) / len(layout.elements),
        }
    return facts


def overlaps(offer: RecordSet, offers: Sequence[RecordSet]) -> list[bool]:
    def holds(outer: RecordSet, inner: RecordSet) -> bool:
        parts = {part for record in outer.records for part in record.extent}
        anchors = [record.anchor for record in spread(inner.records, 12) if record.anchor is not None]
        return 2 * sum(not parts.isdisjoint((each, *each.iterancestors())) for each in anchors) > len(anchors) > 0

    return [other is not offer and (holds(offer, other) or holds(other, offer)) for other in offers]


def compared(readings: Sequence[Reading]) -> list[Features]:
    """Each reading's features: its facts, how well it has the fields, and how it does against the others."""
    own = [reading.facts | _of_fields(reading) for reading in readings]
    result = []
    for n, (reading, known) in enumerate(zip(readings, own, strict=True)):
        rivals = [other for m, other in enumerate(own) if m != n]
        near = [
            other
            for other, is_near in zip(own, reading.overlaps, strict=True)
            if is_near and other["found"] >= known["found"]
        ]
        as_good = [
            other
            for other in rivals
            if other["found"] >= known["found"] and other["sureness"] >= known["sureness"] - 0.25
        ]
        leads = {
            f"{name}_lead": known[name] - max((other[name] for other in rivals), default=0)
            for name in ("found", "sureness", "named", "prominence", "title_is_said")
        }
        result.append(
            known
            | leads
            | {
                "rows_over_near": known["complete"] - max((other["complete"] for other in near), default=0),
                "rows_over_peers": known["complete"] - max((other["complete"] for other in as_good), default=0),
                "wholeness_over_near": known["wholeness"] - max((other["wholeness"] for other in near), default=0),
                "sureness_over_near": known["sureness"] - max((other["sureness"] for other in near), default=0),
                "prominence_over_peers": known["prominence"]
                - max((other["prominence"] for other in as_good), default=0),
                "best_prominence": max(other["prominence"] for other in own),
            }
        )
    return result


def _of_fields(reading: Reading) -> Features:
    chosen, rows, count = reading.chosen, reading.rows, max(len(reading.ranked), 1)
    sure = [certainty(chosen[name], found) if name in chosen else 0.0 for name, found in reading.ranked.items()]
    filled = [row for row in rows if any(row)]
    return {
        "fields": count,
        "found": len(chosen) / count,
        "sureness": sum(sure) / count,
        "least_sure": min(sure, default=0),
        "named": sum(answer.features["name"] for answer in chosen.values()) / count,
        "from_above": sum(not answer.features["own"] for answer in chosen.values()) / count,
        "from_arrays": sum("[]" in getattr(answer.rule.source, "path", "") for answer in chosen.values()) / count,
        "complete": log(reading.complete + 0.5),
        "wholeness": sum(map(all, filled)) / len(filled) if filled else 0,
        "filled": len(filled) / len(rows) if rows else 0,
        "distinct": len(set(filled)) / len(filled) if filled else 0,
    }


def are_alike(one: Reading, other: Reading) -> bool:
    """Whether they give the same rows, as far as a glance shows: as many, with the same values in a telling field."""
    counts = [sum(map(any, each.rows)) / (len(each.rows) or 1) * each.facts["count"] for each in (one, other)]
    is_glance = max(one.facts["count"], other.facts["count"]) > GLANCE
    if not counts[0] or abs(counts[0] - counts[1]) > 0.06 * counts[0] * is_glance:
        return False
    for name in one.chosen.keys() & other.chosen.keys():
        these, those = ([text for text in each.chosen[name].texts if text] for each in (one, other))
        is_telling = one.chosen[name].features["own"] and 2 * len(set(these)) > len(these)
        is_same = these == those or (
            is_glance
            and one.facts["count"] != other.facts["count"]
            and these[:1] + these[-1:] == those[:1] + those[-1:]
        )
        if is_telling and is_same:
            return True
    return False
