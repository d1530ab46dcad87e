"""What the store knows about a run, its pages and its staged rows."""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import JsonValue

from gleanwell.schemas.base import Model, Row
from gleanwell.schemas.config import Budget
from gleanwell.schemas.documents import Outcome, Request
from gleanwell.schemas.report import Report

RunKind = Literal["sample", "full"]
# collecting → collected → passed or failed → published. An unfinished run that a newer one replaces is abandoned.
RunState = Literal["collecting", "collected", "passed", "failed", "published", "abandoned"]

StopReason = Literal[
    "complete",  # Every series came to a true end. Follow-up pages may still have failed.
    "scope",  # The user's number of pages or rows was reached.
    "known",  # An incremental run reached rows that were already published.
    "sample",  # A sample left pages unread.
    "lost_page",  # A page of a series failed, so its records and those after it are missing.
    "wall",  # A login, a challenge or a 401 or 403 stood in the way.
    "robots",  # robots.txt forbids a page of a series.
    "site_down",  # Many requests in a row failed.
    "page_budget",
    "depth_budget",
    "time_budget",
]
Stop = tuple[StopReason, str | None]
TRUE_ENDS: frozenset[StopReason] = frozenset({"complete", "scope", "known"})
BUDGET_STOPS: frozenset[StopReason] = frozenset({"page_budget", "depth_budget", "time_budget"})

# Why no page comes after this one in its series.
Ending = Literal[
    "single",  # The stage has no paginator.
    "no_next",  # The paginator found no next page.
    "last_page",  # The number of pages that the site states was reached.
    "empty",  # The page has no records.
    "repeat",  # The page has only records of earlier pages, or leads to itself.
    "not_found",  # The page answers 404 or 400, just past the last one.
    "met_before",  # The next page had already been read in this run.
    "scope",
    "known",
    "sample",
    "continued",  # A detail page's long text goes on, on a page that belongs to the same row.
    "lost",  # The page, or a request behind a click, failed.
]

# `held` pages were found and left unread: by a sample, the user's scope or the depth budget.
PageState = Literal["queued", "leased", "held", "done"]

# The method of a request that stands for a state of a page in the browser.
VISIT = "VISIT"
# The column that says why a later stage could not fill a row. Other rows do not have it.
MARK = "_incomplete"
# The column that names a row's source, in a task that has several.
SOURCE = "_source"

# The upper bounds of the latency histogram, in seconds.
LATENCY_BUCKETS = (0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0)
_LATENCY_COUNTERS = [f"latency:{bound}" for bound in (*LATENCY_BUCKETS, "+Inf")]


def latency_counter(seconds: float) -> str:
    """The counter of the one bucket that a latency falls into."""
    return _LATENCY_COUNTERS[bisect_left(LATENCY_BUCKETS, seconds)]


class Run(Model):
    id: int
    task_id: int
    version_id: int
    kind: RunKind
    state: RunState
    scheduled_at: datetime
    started_at: datetime
    observed_at: datetime
    """When its pages were seen: its start, or that of the run whose archive it reads."""
    budget: Budget
    incremental: bool = False
    from_archive: int | None = None
    """The run whose pages are read in place of the site's."""
    refetch: bool = False
    """Pages that `from_archive` lacks, or that failed there, are fetched."""
    covers_since: datetime | None = None
    """For a run that makes up for missed ones: relative date windows reach back as they would have at this time."""
    reach: int | None = None
    """Pages of a series past this number are held, by a sample or by the user's number of rows."""
    seconds: float = 0
    """Time spent collecting."""
    pages: int = 0
    """How many were read or given up."""
    queued: int = 0
    """How many pages wait to be read."""
    finished_at: datetime | None = None
    published_at: datetime | None = None
    stop_reason: StopReason | None = None
    stop_detail: str | None = None
    rows: int = 0
    report: Report | None = None
    profile: JsonValue = None
    """The gate's summary of the rows, for later runs to be compared with."""
    accepted_by: str | None = None
    pruned: bool = False
    """Its pages and staged rows are gone."""
    timezone: str | None = None
    """The schedule's zone, where it stands in for one that the config does not give."""
    rereadings: int | None = None
    """How often the lists were read again, to confirm that rows are gone."""
    source_stops: dict[str, Stop] | None = None
    """In a task with several sources, why each stopped."""

    @property
    def shows_health(self) -> bool:
        """It says how its task is doing. A sample that passed is only the first step of a run."""
        return self.state != "abandoned" and (self.kind == "full" or self.state == "failed")

    @property
    def is_refused(self) -> bool:
        """In whole, or for some of its sources."""
        return self.state == "failed" or bool(self.report and self.report.failed_sources and not self.accepted_by)

    def for_source(self, name: str | None) -> "Run":
        """The run as one source had it."""
        if name is None or name not in (stops := self.source_stops or {}):
            return self
        return self.model_copy(update=dict(zip(("stop_reason", "stop_detail"), stops[name], strict=True)))


class Location(NamedTuple):
    """Where a document lies in the archive."""

    segment: str
    offset: int
    length: int


@dataclass(frozen=True, slots=True)
class PageFacts:
    """One request of a run, and what came of it."""

    id: int
    stage: int
    """The stage that read it. Rendered documents belong to the stage after the interactive one."""
    request: Request
    series: str
    """The same for a first page and the pages after it."""
    number: int
    """Its place in the series, from 1. A search's form page is 0."""
    depth: int
    state: PageState
    outcome: Outcome | None
    status: int | None
    error: str | None
    tries: str | None
    """Each reply, where it took more than one."""
    url: str
    """After redirects."""
    records: int
    """How many the rule found."""
    repeats: int
    """How many of them were on the first or the previous page too."""
    kept: int
    """How many of them passed the stage's filters."""
    total: int | None
    """The number of records that the page states."""
    ending: Ending | None
    reread: bool
    """Its series shifted or fell short, and this is the second reading."""
    queued_at: datetime
    fetched_at: datetime | None
    location: Location | None

    @property
    def failed(self) -> bool:
        return self.outcome not in (None, "ok", "past_end")


class Origin(NamedTuple):
    """The record that one stage gave to a row."""

    stage: int
    page: int
    record: int
    """Its index among all the records of the page."""


@dataclass(slots=True)
class StagedRow:
    position: int
    key: str
    values: Row
    """The columns, then `_url`, `_fetched_at` and, on a marked row, `_incomplete`."""
    hidden: Row
    """Fields that are not columns, and serve only a filter, a link or the key."""
    origins: list[Origin]
    problems: dict[str, str]
    """For each field whose text a step could not read, why."""


# What became of a known row that a run did not see. One that `lapsed` has left the task's scope, not the site.
Fate = Literal["removed", "lapsed", "kept"]


class Progress(NamedTuple):
    done: int
    """Pages read or given up."""
    found: int
    """Pages known so far."""
    records: int
