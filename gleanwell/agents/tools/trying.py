"""Stages on a few real pages, by the code that will run them, and what came of it in words."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from zoneinfo import ZoneInfo

from gleanwell.agents.candidates.candidate import spread
from gleanwell.agents.tools.page_text import record_text
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.quoting import quoted
from gleanwell.collectors.harvest import Harvest, Setting, harvest
from gleanwell.collectors.patterns import addresses
from gleanwell.collectors.requests import first_requests, request_for
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import Reading, read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Row, Value
from gleanwell.schemas.config import InteractiveStage, Pager, ReadingStage, SearchStage, Stage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import Refusal, Unreadable

# A stage is tried on so many pages: fewer where each has many records, or has to be rendered.
_PAGES, _LONG_PAGES = 5, 3
# Of a long table, so many records are read.
_RECORDS = 300
_ROWS_SHOWN, _DEEPEST = 3, 4


@dataclass
class Tried:
    """One stage on its pages."""

    stage: ReadingStage
    pages: dict[Request, Page]
    setting: Setting
    failures: list[str] = field(default_factory=list)
    """Why other pages could not be read."""

    @cached_property
    def records(self) -> list[Record]:
        return spread(records_of(list(self.pages.values()), getattr(self.stage, "records", None)), _RECORDS)

    @cached_property
    def readings(self) -> dict[str, list[Reading]]:
        return {name: [read(rule, record) for record in self.records] for name, rule in self.stage.fields.items()}

    @cached_property
    def harvests(self) -> list[Harvest]:
        found = []
        for request, page in self.pages.items():
            try:
                found.append(harvest(self.stage, request, page.document, self.setting))
            except Unreadable as error:
                self.failures.append(error.cause)
        return found

    @property
    def rows(self) -> list[Row]:
        """Those that meet the stage's conditions."""
        return [row.values for each in self.harvests for row in each.rows]

    @property
    def links(self) -> list[str]:
        return list(dict.fromkeys(url for each in self.harvests for row in each.rows for url in row.urls))


def today_at(probe: Probe) -> date:
    return datetime.now(ZoneInfo(probe.timezone)).date()


def _requests(
    probe: Probe, stage: ReadingStage, browser: InteractiveStage | None, before: Sequence[Tried], setting: Setting
) -> list[Request]:
    if before:
        return [request_for(stage, url) for url in before[-1].links]
    return list(map(Request, addresses(browser, setting.today)) if browser else _first_requests(probe, stage, setting))


def on_pages(probe: Probe, stage: ReadingStage, earlier: Sequence[Stage], tried: Sequence[Tried]) -> Tried:
    """The stage with a few of its pages: the first of its own addresses, or some that the stage before leads to."""
    browser = earlier[-1] if earlier and isinstance(earlier[-1], InteractiveStage) else None
    before = () if (browser or stage).urls else tried
    setting = Setting(today_at(probe), probe.timezone, {name for each in before for name in each.stage.fields})
    most = _LONG_PAGES if browser or getattr(stage, "records", None) else _PAGES
    requests = _requests(probe, stage, browser, before, setting)
    requests = requests[:: max(len(requests) // most, 1)][:most]
    if browser:
        return Tried(stage, {each: probe.rendered(each.url, browser.actions, 2)[-1] for each in requests}, setting)
    results = dict(zip(requests, (probe.linked if before else probe.attempts)(requests), strict=True))
    pages = {request: page for request, page in results.items() if isinstance(page, Page)}
    pages |= _branches(probe, stage, pages)
    return Tried(stage, pages, setting, [each.cause for each in results.values() if isinstance(each, Refusal)])


def _branches(probe: Probe, stage: ReadingStage, pages: dict[Request, Page]) -> dict[Request, Page]:
    """A start page may have no records of its own, so a few branches are followed down until one has."""
    found: dict[Request, Page] = {}
    for _ in range(_DEEPEST if isinstance(stage, Pager) and stage.branches else 0):
        assert isinstance(stage, Pager) and stage.branches
        urls = [url for page in pages.values() for url in _addresses(read(stage.branches, Record(page)).value, page)]
        requests = [Request(url) for url in dict.fromkeys(urls) if Request(url) not in found]
        requests = requests[:: max(len(requests) // _LONG_PAGES, 1)][:_LONG_PAGES]
        pages = {each: page for each in requests if (page := probe.maybe(each))}
        found |= pages
        if records_of(list(pages.values()), stage.records):
            break
    return found


def _addresses(value: Value, page: Page) -> list[str]:
    hrefs = value if isinstance(value, list) else [str(value)] if value else []
    return [url for href in hrefs if (url := page.absolute(href))]


def _first_requests(probe: Probe, stage: ReadingStage, setting: Setting) -> list[Request]:
    requests = list(first_requests(stage, setting.today))
    if isinstance(stage, SearchStage) and stage.form_page:
        return harvest(stage, requests[0], probe.page(requests[0]).document, setting).following
    return requests


def walk(probe: Probe, stages: Sequence[Stage]) -> list[Tried]:
    """Each stage that reads, in turn."""
    tried: list[Tried] = []
    for number, stage in enumerate(stages):
        if not isinstance(stage, InteractiveStage):
            tried.append(on_pages(probe, stage, stages[:number], tried))
    return tried


def faults_in(tried: Tried, optional: Sequence[str] = ()) -> list[str]:
    """What makes the stage useless as it stands."""
    if not tried.pages:
        return [
            f"The {tried.stage.type} stage has no page to read. {quoted(tried.failures[:1] or 'No link leads to it.')}"
        ]
    if not tried.records:
        with suppress(Unreadable):
            _ = tried.harvests
        return [f"The {tried.stage.type} stage finds no records. {quoted(tried.failures[:1]) * bool(tried.failures)}"]
    return [
        f"`{name}` has no value in any record{_why(readings)}."
        for name, readings in tried.readings.items()
        if name not in optional and all(reading.value is None for reading in readings)
    ]


def _why(readings: list[Reading]) -> str:
    found = next((reading for reading in readings if reading.raw), None)
    if found is None:
        return ": its source finds nothing"
    return f": its source gives {quoted(found.raw)}, and then {quoted(found.problem or 'a step leaves nothing')}"


def account_of(tried: Tried, probe: Probe) -> str:
    """The first rows with each value beside its text, and then all that is amiss."""
    stage, count = tried.stage, sum(each.found for each in tried.harvests)
    kept = f", of which {len(tried.rows)} meet the conditions" if stage.keep else ""
    lines = [f"{stage.type} stage: {count} records on {len(tried.pages)} page(s){kept}"]
    for record in spread(tried.records, _ROWS_SHOWN):
        place = tried.records.index(record)
        lines.append("  " + "; ".join(f"{name} = {_beside(each[place])}" for name, each in tried.readings.items()))
    lines += [line for name, readings in tried.readings.items() for line in _gaps(name, readings, tried.records)]
    lines += [f"Not read: {quoted(cause, 300)}" for cause in tried.failures[:2]]
    return "\n".join([*lines, *_next_page(tried, probe)])


def _beside(reading: Reading) -> str:
    is_same = reading.raw is None or isinstance(reading.value, list) or fold(reading.raw) == fold(str(reading.value))
    return quoted(reading.value) + ("" if is_same else f" from {quoted(reading.raw, 90)}")


def _gaps(name: str, readings: list[Reading], records: list[Record]) -> Iterator[str]:
    if failed := [reading for reading in readings if reading.problem]:
        example = f"{quoted(failed[0].raw, 90)}: {quoted(failed[0].problem)}"
        yield f"`{name}` cannot be read in {len(failed)} of {len(readings)} records, such as {example}"
    blank = [record for record, each in zip(records, readings, strict=True) if each.value is None and not each.problem]
    if blank:
        example = quoted(
            record_text(blank[0]) if blank[0].node is not None or blank[0].data else blank[0].page.url, 1200
        )
        yield f"`{name}` is blank in {len(blank)} of {len(readings)} records, such as {example}"


def _next_page(tried: Tried, probe: Probe) -> Iterator[str]:
    stage = tried.stage
    if not isinstance(stage, Pager) or stage.paginator is None or not tried.harvests:
        return
    first = tried.harvests[0]
    if not first.following:
        yield f"The paginator finds no next page ({first.ending})."
        return
    request, (page,) = first.following[0], probe.attempts(first.following[:1])
    if isinstance(page, Refusal):
        yield f"The next page cannot be read: {quoted(page.cause, 300)}"
        return
    with suppress(Unreadable):
        second = harvest(stage, request, page.document, tried.setting, first.trail)
        yield f"The next page is {quoted(request.url)}, with {second.found - second.repeats} new records."
