"""The feedback loop: instantiate, run, judge, and learn from the findings, for a stated number of rounds."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from statistics import mean
from typing import TYPE_CHECKING, NoReturn

from gleanwell.agents.drivers.builtin.guidance import Guidance
from gleanwell.agents.drivers.builtin.mending.sources import Past
from gleanwell.agents.drivers.builtin.planning.judging import BySignals, Judge
from gleanwell.agents.drivers.builtin.proposing import Proposal, instantiate
from gleanwell.agents.repair import feedback
from gleanwell.agents.repair.mending import mend
from gleanwell.agents.tools.probe import Probe
from gleanwell.collectors.engine import OnProgress
from gleanwell.extraction.page import Page
from gleanwell.quality.verdict import how_to_accept
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Access, Config, Reader
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.report import Report
from gleanwell.schemas.requirement import Account, Requirement, Round
from gleanwell.schemas.runs import RunKind
from gleanwell.schemas.tasks import Task, Version
from gleanwell.store import Store
from gleanwell.web.credentials import Secrets
from gleanwell.workflow import running

if TYPE_CHECKING:
    from gleanwell.agents.drivers.model.client import Client

ROUNDS = 5
"""The first attempt and four corrections. Later ones have seldom found what these did not."""
# So many of a failed run's pages are kept at hand for the next attempt.
_REUSED_PAGES = 300


@dataclass(frozen=True)
class Draft:
    task: Task
    version: Version
    report: Report
    """Of its last run, which passed."""


class Observer:
    """Is told how authoring goes. This one says nothing, and agrees."""

    def step(self, text: str) -> None:
        """Something has begun, or has been learnt."""

    def sampled(self, draft: Draft) -> None:
        """A sample has passed, and a full run comes next. Raise to stop."""

    def watching(self) -> AbstractContextManager[OnProgress | None]:
        """Around a full run."""
        return nullcontext()


class Unrepaired(Refusal):
    """No round passed the gate."""

    def __init__(self, report: Report, rounds: list[Round], last: Refusal | None) -> None:
        blocking = [f.message for f in report.findings if f.blocks and f.message not in report.verdict]
        tried = [f"  round {each.number}: {'; '.join(each.feedback)}" for each in rounds if each.feedback]
        lines = [report.verdict, *(f"  ✗ {message}" for message in blocking[:3]), *["Tried:"] * bool(tried), *tried]
        advice, accept = report.next_step, how_to_accept(report.run)
        if last or "`gleanwell repair" in advice:
            instead = last.advice if last else "Say where the value is with --hint, or show a row with --example."
            advice = f"{instead} {accept}".strip() if accept in advice else instead
        super().__init__("\n".join([*lines, *([last.cause] if last else [])]), advice)
        self.report, self.rounds = report, rounds


def model_client(store: Store) -> "Client | None":
    if not store.settings.model:
        return None
    from gleanwell.agents.drivers.model.client import Client

    return Client(store.settings.model, store.settings.model_tokens)


@dataclass
class Loop:
    store: Store
    probe: Probe
    client: "Client | None"
    observer: Observer
    name: str
    author: str
    requirement: Requirement
    access: Access
    guidance: Guidance
    active: Version | None = None
    secrets: Secrets | None = None
    known_rows: list[Row] = field(default_factory=list)
    """Rows of the last good run. They are examples for as long as the site still agrees with them."""
    note: str = ""
    rounds: list[Round] = field(default_factory=list)
    archived: int | None = None
    """The failed full run whose pages the next one reads."""
    pasts: dict[str, Past] | None = None
    """Set for a repair, which first tries to mend the slots at fault, and keeps the task's conditions."""
    _faults: list[feedback.Fault] = field(default_factory=list)
    _failed: list[tuple[Config, Report]] = field(default_factory=list)

    def run(self, *, full: bool, hints: list[str]) -> Draft:
        judge, asked = self._judge(hints), False
        while len(self.rounds) < ROUNDS:
            proposal = self._propose(judge)
            if earlier := next((report for config, report in self._failed if config == proposal.config), None):
                if not self.learn(earlier, proposal.config, again=True):
                    break
                continue
            # The last version that failed stays a draft, so that a person can still accept its run.
            for _, report in self._failed[-1:]:
                self.store.versions.reject(self.store.runs.get(report.run).version_id, "the gate")
            draft = self._try(self._store(proposal), "sample")
            if draft.report.passed and full:
                if not asked:
                    self.observer.sampled(self._accounted(draft, proposal))
                draft, asked = self._try(draft.version, "full"), True
            if draft.report.passed:
                self.rounds.append(_round(len(self.rounds) + 1, proposal.config, draft.report, []))
                return self._accounted(draft, proposal)
            goes_on = self.learn(draft.report, proposal.config)
            self._accounted(draft, proposal)
            if not goes_on:
                break
        raise Unrepaired(self._failed[-1][1], self.rounds, None)

    def learn(self, report: Report, config: Config, again: bool = False) -> bool:
        """Takes in a failed run, and says whether another round is worth it. `again`: looking did not help."""
        self._failed.append((config, report))
        run, notes = self.store.runs.get(report.run), []
        self._faults = feedback.faults_of(report, config, knows_rows=bool(self.pasts))
        if self._faults:
            learnt = feedback.learn(
                self._faults, config, self.guidance, lambda at: self._first_page(run.id, at), not again
            )
            # A wrong example is the user's slip, and must not ban the right rule for good.
            self.store.tasks.ban(run.task_id, [ban for ban in learnt.bans if not ban.reason.startswith("example_")])
            is_new = {ban.choice for ban in learnt.bans} - {ban.choice for ban in self.guidance.bans} or not again
            self.guidance, notes = learnt.guidance, learnt.notes if is_new else []
            self.probe.remember(self.store.pages.documents(run.id, _REUSED_PAGES))
            self.archived = run.id if run.kind == "full" else self.archived
        self.rounds.append(_round(len(self.rounds) + 1, config, report, notes))
        for note in notes:
            self.observer.step(f"Round {len(self.rounds)} failed: {note}")
        return bool(notes)

    def _judge(self, hints: list[str]) -> Judge:
        if self.client is None:
            return BySignals()
        from gleanwell.agents.drivers.model.choosing import ByModel

        return ByModel(self.client, self.requirement.description, hints)

    def _propose(self, judge: Judge) -> Proposal:
        if self.pasts is None or self.active is None:
            return self._plan(judge)
        # A hint or an example may point to another page, which only the plan can reach.
        described = {
            wanted.name for wanted in self.requirement.fields if wanted.corrected
        } - self.guidance.chosen.keys()
        if self._faults and not described:
            run_id = self._failed[-1][1].run
            mended = mend(self.store, self.probe, run_id, self._faults, self.requirement, self.guidance, self.pasts)
            if mended and all(mended.config.stages != config.stages for config, _ in self._failed):
                return mended
        self.observer.step("Planning again")
        proposal = self._plan(judge)
        if _conditions(proposal.config) != _conditions(self.active.config):
            advice = "Show a row with --example, or edit the config that `gleanwell export-config` gives."
            self._give_up(Refusal("The only other config that was found does not keep the same conditions.", advice))
        return replace(proposal, config=proposal.config.model_copy(update={"columns": self.active.config.columns}))

    def _give_up(self, refusal: Refusal) -> NoReturn:
        raise Unrepaired(self._failed[-1][1], self.rounds, refusal) if self._failed else refusal

    def _plan(self, judge: Judge) -> Proposal:
        examples = [*self.requirement.examples, *self.known_rows]
        try:
            return instantiate(self.probe, self.requirement, self.access, self.guidance, judge, examples)
        except Refusal as refusal:
            if self.known_rows:
                self.known_rows = []
                return self._plan(judge)
            self._give_up(refusal)

    def _store(self, proposal: Proposal) -> Version:
        """What a person set in the active config stays: thresholds, budgets and incremental runs."""
        task = self.store.tasks.find(self.name) or self.store.tasks.create(self.name, proposal.requirement)
        config, active = proposal.config, self.active
        if active:
            kept = {"quality": active.config.quality, "budget": active.config.budget}
            if active.config.incremental and active.config.incremental.date_field in {c.name for c in config.columns}:
                kept["incremental"] = active.config.incremental
            config = config.model_copy(update=kept)
            if (config, proposal.requirement) == (active.config, active.requirement) and not task.removed_at:
                return active
        return self.store.versions.add(
            task.id, config, author=self.author, requirement=proposal.requirement, note=self.note
        )

    def _try(self, version: Version, kind: RunKind) -> Draft:
        self.observer.step("Running a sample" if kind == "sample" else "Running in full")
        run_id = running.start(
            self.store, version.id, kind, from_archive=self.archived, refetch=self.archived is not None
        )
        if kind == "sample":
            running.collect(self.store, run_id, preloaded=self.probe.documents, secrets=self.secrets)
            self.probe.documents |= self.store.pages.documents(run_id)
        else:
            with self.observer.watching() as progress:
                running.collect(self.store, run_id, progress, preloaded=self.probe.documents, secrets=self.secrets)
        return Draft(self.store.tasks.get(version.task_id), version, running.gate(self.store, run_id))

    def _accounted(self, draft: Draft, proposal: Proposal) -> Draft:
        taught = bool(self.requirement.examples or self.known_rows)
        evidence = [*["model"] * bool(self.client), *["examples"] * taught, "words"]
        calls = self.client.calls if self.client else []
        account = Account(
            plan=proposal.plan, evidence=evidence, contenders=proposal.contenders, rounds=self.rounds, calls=calls
        )
        self.store.versions.set_account(draft.version.id, account)
        return replace(draft, version=draft.version.model_copy(update={"account": account}))

    def _first_page(self, run_id: int, stage: int) -> Page | None:
        read = (facts for facts in self.store.pages.of_run(run_id, stage=stage) if facts.number and not facts.failed)
        document = next(filter(None, map(self.store.pages.document, read)), None)
        return self.probe.read(document) if document else None


def _conditions(config: Config) -> list[str]:
    """What the filters ask for, whichever fields they read it from."""
    filters = [each for stage in config.stages if isinstance(stage, Reader) for each in stage.keep]
    return sorted(each.model_dump_json(exclude={"field"}) for each in filters if each.op != "present")


def _round(number: int, config: Config, report: Report, notes: list[str]) -> Round:
    return Round(
        number=number,
        chain=[stage.type for stage in config.stages],
        passed=report.passed,
        score=round(mean(report.scores.values()), 3),
        faults=[finding.message for finding in report.findings if finding.blocks],
        feedback=notes,
    )
