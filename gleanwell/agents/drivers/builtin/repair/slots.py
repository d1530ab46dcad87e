"""Hands the pages of a failed run, and of the last good one, to the agent that repairs a config's slots."""

from itertools import groupby, islice

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.drivers.builtin.proposing import contenders_of
from gleanwell.agents.drivers.builtin.repair.fields import FieldRepairer, kind_of
from gleanwell.agents.drivers.builtin.repair.sources import Past
from gleanwell.agents.drivers.builtin.repair.stages import repair_paging, repair_reading
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.repair.feedback import Fault
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import records_of
from gleanwell.quality.sampling import spread
from gleanwell.schemas.config import Config, InteractiveStage, Pager, ReadingStage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.requirement import Plan, Requirement
from gleanwell.schemas.tasks import Task, Version
from gleanwell.store import Store

# Of a stage's first pages, so many are looked at: a few with many records each, or more with one.
_FIRST_PAGES, _LIST_PAGES, _ITEM_PAGES = 300, 6, 12
_PAST_RECORDS = 120


def pasts_of(store: Store, task: Task) -> dict[str, Past]:
    """Each field of the last good run."""
    if task.published_run_id is None:
        return {}
    run = store.runs.get(task.published_run_id)
    config, pasts = store.versions.get(run.version_id).config, dict[str, Past]()
    for index, stage in enumerate(config.stages):
        if not isinstance(stage, InteractiveStage):
            rule, pages = getattr(stage, "records", None), _pages(store, run.id, config, index, stage, set())
            if members := records_of(list(pages.values()), rule)[:_PAST_RECORDS]:
                offer = RecordSet(rule, members, [])
                pasts |= {name: Past(offer, each, kind_of(config, name, each)) for name, each in stage.fields.items()}
    return pasts


def repair_slots(
    store: Store,
    probe: Probe,
    run_id: int,
    faults: list[Fault],
    requirement: Requirement,
    guidance: Guidance,
    pasts: dict[str, Past],
) -> Proposal | None:
    """The failed run's config with the slots at fault chosen again, or None where that does not help."""
    version = store.versions.get(store.runs.get(run_id).version_id)
    config, stages = version.config, list(version.config.stages)
    contenders = dict(version.account.contenders) if version.account else {}
    repairer = FieldRepairer(config, requirement, guidance, pasts)
    for index, group in groupby(sorted(faults, key=lambda fault: fault.stage), lambda fault: fault.stage):
        own, stage = list(group), stages[index]
        assert not isinstance(stage, InteractiveStage)
        pages = _pages(store, run_id, config, index, stage, {fault.finding.page for fault in own})
        slots = {fault.slot for fault in own}
        if not pages or "plan" in slots:
            return None
        if "paginator" in slots:
            repaired = repair_paging(probe, guidance, stage, own, next(iter(pages.items())))
        else:
            repaired = repair_reading(repairer, stage, own, list(pages.values()))
        if repaired is None:
            return None
        stages[index], ranked = repaired
        contenders |= {name: contenders_of(fits) for name, fits in ranked.items() if name in contenders}
    return Proposal(requirement, config.model_copy(update={"stages": stages}), _plan(version), contenders)


def _plan(version: Version) -> Plan:
    chain = [stage.type for stage in version.config.stages]
    confidence = version.account.plan.confidence if version.account else None
    return Plan(chain=chain, confidence=confidence, reasons=["Only the slots at fault were chosen again."])


def _pages(
    store: Store, run_id: int, config: Config, index: int, stage: ReadingStage, suspects: set[str | None]
) -> dict[Request, Page]:
    read = (facts for facts in store.pages.of_run(run_id, stage=index) if facts.number and facts.outcome == "ok")
    first = list(islice(read, _FIRST_PAGES))
    chosen = [*first[:2], *spread(first, _LIST_PAGES if isinstance(stage, Pager) else _ITEM_PAGES)]
    chosen += [facts for facts in (*first, *read) if facts.url in suspects]
    documents = {facts.request: store.pages.document(facts) for facts in chosen}
    return {request: Page(each, stage.encoding, config.timezone) for request, each in documents.items() if each}
