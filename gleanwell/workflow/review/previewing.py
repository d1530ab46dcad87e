"""A sketch on its pages: the first rows, each value with its place, and the pages to show beside them."""

from collections.abc import Iterator
from itertools import islice

from gleanwell.agents.drivers.person import unparsed, written
from gleanwell.agents.instantiation.slots import try_stages
from gleanwell.agents.tools.catalogue import Catalogue
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.quoting import shortened
from gleanwell.agents.tools.spots import spot_of
from gleanwell.agents.tools.trying import Tried, walk
from gleanwell.extraction.filtering import holds
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.selecting import xpath
from gleanwell.schemas.base import Row, Value
from gleanwell.schemas.config import Reader
from gleanwell.schemas.drafts import PreviewCell, ShownPage, Sketch
from gleanwell.schemas.errors import UsageError
from gleanwell.workflow.review.draft_pages import DraftPages

_ROWS, _SHEETS = 10, 4
_Placed = tuple[Tried, Record, int]
"""A record, with its place among those of its page."""


def tried_on_pages(sketch: Sketch, probe: Probe) -> list[Tried]:
    """Where a column cannot be parsed as its kind yet, the texts are shown as they stand."""
    try:
        return try_stages(written(sketch), probe, Catalogue(), sketch.requirement.fields)[1]
    except UsageError:
        stages = [
            each.model_copy(update={"fields": {name: unparsed(rule) for name, rule in each.fields.items()}, "keep": []})
            if isinstance(each, Reader)
            else each
            for each in sketch.stages
        ]
        return walk(probe, stages)


def preview(sketch: Sketch, probe: Probe, pages: DraftPages) -> tuple[list[ShownPage], list[dict[str, PreviewCell]]]:
    tried = tried_on_pages(sketch, probe)
    shown = [(number, page) for number, each in enumerate(tried) for page in each.pages.values()]
    places = {page: place for place, (_, page) in reversed(list(enumerate(shown)))}
    names = {wanted.name for wanted in sketch.requirement.fields}
    rows = [
        {
            name: PreviewCell(
                text=text_of(read(rule, record).value), page=places[record.page], spot=spot_of(rule, record, n)
            )
            for each, record, n in chain
            for name, rule in each.stage.fields.items()
            if name in names
        }
        for chain in islice(_chains([each for each in tried if each.pages]), _ROWS)
    ]
    return [_shown(number, page, probe, pages) for number, page in shown], rows


def text_of(value: Value) -> str:
    return "" if value is None else shortened(" · ".join(value) if isinstance(value, list) else str(value), 160)


def _chains(tried: list[Tried], url: str | None = None) -> Iterator[list[_Placed]]:
    """Each kept record of the first stage, with those that its link led to. `url` is the page that is to be read."""
    if not tried:
        return
    first, *rest = tried
    for place, record, values in _kept_records(first, url):
        if not (rest and first.stage.follow):
            yield [(first, record, place)]
        elif link := values.get(first.stage.follow):
            onward = record.page.absolute(str(link[0] if isinstance(link, list) else link))
            yield from ([(first, record, place), *chain] for chain in (_chains(rest, onward) if onward else ()))


def _kept_records(tried: Tried, url: str | None) -> Iterator[tuple[int, Record, Row]]:
    stage = tried.stage
    pages = [page for request, page in tried.pages.items() if stage.urls or url in (None, request.url)]
    for page in pages:
        for place, record in enumerate(records_of([page], getattr(stage, "records", None))):
            values = {name: read(rule, record).value for name, rule in stage.fields.items()}
            if all(holds(each, values, tried.setting.today) for each in stage.keep if each.field in values):
                yield place, record, values


def _shown(stage: int, page: Page, probe: Probe, pages: DraftPages) -> ShownPage:
    links = (
        xpath(page.html, "//link[@rel = 'stylesheet'][not(@media = 'print')]/@href") if page.format == "html" else []
    )
    sheets = probe.pages(url for link in links[:_SHEETS] if (url := page.absolute(link)))
    return ShownPage(
        stage=stage,
        url=page.url,
        location=pages.location(page.document),
        sheets=[pages.location(sheet.document) for sheet in sheets],
    )
