"""A request and the document that answers it. Plain dataclasses, because a run makes millions."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime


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
