"""Offers of many records from an HTML page: its tables and its repeated elements."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from gleanwell.agents.mining.candidate import Candidate, Name, Offer, Pool, spread
from gleanwell.agents.mining.html_groups import group_candidates, title_above
from gleanwell.agents.mining.html_sets import prominence_of, repeated_sets
from gleanwell.agents.mining.html_values import candidates_in
from gleanwell.agents.mining.layout import Layout, layout_of
from gleanwell.extraction.html_tables import GROUP, read_table
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record, records
from gleanwell.extraction.text import fold, text_of
from gleanwell.schemas.rules import Cell, Css, Labelled, Rule, TableRecords

# So many of a page's sets are mined, and so many records of each.
_MOST_SETS, _MINED_RECORDS = 10, 6
# A set this much less prominent than the first is mined only if something points to it.
_FAINT = 0.1
# A table with a header row is meant as data.
_TABLE_BONUS = 1.3

Telling = Callable[[Record], bool]
"""Picks out records that have to be mined, such as those that hold the user's examples."""


def list_offers(page: Page, telling: Telling | None = None, least: int = 2) -> list[Offer]:
    offers = list(_tables(page, telling))
    rows = {record.anchor for offer in offers for record in offer.records}
    mined = 0
    sets = repeated_sets(page, least)
    for found in sets:
        if telling is None and found.prominence < _FAINT * max([sets[0].prominence, *(o.prominence for o in offers)]):
            break
        inside = sum(not rows.isdisjoint((e, *e.iterancestors())) for e in found.elements)
        if inside > len(found.elements) / 2 and len(found.elements) < 1.2 * len(rows) + 3 and not found.rule.siblings:
            continue
        if mined >= _MOST_SETS and (telling is None or mined >= 2 * _MOST_SETS):
            break
        members = records(page, found.rule)
        if members and (mined < _MOST_SETS or (telling and any(map(telling, members)))):
            mined += 1
            candidates = record_candidates(members, telling)
            offers.append(Offer(found.rule, members, candidates, found.prominence, title_above(members)))
    return offers


def _to_mine(members: list[Record], telling: Telling | None) -> list[Record]:
    told = [record for record in members if telling(record)][:4] if telling else []
    richest = max(members, key=lambda record: sum(1 for _ in record.element.iter()))
    return list(dict.fromkeys([*told, *members[:2], *spread(members, _MINED_RECORDS - 2), richest]))


def _layout(record: Record) -> Layout:
    return layout_of(record.page.html) if record.node is record.anchor else Layout(record.element)


def record_candidates(
    members: list[Record], telling: Telling | None = None, headers: Sequence[str] = ()
) -> list[Candidate]:
    """`headers` are those of a table, as it spells them."""
    pool = Pool()
    for record in _to_mine(members, telling):
        if record.cells is None:
            for _, candidate in candidates_in(record.element, _layout(record)):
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


def _tables(page: Page, telling: Telling | None) -> Iterator[Offer]:
    """Tables with the same headers are one table that the page has cut up."""
    alike: dict[tuple[str, ...], list[Element]] = defaultdict(list)
    for element in page.html.iter("table"):
        table = read_table(element)
        if table.rows and any(not header.startswith("#") for header in table.headers):
            alike[tuple(table.headers)] += [row.element for row in table.rows]
    for headers, rows in alike.items():
        rule = TableRecords(headers=[header for header in headers if "#" not in header] or list(headers))
        if members := records(page, rule):
            prominence = min(1.0, _TABLE_BONUS * prominence_of(rows, layout_of(page.html)))
            yield Offer(rule, members, record_candidates(members, telling, headers), prominence, title_above(members))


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
            found.names = [Name(header, "label")] * (not header.startswith("#")) + [
                name if "link" in found.traits else Name(name.text, "context") for name in found.names
            ]
            if whole and not found.rule.steps and not source.without:
                found.sturdiness = 1.0
                found.traits.discard("container")
            elif not source.attribute:
                found.traits.add("part")
            found.traits |= {"group"} if header == GROUP else set()
            yield found
