"""Who may look and who may change. It guards the whole app, so that no route can be left open by mistake."""

import hashlib
import hmac
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.base_auth_manager import COOKIE_NAME_JWT_TOKEN
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.configuration import conf
from fastapi import Depends, HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from gleanwell.schemas import dag_names
from gleanwell.schemas.tasks import Job
from gleanwell.store import Store

# No task can have this name, so only a right on all DAGs covers it.
EVERY_TASK = dag_names.scheduled("*")


@cache
def _shared_store() -> Store:
    return Store()


Stored = Annotated[Store, Depends(_shared_store)]


@dataclass(frozen=True, slots=True)
class Visitor:
    user: Any
    login: str
    """Their Airflow token, with which the pages call Airflow's API on their behalf."""
    form_token: str
    """Proves that a post came from a form that we gave to this person."""

    @property
    def name(self) -> str:
        return str(self.user.get_name())

    def readable(self, tasks: Collection[str]) -> Collection[str]:
        if self.may("GET", EVERY_TASK):
            return tasks
        return {name for name in tasks if self.may("GET", dag_names.scheduled(name))}

    def may(self, method: Literal["GET", "PUT"], dag_id: str) -> bool:
        return bool(get_auth_manager().is_authorized_dag(method=method, details=DagDetails(id=dag_id), user=self.user))


def identify(request: Request, user: GetUserDep) -> Visitor:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    login = bearer if scheme.lower() == "bearer" else request.cookies.get(COOKIE_NAME_JWT_TOKEN, "")
    key = conf.get_mandatory_value("api", "secret_key").encode()
    return Visitor(user, login, hmac.new(key, f"gleanwell form {user.get_id()}".encode(), hashlib.sha256).hexdigest())


Who = Annotated[Visitor, Depends(identify)]


def dag_for(job: Job) -> str:
    return dag_names.AUTHOR if job.is_new_task else dag_names.scheduled(job.name)


def _governing_dag(request: Request, store: Store) -> str | None:
    """The rights on a task are those on its DAG, whether or not it is scheduled. New tasks go by the authoring DAG."""
    given = request.path_params
    if "name" in given:
        return dag_names.scheduled(given["name"])
    if str(given.get("run_id")).isdecimal():
        task = store.tasks.get(store.runs.get(int(given["run_id"])).task_id)
        return dag_names.scheduled(task.name) if task.active_version_id else dag_names.AUTHOR
    if str(given.get("job_id")).isdecimal():
        return dag_for(store.jobs.get(int(given["job_id"])))
    return None if request.method in ("GET", "HEAD") else dag_names.AUTHOR


async def guard(request: Request, visitor: Who, store: Stored) -> None:
    """Sets `request.state.may_edit`, for the forms of the page."""
    is_change = request.method not in ("GET", "HEAD")
    if is_change:
        sent = str((await request.form()).get("form_token", ""))
        from_here = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        if not from_here or not hmac.compare_digest(sent.encode(), visitor.form_token.encode()):
            raise HTTPException(403, "The form did not come from this site. Open the page again, and send it there.")
    dag_id = await run_in_threadpool(_governing_dag, request, store)
    if dag_id and not visitor.may("GET", dag_id):
        raise HTTPException(403, "You need the right to read this task's DAG.")
    request.state.may_edit = visitor.may("PUT", dag_id or dag_names.AUTHOR)
    if is_change and not request.state.may_edit:
        raise HTTPException(403, f"You need the right to edit the DAG {dag_id}.")
