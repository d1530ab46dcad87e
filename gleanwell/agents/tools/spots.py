"""The places that a person can point at: the elements of an HTML page, and the cells of a grid made from its data."""

from dataclasses import dataclass
from functools import lru_cache

from gleanwell.agents.candidates.candidate import Candidate, RecordSet
from gleanwell.agents.candidates.record_sets import many_from, one_from_each
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.extraction.text import SILENT, fold, text_of
from gleanwell.quality.marks import element_of
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import Rule

_GRIDS, _ROWS, _COLUMNS, _FACTS = 4, 12, 60, 150
_PAGES_KEPT = 16


@dataclass(frozen=True)
class Grid:
    """A set of records as a table. A page that is one record has one row."""

    offer: RecordSet
    columns: list[Candidate]
    rows: list[list[Value]]

    @staticmethod
    def name_of(candidate: Candidate) -> str:
        source = candidate.rule.source
        own = next((getattr(source, key) for key in ("header", "label", "path", "fact") if hasattr(source, key)), "")
        return str(own or next((name.text for name in candidate.names), "value"))


@lru_cache(_PAGES_KEPT)
def sets_in(page: Page) -> list[RecordSet]:
    return sorted(many_from([page]), key=lambda offer: -offer.prominence)


@lru_cache(_PAGES_KEPT)
def as_one_record(page: Page) -> RecordSet | None:
    return one_from_each([page])


@lru_cache(_PAGES_KEPT)
def grids_of(page: Page) -> list[Grid]:
    """For an HTML page, only the data that it holds without showing it."""
    whole, is_html = as_one_record(page), page.format == "html"
    sets = [offer for offer in sets_in(page) if not is_html or offer.records[0].data is not None][:_GRIDS]
    grids = [_grid(offer.over(offer.records[:_ROWS]), offer.candidates[:_COLUMNS]) for offer in sets]
    if whole:
        facts = [each for each in whole.candidates if not is_html or _is_hidden_fact(each)]
        grids.append(_grid(whole, list({(Grid.name_of(each), each.seen): each for each in facts}.values())[:_FACTS]))
    return [grid for grid in grids if grid.columns]


def _is_hidden_fact(candidate: Candidate) -> bool:
    source = candidate.rule.source
    return source.op in ("json_ld", "document") or "unseen" in candidate.traits


def _grid(offer: RecordSet, columns: list[Candidate]) -> Grid:
    return Grid(offer, columns, [list(row) for row in zip(*(offer.values(each.rule) for each in columns), strict=True)])


def cell_spot(grid: int, row: int, column: int) -> str:
    return f"g{grid}-{row}-{column}"


@lru_cache(_PAGES_KEPT)
def numbers_of(page: Page) -> dict[Element, str]:
    """An element's spot is its place in the document."""
    return {element: str(number) for number, element in enumerate(page.html.iter())}


def spot_of(rule: Rule, record: Record, place: int) -> str | None:
    """Where a value stands. `place` is the record's among those of its page."""
    while rule.otherwise and read(rule.model_copy(update={"otherwise": None}), record).value is None:
        rule = rule.otherwise
    page = record.page
    if page.format == "html" and record.data is None and (element := source_element(rule, record)) is not None:
        return numbers_of(page).get(element)
    for number, grid in enumerate(grids_of(page)):
        sources = [column.rule.source for column in grid.columns]
        is_set = (grid.offer.rule is None) == (record.data is None and record.cells is None and record.node is None)
        if is_set and rule.source in sources and place < len(grid.rows):
            return cell_spot(number, place, sources.index(rule.source))
    return None


def source_element(rule: Rule, record: Record) -> Element | None:
    """The visible element that a value is read from. Where the rule does not name one, the smallest with its text."""
    element = element_of(rule.source, record)
    if element is not None and element in numbers_of(record.page) and element.tag != "meta":
        return element
    text = fold(read(rule.model_copy(update={"steps": [], "otherwise": None}), record).raw or "")
    if not text or rule.source.op in ("json_ld", "document") or (element is not None and element.tag == "meta"):
        return None
    found, inside = None, record.extent or list(record.page.html.iter("body"))
    ends = text[:40], text[-40:]
    while holder := [each for each in inside if _shows(each, ends)][:1]:
        found, inside = holder[0], list(holder[0])
    return record.anchor if found is None else found


def _shows(element: Element, parts: tuple[str, str]) -> bool:
    text = fold(text_of(element)) if isinstance(element.tag, str) and element.tag not in SILENT else ""
    return all(part in text for part in parts)
