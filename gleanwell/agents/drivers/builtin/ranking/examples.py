"""Rows that the user shows: finding their records, and the rules that give their values."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import islice, permutations
from urllib.parse import unquote

from gleanwell.agents.candidates.by_value import candidates_showing
from gleanwell.agents.candidates.candidate import Candidate, RecordSet
from gleanwell.agents.drivers.builtin.ranking.conversions.by_kind import cleaned, conversions
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import Conversion
from gleanwell.agents.drivers.builtin.ranking.cutting import example_patterns, outline
from gleanwell.agents.drivers.builtin.ranking.fields import Answer, answers
from gleanwell.agents.drivers.builtin.ranking.naming import naming
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.extraction.dates import mentions
from gleanwell.extraction.matching import same_value
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Kind, Row, Value
from gleanwell.schemas.rules import Labelled, Rule

# An example is looked for in at most so many of the records that show as much of it, and among so many candidates.
_MOST_HOLDERS, _MOST_CANDIDATES = 60, 40
_LONG_TEXT = 200
_COUNT = re.compile(r"(?:/Date\()?\d{5,}\S*")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?")

_Reading = tuple[Candidate, Conversion]
_Shown = list[tuple[Value, RecordSet]]
"""A field's value in each example, with the records that hold that example."""


def kind_shown(values: list[Value]) -> Kind | None:
    shown = [value for value in values if value is not None]
    if not shown:
        return None
    if all(isinstance(value, bool) for value in shown):
        return "boolean"
    if all(isinstance(value, int | float) for value in shown):
        return "number"
    if any(isinstance(value, list) for value in shown):
        return "list"
    if all(_ISO_DAY.fullmatch(str(value)) for value in shown):
        return "date"
    if all(re.match(r"https?://", str(value)) for value in shown):
        return "url"
    return "long_text" if any(len(str(value)) > _LONG_TEXT or "\n" in str(value) for value in shown) else "text"


def shown_in(example: Row, record: Record) -> int:
    """How many of the example's texts, links and numbers can be seen in the record. Cheap, and a little generous."""
    return sum(bool(mark) and mark in _said(record) for mark in map(_mark, example.values()))


def holders_of(examples: list[Row], members: list[Record]) -> list[Record]:
    """For each example that some record shows, the first record that shows most of it.

    Each stands as often as it shows values, since a long menu may happen to hold a short word or a figure. Answers to
    separate questions are separate examples, and add up where they are of one record.
    """
    shown: dict[Record, Row] = {}
    for example in examples:
        shown.setdefault(max(members, key=partial(shown_in, example)), {}).update(example)
    return [record for record, values in shown.items() for _ in range(shown_in(values, record))]


@lru_cache(5000)
def _said(record: Record) -> str:
    if record.data is not None or (record.cells and record.page.format == "file"):
        said = str(record.data if record.cells is None else list(record.cells.values()))
    elif record.page.format == "file":
        said = record.page.file.text
    elif record.page.format == "json":
        said = str(record.page.json)
    else:
        cells = (cell for cell in (record.cells or {}).values() if cell.getparent() is not record.node)
        said = " ".join(
            "".join(map(str, part.itertext())) + " ".join(xpath(part, "descendant-or-self::*/@*"))
            for part in {*cells, record.element}
        )
    return fold(unquote(said))


def _mark(value: Value) -> str:
    """A piece of the value that is likely to stand in the page as it is."""
    return (fold(value[0][:30]) if value else "") if isinstance(value, list) else _single_mark(value)


@lru_cache(256, typed=True)
def _single_mark(value: str | float | None) -> str:
    if value is None or isinstance(value, bool) or _ISO_DAY.fullmatch(str(value)):
        return ""
    if isinstance(value, int | float):
        return str(abs(value)).partition(".")[0][-3:]
    return fold(unquote(value).rstrip("/").rpartition("/")[2] if re.match("https?://", value) else value[:30])


def _may_hold(text: str, value: Value, offer: RecordSet) -> bool:
    """A cheap test before any conversion."""
    if _ISO_DAY.fullmatch(str(value)):
        page = offer.pages[0]
        found = mentions(unicodedata.normalize("NFKC", text[:400]), page.now, page.language)
        return any(str(value)[:7] in str(day) for each in found for day in each.readings.values()) or bool(
            _COUNT.fullmatch(text)
        )
    if isinstance(value, int | float):
        is_scaled = re.search(r"^PT?\d|\d\s?(?:[^\W\d]|:\d)", text)
        return len(text) < _LONG_TEXT and (_mark(value) in text or bool(is_scaled))
    if isinstance(value, list):
        return any(fold(member[:30]) in fold(text) for member in value[:3])
    is_long = len(str(value)) > _LONG_TEXT
    return (is_long and 0.5 < len(text) / len(str(value)) < 3) or "&" in text or _mark(value) in fold(unquote(text))


def _gives(rule: Rule, shown: _Shown) -> bool:
    return all(any(same_value(value, got) for got in where.values(rule)) for value, where in shown)


def _without_needless_cuts(found: list[Answer]) -> list[Answer]:
    """A pattern that happens to fit the examples is no rival to a value that needs none."""
    plain = [each.gaps for each in found if each.features["uncut"] and each.features["variety"]]
    return [each for each in found if each.features["uncut"] or all(each.gaps < gaps for gaps in plain)]


class Examples:
    """What a few examples say about the candidates of one offer. An example may show only some of the fields."""

    def __init__(self, rows: list[Row], targets: Sequence[Target], offer: RecordSet, in_full: bool = False) -> None:
        """`in_full`: an example counts only where a record has all its fields, as nothing has identified it yet."""
        self.offer, self.targets = offer, {target.name: target for target in targets}
        self._offers: dict[tuple[Record, ...], RecordSet] = {}
        self._giving: dict[str, dict[Candidate, None]] = {name: {} for name in self.targets}
        self._readings: dict[str, list[_Reading]] = {name: [] for name in self.targets}
        self.found: list[tuple[Row, RecordSet]] = []
        """Each example that was found, with the records that match it best."""
        for row in rows:
            asked: Row = {name: value for name, value in row.items() if name in self.targets and value is not None}
            records, names = self._records_of(asked, in_full) if asked else ([], set())
            if records and not self._is_taken(asked, records, names):
                self.found.append((row, self._holders(records)))

    @property
    def records(self) -> list[Record]:
        return [record for _, holders in self.found for record in holders.records]

    def _is_taken(self, row: Row, records: list[Record], names: set[str]) -> bool:
        """Two different examples in one record show that it holds several rows."""
        return any(
            holders.records == records
            and len(records) == 1
            and any(other.get(name) not in (None, row[name]) for name in names)
            for other, holders in self.found
        )

    def shows(self, target: Target) -> bool:
        return any(row.get(target.name) is not None for row, _ in self.found)

    def answers(self, target: Target, offer: RecordSet) -> list[Answer]:
        """Those that give the field's value in every example that was found."""
        shown = [(row[target.name], holders) for row, holders in self.found if target.name in row]
        values: list[Value] = [value for value, _ in shown if value is not None]
        readings = list(self._by_one_rule(target, offer, shown, values)) or self._by_two_rules(target, shown)
        found = answers(target, offer, readings, [other for other in self.targets.values() if other is not target])
        return [
            replace(each, features=each.features | {"like_examples": self._likeness(each, values, offer)})
            for each in _without_needless_cuts(found)
        ]

    def _by_one_rule(self, target: Target, offer: RecordSet, shown: _Shown, values: list[Value]) -> Iterator[_Reading]:
        holders = next(holders for value, holders in shown if value is not None)
        for candidate in self._giving[target.name]:
            for each in self._conversions(target, candidate, offer, values, holders):
                if rules := [rule for rule in (each.rule, *each.other_orders) if _gives(rule, shown)]:
                    yield candidate, replace(each, rule=rules[0], other_orders=tuple(rules[1:]))

    def _by_two_rules(self, target: Target, shown: _Shown) -> list[_Reading]:
        """The examples are in two layouts, so each has a rule of its own."""
        own = sorted(self._readings[target.name], key=lambda pair: -naming(target, pair[0].names) - pair[0].sturdiness)
        both = (
            (first, replace(one, rule=one.rule.or_else(other.rule)))
            for (first, one), (_, other) in permutations(own[:_MOST_CANDIDATES], 2)
            if one.kind == other.kind
        )
        return list(islice((pair for pair in both if _gives(pair[1].rule, shown)), 3))

    def _conversions(
        self, target: Target, candidate: Candidate, offer: RecordSet, values: list[Value], holders: RecordSet
    ) -> Iterator[Conversion]:
        yield from conversions(target, candidate, offer)
        if not candidate.traits & {"image", "article"}:
            yield from example_patterns(cleaned(candidate, offer), values, holders)

    def _likeness(self, answer: Answer, shown: list[Value], offer: RecordSet) -> float:
        """How much all the rows' values look like those of the examples."""
        outlines, longest = {outline(str(value)) for value in shown}, max(len(str(value)) for value in shown)

        def likeness(value: Value, is_stranger: bool) -> float:
            if value is None:
                return float(is_stranger)
            if answer.kind not in ("text", "url") or outline(str(value)) in outlines:
                return 1.0
            return (0.85 if len(str(value)) <= 3 * longest else 0.5) * (0.5 if is_stranger else 1)

        return sum(map(likeness, answer.values, self.strangers(offer))) / len(answer.values)

    @cached_property
    def _labels(self) -> list[Rule]:
        """The labelled values that every example's record has."""
        labelled = [c.rule for c in self.offer.candidates if isinstance(c.rule.source, Labelled) and c.sturdiness == 1]
        return [rule for rule in labelled if all(None not in holders.values(rule) for _, holders in self.found)]

    def strangers(self, offer: RecordSet) -> list[bool]:
        """For each record, whether it is of another kind than the examples: it has none of their several labels."""
        if offer.rule is None or not self.found or len(self._labels) < 2:
            return [False] * len(offer.records)
        return [not any(row) for row in zip(*map(offer.values, self._labels), strict=True)]

    def _holders(self, records: list[Record]) -> RecordSet:
        if (key := tuple(records)) not in self._offers:
            self._offers[key] = self.offer if records == self.offer.records else self.offer.over(records)
        return self._offers[key]

    def _records_of(self, row: Row, in_full: bool) -> tuple[list[Record], set[str]]:
        """The records that give most of the example's values, and the fields that they give."""
        seen = {record: shown_in(row, record) for record in self.offer.records}
        most = max(seen.values(), default=0)
        is_text = any(isinstance(value, str) and _mark(value) for value in row.values())
        if not most and is_text and self.offer.rule is not None and len(row) > 1:
            return [], set()
        likely = [record for record, count in seen.items() if count == most]
        holders = self._holders(likely[: _MOST_HOLDERS if most else None])
        hits: dict[Record, set[str]] = {record: set() for record in holders.records}
        for name, value in row.items():
            for record in self._holding(self.targets[name], value, holders):
                hits[record].add(name)
        best = max(hits.values(), key=len, default=set())
        is_identified = len(best) == len(row) or (not in_full and len(likely) <= 2)
        return [record for record, names in hits.items() if len(names) == len(best) > 0 and is_identified], best

    def _holding(self, target: Target, value: Value, holders: RecordSet) -> set[Record]:
        """Where none of the miners' candidates gives the value, its own place in the page is looked up."""
        found = self._tried(target, value, holders, self._plausible(target, value, holders))
        for record in () if found else holders.records[:3]:
            found |= self._tried(target, value, holders, list(candidates_showing(record, value)))
        return found

    def _plausible(self, target: Target, value: Value, holders: RecordSet) -> list[Candidate]:
        """On whole pages, running every candidate is too dear, so the one value that it was seen with has to do."""
        found = []
        for candidate in self.offer.candidates:
            is_address = bool(candidate.traits & {"link", "image"})
            if is_address and not re.match(r"https?://|.*@|[+(\d]", str(value)):
                continue
            is_seen = self.offer.rule is None and candidate not in self._giving[target.name]
            texts = [candidate.seen] if is_seen else holders.values(candidate.rule)
            if any(_may_hold(str(text), value, holders) for text in texts if text is not None) or (
                is_seen and naming(target, candidate.names) > 0.5
            ):
                found.append(candidate)
        mark = _mark(value)
        found.sort(
            key=lambda each: (
                -naming(target, each.names)
                - each.placement
                - (mark in fold(each.seen[:300]))
                + len(each.seen[:300]) / 300
            )
        )
        return found[: _MOST_CANDIDATES * (1 if self.offer.rule is None else 3)]

    def _tried(self, target: Target, value: Value, holders: RecordSet, candidates: list[Candidate]) -> set[Record]:
        found = set()
        for candidate in candidates:
            for each in self._conversions(target, candidate, holders, [value], holders):
                for rule in (each.rule, *each.other_orders):
                    if own := {
                        r
                        for r, got in zip(holders.records, holders.values(rule), strict=True)
                        if same_value(value, got)
                    }:
                        self._giving[target.name][candidate] = None
                        self._readings[target.name].append((candidate, replace(each, rule=rule, other_orders=())))
                        found |= own
        return found
