"""The fleet's health, and each task's page with what can be done there."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from gleanwell.agents.tools.plain_words import conditions_in_words, origins_in_words
from gleanwell.schemas import dag_names
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Job, Task
from gleanwell.store import Store
from gleanwell.ui.access import Stored, Who, dag_for
from gleanwell.ui.airflow_api import Airflow, AirflowApi
from gleanwell.ui.rendering import Number, Pages, Ticked
from gleanwell.workflow.files import configs
from gleanwell.workflow.operations import tasks
from gleanwell.workflow.operations.status import statuses

router = APIRouter()

_RUNS_SHOWN, _TASKS_SHOWN = 30, 100


@router.get("/")
def overview(
    store: Stored, pages: Pages, airflow: Airflow, who: Who, search: str = "", start: Annotated[int, Query(ge=0)] = 0
) -> Response:
    known = {task.name: task for task in store.tasks.all() if task.active_version_id}
    words, readable = search.casefold().split(), who.readable(known)
    found = [
        (status, known[status.name])
        for status in statuses(store, [task for name, task in known.items() if name in readable])
        if all(
            word in f"{status.name} {status.state} {known[status.name].requirement.description}".casefold()
            for word in words
        )
    ]
    return pages.page(
        "tasks.html",
        found=found[start : start + _TASKS_SHOWN],
        total=len(found),
        troubled=sum(status.needs_attention for status, _ in found),
        search=search,
        start=start,
        step=_TASKS_SHOWN,
        paused={dag_id.removeprefix(dag_names.SCHEDULED_PREFIX) for dag_id in airflow.paused()},
        jobs=_with_states([job for job in store.jobs.open() if who.may("GET", dag_for(job))], airflow),
    )


def _with_states(jobs: list[Job], airflow: AirflowApi) -> list[tuple[Job, str]]:
    return [(job, airflow.state_of(job)) for job in jobs]


def heading_of(store: Store, task: Task, airflow: AirflowApi) -> dict[str, object]:
    """What stands at the top of each of a task's pages."""
    own_dag = airflow.dag(dag_names.scheduled(task.name)) if task.schedule else None
    (status,) = statuses(store, [task])
    last = store.runs.get(status.last_run) if status.last_run else None
    return {
        "task": task,
        "status": status,
        "refused": last if last and last.is_refused else None,
        "activity": airflow.activity(task.name),
        "is_paused": task.options.paused or bool(own_dag and own_dag["is_paused"]),
        "row_count": store.history.count(task.id),
        "is_behind": bool(
            task.published_run_id and store.runs.get(task.published_run_id).version_id != task.active_version_id
        ),
        "jobs": _with_states([job for job in store.jobs.open(task.name) if not job.is_new_task], airflow),
    }


@router.get("/tasks/{name}/heading")
def heading(name: str, store: Stored, pages: Pages, airflow: Airflow) -> Response:
    """Asked for while a run goes on. The page's rows are loaded again once it has ended."""
    facts = heading_of(store, store.tasks.named(name), airflow)
    reply = pages.page("task_heading.html", **facts)
    if facts["activity"] != "running":
        reply.headers["HX-Trigger-After-Swap"] = '{"ran": {"target": "body"}}'
    return reply


@router.get("/tasks/{name}/runs")
def runs_page(name: str, store: Stored, pages: Pages, airflow: Airflow) -> Response:
    task = store.tasks.named(name)
    recent = store.runs.of_task(task.id, limit=3 * _RUNS_SHOWN)
    runs = [run for run in recent if run.shows_health]
    counted = [(run, store.runs.counters(run.id)) for run in runs[:_RUNS_SHOWN]]
    return pages.page("task_runs.html", **heading_of(store, task, airflow), runs=counted)


@router.get("/tasks/{name}/versions/{number}")
def version_page(name: str, number: int, store: Stored, pages: Pages) -> Response:
    task = store.tasks.named(name)
    version = store.versions.numbered(task, number)
    return pages.page(
        "version.html",
        task=task,
        version=version,
        origins=origins_in_words(version.config),
        conditions=conditions_in_words(version.config),
        config=configs.config_text(version.config),
        diff=configs.diff(store.versions.get(version.parent_id), version) if version.parent_id else None,
    )


@router.post("/tasks/{name}/run")
def run_now(name: str, store: Stored, pages: Pages, airflow: Airflow) -> Response:
    task = store.tasks.named(name)
    store.versions.active(task)
    airflow.run(task)
    return pages.go("tasks", name)


@router.post("/tasks/{name}/pause")
def pause(name: str, store: Stored, pages: Pages, airflow: Airflow, who: Who, paused: Ticked = False) -> Response:
    tasks.set_paused(store, store.tasks.named(name), paused, who.name)
    if not paused:
        airflow.unpause(name)
    airflow.parse_again()
    return pages.go("tasks", name)


@router.post("/tasks/{name}/rollback")
def rollback(name: str, number: Number, store: Stored, pages: Pages, airflow: Airflow, who: Who) -> Response:
    task = store.tasks.named(name)
    store.versions.activate(store.versions.numbered(task, number).id, who.name, rollback=True)
    airflow.run(task)
    return pages.go("tasks", name)


@router.post("/tasks/{name}/remove")
def remove(name: str, store: Stored, pages: Pages, airflow: Airflow, who: Who, sure: Ticked = False) -> Response:
    if not sure:
        raise UsageError("The task was not removed.", "Tick the box to confirm.")
    tasks.remove(store, store.tasks.named(name), who.name)
    airflow.parse_again()
    return pages.go()
