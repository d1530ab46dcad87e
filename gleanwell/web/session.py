"""The web for code that is not asynchronous. It has an event loop of its own, so it works inside another."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Coroutine, Iterable, Sequence
from typing import TYPE_CHECKING, Self, TypeVar

from gleanwell.schemas.config import Access
from gleanwell.schemas.documents import Document, Request, Visit
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.paging import Action
from gleanwell.settings import load_settings
from gleanwell.web.client import Client
from gleanwell.web.credentials import Secrets
from gleanwell.web.limits import Limits
from gleanwell.web.pacing import SharedRates

if TYPE_CHECKING:
    from gleanwell.web.browser import Browser

T = TypeVar("T")


class Session:
    def __init__(
        self,
        access: Access,
        rates: SharedRates | None = None,
        secrets: Secrets | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._access, self._rates, self._secrets, self._limits = access, rates, secrets, limits
        self._settings = load_settings()
        self._browser: Browser | None = None

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="gleanwell-web", daemon=True)
        self._thread.start()
        try:
            self._client = self._call(self._open())
        except BaseException:
            self._stop_loop()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            self._call(self._close())
        finally:
            self._stop_loop()

    @property
    def requests(self) -> int:
        """How many requests were sent, counting robots.txt, redirects and retries."""
        return self._client.counters["requests"]

    def fetch(self, request: Request) -> Document:
        """The final reply, whatever its status. Raises a Refusal when there is none."""
        return self._call(self._client.fetch(request))

    def fetch_all(self, requests: Iterable[Request]) -> list[Document | Refusal]:
        return self._call(self._fetch_all(requests))

    def sitemaps(self, url: str) -> list[str]:
        """The sitemaps that the site's robots.txt names."""
        return self._call(self._client.sitemaps(url))

    def visit(self, url: str, actions: Sequence[Action] = (), pages: int | None = None) -> Visit:
        """Open a page in the browser and act on it, through at most `pages` states."""
        if self._browser is None:
            from gleanwell.web.browser import Browser

            self._browser = Browser(self._client, self._settings.browser)
        return self._call(self._browser.visit(url, actions, pages))

    async def _open(self) -> Client:
        return Client(self._access, self._settings, self._rates, self._secrets, self._limits)

    async def _close(self) -> None:
        try:
            if self._browser:
                await self._browser.close()
        finally:
            await self._client.close()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

    async def _fetch_all(self, requests: Iterable[Request]) -> list[Document | Refusal]:
        async def attempt(request: Request) -> Document | Refusal:
            try:
                return await self._client.fetch(request)
            except Refusal as refusal:
                return refusal

        return await asyncio.gather(*map(attempt, requests))

    def _call(self, work: Coroutine[object, object, T]) -> T:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()

    def _stop_loop(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
