"""Runs, their verdicts and their counters."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic import JsonValue
from sqlalchemy import Connection, select

from gleanwell.schemas.config import Budget
from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.schemas.report import Report
from gleanwell.schemas.runs import BUDGET_STOPS, Run, RunKind, RunState
from gleanwell.schemas.tasks import Version
from gleanwell.store.crawl.leases import living_workers
from gleanwell.store.database import AnyRow, Database
from gleanwell.store.tables import counters, pages, runs
from gleanwell.store.tasks import lock_task

_UNFINISHED = ("collecting", "collected", "passed")
_COLUMNS = [runs.c[name] for name in Run.model_fields]


class Runs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def open(
        self, version: Version, kind: RunKind, budget: Mapping[str, int], resume_within: timedelta, **values: Any
    ) -> Run:
        """The task's unfinished full run, if it is recent and of this version, and otherwise a new run."""
        now = datetime.now(UTC)
        with self._database.write() as connection:
            task = lock_task(connection, version.task_id)
            query = select(*_COLUMNS).where(runs.c.task_id == task.id, runs.c.kind == "full")
            if kind == "full" and (row := connection.execute(query.order_by(runs.c.id.desc()).limit(1)).first()):
                last = _run(row)
                if busy := living_workers(self._database, connection, last.id):
                    cause = f"`{task.name}` is already running as run {last.id}, in {busy[0]}."
                    raise GleanwellError(cause, "Wait for it to end, or stop it.")
                same = last.version_id == version.id and last.from_archive == values.get("from_archive")
                if (
                    same
                    and now - last.started_at < resume_within
                    and _resume(connection, last, last.budget.model_copy(update=budget))
                ):
                    return _run(connection.execute(query.where(runs.c.id == last.id)).one())
                if last.state in ("collecting", "collected"):
                    connection.execute(
                        runs.update().where(runs.c.id == last.id).values(state="abandoned", session=None)
                    )
            insert = runs.insert().values(
                {"scheduled_at": now, "observed_at": now}
                | {name: value for name, value in values.items() if value is not None}
                | {"task_id": task.id, "version_id": version.id, "kind": kind, "state": "collecting"}
                | {"started_at": now, "budget": version.config.budget.model_dump() | dict(budget)}
            )
            return _run(connection.execute(insert.returning(*_COLUMNS)).one())

    def get(self, run_id: int) -> Run:
        with self._database.read() as connection:
            return read_run(connection, run_id)

    def of_task(
        self,
        task_id: int,
        *,
        kind: RunKind | None = None,
        state: RunState | None = None,
        version_id: int | None = None,
        limit: int | None = None,
    ) -> list[Run]:
        """Newest first."""
        wanted = {"task_id": task_id, "kind": kind, "state": state, "version_id": version_id}
        query = select(*_COLUMNS).where(*(runs.c[name] == value for name, value in wanted.items() if value))
        with self._database.read() as connection:
            return [_run(row) for row in connection.execute(query.order_by(runs.c.id.desc()).limit(limit))]

    def last_sweep(self, task_id: int, version_id: int) -> datetime | None:
        """When this version last published a run that was not cut short at known rows."""
        query = select(runs.c.observed_at).where(
            runs.c.task_id == task_id,
            runs.c.version_id == version_id,
            runs.c.state == "published",
            runs.c.stop_reason.in_(("complete", "scope")),
        )
        with self._database.read() as connection:
            moment: datetime | None = connection.scalar(query.order_by(runs.c.id.desc()).limit(1))
        return moment

    def set_report(self, run_id: int, report: Report) -> None:
        """Record the gate's verdict. That of a published run stays as it was."""
        update = runs.update().where(runs.c.id == run_id, runs.c.state.in_(("collected", "passed", "failed")))
        with self._database.write() as connection:
            state = "passed" if report.passed else "failed"
            connection.execute(update.values(state=state, report=report.model_dump(mode="json")))

    def abandon(self, run_id: int) -> None:
        """For a passed run that is not to be published, which the task's next run would otherwise take up."""
        with self._database.write() as connection:
            unpublished = runs.update().where(runs.c.id == run_id, runs.c.state.in_(_UNFINISHED))
            connection.execute(unpublished.values(state="abandoned"))

    def set_profile(self, run_id: int, profile: JsonValue) -> None:
        with self._database.write() as connection:
            connection.execute(runs.update().where(runs.c.id == run_id).values(profile=profile))

    def counters(self, run_id: int) -> dict[str, int]:
        query = select(counters.c.name, counters.c.value).where(counters.c.run_id == run_id)
        with self._database.read() as connection:
            return {row.name: row.value for row in connection.execute(query.order_by(counters.c.name))}


def read_run(connection: Connection, run_id: int) -> Run:
    row = connection.execute(select(*_COLUMNS).where(runs.c.id == run_id)).first() if abs(run_id) < 2**31 else None
    if row is None:
        raise UsageError(f"There is no run {run_id}.", "`gleanwell show NAME` lists a task's runs.")
    return _run(row)


def count(
    database: Database, connection: Connection, run_id: int, amounts: Mapping[str, int], *, replace: bool = False
) -> None:
    """Add to a run's counters, or `replace` them."""
    if amounts:
        insert = database.insert(counters)
        value = insert.excluded.value if replace else counters.c.value + insert.excluded.value
        upsert = insert.on_conflict_do_update(index_elements=["run_id", "name"], set_={"value": value})
        connection.execute(upsert, [{"run_id": run_id, "name": name, "value": n} for name, n in amounts.items()])


def _resume(connection: Connection, run: Run, budget: Budget) -> bool:
    """Make a run ready to go on, if it was interrupted, or ran out of a budget that is now larger."""
    this = runs.update().where(runs.c.id == run.id)
    if run.stop_reason not in BUDGET_STOPS:
        if run.state == "collecting":
            connection.execute(this.values(budget=budget.model_dump(), session=None))
        return run.state in _UNFINISHED
    name = {"page_budget": "pages", "depth_budget": "depth", "time_budget": "seconds"}[str(run.stop_reason)]
    if run.state == "published" or run.pruned or getattr(budget, name) <= getattr(run.budget, name):
        return run.state in _UNFINISHED
    too_deep = (pages.c.run_id == run.id, pages.c.state == "held", pages.c.depth > run.budget.depth)
    freed = connection.execute(pages.update().where(*too_deep, pages.c.depth <= budget.depth).values(state="queued"))
    cleared = dict.fromkeys(("stop_reason", "stop_detail", "report", "profile", "finished_at"))
    queued = runs.c.queued + freed.rowcount
    connection.execute(this.values(state="collecting", budget=budget.model_dump(), queued=queued, **cleared))
    return True


def _run(row: AnyRow) -> Run:
    return Run(**row._mapping)
