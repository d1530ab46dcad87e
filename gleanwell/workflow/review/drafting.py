"""Carries out an authoring job, and keeps its progress and outcome in the store for the Draft page to show."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from uuid import uuid4

from gleanwell.agents.drivers.builtin.understanding import read_words
from gleanwell.agents.drivers.person import PersonDriver, corrected, rule_of
from gleanwell.agents.instantiation.completing import Ambiguous
from gleanwell.agents.requirement.agent import brief_of
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.surveying import needs_browser
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import DetailStage, FileStage, InteractiveStage, Stage
from gleanwell.schemas.drafts import Asked, Outcome, Sketch
from gleanwell.schemas.errors import GleanwellError, Refusal, UsageError
from gleanwell.schemas.questions import Unsettled
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.tasks import Job, Version
from gleanwell.store import Store
from gleanwell.store.upkeep import retention
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.drafts import authoring, repairing
from gleanwell.workflow.drafts.rounds import Draft, Observer, Unrepaired
from gleanwell.workflow.drafts.workbench import Workbench, probing
from gleanwell.workflow.review import jobs
from gleanwell.workflow.review.alternatives import readings_of
from gleanwell.workflow.review.draft_pages import pages_of
from gleanwell.workflow.review.previewing import preview
from gleanwell.workflow.runs import running
from gleanwell.workflow.runs.estimating import estimate


@dataclass(frozen=True)
class _Result:
    version: Version | None = None
    run_id: int | None = None
    error: GleanwellError | None = None


class Drafting(Observer):
    """One go at a job: by the agents, or only with the person's corrections over what the agents made before."""

    def __init__(self, store: Store, job: Job, asked: Asked, secrets: Secrets | None = None) -> None:
        self.store, self.job, self.asked, self.secrets = store, job, asked, secrets
        self.pages = pages_of(store, job)
        self.pages.load(asked.outcome)
        task = None if job.is_new_task else store.tasks.named(job.name)
        self._active = store.versions.active(task) if task else None

    def step(self, text: str) -> None:
        self.store.jobs.update(self.job.id, step=text)

    @contextmanager
    def probing(self) -> Iterator[Probe]:
        config = self._active.config if self._active else None
        access = authoring.access_for(self._brief(), None, config)
        with probing(
            self.store, access, config.timezone if config else "UTC", self.secrets, self.pages.memory
        ) as probe:
            yield probe

    def redo(self, *, by_agents: bool) -> GleanwellError | None:
        """Leaves the job in review, or with the reason why not, which it also gives."""
        base, result = self.asked.outcome.base, _Result()
        if by_agents or base is None:
            result = self._attempt(None)
            if result.error and self._is_worse(result):
                self._keep_as_it_was(result)
                return None
            base = _sketch_of(result.version) if result.version else self._blank(result)
        sketch = corrected(base, self.asked.corrections) if base else None
        if sketch and (self.asked.corrections or not (result.version or result.error)):
            self._give_up(result)
            result = self._attempt(sketch) if _is_whole(sketch) else _Result(error=_what_is_missing(sketch))
        self._save(base, sketch, result)
        return result.error

    def _brief(self) -> Requirement:
        own = self._active.requirement if self._active else None
        description = self.asked.description or (own.description if own else "")
        return brief_of(description, own.urls if own and own.description == description else ())

    def _attempt(self, sketch: Sketch | None) -> _Result:
        # A new task works under a name of its own until it is approved.
        name = f"draft-{self.job.id}-{uuid4().hex[:6]}" if self.job.is_new_task else self.job.name
        try:
            draft = self._authored(name, sketch) if sketch or self.job.kind == "author" else self._repaired()
        except Unrepaired as error:
            run = self.store.runs.get(error.report.run)
            # A person may know that nothing meets the conditions yet, and accept that.
            may_accept = {each.rule for each in error.report.findings if each.blocks} == {"nothing_kept"}
            return _Result(self.store.versions.get(run.version_id), run.id, None if may_accept else error)
        except GleanwellError as error:
            if self.job.is_new_task and (task := self.store.tasks.find(name)):
                retention.purge(self.store.database, self.store.archive, task.id)
            return _Result(error=error)
        return _Result(draft.version, draft.report.run)

    def _answers(self) -> tuple[list[Row], list[str]]:
        hints = [*self.asked.hints, *(answer.hint for answer in self.asked.answers if answer.hint)]
        return [authoring.checked_example(row) for row in jobs.examples_of(self.asked)], hints

    def _authored(self, name: str, sketch: Sketch | None) -> Draft:
        brief, (examples, hints) = self._brief(), self._answers()
        order = authoring.Order(
            brief.description,
            name,
            self.job.author,
            brief.urls,
            examples,
            hints,
            replaces=self._active is not None,
            memory=self.pages.memory,
        )
        if sketch:
            order = replace(
                order,
                workbench=lambda store, probe, access, secrets: Workbench(
                    store, probe, PersonDriver(sketch, probe, access), None, secrets
                ),
            )
        return authoring.draft(self.store, order, self, secrets=self.secrets)

    def _repaired(self) -> Draft:
        store, job, (examples, hints) = self.store, self.job, self._answers()
        assert self._active
        if not self.asked.as_it_is:
            secrets, memory = self.secrets, self.pages.memory
            draft = repairing.repair(
                store, job.name, job.author, self, hints=hints, examples=examples, secrets=secrets, memory=memory
            )
            if draft:
                return draft
        # Where there is nothing to repair, the rows of the config as it is can be published, or it can be corrected.
        self.step("Running the task as it is")
        run = running.collect(store, running.start(store, self._active.id), secrets=self.secrets)
        return Draft(store.tasks.named(job.name), self._active, running.gate(store, run.id))

    def _is_worse(self, result: _Result) -> bool:
        """A change that turns a good draft into a dead end is not taken."""
        has_questions = isinstance(result.error, Unsettled) and result.error.questions
        return self.job.state == "review" and not has_questions and not self.asked.corrections

    def _keep_as_it_was(self, result: _Result) -> None:
        assert result.error
        self._give_up(result)
        before = jobs.asked_of(self.job)
        notice = f"That change was not taken, and the draft is as it was. {result.error.cause}"
        kept = before.model_copy(update={"outcome": before.outcome.model_copy(update={"notice": notice})})
        self.store.jobs.update(self.job.id, state="review", arguments=kept.model_dump(mode="json"))

    def _give_up(self, result: _Result) -> None:
        if result.version and result.version.id != self.job.version_id:
            jobs.discard(self.store, self.job, result.version.id, result.run_id, "a correction")

    def _blank(self, result: _Result) -> Sketch | None:
        """Where the agents made nothing: the task's own config, or the columns alone, to be pointed at."""
        if self._active and self._active.requirement.urls == self._brief().urls and self.job.kind == "repair":
            return _sketch_of(self._active)
        try:
            requirement = self._brief()
            with self.probing() as probe:
                page = probe.entry(requirement.urls[0])[1]
        except GleanwellError:
            return None
        with suppress(Refusal):
            requirement = read_words(requirement.description, requirement.urls)
        fields = [wanted for wanted in requirement.fields if not wanted.implied]
        stages: list[Stage] = [(FileStage if page.format == "file" else DetailStage)(urls=requirement.urls)]
        if needs_browser(page):
            stages = [InteractiveStage(urls=requirement.urls), DetailStage()]
        return Sketch(requirement=requirement.model_copy(update={"fields": fields}), stages=stages)

    def _save(self, base: Sketch | None, sketch: Sketch | None, result: _Result) -> None:
        error, kept = result.error, self.asked.outcome
        outcome = Outcome(
            base=base, sketch=sketch, doubt=kept.doubt, alternatives=kept.alternatives, replaces=kept.replaces
        )
        changes: dict[str, object] = {"questions": error.questions if isinstance(error, Unsettled) else []}
        with suppress(GleanwellError), self.probing() as probe:
            if sketch:
                changes["pages"], changes["rows"] = preview(sketch, probe, self.pages)
                changes |= readings_of(error, sketch, probe) if isinstance(error, Ambiguous) else {}
        outcome = outcome.model_copy(update=changes | {"saved": self.pages.saved()})
        if result.version is None or result.version.id != self.job.version_id:
            jobs.discard(self.store, self.job, self.job.version_id, self.job.run_id, "a correction")
        self.store.jobs.update(
            self.job.id,
            state="refused" if isinstance(error, Refusal | UsageError) else "failed" if error else "review",
            name=self.job.name or (authoring.free_name(self.store, sketch.requirement) if sketch else ""),
            message=self._message(result),
            version_id=result.version and result.version.id,
            run_id=result.run_id,
            arguments=self.asked.model_copy(update={"outcome": outcome}).model_dump(mode="json"),
        )

    def _message(self, result: _Result) -> str:
        """A refusal's advice is for the command line. The page has buttons in its place."""
        if isinstance(result.error, Ambiguous):
            return f"The values of `{result.error.column}` can be read in more than one way."
        if isinstance(result.error, Unrepaired) and not result.error.report.passed:
            return result.error.report.verdict
        if result.error:
            return result.error.cause if isinstance(result.error, Refusal | UsageError) else str(result.error)
        assert result.run_id
        if self.store.runs.get(result.run_id).kind == "sample":
            return f"This is a sample. Approving starts a full run, which takes {estimate(self.store, result.run_id)}."
        return "Approving publishes these rows."


def _sketch_of(version: Version) -> Sketch:
    config, contenders = version.config, version.account.contenders if version.account else {}
    asked = {wanted.name: wanted for wanted in version.requirement.fields}
    fields = [asked[each.name].model_copy(update={"kind": each.kind}) for each in config.columns if each.name in asked]
    deciders = {name: each[0].by for name, each in contenders.items() if each and each[0].by}
    requirement = version.requirement.model_copy(update={"fields": fields})
    return Sketch(requirement=requirement, stages=config.stages, key=config.key, deciders=deciders)


def _is_whole(sketch: Sketch) -> bool:
    return bool(sketch.requirement.fields) and all(rule_of(sketch, each.name) for each in sketch.requirement.fields)


def _what_is_missing(sketch: Sketch) -> Refusal:
    names = [f"`{each.name}`" for each in sketch.requirement.fields if not rule_of(sketch, each.name)]
    return Refusal(f"Click on the page where {' and '.join(names) or 'each column'} can be found.")


@contextmanager
def alive(store: Store, job_id: int) -> Iterator[None]:
    """Touches the job while it is worked on. If the work breaks off, the job says so."""
    done = threading.Event()

    def pulse() -> None:
        while not done.wait(jobs.PULSE.total_seconds()):
            store.jobs.update(job_id)

    threading.Thread(target=pulse, daemon=True).start()
    try:
        yield
    finally:
        done.set()
        if store.jobs.move(job_id, ("running",), "failed"):
            store.jobs.update(job_id, message="The work on this draft broke off.")


def carry_out(store: Store, job_id: int, secrets: Secrets | None = None) -> None:
    """Leaves a draft in review, or raises the reason why there is none."""
    job = store.jobs.get(job_id)
    if not store.jobs.move(job.id, ("queued", "running", "refused", "failed"), "running"):
        return
    with alive(store, job.id):
        try:
            error = Drafting(store, job, jobs.asked_of(job), secrets).redo(by_agents=True)
        except UsageError as gone:
            store.jobs.update(job.id, state="refused", message=(error := gone).cause)
    if error:
        raise error
