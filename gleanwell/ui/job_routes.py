"""From a description to an approved config: submit, follow, review, correct."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from gleanwell.quality.reporting.contents import gather
from gleanwell.schemas import dag_names
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.tasks import Job
from gleanwell.store import Store
from gleanwell.ui.access import Who
from gleanwell.ui.airflow_api import Airflow, AirflowApi, dag_of
from gleanwell.ui.rendering import Pages, Stored
from gleanwell.workflow import configs, jobs

router = APIRouter()

Text = Annotated[str, Form()]


@router.post("/jobs")
def describe(
    store: Stored, pages: Pages, airflow: Airflow, who: Who, description: Text = "", name: Text = "", example: Text = ""
) -> Response:
    job = jobs.submit(store, "author", name.strip(), jobs.Asked(description=description, example=example), who.name)
    return pages.go("jobs", _started(store, airflow, job))


@router.post("/tasks/{name}/edit")
def edit(name: str, store: Stored, pages: Pages, airflow: Airflow, who: Who, description: Text = "") -> Response:
    asked = jobs.Asked(description=description, edit=True)
    job = jobs.submit(store, "author", store.tasks.named(name).name, asked, who.name)
    return pages.go("jobs", _started(store, airflow, job))


@router.post("/tasks/{name}/repair")
def repair(
    name: str, store: Stored, pages: Pages, airflow: Airflow, who: Who, hint: Text = "", example: Text = ""
) -> Response:
    job = jobs.submit(store, "repair", name, jobs.Asked(hints=jobs.hints_of(hint), example=example), who.name)
    return pages.go("jobs", _started(store, airflow, job))


@router.get("/jobs/{job_id}")
def follow(job_id: int, store: Stored, pages: Pages, airflow: Airflow) -> Response:
    job = store.jobs.get(job_id)
    if job.state in ("queued", "running") and airflow.has_failed(job):
        store.jobs.update(
            job.id, state="failed", message=f"Its run of the DAG {dag_of(job)} failed. Airflow has the log."
        )
        job = store.jobs.get(job_id)
    if job.state != "review" or job.version_id is None or job.run_id is None:
        task = store.tasks.find(job.name)
        return pages.page("job.html", job=job, task=task if task and task.active_version_id else None)
    version = store.versions.get(job.version_id)
    task = store.tasks.get(version.task_id)
    return pages.page(
        "review.html",
        job=job,
        version=version,
        c=gather(store, store.runs.get(job.run_id)),
        config=configs.config_text(version.config),
        diff=configs.diff(store.versions.get(version.parent_id), version) if version.parent_id else None,
        before=gather(store, store.runs.get(task.published_run_id)) if task.published_run_id else None,
    )


@router.post("/jobs/{job_id}/approve")
def approve(job_id: int, store: Stored, pages: Pages, airflow: Airflow, who: Who) -> Response:
    job = store.jobs.get(job_id)
    jobs.approve(store, job, who.name)
    airflow.answer(job, dag_names.APPROVE)
    airflow.parse_again()
    return pages.go("tasks", store.tasks.get(store.versions.get(job.version_id or 0).task_id).name)


@router.post("/jobs/{job_id}/reject")
def reject(job_id: int, store: Stored, pages: Pages, airflow: Airflow, who: Who) -> Response:
    job = store.jobs.get(job_id)
    jobs.reject(store, job, who.name)
    airflow.answer(job, dag_names.REJECT)
    return pages.go()


@router.post("/jobs/{job_id}/correct")
def correct(
    job_id: int,
    store: Stored,
    pages: Pages,
    airflow: Airflow,
    who: Who,
    description: Text = "",
    hint: Text = "",
    example: Text = "",
    field: Text = "",
    candidate: Text = "",
) -> Response:
    job = store.jobs.get(job_id)
    asked = jobs.Asked(
        description=description, hints=jobs.hints_of(hint), example=example, chosen={field: candidate} if field else {}
    )
    corrected = jobs.correct(store, job, who.name, asked)
    airflow.answer(job, dag_names.REJECT)
    return pages.go("jobs", _started(store, airflow, corrected))


def _started(store: Store, airflow: AirflowApi, job: Job) -> int:
    try:
        airflow.trigger(dag_of(job), {"job": job.id, "task": job.name or None}, dag_names.job_run(job.id))
    except GleanwellError as error:
        store.jobs.update(job.id, state="failed", message=str(error))
    return job.id
