"""A task's data: its rows, what each run changed, a row's history, and a download of each."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import IO, Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from gleanwell.schemas.config import Column
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Task
from gleanwell.sinks.formats import WRITERS
from gleanwell.sinks.shipment import Shipment
from gleanwell.store import Store
from gleanwell.ui.access import Stored
from gleanwell.ui.airflow_api import Airflow
from gleanwell.ui.rendering import HEADERS, Pages
from gleanwell.ui.task_routes import heading_of
from gleanwell.workflow.runs import browsing, shipments

router = APIRouter()

Format = Literal["csv", "xlsx", "jsonl"]
Start = Annotated[int, Query(ge=0, lt=2**31)]
_ROWS, _CHUNK_BYTES = 50, 2**16


@router.get("/tasks/{name}")
def rows_page(
    name: str,
    store: Stored,
    pages: Pages,
    airflow: Airflow,
    search: str = "",
    sort: str = "",
    down: bool = False,
    start: Start = 0,
) -> Response:
    task = store.tasks.named(name)
    found = browsing.page_of_rows(
        store, task, search=search, sort=sort or None, descending=down, offset=start, limit=_ROWS
    )
    return pages.page(
        "task_rows.html",
        **heading_of(store, task, airflow),
        columns=_columns(store, task.published_run_id),
        found=found,
        view={"search": search, "sort": sort, "down": down},
        start=start,
        step=_ROWS,
    )


@router.get("/tasks/{name}/rows/{format}")
def rows_file(
    name: str, format: Format, store: Stored, search: str = "", sort: str = "", down: bool = False
) -> Response:
    task = store.tasks.named(name)
    whole = shipments.run_shipment(store, _last_run(task))
    if not (search or sort):
        return _download(whole, name, format)
    found = browsing.page_of_rows(store, task, search=search, sort=sort or None, descending=down, limit=2**31)
    return _download(replace(whole, rows=lambda: iter(found.rows)), name, format)


@router.get("/runs/{run_id}/changes")
def changes_page(run_id: int, store: Stored, pages: Pages, only: str = "", start: Start = 0) -> Response:
    rows = list(islice(_changes(store, run_id, only), start, start + _ROWS))
    run, counters = store.runs.get(run_id), store.runs.counters(run_id)
    counts = {change: counters[f"rows_{change}"] for change in ("new", "changed", "removed")}
    return pages.page(
        "changes.html",
        task=store.tasks.get(run.task_id),
        run=run,
        columns=_columns(store, run_id),
        rows=rows,
        counts=counts,
        total=counts.get(only, sum(counts.values())),
        only=only,
        start=start,
        step=_ROWS,
    )


@router.get("/runs/{run_id}/changes/{format}")
def changes_file(run_id: int, format: Format, store: Stored, only: str = "") -> Response:
    every = shipments.shipment(store, run_id, "changes")
    return _download(replace(every, rows=lambda: _changes(store, run_id, only)), f"{every.task}-run-{run_id}", format)


def _changes(store: Store, run_id: int, only: str) -> Iterator[dict[str, Any]]:
    if store.runs.get(run_id).state != "published":
        raise UsageError(f"Run {run_id} was not published, so it changed nothing.")
    return (row for row in browsing.changes_of_run(store, run_id) if only in ("", row["_change"]))


@router.get("/tasks/{name}/history/{key}")
def history_page(name: str, key: str, store: Stored, pages: Pages) -> Response:
    task = store.tasks.named(name)
    if not (rows := browsing.row_history(store, task, key)):
        raise UsageError("The task has no such row.")
    columns = _columns(store, task.published_run_id)
    plots = {each.name: plot for each in columns if each.kind == "number" and (plot := _plot(rows, each.name))}
    moments = [datetime.fromisoformat(str(row["_changed_at"])) for row in rows]
    return pages.page(
        "history.html", task=task, key=key, columns=columns, entries=list(zip(moments, rows, strict=True)), plots=plots
    )


@router.get("/tasks/{name}/history/{key}/{format}")
def history_file(name: str, key: str, format: Format, store: Stored) -> Response:
    return _download(
        shipments.history_shipment(store, _last_run(store.tasks.named(name)), [key]), f"{name}-history", format
    )


def _plot(rows: list[Any], column: str) -> dict[str, object] | None:
    """A line of steps in a box of 100 by 100, since a value holds until its next change."""
    seen = [
        (datetime.fromisoformat(row["_changed_at"]).timestamp(), row[column])
        for row in rows
        if isinstance(row.get(column), int | float)
    ]
    low, high = min((value for _, value in seen), default=0), max((value for _, value in seen), default=0)
    if low == high:
        return None
    span = seen[-1][0] - seen[0][0]
    # The last value gets a tenth of the width. Changes within one second are spaced evenly.
    lefts = [90 * ((at - seen[0][0]) / span if span else n / (len(seen) - 1)) for n, (at, _) in enumerate(seen)]
    steps = zip(lefts, [*lefts[1:], 100], (100 - 100 * (value - low) / (high - low) for _, value in seen), strict=True)
    return {"low": low, "high": high, "points": " ".join(f"{a:.1f},{y:.1f} {b:.1f},{y:.1f}" for a, b, y in steps)}


def _columns(store: Store, run_id: int | None) -> list[Column]:
    return store.versions.get(store.runs.get(run_id).version_id).config.columns if run_id else []


def _last_run(task: Task) -> int:
    if task.published_run_id is None:
        raise UsageError(f"`{task.name}` has no rows yet.", "Run it first.")
    return task.published_run_id


def _download(shipment: Shipment, name: str, format: Format) -> Response:
    """Written whole before the first byte is sent, so that an error cannot leave a download cut short."""
    file = tempfile.TemporaryFile()  # noqa: SIM115 - it outlives this call, and `_chunks` closes it.
    WRITERS[format](shipment, file)
    headers = HEADERS | {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}.{format}"}
    return StreamingResponse(_chunks(file), media_type="application/octet-stream", headers=headers)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
