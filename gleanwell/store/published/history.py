"""Published rows across runs: the current ones, all ever seen, the changes, and those of an earlier day."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, and_, func, or_, select

from gleanwell.schemas.base import Row
from gleanwell.schemas.sinks import CHANGE_VIEWS, PREVIOUS, View
from gleanwell.store.database import AnyRow, Database, chunks
from gleanwell.store.encoding import loads
from gleanwell.store.tables import known, revisions, runs

_PRESENT = ("new", "changed", "amended")
_TOLD = {"changes": ("new", "changed", "removed"), "new": ("new",)}
_KNOWN = and_(known.c.task_id == revisions.c.task_id, known.c.key == revisions.c.key)
_CHANGED_RUN = func.coalesce(revisions.c.since_run, revisions.c.run_id)
# The revision that a changed one replaced.
EARLIER = revisions.alias("earlier")
REPLACED = and_(
    revisions.c.change == "changed",
    EARLIER.c.task_id == revisions.c.task_id,
    EARLIER.c.key == revisions.c.key,
    EARLIER.c.until_run == revisions.c.run_id,
)


class History:
    def __init__(self, database: Database) -> None:
        self._database = database

    def rows(self, task_id: int, view: View = "current", run_id: int | None = None) -> Iterator[Row]:
        """The rows as they stood after a published run, or the last. The `changes` are those of that run."""
        run_id = run_id or self.run_at(task_id)
        if run_id is None:
            return iter(())
        if view in CHANGE_VIEWS:
            told = revisions.c.change.in_(_TOLD[view])
            return self._stream(task_id, "changes", run_id, revisions.c.run_id == run_id, told)
        present = [revisions.c.change.in_(_PRESENT)] if view == "current" else []
        return self._stream(task_id, view, run_id, *_standing(task_id, run_id), *present)

    def changes(self, task_id: int, after: int | None, until: int, view: View = "changes") -> Iterator[Row]:
        """Every change of the runs after one and up to another, oldest first."""
        ours, span = revisions.c.task_id == task_id, (revisions.c.run_id + 0).between((after or 0) + 1, until)
        return self._stream(task_id, "changes", until, ours, span, revisions.c.change.in_(_TOLD[view]))

    def of_keys(self, task_id: int, keys: Sequence[str]) -> Iterator[Row]:
        """Every change of these rows, oldest first."""
        theirs = select(EARLIER.c.id).where(EARLIER.c.task_id == task_id, EARLIER.c.key.in_(keys)).correlate(None)
        return self._stream(task_id, "changes", 0, revisions.c.id.in_(theirs), revisions.c.change.in_(_TOLD["changes"]))

    def current_texts(self, task_id: int, run_id: int) -> Iterator[AnyRow]:
        """Of each current row: its revision, its JSON, and the runs in which it was first seen and last changed."""
        query = select(revisions.c.id, revisions.c.data, known.c.first_run, _CHANGED_RUN).outerjoin(known, _KNOWN)
        query = query.where(*_standing(task_id, run_id), revisions.c.change.in_(_PRESENT))
        return self._database.stream(query, revisions.c.id)

    def revised(self, task_id: int, run_id: int, ids: Sequence[int]) -> list[Row]:
        """The rows of these revisions, in the order given."""
        rows = (
            row
            for some in chunks(sorted(ids))
            for row in self._stream(task_id, "current", run_id, revisions.c.id.in_(some))
        )
        found = dict(zip(sorted(ids), rows, strict=True))
        return [found[each] for each in ids]

    def keys(self, task_id: int) -> Iterator[str]:
        """Of every row that the task has ever published."""
        query = select(known.c.key).where(known.c.task_id == task_id)
        return (key for (key,) in self._database.stream(query, known.c.key))

    def run_at(self, task_id: int, moment: datetime | None = None, before: int | None = None) -> int | None:
        """The last published run that had seen the site by that moment, and came before that run."""
        query = select(func.max(runs.c.id)).where(runs.c.task_id == task_id, runs.c.state == "published")
        query = query.where(runs.c.observed_at <= moment) if moment else query
        with self._database.read() as connection:
            found: int | None = connection.scalar(query.where(runs.c.id < before) if before else query)
        return found

    def count(self, task_id: int) -> int:
        """How many rows are current."""
        query = select(func.count()).where(known.c.task_id == task_id, known.c.gone_run.is_(None))
        with self._database.read() as connection:
            return connection.execute(query).scalar_one()

    def knows(self, task_id: int, teasers: Collection[str]) -> bool:
        """Whether each of these first-stage records belongs to a published row."""
        wanted = list(set(teasers))
        query = select(func.count(known.c.teaser.distinct())).where(
            known.c.task_id == task_id, known.c.teaser.is_not(None), known.c.gone_run.is_(None)
        )
        with self._database.read() as connection:
            return all(connection.scalar(query.where(known.c.teaser.in_(c))) == len(c) for c in chunks(wanted))

    def _stream(self, task_id: int, view: View, as_of: int, *conditions: ColumnElement[bool]) -> Iterator[Row]:
        published = select(runs.c.id, runs.c.observed_at).where(runs.c.task_id == task_id, runs.c.state == "published")
        with self._database.read() as connection:
            when = {run: moment.isoformat(timespec="seconds") for run, moment in connection.execute(published)}
        query = select(
            *(revisions.c[name] for name in ("id", "key", "run_id", "change", "data")),
            *(known.c[name] for name in ("first_run", "last_run", "changed_run")),
            _CHANGED_RUN,
        ).outerjoin(known, _KNOWN)
        if view == "changes":
            query = query.add_columns(EARLIER.c.data.label("before")).outerjoin(EARLIER, REPLACED)
        entries = self._database.stream(query.where(*conditions), revisions.c.id)
        return (_change(entry, when) if view == "changes" else _row(entry, view, as_of, when) for entry in entries)


def previous_values(before: Row, now: Row) -> Row:
    """The earlier values of the columns that both have, and in which they differ."""
    return {name: value for name, value in before.items() if name[0] != "_" and now.get(name, value) != value}


def _standing(task_id: int, run_id: int) -> list[ColumnElement[bool]]:
    # The sum keeps SQLite from choosing the index by run, which would need a sort for every chunk.
    begun = revisions.c.run_id + 0 <= run_id
    return [revisions.c.task_id == task_id, begun, or_(revisions.c.until_run.is_(None), revisions.c.until_run > run_id)]


def _change(entry: AnyRow, when: dict[int, str]) -> Row:
    row: dict[str, Any] = loads(entry.data)
    row |= {"_key": entry.key, "_change": entry.change, "_run": entry.run_id, "_changed_at": when.get(entry.run_id)}
    if entry.change == "changed":
        row[PREVIOUS] = previous_values(loads(entry.before or "{}"), row)
    return row


def _row(entry: AnyRow, view: View, as_of: int, when: dict[int, str]) -> Row:
    _, key, run_id, change, data, first_run, last_run, changed_run, since_run = entry
    row: Row = loads(data)
    row["_key"] = key
    row["_first_seen"] = when.get(first_run)
    row["_changed_at"] = when.get(since_run if change in _PRESENT else min(run_id, changed_run))
    if view == "all":
        if last_run > as_of:
            # Only the latest sighting is kept, so an earlier one is told from when the row was current.
            last_run = as_of if change in _PRESENT else max(run for run in when if run < run_id)
        row |= {"_last_seen": when.get(last_run), "_removed_at": when.get(run_id) if change == "removed" else None}
    return row
