"""The list of tasks, and each task's page with what can be done there."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Response

from gleanwell.schemas import dag_names
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Job
from gleanwell.ui.access import Who
from gleanwell.ui.airflow_api import Airflow
from gleanwell.ui.rendering import Pages, Stored
from gleanwell.workflow import configs, scheduling, tasks
from gleanwell.workflow.health import health_of

router = APIRouter()

_RUNS_SHOWN = 15
Text = Annotated[str, Form()]
Ticked = Annotated[bool, Form()]


@router.get("/")
def overview(store: Stored, pages: Pages, airflow: Airflow) -> Response:
    now = datetime.now(UTC)
    healths = [health_of(store, task, now) for task in store.tasks.all() if task.active_version_id]
    paused = {dag_id.removeprefix(dag_names.SCHEDULED_PREFIX) for dag_id in airflow.paused()}
    return pages.page("tasks.html", healths=healths, paused=paused, jobs=_open(store.jobs.recent()))


@router.get("/tasks/{name}")
def task_page(name: str, store: Stored, pages: Pages, airflow: Airflow) -> Response:
    task = store.tasks.named(name)
    versions = store.versions.of_task(task.id)
    runs = store.runs.of_task(task.id, limit=3 * _RUNS_SHOWN)
    return pages.page(
        "task.html",
        task=task,
        health=health_of(store, task, datetime.now(UTC)),
        busy=airflow.is_running(task.name),
        dag=airflow.dag(dag_names.scheduled(task.name)),
        runs=[run for run in runs if run.kind == "full" or run.state == "failed"][:_RUNS_SHOWN],
        versions=versions[::-1],
        numbers={version.id: version.number for version in versions},
        blacklist=store.tasks.blacklist(task.id),
        jobs=_open(store.jobs.recent(task.name)),
    )


@router.get("/tasks/{name}/versions/{number}")
def version_page(name: str, number: int, store: Stored, pages: Pages) -> Response:
    task = store.tasks.named(name)
    version = store.versions.numbered(task, number)
    diff = configs.diff(store.versions.get(version.parent_id), version) if version.parent_id else None
    return pages.page("version.html", task=task, version=version, config=configs.config_text(version.config), diff=diff)


@router.post("/tasks/{name}/run")
def run_now(name: str, store: Stored, pages: Pages, airflow: Airflow) -> Response:
    """In the task's own DAG where it has one, so that its history stays in one place."""
    task = store.tasks.named(name)
    store.versions.active(task)
    if not airflow.is_running(task.name):
        own = airflow.dag(dag_names.scheduled(task.name)) if task.schedule else None
        airflow.trigger(own["dag_id"] if own and not own["is_paused"] else dag_names.COLLECT, {"task": task.name})
    return pages.go("tasks", name)


@router.post("/tasks/{name}/schedule")
def schedule(
    name: str, store: Stored, pages: Pages, airflow: Airflow, who: Who, cron: Text = "", timezone: Text = "UTC"
) -> Response:
    scheduling.set_schedule(store, store.tasks.named(name), cron.strip() or None, timezone.strip() or "UTC", who.name)
    airflow.parse_again()
    return pages.go("tasks", name)


@router.post("/tasks/{name}/options")
def options(
    name: str, store: Stored, pages: Pages, who: Who, auto_repair: Ticked = False, alert_new_rows: Ticked = False
) -> Response:
    task = store.tasks.named(name)
    chosen = task.options.model_copy(update={"auto_repair": auto_repair, "alert_new_rows": alert_new_rows})
    store.tasks.set_options(task.id, chosen, who.name)
    return pages.go("tasks", name)


@router.post("/tasks/{name}/remove")
def remove(name: str, store: Stored, pages: Pages, airflow: Airflow, who: Who, sure: Ticked = False) -> Response:
    if not sure:
        raise UsageError("The task was not removed.", "Tick the box to confirm.")
    tasks.remove(store, store.tasks.named(name), who.name)
    airflow.parse_again()
    return pages.go()


def _open(jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if job.state != "done"]
