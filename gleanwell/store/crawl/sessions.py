"""The session of a login, which the workers of one run share through its row."""

from sqlalchemy import select

from gleanwell.store.database import Database
from gleanwell.store.tables import runs


class RunSession:
    def __init__(self, database: Database, run_id: int) -> None:
        self._database, self._ours = database, runs.c.id == run_id

    def read(self) -> str | None:
        with self._database.read() as connection:
            text: str | None = connection.scalar(select(runs.c.session).where(self._ours))
        return text

    def swap(self, old: str | None, new: str | None) -> bool:
        update = runs.update().where(self._ours, runs.c.session.is_not_distinct_from(old))
        with self._database.write() as connection:
            return bool(connection.execute(update.values(session=new)).rowcount)
