"""A worker's side of the frontier. A page's new state, its items and its links commit together."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.frontier import Claim, Earlier, Lead, Result, Standing
from gleanwell.schemas.runs import Location, Progress, Run, StopReason
from gleanwell.store.archive import Archive
from gleanwell.store.crawl.leases import Lease, is_drained, living_workers
from gleanwell.store.database import AnyRow, chunks
from gleanwell.store.encoding import storable
from gleanwell.store.runs import count
from gleanwell.store.tables import harvests, pages, runs

_OF_RUN = pages.c.run_id == bindparam("run")
_LEAD = ("digest", "stage", "url", "method", "body", "content_type", "series", "number", "depth", "trail", "reread")
_PAST = ("digest", "segment", "start", "length", "etag", "modified", "outcome", "ending", "stamp")
# Earlier stages go first: their pages come one after another, and feed all the rest.
_NEXT = select(pages.c.id).where(_OF_RUN, pages.c.state == "queued").order_by(pages.c.stage, pages.c.id)
_CLAIM = (
    pages.update()
    .where(pages.c.id.in_(_NEXT.limit(bindparam("wanted")).scalar_subquery()))
    .values(state="leased", worker=bindparam("me"))
    .returning(pages.c.id, *(pages.c[name] for name in _LEAD), pages.c.stamp)
)
_LEASED = select(func.count()).where(_OF_RUN, pages.c.state == "leased")
_FINISH = pages.update().where(pages.c.id == bindparam("page"))
_TALLY = runs.update().where(runs.c.id == bindparam("run"))
_EARLIER = select(*(pages.c[name] for name in _PAST)).where(
    _OF_RUN, pages.c.digest.in_(bindparam("digests", expanding=True)), pages.c.segment.is_not(None)
)


class Frontier:
    def __init__(
        self, lease: Lease, archive: Archive, run: Run, earlier_run: int | None, counted: Sequence[int]
    ) -> None:
        """Claims come with their page in `earlier_run`. Progress counts the records of the `counted` stages."""
        self._counted = counted
        self._lease, self._archive, self._run, self._earlier_run = lease, archive, run, earlier_run
        self._database = lease.database
        insert = self._database.insert(pages).on_conflict_do_nothing(index_elements=["run_id", "digest"])
        self._add = insert.execution_options(preserve_rowcount=True)

    def seed(self, leads: Sequence[Lead]) -> None:
        """Does nothing for a run that has begun."""
        with self._lease.commit() as (connection, run):
            if not connection.scalar(select(pages.c.id).where(_OF_RUN).limit(1), {"run": self._run.id}):
                connection.execute(_TALLY, {"run": self._run.id, "queued": run.queued + self._queue(connection, leads)})

    def exchange(self, results: Sequence[Result], counts: Mapping[str, int], wanted: int, seconds: float) -> Standing:
        """Commit results, and claim up to `wanted` more pages. `seconds` is how long the run has collected."""
        facts = self._archived(results)
        with self._lease.commit() as (connection, run):
            added = self._store(connection, results, facts)
            count(self._database, connection, self._run.id, counts)
            done = run.pages + len(results)
            queued = run.queued + added - sum(result.id is not None for result in results)
            records = run.records + sum(result.records for result in results if result.lead.stage in self._counted)
            tally = {"pages": done, "queued": queued, "records": records, "seconds": max(seconds, run.seconds)}
            collecting = run.state == "collecting"
            if collecting:
                connection.execute(_TALLY, {"run": self._run.id, **tally})
            stop = run.stop_reason
            claims: list[Claim] = []
            if collecting and not stop and wanted:
                claims, stop = self._claim(connection, wanted, done, queued, seconds)
            if not claims and not results:
                living_workers(self._database, connection, self._run.id)
            drained = not claims and is_drained(connection, self._run.id, stop)
        return Standing(claims, Progress(done, done + queued, records), run.reach, stop, drained, collecting)

    def halt(self, reason: StopReason, detail: str) -> None:
        """Let no worker claim more. The first reason stands."""
        with self._lease.commit() as (connection, _):
            self._halt(connection, reason, detail)

    def give_back(self, claims: Sequence[Claim]) -> None:
        with self._lease.commit() as (connection, _):
            connection.execute(_FINISH, [{"page": claim.id, "state": "queued", "worker": None} for claim in claims])

    def earlier(self, digest: str) -> Earlier | None:
        with self._database.read() as connection:
            return self._look_back(connection, [digest]).get(digest)

    def _archived(self, results: Sequence[Result]) -> list[dict[str, Any]]:
        """Writes the documents to the archive, and gives the facts of each page with its place there."""
        documents = [result.document for result in results if result.document]
        locations = iter(self._archive.write(self._run.id, self._lease.worker, documents))
        return [_facts(result, next(locations) if result.document else None) for result in results]

    def _halt(self, connection: Connection, reason: StopReason, detail: str) -> StopReason:
        unstopped = _TALLY.where(runs.c.stop_reason.is_(None))
        connection.execute(unstopped, {"run": self._run.id, "stop_reason": reason, "stop_detail": storable(detail)})
        return reason

    def _store(self, connection: Connection, results: Sequence[Result], facts: list[dict[str, Any]]) -> int:
        """Gives how many pages were queued."""
        claimed, items = [], []
        for result, fact in zip(results, facts, strict=True):
            if (page := result.id) is None:
                row = self._row(result.lead, datetime.now(UTC)) | fact
                page = connection.scalar(self._add.values(row).returning(pages.c.id))
            else:
                claimed.append(fact | {"page": page})
            if page is not None and result.parcels:
                items.append({"page_id": page, "items": "\n".join(result.parcels)})
        if claimed:
            connection.execute(_FINISH, claimed)
        if items:
            connection.execute(harvests.insert(), items)
        return self._queue(connection, [lead for result in results for lead in result.leads])

    def _queue(self, connection: Connection, leads: Sequence[Lead]) -> int:
        now = datetime.now(UTC)
        queued, start = 0, 0
        # In runs of the same state, so that ids keep the order in which the pages were found.
        for end in range(1, len(leads) + 1):
            if end == len(leads) or leads[end].held != leads[start].held:
                added = connection.execute(self._add, [self._row(lead, now) for lead in leads[start:end]]).rowcount
                queued += 0 if leads[start].held else added
                start = end
        return queued

    def _row(self, lead: Lead, now: datetime) -> dict[str, Any]:
        request = lead.request
        return {
            "run_id": self._run.id,
            "digest": lead.digest,
            "stage": lead.stage,
            "url": storable(request.url),
            "method": request.method,
            "body": request.body,
            "content_type": request.content_type,
            "series": lead.series,
            "number": lead.number,
            "depth": lead.depth,
            "trail": lead.trail,
            "reread": lead.reread,
            "stamp": storable(lead.stamp),
            "state": "held" if lead.held else "queued",
            "queued_at": now,
        }

    def _claim(
        self, connection: Connection, wanted: int, done: int, queued: int, seconds: float
    ) -> tuple[list[Claim], StopReason | None]:
        budget, run = self._run.budget, {"run": self._run.id}
        if queued and done >= budget.pages:
            return [], self._halt(connection, "page_budget", f"The budget of {budget.pages:,} pages is used up.")
        if queued and seconds >= budget.seconds:
            return [], self._halt(connection, "time_budget", f"The budget of {budget.seconds:,} seconds is used up.")
        if done + queued > budget.pages:
            wanted = min(wanted, budget.pages - done - connection.execute(_LEASED, run).scalar_one())
        rows = connection.execute(_CLAIM, run | {"wanted": max(wanted, 0), "me": self._lease.worker}).all()
        earlier = self._look_back(connection, [row.digest for row in rows])
        return [Claim(row.id, _lead(row), earlier.get(row.digest)) for row in rows], None

    def _look_back(self, connection: Connection, digests: list[str]) -> dict[str, Earlier]:
        if self._earlier_run is None:
            return {}
        return {
            digest: Earlier(Location(segment, start, length), *rest)
            for chunk in chunks(digests)
            for digest, segment, start, length, *rest in connection.execute(
                _EARLIER, {"run": self._earlier_run, "digests": chunk}
            )
        }


def _lead(row: AnyRow) -> Lead:
    _, digest, stage, url, method, body, content_type, series, number, depth, trail, reread, stamp = row
    request = Request(url, method, body, content_type)
    return Lead(digest, stage, request, series, number, depth, trail, False, reread, stamp)


def _facts(result: Result, location: Location | None) -> dict[str, Any]:
    segment, start, length = location or (None, None, None)
    return {
        "state": "done",
        "worker": None,
        "trail": None,
        "outcome": result.outcome,
        "error": storable(result.error),
        "tries": ", ".join(result.tries) if result.tries[1:] or result.tries == ["304"] else None,
        **_reply_facts(result),
        "records": result.records,
        "repeats": result.repeats,
        "adverts": result.adverts,
        "kept": result.kept,
        "total": result.total,
        "ending": result.ending,
        "segment": segment,
        "start": start,
        "length": length,
    }


def _reply_facts(result: Result) -> dict[str, Any]:
    if (document := result.document) is None:
        return {"fetched_at": datetime.now(UTC), "status": None, "final_url": None, "etag": None, "modified": None}
    redirected = document.url != result.lead.request.url
    revalidates = not redirected and result.outcome == "ok"
    return {
        "fetched_at": document.fetched_at,
        "status": document.status,
        "final_url": storable(document.url) if redirected else None,
        "etag": storable(document.headers.get("etag")) if revalidates else None,
        "modified": _settled_modification(document) if revalidates else None,
    }


def _settled_modification(document: Document) -> str | None:
    """Last-Modified, unless the page was served in that very second and could have changed again within it."""
    if (modified := document.headers.get("last-modified")) is None:
        return None
    try:
        settled = parsedate_to_datetime(modified) < parsedate_to_datetime(document.headers.get("date", ""))
    except (ValueError, TypeError, OverflowError):
        return None
    return storable(modified) if settled else None
