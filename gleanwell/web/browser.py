"""Visits pages in Chromium. The browser has no network of its own: each of its requests goes through our client."""

import asyncio
import json
import logging
import os
import re
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast
from urllib.parse import urlsplit

from playwright.async_api import Browser as Chromium
from playwright.async_api import BrowserContext, Error, Playwright, Route, async_playwright

from gleanwell.schemas.config import Login
from gleanwell.schemas.documents import Document, Request, Visit
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.paging import Action
from gleanwell.web.actions import Tab
from gleanwell.web.client import Client
from gleanwell.web.cookies import cookies_of
from gleanwell.web.outcomes import FetchFailure, outcome_of
from gleanwell.web.replies import answers, means_the_end, stated_error
from gleanwell.web.traffic import Traffic

log = logging.getLogger("gleanwell.browser")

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
# A counter of visits answers with no more than this.
_LONGEST_RECEIPT = 32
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
                    self._chromium = await _launch(self._playwright, program)
                except (Error, OSError) as error:
                    advice = "Install Chromium (`playwright install chromium`), or name it in GLEANWELL_BROWSER."
                    raise BrowserError(f"Chromium did not start: {_first_line(error)}.", advice) from None
            return self._chromium

    async def visit(self, url: str, actions: Sequence[Action], pages: int | None) -> Visit:
        entry = await self._client.fetch(Request(url), {"accept": "text/html,*/*;q=0.8"})
        if outcome_of(entry.status) != "ok":
            return Visit([entry], [])
        relay = _Relay(self._client, entry, self._assets)
        async with self._tab(relay, url, pages) as (_, tab):
            await tab.perform(entry.url, actions)
        if not tab.documents:
            why = relay.traffic.failures[-1] if relay.traffic.failures else "It is not a web page."
            raise FetchFailure(
                "unreadable", f"{url} led the browser to a page that it cannot show. {why}", _CHECK_ACTIONS
            )
        # A script may have put a secret together from parts that no reply had whole.
        documents = [self._client.masker.scrub(document) for document in tab.documents]
        return Visit(documents, relay.calls, tab.ending, relay.traffic.failures)

    async def log_in(self, login: Login, username: str, password: str) -> dict[str, Any] | None:
        """The browser's cookies and storage once the form is sent, or None if the page still asks for a password."""
        entry = await self._client.fetch(Request(login.url), {"accept": "text/html,*/*;q=0.8"})
        async with self._tab(_Relay(self._client, entry, self._assets), login.url, None) as (context, tab):
            is_in = await tab.log_in(entry.url, username, password, login.fields)
            return dict(await context.storage_state()) if is_in else None

    @asynccontextmanager
    async def _tab(self, relay: "_Relay", url: str, pages: int | None) -> AsyncIterator[tuple[BrowserContext, Tab]]:
        account = self._client.account
        async with self._tabs:
            chromium, context = await self.start(), None
            try:
                context = await chromium.new_context(
                    user_agent=self._client.user_agent,
                    service_workers="block",
                    accept_downloads=False,
                    storage_state={"cookies": [], "origins": account.storage} if account else None,
                )
                await relay.attach(context, url)
                yield context, Tab(await context.new_page(), relay.traffic, pages)
            except Error as error:
                if not chromium.is_connected():
                    advice = "Check that the machine has memory to spare, and run the command again."
                    raise BrowserError(f"Chromium ended while it was showing {url}.", advice) from None
                cause = f"The browser could not finish {url}: {_first_line(error)}."
                raise relay.fault or FetchFailure("unreadable", cause, _CHECK_ACTIONS) from None
            finally:
                if context:
                    with suppress(Error):
                        await context.unroute_all(behavior="ignoreErrors")
                        await context.close()
        if relay.fault:
            raise relay.fault


async def _launch(playwright: Playwright, program: Path | str | None) -> Chromium:
    """In its sandbox, unless the machine has none to give: not to root, and not in most containers."""
    launch = partial(playwright.chromium.launch, executable_path=program, args=_NO_NETWORK, handle_sigint=False)
    if os.geteuid() != 0:
        try:
            return await launch(chromium_sandbox=True)
        except Error as error:
            if not re.search("sandbox|namespace", error.message.partition("<launched>")[2] or error.message, re.I):
                raise
    log.info("Chromium runs without its sandbox, which this machine does not allow.")
    return await launch(chromium_sandbox=False)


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

    async def attach(self, context: BrowserContext, url: str) -> None:
        await context.route("**/*", self.handle)
        await self._pass_cookies(context, url)

    async def _pass_cookies(self, context: BrowserContext, url: str) -> None:
        """The browser never sees the redirects that we follow for it, so it is given the cookies that they set."""
        for cookie in cookies_of(self._client.jar, urlsplit(url).hostname or ""):
            with suppress(Error):  # Chromium turns down some that the jar took.
                await context.add_cookies([cast(Any, cookie)])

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
            if document.url != request.url:
                await self._pass_cookies(asked.frame.page.context, document.url)
            if navigates and document.url != request.url:
                # Chromium would follow a redirect without asking us, so the page is sent on by script instead.
                self._ready[document.url.partition("#")[0]] = document
                target = json.dumps(document.url).replace("<", "\\u003c")
                await route.fulfill(content_type="text/html", body=f"<script>location.replace({target})</script>")
                return
        self._note(route, request, document)
        kept = {name: value for name, value in document.headers.items() if name != "location"}
        await route.fulfill(status=document.status, headers=kept, body=document.body)

    def _note(self, route: Route, request: Request, document: Document) -> None:
        if is_call := route.request.resource_type in ("xhr", "fetch"):
            self.calls.append((request, document))
        if document.status >= 400:
            self._note_failure(route, answers(request.url, document), missing=document.status == 404)
        elif is_call:
            if (error := stated_error(document)) and self.traffic.has_served(request.url):
                self._note_failure(
                    route, f"{request.url} answers with an error: “{error}”.", missing=means_the_end(error)
                )
            elif len(document.body) > _LONGEST_RECEIPT:
                self.traffic.note_success(request.url)

    def _note_failure(self, route: Route, cause: str, *, missing: bool = False) -> None:
        asked = route.request
        own_site = urlsplit(asked.url).netloc == urlsplit(asked.frame.page.url).netloc
        leaves_page = asked.is_navigation_request() and asked.frame.parent_frame is None
        if leaves_page or asked.resource_type in ("xhr", "fetch") or (own_site and asked.resource_type == "document"):
            self.traffic.note_failure(asked.url, cause, ours=own_site or leaves_page, missing=missing)


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0].rstrip(".")
