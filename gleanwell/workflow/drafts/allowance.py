"""What an MCP client may reach. It is a model that reads strangers' pages, so it is trusted less than the user."""

import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import ip_address

from gleanwell.schemas.config import Access
from gleanwell.schemas.errors import Refusal
from gleanwell.web.bounds import endpoints, is_private, literal_address

# The user's own servers, which they have named on the command line, are asked this many times a second.
_OWN_RATE = 20


@dataclass(frozen=True)
class Allowance:
    hosts: Sequence[str]
    secrets: Sequence[str]

    def narrowed(self, access: Access) -> Access:
        """Every host that was not allowed becomes a public domain, which no run lets resolve to a private address."""
        if denied := [name for name in _secrets(access) if name not in self.secrets]:
            raise Refusal(
                f"The secret {denied[0]} is not allowed.", f"Start the server with --allow-secret {denied[0]}."
            )
        allowed = {endpoint for host in self.hosts for endpoint in endpoints(host)}
        own = [host for host in access.hosts if endpoints(host) <= allowed]
        public = [self._public(host) for host in access.hosts if host not in own]
        return access.model_copy(update={"hosts": own, "domains": sorted({*access.domains, *public})})

    def for_new_work(self, access: Access) -> Access:
        access = self.narrowed(access)
        return access if access.domains else access.model_copy(update={"rate": max(access.rate, _OWN_RATE)})

    def check_stored(self, access: Access) -> None:
        """In a task that a person made, a host's name may stand for a private address, and a hook may use a secret."""
        if access.hooks:
            raise Refusal("The task has request hooks, which may use secrets.", "Run it with `gleanwell run`.")
        for host in set(access.hosts) - set(self.narrowed(access).hosts):
            name = next(iter(endpoints(host)))[0]
            with suppress(socket.gaierror):
                if any(is_private(ip_address(found[4][0])) for found in socket.getaddrinfo(name, None)):
                    raise _private(host)

    def _public(self, host: str) -> str:
        name = next(iter(endpoints(host)))[0]
        if name == "localhost" or ((address := literal_address(name)) and is_private(address)):
            raise _private(host)
        return name.removeprefix("www.")


def _private(host: str) -> Refusal:
    return Refusal(f"{host} is a private address.", f"Start the server with --allow-host {host}.")


def _secrets(access: Access) -> Iterator[str]:
    yield from (credential.secret for credential in access.credentials)
    if access.login:
        yield from (access.login.username, access.login.password)
