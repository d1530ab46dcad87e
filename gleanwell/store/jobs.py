"""Authoring jobs, with the progress that the pages show while someone waits."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal

from pydantic import JsonValue
from sqlalchemy import select

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Job, JobState
from gleanwell.store.database import Database
from gleanwell.store.encoding import storable
from gleanwell.store.tables import jobs


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, kind: Literal["author", "repair"], name: str, arguments: Mapping[str, JsonValue], author: str
    ) -> Job:
        now = datetime.now(UTC)
        insert = jobs.insert().values(kind=kind, name=name, arguments=dict(arguments), author=author, steps=[])
        with self._database.write() as connection:
            insert = insert.values(state="queued", created_at=now, updated_at=now)
            return Job(**connection.execute(insert.returning(jobs)).one()._mapping)

    def get(self, job_id: int) -> Job:
        with self._database.read() as connection:
            row = connection.execute(select(jobs).where(jobs.c.id == job_id)).first()
        if row is None:
            raise UsageError(f"There is no job {job_id}.", "Submit the description again.")
        return Job(**row._mapping)

    def recent(self, name: str | None = None, limit: int = 50) -> list[Job]:
        """Newest first."""
        query = select(jobs).order_by(jobs.c.id.desc()).limit(limit)
        with self._database.read() as connection:
            rows = connection.execute(query if name is None else query.where(jobs.c.name == name))
            return [Job(**row._mapping) for row in rows]

    def update(
        self,
        job_id: int,
        *,
        step: str | None = None,
        state: JobState | None = None,
        message: str | None = None,
        name: str | None = None,
        version_id: int | None = None,
        run_id: int | None = None,
    ) -> None:
        """Append a step, and set what is given."""
        given = {"state": state, "message": storable(message), "name": name, "version_id": version_id, "run_id": run_id}
        changes: dict[str, object] = {column: value for column, value in given.items() if value is not None}
        this = jobs.c.id == job_id
        with self._database.write() as connection:
            if step is not None:
                changes["steps"] = [
                    *(connection.scalar(select(jobs.c.steps).where(this).with_for_update()) or []),
                    step,
                ]
            connection.execute(jobs.update().where(this).values(updated_at=datetime.now(UTC), **changes))
