"""A task's config versions, of which at most one is active."""

from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.requirement import Account, Requirement
from gleanwell.schemas.tasks import Task, Version
from gleanwell.schemas.validation import as_json, check_schema
from gleanwell.store.database import Database
from gleanwell.store.tables import tasks, versions
from gleanwell.store.tasks import CHANGE_TASK, lock_task

_OF_TASK = versions.c.task_id == bindparam("task")
_RETIRE = versions.update().where(_OF_TASK, versions.c.state == "active").values(state="retired")
_NEXT_NUMBER = select(func.coalesce(func.max(versions.c.number), 0) + 1).where(_OF_TASK).scalar_subquery()
_ADD_NEXT = versions.insert().values(number=_NEXT_NUMBER).returning(versions.c.id)


class Versions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        task_id: int,
        config: Config,
        *,
        author: str,
        requirement: Requirement | None = None,
        account: Account | None = None,
        note: str = "",
    ) -> Version:
        """A new draft. Without a requirement of its own, it takes the task's."""
        check_schema(data := as_json(config))
        with self._database.write() as connection:
            task = lock_task(connection, task_id)
            last = connection.scalar(select(func.max(versions.c.number)).where(versions.c.task_id == task_id))
            insert = versions.insert().values(
                task_id=task_id,
                number=(last or 0) + 1,
                state="draft",
                config=data,
                requirement=(requirement or task.requirement).model_dump(mode="json"),
                account=account and account.model_dump(mode="json"),
                author=author,
                note=note,
                parent_id=task.active_version_id,
                created_at=datetime.now(UTC),
            )
            return Version(**connection.execute(insert.returning(versions)).one()._mapping)

    def add_active(self, task: Task, config: Config, requirement: Requirement, author: str, note: str) -> None:
        """A checked config as the task's next version, in force at once. It is quick, since `apply` adds hundreds."""
        own: dict[str, object] = {
            "task_id": task.id,
            "config": as_json(config),
            "requirement": requirement.model_dump(mode="json"),
        }
        own |= {"state": "active", "author": author, "decided_by": author, "note": note}
        own |= {"parent_id": task.active_version_id, "created_at": datetime.now(UTC)}
        with self._database.write() as connection:
            connection.execute(_RETIRE, {"task": task.id})
            version_id = connection.scalar(_ADD_NEXT, own | {"task": task.id})
            in_force = {"active_version_id": version_id, "requirement": own["requirement"], "removed_at": None}
            connection.execute(CHANGE_TASK, in_force | {"task": task.id})

    def get(self, version_id: int) -> Version:
        if found := self._where(versions.c.id == version_id):
            return found[0]
        raise UsageError(f"Config version {version_id} no longer exists.", "`gleanwell history` shows the versions.")

    def numbered(self, task: Task, number: int) -> Version:
        if found := [version for version in self.of_task(task.id) if version.number == number]:
            return found[0]
        raise UsageError(f"`{task.name}` has no version {number}.", f"`gleanwell history {task.name}` shows them.")

    def active(self, task: Task) -> Version:
        if task.active_version_id is None:
            advice = "Approve a draft, or describe the task again with `gleanwell collect`."
            raise UsageError(f"`{task.name}` has no active config.", advice)
        return self.get(task.active_version_id)

    def of_task(self, task_id: int) -> list[Version]:
        """Oldest first."""
        return self._where(versions.c.task_id == task_id)

    def set_account(self, version_id: int, account: Account) -> None:
        with self._database.write() as connection:
            update = versions.update().where(versions.c.id == version_id)
            connection.execute(update.values(account=account.model_dump(mode="json")))

    def activate(self, version_id: int, by: str | None = None, *, rollback: bool = False) -> None:
        """Turns down a draft that has been replaced. Only a `rollback` may bring back a retired version."""
        with self._database.write() as connection:
            activate(connection, version_id, by, rollback=rollback)

    def reject(self, version_id: int, by: str | None = None) -> None:
        """Does nothing unless the version is a draft."""
        with self._database.write() as connection:
            update = versions.update().where(versions.c.id == version_id, versions.c.state == "draft")
            connection.execute(update.values(state="rejected", decided_by=by))

    def _where(self, *conditions: ColumnElement[bool]) -> list[Version]:
        with self._database.read() as connection:
            rows = connection.execute(select(versions).where(*conditions).order_by(versions.c.number))
            return [Version(**row._mapping) for row in rows]


def activate(connection: Connection, version_id: int, by: str | None, *, rollback: bool = False) -> None:
    this = versions.c.id == version_id
    task = lock_task(connection, connection.execute(select(versions.c.task_id).where(this)).scalar_one())
    version = connection.execute(select(versions).where(this)).one()
    if version.state != "active":
        newer = select(versions.c.id).where(
            versions.c.task_id == task.id, versions.c.number > version.number, versions.c.state != "rejected"
        )
        latest = version.parent_id == task.active_version_id and not connection.scalar(newer.limit(1))
        if not (version.state == "retired" if rollback else version.state == "draft" and latest):
            why = "was never active" if rollback else "was rejected or has since been replaced"
            advice = f"`gleanwell history {task.name}` shows the versions."
            raise UsageError(f"Version {version.number} of `{task.name}` {why}.", advice)
        connection.execute(versions.update().where(versions.c.id == task.active_version_id).values(state="retired"))
        connection.execute(versions.update().where(this).values(state="active", decided_by=by or version.author))
    changes = {"active_version_id": version_id, "requirement": version.requirement, "removed_at": None}
    connection.execute(tasks.update().where(tasks.c.id == task.id).values(changes))
