"""Publishes a run in one transaction: the rows' history, the task's pointer and the deliveries move together."""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime

from sqlalchemy import Connection, and_, bindparam, case, func, literal, null, or_, select

from gleanwell.schemas import base
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.runs import Fate, Run
from gleanwell.schemas.tasks import Task
from gleanwell.store.crawl.removals import MOST_READINGS
from gleanwell.store.database import CHUNK, AnyRow, Database, chunks
from gleanwell.store.encoding import dumps, loads
from gleanwell.store.pages import FAILED
from gleanwell.store.published.deliveries import queue_deliveries
from gleanwell.store.published.history import EARLIER, REPLACED, previous_values
from gleanwell.store.rows import content_digest, current_rows
from gleanwell.store.runs import count, read_run
from gleanwell.store.tables import harvests, known, pages, revisions, runs, staged, tasks, versions
from gleanwell.store.tasks import lock_task
from gleanwell.store.versions import activate

FateOf = Callable[[base.Row], Fate]


def publish(database: Database, run_id: int, fate: FateOf | None, accepted_by: str | None) -> None:
    """Without a `fate`, the run was not complete, and rows that it did not see stay. Publishing twice does nothing."""
    with database.write() as connection:
        task = lock_task(connection, read_run(connection, run_id).task_id)
        run = read_run(connection, run_id)
        if run.state == "published":
            return
        _check(connection, task, run, accepted_by)
        if connection.scalar(select(versions.c.state).where(versions.c.id == run.version_id)) != "retired":
            activate(connection, run.version_id, accepted_by)
        counts = _Publication(database, connection, task, run).record(fate)
        count(database, connection, run_id, counts, replace=True)
        facts = {"state": "published", "published_at": datetime.now(UTC), "accepted_by": accepted_by}
        connection.execute(runs.update().where(runs.c.id == run_id).values(facts))
        connection.execute(tasks.update().where(tasks.c.id == task.id).values(published_run_id=run_id))
        queue_deliveries(connection, task, run_id)
        its_pages = select(pages.c.id).where(pages.c.run_id == run_id, pages.c.state == "done")
        connection.execute(harvests.delete().where(harvests.c.page_id.in_(its_pages)))


def _check(connection: Connection, task: Task, run: Run, accepted_by: str | None) -> None:
    if run.kind == "sample" or run.pruned:
        why = "was pruned" if run.pruned else "is a sample"
        raise UsageError(
            f"Run {run.id} {why}, and cannot be published.", f"Start one with `gleanwell run {task.name}`."
        )
    if run.state != "passed" and not (accepted_by and run.state == "failed"):
        raise Refusal(f"Run {run.id} has not passed the gate.", f"See `gleanwell report {task.name}`.")
    if task.removed_at and task.active_version_id == run.version_id:
        raise Refusal(f"`{task.name}` was removed while run {run.id} was under way.", "Describe it again to revive it.")
    if task.published_run_id is not None:
        last = read_run(connection, task.published_run_id)
        if run.id < last.id or run.observed_at < last.observed_at:
            cause = f"Run {run.id} saw the site before run {last.id}, which is published, so it cannot replace it."
            raise Refusal(cause, f"Start a new one with `gleanwell run {task.name}`.")


class _Publication:
    def __init__(self, database: Database, connection: Connection, task: Task, run: Run) -> None:
        self._database, self._connection, self._task, self._run = database, connection, task, run
        self._counts = Counter({f"rows_{what}": 0 for what in ("new", "changed", "removed", "lapsed", "unseen")})
        self._staged = staged.c.run_id == run.id
        self._known = known.c.task_id == task.id
        self._current = current_rows(task.id)
        if run.report and run.report.failed_sources:
            self._staged &= staged.c.source_name.not_in(run.report.failed_sources)

    def record(self, fate: FateOf | None) -> Counter[str]:
        has_past = self._task.published_run_id is not None
        if has_past:
            self._fill_marked_rows()
        self._add_revisions()
        self._update_known()
        if has_past:
            self._settle_unseen(fate)
            fresh = revisions.alias("fresh")
            replaced = revisions.update().where(
                revisions.c.task_id == self._task.id,
                revisions.c.key.in_(select(fresh.c.key).where(fresh.c.run_id == self._run.id)),
                revisions.c.run_id != self._run.id,
                revisions.c.until_run.is_(None),
            )
            self._connection.execute(replaced.values(until_run=self._run.id))
            self._mark_amended()
        changes = select(revisions.c.change, func.count()).where(revisions.c.run_id == self._run.id)
        for change, number in self._connection.execute(changes.group_by(revisions.c.change)):
            self._counts[f"rows_{change}"] = number
        return self._counts

    def _mark_amended(self) -> None:
        """A row that differs only by columns that the config has gained or lost has not changed."""
        since = func.coalesce(EARLIER.c.since_run, EARLIER.c.run_id).label("since")
        query = select(revisions.c.id, revisions.c.data, EARLIER.c.data.label("before"), since).join(EARLIER, REPLACED)
        query, after = query.where(revisions.c.run_id == self._run.id).order_by(revisions.c.id).limit(CHUNK), 0
        amend = revisions.update().where(revisions.c.id == bindparam("revision")).values(change="amended")
        while rows := self._connection.execute(query.where(revisions.c.id > after)).all():
            if same := [row for row in rows if not previous_values(loads(row.before), loads(row.data))]:
                self._connection.execute(amend, [{"revision": row.id, "since_run": row.since} for row in same])
            after = rows[-1].id

    def _fill_marked_rows(self) -> None:
        """A page that failed does not blank what is known. Its row is found by key or, failing that, by the page."""
        marked = select(staged.c.position, staged.c.key, staged.c.source, staged.c.data)
        for rows in chunks(self._connection.execute(marked.where(self._staged, staged.c.marked)).all()):
            same_key = self._current.where(known.c.key.in_([row.key for row in rows]))
            by_key = {old.key: old for old in self._connection.execute(same_key)}
            by_page = self._unseen_by_page([row.source for row in rows if row.key not in by_key])
            for row in rows:
                olds = [by_key[row.key]] if row.key in by_key else by_page.pop(row.source, [])
                if olds:
                    self._fill(row, olds[0])

    def _unseen_by_page(self, sources: list[str]) -> dict[str, list[AnyRow]]:
        failed = select(pages.c.url).where(pages.c.run_id == self._run.id, FAILED, pages.c.url.in_(sources))
        seen = select(staged.c.key).where(self._staged, staged.c.key == known.c.key).exists()
        found: dict[str, list[AnyRow]] = {}
        if sources:
            for old in self._connection.execute(self._current.where(known.c.source.in_(failed), ~seen)):
                found.setdefault(old.source, []).append(old)
        return found

    def _fill(self, row: AnyRow, old: AnyRow) -> None:
        before = loads(old.data)
        values = {name: before.get(name) if value is None else value for name, value in loads(row.data).items()}
        update = staged.update().where(self._staged, staged.c.position == row.position)
        self._connection.execute(update.values(key=old.key, data=dumps(values), digest=content_digest(values)))

    def _add_revisions(self) -> None:
        is_new = or_(known.c.key.is_(None), known.c.gone_run.is_not(None))
        differing = (
            select(
                literal(self._task.id),
                staged.c.key,
                staged.c.run_id,
                case((is_new, "new"), else_="changed"),
                staged.c.data,
            )
            .outerjoin(known, and_(self._known, known.c.key == staged.c.key))
            .where(self._staged, or_(is_new, known.c.digest != staged.c.digest))
            .order_by(staged.c.position)
        )
        names = ["task_id", "key", "run_id", "change", "data"]
        self._connection.execute(revisions.insert().from_select(names, differing))

    def _update_known(self) -> None:
        runs_seen = [staged.c.run_id.label(name) for name in ("first_run", "last_run", "changed_run")]
        facts = [staged.c[name] for name in ("key", "digest", "source", "teaser")]
        seen = select(literal(self._task.id), *facts, *runs_seen).where(self._staged)
        insert = self._database.insert(known).from_select(["task_id", *(c.name for c in facts + runs_seen)], seen)
        unchanged = and_(known.c.digest == insert.excluded.digest, known.c.gone_run.is_(None))
        changes = {name: insert.excluded[name] for name in ("digest", "source", "teaser", "last_run")}
        changes |= {"changed_run": case((unchanged, known.c.changed_run), else_=self._run.id), "gone_run": null()}
        self._connection.execute(insert.on_conflict_do_update(index_elements=["task_id", "key"], set_=changes))

    def _settle_unseen(self, fate: FateOf | None) -> None:
        unseen = (self._known, known.c.gone_run.is_(None), known.c.last_run != self._run.id)
        if fate is not None:
            failed = set(self._connection.scalars(select(pages.c.url).where(pages.c.run_id == self._run.id, FAILED)))
            query = self._current.add_columns(known.c.missed_run, known.c.missed_times).where(*unseen)
            query, after = query.order_by(known.c.key).limit(CHUNK), ""
            while rows := self._connection.execute(query.where(known.c.key > after)).all():
                self._let_go([row for row in rows if row.source not in failed], fate)
                after = rows[-1].key
        self._counts["rows_unseen"] = self._connection.execute(select(func.count()).where(*unseen)).scalar_one()

    def _let_go(self, rows: list[AnyRow], fate: FateOf) -> None:
        fates = [(row, fate(loads(row.data))) for row in rows]
        gone = [(row, how) for row, how in fates if how == "lapsed" or (how == "removed" and self._is_confirmed(row))]
        if gone:
            ours = {"task_id": self._task.id, "run_id": self._run.id}
            last_words = [ours | {"key": row.key, "change": how, "data": row.data} for row, how in gone]
            self._connection.execute(revisions.insert(), last_words)
            update = known.update().where(self._known, known.c.key.in_([row.key for row, _ in gone]))
            self._connection.execute(update.values(gone_run=self._run.id))

    def _is_confirmed(self, row: AnyRow) -> bool:
        """A run from the archive cannot read again, and takes the word of the run that could."""
        if self._run.from_archive and not self._run.refetch:
            return True
        return bool(row.missed_run == self._run.id and row.missed_times >= MOST_READINGS)
