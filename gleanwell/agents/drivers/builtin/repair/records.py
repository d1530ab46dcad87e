"""The rules that may find a stage's records, now that its own does not."""

from collections.abc import Iterator

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.html_lists import record_candidates
from gleanwell.agents.candidates.html_sets import repeated_sets
from gleanwell.agents.candidates.record_sets import many_from, one_from_each
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record, records_of
from gleanwell.schemas.rules import CssRecords, Records, TableRecords

# A set with less than this share of the first one's prominence is a side box.
_SIDE_BOX = 0.3
_MOST_SETS, _MOST_TRIED = 60, 6


def mined(rule: Records | None, members: list[Record]) -> RecordSet:
    """These very records, with the candidates that they show."""
    pages = list(dict.fromkeys(record.page for record in members))
    if rule is None:
        whole = one_from_each(pages)
        return RecordSet(None, members, whole.candidates if whole else [])
    if isinstance(rule, CssRecords):
        return RecordSet(rule, members, record_candidates(members))
    alike = (offer for page in pages[:2] for offer in many_from([page]) if type(offer.rule) is type(rule))
    return RecordSet(rule, members, [candidate for offer in alike for candidate in offer.candidates])


def other_sets(pages: list[Page], old: Records, too_few: bool) -> list[RecordSet]:
    """The most prominent first. Where the old rule finds only some, a new one has to find those and more."""
    known = records_of(pages, old) if too_few else []
    offers = _repeated_like(old, pages) if known and isinstance(old, CssRecords) else _mined(pages)
    if known:
        offers = list(_wider(offers, old, known, pages))
    top = max((offer.prominence for offer in offers), default=0)
    # A table with a renamed header is still the table, however small a part of its page it is.
    tables = [offer for offer in offers if isinstance(old, TableRecords) and isinstance(offer.rule, TableRecords)]
    prominent = [offer for offer in offers if offer.prominence >= _SIDE_BOX * top and offer not in tables]
    return [*tables, *sorted(prominent, key=lambda offer: -offer.prominence)][:_MOST_TRIED]


def _repeated_like(old: CssRecords, pages: list[Page]) -> list[RecordSet]:
    sets = (each for page in pages[:2] for each in repeated_sets(page, 1)[:_MOST_SETS])
    found = {each.rule: each.prominence for each in sets if each.rule.siblings == old.siblings}
    return [RecordSet(rule, records_of(pages, rule), [], prominence) for rule, prominence in found.items()]


def _mined(pages: list[Page]) -> list[RecordSet]:
    found = {repr(offer.rule): offer for page in pages[:2] for offer in many_from([page])}
    return [offer.over(records_of(pages, offer.rule)) for offer in found.values()]


def _wider(offers: list[RecordSet], old: Records, known: list[Record], pages: list[Page]) -> Iterator[RecordSet]:
    anchors = {record.anchor for record in known if record.anchor is not None}
    around = {above for anchor in anchors for above in anchor.iterancestors()}
    for offer in offers:
        own = [record.anchor for record in offer.records if record.anchor is not None]
        shared = sum(each in around or not anchors.isdisjoint((each, *each.iterancestors())) for each in own)
        rule = offer.rule
        if len(offer.records) > len(known) and (shared == len(known) or not anchors):
            yield offer
        elif not shared and isinstance(old, CssRecords) and isinstance(rule, CssRecords):
            both = old.model_copy(update={"selector": f"{old.selector}, {rule.selector}"})
            yield RecordSet(both, records_of(pages, both), [], offer.prominence)
