"""What the engine and the store hand each other while a run collects. Plain dataclasses, for speed."""

from dataclasses import dataclass, field
from typing import NamedTuple

from gleanwell.schemas.base import Row
from gleanwell.schemas.documents import Document, Outcome, Request
from gleanwell.schemas.runs import Ending, Location, Progress, StopReason


@dataclass(frozen=True, slots=True)
class Lead:
    """A request that a run has found."""

    digest: str
    """Its identity within the run."""
    stage: int
    request: Request
    series: str | None = None
    """The digest of the series' first page, unless this is that page."""
    number: int = 1
    depth: int = 0
    trail: str | None = None
    """What the paginator remembers of the pages before, as JSON."""
    held: bool = False
    reread: bool = False
    stamp: str | None = None
    """When the page last changed, as the page that links to it says."""


class Earlier(NamedTuple):
    """The same request's page in another run."""

    location: Location
    etag: str | None
    modified: str | None
    outcome: Outcome
    ending: Ending | None
    stamp: str | None


class Claim(NamedTuple):
    id: int | None
    """None for the later documents of a visit, which were never in the frontier."""
    lead: Lead
    earlier: Earlier | None


class Item(NamedTuple):
    """What one record gave."""

    record: int
    values: Row
    problems: dict[str, str]
    links: list[str]
    """The digests of the requests that it leads to."""


@dataclass(slots=True)
class Result:
    """All that came of one request. It is committed whole or not at all."""

    id: int | None
    lead: Lead
    outcome: Outcome
    document: Document | None = None
    error: str | None = None
    tries: list[str] = field(default_factory=list)
    parcels: list[str] = field(default_factory=list)
    """Its items, as `packed` lists of several each."""
    kept: int = 0
    """How many items there are."""
    leads: list[Lead] = field(default_factory=list)
    records: int = 0
    repeats: int = 0
    adverts: int = 0
    total: int | None = None
    ending: Ending | None = None


class Standing(NamedTuple):
    """Where a run stands after a commit."""

    claims: list[Claim]
    progress: Progress
    reach: int | None
    """Pages of a series past this number are held."""
    stop_reason: StopReason | None
    drained: bool
    """No worker has a page, and none is left to claim."""
    collecting: bool
