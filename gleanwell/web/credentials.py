"""Puts the user's secrets into requests to their own host, and takes them out of whatever comes back."""

import os
from collections.abc import Callable, Sequence
from urllib.parse import quote, unquote

from yarl import URL

from gleanwell.schemas.config import Credential
from gleanwell.schemas.errors import UsageError
from gleanwell.web.bounds import endpoints
from gleanwell.web.masking import SHORTEST_SECRET, Masker

Secrets = Callable[[str], str | None]


class Credentials:
    def __init__(self, credentials: Sequence[Credential], secrets: Secrets | None) -> None:
        self.masker = Masker()
        self._entries = [
            (each, endpoints(each.host), guarded(each.secret, each.host, secrets, self.masker, is_cookie=_is_jar(each)))
            for each in credentials
        ]
        self._encrypted: set[str | None] = set()

    def sign(self, url: URL, headers: dict[str, str]) -> URL:
        """Add the host's credentials to `headers`, and give the URL to send."""
        for credential, hosts, secret in self._entries:
            # A link or a redirect must not take a secret from https down to plain http.
            if (url.raw_host, url.port) not in hosts or (url.scheme == "http" and url.raw_host in self._encrypted):
                continue
            if url.scheme == "https":
                self._encrypted.add(url.raw_host)
            value = credential.prefix + secret
            if credential.place == "header":
                headers[credential.name] = value
            elif credential.place == "cookie":
                pair = value if _is_jar(credential) else f"{credential.name}={value}"
                headers["cookie"] = "; ".join(filter(None, [headers.get("cookie"), pair]))
            else:
                url = _with_parameter(url, credential.name, value)
        return url


def _is_jar(credential: Credential) -> bool:
    """Without a name of its own, the secret is a whole Cookie header as copied from a browser."""
    return credential.place == "cookie" and credential.name in ("Authorization", "Cookie")


def look_up(name: str, host: str, secrets: Secrets | None) -> str:
    value = os.environ.get(name) or (secrets(name) if secrets else None)
    if not value or not value.strip() or not value.strip().isprintable():
        cause = f"The secret {name} for {host} is not set, or is not one line."
        raise UsageError(cause, f"Set the environment variable {name}.")
    return value.strip()


def guarded(name: str, host: str, secrets: Secrets | None, masker: Masker, *, is_cookie: bool = False) -> str:
    """A secret that the masker takes out of replies from now on. One that is too short for that is turned away."""
    value = look_up(name, host, secrets)
    values = [pair.partition("=")[2] or pair for pair in value.split(";")] if is_cookie else [value]
    if max(map(len, values)) < SHORTEST_SECRET:
        cause = f"The secret {name} has fewer than {SHORTEST_SECRET} characters, too few to keep it out of the archive."
        raise UsageError(cause, "Ask the site for a longer one.")
    masker.add(value)
    return value


def _with_parameter(url: URL, name: str, value: str) -> URL:
    pairs = [pair for pair in url.raw_query_string.split("&") if pair and unquote(pair.partition("=")[0]) != name]
    query = "&".join([*pairs, f"{quote(name)}={quote(value, safe='')}"])
    return URL(f"{url.with_query(None)}?{query}", encoded=True)
