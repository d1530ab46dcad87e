"""Authoring jobs, with the progress that the pages show while someone waits."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Literal

from pydantic import JsonValue
from sqlalchemy import ColumnElement, select, text

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Job, JobState
from gleanwell.store.database import Database
from gleanwell.store.encoding import storable
from gleanwell.store.tables import jobs

# A form that is sent twice comes again within so many jobs.
_RESENT_WITHIN = 100


def draft_pages_id(job_id: int) -> int:
    """A draft's pages lie in the archive as a run's do, under a number that no run has."""
    return -job_id


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, kind: Literal["author", "repair"], name: str, arguments: Mapping[str, JsonValue], author: str
    ) -> tuple[Job, bool]:
        """The job, and whether it is new. Arguments with the `once` of an earlier job give that job."""
        now, once = datetime.now(UTC), arguments.get("once")
        insert = jobs.insert().values(kind=kind, name=name, arguments=dict(arguments), author=author, steps=[])
        with self._database.write() as connection:
            if connection.dialect.name == "postgresql":
                connection.execute(text(f"LOCK TABLE {jobs.fullname} IN SHARE ROW EXCLUSIVE MODE"))
            latest = select(jobs).where(jobs.c.author == author).order_by(jobs.c.id.desc()).limit(_RESENT_WITHIN)
            for row in connection.execute(latest).all() if once else ():
                if (row.kind, row.arguments.get("once")) == (kind, once):
                    return Job(**row._mapping), False
            insert = insert.values(state="queued", created_at=now, updated_at=now)
            return Job(**connection.execute(insert.returning(jobs)).one()._mapping), True

    def get(self, job_id: int) -> Job:
        if abs(job_id) < 2**31 and (found := self._where(jobs.c.id == job_id)):
            return found[0]
        raise UsageError(f"There is no draft {job_id}.", "Submit the description again.")

    def recent(self, name: str, limit: int = 50) -> list[Job]:
        """Newest first."""
        return self._where(jobs.c.name == name, limit=limit)

    def open(self, name: str | None = None) -> list[Job]:
        """All that nobody has decided on, newest first."""
        return self._where(jobs.c.state != "done", *([] if name is None else [jobs.c.name == name]))

    def move(self, job_id: int, before: tuple[JobState, ...], state: JobState) -> bool:
        """Whether the job was in one of those states. Of two who try at once, one gets True."""
        update = jobs.update().where(jobs.c.id == job_id, jobs.c.state.in_(before))
        with self._database.write() as connection:
            return bool(connection.execute(update.values(state=state, updated_at=datetime.now(UTC))).rowcount)

    def update(self, job_id: int, *, step: str | None = None, **changes: object) -> None:
        """Appends a step, and sets the columns that are given. With nothing, it shows that the job is alive."""
        this = jobs.c.id == job_id
        if isinstance(message := changes.get("message"), str):
            changes["message"] = storable(message)
        with self._database.write() as connection:
            if step is not None:
                earlier = connection.scalar(select(jobs.c.steps).where(this).with_for_update())
                changes["steps"] = [*(earlier or []), step]
            connection.execute(jobs.update().where(this).values(updated_at=datetime.now(UTC), **changes))

    def _where(self, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Job]:
        with self._database.read() as connection:
            rows = connection.execute(select(jobs).where(*conditions).order_by(jobs.c.id.desc()).limit(limit))
            return [Job(**row._mapping) for row in rows]
