"""What a good run looked like, for later runs to be compared with."""

from __future__ import annotations

import math
from collections import Counter
from hashlib import blake2b
from itertools import chain, combinations, pairwise
from statistics import quantiles
from typing import Any

from gleanwell.extraction.selecting import select
from gleanwell.extraction.text import text_of
from gleanwell.quality.forms import Shares, form_of, shares, text_of_value, words_of
from gleanwell.quality.inspection import Inspector, Specimen
from gleanwell.quality.lookalikes import count_outside, written_form
from gleanwell.quality.marks import marks_of
from gleanwell.quality.page_counts import StagePages
from gleanwell.quality.sampling import spread
from gleanwell.quality.tally import Tally
from gleanwell.schemas.base import Kind, Model, Row, Value
from gleanwell.schemas.config import Config, InteractiveStage, ReadingStage
from gleanwell.schemas.runs import Run, StagedRow

# Rows that are remembered, so that the same rows can be compared value by value.
_KNOWN_ROWS = 200
_KNOWN_LENGTH = 120
_MOST_PLACES = 400
# Records of a stage whose markup is studied.
_SPECIMENS = 80
# A mark belongs to a field when this share of its values have it.
_USUAL = 0.6
TESTED_KINDS: dict[str, Kind] = {"compare": "number", "date_range": "date"}
"""The kind of value that a condition tests, where that is not text."""


class FieldProfile(Model):
    seen: int = 0
    filled: int = 0
    distinct: int = 0
    sampled: int = 0
    """How many values the shares below were made from."""
    forms: Shares = {}
    sizes: Shares = {}
    """Lengths of texts and magnitudes of numbers, in steps."""
    words: Shares = {}
    choices: list[str] = []
    """Its few values, where it only ever takes a few."""
    span: tuple[float, float] | None = None
    """The first and last decile of numbers, or of the lengths of texts."""
    ordered: float = 0
    """The share of neighbouring rows that follow the commoner direction."""
    latest: str = ""
    """The last date."""
    written: Shares = {}
    """The forms in which the page writes it."""
    marks: list[str] = []
    rule: str = ""


class StageProfile(Model):
    records: int = 0
    pages: int = 0
    page_size: int = 0
    """The usual number of records on a page that is not the last."""
    places: list[str] = []
    outside: float = 0
    """On a page, the texts and links outside the records that have the form of a field."""
    filtered: dict[str, FieldProfile] = {}
    """The fields that its filters test, in all its records: those that were dropped too."""
    kept: int = 0
    second_page: str | None = None
    children: int = 0
    """Where `records` counts parents, how many rows they gave."""
    tags: dict[str, list[str]] = {}
    """For each field whose yes is a tag's word, the words of all such tags."""
    flags: dict[str, float] = {}
    """For each field that is yes or negative wherever some element is present, the share of records that have that."""


class Waiver(Model):
    """A finding that a person accepted as the new normal."""

    rule: str
    field: str | None
    share: float
    page: str | None = None
    """For a run that stopped short, where it did."""


class Profile(Model):
    description: str
    day: str
    version: int
    fields: dict[str, FieldProfile]
    stages: list[StageProfile]
    lesser: dict[str, float]
    """For two columns of numbers or dates, `A<B`: the share of unequal pairs in which A is the lesser."""
    known: dict[str, Row]
    unlinked: float
    """The share of rows that had no link to a later stage."""
    waivers: list[Waiver] = []

    def without(self, names: set[str]) -> Profile:
        fields = {name: each for name, each in self.fields.items() if name not in names}
        known = {key: {name: row.get(name) for name in fields} for key, row in self.known.items()}
        stages = [
            stage.model_copy(update={"filtered": {k: v for k, v in stage.filtered.items() if k not in names}})
            for stage in self.stages
        ]
        return self.model_copy(update={"fields": fields, "known": known, "stages": stages})


def stored_profile(run: Run, source: str | None) -> dict[str, Any]:
    """A run of a task with several sources has a profile for each."""
    profile: Any = run.profile or {}
    return dict(profile.get("sources", {}).get(source, {}) if source else profile)


def to_store(profiles: dict[str | None, Profile]) -> Any:
    dumped = {name: profile.model_dump(mode="json") for name, profile in profiles.items()}
    return dumped.get(None) or {"sources": dumped}


def digest(text: str) -> str:
    return blake2b(text.encode(), digest_size=6).hexdigest()


def remembered(value: Value) -> Value:
    return text_of_value(value)[:_KNOWN_LENGTH] if isinstance(value, str | list) else value


def describe(config: Config, tally: Tally, fetched: list[StagePages], inspector: Inspector) -> dict[str, Any]:
    """The parts of a profile that come from the rows and pages."""
    fields = {
        name: profile_of([row.values.get(name) for row in tally.sample.items], each.column.kind).model_copy(
            update={"seen": each.seen, "filled": each.filled}
        )
        for name, each in tally.columns.items()
    }
    stages = []
    for index, (stage, counts) in enumerate(zip(config.stages, fetched, strict=True)):
        if isinstance(stage, InteractiveStage):
            stages.append(StageProfile())
            continue
        specimens = spread(list(inspector.specimens(index)), _SPECIMENS)
        for name in (name for name, each in tally.columns.items() if each.stage == index):
            fields[name] = fields[name].model_copy(update=_on_the_page(name, specimens))
        stages.append(_stage(stage, counts, specimens, [count_outside(page) for page in inspector.pages(index)]))
    rows = spread(tally.sample.items, _KNOWN_ROWS)
    known = {digest(row.key): {name: remembered(row.values.get(name)) for name in fields} for row in rows}
    return {
        "unlinked": tally.unlinked.count / max(tally.rows, 1),
        "fields": fields,
        "stages": stages,
        "known": known,
        "lesser": _lesser(config, tally.sample.items),
    }


def profile_of(found: list[Value], kind: Kind) -> FieldProfile:
    values = [value for value in found if value is not None]
    texts = list(map(text_of_value, spread(values, 500)))
    counts = Counter(text[:_KNOWN_LENGTH] for text in texts)
    numbers = [float(value) for value in values if isinstance(value, int | float)]
    measures = numbers if kind == "number" else [float(len(text)) for text in texts]
    days = list(map(text_of_value, values)) if kind == "date" else []
    return FieldProfile(
        seen=len(found),
        filled=len(values),
        distinct=len(counts),
        sampled=len(texts),
        forms=shares(str(each.is_integer()) for each in numbers) or shares(map(form_of, texts)),
        sizes=_sizes(measures),
        words={} if kind in ("date", "number") else shares(chain.from_iterable(map(words_of, texts))),
        choices=_choices(counts),
        span=_span(measures),
        ordered=orderliness(days),
        latest=max(spread(days, 500), default="")[:10],
    )


def _sizes(measures: list[float]) -> Shares:
    return shares(str(round(2 * math.log(abs(each) + 1))) for each in measures if math.isfinite(each))


def _span(measures: list[float]) -> tuple[float, float] | None:
    if len(measures) < 2:
        return None
    deciles = quantiles(measures, n=10, method="inclusive")
    return deciles[0], deciles[-1]


def _choices(counts: Counter[str]) -> list[str]:
    """A value that was seen only once says that others are still to come."""
    is_closed = len(counts) <= 30 and sum(count == 1 for count in counts.values()) <= counts.total() / 10
    return sorted(counts) if is_closed else []


def orderliness(days: list[str]) -> float:
    rises = [after > before for before, after in pairwise(days) if after != before]
    return max(sum(rises), len(rises) - sum(rises)) / len(rises) if rises else 0


def _on_the_page(name: str, specimens: list[Specimen]) -> dict[str, object]:
    filled = [specimen for specimen in specimens if specimen.reading(name).value is not None]
    if not filled:
        return {}
    rule = filled[0].stage.fields[name]
    marks = (
        [found.own for each in filled if (found := marks_of(rule.source, each.record, each.texts))]
        if rule.scope == "record"
        else []
    )
    counts = Counter(mark for own in marks for mark in own)
    return {
        "written": shares(written_form(specimen, name) for specimen in filled),
        "marks": sorted(mark for mark, count in counts.items() if count >= max(_USUAL * len(marks), 2)),
        "rule": digest(rule.model_dump_json()),
    }


def _stage(stage: ReadingStage, counts: StagePages, specimens: list[Specimen], outside: list[int]) -> StageProfile:
    places = Counter(piece.place for specimen in specimens for piece in specimen.texts)
    return StageProfile(
        records=counts.records,
        pages=counts.read.count - counts.empty.count,
        page_size=next(iter(counts.sizes.most_common(1)), (0, 0))[0],
        places=[place for place, _ in places.most_common(_MOST_PLACES)],
        outside=sum(outside) / len(outside) if outside else 0,
        filtered=_filtered(stage, specimens),
        kept=counts.kept,
        second_page=counts.second_page,
        children=counts.kept if getattr(getattr(stage, "records", None), "children", None) else 0,
        tags=_tags_by_field(stage, specimens),
        flags={
            name: sum(_is_flagged(each, name) for each in specimens) / len(specimens)
            for name, rule in stage.fields.items()
            if specimens and (rule.source.op == "exists" or (rule.sign and not rule.sign.positive))
        },
    )


def _filtered(stage: ReadingStage, specimens: list[Specimen]) -> dict[str, FieldProfile]:
    kinds = {each.field: TESTED_KINDS.get(each.op, "text") for each in stage.keep if each.field in stage.fields}
    return {name: profile_of([each.reading(name).value for each in specimens], kind) for name, kind in kinds.items()}


def _tags_by_field(stage: ReadingStage, specimens: list[Specimen]) -> dict[str, list[str]]:
    sources = ((name, rule.source) for name, rule in stage.fields.items())
    return {name: _tags(each.selector, specimens) for name, each in sources if each.op == "exists" and each.text}


def _tags(selector: str, specimens: list[Specimen]) -> list[str]:
    found = (tag for each in specimens for tag in select(each.record.element, selector))
    return sorted({text_of(tag)[:_KNOWN_LENGTH] for tag in found})[:_MOST_PLACES]


def _is_flagged(specimen: Specimen, name: str) -> bool:
    reading = specimen.reading(name)
    return reading.raw == str(True) or (isinstance(reading.value, int | float) and reading.value < 0)


def _lesser(config: Config, rows: list[StagedRow]) -> dict[str, float]:
    found = {}
    ordinal = [column for column in config.columns if column.kind in ("number", "date")][:12]
    for first, second in combinations(ordinal, 2):
        pairs = [(row.values.get(first.name), row.values.get(second.name)) for row in spread(rows, _KNOWN_ROWS)]
        less = [a < b for a, b in pairs if isinstance(a, str) and isinstance(b, str) and a != b]
        less += [a < b for a, b in pairs if isinstance(a, int | float) and isinstance(b, int | float) and a != b]
        if len(less) >= 5:
            found[f"{first.name}<{second.name}"] = sum(less) / len(less)
    return found
