"""Puts the user's secrets into requests to their own host, and takes them out of whatever comes back."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from urllib.parse import quote, unquote

from yarl import URL

from gleanwell.schemas.config import Credential
from gleanwell.schemas.documents import Document
from gleanwell.schemas.errors import UsageError
from gleanwell.web.bounds import endpoints

Secrets = Callable[[str], str | None]

MASK = "REDACTED"
# A shorter secret would also match ordinary text, and masking that would corrupt the rows.
SHORTEST_MASKED = 8


class Credentials:
    def __init__(self, credentials: Sequence[Credential], secrets: Secrets | None) -> None:
        self._entries = [(each, endpoints(each.host), _look_up(each, secrets)) for each in credentials]
        self._encrypted: set[str | None] = set()
        values = {value for _, _, value in self._entries if len(value) >= SHORTEST_MASKED}
        self._spellings = {form for v in values for form in (v, quote(v, safe=""), quote(v), v.replace("/", r"\/"))}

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
                # Without a name of its own, the secret is a whole Cookie header as copied from a browser.
                pair = value if credential.name in ("Authorization", "Cookie") else f"{credential.name}={value}"
                headers["cookie"] = "; ".join(filter(None, [headers.get("cookie"), pair]))
            else:
                url = _with_parameter(url, credential.name, value)
        return url

    def mask(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, MASK)
        return text

    def scrub(self, document: Document) -> Document:
        """The document without the secrets that the site echoed, as APIs do in their next links."""
        if not self._spellings:
            return document
        body = document.body
        for spelling in self._spellings:
            body = body.replace(spelling.encode(), MASK.encode())
        return replace(document, body=body, headers={name: self.mask(v) for name, v in document.headers.items()})


def _look_up(credential: Credential, secrets: Secrets | None) -> str:
    value = os.environ.get(credential.secret) or (secrets(credential.secret) if secrets else None)
    if not value or not value.strip().isprintable():
        cause = f"The secret {credential.secret} for {credential.host} is not set, or is not one line."
        raise UsageError(cause, f"Set the environment variable {credential.secret}.")
    return value.strip()


def _with_parameter(url: URL, name: str, value: str) -> URL:
    pairs = [pair for pair in url.raw_query_string.split("&") if pair and unquote(pair.partition("=")[0]) != name]
    query = "&".join([*pairs, f"{quote(name)}={quote(value, safe='')}"])
    return URL(f"{url.with_query(None)}?{query}", encoded=True)
