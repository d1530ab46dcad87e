"""What the leading worker does to a drained run: release held pages, read a series again, or close the run."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, and_, exists, func, or_, select

from gleanwell.schemas.runs import Ending, Stop
from gleanwell.store.crawl.leases import Lease
from gleanwell.store.database import AnyRow, chunks
from gleanwell.store.encoding import storable
from gleanwell.store.runs import count
from gleanwell.store.tables import harvests, pages, runs

_SERIES = func.coalesce(pages.c.series, pages.c.digest)
_UNREAD = dict.fromkeys(("fetched_at", "outcome", "status", "error", "tries", "final_url", "ending", "segment"))


class RunControl:
    def __init__(self, lease: Lease) -> None:
        self._lease = lease
        self._ours = pages.c.run_id == lease.run_id
        self._run = runs.update().where(runs.c.id == lease.run_id)

    def release(self, ids: Sequence[int], reach: int | None = None) -> None:
        """Queue these held pages, and let series go on to page number `reach`."""
        with self._lease.commit() as (connection, run):
            held = pages.update().where(pages.c.state == "held").values(state="queued")
            freed = sum(connection.execute(held.where(pages.c.id.in_(chunk))).rowcount for chunk in chunks(ids))
            connection.execute(self._run.values(queued=run.queued + freed, reach=reach or run.reach))

    def reread_shifted(self, stages: Sequence[int]) -> int:
        """Queue anew, once, each series whose stated total changed or was not reached. Gives how many there were."""
        fresh, stated = func.sum(pages.c.records - pages.c.repeats), func.max(pages.c.total)
        natural_end = pages.c.ending.in_(("no_next", "last_page", "empty", "repeat", "not_found"))
        query = (
            select(_SERIES)
            .where(self._ours, pages.c.state == "done", pages.c.stage.in_(stages), ~pages.c.reread)
            .group_by(_SERIES)
            .having(
                func.count().filter(pages.c.records > 0) > 1,
                or_(stated != func.min(pages.c.total), and_(fresh < stated, func.count().filter(natural_end) > 0)),
            )
        )
        with self._lease.commit() as (connection, run):
            shifted = list(connection.scalars(query))
            self._requeue(connection, run, shifted)
        return len(shifted)

    def reread(self, lists: Sequence[int], leaves: Sequence[int], urls: Collection[str]) -> None:
        """Queue anew every series of the `lists` stages. Of the `leaves` stages, whose pages lead nowhere, only the
        series with several pages and those at the `urls` are."""
        query = (
            select(_SERIES, func.min(pages.c.stage), func.count(), func.min(pages.c.url))
            .where(self._ours, pages.c.state == "done", pages.c.number > 0, pages.c.stage.in_([*lists, *leaves]))
            .group_by(_SERIES)
        )
        with self._lease.commit() as (connection, run):
            found = connection.execute(query)
            chosen = [series for series, stage, size, url in found if stage in lists or size > 1 or url in urls]
            self._requeue(connection, run, chosen)
            connection.execute(self._run.values(rereadings=func.coalesce(runs.c.rereadings, 0) + 1))

    def end_series(self, stages: Sequence[int], unread: Ending | None) -> None:
        """Give an ending to each last page that led on to a page which was left `unread`, or was met elsewhere."""
        later = pages.alias("later")

        def has_next(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
            same_series = (later.c.run_id == pages.c.run_id, later.c.series == _SERIES)
            return exists().where(*same_series, later.c.number == pages.c.number + 1, *conditions)

        open_ended = pages.update().where(
            self._ours, pages.c.state == "done", pages.c.stage.in_(stages), pages.c.ending.is_(None), pages.c.number > 0
        )
        with self._lease.commit() as (connection, _):
            connection.execute(open_ended.where(~has_next()).values(ending="met_before"))
            if unread:
                connection.execute(open_ended.where(has_next(later.c.state == "held")).values(ending=unread))

    def endings(self, stages: Sequence[int]) -> set[Ending]:
        query = select(pages.c.ending).where(self._ours, pages.c.state == "done", pages.c.stage.in_(stages))
        with self._lease.database.read() as connection:
            return set(connection.scalars(query.where(pages.c.ending.is_not(None)).distinct()))

    def close(self, stop: Stop, source_stops: Mapping[str, Stop], rows: int, counts: dict[str, int]) -> None:
        reason, detail = stop
        with self._lease.commit() as (connection, _):
            adverts = select(pages.c.stage, func.sum(pages.c.adverts)).where(self._ours, pages.c.adverts > 0)
            counts = counts | {f"adverts:{at}": int(n) for at, n in connection.execute(adverts.group_by(pages.c.stage))}
            count(self._lease.database, connection, self._lease.run_id, counts, replace=True)
            facts = {"stop_reason": reason, "stop_detail": storable(detail), "finished_at": datetime.now(UTC)}
            stops = {name: (why, storable(words)) for name, (why, words) in source_stops.items()} or None
            ended = self._run.values(state="collected", rows=rows, source_stops=stops, session=None, **facts)
            connection.execute(ended)

    def _requeue(self, connection: Connection, run: AnyRow, series: Sequence[str]) -> None:
        dropped = sum(self._reset(connection, each) for each in series)
        connection.execute(self._run.values(queued=run.queued + len(series), pages=run.pages - dropped))
        count(self._lease.database, connection, self._lease.run_id, {"rereads": len(series)} if series else {})

    def _reset(self, connection: Connection, series: str) -> int:
        first, later = and_(self._ours, pages.c.digest == series), and_(self._ours, pages.c.series == series)
        for part in (first, later):
            connection.execute(harvests.delete().where(harvests.c.page_id.in_(select(pages.c.id).where(part))))
        connection.execute(pages.update().where(first).values(state="queued", reread=True, **_UNREAD))
        return 1 + connection.execute(pages.delete().where(later)).rowcount
