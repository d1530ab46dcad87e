"""The last state of each of a task's alerts, so that one goes out only when its state changes."""

from datetime import UTC, datetime

from sqlalchemy import select

from gleanwell.store.database import Database
from gleanwell.store.tables import alerts


class Alerts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def states(self, task_id: int) -> dict[str, str]:
        query = select(alerts.c.name, alerts.c.state).where(alerts.c.task_id == task_id)
        with self._database.read() as connection:
            return {row.name: row.state for row in connection.execute(query)}

    def set(self, task_id: int, name: str, state: str) -> None:
        facts = {"state": state, "changed_at": datetime.now(UTC)}
        insert = self._database.insert(alerts).values(task_id=task_id, name=name, **facts)
        with self._database.write() as connection:
            connection.execute(insert.on_conflict_do_update(index_elements=["task_id", "name"], set_=facts))
