"""A run's report with what can be done about it, and the metrics of all runs."""

from fastapi import APIRouter, HTTPException, Response
from prometheus_client import CONTENT_TYPE_LATEST

from gleanwell.quality.reporting.page import facts_of
from gleanwell.ui.access import EVERY_TASK, Stored, Who
from gleanwell.ui.airflow_api import secret
from gleanwell.ui.rendering import POLICY, Pages
from gleanwell.workflow.operations.metrics import exposition
from gleanwell.workflow.runs import accepting, outputs

router = APIRouter()


@router.get("/runs/{run_id}/report")
def report(run_id: int, store: Stored, pages: Pages) -> Response:
    run = store.runs.get(run_id)
    task = store.tasks.get(run.task_id)
    is_open = (
        run.state == "failed" and run.version_id == task.active_version_id and run.id > (task.published_run_id or 0)
    )
    return pages.page(
        "run.html", **facts_of(store, run), policy=POLICY, run=run, task=task, is_open=is_open and not task.removed_at
    )


@router.post("/runs/{run_id}/accept")
def accept(run_id: int, store: Stored, pages: Pages, who: Who) -> Response:
    """Later runs are compared with this one, so that the same alarm does not come back tomorrow."""
    run = accepting.accept(store, run_id, who.name, baseline=True)
    outputs.deliver(store, run.task_id, secret)
    return pages.go("tasks", store.tasks.get(run.task_id).name)


@router.get("/metrics")
def metrics(store: Stored, who: Who) -> Response:
    if not who.may("GET", EVERY_TASK):
        raise HTTPException(403, "The metrics are of every task, so you need the right to read every DAG.")
    return Response(exposition(store), media_type=CONTENT_TYPE_LATEST)
