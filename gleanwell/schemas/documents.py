"""A request and the document that answers it. Plain dataclasses, because a run makes millions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

# How a request ended. `past_end` is a 404 or 400 just past the last page or in a gap of a pattern,
# `rejected` any other 4xx or a bad
# certificate, and `not_archived` a page that a run from the archive does not find there.
Outcome = Literal[
    "ok", "past_end", "missing", "rejected", "robots", "out_of_bounds", "over_limit", "unreadable", "not_archived",
    "denied", "wall", "throttled", "server_error", "timeout", "unreachable",
]  # fmt: skip

VisitEnding = Literal["no_next", "not_found", "repeat", "scope", "lost"]


@dataclass(frozen=True, slots=True)
class Request:
    url: str
    method: str = "GET"
    body: bytes = b""
    content_type: str = ""


@dataclass(frozen=True, slots=True)
class Document:
    url: str
    """The address after redirects."""
    body: bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    """Names are in lower case. A page rendered by the browser is UTF-8, and its content type says so."""
    fetched_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    open_ended: bool = False
    """Only the closing of the connection ended it, so nothing on the wire shows that it is whole."""


@dataclass(frozen=True, slots=True)
class Visit:
    """What a browser saw at one URL."""

    documents: list[Document]
    """The rendered states, in order; or the one unrendered reply, if its status is not a success."""
    calls: list[tuple[Request, Document]]
    """What the page's scripts fetched."""
    ending: VisitEnding = "no_next"
    failures: list[str] = field(default_factory=list)
    """Why calls for the page's data failed."""
