"""The driver that needs no key, as the two agents see it."""

from gleanwell.agents.drivers.builtin import proposing
from gleanwell.agents.drivers.builtin.understanding import read_words, with_examples, with_hint
from gleanwell.agents.drivers.driver import Attempts, DriverName
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.repair.mending import mend, pasts_of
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
        self._planned: proposing.Planned | None = None
        self._as_read: Requirement | None = None

    @property
    def calls(self) -> list[ModelCall]:
        return []

    def understand(self, brief: Requirement, attempts: Attempts) -> tuple[Requirement, Plan]:
        requirement = with_examples(read_words(brief.description, brief.urls), brief.examples)
        for hint in without_waivers(brief.hints):
            requirement = with_hint(requirement, hint, False)
        self._as_read, self._planned = requirement, self._plan(requirement, attempts)
        return self._planned.requirement, self._planned.plan

    def fill(self, requirement: Requirement, plan: Plan, attempts: Attempts) -> Proposal:
        planned, self._planned = self._planned, None
        if planned is None and (mended := self._mended(requirement, attempts)):
            return mended
        return proposing.fill(planned or self._plan(self._as_read or requirement, attempts), self._access)

    def _plan(self, requirement: Requirement, attempts: Attempts) -> proposing.Planned:
        names = {wanted.name for wanted in requirement.fields} - {name for row in requirement.examples for name in row}
        known = [row for each in attempts.known_rows if (row := {n: v for n, v in each.items() if n in names})]
        try:
            return proposing.plan(self._probe, requirement, attempts.guidance, [*requirement.examples, *known])
        except Refusal:
            if not known:
                raise
            attempts.known_rows = []
            return self._plan(requirement, attempts)

    def _mended(self, requirement: Requirement, attempts: Attempts) -> Proposal | None:
        """A repair first chooses again only the slots at fault. A hint or an example may need another page, though."""
        described = {wanted.name for wanted in requirement.fields if wanted.corrected} - attempts.guidance.chosen.keys()
        last = attempts.failures[-1] if attempts.failures else None
        if not (attempts.is_repair and attempts.active and last and last.faults) or described:
            return None
        pasts = pasts_of(self._store, self._store.tasks.get(attempts.active.task_id))
        mended = mend(
            self._store, self._probe, last.report.run, list(last.faults), requirement, attempts.guidance, pasts
        )
        return (
            mended if mended and all(mended.config.stages != each.config.stages for each in attempts.failures) else None
        )
