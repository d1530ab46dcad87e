"""Where a run may go: http and https, the allowed domains, and no private address that the user did not name."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import ada_url
from yarl import URL

from gleanwell.schemas.config import Access
from gleanwell.web.outcomes import FetchFailure

_DEFAULT_PORTS = (80, 443)
_NAT64 = ip_network("64:ff9b::/96")


def parse(url: str, base: str | None = None) -> URL:
    """The URL as a browser puts it on the wire. Its escapes stay as written, because signed URLs break otherwise."""
    try:
        address = ada_url.join_url(base, url) if base else ada_url.normalize_url(url)
        parsed = URL(address.partition("#")[0], encoded=True)
        usable = parsed.scheme in ("http", "https") and parsed.raw_host and parsed.port
    except ValueError:
        usable = False
    if not usable:
        raise FetchFailure("out_of_bounds", f"{url[:200]} is not an http or https address.", "Check the URL.")
    return parsed


def is_private(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        embedded = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 or int(address) < 2**32 else None
        if inner := address.ipv4_mapped or address.sixtofour or embedded:
            return is_private(inner)
        if address.is_site_local:
            return True
    return not address.is_global or address.is_multicast


def literal_address(host: str) -> IPv4Address | IPv6Address | None:
    """The address that a host spells out, also in the octal, hexadecimal and short forms that the system accepts."""
    try:
        return ip_address(host)
    except ValueError:
        try:
            return IPv4Address(socket.inet_aton(host))
        except (OSError, ValueError):
            return None


def endpoints(host: str) -> set[tuple[str, int]]:
    """The names and ports that `host` or `host:port` stands for."""
    url = parse(f"http://{host}")
    ports = (url.port or 0,) if host.rpartition("]")[2].count(":") else _DEFAULT_PORTS
    return {(url.raw_host or "", port) for port in ports}


class Bounds:
    def __init__(self, access: Access) -> None:
        self._named = {endpoint for host in access.hosts for endpoint in endpoints(host)}
        self._sites = {host.removeprefix("www.") for host, _ in self._named}
        self._domains = tuple(f".{host}" for domain in access.domains for host, _ in endpoints(domain))

    def check(self, url: URL, *, any_public: bool = False) -> None:
        """Refuse a URL out of bounds. Redirects and a page's scripts may lead to `any_public` host."""
        host, port = url.raw_host or "", url.port or 0
        if (host, port) in self._named:
            return
        if address := literal_address(host):
            self.check_address(host, port, str(address))
        if not (any_public or host.removeprefix("www.") in self._sites or f".{host}".endswith(self._domains)):
            advice = f"Add {host} to `access.domains` in the config if its pages are wanted."
            raise FetchFailure("out_of_bounds", f"{url} is outside the allowed domains.", advice)

    def allows(self, url: URL) -> bool:
        try:
            self.check(url)
        except FetchFailure:
            return False
        return True

    def check_address(self, host: str, port: int, address: str) -> None:
        """Refuse the address that a host resolved to, if it is private and the user did not name the host."""
        if (host, port) not in self._named and is_private(ip_address(address)):
            cause = f"{host}:{port} is a private address that you did not name."
            raise FetchFailure("out_of_bounds", cause, "Add it to `access.hosts` in the config if it is meant.")
