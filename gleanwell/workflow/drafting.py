"""Carries out an authoring job, and keeps its progress and outcome in the store for the pages to show."""

from gleanwell.schemas.errors import GleanwellError, Refusal, UsageError
from gleanwell.schemas.tasks import Job
from gleanwell.store import Store
from gleanwell.web.credentials import Secrets
from gleanwell.workflow import authoring, repairing
from gleanwell.workflow.estimating import estimate
from gleanwell.workflow.jobs import Asked
from gleanwell.workflow.rounds import Draft, Observer, Unrepaired


class _Recorder(Observer):
    def __init__(self, store: Store, job: Job) -> None:
        self._store, self._job = store, job

    def step(self, text: str) -> None:
        self._store.jobs.update(self._job.id, step=text)


def carry_out(store: Store, job_id: int, secrets: Secrets | None = None) -> None:
    """Leaves a draft in review, or raises the reason why there is none."""
    job = store.jobs.get(job_id)
    if job.state in ("review", "done"):
        return
    store.jobs.update(job.id, state="running")
    try:
        draft = _draft(store, job, secrets)
    except GleanwellError as error:
        run_id = error.report.run if isinstance(error, Unrepaired) else None
        message = "\n".join(filter(None, [error.cause, error.advice]))
        is_refusal = isinstance(error, Refusal | UsageError)
        store.jobs.update(job.id, state="refused" if is_refusal else "failed", message=message, run_id=run_id)
        raise
    if draft is None:
        store.jobs.update(
            job.id, state="done", message="The active config passes the gate, so there is nothing to repair."
        )
        return
    is_sample = store.runs.get(draft.report.run).kind == "sample"
    message = (
        f"This is a sample. A full run takes {estimate(store, draft.report.run)}."
        if is_sample
        else "Approving publishes these rows."
    )
    store.jobs.update(
        job.id,
        state="review",
        name=draft.task.name,
        version_id=draft.version.id,
        run_id=draft.report.run,
        message=message,
    )


def _draft(store: Store, job: Job, secrets: Secrets | None) -> Draft | None:
    asked, observer = Asked.model_validate(job.arguments), _Recorder(store, job)
    examples = [authoring.checked_example(row) for row in asked.examples()]
    if job.kind == "repair":
        return repairing.repair(
            store,
            job.name,
            job.author,
            observer,
            hints=asked.hints,
            examples=examples,
            chosen=asked.chosen,
            secrets=secrets,
        )
    order = authoring.Order(
        asked.description,
        job.name or None,
        job.author,
        examples=examples,
        hints=asked.hints,
        chosen=asked.chosen,
        replaces=asked.edit,
    )
    return authoring.draft(store, order, observer, secrets=secrets)
