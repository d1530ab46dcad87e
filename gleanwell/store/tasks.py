"""Tasks and their blacklists."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, bindparam, select
from sqlalchemy.exc import IntegrityError

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.requirement import Ban, Requirement
from gleanwell.schemas.tasks import Schedule, Task, TaskOptions
from gleanwell.store.database import Database
from gleanwell.store.tables import bans, tasks

# A name becomes part of a DAG's id, a URL and a file name.
_NAME = re.compile(r"\w[\w.-]{0,99}")
CHANGE_TASK = tasks.update().where(tasks.c.id == bindparam("task"))
_CREATE = tasks.insert().returning(tasks)


class Tasks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(self, name: str, requirement: Requirement) -> Task:
        """A task with no version yet."""
        check_name(name)
        values = {
            "name": name,
            "requirement": requirement.model_dump(mode="json"),
            "options": TaskOptions().model_dump(mode="json"),
            "created_at": datetime.now(UTC),
        }
        try:
            with self._database.write() as connection:
                return Task(**connection.execute(_CREATE, values).one()._mapping)
        except IntegrityError:
            raise _taken(name) from None

    def find(self, name: str) -> Task | None:
        """Also a removed one, whose rows are kept."""
        return next(iter(self._where(tasks.c.name == name)), None)

    def named(self, name: str, *, removed: bool = False) -> Task:
        task = self.find(name)
        if task is None or (task.removed_at and not removed):
            state = "There is no task named" if task is None else "You removed the task"
            raise UsageError(f"{state} `{name}`.", "`gleanwell list` shows the tasks.")
        return task

    def get(self, task_id: int) -> Task:
        if found := self._where(tasks.c.id == task_id):
            return found[0]
        raise UsageError(f"Task {task_id} no longer exists.", "`gleanwell list` shows the tasks.")

    def all(self, *, removed: bool = False) -> list[Task]:
        return self._where() if removed else self._where(tasks.c.removed_at.is_(None))

    def rename(self, task_id: int, name: str, author: str | None = None) -> None:
        check_name(name)
        try:
            self._change(task_id, name=name, changed_by=author)
        except IntegrityError:
            raise _taken(name) from None

    def set_schedule(self, task_id: int, schedule: Schedule | None, author: str | None = None) -> None:
        self._change(task_id, schedule=schedule and schedule.model_dump(mode="json"), changed_by=author)

    def set_options(self, task_id: int, options: TaskOptions, author: str | None = None) -> None:
        self._change(task_id, options=options.model_dump(mode="json"), changed_by=author)

    def change_options(self, task_id: int, author: str | None, **changes: object) -> None:
        """The other options stay as they are now, whoever has changed them meanwhile."""
        with self._database.write() as connection:
            options = lock_task(connection, task_id).options.model_copy(update=changes).model_dump(mode="json")
            connection.execute(tasks.update().where(tasks.c.id == task_id).values(options=options, changed_by=author))

    def set_baseline(self, task_id: int, run_id: int) -> None:
        self._change(task_id, baseline_run_id=run_id)

    def remove(self, task_id: int, author: str | None = None) -> None:
        """Hide the task and keep its rows. Activating a version brings it back."""
        self._change(task_id, removed_at=datetime.now(UTC), schedule=None, changed_by=author)

    def blacklist(self, task_id: int) -> list[Ban]:
        query = select(*(bans.c[name] for name in Ban.model_fields)).where(bans.c.task_id == task_id)
        with self._database.read() as connection:
            return [Ban(**row._mapping) for row in connection.execute(query.order_by(bans.c.id))]

    def ban(self, task_id: int, entries: Iterable[Ban]) -> None:
        """Add to the blacklist, which only grows."""
        have = {(ban.slot, ban.fingerprint, ban.structure) for ban in self.blacklist(task_id)}
        fresh = {(ban.slot, ban.fingerprint, ban.structure): ban for ban in entries}
        if rows := [{"task_id": task_id, **ban.model_dump()} for key, ban in fresh.items() if key not in have]:
            with self._database.write() as connection:
                connection.execute(bans.insert(), rows)

    def _where(self, *conditions: ColumnElement[bool]) -> list[Task]:
        with self._database.read() as connection:
            rows = connection.execute(select(tasks).where(*conditions).order_by(tasks.c.name))
            return [Task(**row._mapping) for row in rows]

    def _change(self, task_id: int, **values: object) -> None:
        with self._database.write() as connection:
            connection.execute(CHANGE_TASK, values | {"task": task_id})


def lock_task(connection: Connection, task_id: int) -> Task:
    """The task, which no other transaction can change until this one ends."""
    row = connection.execute(select(tasks).where(tasks.c.id == task_id).with_for_update()).first()
    if row is None:
        raise UsageError(f"Task {task_id} was purged meanwhile.", "`gleanwell list` shows the tasks.")
    return Task(**row._mapping)


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name) or ".." in name:
        raise UsageError(f"`{name}` cannot name a task.", "Use up to 100 letters, digits, `_`, `-` and `.`.")


def _taken(name: str) -> UsageError:
    advice = f"Choose another name, or free this one with `gleanwell remove {name} --purge`."
    return UsageError(f"There is already a task named `{name}`.", advice)
