"""A config as one run sees it: its date windows pinned to days, and its stages linked up."""

from datetime import date, datetime
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from gleanwell.collectors.harvest import Setting
from gleanwell.collectors.identity import request_digest
from gleanwell.collectors.requests import first_requests, request_for
from gleanwell.extraction.filtering import window
from gleanwell.schemas.config import Config, DetailStage, InteractiveStage, ReadingStage, SearchStage, Stage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.runs import VISIT, Run


class Link(NamedTuple):
    """A stage that reads documents, with the interactive stage that renders them, if there is one."""

    number: int
    stage: ReadingStage
    browser: InteractiveStage | None
    setting: Setting
    many: bool
    """A document holds any number of records, not just one."""

    def request(self, url: str) -> Request:
        return Request(url, VISIT) if self.browser else request_for(self.stage, url)


class Chain:
    def __init__(self, config: Config, run: Run) -> None:
        self.config = config = pinned(config, run)
        self.today = _day(run.scheduled_at, config)
        self.links: dict[int, Link] = {}
        inherited: frozenset[str] = frozenset()
        for number, (before, stage) in enumerate(zip([None, *config.stages], config.stages, strict=False)):
            if not isinstance(stage, InteractiveStage):
                browser = before if isinstance(before, InteractiveStage) else None
                many = not isinstance(stage, DetailStage) and stage.records is not None
                self.links[number] = Link(number, stage, browser, Setting(self.today, config.timezone, inherited), many)
                inherited |= stage.fields.keys()
        ordered = list(self.links.values())
        self.first = ordered[0]
        self.after = {link.number: following for link, following in pairwise(ordered)}
        self.series_stages = [link.number for link in ordered if link.many]
        self.filtered = any(link.stage.keep for link in ordered)

    def first_requests(self) -> list[Request]:
        if self.first.browser:
            return [self.first.request(url) for url in self.first.browser.urls]
        return first_requests(self.first.stage, self.today)

    def digest(self, stage: int, request: Request) -> str:
        return request_digest(stage, request, self.config.volatile_params)


def pinned(config: Config, run: Run) -> Config:
    """The config with each relative date window turned into the days that it means for this run."""
    days = _day(run.covers_since or run.scheduled_at, config), _day(run.scheduled_at, config)
    return config.model_copy(update={"stages": [_pin_stage(stage, *days) for stage in config.stages]})


def _pin_stage(stage: Stage, first_day: date, today: date) -> Stage:
    def pin(span: DateRange) -> DateRange:
        return DateRange(field=span.field, since=window(span, min(first_day, today))[0], until=window(span, today)[1])

    if isinstance(stage, InteractiveStage):
        return stage
    changes: dict[str, object] = {"keep": [pin(each) if isinstance(each, DateRange) else each for each in stage.keep]}
    if isinstance(stage, SearchStage) and stage.time_range:
        changes["time_range"] = stage.time_range.model_copy(update={"window": pin(stage.time_range.window)})
    return stage.model_copy(update=changes)


def _day(moment: datetime, config: Config) -> date:
    return moment.astimezone(ZoneInfo(config.timezone)).date()
