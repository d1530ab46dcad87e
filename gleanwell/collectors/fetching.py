"""Gets the documents for a claimed page: from memory, an earlier run's archive, the site or the browser."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, cast, get_args

from gleanwell.collectors.chain import Chain
from gleanwell.collectors.reader import Reader
from gleanwell.collectors.results import Results
from gleanwell.collectors.sampling import SAMPLE_PAGES
from gleanwell.schemas.config import InteractiveStage, SearchStage
from gleanwell.schemas.documents import Document, Request, Visit, VisitEnding
from gleanwell.schemas.frontier import Claim, Earlier, Result
from gleanwell.schemas.runs import Run
from gleanwell.store import Store
from gleanwell.store.crawl.frontier import Frontier
from gleanwell.store.database import StoreError
from gleanwell.web.client import Client
from gleanwell.web.outcomes import FetchFailure
from gleanwell.web.replies import has_closing

if TYPE_CHECKING:
    from gleanwell.web.browser import Browser

# All the states of a visit are in memory at once, so an endless feed has to be cut off well before the page budget.
MOST_STATES = 2000
ERROR_PAGE_ATTEMPTS = 3
# Sites forget to update a `lastmod`, so a page is fetched anew when its copy is this old.
TRUST_STAMP = timedelta(days=7)
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d")


class Fetcher:
    def __init__(
        self,
        store: Store,
        run: Run,
        chain: Chain,
        results: Results,
        frontier: Frontier,
        client: Client,
        preloaded: Mapping[Request, Document],
    ) -> None:
        self._store, self._run, self._chain = store, run, chain
        self._results, self._frontier, self._client = results, frontier, client
        self._preloaded = {chain.digest(0, request): document for request, document in preloaded.items()}
        self._offline = run.from_archive is not None and not run.refetch
        self._browser: Browser | None = None
        self.given_up: dict[str | None, Result] = {}
        """The sources that get no further requests, each with its last failure."""
        self._reader = Reader(chain, run, results, client.counters)

    async def close(self) -> None:
        await self._reader.close()
        if self._browser:
            await self._browser.close()

    async def restore_session(self) -> None:
        """A worker that joins or resumes a search needs the cookies that its form page sets."""
        for stage in (link.stage for link in self._chain.starts):
            if isinstance(stage, SearchStage) and stage.form_page and self._run.pages and not self._offline:
                # The searches fail in their turn if they need it, and are recorded.
                with suppress(FetchFailure):
                    await self._client.fetch(Request(stage.form_page))

    async def results(self, claim: Claim) -> list[Result]:
        link = self._chain.links[claim.lead.stage]
        if last := self.given_up.get(link.source):
            cause = f"{claim.lead.request.url} was left alone, after many failures. The last: {last.error}"
            return [self._results.failure(claim, last.outcome, cause)]
        tries: list[str] = []
        try:
            if link.browser:
                return await self._visit(claim, link.browser)
            result = await self._page(claim, tries)
        except FetchFailure as failure:
            result = self._results.failure(claim, failure.outcome, failure.cause)
        result.tries = tries
        return [result]

    async def _page(self, claim: Claim, tries: list[str]) -> Result:
        """An error that comes with status 200 shows only when the page is read, so it is here that it is retried."""
        document = await self._document(claim, tries)
        result = await self._reader.document(claim, document)
        for attempt in range(1, 0 if self._offline else ERROR_PAGE_ATTEMPTS):
            if result.outcome != "server_error" or document.status != 200:
                break
            await self._client.back_off(claim.lead.request.url, attempt)
            document = await self._client.fetch(claim.lead.request, tries=tries)
            result = await self._reader.document(claim, document)
        if document.open_ended and claim.earlier and claim.earlier.outcome == "ok":
            await self._compare_ends(document, claim.earlier)
        return result

    async def _compare_ends(self, document: Document, earlier: Earlier) -> None:
        """A reply may break off at the same place every time. Then it lacks the ending that it used to have."""
        before = await self._read_if_there(earlier)
        if before and has_closing(before.body) and not has_closing(document.body):
            cause = f"{document.url} breaks off: it has no length, and no longer ends as it used to."
            raise FetchFailure("unreachable", cause, "Try again later.")

    async def _unmodified(self, claim: Claim) -> Document | None:
        """The last run's page, if the page that links to it gives the same time of change as it did then."""
        stamp, earlier = claim.lead.stamp, claim.earlier
        if not (stamp and earlier and earlier.stamp == stamp and earlier.outcome == "ok") or claim.lead.reread:
            return None
        before = await self._read_if_there(earlier)
        if before is None or datetime.now(UTC) - before.fetched_at > TRUST_STAMP:
            return None
        # A day without a time vouches only for a page that was fetched when that day was over in every zone.
        day_over = _ISO_DAY.fullmatch(stamp) and stamp < str(before.fetched_at.date() - timedelta(1))
        return before if day_over or ":" in stamp else None

    async def _read_if_there(self, earlier: Earlier) -> Document | None:
        """The archive may have been pruned meanwhile, or be on another machine."""
        try:
            return await self._read(earlier)
        except StoreError:
            return None

    async def _document(self, claim: Claim, tries: list[str]) -> Document:
        request, earlier = claim.lead.request, claim.earlier
        if archived := self._in_archive(claim):
            return await self._read(archived)
        if document := self._from_memory(claim):
            return document
        if claim.lead.stamp and (document := await self._unmodified(claim)):
            self._client.counters["pages_unmodified"] += 1
            return document
        if earlier is None or request.method != "GET" or not (earlier.etag or earlier.modified):
            return await self._client.fetch(request, tries=tries)
        validators = {"if-none-match": earlier.etag, "if-modified-since": earlier.modified}
        document = await self._client.fetch(request, {k: v for k, v in validators.items() if v}, tries=tries)
        if document.status != 304:
            return document
        before = await self._read_if_there(earlier) if document.url == request.url else None
        if before is None:
            return await self._client.fetch(request, tries=tries)
        # A 304 speaks for the body only: headers such as a stated total or a next link may have changed.
        fresh = {name: value for name, value in document.headers.items() if name != "content-type"}
        return replace(before, headers={**before.headers, **fresh})

    def _in_archive(self, claim: Claim) -> Earlier | None:
        earlier = claim.earlier
        if self._offline and earlier is None:
            cause = f"{claim.lead.request.url} is not in the archive of run {self._run.from_archive}."
            raise FetchFailure("not_archived", cause, "Run the task without --from-archive.")
        if self._run.from_archive is None or earlier is None:
            return None
        usable = earlier.outcome in ("ok", "past_end") and earlier.ending != "lost" and not claim.lead.reread
        return earlier if self._offline or usable else None

    def _from_memory(self, claim: Claim) -> Document | None:
        lead = claim.lead
        if not self._preloaded or lead.reread or lead.number == 0:
            return None
        document = self._preloaded.get(self._chain.digest(0, lead.request))
        # The pages after this one may need the session that it opens.
        opens_session = document and "set-cookie" in document.headers and lead.depth == 0
        return None if document is None or opens_session or document.status >= 500 else document

    async def _read(self, earlier: Earlier) -> Document:
        return await asyncio.to_thread(self._store.archive.read, earlier.location)

    async def _visit(self, claim: Claim, stage: InteractiveStage) -> list[Result]:
        rows = None if self._chain.filtered else self._chain.config.rows
        scope = min(filter(None, (stage.pages, rows)), default=None)
        ours = SAMPLE_PAGES if self._run.kind == "sample" else min(self._run.budget.pages, MOST_STATES)
        cut_by_us = scope is None or ours < scope
        archived = self._in_archive(claim)
        visit = await self._replay(claim, archived) if archived else None
        if visit is None or (visit.ending == "lost" and not self._offline):
            if self._browser is None:
                from gleanwell.web.browser import Browser

                self._browser = Browser(self._client, self._store.settings.browser)
            visit = await self._browser.visit(claim.lead.request.url, stage.actions, ours if cut_by_us else scope)
        if visit.ending == "scope" and cut_by_us and self._run.kind == "full":
            cause = f"{claim.lead.request.url} goes on past {ours:,} states, which is the limit for one visit."
            visit = replace(visit, ending="lost", failures=[cause])
        return await self._reader.visit(claim, visit, cut_by_sample=cut_by_us)

    async def _replay(self, claim: Claim, earlier: Earlier) -> Visit:
        documents = [await self._read(earlier)]
        while earlier.ending is None:
            state = self._results.later_state(claim.lead, len(documents))
            if (following := await asyncio.to_thread(self._frontier.earlier, state.digest)) is None:
                break
            documents.append(await self._read(earlier := following))
        ending = "scope" if earlier.ending == "sample" else earlier.ending
        return Visit(documents, [], cast(VisitEnding, ending) if ending in get_args(VisitEnding) else "no_next")
