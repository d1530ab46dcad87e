"""Calls Airflow's public API within its own process, as the visitor, so that its rights and audit log apply."""

from typing import Annotated, Any
from urllib.parse import quote

import httpx
from anyio import from_thread
from fastapi import Depends, Request

from gleanwell.schemas import dag_names
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.tasks import Job
from gleanwell.ui.access import Who
from gleanwell.ui.plugin import AIRFLOW_APP

# Airflow's own limit on a page of results.
_PAGE = 100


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

    def trigger(self, dag_id: str, conf: dict[str, Any], run_id: str | None = None) -> None:
        dag = self.dag(dag_id)
        if dag is None or dag["is_paused"]:
            state = "is paused" if dag else "is not in Airflow"
            raise GleanwellError(f"The DAG {dag_id} {state}.", "Look for it in Airflow's list of DAGs.")
        reply = self._call(
            "POST", f"dags/{quote(dag_id)}/dagRuns", {"dag_run_id": run_id, "logical_date": None, "conf": conf}
        )
        if not reply.is_success:
            raise GleanwellError(f"Airflow did not start {dag_id}: it answers {reply.status_code}.", reply.text[:300])

    def is_running(self, task: str) -> bool:
        """Whether a collection of the task is queued or under way."""
        for dag_id in (dag_names.scheduled(task), dag_names.COLLECT):
            reply = self._call("GET", f"dags/{quote(dag_id)}/dagRuns?state=queued&state=running&limit={_PAGE}")
            runs = reply.json()["dag_runs"] if reply.is_success else []
            if any(dag_id != dag_names.COLLECT or (run["conf"] or {}).get("task") == task for run in runs):
                return True
        return False

    def has_failed(self, job: Job) -> bool:
        reply = self._call("GET", _run_of(job))
        return reply.is_success and reply.json()["state"] == "failed"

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


def _run_of(job: Job) -> str:
    run_id = str(job.arguments.get("dag_run") or dag_names.job_run(job.id))
    return f"dags/{dag_of(job)}/dagRuns/{quote(run_id, safe='')}"
