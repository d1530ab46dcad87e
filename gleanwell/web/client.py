"""Fetches a request politely: within bounds, as robots.txt allows, at the host's pace, with retries and redirects."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from yarl import URL

from gleanwell.schemas import plugins
from gleanwell.schemas.config import Access
from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.runs import latency_counter
from gleanwell.settings import Settings
from gleanwell.version import __version__
from gleanwell.web import robots
from gleanwell.web.bounds import Bounds, literal_address, parse
from gleanwell.web.credentials import Credentials, Secrets
from gleanwell.web.limits import Limits
from gleanwell.web.outcomes import RESPONSES, FetchFailure, outcome_of
from gleanwell.web.pacing import Pace, SharedRates
from gleanwell.web.replies import has_closing, shows_its_end
from gleanwell.web.transport import Transport

if TYPE_CHECKING:
    from gleanwell.web.login import Account, SharedSession

_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_OVERLOADED = frozenset({429, 502, 503, 504})
# A server on this machine is back sooner than one across the internet.
LOOPBACK_BACKOFF_SECONDS = 0.25
# A robots.txt that could not be read is asked for again after this long, not once for every waiting page.
ROBOTS_RETRY_SECONDS = 30
# Headers that belong to one origin, and must not follow a redirect to another.
_ORIGIN_HEADERS = ("cookie", "authorization")


class Client:
    """Made and used inside one event loop. `counters` tallies what it does."""

    def __init__(
        self,
        access: Access,
        settings: Settings,
        rates: SharedRates | None = None,
        secrets: Secrets | None = None,
        limits: Limits | None = None,
        session: "SharedSession | None" = None,
    ) -> None:
        self.counters: Counter[str] = Counter()
        self.user_agent = f"{robots.PRODUCT}/{__version__} ({settings.contact})"
        self._access, self._rates, self._limits = access, rates, limits or Limits()
        self._bounds = Bounds(access)
        self._credentials = Credentials(access.credentials, secrets)
        self._hooks = [plugins.load("request_hooks", hook) for hook in access.hooks]
        self._slots = asyncio.Semaphore(access.concurrency)
        self._paces: dict[str, Pace] = {}
        self._robots: dict[tuple[str, str], tuple[float, robots.Robots | FetchFailure]] = {}
        self._robots_turn = asyncio.Lock()
        self._transport = Transport(self._bounds, self._limits, self.user_agent)
        self.jar, self.masker, self.browser_program = self._transport.jar, self._credentials.masker, settings.browser
        self.account: Account | None = None
        if access.login:
            from gleanwell.web import login

            # The copy has no account, and shares all else.
            self.account = login.Account(access.login, copy(self), secrets, session)

    async def close(self) -> None:
        await self._transport.close()

    async def fetch(
        self,
        request: Request,
        headers: Mapping[str, str] | None = None,
        *,
        any_public: bool = False,
        tries: list[str] | None = None,
    ) -> Document:
        """The final reply, whatever its status. Raises FetchFailure when there is none. Logs into `tries`."""
        url = parse(request.url)
        self._bounds.check(url, any_public=any_public)
        log = [] if tries is None else tries

        async def send() -> Document:
            return await self._whole(lambda: self._follow(request, url, dict(headers or {}), log))

        return await (self.account.fetch(request.url, send) if self.account else send())

    async def submit(self, request: Request, headers: Mapping[str, str]) -> Document:
        """Send a form that holds a password: once, and with its body to no other origin."""
        return await self._follow(request, parse(request.url), dict(headers), [], private=True)

    async def sitemaps(self, url: str) -> list[str]:
        parsed = parse(url)
        self._bounds.check(parsed)
        return [urljoin(url, sitemap) for sitemap in (await self._robots_of(parsed)).sitemaps]

    async def back_off(self, url: str, attempt: int) -> None:
        """Wait before a page is asked for again."""
        self.counters["retries"] += 1
        await asyncio.sleep(self._backoff(parse(url), attempt))

    async def _whole(self, send: Callable[[], Awaitable[Document]]) -> Document:
        """A reply that shows its end neither on the wire nor in its text is whole when a second one is no longer."""
        document = shorter = await send()
        for _ in range(self._limits.attempts - 1):
            if not document.open_ended or document.status != 200 or shows_its_end(document.body):
                return document
            other = await send()
            if other.status != 200 or other.body == document.body:
                return other
            shorter, document = sorted((document, other), key=lambda each: len(each.body))
            if not document.body.startswith(shorter.body) and has_closing(document.body):
                return document  # The page differs from visit to visit.
        if shows_its_end(document.body) or not document.body.startswith(shorter.body):
            return document
        raise FetchFailure("unreachable", f"{document.url} breaks off at another place each time.", "Try again later.")

    async def _follow(
        self, request: Request, url: URL, headers: dict[str, str], tries: list[str], *, private: bool = False
    ) -> Document:
        first, home = request.url, url
        is_robots_file = url.raw_path == "/robots.txt"
        hooked = bool(self._hooks) and self._bounds.allows(url)
        for _ in range(self._limits.redirects + 1):
            if not is_robots_file and url.raw_path != "/robots.txt":
                (await self._robots_of(url)).check(url)
            attempts = 1 if private and request.body else self._limits.attempts
            document = await self._retry(
                request, url, headers, tries, attempts, hooked=hooked and _same_site(home, url)
            )
            if document.status not in _REDIRECTS or "location" not in document.headers:
                return document
            origin, url = url.origin(), parse(document.headers["location"], str(url))
            self._bounds.check(url, any_public=True)
            keeps_body = document.status in (307, 308) and not (private and url.origin() != origin)
            address = _with_fragment(url, document.headers["location"])
            request = replace(request, url=address) if keeps_body else Request(address)
            if url.origin() != origin:
                headers = {name: value for name, value in headers.items() if name not in _ORIGIN_HEADERS}
        cause = f"{first} redirects more than {self._limits.redirects} times."
        raise FetchFailure("over_limit", cause, "Open it in a browser, and use the address that it ends at.")

    async def _retry(
        self, request: Request, url: URL, headers: dict[str, str], tries: list[str], attempts: int, *, hooked: bool
    ) -> Document:
        pace = self._pace(url)
        attempt = 0
        while True:
            attempt += 1
            last = attempt == attempts
            try:
                document = await self._send(request, url, headers, pace, hooked=hooked)
            except FetchFailure as failure:
                self.counters[f"status:{failure.outcome}"] += 1
                tries.append(failure.outcome)
                if last or "retry" not in RESPONSES[failure.outcome]:
                    raise
                if failure.outcome == "timeout":
                    pace.slow_down()
            else:
                tries.append(str(document.status))
                if "retry" not in RESPONSES[outcome_of(document.status)]:
                    pace.recover()
                    return document
                if not await self._give_way(document, pace) or last:
                    return document
            await self.back_off(request.url, attempt)

    async def _send(self, request: Request, url: URL, given: dict[str, str], pace: Pace, *, hooked: bool) -> Document:
        headers = given | {"content-type": request.content_type} if request.content_type else dict(given)
        for hook in self._hooks if hooked else ():
            headers.update(hook(request))
        target = self._credentials.sign(url, headers)
        async with self._slots:
            await pace.wait()
            if (seconds := pace.closed_until - time.monotonic()) > 0:
                cause = f"{request.url} was left alone, because its site asks for a pause of {seconds:,.0f} s."
                raise FetchFailure("throttled", cause, "Try again after that.")
            self.counters["requests"] += 1
            started = time.monotonic()
            document = await self._transport.exchange(request, target, headers)
        seconds = time.monotonic() - started
        self.counters[f"status:{document.status}"] += 1
        self.counters[latency_counter(seconds)] += 1
        self.counters["latency_microseconds"] += int(seconds * 1e6)
        self.counters["bytes"] += len(document.body)
        return self.masker.scrub(document)

    async def _give_way(self, document: Document, pace: Pace) -> bool:
        """Ease off as a failed reply asks. False when it asks for a longer pause than we wait."""
        if document.status in _OVERLOADED:
            pace.slow_down()
        seconds = retry_after(document.headers)
        if seconds > self._limits.retry_after_seconds:
            pace.closed_until = time.monotonic() + seconds
            return False
        if seconds:
            await pace.pause(seconds)
        return True

    def _backoff(self, url: URL, attempt: int) -> float:
        first = self._limits.first_backoff_seconds
        address = literal_address(url.raw_host or "")
        if url.raw_host == "localhost" or (address and address.is_loopback):
            first = min(first, LOOPBACK_BACKOFF_SECONDS)
        return first * 2.0 ** (attempt - 1) * random.uniform(0.5, 1)

    def _pace(self, url: URL) -> Pace:
        host = url.host_port_subcomponent or ""
        if host not in self._paces:
            self._paces[host] = Pace(host, self._access.rate, self._rates)
        return self._paces[host]

    async def _robots_of(self, url: URL) -> robots.Robots:
        origin = url.scheme, url.raw_authority
        if self._robots_expired(origin):
            async with self._robots_turn:
                if self._robots_expired(origin):
                    self._robots[origin] = await self._read_robots(url)
        rules = self._robots[origin][1]
        if isinstance(rules, FetchFailure):
            raise FetchFailure(rules.outcome, rules.cause, rules.advice)
        return rules

    def _robots_expired(self, origin: tuple[str, str]) -> bool:
        return origin not in self._robots or self._robots[origin][0] < time.monotonic()

    async def _read_robots(self, url: URL) -> tuple[float, robots.Robots | FetchFailure]:
        request = Request(f"{url.origin()}/robots.txt")
        try:
            rules = robots.Robots.read(await self._follow(request, parse(request.url), {}, []))
        except FetchFailure as failure:
            if failure.outcome not in ("over_limit", "out_of_bounds"):
                return time.monotonic() + ROBOTS_RETRY_SECONDS, failure
            # Redirects that lead nowhere we may go make the file unavailable, like a 404.
            rules = robots.Robots()
        if 0 < rules.crawl_delay <= robots.LONGEST_DELAY_SECONDS:
            self._pace(url).obey_crawl_delay(rules.crawl_delay)
        return time.monotonic() + robots.FRESH_SECONDS, rules


def retry_after(headers: Mapping[str, str]) -> float:
    """The seconds that Retry-After asks for, as a number or as a date by the server's own clock."""
    value = headers.get("retry-after", "").strip()
    if value.isdecimal():
        return float(value)
    until = _http_date(value)
    now = _http_date(headers.get("date", "")) or datetime.now(UTC)
    return max((until - now).total_seconds(), 0) if until else 0


def _http_date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _same_site(first: URL, url: URL) -> bool:
    """The same origin, or its move from http to https."""
    upgraded = (first.scheme, first.port, url.scheme, url.port) == ("http", 80, "https", 443)
    return url.raw_host == first.raw_host and (upgraded or (url.scheme, url.port) == (first.scheme, first.port))


def _with_fragment(url: URL, location: str) -> str:
    """In a browser, the fragment may choose the page."""
    return str(url) + "".join(location.partition("#")[1:])
