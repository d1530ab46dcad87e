"""Visits pages in Chromium. The browser has no network of its own: each of its requests goes through our client."""

import asyncio
import json
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from playwright.async_api import Browser as Chromium
from playwright.async_api import Error, Playwright, Route, async_playwright

from gleanwell.schemas.documents import Document, Request, Visit
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.paging import Action
from gleanwell.web.actions import Tab, Traffic
from gleanwell.web.client import Client
from gleanwell.web.outcomes import FetchFailure, outcome_of

PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
# No value is read from these, and an event stream never ends.
_UNNEEDED = frozenset({"image", "media", "font", "ping", "manifest", "texttrack", "eventsource"})
_OWN_HEADERS = frozenset({"host", "content-length", "content-type", "accept-encoding", "connection", "user-agent"})
# Each tab is a process of some 100 MB.
MOST_TABS = 4
# The pages of one site share their scripts and styles, which at a polite rate take most of a visit's time.
MOST_ASSET_BYTES = 64 * 2**20
_CHECK_ACTIONS = "Check the page and the config's actions."


class BrowserError(GleanwellError):
    """Chromium is missing or has crashed, which says nothing about the site."""


class Browser:
    """Starts Chromium at the first visit."""

    def __init__(self, client: Client, program: Path | None) -> None:
        self._client, self._program = client, program
        self._playwright: Playwright | None = None
        self._chromium: Chromium | None = None
        self._starting = asyncio.Lock()
        self._assets = _Assets()
        self._tabs = asyncio.Semaphore(MOST_TABS)

    async def close(self) -> None:
        try:
            if self._chromium:
                with suppress(Error):
                    await self._chromium.close()
        finally:
            if self._playwright:
                await self._playwright.stop()

    async def start(self) -> Chromium:
        async with self._starting:
            if self._chromium is None or not self._chromium.is_connected():
                program = self._program or next(filter(None, map(shutil.which, PROGRAMS)), None)
                try:
                    self._playwright = self._playwright or await async_playwright().start()
                    self._chromium = await self._playwright.chromium.launch(
                        executable_path=program, args=_NO_NETWORK, handle_sigint=False
                    )
                except (Error, OSError) as error:
                    advice = "Install Chromium (`playwright install chromium`), or name it in GLEANWELL_BROWSER."
                    raise BrowserError(f"Chromium did not start: {_first_line(error)}.", advice) from None
            return self._chromium

    async def visit(self, url: str, actions: Sequence[Action], pages: int | None) -> Visit:
        entry = await self._client.fetch(Request(url), {"accept": "text/html,*/*;q=0.8"})
        if outcome_of(entry.status) != "ok":
            return Visit([entry], [])
        relay = _Relay(self._client, entry, self._assets)
        async with self._tabs:
            chromium = await self.start()
            try:
                tab = await self._perform(chromium, relay, entry.url, actions, pages)
            except Error as error:
                if not chromium.is_connected():
                    advice = "Check that the machine has memory to spare, and run the command again."
                    raise BrowserError(f"Chromium ended while it was showing {url}.", advice) from None
                cause = f"The browser could not finish {url}: {_first_line(error)}."
                raise relay.fault or FetchFailure("unreadable", cause, _CHECK_ACTIONS) from None
        if relay.fault:
            raise relay.fault
        if not tab.documents:
            why = relay.traffic.failures[-1] if relay.traffic.failures else "It is not a web page."
            raise FetchFailure(
                "unreadable", f"{url} led the browser to a page that it cannot show. {why}", _CHECK_ACTIONS
            )
        return Visit(tab.documents, relay.calls, tab.ending, relay.traffic.failures)

    async def _perform(
        self, chromium: Chromium, relay: "_Relay", url: str, actions: Sequence[Action], pages: int | None
    ) -> Tab:
        context = await chromium.new_context(
            user_agent=self._client.user_agent, service_workers="block", accept_downloads=False
        )
        try:
            await context.route("**/*", relay.handle)
            tab = Tab(await context.new_page(), relay.traffic, pages)
            await tab.perform(url, actions)
            return tab
        finally:
            with suppress(Error):
                await context.unroute_all(behavior="ignoreErrors")
                await context.close()


class _Assets:
    """Script and style files, kept from one visit to the next."""

    def __init__(self) -> None:
        self.documents: dict[Request, Document] = {}
        self._bytes = 0

    def offer(self, request: Request, document: Document) -> None:
        static = request.method == "GET" and request.url.partition("?")[0].endswith((".js", ".mjs", ".css"))
        personal = "set-cookie" in document.headers or "no-store" in document.headers.get("cache-control", "")
        if static and not personal and document.status == 200 and self._bytes < MOST_ASSET_BYTES:
            self.documents[request] = document
            self._bytes += len(document.body)


class _Relay:
    """Answers the requests of one visit."""

    def __init__(self, client: Client, entry: Document, assets: _Assets) -> None:
        self._client, self._assets = client, assets
        self._ready = {entry.url.partition("#")[0]: entry}
        self.traffic = Traffic()
        self.calls: list[tuple[Request, Document]] = []
        self.fault: GleanwellError | None = None

    async def handle(self, route: Route) -> None:
        # The page may close while a request is under way.
        with suppress(Error):
            if route.request.resource_type in _UNNEEDED:
                return await route.abort()
            with self.traffic.request():
                try:
                    await self._answer(route)
                except FetchFailure as failure:
                    self._note_failure(route, failure.cause)
                    await route.abort()
                except GleanwellError as fault:
                    self.fault = fault
                    await route.abort()

    async def _answer(self, route: Route) -> None:
        asked = route.request
        headers = await asked.all_headers()
        request = Request(asked.url, asked.method, asked.post_data_buffer or b"", headers.get("content-type", ""))
        navigates = asked.is_navigation_request()
        document = self._ready.pop(asked.url, None) if navigates else self._assets.documents.get(request)
        if document is None:
            passed = {name: value for name, value in headers.items() if name not in _OWN_HEADERS and name[0] != ":"}
            leaves_page = navigates and asked.frame.parent_frame is None
            document = await self._client.fetch(request, passed, any_public=not leaves_page)
            self._assets.offer(request, document)
            if navigates and document.url != request.url:
                # Chromium would follow a redirect without asking us, so the page is sent on by script instead.
                self._ready[document.url.partition("#")[0]] = document
                target = json.dumps(document.url).replace("<", "\\u003c")
                await route.fulfill(content_type="text/html", body=f"<script>location.replace({target})</script>")
                return
        if asked.resource_type in ("xhr", "fetch"):
            self.calls.append((request, document))
        if document.status >= 400:
            self._note_failure(route, f"{request.url} answers {document.status}.")
        kept = {name: value for name, value in document.headers.items() if name != "location"}
        await route.fulfill(status=document.status, headers=kept, body=document.body)

    def _note_failure(self, route: Route, cause: str) -> None:
        asked = route.request
        own_site = asked.url.split("/")[2:3] == asked.frame.page.url.split("/")[2:3]
        leaves_page = asked.is_navigation_request() and asked.frame.parent_frame is None
        if leaves_page or (own_site and asked.resource_type in ("xhr", "fetch", "document")):
            self.traffic.failures.append(cause)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
