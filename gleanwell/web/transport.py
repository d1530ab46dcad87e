"""One exchange on the wire, within the limits, through pooled connections and the usual proxy variables."""

import asyncio
import gzip
import io
import socket
import urllib.request
import zlib
from contextlib import AsyncExitStack, suppress

import aiohttp
from aiohttp.abc import ResolveResult
from yarl import URL

from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.errors import UsageError
from gleanwell.web.bounds import Bounds, literal_address, parse
from gleanwell.web.limits import Limits
from gleanwell.web.outcomes import FetchFailure

# These describe the wire, and are no longer true of the decoded body.
_WIRE_HEADERS = frozenset({"content-encoding", "content-length", "transfer-encoding", "connection", "keep-alive"})
# Content security policies and cookies of real sites pass aiohttp's default of 8 KiB.
HEADER_BYTES = 64 * 1024
# Only one reply at a time is read past this size, so that several large files do not fill the memory together.
LARGE_BYTES = 16 * 2**20
_FILE_STARTS = (b"%PDF", b"PK", b"\xd0\xcf")


class _GuardedResolver(aiohttp.ThreadedResolver):
    """Checks the very addresses that will be connected to, so a second DNS answer cannot slip past."""

    def __init__(self, bounds: Bounds) -> None:
        super().__init__()
        self._bounds = bounds
        self.proxies: set[tuple[str | None, int | None]] = set()

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        answers = await super().resolve(host, port, family)
        if (host, port) not in self.proxies:
            for answer in answers:
                self._bounds.check_address(host, port, answer["host"])
        return answers


class Transport:
    def __init__(self, bounds: Bounds, limits: Limits, user_agent: str) -> None:
        self._limits = limits
        self._resolver = _GuardedResolver(bounds)
        self._proxies: dict[tuple[str, str], URL | None] = {}
        self._large = asyncio.Lock()
        self.jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=self._resolver),
            cookie_jar=self.jar,
            headers={"User-Agent": user_agent, "Accept-Encoding": "gzip, deflate, br, zstd"},
            timeout=aiohttp.ClientTimeout(
                total=limits.reply_seconds, sock_connect=limits.connect_seconds, sock_read=limits.read_seconds
            ),
            max_line_size=HEADER_BYTES,
            max_field_size=HEADER_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    async def exchange(self, request: Request, target: URL, headers: dict[str, str]) -> Document:
        """Send `request` to `target`, which is its URL with any credentials. Redirects are not followed."""
        try:
            async with self._session.request(
                request.method,
                target,
                data=request.body or None,
                headers=headers,
                allow_redirects=False,
                proxy=await self._proxy(target),
            ) as response:
                body = await self._read(request, response)
                is_framed = "content-length" in response.headers or "transfer-encoding" in response.headers
                return Document(request.url, body, response.status, _headers(response), open_ended=not is_framed)
        except TimeoutError:
            raise FetchFailure("timeout", f"{request.url} did not answer in time.", "Try again later.") from None
        except aiohttp.ClientSSLError as error:
            advice = "If you trust the certificate's issuer, name its file in SSL_CERT_FILE."
            raise FetchFailure("rejected", f"No secure connection to {request.url}: {error}.", advice) from None
        except (aiohttp.ClientError, UnicodeError) as error:
            cause = f"{request.url} could not be reached: {_reason(error)}."
            raise FetchFailure("unreachable", cause, "Check the address and your network, then try again.") from None

    async def _read(self, request: Request, response: aiohttp.ClientResponse) -> bytes:
        most = self._limits.body_bytes
        chunks: list[bytes] = []
        size = 0
        async with AsyncExitStack() as turn:
            while max(size, response.content_length or 0) <= most:
                if not (chunk := await response.content.readany()):
                    return self._checked(request, self._unpacked(request, b"".join(chunks)))
                if size <= LARGE_BYTES < size + len(chunk):
                    await turn.enter_async_context(self._large)
                chunks.append(chunk)
                size += len(chunk)
        response.close()
        raise _too_large(request, f"{most / 2**20:g} MB")

    def _unpacked(self, request: Request, body: bytes) -> bytes:
        """A file such as sitemap.xml.gz is read as what it holds."""
        if not body.startswith(b"\x1f\x8b"):
            return body
        try:
            with gzip.open(io.BytesIO(body)) as file:
                body = file.read(self._limits.body_bytes + 1)
        except (OSError, EOFError, zlib.error):
            raise FetchFailure("unreachable", f"{request.url} is a broken gzip file.", "Try again later.") from None
        if len(body) > self._limits.body_bytes:
            raise _too_large(request, f"{self._limits.body_bytes / 2**20:g} MB")
        return body

    def _checked(self, request: Request, body: bytes) -> bytes:
        limits = self._limits
        if len(body) > min(limits.parsed_nodes, limits.parsed_bytes) and not body.startswith(_FILE_STARTS):
            is_json = body[:200].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"["))
            # A member of JSON takes a fraction of the memory that an element does.
            nodes = body.count(b",") // 4 if is_json else body.count(b"<") - body.count(b"</") + body.count(b'="')
            if (is_json or b"<" in body[:1024]) and len(body) > limits.parsed_bytes:
                raise _too_large(request, f"{limits.parsed_bytes / 2**20:g} MB for a page")
            if nodes > limits.parsed_nodes:
                raise _too_large(request, f"{limits.parsed_nodes:,} elements and attributes")
        return body

    async def _proxy(self, url: URL) -> URL | None:
        origin = url.scheme, url.raw_authority
        if origin not in self._proxies:
            proxy = _proxy_from_environment(url)
            if proxy and url.raw_host and not literal_address(url.raw_host):
                # The proxy resolves the name itself. Where we can too, a private answer is refused beforehand.
                with suppress(OSError):
                    await self._resolver.resolve(url.raw_host, url.port or 0, socket.AF_UNSPEC)
            if proxy:
                self._resolver.proxies.add((proxy.raw_host, proxy.port))
            self._proxies[origin] = proxy
        return self._proxies[origin]


def _too_large(request: Request, limit: str) -> FetchFailure:
    cause = f"{request.url} is larger than the limit of {limit}."
    return FetchFailure("over_limit", cause, "Look for a smaller part of it, or for an API.")


def _proxy_from_environment(url: URL) -> URL | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(f"{url.raw_host}:{url.port}"):
        return None
    try:
        return parse(proxy if "://" in proxy else f"http://{proxy}")
    except FetchFailure:
        # The proxy's address is not repeated, because it may hold a password.
        advice = f"Set {url.scheme.upper()}_PROXY to an http:// address. SOCKS is not supported."
        raise UsageError("The proxy that the environment names is not an HTTP proxy.", advice) from None


def _headers(response: aiohttp.ClientResponse) -> dict[str, str]:
    headers: dict[str, str] = {}
    for raw_name, raw_value in response.raw_headers:
        name = raw_name.decode("latin-1").lower()
        if name in _WIRE_HEADERS:
            continue
        try:
            value = raw_value.decode()
        except UnicodeDecodeError:
            value = raw_value.decode("latin-1")
        # Cookies hold commas of their own.
        separator = "\n" if name == "set-cookie" else ", "
        headers[name] = headers[name] + separator + value if headers.get(name, value) != value else value
    return headers


def _reason(error: Exception) -> str:
    """In our own words, because the library's can quote a URL that holds a secret."""
    if isinstance(error, aiohttp.ClientHttpProxyError | aiohttp.ClientProxyConnectionError):
        return "the proxy did not let the request through"
    if isinstance(error, aiohttp.ClientConnectorDNSError | UnicodeError):
        return "its host name is unknown"
    if isinstance(error, aiohttp.ClientConnectorError):
        return "the connection was refused"
    if isinstance(error, aiohttp.ClientPayloadError):
        return "the reply was cut short, or does not match its Content-Encoding"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the reply is not valid HTTP"
    return "the connection was dropped"
