"""Changing an open draft: by pointing, by answering, or in its forms."""

import threading
from datetime import date
from typing import Annotated, Literal
from uuid import uuid4

from fastapi import APIRouter, Depends, Form, Response
from pydantic import TypeAdapter, ValidationError

from gleanwell.agents.requirement.column_names import column_name
from gleanwell.agents.tools.plain_words import condition_in_words
from gleanwell.schemas import dag_names, drafts
from gleanwell.schemas.base import Kind
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.filters import Compare, DateRange, Filter, HasText
from gleanwell.schemas.questions import Option
from gleanwell.ui.access import Stored
from gleanwell.ui.airflow_api import Airflow, secret
from gleanwell.ui.rendering import Number, Pages, Text, Ticked
from gleanwell.ui.schedules import Picking
from gleanwell.workflow.drafts.authoring import checked_description
from gleanwell.workflow.review import correcting, jobs
from gleanwell.workflow.review.alternatives import Click

router = APIRouter(prefix="/jobs/{job_id}")

# A change that takes longer goes on behind the page, which then shows its progress.
_WAIT_SECONDS = 6


class OpenDraft:
    def __init__(self, job_id: int, store: Stored, pages: Pages, airflow: Airflow) -> None:
        self.store, self.pages, self._airflow = store, pages, airflow
        self.job = store.jobs.get(job_id)
        self.asked = jobs.asked_of(self.job)

    def change(self, change: correcting.Change) -> Response:
        """Here, from the pages at hand. A model's key may be known only to Airflow's workers, so its work is theirs."""
        store, job = self.store, self.job
        if self._airflow.state_of(job) == "interrupted":
            store.jobs.move(job.id, ("queued", "running"), "failed")
        correcting.begin(store, job)
        if change.by_agents and store.settings.model:
            correcting.queue(store, job, change, f"{dag_names.job_run(job.id)}-{uuid4().hex[:8]}")
            self._airflow.answer(job, dag_names.REJECT)
            self._airflow.start(store, store.jobs.get(job.id), True)
        else:
            worker = threading.Thread(target=correcting.carry_out, args=(store, job, change, secret), daemon=True)
            worker.start()
            worker.join(_WAIT_SECONDS)
        return self.shown()

    def shown(self) -> Response:
        return self.pages.show("jobs", self.job.id)


Draft = Annotated[OpenDraft, Depends()]


@router.post("/point")
def point(draft: Draft, page: Number, spot: Text, aim: Text, new_column: Text = "", marked: Text = "") -> Response:
    """`aim` is `records`, `next`, `follow`, or `column:` and a name."""
    purpose, _, column = aim.partition(":")
    if purpose not in ("column", "records", "next", "follow"):
        raise UsageError("Choose first what the click is for.")
    click = Click(purpose, page, spot, column or new_column.strip(), marked.strip()[:300])  # type: ignore[arg-type]
    return draft.change(correcting.point(click))


@router.post("/choose")
def choose(draft: Draft, number: Number) -> Response:
    return draft.change(correcting.choose(number))


@router.post("/answer")
def answer(draft: Draft, choice: Text = "", hint: Text = "") -> Response:
    """`choice` is the numbers of a question and of its option."""
    questions = draft.asked.outcome.questions
    options = {f"{q}.{o}": each for q, question in enumerate(questions) for o, each in enumerate(question.options)}
    if choice not in options and not hint.strip():
        raise UsageError("Choose an answer, or write one.")
    option = options.get(choice) or Option(label=hint.strip(), hint=hint.strip())
    return draft.change(correcting.answer(option, draft.job))


@router.post("/undo")
def undo(draft: Draft, answer: Annotated[int | None, Form()] = None, correction: Number = -1) -> Response:
    return draft.change(correcting.undo_correction(correction) if answer is None else correcting.undo_answer(answer))


@router.post("/again")
def again(draft: Draft) -> Response:
    return draft.change(correcting.again())


@router.post("/describe")
def describe(draft: Draft, description: Text = "") -> Response:
    return draft.change(correcting.describe(checked_description(description)))


@router.post("/column")
def column(
    draft: Draft, column: Text, kind: Annotated[Kind, Form()], name: Text = "", drop: Ticked = False
) -> Response:
    if drop:
        return draft.change(correcting.correct(drafts.DropColumn(label=f"No column “{column}”", column=column)))
    new, sketch = column_name(name or column), draft.asked.outcome.sketch
    if new != column and sketch and new in (each.name for each in sketch.requirement.fields):
        raise UsageError(f"There is already a column “{new}”.", "Choose another name.")
    label = f"“{column}” is called “{new}”" if new != column else f"“{column}” is of the kind {kind.replace('_', ' ')}"
    return draft.change(correcting.correct(drafts.ChangeColumn(label=label, column=column, name=new, kind=kind)))


@router.post("/condition")
def condition(draft: Draft, column: Text = "", test: Text = "", value: Text = "", without: Text = "") -> Response:
    """`without` is a condition to take away, as JSON."""
    try:
        made = (
            TypeAdapter[Filter](Filter).validate_json(without) if without else _condition(column, test, value.strip())
        )
    except (ValueError, ValidationError):
        raise UsageError(
            "The value does not fit that test.", "Give a text, a number, or a date as 2026-03-31."
        ) from None
    label = f"{'No longer only' if without else 'Only'} where {condition_in_words(made)}"
    return draft.change(correcting.correct(drafts.SetCondition(label=label, condition=made, holds=not without)))


def _condition(column: str, test: str, value: str) -> Filter:
    if not value:
        raise ValueError("no value")
    if test in ("since", "until"):
        return DateRange.model_validate({"field": column, test: date.fromisoformat(value)})
    if test in ("last_days", "next_days"):
        return DateRange.model_validate({"field": column, test: int(value)})
    if test in ("is", "is_not", "contains", "lacks"):
        return HasText(field=column, any_of=[value], whole=test.startswith("is"), negate=test in ("is_not", "lacks"))
    return Compare.model_validate({"field": column, "relation": test, "value": float(value)})


@router.post("/scope")
def scope(
    draft: Draft, unit: Annotated[Literal["all", "pages", "rows"], Form()], count: Annotated[int, Form(ge=1)] = 1
) -> Response:
    label = "Everything is read" if unit == "all" else f"Only the first {count} {unit if count > 1 else unit[:-1]}"
    limit = drafts.SetScope(
        label=label, pages=count if unit == "pages" else None, rows=count if unit == "rows" else None
    )
    return draft.change(correcting.correct(limit))


@router.post("/schedule")
def schedule(draft: Draft, picked: Picking) -> Response:
    jobs.set_schedule(draft.store, draft.job, picked.schedule)
    return draft.shown()
