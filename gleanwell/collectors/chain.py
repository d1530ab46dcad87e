"""A config as one run sees it: its date windows pinned to days, and its stages linked up."""

from collections.abc import Iterator
from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from gleanwell.collectors.harvest import Setting
from gleanwell.collectors.identity import request_digest
from gleanwell.collectors.patterns import addresses
from gleanwell.collectors.requests import first_requests, request_for
from gleanwell.extraction.filtering import window
from gleanwell.schemas.config import Config, DetailStage, InteractiveStage, ReadingStage, SearchStage, Stage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.patterns import Dates
from gleanwell.schemas.runs import VISIT, Run

# Of a list or a file that is all in one document, a sample reads about this many records.
SAMPLE_RECORDS = 2000


class Link(NamedTuple):
    """A stage that reads documents, with the interactive stage that renders them, if there is one."""

    number: int
    stage: ReadingStage
    browser: InteractiveStage | None
    setting: Setting
    many: bool
    """A document holds any number of records, not just one."""
    source: str | None
    starts: bool
    """It is the first of its source's chain."""

    @property
    def has_pattern(self) -> bool:
        return bool((self.browser or self.stage).variables)

    def request(self, url: str) -> Request:
        return Request(url, VISIT) if self.browser else request_for(self.stage, url)

    def first_requests(self) -> list[Request]:
        if self.browser:
            return [self.request(url) for url in addresses(self.browser, self.setting.today)]
        return first_requests(self.stage, self.setting.today)


class Chain:
    def __init__(self, config: Config, run: Run) -> None:
        self.config = config = pinned(config, run)
        self.today = _day(run.scheduled_at, config)
        self.filtered = any(getattr(stage, "keep", None) for stage in config.stages)
        # What meets a condition may be rare, so then a sample reads every record.
        self._thins = run.kind == "sample" and not self.filtered
        self.sources = {name: list(self._link_up(name, indexes)) for name, indexes in config.chains.items()}
        self.links = {link.number: link for links in self.sources.values() for link in links}
        self.starts = [links[0] for links in self.sources.values()]
        self.after = {link.number: following for links in self.sources.values() for link, following in pairwise(links)}
        self.series_stages = [link.number for link in self.links.values() if link.many]

    def digest(self, stage: int, request: Request) -> str:
        return request_digest(stage, request, self.config.volatile_params)

    def _link_up(self, source: str | None, indexes: range) -> Iterator[Link]:
        long_texts = frozenset(column.name for column in self.config.columns if column.kind == "long_text")
        inherited: frozenset[str] = frozenset()
        browser, starts = None, True
        for number in indexes:
            stage = self.config.stages[number]
            if isinstance(stage, InteractiveStage):
                browser = stage
                continue
            many = not isinstance(stage, DetailStage) and stage.records is not None
            setting = Setting(self.today, self.config.timezone, inherited, long_texts.intersection(stage.fields))
            if self._thins and not (browser or any(getattr(stage, each, None) for each in ("paginator", "branches"))):
                setting = setting._replace(most_records=SAMPLE_RECORDS)
            yield Link(number, stage, browser, setting, many, source, starts)
            browser, starts, inherited = None, False, inherited.union(stage.fields)


def zoned(config: Config, run: Run) -> Config:
    """The config with the time zone in which this run reads dates."""
    return config.model_copy(update={"timezone": run.timezone}) if run.timezone else config


def pinned(config: Config, run: Run) -> Config:
    """The config with each relative date window turned into the days that it means for this run."""
    config = zoned(config, run)
    days = _day(run.covers_since or run.scheduled_at, config), _day(run.scheduled_at, config)
    return config.model_copy(update={"stages": [_pin_stage(stage, *days) for stage in config.stages]})


def _pin_stage(stage: Stage, first_day: date, today: date) -> Stage:
    def pin(span: DateRange) -> DateRange:
        return DateRange(field=span.field, since=window(span, min(first_day, today))[0], until=window(span, today)[1])

    changes: dict[str, object] = {}
    changes["variables"] = {
        name: each.model_copy(update={"window": pin(each.window)}) if isinstance(each, Dates) else each
        for name, each in stage.variables.items()
    }
    if not isinstance(stage, InteractiveStage):
        changes["keep"] = [pin(each) if isinstance(each, DateRange) else each for each in stage.keep]
    if isinstance(stage, SearchStage) and stage.time_range:
        changes["time_range"] = stage.time_range.model_copy(update={"window": pin(stage.time_range.window)})
    return stage.model_copy(update=changes)


def _day(moment: datetime, config: Config) -> date:
    return moment.astimezone(ZoneInfo(config.timezone)).date()
