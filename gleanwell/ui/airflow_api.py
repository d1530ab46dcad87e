"""Calls Airflow's public API within its own process, as the visitor, so that its rights and audit log apply."""

import threading
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, Literal
from urllib.parse import quote
from uuid import uuid4

import httpx
from anyio import from_thread
from fastapi import Depends, Request

from gleanwell.schemas import dag_names
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.tasks import Job, Task
from gleanwell.store import Store
from gleanwell.ui import AIRFLOW_APP
from gleanwell.ui.access import Who
from gleanwell.workflow.review import jobs

# Airflow's own limit on a page of results.
_PAGE = 100
# The pauses after which a start is tried again, where Airflow's database is busy.
_PAUSES = (0.3, 1, 2, 4)
# A job whose DAG run does not exist this long after it was queued will not get one.
_TO_START = timedelta(seconds=30)
# Airflow writes its audit log on the event loop. On SQLite, that waits for another start's transaction, which in turn
# needs the loop to end. So starts go one at a time.
_STARTING = threading.Lock()


class AirflowApi:
    def __init__(self, request: Request, visitor: Who) -> None:
        self._app, self._login = request.scope[AIRFLOW_APP], visitor.login

    def dag(self, dag_id: str) -> dict[str, Any] | None:
        reply = self._call("GET", f"dags/{quote(dag_id)}")
        found: dict[str, Any] | None = reply.json() if reply.is_success else None
        return found if found and not found["is_stale"] else None

    def paused(self) -> set[str]:
        found: set[str] = set()
        while True:
            reply = self._call("GET", f"dags?tags={dag_names.TAG}&paused=true&limit={_PAGE}&offset={len(found)}")
            page = {dag["dag_id"] for dag in reply.json()["dags"]} if reply.is_success else set()
            found |= page
            if len(page) < _PAGE:
                return found

    def start(self, store: Store, job: Job, is_new: bool) -> int:
        """Starts the DAG run of a job that has none yet, and gives the job's id."""
        try:
            if is_new:
                self._trigger(dag_of(job), {"job": job.id, "task": job.name or None}, _run_id(job))
        except GleanwellError as error:
            store.jobs.update(job.id, state="failed", message=str(error))
        return job.id

    def run(self, task: Task) -> None:
        """In the task's own DAG where it has one, so that its history stays in one place."""
        if self.activity(task.name) != "running":
            own = self.dag(dag_names.scheduled(task.name)) if task.schedule else None
            dag_id = own["dag_id"] if own and not own["is_paused"] else dag_names.COLLECT
            self._trigger(dag_id, {"task": task.name}, f"manual-{uuid4().hex[:12]}")

    def _trigger(self, dag_id: str, conf: dict[str, Any], run_id: str) -> None:
        for pause in (*_PAUSES, None):
            dag = self._call("GET", f"dags/{quote(dag_id)}")
            if dag.status_code == 404 or (dag.is_success and dag.json()["is_paused"]):
                state = "is paused" if dag.is_success else "is not there yet"
                raise GleanwellError(f"The DAG {dag_id} {state} in Airflow.", "Look for it in Airflow's list of DAGs.")
            run = {"dag_run_id": run_id, "logical_date": None, "conf": conf}
            with _STARTING:
                reply = self._call("POST", f"dags/{quote(dag_id)}/dagRuns", run)
            # A conflict means that an earlier try went through.
            if reply.is_success or reply.status_code == 409:
                return
            if pause is None or reply.status_code < 500:
                break
            time.sleep(pause)
        if reply.status_code == 403:
            raise GleanwellError(f"You need the right to start the DAG {dag_id}.")
        raise GleanwellError(f"Airflow could not start it just now (status {reply.status_code}).", "Try again.")

    def activity(self, task: str) -> Literal["running", "held"] | None:
        """Whether a collection of the task is under way, or stands still because its DAG was paused."""
        for dag_id in (dag_names.scheduled(task), dag_names.COLLECT):
            reply = self._call("GET", f"dags/{quote(dag_id)}/dagRuns?state=queued&state=running&limit={_PAGE}")
            runs = reply.json()["dag_runs"] if reply.is_success else []
            if any(dag_id != dag_names.COLLECT or (run["conf"] or {}).get("task") == task for run in runs):
                dag = self.dag(dag_id)
                return "running" if dag and not dag["is_paused"] else "held"
        return None

    def unpause(self, task: str) -> None:
        for dag_id in (dag_names.scheduled(task), dag_names.COLLECT):
            if (dag := self.dag(dag_id)) and dag["is_paused"]:
                self._call("PATCH", f"dags/{quote(dag_id)}?update_mask=is_paused", {"is_paused": False})

    def state_of(self, job: Job) -> str:
        """The job's own, or `interrupted` where nothing is working on it any more."""
        if job.state == "queued" and datetime.now(UTC) - job.updated_at > _TO_START:
            reply = self._call("GET", _run_of(job))
            if reply.status_code == 404 or (reply.is_success and reply.json()["state"] in ("failed", "success")):
                return "interrupted"
        return "interrupted" if jobs.was_cut_off(job) else job.state

    def answer(self, job: Job, option: str) -> None:
        """Lets the job's DAG run end. The decision is already in the store, so it holds even if nothing waits."""
        path = f"{_run_of(job)}/taskInstances/{dag_names.APPROVAL}/-1/hitlDetails"
        self._call("PATCH", path, {"chosen_options": [option]})

    def parse_again(self) -> None:
        """Makes a change of schedule show at once. Without it, Airflow sees the change on its next round."""
        if dag := self.dag(dag_names.COLLECT):
            self._call("PUT", f"parseDagFile/{dag['file_token']}")

    def _call(self, method: str, path: str, body: object = None) -> httpx.Response:
        async def call() -> httpx.Response:
            transport = httpx.ASGITransport(self._app, raise_app_exceptions=False)
            headers = {"Authorization": f"Bearer {self._login}"}
            async with httpx.AsyncClient(transport=transport, base_url="http://localhost/api/v2/") as client:
                return await client.request(method, path, json=body, headers=headers)

        return from_thread.run(call)


Airflow = Annotated[AirflowApi, Depends()]


def dag_of(job: Job) -> str:
    return dag_names.REPAIR if job.kind == "repair" else dag_names.AUTHOR


def _run_id(job: Job) -> str:
    return str(job.arguments.get("dag_run") or dag_names.job_run(job.id))


def _run_of(job: Job) -> str:
    return f"dags/{dag_of(job)}/dagRuns/{quote(_run_id(job), safe='')}"


def secret(name: str) -> str | None:
    """The password of the Airflow connection with a secret's name, as the API server reads it."""
    from airflow.models import Connection
    from airflow.sdk.exceptions import AirflowNotFoundException

    with suppress(AirflowNotFoundException):
        return Connection.get_connection_from_secrets(name).password or None
    return None
