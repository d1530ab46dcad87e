"""Mends the stages of a config, each on the pages that its failed run read."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from gleanwell.agents.choosing.examples import Lesson
from gleanwell.agents.choosing.ranking import ENOUGH, Fit
from gleanwell.agents.choosing.signals import Aim
from gleanwell.agents.feedback import Fault
from gleanwell.agents.guidance import Guidance
from gleanwell.agents.mending.fields import ALIKE, Past, sources_for
from gleanwell.agents.mending.records import mined, other_sets, records_of
from gleanwell.agents.mining.candidate import Offer, spread
from gleanwell.agents.mining.totals import total_rule
from gleanwell.agents.planning.entries import Entry
from gleanwell.agents.planning.paging import Pager as PagerChoice
from gleanwell.agents.probe import Probe
from gleanwell.agents.words.lexicon import terms
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.schemas.base import Kind, Row
from gleanwell.schemas.config import Config, Pager, ReadingStage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.requirement import Requirement, Wanted
from gleanwell.schemas.rules import Cell, FileRecords, JsonPath, Labelled, Records, Rule, TableRecords

# So many records are read with each candidate, and so many of the old ones are looked for.
_RECORDS, _KNOWN_ROWS = 80, 4
# With a new rule, a field may be filled this much less often than it was.
_FILL_NOISE = 0.25
# A row that is not whole is probably no record, which is worse than a record too few.
_BROKEN_ROW = 2
_KIND_OF_STEP: dict[str, Kind] = {"date": "date", "number": "number", "url": "url", "split": "list"}


def kind_of(config: Config, name: str, rule: Rule) -> Kind:
    """A field that is not a column shows its kind by its last step."""
    last = rule.steps[-1].op if rule.steps else ""
    return next((column.kind for column in config.columns if column.name == name), _KIND_OF_STEP.get(last, "text"))


@dataclass
class Mender:
    probe: Probe
    config: Config
    requirement: Requirement
    guidance: Guidance
    pasts: Mapping[str, Past]
    ranked: dict[str, list[Fit]] = field(default_factory=dict)
    """For each field that was chosen again, its candidates."""

    def stage(self, stage: ReadingStage, faults: list[Fault], pages: list[Page], first: Request) -> ReadingStage | None:
        """None where no choice of slots helps. `first` is the request for the first of the pages."""
        rule: Records | None = getattr(stage, "records", None)
        slots = {fault.slot for fault in faults}
        if "paginator" in slots:
            labels = [label for fault in faults for label in fault.finding.examples]
            return self._paginator(stage, pages[0], first, next(iter(labels), None))
        if "plan" in slots:
            return None
        if all(fault.slot != "records" or fault.may_be_fields for fault in faults):
            fields = self._fields(stage, Offer(rule, records_of(pages, rule), []), faults, anew="records" in slots)
            if fields and fields != stage.fields:
                return stage.model_copy(update={"fields": fields})
        if rule is None or "records" not in slots:
            return None
        return self._records(stage, rule, faults, pages)

    def _records(
        self, stage: ReadingStage, rule: Records, faults: list[Fault], pages: list[Page]
    ) -> ReadingStage | None:
        earlier = self.ranked
        suspects = {fault.finding.page for fault in faults}
        ordered = sorted(pages, key=lambda page: page.url not in suspects)
        best, most, ranked = None, 0, {}
        for offer in other_sets(ordered, rule, any(fault.too_few for fault in faults)):
            self.ranked = dict(earlier)
            is_promising = len(offer.records) > most and self.guidance.allows(offer)
            fields = self._fields(stage, offer, faults, anew=True) if is_promising else None
            if fields and (worth := self._worth(offer, fields)) > most:
                best = _with_records(stage, offer.over(records_of(pages, offer.rule)), fields)
                most, ranked = worth, self.ranked
        self.ranked = ranked
        return best

    def _worth(self, offer: Offer, fields: dict[str, Rule]) -> int:
        """The number of different whole rows, less a price for each that lacks what every old one had."""
        needed = [name for name in fields if name in self.pasts and None not in self.pasts[name].values]
        rows = [dict(zip(fields, row, strict=True)) for row in zip(*map(offer.values, fields.values()), strict=True)]
        whole = [repr(row) for row in rows if all(row[name] is not None for name in needed)]
        return len(set(whole)) - _BROKEN_ROW * (len(rows) - len(whole))

    def _paginator(self, stage: ReadingStage, page: Page, request: Request, label: str | None) -> ReadingStage | None:
        """`label` is the text of a link that leads where the old pager did."""
        if not isinstance(stage, Pager) or not stage.urls:
            return None
        entry, offer = (
            Entry(stage.urls, [page], "", request),
            Offer(stage.records, records_of([page], stage.records), []),
        )
        try:
            paging = PagerChoice(self.probe, entry, offer, self.guidance).choose(label) if offer.records else None
        except Refusal:
            return None
        is_plain = paging and paging.paginator and paging.entry is entry and paging.further and not paging.stands_still
        return stage.model_copy(update={"paginator": paging.paginator}) if paging and is_plain else None

    def _fields(self, stage: ReadingStage, offer: Offer, faults: list[Fault], anew: bool) -> dict[str, Rule] | None:
        """`anew`: the records are not those that the rules were made for, so any of them may have stopped working."""
        if not offer.records:
            return None
        blamed = {fault.finding.field for fault in faults}
        misread = {fault.finding.field for fault in faults if fault.misread}
        # A column and a filter may read one value. What is wrong with one is then wrong with both.
        twins = {
            n: {m for m, other in stage.fields.items() if other.source == rule.source}
            for n, rule in stage.fields.items()
        }
        blamed |= {
            name for name, rule in stage.fields.items() if any(stage.fields.get(b or "") == rule for b in blamed)
        }
        rules, options = dict(stage.fields), {}
        for name, rule in stage.fields.items():
            if anew or name in blamed:
                sound = name not in misread and self._is_sound(name, rule, offer, anew)
                options[name] = self._options(stage, name, offer, sound)
        for name in sorted(options, key=lambda name: -max((fit.score for fit in options[name]), default=0)):
            taken = [offer.values(rule) for other, rule in rules.items() if other not in twins[name] | options.keys()]
            free = [fit for fit in options.pop(name) if offer.values(fit.rule) not in taken]
            if free and not free[0].undecided and not any(map(free[0].is_rival, free[1:])):
                rules[name], self.ranked[name] = free[0].rule, free
            elif name in blamed or not self._is_sound(name, rules[name], offer, anew):
                return None
        new = [name for name, rule in rules.items() if anew or rule != stage.fields[name]]
        return rules if all(self._is_filled(name, rules[name], offer) for name in new) else None

    def _is_sound(self, name: str, rule: Rule, offer: Offer, anew: bool) -> bool:
        """Whether the values that the rule still gives can be trusted."""
        values, past = offer.values(rule), self.pasts.get(name)
        if values.count(None) == len(values):
            return past is not None and not past.profile.sampled
        blank = (record for record, value in zip(offer.records, values, strict=True) if value is None)
        if any(read(rule, record).problem for record in blank) and (past is None or None not in past.values):
            return False
        by_name = isinstance(rule.source, Cell | Labelled | JsonPath)
        return not anew or by_name or past is None or past.resemblance(values) >= ALIKE

    def _is_filled(self, name: str, rule: Rule, offer: Offer) -> bool:
        values, past = offer.values(rule), self.pasts.get(name)
        optional = any(column.name == name and column.optional for column in self.config.columns)
        usual_gaps = past.values.count(None) / len(past.values) if past else float(optional)
        return values.count(None) / len(values) <= usual_gaps + _FILL_NOISE

    def _options(self, stage: ReadingStage, name: str, offer: Offer, sound: bool) -> list[Fit]:
        """A sound rule stays for the records that it reads, and only the others get a new one."""
        old, past = stage.fields[name], self.pasts.get(name)
        values = offer.values(old)
        lost = [record for record, value in zip(offer.records, values, strict=True) if value is None or not sound]
        if not lost:
            return []
        part = mined(offer.rule, spread(lost, _RECORDS))
        aims = {other: self._aim(other, rule) for other, rule in stage.fields.items()}
        known = self._known_rows(list(stage.fields))
        lesson = Lesson(known, [aim.wanted for aim in aims.values()], part, whole=True) if known else None
        fits = self.guidance.steer(aims[name], part, sources_for(aims[name], part, lesson, past))
        fits = [fit for fit in fits if fit.score >= ENOUGH]
        return [both for fit in fits if (both := _beside(old, fit, offer))] if sound else fits

    def _aim(self, name: str, rule: Rule) -> Aim:
        kind = kind_of(self.config, name, rule)
        words = "link" if kind == "url" else getattr(rule.source, "header", name.replace("_", " "))
        wanted = next((each for each in self.requirement.fields if each.name == name), Wanted(name=name, words=words))
        return Aim(wanted.model_copy(update={"kind": kind}), frozenset(terms(self.requirement.subject)))

    def _known_rows(self, names: list[str]) -> list[Row]:
        columns = {name: self.pasts[name].values for name in names if name in self.pasts}
        rows = [dict(zip(columns, values, strict=False)) for values in zip(*columns.values(), strict=False)]
        return [{name: value for name, value in row.items() if value is not None} for row in rows[:_KNOWN_ROWS]]


def _beside(old: Rule, fit: Fit, offer: Offer) -> Fit | None:
    """The new rule alone if it reads every record, and otherwise as a fallback, unless it contradicts the old."""
    pairs = [(a, b) for a, b in zip(offer.values(old), offer.values(fit.rule), strict=True) if a is not None]
    if all(a == b for a, b in pairs):
        return fit
    return None if any(b not in (None, a) for a, b in pairs) else replace(fit, rule=old.or_else(fit.rule))


def _with_records(stage: ReadingStage, offer: Offer, fields: dict[str, Rule]) -> ReadingStage:
    rule, changes = offer.rule, dict[str, object](fields=fields)
    if isinstance(rule, TableRecords | FileRecords):
        used = {each.source.header for each in fields.values() if isinstance(each.source, Cell)}
        kept = {"totals": getattr(getattr(stage, "records", None), "totals", False)}
        loose = rule.model_copy(update={"headers": [header for header in rule.headers if header in used]})
        same = loose.headers and len(records_of(offer.pages, loose)) == len(offer.records)
        rule = (loose if same else rule).model_copy(update=kept)
    if isinstance(stage, Pager) and stage.total and read(stage.total, Record(offer.pages[0])).value is None:
        changes["total"] = total_rule(offer, stage.paginator is not None)
    return stage.model_copy(update=changes | {"records": rule})
