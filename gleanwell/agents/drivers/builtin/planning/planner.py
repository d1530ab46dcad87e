"""Tries each way into the site until one gives every field, and settles the first stage: scope, paging, filters."""

from collections.abc import Iterator
from dataclasses import replace

from gleanwell.agents.candidates.record_sets import widened
from gleanwell.agents.candidates.totals import total_rule
from gleanwell.agents.drivers.builtin import hints
from gleanwell.agents.drivers.builtin.planning import narrowing, questions
from gleanwell.agents.drivers.builtin.planning.api_calls import calls_behind
from gleanwell.agents.drivers.builtin.planning.chain import Chain, collector_for, encoding_of
from gleanwell.agents.drivers.builtin.planning.constraints import ground, names_a_column
from gleanwell.agents.drivers.builtin.planning.queries import first_query
from gleanwell.agents.drivers.builtin.planning.refusals import nearer, no_records
from gleanwell.agents.drivers.builtin.planning.sections import whole_list
from gleanwell.agents.drivers.builtin.planning.stages import PlannedStage, file_link, is_one_of_several
from gleanwell.agents.drivers.builtin.planning.starts import entries
from gleanwell.agents.drivers.builtin.planning.usual_fields import usual_fields
from gleanwell.agents.drivers.builtin.ranking.confidence import BAR
from gleanwell.agents.drivers.builtin.ranking.records import choose
from gleanwell.agents.drivers.builtin.ranking.selection import Selection, looked_over
from gleanwell.agents.drivers.builtin.words.patterns import grammar
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.tools.dead_ends import DeadEnd
from gleanwell.agents.tools.entries import Entry
from gleanwell.agents.tools.pager import Pager, Paging, gists
from gleanwell.agents.tools.probe import Probe
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records
from gleanwell.schemas.base import Row
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.requirement import Remark, Requirement
from gleanwell.schemas.rules import FileRecords, TableRecords
from gleanwell.templates.filling import Slots

# What the first pages leave open is looked for on at most so many further ones.
_FURTHER_PAGES = 20
# So many of a page's sets of records are tried.
_MOST_TRIED = 3
# A way into the site that comes as near as this is the one meant, and its questions are asked without trying another.
_NEAR_ENOUGH = 0.55


class _NotTheList(DeadEnd):
    """The site itself has shown that these are not the records meant, which makes the other sets likelier."""


def _files_first(options: list[Selection]) -> list[Selection]:
    """Where the likeliest set of records lacks a field and has no title either, a list of files has the rows."""
    if not options or not options[0].missing or any("wants_title" in a.features for a in options[0].chosen.values()):
        return options
    if any(target.kind == "url" for target in options[0].query.targets):
        return options  # The links are wanted, and not what they lead to.
    links = (
        (each, file_link(each))
        for each in options
        if each.offer.rule and each.probability >= options[0].probability / 100
    )
    files = [each for each, link in links if link and not link.gaps and not is_one_of_several(link, each.offer)]
    own = max(files, key=lambda each: (len(each.whole.records), each.whole.prominence), default=None)
    return [replace(own, probability=1.0), *options] if own else options


class Planner:
    def __init__(
        self, probe: Probe, requirement: Requirement, guidance: Guidance, examples: list[Row], asks: bool = True
    ) -> None:
        """Without `asks`, it gives its likeliest plan however unsure that is."""
        self.probe, self.requirement, self.examples, self.asks = probe, requirement, examples, asks
        self.guidance = replace(guidance, chosen=hints.choices(requirement.hints))
        self.chain = Chain(probe, requirement.opens)
        self.filters: list[Filter] = []
        self.unplaced: list[Remark] = []

    def stages(self) -> list[PlannedStage]:
        """Raises the dead end that came nearest."""
        failure: DeadEnd | None = None
        starts = entries(self.probe, self.requirement)
        while (failure is None or failure.promise < _NEAR_ENOUGH) and (entry := self._next_of(starts, failure)):
            try:
                return self._from(entry)
            except DeadEnd as dead_end:
                failure = nearer(failure, dead_end)
        raise failure or no_records(self.requirement.urls[0])

    def _next_of(self, starts: Iterator[Entry], failure: DeadEnd | None) -> Entry | None:
        """A later way in that cannot even be opened says less than what the first one lacked."""
        try:
            return next(starts, None)
        except GleanwellError:
            if failure is None:
                raise
            return None

    def _from(self, entry: Entry) -> list[PlannedStage]:
        if not self.requirement.fields:
            self.requirement = self.requirement.model_copy(update={"fields": usual_fields(entry.pages)})
        asked = [each for each in self.requirement.constraints if not names_a_column(each, entry.pages[0])]
        self.requirement = self.requirement.model_copy(update={"constraints": asked})
        query, self.filters = first_query(self.requirement, self.examples, entry.pages[0])
        query, within = replace(query, guidance=self.guidance), narrowing.records_within(entry)
        options = choose(query, entry.pages, narrowing.sets_within(entry), 1 if entry.before else 2, within)
        options = _files_first(options)
        is_found_file = entry.pages[0].format == "file" and entry.urls != self.requirement.urls and query.many
        failure, left = None, 1.0
        for option in [each for each in options if each.offer.rule or not is_found_file][:_MOST_TRIED]:
            try:
                return self._through(entry, replace(option, probability=min(option.probability / left, 1.0)))
            except _NotTheList as dead_end:
                failure, left = nearer(failure, dead_end), max(left - option.probability, 0.01)
            except DeadEnd as dead_end:
                failure = nearer(failure, dead_end)
                if dead_end.promise >= 0.5 or option.probability > 0.9:
                    break
        raise failure or no_records(entry.pages[0].url)

    def _through(self, entry: Entry, option: Selection) -> list[PlannedStage]:
        paging = Paging(entry)
        if option.offer.rule is not None and entry.pages[0].format != "file" and self.requirement.pages != 1:
            paging = self._paging(entry, option)
            is_unpaged = paging.entry is entry and not paging.paginator
            if is_unpaged and (url := whole_list(self.probe, entry.pages, option.whole)):
                reason = "the page shows only some"
                return self._from(replace(entry, urls=[url], pages=[self.probe.page(url)], reason=reason))
        selection = self._thorough(option, paging)
        is_sure_in_browser = paging.entry.actions is not None and not selection.missing and selection.score >= BAR
        if is_sure_in_browser and (stages := self._without_browser(paging, selection)):
            return stages
        return self._completed(self._first_stages(paging, selection), entry.section)

    def _paging(self, entry: Entry, option: Selection) -> Paging:
        if self._is_hopeless(option) and self._is_hopeless(closer := looked_over(option)):
            raise questions.not_found(closer, closer.missing)
        paging = Pager(self.probe, entry, option.whole, self.guidance).choose()
        if paging.stands_still:
            raise _NotTheList(f"The records found at {entry.pages[0].url} stay the same from page to page.")
        return paging

    def _completed(self, first: list[PlannedStage], section: str | None) -> list[PlannedStage]:
        """With the stages that have to follow, and each remark and condition in its place."""
        *browser, stage = first
        open_remarks = narrowing.narrow(stage, section, self.requirement.remarks)
        self.chain.thorough = any(remark.limits or grammar("qualifies").search(remark.text) for remark in open_remarks)
        stages = [*browser, *self.chain.complete(stage)]
        self.unplaced = narrowing.settle(stages, stage, open_remarks)
        for condition in self.filters:
            holder = next(each for each in stages if condition.field in each.fields)
            narrowing.by_file_names(holder, condition)
            holder.keep.append(condition)
        if self.asks:
            questions.check(stages)
        return stages

    def _is_hopeless(self, option: Selection) -> bool:
        """Records that lack a field and have no link are not worth a second page."""
        has_links = any("link" in c.traits or c.seen.startswith(("http", "/")) for c in option.offer.candidates)
        return len(option.missing) > len(option.chosen) and not has_links

    def _thorough(self, option: Selection, paging: Paging) -> Selection:
        """Choose again on all the records of the pages seen, and on more pages while they leave something open."""
        suspects = self.probe.pages(url for stage, url in self.guidance.suspects if stage == 0)
        selection = self._over(option, [*paging.further, *suspects])
        for count in (3, _FURTHER_PAGES):
            if paging.paginator and self._needs_more_pages(selection):
                pager = Pager(self.probe, paging.entry, option.whole, self.guidance)
                selection = self._over(option, pager.walk(paging.paginator, count))
        return selection

    def _needs_more_pages(self, selection: Selection) -> bool:
        """They do not show the order of day and month, or any of the rows that a remark leaves out."""
        unmet = (each for each in self.requirement.remarks if each.negates and not ground(each, selection))
        return any(answer.other_orders for answer in selection.chosen.values()) or any(unmet)

    def _over(self, option: Selection, pages: list[Page]) -> Selection:
        offer = option.whole
        pages = [page for page in pages if page not in offer.pages and page.format == offer.pages[0].format]
        if not pages:
            return looked_over(option)
        seen, more = gists(offer.records), list[Record]()
        for page in pages:
            fresh = [
                record for record in records(page, offer.rule) if offer.rule is None or not gists([record]) <= seen
            ]
            seen, more = seen | gists(fresh if offer.rule else []), more + fresh
        return looked_over(option, widened(offer, more))

    def _first_stages(self, paging: Paging, selection: Selection) -> list[PlannedStage]:
        entry, rule = paging.entry, selection.offer.rule
        if isinstance(rule, TableRecords | FileRecords) and self.requirement.totals:
            rule = rule.model_copy(update={"totals": True})
        paged = paging.paginator is not None or bool(paging.further)
        whole = rule is not None and self.requirement.pages is None and entry.pages[0].format != "file"
        slots = Slots(records=rule, total=total_rule(selection.whole, paged) if whole else None)
        if entry.actions is not None:
            visit = Slots(urls=entry.urls, actions=entry.actions, pages=self.requirement.pages)
            return [
                PlannedStage("interactive", entry.reason, visit),
                PlannedStage(collector_for(selection), "it reads the rendered pages", slots, selection),
            ]
        start = {"urls": entry.urls, "search": entry.search, "call": entry.call, "paginator": paging.paginator}
        slots = slots.model_copy(update=start | {"pages": self.requirement.pages, "encoding": encoding_of(entry.pages)})
        if entry.search and rule is None:
            raise DeadEnd(
                f"The search at {entry.urls[0]} gives no list of results.", "Check the keyword in your browser."
            )
        return [PlannedStage("search" if entry.search else collector_for(selection), entry.reason, slots, selection)]

    def _without_browser(self, paging: Paging, shown: Selection) -> list[PlannedStage] | None:
        """The rendered rows are the examples for the call, which has to give them all and no others."""
        rows, page = shown.rows(), shown.offer.pages[0]
        total = total_rule(shown.whole, paged=False) if shown.offer.rule else None
        stated = read(total, Record(page)).value if total else None if paging.further else len(rows)
        examples = [row for row in rows if None not in row.values()][:3]
        for entry in (
            calls_behind(self.probe, paging.entry, self.requirement)
            if examples and self.requirement.pages is None
            else ()
        ):
            planner = Planner(self.probe, self.requirement, self.guidance, examples, asks=False)
            try:
                stages = planner._from(entry)
            except DeadEnd:
                continue
            found = stages[0].selection
            if len(stages) == 1 and found and all(answer.by == "example" for answer in found.chosen.values()):
                gives = found.rows()
                is_whole = stages[0].slots.paginator is not None or stated == len(gives)
                if is_whole and all(row in gives for row in rows[: len(gives)]):
                    return stages
        return None
