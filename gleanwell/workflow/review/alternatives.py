"""A click on a draft's page → the corrections that it may mean, each with the values that it would give."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import islice
from typing import Literal

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.forms import browser_selector
from gleanwell.agents.drivers.person import readers, rule_of, unparsed
from gleanwell.agents.instantiation.completing import Ambiguous, parsed
from gleanwell.agents.requirement.column_names import column_name
from gleanwell.agents.tools import pointing, spots
from gleanwell.agents.tools.catalogue import NamedSet, Opened
from gleanwell.agents.tools.page_text import record_text
from gleanwell.agents.tools.paging import proven_paging
from gleanwell.agents.tools.plain_words import origin_in_words
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction import pagers
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.steps import dropped
from gleanwell.schemas import drafts
from gleanwell.schemas.base import Kind
from gleanwell.schemas.documents import Request
from gleanwell.schemas.drafts import Alternative, Correction, Shown, Sketch
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.schemas.paging import ClickThrough, NextLink, NumberedLinks
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Records, Rule, ToDate, ToNumber
from gleanwell.workflow.review.previewing import text_of, tried_on_pages

Purpose = Literal["column", "records", "next", "follow"]

_MOST, _VALUES, _RECORDS = 14, 3, 40
# From this prominence, a click inside a set means that set, unless the description speaks of one thing.
_PROMINENT = 0.2
_LINKS = ("http://", "https://")
_READINGS = {
    "dmy": "Day first",
    "mdy": "Month first",
    "ymd": "Year first",
    ".": "The point is decimal",
    ",": "The comma is decimal",
}


@dataclass(frozen=True)
class Click:
    purpose: Purpose
    page: int
    """Among the shown pages."""
    spot: str
    column: str = ""
    """Empty for a new column that takes the page's own name."""
    marked: str = ""
    """The text that was selected."""


@dataclass
class Pointer:
    sketch: Sketch
    earlier: Sequence[Correction]
    stage: int
    page: Page
    pages: list[Page]
    """All that are shown for the stage."""
    click: Click
    probe: Probe

    def alternatives(self) -> list[Alternative]:
        """The likeliest first."""
        meanings = {"column": self._columns, "records": self._sets, "next": self._pagers, "follow": self._links}
        found = list(islice(meanings[self.click.purpose](), _MOST))
        if not found:
            raise UsageError("Nothing there can be used for that.", "Click on something else, or select a part of it.")
        return found

    @cached_property
    def _element(self) -> Element | None:
        return (
            next((each for each, spot in spots.numbers_of(self.page).items() if spot == self.click.spot), None)
            if self.click.spot.isdecimal()
            else None
        )

    @cached_property
    def _cell(self) -> tuple[RecordSet, Rule, int] | None:
        for number, grid in enumerate(spots.grids_of(self.page) if self._element is None else ()):
            for row in range(len(grid.rows)):
                for place, column in enumerate(grid.columns):
                    if spots.cell_spot(number, row, place) == self.click.spot:
                        return grid.offer, column.rule, row
        return None

    @property
    def _current(self) -> Records | None:
        return getattr(readers(self.sketch)[self.stage], "records", None)

    @property
    def _are_records_open(self) -> bool:
        """No column has been read from this stage yet, and nobody has said what one row is."""
        is_said = any(isinstance(each, drafts.SetRecords) and each.stage == self.stage for each in self.earlier)
        return not is_said and not readers(self.sketch)[self.stage].fields

    def _records_meant(self) -> Records | None:
        """Until the records have been settled, the first click on a value settles them too."""
        if self._cell:
            return self._records_of_grid(self._cell[0].rule)
        asked = self.sketch.requirement
        if not self._are_records_open or self._element is None or self.stage or asked.many is False or asked.urls[1:]:
            return self._current
        best = next(iter(pointing.sets_at(self.page, self._element)), None)
        is_meant = best and (asked.many or (best.prominence >= _PROMINENT and pointing.recurs(self._element, best)))
        return best.rule if best and is_meant else None

    def _records_of_grid(self, rule: Records | None) -> Records | None:
        """The grid's own, unless the current records are as many, or the grid is data that an HTML page embeds."""
        current = self._current
        is_same = current and len(records_of([self.page], current)) == len(records_of([self.page], rule))
        is_embedded = rule is None and self.page.format == "html" and not self._are_records_open
        return current if is_same or is_embedded else rule

    def _settling(self, rule: Records | None) -> list[Correction]:
        """The correction that makes these the stage's records, unless they already are."""
        return [] if rule == self._current else [self._set_records(rule)]

    def _set_records(self, rule: Records | None) -> drafts.SetRecords:
        page, members = self.page, records_of([self.page], rule)
        many: Literal["list", "api", "file"] = "list" if page.format == "html" else "api"
        collector = "file" if page.format == "file" else many if rule else "detail"
        label = f"Each row is one of the {len(members)} items" if rule else "Each page is one row"
        paginator = None
        if (
            rule
            and page.format != "file"
            and self.sketch.requirement.pages != 1
            and readers(self.sketch)[self.stage].urls
        ):
            with suppress(Refusal):
                named = NamedSet("", Opened([page], Request(page.url)), RecordSet(rule, members, []))
                paginator = proven_paging(self.probe, named).paginator
        return drafts.SetRecords(label=label, stage=self.stage, type=collector, records=rule, paginator=paginator)

    def _sets(self) -> Iterator[Alternative]:
        offers = pointing.sets_at(self.page, self._element) if self._element is not None else []
        rules = [self._cell[0].rule] if self._cell else [offer.rule for offer in offers[:6]]
        for rule in [*filter(None, rules), None]:
            first = [record_text(record, 70).partition(" → ")[0] for record in records_of([self.page], rule)[:2]]
            yield Alternative(corrections=[self._set_records(rule)], values=first if rule else [])

    def _rules(self, rule: Records | None, kind: Kind | None) -> tuple[list[Rule], Record, list[Record]]:
        own = records_of([self.page], rule)
        records = records_of(self.pages, rule)[:_RECORDS]
        if self._cell and own:
            _, found, row = self._cell
            clicked, marked = own[min(row, len(own) - 1)], self.click.marked
            parts = list(pointing.parts_of(found, clicked, marked))
            return [*parts[: bool(marked)], found, *parts[bool(marked) :]], clicked, records
        element = self._element
        record = next(
            (each for each in own if element is not None and (rule is None or pointing.holds(each, element))), None
        )
        if element is None or record is None:
            raise UsageError(
                "That is outside the items that the rows are made of.", "Click inside one, or show what a row is first."
            )
        return pointing.rules_at(element, record, rule, records, kind, self.click.marked), record, records

    def _column_rules(
        self, records_rule: Records | None, wanted: Wanted | None
    ) -> tuple[list[Rule], Record, list[Record]]:
        """For a column of no known kind, the clicked link's address is the second meaning, or by its name the first."""
        kind = wanted.kind if wanted else None
        rules, record, records = self._rules(records_rule, kind)
        if kind is None and self._element is not None:
            place = 0 if wanted and {"link", "url"} & set(wanted.name.split("_")) else 1
            rules = [*rules[:place], *self._rules(records_rule, "url")[0][:1], *rules[place:]]
        return rules, record, records

    def _place_of(self, record: Record, records_rule: Records | None) -> int:
        for place, each in enumerate(records_of([self.page], records_rule)):
            if each.anchor is record.anchor and each.data == record.data and each.cells == record.cells:
                return place
        return 0

    def _columns(self) -> Iterator[Alternative]:
        name = self.click.column and column_name(self.click.column)
        wanted = next((each for each in self.sketch.requirement.fields if each.name == name), None)
        records_rule = self._records_meant()
        rules, record, records = self._column_rules(records_rule, wanted)
        if not rules:
            return
        name, place = name or self._new_name(rules[0]), self._place_of(record, records_rule)
        elsewhere = [each for each in self._shown_before(name) if (each.url, each.record) != (self.page.url, place)]
        joined = (self._joined(rule, name, record, records_rule) for rule in rules)
        readings = [each for rule in joined if (each := _reading(rule, name, wanted, record, records))]
        readings.sort(key=lambda each: not self._bears_out(each[0], elsewhere, records_rule))
        settling = self._settling(records_rule)
        for rule, kind, tried in readings:
            shown = [*elsewhere, Shown(url=self.page.url, record=place, value=read(tried, record).value)]
            label = f"{name.replace('_', ' ')}: {origin_in_words(rule)}"
            column = drafts.ReadColumn(label=label, stage=self.stage, column=name, kind=kind, rule=rule, shown=shown)
            yield Alternative(corrections=[*settling, column], values=_first_values(tried, [record, *records]))

    def _new_name(self, rule: Rule) -> str:
        said = origin_in_words(rule)
        name = column_name(said.partition("“")[2].partition("”")[0] or said.removeprefix("the ").split(",")[0])[:40]
        taken = {each.name for each in self.sketch.requirement.fields}
        return next(each for n in range(1, 1000) if (each := name if n == 1 else f"{name}_{n}") not in taken)

    def _shown_before(self, name: str) -> list[Shown]:
        reads = [each for each in self.earlier if isinstance(each, drafts.ReadColumn) and each.column == name]
        return reads[-1].shown if reads and reads[-1].stage == self.stage else []

    def _joined(self, rule: Rule, name: str, record: Record, records: Records | None) -> Rule:
        """A click where the column is blank adds a rule for that layout, and keeps the one that serves the others."""
        own = rule_of(self.sketch, name)
        if own is None or own[0] != self.stage or records != self._current or read(own[1], record).value is not None:
            return rule
        members = records_of(self.pages, records)[:_RECORDS]
        old = unparsed(own[1])
        pairs = [(read(old, each).value, read(rule, each).value) for each in members]
        return rule if all(before in (None, now) for before, now in pairs) else own[1].or_else(rule)

    def _bears_out(self, rule: Rule, elsewhere: list[Shown], records: Records | None) -> bool:
        """Whether the rule also reads something where the person clicked before, in other records."""
        pages = {page.url: records_of([page], records) for page in self.pages} if elsewhere else {}
        return all(
            read(rule, pages[each.url][each.record]).value is not None
            for each in elsewhere
            if each.record < len(pages.get(each.url, ()))
        )

    def _links(self) -> Iterator[Alternative]:
        rule = self._records_meant()
        rules, record, _ = self._rules(rule, "url")
        settled = self._settling(rule)
        for link in rules:
            if (url := self.page.absolute(str(read(link, record).value))) and (target := self.probe.maybe(url)):
                label, is_file = (
                    f"Open {origin_in_words(link).removeprefix('the address of ')}",
                    target.format == "file",
                )
                follow = drafts.FollowLink(
                    label=label, stage=self.stage, rule=link, type="file" if is_file else "detail"
                )
                yield Alternative(corrections=[*settled, follow], values=[url])

    def _pagers(self) -> Iterator[Alternative]:
        if self._current is None:
            raise UsageError("Only a list has further pages.", "Show what a row is first.")
        around = [] if self._element is None else [self._element, *self._element.iterancestors("a", "button")]
        control = next((each for each in around if each.tag in ("a", "button", "input")), self._element)
        if control is None:
            return
        name = next(iter(pagers.names_of(control)), "")
        label, url = f"The next page is behind “{name or 'that button'}”", pagers.target_of(control, self.page)
        is_rendered = len(readers(self.sketch)) < len(self.sketch.stages)
        if url and name and not is_rendered:
            paginator = NumberedLinks() if name.isdecimal() else NextLink(label=name)
            yield Alternative(
                corrections=[drafts.SetPaging(label=label, stage=self.stage, paginator=paginator)], values=[url]
            )
            return
        for appends, said in ((False, "It shows the next items"), (True, "It adds items to the page")):
            action = ClickThrough(selector=browser_selector(control, self.page), appends=appends)
            yield Alternative(
                corrections=[drafts.SetPaging(label=label, stage=self.stage, action=action)], values=[said]
            )


def _first_values(rule: Rule, records: list[Record]) -> list[str]:
    first = list(dict.fromkeys(records))[: _VALUES + 1]
    return list(dict.fromkeys(text_of(read(rule, each).value) for each in first))[:_VALUES]


def _reading(
    rule: Rule, name: str, wanted: Wanted | None, record: Record, records: list[Record]
) -> tuple[Rule, Kind, Rule] | None:
    """The rule, its kind, and the rule with that kind's steps. None where its values are not of the column's kind."""
    kind = (wanted and wanted.kind) or _kind_of(rule, record, records)
    typed = (wanted or Wanted(name=name, words=name)).model_copy(update={"kind": kind})
    try:
        tried = parsed(rule, typed, [record, *records])
    except Ambiguous:
        return rule, kind, rule
    except UsageError:
        return None
    return (rule, kind, tried) if read(tried, record).value is not None else None


def _kind_of(rule: Rule, record: Record, records: list[Record]) -> Kind:
    value = read(rule, record).value
    if getattr(rule.source, "attribute", None) in ("href", "src", "data-src") or str(value).startswith(_LINKS):
        return "url"
    if isinstance(value, list) or rule.source.op == "article":
        return "list" if isinstance(value, list) else "long_text"
    texts = [str(each) for other in (record, *records) if (each := read(rule, other).value) is not None]
    return _kind_of_texts(texts, record.page.now)


def _kind_of_texts(texts: list[str], now: datetime) -> Kind:
    def read_whole_by(*steps: ToDate | ToNumber) -> bool:
        return any(all(not dropped(text, step, now) for text in texts) for step in steps)

    if read_whole_by(ToDate(order="dmy"), ToDate(order="mdy")):
        return "date"
    # A number would lose the start of a postcode or a phone number.
    is_code = any(text[:1] in "0+" and text[1:2].isdecimal() for text in texts)
    return "number" if not is_code and read_whole_by(ToNumber(), ToNumber(decimal=",")) else "text"


def readings_of(doubt: Ambiguous, sketch: Sketch, probe: Probe) -> dict[str, object]:
    """Day-first or month-first, and the like, as alternatives."""
    home = rule_of(sketch, doubt.column)
    assert home
    stage, rule = home
    kind = next((each.kind for each in sketch.requirement.fields if each.name == doubt.column and each.kind), "date")
    records = tried_on_pages(sketch, probe)[stage].records[:_VALUES]
    alternatives = []
    for step in doubt.steps:
        way = _READINGS.get(getattr(step, "order", None) or getattr(step, "decimal", ""), "This way")
        own = unparsed(rule).model_copy(update={"steps": [*unparsed(rule).steps, step]})
        values = [f"{each.raw} is {each.value}" for record in records if (each := read(own, record)).value is not None]
        column = drafts.ReadColumn(label=way, stage=stage, column=doubt.column, kind=kind, rule=own)
        alternatives.append(Alternative(corrections=[column], values=values))
    return {"doubt": f"How is “{doubt.column}” to be read?", "alternatives": alternatives, "replaces": 0}
