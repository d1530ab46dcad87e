"""What the ranker knows of each way to read a page: a set of its records, or the page as one record."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from math import log, log1p
from urllib.parse import urlsplit

from gleanwell.agents.candidates.candidate import RecordSet, spread
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.drivers.builtin.ranking.examples import Examples
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, certainty
from gleanwell.agents.drivers.builtin.ranking.selection import Query
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.ranking.weights import Features, lead, mean
from gleanwell.agents.drivers.builtin.words.lexicon import terms
from gleanwell.extraction.page import Page
from gleanwell.extraction.pagers import next_controls
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath

GLANCE = 20
"""Sets are compared on so many records."""
_ITEM_TYPES = re.compile(r"\w*(?:Article|Posting|Product\w*|Recipe|Book|Movie|Listing|Residence|Apartment|House)")
_PLURAL = re.compile(r"\b(?!thanks|this)[a-z]{3,}[^su\W]s\b", re.IGNORECASE)
_ITEM_ADDRESS = re.compile(r"\d{5}|(?:[^\W_]+[-_]){3}|/(?:p|dp|itm|item|product|recipe|article|story)/")
_LIST_ADDRESS = re.compile(r"(?i)search|categor|kategor|list\b|\btags?\b|forum|archive|[?&](?:q|page|sort)=|^/?\?$")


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


def facts_of(query: Query, offer: RecordSet, examples: Examples | None) -> Features:
    page, rule = offer.pages[0], offer.rule
    said = set(terms(query.about)) | {term for target in query.targets for term in target.subject}
    named = f"{getattr(rule, 'selector', '')} {getattr(rule, 'path', '')}"
    facts: Features = {
        "is_page": rule is None,
        "is_table": bool(offer.records[0].cells),
        "is_script": bool(getattr(rule, "script", None)),
        "has_leads": ", " in getattr(rule, "selector", ""),
        "spans_siblings": getattr(rule, "siblings", False),
        "is_markup": page.format == "html",
        "is_file": page.format == "file",
        "prominence": offer.prominence if rule else 0.0,
        "count": len(offer.records),
        "size": log(len(offer.records) / len(offer.pages)),
        "several_pages": len(offer.pages) > 1 and query.came_from is None,
        "asks_many": {True: 1, None: 0, False: -1}[query.many],
        "speaks_of_several": bool(_PLURAL.search(query.about)),
        "page_for_prose": rule is None and query.many is None and any(map(_is_of_an_item, query.targets)),
        "is_linked": query.came_from is not None,
        "title_is_said": len(said & set(terms(offer.title))) / (len(terms(offer.title)) or 1),
        "markup_is_said": len(said & set(terms(named, True))),
        "has_examples": bool(examples and examples.found),
        "opens_with_example": bool(examples and offer.records[0] in examples.records),
    }
    return facts | (_of_page(page) | _of_elements(spread(offer.records, 12), page) if page.format == "html" else {})


def _is_of_an_item(target: Target) -> bool:
    """A list seldom shows a whole text or all the ingredients."""
    return target.role == "prose" or target.concept == "ingredients"


def _of_page(page: Page) -> Features:
    """Whether the page looks like that of one item, or like a list."""
    declared = " ".join(xpath(page.html, "//meta[@property='og:type']/@content"))
    is_typed = any(map(_ITEM_TYPES.fullmatch, page.linked_data))
    return {
        "page_is_item": is_typed + bool(re.search("article|product", declared)),
        "page_is_list": bool({"ItemList", "CollectionPage", "SearchResultsPage"} & page.linked_data.keys()),
        "address_is_item": bool(_ITEM_ADDRESS.search(urlsplit(page.url).path)),
        "address_is_list": bool(_LIST_ADDRESS.search("?".join(urlsplit(page.url)[2:4]))),
        "has_pager": _has_pager(page),
    }


@lru_cache(16)
def _has_pager(page: Page) -> bool:
    return next(iter(next_controls(page)), None) is not None


def _of_elements(sample: list[Record], page: Page) -> Features:
    layout, anchors = layout_of(page.html), [record.anchor for record in sample if record.anchor is not None]
    if not anchors:
        return {}
    elements = [record.element for record in sample]
    lengths = [len("".join(map(str, each.itertext())).split()) for each in elements]
    return {
        "linked": mean([bool(xpath(each, "descendant-or-self::a[@href]")) for each in elements]),
        "framed": mean([anchor in layout_of(anchor.getroottree().getroot()).framed for anchor in anchors]),
        "words": log1p(mean(lengths)),
        "evenness": (min(lengths) + 1) / (max(lengths) + 1),
        "homes": len({anchor.getparent() for anchor in anchors}) / len(anchors),
        "parts": log1p(mean([len({part.tag for part in each.iter()}) for each in elements])),
        "holds_headline": any(xpath(each, "descendant-or-self::h1") for each in elements),
        "start": layout.position.get(anchors[0], 0) / len(layout.elements),
    }


def overlaps(offer: RecordSet, offers: Sequence[RecordSet]) -> list[bool]:
    def holds(outer: RecordSet, inner: RecordSet) -> bool:
        parts = {part for record in outer.records for part in record.extent}
        anchors = [record.anchor for record in spread(inner.records, 12) if record.anchor is not None]
        return 2 * sum(not parts.isdisjoint((each, *each.iterancestors())) for each in anchors) > len(anchors) > 0

    return [other is not offer and (holds(offer, other) or holds(other, offer)) for other in offers]


def compared(readings: Sequence[Reading]) -> list[Features]:
    """Each reading's features: its facts, how well it has the fields, and how it does against the others."""
    own = [reading.facts | _of_fields(reading) for reading in readings]
    best = max((each["prominence"] for each in own), default=0)
    result = []
    for n, (reading, known) in enumerate(zip(readings, own, strict=True)):
        near = [other for other in compress(own, reading.overlaps) if other["found"] >= known["found"]]
        against = _against_rivals(known, own[:n] + own[n + 1 :]) | _against_near(known, near)
        result.append(known | against | {"best_prominence": best, "is_a_first_row": _as_first_row(reading, readings)})
    return result


def _as_first_row(page: Reading, readings: Sequence[Reading]) -> float:
    """For a page read as one record, the share of its fields, besides its title, that are a list's first row."""
    own = {name: each.texts[0] for name, each in page.chosen.items() if not each.features["page_title"]}

    def share(other: Reading) -> float:
        columns = {name: each.texts for name, each in other.chosen.items() if len(set(each.texts) - {""}) > 1}
        return mean([name in columns and columns[name][0] == text for name, text in own.items()])

    lists = (each for each in readings if each is not page and len(each.chosen) >= len(page.chosen))
    return max(map(share, lists), default=0) if page.facts["is_page"] else 0.0


def _against_rivals(known: Features, rivals: list[Features]) -> Features:
    """Its peers have the fields about as well."""
    least = known["sureness"] - 0.25
    peers = [other for other in rivals if other["found"] >= known["found"] and other["sureness"] >= least]
    leads = ("found", "sureness", "named", "prominence", "title_is_said")
    return {f"{name}_lead": lead(name, known, rivals) for name in leads} | {
        "rows_over_peers": lead("complete", known, peers),
        "prominence_over_peers": lead("prominence", known, peers),
    }


def _against_near(known: Features, near: list[Features]) -> Features:
    """`near` are the sets that overlap it, and have as many of the fields."""
    return {
        "rows_over_near": lead("complete", known, near),
        "wholeness_over_near": lead("wholeness", known, near),
        "sureness_over_near": lead("sureness", known, near),
        "misses_rows": any(_has_more(other, known) for other in near),
        "misses_leads": any(other["has_leads"] and _has_more(other, known) for other in near),
        "borrows_fields": any(_holds_what_it_borrows(other, known) for other in near),
        "has_junk": any(_lacks_junk(other, known) for other in near),
        "has_purer": any(_is_purer(other, known) for other in near),
    }


def _has_more(other: Features, known: Features) -> bool:
    """It has further rows that are as whole, as different from each other, and hardly more in the site's frame."""
    is_as_good = all(other[name] >= known[name] - 0.03 for name in ("wholeness", "distinct"))
    is_as_good = is_as_good and other["sureness"] > known["sureness"] - 0.15
    is_near_in_size = other["count"] < 2 * known["count"] or other["sureness"] >= known["sureness"]
    is_beside = other.get("framed", 0) < known.get("framed", 0) + 0.15 and is_near_in_size
    return is_as_good and is_beside and other["complete"] > known["complete"] + 0.02


def _holds_what_it_borrows(other: Features, known: Features) -> bool:
    """Its records hold a field that these take from above them, and it has as many whole rows."""
    return other["from_above"] < known["from_above"] and other["complete"] >= known["complete"] - 0.01


def _lacks_junk(other: Features, known: Features) -> bool:
    """It has as many whole rows, and fewer that lack a field."""
    return other["complete"] >= known["complete"] - 0.01 and other["wholeness"] > known["wholeness"] + 0.05


def _is_purer(other: Features, known: Features) -> bool:
    """It has most of the rows, without those whose values have another form than the user's examples."""
    return other["as_shown"] > known["as_shown"] + 0.01 and 0.5 < other["count"] / known["count"] < 1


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
        "as_shown": min((answer.features.get("like_examples", 1) for answer in chosen.values()), default=1),
        "complete": log(reading.complete + 0.5),
        "never_whole": bool(filled) and not any(map(all, filled)),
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
