"""Rows that the user shows: finding their records, and the rules that give their values."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial
from statistics import mean
from urllib.parse import unquote

from gleanwell.agents.candidates.candidate import Candidate, Offer
from gleanwell.agents.drivers.builtin.choosing.cuts import cuts, outline
from gleanwell.agents.drivers.builtin.choosing.shaping import Shape, cleaned, shapes, then
from gleanwell.agents.drivers.builtin.words.lexicon import is_identifier
from gleanwell.extraction.dates import mentions
from gleanwell.extraction.matching import same_value
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import fold, one_line
from gleanwell.schemas.base import Kind, Row, Value
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Labelled, Rule

# An example is looked for in at most this many records that show its values.
_MOST_HOLDERS = 6
_LONG_TEXT = 200
_FEW_CANDIDATES = 300
_COUNT = re.compile(r"(?:/Date\()?\d{5,}\S*")
_SLUG = re.compile(r"[a-z\d]+(?:_[a-z\d]+)+")
_ISO_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:T[\d:.+Z-]+)?")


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
    """For each example that some record shows, the first record that shows most of it."""
    best = [max(members, key=partial(shown_in, example)) for example in examples]
    return list(dict.fromkeys(r for r, example in zip(best, examples, strict=True) if shown_in(example, r)))


@lru_cache(5000)
def _said(record: Record) -> str:
    if record.data is not None or (record.cells and record.page.format == "file"):
        said = str(record.data if record.cells is None else list(record.cells.values()))
    elif record.page.format == "file":
        said = record.page.file.text
    elif record.page.format == "json":
        said = str(record.page.json)
    else:
        parts = {
            *(cell for cell in (record.cells or {}).values() if cell.getparent() is not record.node),
            record.element,
        }
        said = " ".join(
            "".join(map(str, part.itertext())) + " ".join(xpath(part, "descendant-or-self::*/@*")) for part in parts
        )
    return fold(unquote(said))


def _mark(value: Value) -> str:
    return (fold(value[0]) if value else "") if isinstance(value, list) else _single_mark(value)


@lru_cache(256)
def _single_mark(value: str | float | None) -> str:
    text = "" if value is None or _ISO_DAY.fullmatch(str(value)) else str(value)
    if isinstance(value, int | float):
        return f"{abs(value):.0f}"[-2:] if value == int(value) else str(abs(value)).partition(".")[0][-3:]
    return fold(unquote(text).rstrip("/").rpartition("/")[2] if re.match("https?://", text) else text[:30])


def _may_give(candidate: Candidate, value: Value, holders: Offer) -> bool:
    """A cheap test before the shaping. On whole pages, even running a candidate is too dear for all of them."""
    is_address = bool(candidate.traits & {"link", "image"})
    if is_address != bool(re.match("https?://", str(value))) and (is_address or "/" not in candidate.seen):
        return False
    dated, mark = bool(_ISO_DAY.fullmatch(str(value))), _mark(value)
    if holders.rule is None and len(holders.candidates) > _FEW_CANDIDATES and candidate.placement < 0.8:
        return False
    if dated:
        return any(_may_be_day(str(text), str(value), holders) for text in holders.values(candidate.rule) if text)
    if isinstance(value, int | float):
        return any(re.search(r"\d", str(text)) for text in holders.values(candidate.rule) if text is not None)
    if isinstance(value, list) or "&" in candidate.seen or "<" in candidate.seen:
        return True
    return any(mark in fold(unquote(str(text))) for text in holders.values(candidate.rule) if text)


def _may_be_day(text: str, day: str, holders: Offer) -> bool:
    found = mentions(unicodedata.normalize("NFKC", text), holders.pages[0].now)
    return any(day[:10] in map(str, m.readings.values()) for m in found) or bool(_COUNT.fullmatch(text))


class Lesson:
    """What a few examples say about the candidates of one offer."""

    def __init__(self, examples: list[Row], fields: list[Wanted], offer: Offer, whole: bool) -> None:
        """`whole`: an example counts only where a record has all its fields, as nothing has identified it yet."""
        self.offer = offer
        self.fields = {wanted.name: wanted for wanted in fields}
        self._offers: dict[tuple[Record, ...], Offer] = {}
        self.found: list[tuple[Row, Offer]] = []
        """Each example that was found, with the records that match it best."""
        for example in examples:
            asked: Row = {name: value for name, value in example.items() if name in self.fields and value is not None}
            records = self._records_of(asked, whole)
            if records and (set(records).isdisjoint(self.records) or self._is_repeat(example)):
                self.found.append((example, self._holders(records)))

    @property
    def records(self) -> list[Record]:
        return [record for _, holders in self.found for record in holders.records]

    def _is_repeat(self, example: Row) -> bool:
        """Two examples in one record show that it holds several rows, unless they differ only in a later stage."""
        return any(all(example.get(name) == row.get(name) for name in self._shown(example)) for row, _ in self.found)

    def _shown(self, example: Row) -> list[str]:
        return [name for name, value in example.items() if any(shown_in({name: value}, r) for r in self.records)]

    def teaches(self, wanted: Wanted) -> bool:
        return any(example.get(wanted.name) is not None for example, _ in self.found)

    def giving(self, wanted: Wanted) -> list[Candidate]:
        """The candidates that give the field's value in the first example that has one."""
        example, holders = next(pair for pair in self.found if pair[0].get(wanted.name) is not None)
        return [c for c in self.offer.candidates if next(self._giving(wanted, c, example[wanted.name], holders), None)]

    def shapes(self, wanted: Wanted, candidate: Candidate, offer: Offer) -> Iterator[Shape]:
        """The candidate's shapes that give the field's value in every example that was found."""
        shown = [(example[wanted.name], holders) for example, holders in self.found if wanted.name in example]
        value, holders = next(pair for pair in shown if pair[0] is not None)
        options = [*shapes(wanted, candidate, offer), *self._cuts(wanted, candidate, value, holders)]
        for shape in options:
            if all(any(same_value(value, got) for got in where.values(shape.rule)) for value, where in shown):
                yield Shape(shape.rule, shape.kind, shape.names)

    @cached_property
    def _labels(self) -> list[Rule]:
        """The labelled values that every example's record has."""
        labelled = [c.rule for c in self.offer.candidates if isinstance(c.rule.source, Labelled) and c.sturdiness == 1]
        return [rule for rule in labelled if all(None not in holders.values(rule) for _, holders in self.found)]

    def strangers(self, offer: Offer) -> list[bool]:
        """For each record, whether it is of another kind than the examples: it has none of their several labels."""
        if len(self._labels) < 2 or offer.rule is None:
            return [False] * len(offer.records)
        return [not any(row) for row in zip(*map(offer.values, self._labels), strict=True)]

    def resemblance(self, wanted: Wanted, values: list[Value], offer: Offer) -> float:
        """How much all the rows' values look like those of the examples."""
        shown = [str(example[wanted.name]) for example, _ in self.found if example.get(wanted.name) is not None]
        longest = max(map(len, shown))

        def likeness(value: Value) -> float:
            if value is None:
                return 0.0
            if wanted.kind == "url":
                return 1.0 if _folder(str(value)) in map(_folder, shown) else 0.8
            if wanted.kind == "text" and _SLUG.fullmatch(str(value)) and not any(map(_SLUG.fullmatch, shown)):
                return 0.6
            if wanted.kind != "text" or outline(str(value)) in map(outline, shown):
                return 1.0
            return 0.85 if len(str(value)) <= 3 * longest else 0.6

        def as_stranger(value: Value) -> float:
            """Such a record may well lack an identifier, and then has no other in its place."""
            return float(value is None or outline(str(value)) in map(outline, shown)) if is_id else likeness(value)

        is_id = is_identifier(wanted.words)
        return mean(
            as_stranger(v) if odd else likeness(v) for v, odd in zip(values, self.strangers(offer), strict=True)
        )

    def _holders(self, records: list[Record]) -> Offer:
        if (key := tuple(records)) not in self._offers:
            self._offers[key] = self.offer.over(records)
        return self._offers[key]

    def _records_of(self, example: Row, whole: bool) -> list[Record]:
        seen = {record: shown_in(example, record) for record in self.offer.records}
        most = max(seen.values(), default=0)
        if not most and (len(seen) > _MOST_HOLDERS or any(map(_mark, example.values()))):
            return []
        holders = self._holders([record for record, count in seen.items() if count == most][:_MOST_HOLDERS])
        hits: dict[Record, set[str]] = {record: set() for record in holders.records}
        for name, value in example.items():
            for candidate in self.offer.candidates:
                for record in self._giving(self.fields[name], candidate, value, holders):
                    hits[record].add(name)
        best = max(map(len, hits.values()))
        records = [record for record, names in hits.items() if len(names) == best]
        identified = best == len(example) or (not whole and sum(count == most for count in seen.values()) <= 2)
        return records if best and identified else []

    def _giving(self, wanted: Wanted, candidate: Candidate, value: Value, holders: Offer) -> Iterator[Record]:
        if not _may_give(candidate, value, holders):
            return
        for shape in (
            *shapes(wanted, candidate, holders),
            *self._cuts(wanted, candidate, value, holders, [str(value)]),
        ):
            pairs = zip(holders.records, holders.values(shape.rule), strict=True)
            yield from (record for record, got in pairs if same_value(value, got))

    def _cuts(
        self, wanted: Wanted, candidate: Candidate, value: Value, holders: Offer, siblings: list[str] | None = None
    ) -> Iterator[Shape]:
        if wanted.kind != "text" or not isinstance(value, str) or candidate.traits & {"link", "image", "article"}:
            return
        siblings = siblings or [str(row[wanted.name]) for row, _ in self.found if row.get(wanted.name) is not None]
        rule = cleaned(candidate, self.offer)
        for text in holders.values(rule):
            if isinstance(text, str) and text != one_line(value):
                yield from (Shape(then(rule, cut), "text") for cut in cuts(text, one_line(value), siblings))
            elif isinstance(text, str):
                yield Shape(rule, "text")


def _folder(url: str) -> str:
    return (
        outline(re.sub(r"[^/.]*(?=\.\w+$)|[^/]*$", "", url.partition("?")[0], count=1))
        + url.partition("?")[0][-4:].rpartition(".")[2]
    )
