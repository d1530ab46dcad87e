"""How much one request may cost. Each limit is well above what real sites need."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    connect_seconds: float = 10
    read_seconds: float = 30
    """The longest silence within a reply."""
    reply_seconds: float = 600
    """Ends a reply that drips for ever, and still lets the largest body through at 1.5 Mbit/s."""
    body_bytes: int = 100 * 2**20
    """Counted after decompression, so it bounds compression bombs too."""
    parsed_bytes: int = 50 * 2**20
    """For HTML, XML and JSON, which take many times their size once parsed. It is also the most for a sitemap."""
    parsed_nodes: int = 1_500_000
    """Their tags or members, which is what the memory goes on."""
    redirects: int = 20
    """What browsers allow."""
    attempts: int = 4
    first_backoff_seconds: float = 1
    """Doubles with each attempt."""
    retry_after_seconds: float = 300
    """A host that asks for a longer pause is not waited for, and gets no more requests."""
