"""A task's settings: its schedule, sinks, alerts and versions."""

from pathlib import PurePath
from typing import Annotated

from fastapi import APIRouter, Form, Response

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.sinks import View
from gleanwell.schemas.tasks import AlertRule
from gleanwell.sinks import targets
from gleanwell.store import Store
from gleanwell.ui.access import Stored, Who
from gleanwell.ui.airflow_api import Airflow, secret
from gleanwell.ui.rendering import Pages, Text, Ticked
from gleanwell.ui.schedules import Picking
from gleanwell.ui.task_routes import heading_of
from gleanwell.workflow.operations import alerts, scheduling
from gleanwell.workflow.runs import outputs

router = APIRouter()

_REMOTE = ("http://", "https://", "s3://", "kafka://", "postgres://", "postgresql://")


@router.get("/tasks/{name}/settings")
def settings_page(name: str, store: Stored, pages: Pages, airflow: Airflow) -> Response:
    task = store.tasks.named(name)
    waiting = store.deliveries.pending(task.id)
    return pages.page(
        "task_settings.html",
        **heading_of(store, task, airflow),
        sinks=[
            (targets.describe(each), [d for d in waiting if d.sink == each]) for each in outputs.sinks_of(store, task)
        ],
        folder=_folder(store),
        versions=[each for each in reversed(store.versions.of_task(task.id)) if each.state in ("active", "retired")],
        blacklist=store.tasks.blacklist(task.id),
    )


@router.get("/next-times")
def next_times(pages: Pages, picked: Picking) -> Response:
    return pages.page("next_times.html", schedule=picked.schedule)


@router.post("/tasks/{name}/schedule")
def schedule(name: str, store: Stored, pages: Pages, airflow: Airflow, who: Who, picked: Picking) -> Response:
    scheduling.replace_schedule(store, store.tasks.named(name), picked.schedule, who.name)
    airflow.parse_again()
    return pages.go("tasks", name, "settings")


@router.post("/tasks/{name}/options")
def options(
    name: str, store: Stored, pages: Pages, who: Who, auto_repair: Ticked = False, alert_new_rows: Ticked = False
) -> Response:
    store.tasks.change_options(
        store.tasks.named(name).id, who.name, auto_repair=auto_repair, alert_new_rows=alert_new_rows
    )
    return pages.go("tasks", name, "settings")


@router.post("/tasks/{name}/sinks")
def add_sink(
    name: str,
    store: Stored,
    pages: Pages,
    who: Who,
    target: Text,
    rows: Annotated[View, Form()],
    secret_name: Text = "",
) -> Response:
    task = store.tasks.named(name)
    sink = targets.parse_target(
        _confined(store, target.strip()), table=name, rows=rows, secret=secret_name.strip() or None
    )
    outputs.add_sink(store, task, sink, who.name)
    outputs.deliver(store, task.id, secret)
    return pages.go("tasks", name, "settings")


def _folder(store: Store) -> str:
    return str(store.settings.home / "outputs")


def _confined(store: Store, target: str) -> str:
    """From a browser, files are written only in one folder, and not wherever the server may write."""
    if target.startswith(_REMOTE):
        return target
    if not target or ":" in target or PurePath(target).is_absolute() or ".." in PurePath(target).parts:
        raise UsageError(
            "That is neither a file's name nor an address that rows can be sent to.", "Give one such as rows.xlsx."
        )
    (store.settings.home / "outputs" / target).parent.mkdir(parents=True, exist_ok=True)
    return f"{_folder(store)}/{target}"


@router.post("/tasks/{name}/sinks/remove")
def remove_sink(
    name: str, store: Stored, pages: Pages, who: Who, number: Annotated[int, Form()], shown: Text
) -> Response:
    """`shown` is how the page named it, so that a second press does not remove the next one."""
    task = store.tasks.named(name)
    for sink in outputs.sinks_of(store, task)[number : number + 1]:
        if targets.describe(sink) == shown:
            outputs.remove_sink(store, task, sink, who.name)
    return pages.go("tasks", name, "settings")


@router.post("/tasks/{name}/deliver")
def deliver(name: str, store: Stored, pages: Pages) -> Response:
    outputs.deliver(store, store.tasks.named(name).id, secret)
    return pages.go("tasks", name, "settings")


@router.post("/tasks/{name}/alerts")
def alert(
    name: str, store: Stored, pages: Pages, who: Who, when: Text = "", to: Text = "", remove: Ticked = False
) -> Response:
    rule = AlertRule(when=when.strip() or None, to=to.strip() or None)
    (alerts.remove_alert if remove else alerts.add_alert)(store, store.tasks.named(name), rule, who.name)
    return pages.go("tasks", name, "settings")
