"""Gives each broken field of a stage a rule again: a new one, or its old one with a fallback."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from gleanwell.agents.candidates.candidate import RecordSet, spread
from gleanwell.agents.drivers.builtin.ranking.examples import Examples
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, certainty, weighed
from gleanwell.agents.drivers.builtin.ranking.guided import guided
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.repair.records import mined
from gleanwell.agents.drivers.builtin.repair.sources import ALIKE, Past, sources_for
from gleanwell.agents.drivers.builtin.words.lexicon import terms
from gleanwell.agents.repair.feedback import Fault
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.extraction.reading import read
from gleanwell.schemas.base import Kind, Row
from gleanwell.schemas.config import Config, ReadingStage
from gleanwell.schemas.requirement import Requirement, Wanted
from gleanwell.schemas.rules import Cell, JsonPath, Labelled, Rule

# So many records are read with each candidate, and so many of the old ones are looked for.
_RECORDS, _KNOWN_ROWS = 80, 4
# With a new rule, a field may be filled this much less often than it was.
_FILL_NOISE = 0.25
# A row that is not whole is probably no record, which is worse than a record too few.
_BROKEN_ROW = 2
# A new rule has to be at least this likely. The gate then holds its values against the old ones.
_SURE = 0.7
_KIND_OF_STEP: dict[str, Kind] = {"date": "date", "number": "number", "url": "url", "split": "list"}


def kind_of(config: Config, name: str, rule: Rule) -> Kind:
    """A field that is not a column shows its kind by its last step."""
    last = rule.steps[-1].op if rule.steps else ""
    return next((column.kind for column in config.columns if column.name == name), _KIND_OF_STEP.get(last, "text"))


class Repaired(NamedTuple):
    rules: dict[str, Rule]
    ranked: dict[str, list[Answer]]
    """For each field that was chosen again, its candidates."""


@dataclass(frozen=True)
class FieldRepairer:
    config: Config
    requirement: Requirement
    guidance: Guidance
    pasts: Mapping[str, Past]

    def fields(self, stage: ReadingStage, offer: RecordSet, faults: list[Fault], anew: bool) -> Repaired | None:
        """`anew`: the records are not those that the rules were made for, so any of them may have stopped working."""
        if not offer.records:
            return None
        # A column and a filter may read one value. What is wrong with one is then wrong with both.
        faulty = [stage.fields.get(fault.finding.field or "") for fault in faults]
        blamed = {name for name, rule in stage.fields.items() if rule in faulty}
        misread = {fault.finding.field for fault in faults if fault.misread}
        options = {
            name: self._options(stage, name, offer, name not in misread and self._is_sound(name, rule, offer, anew))
            for name, rule in stage.fields.items()
            if anew or name in blamed
        }
        repaired = _surest_first(stage.fields, options, offer)
        unrepaired = options.keys() - repaired.ranked.keys()
        if any(name in blamed or not self._is_sound(name, stage.fields[name], offer, anew) for name in unrepaired):
            return None
        return repaired if self._are_filled(repaired.rules, {} if anew else stage.fields, offer) else None

    def _are_filled(self, rules: dict[str, Rule], old: dict[str, Rule], offer: RecordSet) -> bool:
        return all(rule == old.get(name) or self._is_filled(name, rule, offer) for name, rule in rules.items())

    def worth(self, offer: RecordSet, fields: dict[str, Rule]) -> float:
        """The number of different things that the records show, less a price for each that lacks a needed value.

        They are counted by the field that told the old rows apart, so that the parts of a record add nothing.
        """
        needed = [name for name in fields if name in self.pasts and None not in self.pasts[name].values]
        telling = sorted(needed, key=lambda name: self.pasts[name].profile.distinct)[-1:] or list(fields)
        rows = [dict(zip(fields, row, strict=True)) for row in zip(*map(offer.values, fields.values()), strict=True)]
        whole = [repr([row[name] for name in telling]) for row in rows if None not in (row[name] for name in needed)]
        # Of two sets that show the same things, the smaller.
        return len(set(whole)) - _BROKEN_ROW * (len(rows) - len(whole)) + 1 / (1 + len(rows))

    def _is_sound(self, name: str, rule: Rule, offer: RecordSet, anew: bool) -> bool:
        """Whether the values that the rule still gives can be trusted."""
        values, past = offer.values(rule), self.pasts.get(name)
        if values.count(None) == len(values):
            return past is not None and not past.profile.sampled
        blank = (record for record, value in zip(offer.records, values, strict=True) if value is None)
        if any(read(rule, record).problem for record in blank) and (past is None or None not in past.values):
            return False
        by_name = isinstance(rule.source, Cell | Labelled | JsonPath)
        return not anew or by_name or past is None or past.resemblance(values) >= ALIKE

    def _is_filled(self, name: str, rule: Rule, offer: RecordSet) -> bool:
        values, past = offer.values(rule), self.pasts.get(name)
        optional = any(column.name == name and column.optional for column in self.config.columns)
        usual_gaps = past.values.count(None) / len(past.values) if past else float(optional)
        return values.count(None) / len(values) <= usual_gaps + _FILL_NOISE

    def _options(self, stage: ReadingStage, name: str, offer: RecordSet, sound: bool) -> list[Answer]:
        """A sound rule stays for the records that it reads, and only the others get a new one."""
        old, past = stage.fields[name], self.pasts.get(name)
        values = offer.values(old)
        lost = [record for record, value in zip(offer.records, values, strict=True) if value is None or not sound]
        if not lost:
            return []
        part = mined(offer.rule, spread(lost, _RECORDS))
        targets = {other: self._target(other, rule) for other, rule in stage.fields.items()}
        known = self._known_rows(list(stage.fields))
        examples = Examples(known, list(targets.values()), part, in_full=True) if known else None
        answers = guided(self.guidance, targets[name], part, sources_for(targets[name], part, examples, past))
        return [both for answer in answers if (both := _beside(old, answer, offer))] if sound else answers

    def _target(self, name: str, rule: Rule) -> Target:
        kind = kind_of(self.config, name, rule)
        words = "link" if kind == "url" else getattr(rule.source, "header", name.replace("_", " "))
        wanted = next((each for each in self.requirement.fields if each.name == name), Wanted(name=name, words=words))
        return Target(wanted.model_copy(update={"kind": kind}), frozenset(terms(self.requirement.subject)))

    def _known_rows(self, names: list[str]) -> list[Row]:
        columns = {name: self.pasts[name].values for name in names if name in self.pasts}
        rows = [dict(zip(columns, values, strict=False)) for values in zip(*columns.values(), strict=False)]
        return [{name: value for name, value in row.items() if value is not None} for row in rows[:_KNOWN_ROWS]]


def _surest_first(old: dict[str, Rule], options: dict[str, list[Answer]], offer: RecordSet) -> Repaired:
    """Gives each field its likeliest option that no other field has taken, where that is sure enough."""
    repaired, left = Repaired(dict(old), {}), set(options)
    for name in sorted(options, key=lambda name: -max((answer.probability for answer in options[name]), default=0)):
        settled = [other for other, rule in old.items() if rule.source != old[name].source and other not in left]
        taken = [offer.values(repaired.rules[other]) for other in settled]
        free = weighed([answer for answer in options[name] if offer.values(answer.rule) not in taken])
        left.remove(name)
        if free and not free[0].other_orders and certainty(free[0], free) >= _SURE:
            repaired.rules[name], repaired.ranked[name] = free[0].rule, free
    return repaired


def _beside(old: Rule, answer: Answer, offer: RecordSet) -> Answer | None:
    """The new rule alone if it reads every record, and otherwise as a fallback, unless it contradicts the old."""
    pairs = [(a, b) for a, b in zip(offer.values(old), offer.values(answer.rule), strict=True) if a is not None]
    if all(a == b for a, b in pairs):
        return answer
    return None if any(b not in (None, a) for a, b in pairs) else replace(answer, rule=old.or_else(answer.rule))
