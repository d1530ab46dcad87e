"""Repairs one stage of a config, on the pages that its failed run read."""

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.totals import total_rule
from gleanwell.agents.drivers.builtin.planning.assembling import with_needed_headers
from gleanwell.agents.drivers.builtin.ranking.fields import Answer
from gleanwell.agents.drivers.builtin.repair.fields import FieldRepairer
from gleanwell.agents.drivers.builtin.repair.records import other_sets
from gleanwell.agents.repair.feedback import Fault
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.tools.entries import Entry
from gleanwell.agents.tools.pager import Pager as PagerChoice
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.schemas.config import Pager, ReadingStage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.rules import FileRecords, Records, Rule, TableRecords

Ranked = dict[str, list[Answer]]


def repair_reading(
    repairer: FieldRepairer, stage: ReadingStage, faults: list[Fault], pages: list[Page]
) -> tuple[ReadingStage, Ranked] | None:
    """The stage with other rules for its fields or records, or None where none help."""
    rule: Records | None = getattr(stage, "records", None)
    of_records = [fault for fault in faults if fault.slot == "records"]
    if all(fault.may_be_fields for fault in of_records):
        repaired = repairer.fields(stage, RecordSet(rule, records_of(pages, rule), []), faults, anew=bool(of_records))
        if repaired and repaired.rules != stage.fields:
            return stage.model_copy(update={"fields": repaired.rules}), repaired.ranked
    if rule is None or not of_records:
        return None
    suspects, best, most = {fault.finding.page for fault in faults}, None, 0.0
    ordered = sorted(pages, key=lambda page: page.url not in suspects)
    for offer in other_sets(ordered, rule, any(fault.too_few for fault in faults)):
        is_promising = len(offer.records) >= int(most) and repairer.guidance.allows(offer)
        repaired = repairer.fields(stage, offer, faults, anew=True) if is_promising else None
        if repaired and (worth := repairer.worth(offer, repaired.rules)) > most:
            in_order = offer.over(records_of(pages, offer.rule))
            best, most = (_with_records(stage, in_order, repaired.rules), repaired.ranked), worth
    return best


def repair_paging(
    probe: Probe, guidance: Guidance, stage: ReadingStage, faults: list[Fault], first: tuple[Request, Page]
) -> tuple[ReadingStage, Ranked] | None:
    """The stage with another paginator. A finding's example is the text of a link that leads where the old one did."""
    request, page = first
    if not isinstance(stage, Pager) or not stage.urls or not (members := records_of([page], stage.records)):
        return None
    entry = Entry(stage.urls, [page], "", request)
    label = next((text for fault in faults for text in fault.finding.examples), None)
    try:
        paging = PagerChoice(probe, entry, RecordSet(stage.records, members, []), guidance).choose(label)
    except Refusal:
        return None
    is_proven = paging.paginator and paging.entry is entry and paging.further and not paging.stands_still
    return (stage.model_copy(update={"paginator": paging.paginator}), {}) if is_proven else None


def _with_records(stage: ReadingStage, offer: RecordSet, fields: dict[str, Rule]) -> ReadingStage:
    rule, changes = offer.rule, dict[str, object](fields=fields)
    if isinstance(rule, TableRecords | FileRecords):
        kept = {"totals": getattr(getattr(stage, "records", None), "totals", False)}
        rule = with_needed_headers(rule, fields.values(), offer.pages[0]).model_copy(update=kept)
    if isinstance(stage, Pager) and stage.total and read(stage.total, Record(offer.pages[0])).value is None:
        changes["total"] = total_rule(offer, stage.paginator is not None)
    return stage.model_copy(update=changes | {"records": rule})
