"""A stage and a document → rows and further requests. No I/O happens here."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from typing import NamedTuple

from gleanwell.collectors.paginators import Trail, branch_urls, counts_blindly, look_past, says_yes, stated_count, turn
from gleanwell.collectors.requests import searches
from gleanwell.extraction.adverts import says_advert
from gleanwell.extraction.endings import reported_trouble, says_more
from gleanwell.extraction.filtering import holds
from gleanwell.extraction.forms import hidden_fields
from gleanwell.extraction.page import Page
from gleanwell.extraction.pagers import continuation
from gleanwell.extraction.reading import Reading, column_reader, read
from gleanwell.extraction.records import Record, count_file_records, doubt_about, file_records, parents_of, records
from gleanwell.extraction.selecting import json_at
from gleanwell.extraction.walls import wall
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import DetailStage, FileStage, Pager, ReadingStage, SearchStage
from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.paging import PageNumber
from gleanwell.schemas.rules import FileRecords, JsonRecords, Records
from gleanwell.schemas.runs import Ending
from gleanwell.store.encoding import digest
from gleanwell.web.replies import means_the_end, stated_error

# The rows of one document are in memory together, at about 2 KB each.
MOST_RECORDS = 600_000

_Readers = dict[str, Callable[[Record], Reading]]


class Setting(NamedTuple):
    """What a stage needs to know of its run."""

    today: date
    timezone: str = "UTC"
    inherited: Collection[str] = ()
    """Fields of earlier stages. A filter that needs their values waits until rows are joined."""
    long_texts: Collection[str] = ()
    """The stage's fields that may go on over several pages."""
    most_records: int | None = None
    """In a sample, about how many of one document's records are read."""

    def thins(self, count: int) -> bool:
        """Whether only some of so many records are read."""
        return count > (self.most_records or count)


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
    adverts: int = 0
    """Records that were left out as adverts."""
    total: int | None = None
    branches: list[str] = field(default_factory=list)
    """Further lists for the same stage."""
    following: list[Request] = field(default_factory=list)
    """The next page of the series; for a search's form page, the searches."""
    trail: Trail | None = None
    """To harvest the following pages with."""
    ending: Ending | None = None
    wall: str | None = None
    trouble: str | None = None
    """Why a page with no records, or with the ending `lost`, cannot be taken for the end of its list."""


def harvest(
    stage: ReadingStage, request: Request, document: Document, setting: Setting, trail: Trail | None = None
) -> Harvest:
    """Raises Unreadable when the document is not what the stage reads."""
    return harvest_page(stage, request, Page(document, stage.encoding, setting.timezone), setting, trail)


def harvest_page(
    stage: ReadingStage, request: Request, page: Page, setting: Setting, trail: Trail | None = None
) -> Harvest:
    if isinstance(stage, SearchStage) and trail is None and stage.form_page and request == Request(stage.form_page):
        hidden = hidden_fields(page, stage.keyword_param)
        return Harvest(following=searches(stage, hidden, setting.today), trail=Trail())
    return _of_records(stage, request, page, setting, trail)


def _of_records(stage: ReadingStage, request: Request, page: Page, setting: Setting, trail: Trail | None) -> Harvest:
    rule = None if isinstance(stage, DetailStage) else stage.records
    found = _records(page, rule, setting, trail)
    rows = _rows(stage, found, setting.most_records)
    if obstacle := _obstacle(stage, page, rows):
        return Harvest(wall=obstacle)
    is_sequel = isinstance(stage, DetailStage) and trail is not None and trail.number > 1
    result = Harvest([row for row in rows if is_sequel or _kept(stage, row.values, setting)], found=len(rows))
    if setting.thins(len(found)):
        total = stated_count(stage.total, page) if isinstance(stage, Pager) else None
        return replace(result, found=len(found), ending="sample", total=total)
    result.adverts = len(found) - len(rows)
    if isinstance(stage, Pager):
        return _of_list(result, rows, stage, page, request, trail or Trail())
    if isinstance(stage, DetailStage):
        _continue_text(result, stage, page, trail or Trail(first_url=page.url), setting)
    elif rule is not None:
        result.ending = "single"
    return result


def _obstacle(stage: ReadingStage, page: Page, rows: list[Gleaned]) -> str | None:
    """A page that gave all that was asked is not a wall, and looking for one would slow every page down."""
    if all(None in row.values.values() for row in rows) and (obstacle := wall(page)):
        return obstacle
    if isinstance(stage, FileStage) and page.format == "html" and not any(any(row.values.values()) for row in rows):
        raise Unreadable(f"{page.url} is a web page, where a file was expected.", "Open it in a browser.")
    return None


def file_rows(stage: FileStage, rule: FileRecords, page: Page, setting: Setting) -> tuple[int, Iterator[Gleaned]]:
    """How many records a file has, and the rows that `harvest` would give, one at a time: a file can be very long."""
    count = count_file_records(page, rule)
    _check(count, page, rule, setting)
    found = _thinned(enumerate(file_records(page, rule)), count, setting.most_records)
    readers = {name: column_reader(each) for name, each in stage.fields.items()}
    if count:
        readers |= _page_readers(stage, next(file_records(page, rule)))
    rows = (_glean(stage, index, record, readers) for index, record in found)
    return count, (row for row in rows if not stage.keep or _kept(stage, row.values, setting))


def _thinned(found: Iterable[tuple[int, Record]], count: int, most: int | None) -> Iterable[tuple[int, Record]]:
    """Of more than `most` records, the first ones, the last ones, and an even spread of those between."""
    if most is None or count <= most:
        return found
    edge, stride = most // 4, -(-count // (most // 2))
    return (each for each in found if not edge <= each[0] < count - edge or each[0] % stride == 0)


def _records(page: Page, rule: Records | None, setting: Setting, trail: Trail | None) -> list[Record]:
    # An error page in the midst of an API's replies is judged later, as a page with no records.
    found = [] if trail and trail.members and page.format != "json" else records(page, rule)
    _check(len(found), page, rule, setting)
    return found


def _check(count: int, page: Page, rule: Records | None, setting: Setting) -> None:
    if count > MOST_RECORDS:
        raise Unreadable(f"{page.url} has more than the limit of {MOST_RECORDS:,} records.", "Ask for it in parts.")
    # The gate reads only some of many attachments again, so each is checked here, and marks its own row.
    if count and setting.inherited and (doubt := doubt_about(page, rule)):
        raise Unreadable(f"A table in {page.url} cannot be trusted: {doubt}.", "Look at the file.")


def _rows(stage: ReadingStage, found: list[Record], most: int | None) -> list[Gleaned]:
    readers: _Readers = {name: partial(read, rule) for name, rule in stage.fields.items()}
    readers |= _page_readers(stage, found[0]) if found else {}
    rows = [_glean(stage, index, record, readers) for index, record in _thinned(enumerate(found), len(found), most)]
    return _without_adverts(rows, found, stage)


def _of_list(result: Harvest, rows: list[Gleaned], stage: Pager, page: Page, request: Request, trail: Trail) -> Harvest:
    """With the list's total, its branches and its next page. `rows` include those that the conditions left out."""
    # Where the records are children, it is their parents that the site pages through and counts.
    parents = parents_of(page, stage.records) if page.format == "json" or rows else None
    prints = [digest(each.data) for each in parents] if parents is not None else None
    result.found = len(rows) if prints is None else len(prints)
    if not result.found and (trouble := _trouble(stage, page, trail)):
        return Harvest(trouble=trouble)
    result.total, result.branches = stated_count(stage.total, page), branch_urls(stage.branches, page)
    _page_on(result, stage, page, request, trail, prints or (digest(row.values) for row in rows))
    return result


def _page_readers(stage: ReadingStage, first: Record) -> _Readers:
    """For the rules that give every record of a page the same value, and so are read once."""

    def always(reading: Reading) -> Callable[[Record], Reading]:
        return lambda _: reading

    fields = stage.fields.items()
    return {name: always(read(rule, first)) for name, rule in fields if rule.scope == "page" and not rule.otherwise}


def _glean(stage: ReadingStage, index: int, record: Record, readers: _Readers) -> Gleaned:
    values: Row = {}
    problems = {}
    for name, reader in readers.items():
        reading = reader(record)
        values[name] = reading.value
        if reading.problem:
            problems[name] = reading.problem
    if not (stage.follow and (value := values.get(stage.follow))):
        return Gleaned(index, values, problems, [])
    hrefs = value if isinstance(value, list) else [str(value)]
    urls = [href if href.startswith(("http://", "https://")) else record.page.absolute(href) for href in hrefs]
    return Gleaned(index, values, problems, [url for url in dict.fromkeys(urls) if url])


def _without_adverts(rows: list[Gleaned], found: list[Record], stage: ReadingStage) -> list[Gleaned]:
    """A paid item that has every value is a record like any other."""
    lacking = (row for row in rows if None in row.values.values()) if isinstance(stage, Pager) else ()
    adverts = {row.record for row in lacking if says_advert(found[row.record].anchor, getattr(stage, "adverts", ()))}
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


def _trouble(stage: Pager, page: Page, trail: Trail) -> str | None:
    """A page with no records has to look like an empty page of the list, and not like an error."""
    if trail.looks_finished and counts_blindly(stage.paginator, trail):
        return None
    if page.format != "json":
        return reported_trouble(page) or ("no JSON" if trail.members else None)
    if error := stated_error(page.document):
        return None if means_the_end(error) else error
    is_strange = trail.members and isinstance(page.json, dict) and not page.json.keys() <= set(trail.members)
    if is_strange and isinstance(stage.records, JsonRecords) and json_at(page.json, stage.records.path) is None:
        said = " ".join(page.text[:200].split())
        return None if means_the_end(said) else said
    return None


def _continue_text(result: Harvest, stage: DetailStage, page: Page, trail: Trail, setting: Setting) -> None:
    """A next page that has the same text again only pages through something else, such as the comments."""
    if not stage.continued or not result.rows:
        return
    texts = [result.rows[0].values[name] for name in sorted(setting.long_texts)]
    if page.format != "html" or not any(texts) or [digest(texts)] == trail.previous:
        return
    if url := continuation(page, trail.first_url or page.url, trail.number + 1):
        result.following, result.ending = [Request(url)], "continued"
        result.trail = replace(trail, number=trail.number + 1, previous=[digest(texts)])


def _page_on(result: Harvest, stage: Pager, page: Page, request: Request, trail: Trail, digests: Iterable[str]) -> None:
    more = says_yes(stage.more, page) if stage.more else None
    if stage.paginator is None:
        result.ending = "scope" if stage.pages == 1 else "single"
        return
    prints = list(digests)
    earlier = {*trail.first, *trail.previous}
    result.repeats = sum(each in earlier for each in prints)
    fresh = len(prints) - result.repeats
    if trail.gap and not (fresh and trail.uneven):
        result.ending = "lost" if fresh else trail.gap
        result.trouble = (
            f"Page {trail.number - 1} of the list gave no records, yet {page.url} after it has some." if fresh else None
        )
        return
    if trail.first_url is None:
        trail = _first_trail(stage, page, result.total, prints, trail)
    trail = _advanced(trail, prints, fresh, promised=bool(more) or says_more(page))
    _turn_page(result, stage, page, request, trail, len(prints), more)


def _turn_page(
    result: Harvest, stage: Pager, page: Page, request: Request, trail: Trail, count: int, more: bool | None
) -> None:
    """`more` is what the page says of further records, where the stage has a rule for that."""
    assert stage.paginator
    outcome = "no_next" if more is False else turn(stage.paginator, page, request, trail, count)
    at_limit = stage.pages is not None and trail.number >= stage.pages
    if outcome == "empty" and not at_limit and (beyond := look_past(stage.paginator, request, trail)):
        outcome, trail = [beyond], replace(trail, gap="empty")
    if outcome == "lost" or (more and outcome in ("no_next", "repeat") and not at_limit):
        result.ending, result.trouble = "lost", f"{page.url} says that there is more, and does not lead to it."
    elif isinstance(outcome, str):
        result.ending = outcome
    elif at_limit:
        result.ending = "scope"
    else:
        result.following, result.trail = outcome, replace(trail, number=trail.number + 1)


def _first_trail(stage: Pager, page: Page, total: int | None, prints: list[str], trail: Trail) -> Trail:
    """With what only a series' first page tells."""
    last = stated_count(stage.paginator.last, page) if isinstance(stage.paginator, PageNumber) else None
    # A bare array has no names, and is remembered by an empty one.
    members = ["", *(list(page.json)[:50] if isinstance(page.json, dict) else ())] if page.format == "json" else []
    search_param = stage.keyword_param if isinstance(stage, SearchStage) else None
    return replace(
        trail, first_url=page.url, last=last, owed=total, first=prints, members=members, search_param=search_param
    )


def _advanced(trail: Trail, prints: list[str], fresh: int, *, promised: bool) -> Trail:
    """With one more page."""
    trail = replace(trail, previous=prints or trail.previous, promised=promised, gap=None)
    if not fresh:
        return replace(trail, barren=trail.barren + 1)
    return replace(
        trail,
        barren=0,
        owed=None if trail.owed is None else trail.owed - fresh,
        uneven=trail.uneven or trail.latest < trail.largest,
        largest=max(trail.largest, len(prints)),
        latest=len(prints),
    )
