"""The feedback loop: instantiate, run a sample, judge and verify it, and learn from what was wrong."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from statistics import mean

from gleanwell.agents.drivers.driver import Attempts, Failure
from gleanwell.agents.instantiation.agent import instantiate
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.repair import feedback
from gleanwell.agents.verification.sample import sample_of
from gleanwell.agents.verification.verifier import verify
from gleanwell.collectors.engine import OnProgress
from gleanwell.extraction.page import Page
from gleanwell.quality.verdict import how_to_accept
from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.questions import Objection, Unsettled
from gleanwell.schemas.report import Report
from gleanwell.schemas.requirement import Account, Plan, Requirement, Round
from gleanwell.schemas.runs import RunKind
from gleanwell.schemas.tasks import Task, Version
from gleanwell.workflow.drafts.workbench import Workbench
from gleanwell.workflow.runs import running

ROUNDS = 5
"""The first attempt and four corrections. Later ones have seldom found what these did not."""
# So many of a failed run's pages are kept at hand for the next attempt.
_REUSED_PAGES = 300
# A wrong example is the user's slip, and a list may really have shrunk. Neither may ban the right choice for good.
_PROVE_NOTHING = ("example_missing", "pager_ended_early", "rows_vanished", "records_outside")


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


class Unrepaired(Unsettled):
    """No round passed both the gate and the verifier. It has questions where the last round ended in some."""

    def __init__(self, report: Report, rounds: list[Round], last: Refusal | None) -> None:
        lines, advice = ([], "") if report.passed else _why_refused(report, rounds, last)
        questions = last.questions if isinstance(last, Unsettled) else []
        super().__init__(questions, "\n".join([*lines, *([last.cause] if last else [])]), advice)
        self.report, self.rounds = report, rounds


def _why_refused(report: Report, rounds: list[Round], last: Refusal | None) -> tuple[list[str], str]:
    blocking = [finding for finding in report.findings if finding.blocks]
    tried = [f"  round {each.number}: {'; '.join(each.feedback)}" for each in rounds if each.feedback]
    lines = [report.verdict, *(f"  ✗ {each.message}" for each in blocking[1:4]), *["Tried:"] * bool(tried), *tried]
    if not last and (not blocking or blocking[0].blame != "config"):
        return lines, report.next_step
    advice = last.advice if last else "Say where the value is with --hint, or show a row with --example."
    return lines, advice


@dataclass
class Rounds:
    """One job's attempts, from a requirement and a plan to a draft."""

    bench: Workbench
    attempts: Attempts
    name: str
    author: str
    observer: Observer
    rounds: list[Round] = field(default_factory=list)
    _archived: int | None = None
    """The failed full run whose pages the next one reads."""
    _was_shown: bool = False

    def run(self, requirement: Requirement, plan: Plan, *, full: bool) -> Draft:
        while len(self.rounds) < ROUNDS:
            try:
                proposal = instantiate(requirement, plan, self.bench.driver, self.attempts, self.bench.probe)
            except Refusal as refusal:
                raise self.refusal(refusal) from None
            if earlier := next((each for each in self.attempts.failures if each.config == proposal.config), None):
                self.attempts.failures.append(earlier)
                if earlier.objections or not self.learn(earlier.report, earlier.config, again=True):
                    break
                continue
            draft, objections = self._prove(proposal, full)
            if draft.report.passed and not objections:
                self._record(proposal.config, draft.report)
                return self._accounted(draft, proposal)
            goes_on = self._heed(draft, objections) if objections else self.learn(draft.report, proposal.config)
            self._accounted(draft, proposal)
            if not goes_on:
                break
        raise self.refusal()

    def refusal(self, refusal: Refusal | None = None) -> Refusal:
        """Objections that still stand become questions, unless the driver has asked its own."""
        if not self.attempts.failures:
            return refusal or Refusal("No config was found.")
        last = self.attempts.failures[-1]
        if last.objections and not isinstance(refusal, Unsettled):
            refusal = Unsettled([objection.question for objection in last.objections])
        error = Unrepaired(last.report, self.rounds, refusal)
        run = self.bench.store.runs.get(last.report.run)
        blames = {finding.blame for finding in last.report.findings if finding.blocks}
        if run.kind == "full" and run.rows and (refusal or blames == {"config"}) and "access" not in blames:
            error.advice = f"{error.advice} {how_to_accept(run.id)}".strip()
        return error

    def learn(self, report: Report, config: Config, again: bool = False) -> bool:
        """Takes in a failed run, and says whether another round is worth it. `again`: looking did not help."""
        store, attempts = self.bench.store, self.attempts
        run, notes = store.runs.get(report.run), []
        faults = feedback.faults_of(report, config, knows_rows=attempts.is_repair and self._has_published(run.task_id))
        attempts.failures.append(Failure(config, report, faults))
        # A person or a client tries again for themselves, and their slips bind nobody.
        if faults and self.bench.driver.name in ("model", "words"):
            learnt = feedback.learn(faults, config, attempts.guidance, lambda at: self._page(run.id, at), not again)
            slips = {f"{f.finding.rule}: {f.finding.message}" for f in faults if f.finding.rule in _PROVE_NOTHING}
            store.tasks.ban(run.task_id, [ban for ban in learnt.bans if ban.reason not in slips])
            is_new = {ban.choice for ban in learnt.bans} - {ban.choice for ban in attempts.guidance.bans} or not again
            attempts.guidance, notes = learnt.guidance, learnt.notes if is_new else []
            self.bench.probe.remember(store.pages.documents(run.id, _REUSED_PAGES))
            self._archived = run.id if run.kind == "full" else self._archived
        self._record(config, report, notes)
        return bool(notes)

    def _heed(self, draft: Draft, objections: list[Objection]) -> bool:
        """Only a model can act on an objection, and none can on one against itself."""
        self.bench.store.versions.reject(draft.version.id, "the verifier")
        self.attempts.failures.append(Failure(draft.version.config, draft.report, objections=objections))
        goes_on = self.bench.driver.name == "model" and all(each.check != "unvouched" for each in objections)
        self._record(draft.version.config, draft.report, ["meet the verifier's objections"] * goes_on, objections)
        return goes_on

    def _prove(self, proposal: Proposal, full: bool) -> tuple[Draft, list[Objection]]:
        store, attempts = self.bench.store, self.attempts
        # The last version that failed stays a draft, so that a person can still accept its run.
        for failure in attempts.failures[-1:]:
            store.versions.reject(store.runs.get(failure.report.run).version_id, "the gate")
        draft = self._try(self._stored(proposal), "sample")
        if not draft.report.passed:
            return draft, []
        sample = sample_of(store, draft.report.run, self.bench.probe, attempts.known_rows)
        objections = verify(sample, self.bench.probe, self.bench.read_back, is_repair=attempts.is_repair)
        attempts.note("verifier", "object" if objections else "pass", " ".join(each.text for each in objections))
        # Only a full run is judged for an example or a condition that nothing meets, and here it costs no request.
        is_due = sample.is_whole and (not sample.count or proposal.requirement.examples)
        if objections or not (full or is_due):
            return draft, objections
        if not self._was_shown:
            self._was_shown = True
            self.observer.sampled(self._accounted(draft, proposal))
        return self._try(draft.version, "full"), []

    def _stored(self, proposal: Proposal) -> Version:
        store, active = self.bench.store, self.attempts.active
        task = store.tasks.find(self.name) or store.tasks.create(self.name, proposal.requirement)
        is_active = active and (proposal.config, proposal.requirement) == (active.config, active.requirement)
        if active and is_active and not task.removed_at:
            return active
        note = "repair" * self.attempts.is_repair
        return store.versions.add(
            task.id, proposal.config, author=self.author, requirement=proposal.requirement, note=note
        )

    def _try(self, version: Version, kind: RunKind) -> Draft:
        store, probe, secrets = self.bench.store, self.bench.probe, self.bench.secrets
        self.observer.step("Running a sample" if kind == "sample" else "Running in full")
        run_id = running.start(store, version.id, kind, from_archive=self._archived, refetch=self._archived is not None)
        if kind == "sample":
            # Someone who clicks is waiting, so their sample reads the pages of the earlier ones.
            earlier = probe.remembered if self.bench.driver.name == "person" else {}
            running.collect(store, run_id, preloaded=earlier | probe.documents, secrets=secrets)
            probe.documents |= (read := store.pages.documents(run_id))
            probe.remember(read)
        else:
            with self.observer.watching() as progress:
                running.collect(store, run_id, progress, preloaded=probe.documents, secrets=secrets)
        return Draft(store.tasks.get(version.task_id), version, running.gate(store, run_id))

    def _record(
        self, config: Config, report: Report, notes: list[str] | None = None, objections: list[Objection] | None = None
    ) -> None:
        faults = [finding.message for finding in report.findings if finding.blocks]
        self.rounds.append(
            Round(
                number=len(self.rounds) + 1,
                chain=[stage.type for stage in config.stages],
                passed=report.passed and not objections,
                score=round(mean(report.scores.values()), 3),
                faults=faults + [objection.text for objection in objections or ()],
                feedback=notes or [],
            )
        )
        for note in notes or ():
            self.observer.step(f"Round {len(self.rounds)} failed: {note}")

    def _accounted(self, draft: Draft, proposal: Proposal) -> Draft:
        driver, is_taught = self.bench.driver, bool(proposal.requirement.examples or self.attempts.known_rows)
        account = Account(
            plan=proposal.plan,
            evidence=["examples", driver.name] if is_taught else [driver.name],
            contenders=proposal.contenders,
            rounds=self.rounds,
            steps=self.attempts.steps,
            calls=driver.calls,
            unedited=proposal.unedited,
        )
        self.bench.store.versions.set_account(draft.version.id, account)
        return replace(draft, version=draft.version.model_copy(update={"account": account}))

    def _has_published(self, task_id: int) -> bool:
        return self.bench.store.tasks.get(task_id).published_run_id is not None

    def _page(self, run_id: int, stage: int) -> Page | None:
        """The first that a stage of the run read."""
        pages = self.bench.store.pages
        read = (facts for facts in pages.of_run(run_id, stage=stage) if facts.number and not facts.failed)
        document = next(filter(None, map(pages.document, read)), None)
        return self.bench.probe.read(document) if document else None
