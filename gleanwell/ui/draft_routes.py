"""From a description to an approved config: submit, follow, look at the site's page, approve."""

from fastapi import APIRouter, Response

from gleanwell.agents.tools import spots
from gleanwell.schemas import dag_names
from gleanwell.schemas.drafts import Asked
from gleanwell.schemas.errors import UsageError
from gleanwell.ui import correction_routes, page_copy
from gleanwell.ui.access import Stored, Who
from gleanwell.ui.airflow_api import Airflow
from gleanwell.ui.rendering import Pages, Text, Ticked
from gleanwell.workflow.drafts.authoring import checked_description
from gleanwell.workflow.review import jobs
from gleanwell.workflow.review.draft_pages import pages_of
from gleanwell.workflow.review.previewing import text_of
from gleanwell.workflow.review.summary import summary_of

router = APIRouter()
router.include_router(correction_routes.router)


@router.post("/jobs")
def describe(
    store: Stored,
    pages: Pages,
    airflow: Airflow,
    who: Who,
    description: Text = "",
    name: Text = "",
    zone: Text = "",
    once: Text = "",
) -> Response:
    asked = Asked(description=checked_description(description), zone=zone or None, once=once)
    return pages.go("jobs", airflow.start(store, *jobs.submit(store, "author", name.strip(), asked, who.name)))


@router.post("/tasks/{name}/edit")
def edit(
    name: str,
    store: Stored,
    pages: Pages,
    airflow: Airflow,
    who: Who,
    description: Text = "",
    zone: Text = "",
    once: Text = "",
) -> Response:
    asked = Asked(description=checked_description(description), edit=True, zone=zone or None, once=once)
    return pages.go("jobs", airflow.start(store, *jobs.submit(store, "author", name, asked, who.name)))


@router.post("/tasks/{name}/repair")
def repair(
    name: str, store: Stored, pages: Pages, airflow: Airflow, who: Who, as_it_is: Ticked = False, once: Text = ""
) -> Response:
    asked = Asked(as_it_is=as_it_is, once=once)
    return pages.go("jobs", airflow.start(store, *jobs.submit(store, "repair", name, asked, who.name)))


@router.get("/jobs/{job_id}")
def draft_page(job_id: int, store: Stored, pages: Pages, airflow: Airflow) -> Response:
    job = store.jobs.get(job_id)
    asked, summary = jobs.asked_of(job), vars(summary_of(store, job))
    return pages.page("draft.html", job=job, state=airflow.state_of(job), asked=asked, outcome=asked.outcome, **summary)


@router.get("/jobs/{job_id}/pages/{number}")
def site_page(job_id: int, number: int, store: Stored, pages: Pages) -> Response:
    job = store.jobs.get(job_id)
    shown, saved = jobs.asked_of(job).outcome.pages, pages_of(store, job)
    if not 0 <= number < len(shown):
        raise UsageError("That page is no longer part of the draft.")
    page = saved.page(shown[number].location)
    is_html = page.format == "html"
    reply = pages.page(
        "site_page.html",
        styles=page_copy.styles_of(page, [saved.page(each).text for each in shown[number].sheets]) if is_html else "",
        body=page_copy.body_of(page) if is_html else "",
        grids=spots.grids_of(page),
        spot=spots.cell_spot,
        text_of=text_of,
    )
    reply.headers["Content-Security-Policy"] = page_copy.POLICY
    return reply


@router.post("/jobs/{job_id}/approve")
def approve(job_id: int, store: Stored, pages: Pages, airflow: Airflow, who: Who, name: Text = "") -> Response:
    job = jobs.renamed(store, store.jobs.get(job_id), name)
    needs_run = jobs.approve(store, job, who.name)
    airflow.answer(job, dag_names.APPROVE)
    airflow.parse_again()
    if needs_run:
        airflow.run(store.tasks.named(job.name))
    return pages.go("tasks", job.name) if store.tasks.find(job.name) else pages.go("jobs", job.id)


@router.post("/jobs/{job_id}/reject")
def reject(job_id: int, store: Stored, pages: Pages, airflow: Airflow, who: Who) -> Response:
    job = store.jobs.get(job_id)
    jobs.reject(store, job, who.name)
    airflow.answer(job, dag_names.REJECT)
    return pages.go()
