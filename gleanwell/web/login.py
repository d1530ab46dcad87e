"""Keeps a client logged in as the user: once for all of a run's workers, and again when the session lapses."""

from __future__ import annotations

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Literal, Protocol

from gleanwell.schemas.config import Login
from gleanwell.schemas.documents import Document, Request
from gleanwell.web.bounds import parse
from gleanwell.web.cookies import cookies_of, put_cookies
from gleanwell.web.credentials import Secrets, guarded, look_up
from gleanwell.web.login_forms import LoginForm
from gleanwell.web.outcomes import FetchFailure
from gleanwell.web.replies import answers, stated_error

if TYPE_CHECKING:
    from gleanwell.web.client import Client

# A worker that has not finished logging in after this long is taken to be dead.
TURN_SECONDS = 120
POLL_SECONDS = 0.1
# A page that still turns us away after this many fresh sessions does so for another reason.
MOST_RENEWALS = 3
_SESSION_COOKIE = re.compile(r"sess|auth|token|logged|remember|jwt|sid", re.IGNORECASE)
_SHORTEST_SESSION = 12

Sign = Literal["redirect", "status", "form"]


class SharedSession(Protocol):
    """One text that all the workers of a run see."""

    def read(self) -> str | None: ...

    def swap(self, old: str | None, new: str | None) -> bool:
        """False if it is no longer `old`."""


class OwnSession:
    """For a client that works alone."""

    def __init__(self) -> None:
        self._text: str | None = None

    def read(self) -> str | None:
        return self._text

    def swap(self, old: str | None, new: str | None) -> bool:
        self._text = new
        return True


class Account:
    def __init__(self, login: Login, client: Client, secrets: Secrets | None, shared: SharedSession | None) -> None:
        """`client` sends the requests of the login itself, and shares its cookies with the one that is logged in."""
        self._login, self._client, self._shared = login, client, shared or OwnSession()
        self._url = parse(login.url)
        self._host = self._url.raw_host or ""
        self._username = look_up(login.username, self._host, secrets)
        self._password = guarded(login.password, self._host, secrets, client.masker)
        self._turn = asyncio.Lock()
        self._session: str | None = None
        self._state: dict[str, Any] = {}
        self._has_worked = False
        self._misleading: set[Sign] = set()

    @property
    def storage(self) -> list[Any]:
        """What the login page's scripts keep in the browser."""
        return list(self._state.get("origins", []))

    async def fetch(self, url: str, send: Callable[[], Awaitable[Document]]) -> Document:
        """Send a request in a live session."""
        if self._session is None or "refused" in self._state:
            await self._renew(None)
        for attempt in range(MOST_RENEWALS + 1):
            session, document = self._session, await send()
            if (sign := self._logged_out(url, document)) is None:
                self._has_worked = self._has_worked or document.status < 400
                return document
            if not self._has_worked and sign == "redirect":
                # The site took the form without a complaint, and let nobody in.
                await asyncio.to_thread(self._shared.swap, session, json.dumps({"refused": self._refusal()}))
                await self._renew(session)
            if not self._has_worked:
                return document
            if attempt < MOST_RENEWALS:
                await self._renew(session)
        if sign == "redirect":
            raise FetchFailure("denied", f"{document.url} asks for a login again and again.", "Check the account.")
        self._misleading |= {sign} if sign else set()
        return document

    def _logged_out(self, asked: str, document: Document) -> Sign | None:
        url = parse(document.url)
        sign: Sign | None = None
        if document.status in (401, 403):
            sign = "status" if url.raw_host == self._host else None
        elif (form := LoginForm.of(document)) or self._login.browser:
            is_login_page = (url.raw_host, url.raw_path) == (self._host, self._url.raw_path)
            is_same_form = form is not None and form.password_name == self._state.get("field")
            sign = "redirect" if is_login_page and (form or document.url != asked) else "form" if is_same_form else None
        return None if sign in self._misleading else sign

    async def _renew(self, lapsed: str | None) -> None:
        """Take up the session that another request or worker has opened meanwhile, or else open one."""
        async with self._turn:
            while self._session == lapsed:
                text = await asyncio.to_thread(self._shared.read)
                busy_until = json.loads(text or "{}").get("busy_until")
                if text and text != lapsed and busy_until is None:
                    self._take_up(text)
                elif (busy_until or 0) > time.time():
                    await asyncio.sleep(POLL_SECONDS)
                else:
                    await self._take_turn(text)
        if cause := self._state.get("refused"):
            raise FetchFailure("denied", cause, "Check the secrets. The password was tried only once.")

    async def _take_turn(self, text: str | None) -> None:
        busy = json.dumps({"busy_until": time.time() + TURN_SECONDS})
        if await asyncio.to_thread(self._shared.swap, text, busy):
            result = None
            try:
                result = json.dumps(await self._log_in() | {"at": time.time()})
            finally:
                self._shared.swap(busy, result)

    def _take_up(self, text: str) -> None:
        self._session, self._state = text, json.loads(text)
        put_cookies(self._client.jar, cookies := self._state.get("cookies", []))
        for cookie in cookies:
            is_session = cookie["httpOnly"] or _SESSION_COOKIE.search(cookie["name"])
            if is_session and "srf" not in cookie["name"].lower() and len(cookie["value"]) >= _SHORTEST_SESSION:
                self._client.masker.add(cookie["value"])

    async def _log_in(self) -> dict[str, Any]:
        self._client.jar.clear()
        self._client.counters["logins"] += 1
        if self._login.browser:
            return await self._log_in_browser()
        page = await self._client.fetch(Request(self._login.url))
        if page.status >= 400:
            return {"refused": f"The login page {answers(self._login.url, page)}"}
        if (form := LoginForm.of(page)) is None:
            return {
                "refused": f"{self._login.url} has no login form. If a script draws it, set `browser` in the login."
            }
        request = form.filled(self._username, self._password, self._login.fields)
        action = parse(request.url)
        if action.raw_host != self._host or (action.scheme, self._url.scheme) == ("http", "https"):
            return {"refused": f"The form at {self._login.url} would send the password to {action.origin()}."}
        reply = await self._client.submit(request, {"referer": page.url, "origin": str(parse(page.url).origin())})
        again = LoginForm.of(reply)
        if reply.status >= 500 or reply.status == 429:
            return {"refused": f"The login failed: {answers(request.url, reply)}"}
        if reply.status >= 400 or stated_error(reply) or (again and again.password_name == form.password_name):
            return {"refused": self._refusal()}
        return {"cookies": cookies_of(self._client.jar, self._host), "field": form.password_name}

    async def _log_in_browser(self) -> dict[str, Any]:
        from gleanwell.web.browser import Browser

        browser = Browser(self._client, self._client.browser_program)
        try:
            state = await browser.log_in(self._login, self._username, self._password)
        except FetchFailure as failure:
            return {"refused": f"The login failed: {failure.cause}"}
        finally:
            await browser.close()
        if state is None:
            return {"refused": self._refusal()}
        # The browser has the cookies that scripts set, and the jar those that replies set, unmasked.
        return {"cookies": [*state["cookies"], *cookies_of(self._client.jar, self._host)], "origins": state["origins"]}

    def _refusal(self) -> str:
        login = self._login
        return f"{login.url} did not accept the name in {login.username} with the password in {login.password}."
