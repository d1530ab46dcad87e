"""Tries each way into the site until one gives every field, and settles the first stage: scope, paging, filters."""

from collections.abc import Iterator
from dataclasses import replace

from gleanwell.agents.candidates.offers import widened
from gleanwell.agents.candidates.totals import total_rule
from gleanwell.agents.drivers.builtin.choosing.examples import kind_shown
from gleanwell.agents.drivers.builtin.choosing.ranking import TAUGHT
from gleanwell.agents.drivers.builtin.choosing.selection import Question, Selection, select
from gleanwell.agents.drivers.builtin.choosing.signals import Aim
from gleanwell.agents.drivers.builtin.guidance import Guidance
from gleanwell.agents.drivers.builtin.planning import constraints, misses, narrowing
from gleanwell.agents.drivers.builtin.planning.behind import calls_behind, shown_rows
from gleanwell.agents.drivers.builtin.planning.chain import Chain, collector_for, encoding_of
from gleanwell.agents.drivers.builtin.planning.entries import Entry
from gleanwell.agents.drivers.builtin.planning.judging import BySignals, Judge
from gleanwell.agents.drivers.builtin.planning.legs import Leg
from gleanwell.agents.drivers.builtin.planning.misses import Miss
from gleanwell.agents.drivers.builtin.planning.paging import Pager, Paging, gists
from gleanwell.agents.drivers.builtin.planning.proposing import proposed_fields
from gleanwell.agents.drivers.builtin.planning.sections import whole_list
from gleanwell.agents.drivers.builtin.planning.ways import entries
from gleanwell.agents.drivers.builtin.words.lexicon import terms
from gleanwell.agents.drivers.builtin.words.patterns import grammar
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records
from gleanwell.schemas.base import Row
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.requirement import Requirement, Wanted
from gleanwell.schemas.rules import FileRecords, TableRecords
from gleanwell.templates.filling import Slots

# The order of day and month is looked for on at most so many further pages.
_PAGES_FOR_DATES = 20


class Planner:
    def __init__(
        self, probe: Probe, requirement: Requirement, guidance: Guidance, judge: Judge, examples: list[Row]
    ) -> None:
        self.probe, self.requirement, self.guidance, self.judge = probe, requirement, guidance, judge
        self.examples = examples
        self.chain = Chain(probe, judge, requirement.opens)
        self.filters: list[Filter] = []

    def legs(self) -> list[Leg]:
        """Raises the refusal of the first way in, which is the one that the user had in mind."""
        first: Miss | None = None
        ways = entries(self.probe, self.requirement)
        while entry := self._next_of(ways, first):
            try:
                return self._from(entry)
            except Miss as miss:
                first = miss if first is None or "It offers" not in first.cause else first
        raise first or misses.not_found([], self.requirement.urls[0], None)

    def _next_of(self, ways: Iterator[Entry], first: Miss | None) -> Entry | None:
        """A later way in that cannot even be opened says less than what the first one lacked."""
        try:
            return next(ways, None)
        except GleanwellError:
            if first is None:
                raise
            return None

    def _from(self, entry: Entry) -> list[Leg]:
        if not self.requirement.fields:
            self.requirement = self.requirement.model_copy(update={"fields": proposed_fields(entry.pages)})
        question = self._question(entry.pages[0])
        options = self.chain.options(
            question,
            entry.pages,
            narrowing.sets_within(entry),
            1 if entry.before else 2,
            narrowing.records_within(entry),
        )
        failure = None
        is_found_file = entry.pages[0].format == "file" and entry.urls != self.requirement.urls and question.many
        for option in (each for each in options if each.offer.rule or not is_found_file):
            try:
                return self._through(entry, option)
            except Miss as miss:
                failure = failure or miss
        raise failure or misses.not_found([field.words for field in self.requirement.fields], entry.pages[0].url, None)

    def _question(self, page: Page) -> Question:
        requirement = self.requirement
        slight = frozenset(terms(requirement.subject))
        aims = [Aim(self._with_kind(wanted), slight) for wanted in requirement.fields]
        asked = [each for each in requirement.constraints if not constraints.names_a_column(each, page)]
        self.requirement = requirement.model_copy(update={"constraints": list(asked)})
        span = requirement.subject_dates
        if span and not (constraints.names_the_page(span, page) or constraints.names_a_column(span, page)):
            asked.append(span)
        bound = [constraints.bind(constraint, aims) for constraint in asked]
        self.filters = [condition for condition, _ in bound]
        hidden = {wanted.name: Aim(wanted, slight) for _, wanted in bound if wanted}
        spare = frozenset(wanted.name for wanted in requirement.fields if wanted.implied)
        many = requirement.many
        return Question([*aims, *hidden.values()], self.examples, self.guidance, many, spare, frozenset(hidden))

    def _with_kind(self, wanted: Wanted) -> Wanted:
        shown = kind_shown([example.get(wanted.name) for example in self.examples])
        return wanted.model_copy(update={"kind": wanted.kind or shown})

    def _through(self, entry: Entry, option: Selection) -> list[Leg]:
        paging = Paging(entry)
        if option.offer.rule is not None and entry.pages[0].format != "file" and self.requirement.pages != 1:
            if self._is_hopeless(option):
                raise misses.not_found(option.missing_words, entry.pages[0].url, option)
            paging = Pager(self.probe, entry, option.whole, self.guidance).choose(option.next_label)
            if paging.stands_still:
                raise Miss(f"The records found at {entry.pages[0].url} stay the same from page to page.")
            if (
                paging.entry is entry
                and not paging.paginator
                and (url := whole_list(self.probe, entry.pages, option.whole))
            ):
                return self._from(
                    replace(entry, urls=[url], pages=[self.probe.page(url)], reason="the page shows only some")
                )
        selection = self._thorough(option, paging)
        if (
            paging.entry.actions is not None
            and not selection.missing
            and (legs := self._without_browser(paging, selection))
        ):
            return legs
        *browser, leg = self._first_legs(paging, selection)
        open_remarks = narrowing.narrow(leg, entry.section, self.requirement.remarks)
        self.chain.thorough = any(remark.limits or grammar("qualifies").search(remark.text) for remark in open_remarks)
        legs = [*browser, *self.chain.complete(leg)]
        narrowing.settle(legs, leg, open_remarks, self.requirement.subject)
        for condition in self.filters:
            holder = next(each for each in legs if condition.field in each.fits)
            narrowing.by_file_names(holder, condition)
            holder.keep.append(condition)
        return legs

    def _is_hopeless(self, option: Selection) -> bool:
        """Records that lack a field and have no link are not worth a second page."""
        has_links = any("link" in c.traits or c.seen.startswith(("http", "/")) for c in option.offer.candidates)
        return len(option.missing) > len(option.fits) and not has_links

    def _thorough(self, option: Selection, paging: Paging) -> Selection:
        """Choose again on all the records of the pages seen, and on more pages while a date's order is open."""
        suspects = self.probe.pages(url for stage, url in self.guidance.suspects if stage == 0)
        selection = self._over(option, [*paging.further, *suspects])
        for count in (3, _PAGES_FOR_DATES):
            if paging.paginator and any(fit.undecided for fit in selection.fits.values()):
                pager = Pager(self.probe, paging.entry, option.whole, self.guidance)
                selection = self._over(option, pager.walk(paging.paginator, count))
        return selection

    def _over(self, option: Selection, pages: list[Page]) -> Selection:
        offer = option.whole
        pages = [page for page in pages if page not in offer.pages and page.format == offer.pages[0].format]
        if not pages and option.offer is offer:
            return option
        seen, more = gists(offer.records), list[Record]()
        for page in pages:
            fresh = [
                record for record in records(page, offer.rule) if offer.rule is None or not gists([record]) <= seen
            ]
            seen, more = seen | gists(fresh if offer.rule else []), more + fresh
        wider = widened(offer, more)
        selection = select(option.question, wider)
        selection.follow = option.follow and replace(option.follow, values=selection.offer.values(option.follow.rule))
        return selection

    def _first_legs(self, paging: Paging, selection: Selection) -> list[Leg]:
        entry, rule = paging.entry, selection.offer.rule
        if isinstance(rule, TableRecords | FileRecords) and self.requirement.totals:
            rule = rule.model_copy(update={"totals": True})
        paged = paging.paginator is not None or bool(paging.further)
        whole = rule is not None and self.requirement.pages is None and entry.pages[0].format != "file"
        slots = Slots(records=rule, total=total_rule(selection.whole, paged) if whole else None)
        if entry.actions is not None:
            visit = Slots(urls=entry.urls, actions=entry.actions, pages=self.requirement.pages)
            return [
                Leg("interactive", entry.reason, visit),
                Leg(collector_for(selection), "it reads the rendered pages", slots, selection),
            ]
        start = {"urls": entry.urls, "search": entry.search, "call": entry.call, "paginator": paging.paginator}
        slots = slots.model_copy(update=start | {"pages": self.requirement.pages, "encoding": encoding_of(entry.pages)})
        if entry.search and rule is None:
            raise Miss(f"The search at {entry.urls[0]} gives no list of results.", "Check the keyword in your browser.")
        return [Leg("search" if entry.search else collector_for(selection), entry.reason, slots, selection)]

    def _without_browser(self, paging: Paging, shown: Selection) -> list[Leg] | None:
        """The rendered rows are the examples for the call, which has to give them all and no others."""
        rows, page = shown_rows(shown), shown.offer.pages[0]
        total = total_rule(shown.whole, paged=False) if shown.offer.rule else None
        stated = read(total, Record(page)).value if total else None if paging.further else len(rows)
        examples = [row for row in rows if None not in row.values()][:3]
        for entry in (
            calls_behind(self.probe, paging.entry, self.requirement)
            if examples and self.requirement.pages is None
            else ()
        ):
            planner = Planner(self.probe, self.requirement, self.guidance, BySignals(), examples)
            try:
                legs = planner._from(entry)
            except Miss:
                continue
            found = legs[0].selection
            if len(legs) == 1 and found and all(fit.score >= TAUGHT for fit in found.fits.values()):
                gives = shown_rows(found)
                is_whole = legs[0].slots.paginator is not None or stated == len(gives)
                if is_whole and all(row in gives for row in rows[: len(gives)]):
                    return legs
        return None
