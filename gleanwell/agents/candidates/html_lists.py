"""Offers of many records from an HTML page: its tables and its repeated elements."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from statistics import mean

from gleanwell.agents.candidates.candidate import Candidate, Name, Pool, RecordSet, spread
from gleanwell.agents.candidates.html_groups import group_candidates, heads_over, title_above
from gleanwell.agents.candidates.html_leads import with_leads
from gleanwell.agents.candidates.html_selectors import unique_selectors
from gleanwell.agents.candidates.html_sets import ElementSet, prominence_of, repeated_sets, richness
from gleanwell.agents.candidates.html_sides import without_side_lists
from gleanwell.agents.candidates.html_values import candidates_in, own_readings
from gleanwell.agents.candidates.layout import Layout, layout_of
from gleanwell.agents.candidates.markup import own_selectors
from gleanwell.extraction.html_tables import GRID, GROUP, read_across
from gleanwell.extraction.labels import LONGEST_LABEL
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record, records
from gleanwell.extraction.selecting import select, xpath
from gleanwell.extraction.tables import is_named
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.rules import Cell, Css, Labelled, Rule, TableRecords

# So many of a page's sets are mined, and so many records of each.
_MOST_SETS, _RICH_SETS, _MINED_RECORDS = 6, 2, 6
# Lead items are looked for above so many of them.
_LED_SETS = 3
# Mining a set stops after so many elements. A record that has more is a part of the page, not one of its items.
_MINED_ELEMENTS = 300
# Examples are looked for in so many sets.
_MOST_SEARCHED = 60
# A set this much less prominent than the first is mined only if something points to it.
_FAINT = 0.1
# A table with a header row is meant as data.
_TABLE_BONUS = 1.3
_MOST_TWINS = 3
_VERY_LONG = 2000
_SMALL_TABLES = "//table[not(.//table)][count(.//tr) > 2][count(.//tr) < 60]"

RecordPicker = Callable[[list[Record]], list[Record]]
"""Picks out the records of a set that have to be mined, such as those that hold the user's examples.

A record may be given several times, to say that there is more reason to."""


def list_offers(page: Page, pick: RecordPicker | None = None, least: int = 2) -> list[RecordSet]:
    offers = list(_tables(page, pick))
    if any(_is_the_whole_page(offer, pick) for offer in offers):
        return offers
    rows = {record.anchor for offer in offers for record in offer.records}
    sets = [
        each for each in repeated_sets(page, least) if _joins_tables(each, offers) or not _is_table_again(each, rows)
    ]
    chosen = _prominent(sets, offers, page)
    chosen = [
        without_side_lists(each, page) for each in (_picked(sets, chosen, offers, page, pick) if pick else chosen)
    ]
    mined = [(found, _mined(found, page, pick)) for found in chosen]
    for found, offer in mined[:_LED_SETS]:
        # Lead items stand above the list's heading, which is theirs too.
        if offer and (fuller := with_leads(found, page)):
            mined.append((fuller, _mined(fuller, page, pick, offer.title)))
    return [*offers, *(offer for _, offer in mined if offer), *_tables_across(page)]


def _is_the_whole_page(table: RecordSet, pick: RecordPicker | None) -> bool:
    """Other sets in a page that is one very long table would be its own cells, and dear to look for."""
    return len(table.records) > _VERY_LONG and table.prominence == 1 and (pick is None or bool(pick(table.records)))


def _prominent(sets: list[ElementSet], tables: list[RecordSet], page: Page) -> list[ElementSet]:
    top, layout = (
        max([0.0, *(each.prominence for each in sets), *(each.prominence for each in tables)]),
        layout_of(page.html),
    )
    chosen = [found for found in sets[:_MOST_SETS] if found.prominence >= _FAINT * top]
    # A large menu that nothing marks as one may outweigh the records, which are then known by their richer build.
    rich = sorted(sets[:_MOST_SEARCHED], key=lambda found: -richness(found, layout))[:_RICH_SETS]
    return chosen + [found for found in rich if found not in chosen and richness(found, layout)]


def _picked(
    sets: list[ElementSet], prominent: list[ElementSet], tables: list[RecordSet], page: Page, pick: RecordPicker
) -> list[ElementSet]:
    """Those with the most records that have to be mined. With only one such record, the prominent stay too.

    So do those with as much reason to in fewer records, since a finer set may only have cut one record in two.
    """
    told = {found: pick(members) for found in sets[:_MOST_SEARCHED] if (members := records(page, found.rule))}
    every = [[], *told.values(), *(pick(table.records) for table in tables)]
    most, fullest = max(len(set(each)) for each in every), max(map(len, every))
    holding = [
        found for found, picked in told.items() if picked and (len(set(picked)) == most or len(picked) == fullest)
    ]
    holding = sorted(holding, key=lambda found: -len(told[found]))[:_MOST_SETS]
    return holding if most > 1 else list(dict.fromkeys([*prominent, *holding]))


def _mined(found: ElementSet, page: Page, pick: RecordPicker | None, title: str = "") -> RecordSet | None:
    if not (members := records(page, found.rule)):
        return None
    candidates = record_candidates(members, pick)
    return RecordSet(found.rule, members, candidates, found.prominence, title or title_above(members))


def _joins_tables(found: ElementSet, tables: list[RecordSet]) -> bool:
    """Whether the set is the rows of tables that differ only in their first header, which names each one's group."""
    members = set(found.elements)
    held = [each for each in tables if isinstance(each.rule, TableRecords) and each.records[0].anchor in members]
    headers = {tuple(getattr(each.rule, "headers", ())) for each in held}
    is_rows = found.elements[0].tag == "tr" and not found.rule.siblings
    return is_rows and len(headers) > 1 and len({each[1:] for each in headers} - {()}) == 1


def _is_table_again(found: ElementSet, rows: set[Element | None]) -> bool:
    """Whether the set is only the rows of a table that has headers, or one part of each."""
    if found.rule.siblings and found.elements[0].getparent() in rows:
        return True
    spans_rows = found.rule.siblings and found.elements[0].tag == "tr"
    if not rows or spans_rows or len(found.elements) >= 1.2 * len(rows) + 3:
        return False
    if len(found.elements) > len(rows) and found.elements[0].tag != "tr":
        return False
    return sum(not rows.isdisjoint((e, *e.iterancestors())) for e in found.elements) > len(found.elements) / 2


def _to_mine(members: list[Record], pick: RecordPicker | None) -> Iterator[Record]:
    sizes = {record: sum(1 for _ in record.element.iter()) for record in members}
    told, spent = list(dict.fromkeys(pick(members)))[:4] if pick else [], 0
    for record in dict.fromkeys(
        [*told, *members[:2], max(sizes, key=sizes.__getitem__), *spread(members, _MINED_RECORDS - 2)]
    ):
        if (not spent or spent + sizes[record] < _MINED_ELEMENTS or record in told) and sizes[record] < _MINED_ELEMENTS:
            spent += sizes[record]
            yield record


def _layout(record: Record) -> Layout:
    return layout_of(record.page.html) if record.node is record.anchor else Layout(record.element)


def record_candidates(
    members: list[Record], pick: RecordPicker | None = None, headers: Sequence[str] = ()
) -> list[Candidate]:
    """`headers` are those of a table, as it spells them."""
    pool = Pool()
    for record in _to_mine(members, pick):
        if record.cells is None:
            for candidate in _box_candidates(record, members[0]):
                pool.add(candidate)
        elif record.element.attrib:
            for candidate in own_readings(record.element, _layout(record)):
                pool.add(candidate)
        for header in (*headers, GROUP):
            for candidate in _cell_candidates(record, header):
                candidate.traits |= {"first_column"} if header in headers[:1] else set()
                pool.add(candidate)
    for header in headers:
        cells = ((record.cells or {}).get(fold(header)) for record in members)
        seen = next((text for cell in cells if cell is not None and (text := text_of(cell))), "-")
        pool.add(Candidate(Rule(source=Cell(header=header)), seen, [Name(header, "label")]))
    for candidate in group_candidates(members):
        pool.add(candidate)
    return pool.all()


def _box_candidates(record: Record, first: Record) -> Iterator[Candidate]:
    """A column's heading names its main value, and only hints at the lesser ones beside that."""
    heads, layout = heads_over(record, first), _layout(record)
    for element, candidate in candidates_in(record.element, layout):
        column = next((e for e in (element, *element.iterancestors()) if heads.get(e)), None)
        if column is not None and isinstance(candidate.rule.source, Css):
            is_main = element is column.find(".//a") or 2 * layout.length.get(element, 0) > layout.length.get(column, 0)
            candidate.names = [Name(heads[column], "label" if is_main else "context"), *candidate.names]
        yield candidate


def _tables(page: Page, pick: RecordPicker | None) -> Iterator[RecordSet]:
    """Tables with the same headers may be one table that the page has cut up, and are offered one by one too."""
    alike = _rows_by_headers(page)
    for (_, headers), rows in list(alike.items()):
        alike |= {(selector, headers): own for selector, own in _each_table(rows, page)}
    for (selector, headers), rows in alike.items():
        named = [header for header in headers if "#" not in header]
        rule = TableRecords(selector=selector, headers=named or list(headers))
        if members := records(page, rule):
            prominence = min(1.0, _TABLE_BONUS * prominence_of(rows, layout_of(page.html)))
            yield RecordSet(rule, members, record_candidates(members, pick, headers), prominence, title_above(members))


def _rows_by_headers(page: Page) -> dict[tuple[str, tuple[str, ...]], list[Element]]:
    alike: dict[tuple[str, tuple[str, ...]], list[Element]] = defaultdict(list)
    for selector in ("table", GRID):
        for table in map(page.table, select(page.html, selector)):
            if table.rows and any(is_named(header) for header in table.headers):
                alike[selector, tuple(table.headers)] += [row.element for row in table.rows]
    return alike


def _each_table(rows: list[Element], page: Page) -> Iterator[tuple[str, list[Element]]]:
    """Where the rows are of a few tables, the selector and the rows of each."""
    tables = list(dict.fromkeys(next(row.iterancestors("table"), None) for row in rows))
    for twin in (each for each in tables if each is not None and 1 < len(tables) <= _MOST_TWINS):
        options = (each for each, _ in (*own_selectors(twin), *unique_selectors(twin, page.html)))
        if own := next((each for each in options if select(page.html, each) == [twin]), None):
            yield own, [row for row in rows if twin in row.iterancestors()]


def _tables_across(page: Page) -> Iterator[RecordSet]:
    """Only where the values of a line are of one sort, and those of a column are not."""
    for element in xpath(page.html, _SMALL_TABLES):
        table = read_across(element)
        are_labels = all(0 < len(header) <= LONGEST_LABEL for header in table.headers)
        if len(table.rows) < 2 or len(table.headers) < 2 or not are_labels:
            continue
        columns = [[_sort_of(row.cells.get(header)) for header in table.headers[1:]] for row in table.rows]
        if _sameness(list(zip(*columns, strict=True))) > _sameness(columns):
            rule = TableRecords(headers=[header for header in table.headers if is_named(header)], across=True)
            members = records(page, rule)
            candidates = [c for c in record_candidates(members, None, table.headers) if "group" not in c.traits]
            prominence = min(1.0, _TABLE_BONUS * prominence_of(xpath(element, ".//tr"), layout_of(page.html)))
            yield RecordSet(rule, members, candidates, prominence, title_above(members))


def _sort_of(cell: Element | None) -> str:
    text = "" if cell is None else text_of(cell)
    return re.sub(r"[\d.,]+", "9", text) if re.search(r"\d", text) else ""


def _sameness(lines: Sequence[Sequence[str]]) -> float:
    return mean(len(set(line)) == 1 for line in lines)


def _cell_candidates(record: Record, header: str) -> Iterator[Candidate]:
    """Those of the cell as an element, reached through its header."""
    cell = (record.cells or {}).get(fold(header))
    if cell is None:
        return
    for _, found in candidates_in(cell, layout_of(record.page.html)):
        source = found.rule.source
        if isinstance(source, Labelled):
            yield found
        elif isinstance(source, Css):
            whole = source.selector == ":scope"
            inner = Cell(header=header, selector=None if whole else source.selector, attribute=source.attribute)
            found.rule = Rule(source=inner.model_copy(update={"without": source.without}), steps=found.rule.steps)
            found.names = [Name(header, "label")] * is_named(header) + [
                name if "link" in found.traits else Name(name.text, "context") for name in found.names
            ]
            if whole and not found.rule.steps and not source.without:
                found.sturdiness = 1.0
                found.traits.discard("container")
            elif not source.attribute:
                found.traits.add("part")
            found.traits |= {"group"} if header == GROUP else set()
            yield found
