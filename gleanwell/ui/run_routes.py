"""What runs gave: reports, rows and metrics."""

import tempfile
from collections.abc import Iterator
from typing import IO, Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Form, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from prometheus_client import CONTENT_TYPE_LATEST

from gleanwell.quality.reporting.page import render_page
from gleanwell.schemas.errors import UsageError
from gleanwell.sinks.formats import WRITERS
from gleanwell.ui.access import Who
from gleanwell.ui.rendering import HEADERS, Pages, Stored
from gleanwell.workflow import accepting, outputs
from gleanwell.workflow.metrics import exposition
from gleanwell.workflow.shipments import run_shipment

router = APIRouter()

_CHUNK_BYTES = 2**16


@router.get("/runs/{run_id}/report")
def report(run_id: int, store: Stored, pages: Pages) -> Response:
    run = store.runs.get(run_id)
    back = pages.go("tasks", store.tasks.get(run.task_id).name).headers["location"]
    return HTMLResponse(render_page(store, run, back), headers=HEADERS)


@router.post("/runs/{run_id}/accept")
def accept(run_id: int, store: Stored, pages: Pages, who: Who, baseline: Annotated[bool, Form()] = False) -> Response:
    run = accepting.accept(store, run_id, who.name, baseline=baseline)
    outputs.deliver(store, run.task_id)
    return pages.go("tasks", store.tasks.get(run.task_id).name)


@router.get("/tasks/{name}/rows/{format}")
def rows(name: str, format: Literal["csv", "xlsx", "jsonl"], store: Stored) -> Response:
    """Written whole before the first byte is sent, so that an error cannot leave a download cut short."""
    task = store.tasks.named(name)
    if task.published_run_id is None:
        raise UsageError(f"`{name}` has no rows yet.", "Run it first.")
    file = tempfile.TemporaryFile()  # noqa: SIM115 - it outlives this call, and `_chunks` closes it.
    WRITERS[format](run_shipment(store, task.published_run_id), file)
    headers = HEADERS | {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(task.name)}.{format}"}
    return StreamingResponse(_chunks(file), media_type="application/octet-stream", headers=headers)


@router.get("/metrics")
def metrics(store: Stored) -> Response:
    return Response(exposition(store), media_type=CONTENT_TYPE_LATEST)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
