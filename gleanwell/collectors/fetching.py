"""Gets the documents for a claimed page: from memory, an earlier run's archive, the site or the browser."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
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
from gleanwell.store.database import StoreError
from gleanwell.store.frontier import Frontier
from gleanwell.web.client import Client
from gleanwell.web.outcomes import FetchFailure

if TYPE_CHECKING:
    from gleanwell.web.browser import Browser

# All the states of a visit are in memory at once, so an endless feed has to be cut off well before the page budget.
MOST_STATES = 2000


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
        self._reader = Reader(chain, run, results, client.counters)

    async def close(self) -> None:
        await self._reader.close()
        if self._browser:
            await self._browser.close()

    async def restore_session(self) -> None:
        """A worker that joins or resumes a search needs the cookies that its form page sets."""
        stage = self._chain.first.stage
        if isinstance(stage, SearchStage) and stage.form_page and self._run.pages and not self._offline:
            try:
                await self._client.fetch(Request(stage.form_page))
            except FetchFailure:
                return  # The searches fail in their turn if they need it, and are recorded.

    async def results(self, claim: Claim) -> list[Result]:
        link = self._chain.links[claim.lead.stage]
        tries: list[str] = []
        try:
            if link.browser:
                return await self._visit(claim, link.browser)
            document = await self._document(claim, tries)
        except FetchFailure as failure:
            result = self._results.failure(claim, failure.outcome, failure.cause)
        else:
            result = await self._reader.document(claim, document)
        result.tries = tries
        return [result]

    async def _document(self, claim: Claim, tries: list[str]) -> Document:
        request, earlier = claim.lead.request, claim.earlier
        if archived := self._in_archive(claim):
            return await self._read(archived)
        if document := self._from_memory(claim):
            return document
        if earlier is None or request.method != "GET" or not (earlier.etag or earlier.modified):
            return await self._client.fetch(request, tries=tries)
        validators = {"if-none-match": earlier.etag, "if-modified-since": earlier.modified}
        document = await self._client.fetch(request, {k: v for k, v in validators.items() if v}, tries=tries)
        if document.status != 304:
            return document
        before = None
        if document.url == request.url:
            # The archive may have been pruned meanwhile, or be on another machine.
            with suppress(StoreError):
                before = await self._read(earlier)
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
