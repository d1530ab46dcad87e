"""A stage and a document → rows and further requests. No I/O happens here."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from gleanwell.collectors.paginators import Trail, stated_count, turn
from gleanwell.collectors.requests import searches
from gleanwell.extraction.adverts import says_advert
from gleanwell.extraction.filtering import holds
from gleanwell.extraction.forms import hidden_fields
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, doubt_about, records
from gleanwell.extraction.walls import wall
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import DetailStage, Pager, ReadingStage, SearchStage
from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.paging import PageNumber
from gleanwell.schemas.runs import Ending
from gleanwell.store.encoding import digest


class Setting(NamedTuple):
    """What a stage needs to know of its run."""

    today: date
    timezone: str = "UTC"
    inherited: Collection[str] = ()
    """Fields of earlier stages. A filter that needs their values waits until rows are joined."""


class Gleaned(NamedTuple):
    """What one record gave."""

    record: int
    """Its index on the page."""
    values: Row
    problems: dict[str, str]
    urls: list[str]
    """What the next stage is to read."""


@dataclass(slots=True)
class Harvest:
    rows: list[Gleaned] = field(default_factory=list)
    """The records that passed the stage's filters."""
    found: int = 0
    repeats: int = 0
    total: int | None = None
    following: list[Request] = field(default_factory=list)
    """The next page of the series; for a search's form page, the searches."""
    trail: Trail | None = None
    """To harvest the following pages with."""
    ending: Ending | None = None
    wall: str | None = None


def harvest(
    stage: ReadingStage, request: Request, document: Document, setting: Setting, trail: Trail | None = None
) -> Harvest:
    """Raises Unreadable when the document is not what the stage reads."""
    page = Page(document, stage.encoding, setting.timezone)
    if isinstance(stage, SearchStage) and trail is None and stage.form_page and request == Request(stage.form_page):
        hidden = hidden_fields(page, stage.keyword_param)
        return Harvest(following=searches(stage, hidden, setting.today), trail=Trail())
    rule = None if isinstance(stage, DetailStage) else stage.records
    found = records(page, rule)
    # The gate reads only some of many attachments again, so each is checked here, and marks its own row.
    if found and setting.inherited and (doubt := doubt_about(page, rule)):
        raise Unreadable(f"A table in {document.url} cannot be trusted: {doubt}.", "Look at the file.")
    rows = _without_adverts([_glean(stage, index, record) for index, record in enumerate(found)], found)
    # A page that gave all that was asked is not a wall, and looking for one would slow every page down.
    if not any(None not in row.values.values() for row in rows) and (obstacle := wall(page)):
        return Harvest(wall=obstacle)
    result = Harvest([row for row in rows if _kept(stage, row.values, setting)], found=len(rows))
    if isinstance(stage, Pager):
        _page_on(result, stage, page, request, trail or Trail(), rows)
    elif rule is not None:
        result.ending = "single"
    return result


def _glean(stage: ReadingStage, index: int, record: Record) -> Gleaned:
    values: Row = {}
    problems = {}
    for name, rule in stage.fields.items():
        reading = read(rule, record)
        values[name] = reading.value
        if reading.problem:
            problems[name] = reading.problem
    urls = []
    if stage.follow and (value := values.get(stage.follow)):
        hrefs = value if isinstance(value, list) else [str(value)]
        urls = [href if href.startswith(("http://", "https://")) else record.page.absolute(href) for href in hrefs]
    return Gleaned(index, values, problems, [url for url in dict.fromkeys(urls) if url])


def _without_adverts(rows: list[Gleaned], found: list[Record]) -> list[Gleaned]:
    """A paid item that has every value is a record like any other."""
    adverts = {row.record for row in rows if None in row.values.values() and says_advert(found[row.record].anchor)}
    if not 0 < len(adverts) < len(rows):
        return rows
    others = [row.values for row in rows if row.record not in adverts]
    usual = [name for name in others[0] if all(values[name] is not None for values in others)]
    return [row for row in rows if all(row.values[name] is not None for name in usual)]


def _kept(stage: ReadingStage, values: Row, setting: Setting) -> bool:
    return all(
        holds(condition, values, setting.today)
        for condition in stage.keep
        if values.get(condition.field) is not None or condition.field not in setting.inherited
    )


def _page_on(result: Harvest, stage: Pager, page: Page, request: Request, trail: Trail, rows: list[Gleaned]) -> None:
    result.total = stated_count(stage.total, page)
    if stage.paginator is None:
        result.ending = "scope" if stage.pages == 1 else "single"
        return
    prints = [digest(row.values) for row in rows]
    earlier = {*trail.first, *trail.previous}
    result.repeats = sum(each in earlier for each in prints)
    fresh = len(rows) - result.repeats
    if trail.first_url is None:
        last = stated_count(stage.paginator.last, page) if isinstance(stage.paginator, PageNumber) else None
        trail = replace(trail, first_url=page.url, last=last, owed=result.total, first=prints)
    owed = None if trail.owed is None else trail.owed - fresh
    trail = replace(trail, owed=owed, previous=prints or trail.previous, barren=0 if fresh else trail.barren + 1)
    outcome = turn(stage.paginator, page, request, trail, len(rows))
    if isinstance(outcome, str):
        result.ending = outcome
    elif stage.pages is not None and trail.number >= stage.pages:
        result.ending = "scope"
    else:
        result.following, result.trail = outcome, replace(trail, number=trail.number + 1)
