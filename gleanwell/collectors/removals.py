"""What becomes of a published row that a run does not find. It is removed only after the lists were read again."""

from functools import cached_property

from gleanwell.collectors.chain import Chain, Link
from gleanwell.collectors.identity import canonical_url
from gleanwell.collectors.patterns import has_days
from gleanwell.extraction.filtering import holds
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import SearchStage
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.runs import SOURCE, Fate, Run
from gleanwell.store.crawl.leases import Lease
from gleanwell.store.crawl.removals import MOST_READINGS, Missing, note_missing
from gleanwell.store.crawl.run_control import RunControl


class Fates:
    """A row that was not seen is gone from the site only if the run would have given it."""

    def __init__(self, chain: Chain, run: Run) -> None:
        self._chain, self._run = chain, run
        self._failed = run.report.failed_sources if run.report else []
        self._windows = {name: self._windows_of(name) for name in chain.sources}

    def __call__(self, row: Row) -> Fate:
        name = None if row.get(SOURCE) is None else str(row[SOURCE])
        stop = self._run.for_source(name).stop_reason
        if name in self._failed or stop not in ("complete", "scope"):
            return "kept"
        if name not in self._windows or stop == "scope":
            return "lapsed"
        inside = all(holds(window, row, self._chain.today) for window in self._windows[name])
        return "removed" if inside and not self._left_the_pattern(name, row) else "lapsed"

    def _windows_of(self, name: str | None) -> list[DateRange]:
        stages = [link.stage for link in self._chain.sources[name]]
        windows = [condition for stage in stages for condition in stage.keep if isinstance(condition, DateRange)]
        return windows + [
            each.time_range.window for each in stages if isinstance(each, SearchStage) and each.time_range
        ]

    def _left_the_pattern(self, name: str | None, row: Row) -> bool:
        """The days of an address pattern move on, and the rows of earlier days are no longer asked for."""
        first = self._chain.sources[name][0]
        return (
            has_days(first.browser or first.stage) and canonical_url(str(row.get("_url"))) not in self._start_addresses
        )

    @cached_property
    def _start_addresses(self) -> set[str]:
        return {canonical_url(request.url) for link in self._chain.starts for request in link.first_requests()}


def confirm_removals(lease: Lease, chain: Chain, run: Run) -> Missing | None:
    """What the run may remove, or None if it has queued its lists for another reading first.

    A list that shifts while it is paged, a cache that answers short and a page that is empty for a moment all look
    like removals, and none of them looks the same twice.
    """
    reading = (run.rereadings or 0) + 1
    missing = note_missing(lease, run.task_id, reading, Fates(chain, run))
    if not missing.newly or reading == MOST_READINGS:
        return missing
    sound = [link for link in chain.links.values() if run.for_source(link.source).stop_reason == "complete"]
    RunControl(lease).reread(*_stages_to_reread(chain, sound), missing.urls)
    return None


def _stages_to_reread(chain: Chain, sound: list[Link]) -> tuple[list[int], list[int]]:
    """The lists, and the leaves."""
    # A page that gives rows and leads nowhere is read again only if it is one that a missing row came from.
    leaves = [link.number for link in sound if link.number not in chain.after and link.many]
    lists = [link.number for link in sound if link.number in chain.after and (link.many or link.starts)]
    lists += [link.number for link in sound if link.starts and link.many and not link.has_pattern]
    leaves += [link.number for link in sound if link.starts and not link.many]
    return lists, leaves
