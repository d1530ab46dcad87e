"""What a person can do to an open draft. Each change is kept apart, so that any of them can be undone."""

from collections.abc import Callable
from dataclasses import dataclass

from gleanwell.agents.requirement.agent import brief_of
from gleanwell.agents.verification.waivers import without_waivers
from gleanwell.schemas.drafts import Alternative, Asked, Correction
from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.schemas.questions import Option
from gleanwell.schemas.tasks import Job
from gleanwell.store import Store
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.review import jobs
from gleanwell.workflow.review.alternatives import Click, Pointer
from gleanwell.workflow.review.drafting import Drafting, alive


@dataclass(frozen=True)
class Change:
    apply: Callable[[Drafting], Asked]
    by_agents: bool = False
    """The agents have to look again, which with a model is done in Airflow."""


def begin(store: Store, job: Job) -> None:
    """Takes the job for one change."""
    if not store.jobs.move(job.id, (*jobs.OPEN, "running") if jobs.was_cut_off(job) else jobs.OPEN, "running"):
        state = "was decided on" if job.state == "done" else "is still being worked on"
        raise UsageError(f"This draft {state}.", "Nothing was changed.")
    store.jobs.update(job.id, steps=[])


def carry_out(store: Store, job: Job, change: Change, secrets: Secrets | None = None) -> None:
    """A change that cannot be made leaves the draft as it was, with the reason."""
    asked = jobs.asked_of(job)
    with alive(store, job.id):
        try:
            drafting = Drafting(store, job, asked, secrets)
            drafting.asked = change.apply(drafting)
        except GleanwellError as error:
            kept = asked.model_copy(update={"outcome": asked.outcome.model_copy(update={"notice": str(error)})})
            store.jobs.update(
                job.id, state=job.state if job.state in jobs.OPEN else "failed", arguments=kept.model_dump(mode="json")
            )
            return
        drafting.redo(by_agents=change.by_agents)


def queue(store: Store, job: Job, change: Change, dag_run: str) -> None:
    """For a DAG run to carry out."""
    asked = change.apply(Drafting(store, job, jobs.asked_of(job))).model_copy(update={"dag_run": dag_run})
    store.jobs.update(job.id, state="queued", arguments=asked.model_dump(mode="json"))


def _with(asked: Asked, alternatives: list[Alternative] | None = None, replaces: int = 0, **changes: object) -> Asked:
    offered = {"alternatives": alternatives or [], "replaces": replaces, "doubt": "Or did you mean one of these?"}
    return asked.model_copy(update=changes | {"outcome": asked.outcome.model_copy(update=offered)})


def again() -> Change:
    return Change(lambda drafting: _with(drafting.asked), by_agents=True)


def describe(description: str) -> Change:
    """What was pointed at belongs to the old description's pages and columns, so it is kept only with them."""

    def apply(drafting: Drafting) -> Asked:
        asked, sketch = drafting.asked, drafting.asked.outcome.sketch
        is_same_site = sketch is not None and brief_of(description).urls == sketch.requirement.urls
        asked = asked if is_same_site else asked.model_copy(update={"corrections": [], "answers": []})
        return _with(asked, description=description)

    return Change(apply, by_agents=True)


def answer(option: Option, job: Job) -> Change:
    """Letting an objection pass needs no second look by the agents."""
    only_waives = not option.examples and not without_waivers([option.hint or ""]) and job.version_id is not None
    return Change(lambda drafting: _with(drafting.asked, answers=[*drafting.asked.answers, option]), not only_waives)


def undo_answer(number: int) -> Change:
    def apply(drafting: Drafting) -> Asked:
        return _with(drafting.asked, answers=[a for n, a in enumerate(drafting.asked.answers) if n != number])

    return Change(apply, by_agents=True)


def correct(correction: Correction) -> Change:
    return Change(lambda drafting: _with(drafting.asked, corrections=[*drafting.asked.corrections, correction]))


def undo_correction(number: int) -> Change:
    def apply(drafting: Drafting) -> Asked:
        return _with(drafting.asked, corrections=[c for n, c in enumerate(drafting.asked.corrections) if n != number])

    return Change(apply)


def point(click: Click) -> Change:
    """The likeliest meaning is taken at once, and the others are offered."""

    def apply(drafting: Drafting) -> Asked:
        asked, outcome = drafting.asked, drafting.asked.outcome
        if outcome.sketch is None or not 0 <= click.page < len(outcome.pages):
            raise UsageError("That page is no longer part of the draft.")
        stage = outcome.pages[click.page].stage
        with drafting.probing() as probe:
            pages = [probe.read(drafting.pages.document(each.location)) for each in outcome.pages]
            alike = [page for page, each in zip(pages, outcome.pages, strict=True) if each.stage == stage]
            found = Pointer(
                outcome.sketch, asked.corrections, stage, pages[click.page], alike, click, probe
            ).alternatives()
        taken = found[0].corrections
        return _with(asked, found[1:], len(taken), corrections=[*asked.corrections, *taken])

    return Change(apply)


def choose(number: int) -> Change:
    """One of the alternatives, in place of the one that was taken."""

    def apply(drafting: Drafting) -> Asked:
        asked, outcome = drafting.asked, drafting.asked.outcome
        if not 0 <= number < len(outcome.alternatives):
            raise UsageError("That choice is no longer on offer.")
        earlier = asked.corrections[: len(asked.corrections) - outcome.replaces]
        return _with(asked, corrections=[*earlier, *outcome.alternatives[number].corrections])

    return Change(apply)
