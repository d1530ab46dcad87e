"""The driver that needs no key, as the two agents see it."""

from dataclasses import replace

from gleanwell.agents.drivers.builtin import proposing
from gleanwell.agents.drivers.builtin.repair.slots import pasts_of, repair_slots
from gleanwell.agents.drivers.builtin.sites.job import Job
from gleanwell.agents.drivers.builtin.sites.repairs import needs_whole_plan, with_tidying_of
from gleanwell.agents.drivers.builtin.sites.shapes import plan_site
from gleanwell.agents.drivers.builtin.understanding import read_words, with_examples, with_hint
from gleanwell.agents.drivers.driver import Attempts, DriverName
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.requirement.secrets import find_login
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.verification.waivers import without_waivers
from gleanwell.schemas.config import Access
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.requirement import ModelCall, Plan, Requirement
from gleanwell.store import Store


class BuiltinDriver:
    name: DriverName = "words"

    def __init__(self, store: Store, probe: Probe, access: Access) -> None:
        self._store, self._probe, self._access = store, probe, access
        self._proposed: Proposal | None = None
        self._as_read: Requirement | None = None

    @property
    def calls(self) -> list[ModelCall]:
        return []

    def understand(self, brief: Requirement, attempts: Attempts) -> tuple[Requirement, Plan]:
        requirement = with_examples(read_words(find_login(brief.description)[1], brief.urls), brief.examples)
        for hint in without_waivers(brief.hints):
            requirement = with_hint(requirement, hint, False)
        requirement = requirement.model_copy(update={"hints": brief.hints})
        self._as_read, self._proposed = requirement, self._propose(requirement, attempts)
        return self._proposed.requirement, self._proposed.plan

    def fill(self, requirement: Requirement, plan: Plan, attempts: Attempts) -> Proposal:
        proposed, self._proposed = self._proposed, None
        if proposed is None:
            proposed = self._repaired(requirement, attempts) or self._propose(self._as_read or requirement, attempts)
        return with_tidying_of(attempts.active.config, proposed) if attempts.active and attempts.is_repair else proposed

    def _propose(self, requirement: Requirement, attempts: Attempts) -> Proposal:
        names = {wanted.name for wanted in requirement.fields} - {name for row in requirement.examples for name in row}
        known = [row for each in attempts.known_rows if (row := {n: v for n, v in each.items() if n in names})]
        # Rules are kept by their fields' names, and one source's rule is no guide to another's.
        has_sources = any(len(failure.config.chains) > 1 for failure in attempts.failures)
        has_sources = has_sources or bool(attempts.active and len(attempts.active.config.chains) > 1)
        guidance = replace(attempts.guidance, kept={}, key=[]) if has_sources else attempts.guidance

        def plan_list(part: Requirement) -> Proposal:
            """A part of a site is shown only the columns that it is asked for."""
            left_out = {each.name for each in requirement.fields} - {each.name for each in part.fields}
            rows = ({n: v for n, v in row.items() if n not in left_out} for row in (*requirement.examples, *known))
            planned = proposing.plan(self._probe, part, guidance, list(filter(None, rows)))
            return proposing.fill(planned, self._access)

        troubled = [each.page for failure in attempts.failures for each in failure.report.findings if each.page]
        try:
            return plan_site(Job(self._probe, requirement, plan_list, troubled, [*requirement.examples, *known]))
        except Refusal:
            if not known:
                raise
            attempts.known_rows = []
            return self._propose(requirement, attempts)

    def _repaired(self, requirement: Requirement, attempts: Attempts) -> Proposal | None:
        """A repair first chooses again only the slots at fault. A hint or an example may need another page, though."""
        described = {wanted.name for wanted in requirement.fields if wanted.corrected} - attempts.guidance.chosen.keys()
        last = attempts.failures[-1] if attempts.failures else None
        if not (attempts.is_repair and attempts.active and last and last.faults) or described:
            return None
        if needs_whole_plan(last.config):
            return None
        pasts = pasts_of(self._store, self._store.tasks.get(attempts.active.task_id))
        repaired = repair_slots(
            self._store, self._probe, last.report.run, list(last.faults), requirement, attempts.guidance, pasts
        )
        return (
            repaired
            if repaired and all(repaired.config.stages != each.config.stages for each in attempts.failures)
            else None
        )
