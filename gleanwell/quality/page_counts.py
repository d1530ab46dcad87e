"""One pass over a run's pages: what each stage fetched, and how each series of pages went."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from gleanwell.quality.sampling import Spread
from gleanwell.schemas.config import Config, DetailStage, Pager, Stage
from gleanwell.schemas.runs import VISIT, PageFacts

# Pages of each stage that are read again although nothing seems wrong with them.
_SAMPLE_PAGES = 16
# Series that are followed one by one. A run with more has many short ones, and these stand for the rest.
_MOST_SERIES = 5000


@dataclass(slots=True)
class Series:
    first: PageFacts
    last: PageFacts
    """The furthest page, which may be empty or past the end."""
    last_filled: PageFacts
    pages: int = 0
    """Those with records that no earlier page had."""
    records: int = 0
    repeats: int = 0
    largest: int = 0

    def add(self, page: PageFacts) -> None:
        self.first = min(self.first, page, key=lambda each: each.number)
        self.last = max(self.last, page, key=lambda each: each.number)
        if page.records > page.repeats:
            self.pages += 1
            self.records += page.records
            self.repeats += page.repeats
            self.largest = max(self.largest, page.records)
            if page.number >= self.last_filled.number or self.pages == 1:
                self.last_filled = page


@dataclass(slots=True)
class StagePages:
    read: Spread[PageFacts] = field(default_factory=lambda: Spread(_SAMPLE_PAGES))
    empty: Spread[PageFacts] = field(default_factory=lambda: Spread(_SAMPLE_PAGES // 2))
    failed: dict[str, Spread[PageFacts]] = field(default_factory=lambda: defaultdict(lambda: Spread(4)))
    """By outcome."""
    series: dict[str, Series] = field(default_factory=dict)
    records: int = 0
    kept: int = 0
    adverts: int = 0
    gaps: int = 0
    """Addresses of a pattern that do not exist."""
    starts: int = 0
    """Addresses that the chain starts from."""
    second_page: str | None = None
    """The address of a series' second page."""
    sizes: Counter[int] = field(default_factory=Counter)
    """How many records there were on the pages that another page follows."""

    @property
    def asked(self) -> int:
        return self.read.count + sum(pages.count for pages in self.failed.values())


def count_pages(pages: Iterable[PageFacts], config: Config) -> list[StagePages]:
    fetched = [StagePages() for _ in config.stages]
    for page in pages:
        counts, stage = fetched[page.stage], config.stages[page.stage]
        counts.starts += page.depth == 0 and page.number == 1
        if page.failed:
            counts.failed[str(page.outcome)].add(page)
        elif page.outcome == "past_end" and page.number == 1:
            counts.gaps += 1
        elif _may_have_records(page, stage):
            if page.outcome == "ok":
                _count_read(counts, page)
            if isinstance(stage, Pager):
                _add_to_series(counts, page)
    return fetched


def _may_have_records(page: PageFacts, stage: Stage) -> bool:
    """A search's form page has none, and nor have the later pages of one long text."""
    continues_a_text = page.number > 1 and isinstance(stage, DetailStage) and page.request.method != VISIT
    return page.state == "done" and page.number > 0 and not continues_a_text


def _add_to_series(counts: StagePages, page: PageFacts) -> None:
    if page.series not in counts.series and len(counts.series) < _MOST_SERIES:
        counts.series[page.series] = Series(page, page, page)
    if series := counts.series.get(page.series):
        series.add(page)


def _count_read(counts: StagePages, page: PageFacts) -> None:
    counts.read.add(page)
    counts.records += page.records - page.repeats
    counts.kept += page.kept
    if page.number == 2 and page.records > page.repeats:
        counts.second_page = page.request.url
    if not page.records:
        counts.empty.add(page)
    elif page.ending in (None, "sample", "scope"):
        counts.sizes[page.records] += 1
