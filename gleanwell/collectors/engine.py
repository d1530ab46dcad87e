"""One worker of a run: it claims pages, has them fetched and read, and commits the results in batches."""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import uvloop

from gleanwell.collectors.chain import Chain
from gleanwell.collectors.closing import advance, stop_for
from gleanwell.collectors.fetching import Fetcher
from gleanwell.collectors.results import Results
from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.frontier import Claim, Result, Standing
from gleanwell.schemas.runs import Progress, Run
from gleanwell.store import Store
from gleanwell.store.crawl.frontier import Frontier
from gleanwell.store.crawl.leases import Lease
from gleanwell.store.crawl.sessions import RunSession
from gleanwell.web.client import Client
from gleanwell.web.credentials import Secrets
from gleanwell.web.outcomes import RESPONSES

log = logging.getLogger("gleanwell.pages")

# A crash costs at most this much work, and a commit this often costs next to nothing.
COMMIT_SECONDS = 0.25
BATCH_PAGES = 250
BATCH_BYTES = 32 * 2**20
# How often a worker without pages looks for those that others have found.
POLL_SECONDS = 0.03
# This many failures in a row are the site's state, not bad luck with single pages.
FAILURES_TO_STOP = 16
# How long a page that is under way may take after the budget of time is used up.
GRACE_SECONDS = 2

OnProgress = Callable[[Progress], None]


def work(
    store: Store,
    run_id: int,
    progress: OnProgress | None = None,
    preloaded: Mapping[Request, Document] | None = None,
    secrets: Secrets | None = None,
) -> None:
    """Work on a run until it is collected. Any number of processes may do so at once."""
    run = store.runs.get(run_id)
    if run.state != "collecting":
        return
    chain = Chain(store.versions.get(run.version_id).config, run)
    interrupted = threading.Event()
    with _leased(store, run) as lease, ThreadPoolExecutor(1, "gleanwell-engine") as thread:
        worker = _Worker(store, lease, run, chain, progress, interrupted)
        # In a thread of its own, so that it works inside a running event loop, and Ctrl-C never lands mid-commit.
        # uvloop saves a tenth of a page's cost, but Playwright is built for asyncio's own loop.
        run_loop = asyncio.run if any(link.browser for link in chain.links.values()) else uvloop.run
        done = thread.submit(lambda: run_loop(worker.work(preloaded or {}, secrets)))
        try:
            done.result()
        finally:
            interrupted.set()


@contextmanager
def _leased(store: Store, run: Run) -> Iterator[Lease]:
    lease = Lease(store.database, run.id, store.settings.lease_seconds)
    try:
        yield lease
    finally:
        # If the database is what failed, the lease ends by itself.
        with suppress(GleanwellError):
            lease.release()


class _Worker:
    def __init__(
        self,
        store: Store,
        lease: Lease,
        run: Run,
        chain: Chain,
        progress: OnProgress | None,
        interrupted: threading.Event,
    ) -> None:
        self._store, self._lease, self._run, self._chain = store, lease, run, chain
        self._progress, self._interrupted = progress, interrupted
        task = store.tasks.get(run.task_id)
        self._labels = {"task": task.name, "run": run.id}
        self._results = Results(chain, run, partial(store.history.knows, task.id) if run.incremental else None)
        earlier = run.from_archive or task.published_run_id
        counted = [
            max(links, key=lambda link: link.number if link.many else -link.number - 1).number
            for links in chain.sources.values()
        ]
        self._frontier = Frontier(lease, store.archive, run, earlier, counted)
        self._concurrency = chain.config.access.concurrency
        self._began = time.monotonic() - run.seconds
        self._waiting: asyncio.PriorityQueue[tuple[int, int, Claim]] = asyncio.PriorityQueue()
        self._batch: list[Result] = []
        self._batch_bytes = self._busy = 0
        self._failures: Counter[str | None] = Counter()
        self._cut_off: list[Claim] = []
        self._starved = True
        self._due, self._room = asyncio.Event(), asyncio.Event()
        self._halting: Result | None = None

    async def work(self, preloaded: Mapping[Request, Document], secrets: Secrets | None) -> None:
        run, access = self._run, self._chain.config.access
        if run.from_archive and not run.refetch:
            access = access.model_copy(update={"credentials": [], "login": None})
        session = RunSession(self._store.database, run.id)
        client = Client(access, self._store.settings, self._store.rates, secrets, session=session)
        fetcher = Fetcher(self._store, run, self._chain, self._results, self._frontier, client, preloaded)
        # More than the connections, so that a page which waits for its retry leaves no connection idle.
        hands = [asyncio.create_task(self._fetch(fetcher)) for _ in range(2 * self._concurrency)]
        try:
            self._frontier.seed(self._results.first_leads())
            await fetcher.restore_session()
            await self._commit_until_done(client.counters, hands)
        finally:
            for hand in hands:
                hand.cancel()
            await asyncio.gather(*hands, return_exceptions=True)
            await fetcher.close()
            await client.close()

    async def _fetch(self, fetcher: Fetcher) -> None:
        while True:
            *_, claim = await self._waiting.get()
            self._busy += 1
            results = await self._in_time(fetcher, claim)
            self._busy -= 1
            self._batch += results
            for result in results:
                self._note(result, fetcher)
            running_dry = self._waiting.qsize() < self._concurrency and not self._starved
            others_wait = self._starved and any(result.leads for result in results)
            if running_dry or others_wait or self._full or self._idle:
                self._due.set()
            if self._full:
                self._room.clear()
                await self._room.wait()

    async def _in_time(self, fetcher: Fetcher, claim: Claim) -> list[Result]:
        """A page that is still under way when the run's time is up is left for when the run goes on."""
        try:
            async with asyncio.timeout(self._began + self._run.budget.seconds + GRACE_SECONDS - time.monotonic()):
                return await fetcher.results(claim)
        except TimeoutError:
            self._cut_off.append(claim)
            return []

    @property
    def _full(self) -> bool:
        return len(self._batch) >= BATCH_PAGES or self._batch_bytes >= BATCH_BYTES

    @property
    def _idle(self) -> bool:
        return not self._busy and self._waiting.empty()

    def _note(self, result: Result, fetcher: Fetcher) -> None:
        self._batch_bytes += len(result.document.body) if result.document else 0
        responses = RESPONSES[result.outcome]
        source = self._chain.links[result.lead.stage].source
        self._failures[source] = self._failures[source] + 1 if "stop" in responses else 0
        if self._failures[source] == FAILURES_TO_STOP and len(self._chain.sources) > 1:
            fetcher.given_up[source] = result
        elif self._failures[source] == FAILURES_TO_STOP:
            self._halting = result
            self._due.set()
        level = logging.DEBUG if "keep" in responses else logging.INFO
        if log.isEnabledFor(level):
            facts = {
                "collector": self._chain.links[result.lead.stage].stage.type,
                "url": result.lead.request.url,
                "status": result.document and result.document.status,
                "outcome": result.outcome,
                "error": result.error,
            }
            log.log(level, "page", extra={"facts": self._labels | facts})

    async def _commit_until_done(self, counters: Counter[str], hands: list[asyncio.Task[None]]) -> None:
        while not self._interrupted.is_set():
            for hand in hands:
                if hand.done():
                    hand.result()
            standing = await self._exchange(counters)
            if not standing.collecting:
                return
            if standing.stop_reason or self._halting or self._cut_off:
                await self._stop_claiming()
            if standing.drained and await asyncio.to_thread(
                advance, self._store, self._lease, self._chain, self._interrupted
            ):
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(
                    POLL_SECONDS if self._busy < self._concurrency and self._starved else COMMIT_SECONDS
                ):
                    await self._due.wait()
        await self._exchange(counters)

    async def _exchange(self, counters: Counter[str]) -> Standing:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        counts = dict(counters)
        counters.clear()
        self._due.clear()
        self._room.set()
        # Enough to last until the next commit, and no more, so that other workers get their share.
        stock = min(2 * self._concurrency + 2 * len(batch), 2 * BATCH_PAGES)
        wanted = 0 if self._halting else max(stock - self._waiting.qsize(), 0)
        seconds = time.monotonic() - self._began
        standing = await asyncio.to_thread(self._frontier.exchange, batch, counts, wanted, seconds)
        self._starved = len(standing.claims) < wanted
        self._results.reach = standing.reach
        for claim in standing.claims:
            self._waiting.put_nowait((claim.lead.stage, claim.id or 0, claim))
        if self._progress:
            self._progress(standing.progress)
        return standing

    async def _stop_claiming(self) -> None:
        unstarted = [self._waiting.get_nowait()[-1] for _ in range(self._waiting.qsize())]
        unstarted, self._cut_off = unstarted + self._cut_off, []
        if last := self._halting:
            self._halting = None
            detail = f"{FAILURES_TO_STOP} pages in a row failed. The last: {last.error}"
            await asyncio.to_thread(self._frontier.halt, stop_for(last.outcome, "site_down"), detail)
        if unstarted:
            await asyncio.to_thread(self._frontier.give_back, unstarted)
