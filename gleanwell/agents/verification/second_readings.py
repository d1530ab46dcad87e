"""Second readings agree: where the site gives a number or a date twice, the row has what both say."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from gleanwell.agents.candidates.data import leaves
from gleanwell.agents.verification.sample import Sample, SampledRow
from gleanwell.agents.verification.waivers import waiver
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.schemas.base import Value
from gleanwell.schemas.config import Column
from gleanwell.schemas.questions import Objection, Option
from gleanwell.schemas.rules import Cell, Css, Labelled, LinkedData, Rule, Source

# A column of such a name is the same thing as such a schema.org property.
_TWINS = (
    (re.compile(r"(?:(?:current|selling|sale|item|product)_)?price"), re.compile(r"offers(?:\[\])?\.price")),
    (re.compile(r"(?!.*(?:last|updat|modif)).*publi(?:sh|cation).*"), re.compile("datePublished")),
)
# An unnamed reading is the same thing if it agrees in this share of at least so many rows.
_MOSTLY, _ENOUGH_ROWS = 0.6, 4
_ROWS = 12


def disagreements(sample: Sample) -> Iterator[Objection]:
    columns = [each for each in sample.config.columns if each.kind in ("number", "date")]
    for column in (each for each in columns if each.name not in sample.shown):
        rows = [row for row in sample.rows[:_ROWS] if row.values.get(column.name) is not None]
        pairs = defaultdict[tuple[str, bool], list[tuple[SampledRow, Value]]](list)
        for row in rows:
            for place, is_twin, value in _other_readings(column, row, sample):
                pairs[place, is_twin].append((row, value))
        if objection := _objection(column.name, pairs):
            yield objection


def _objection(name: str, pairs: dict[tuple[str, bool], list[tuple[SampledRow, Value]]]) -> Objection | None:
    """None where any second reading bears out every row: the others are then different things."""
    differing = {key: [(row, v) for row, v in each if not _agree(row.values[name], v)] for key, each in pairs.items()}
    most = max(map(len, pairs.values()), default=0)
    if any(not differing[key] and len(each) == most for key, each in pairs.items()):
        return None
    for (place, is_twin), odd in differing.items():
        count = len(pairs[place, is_twin])
        if odd and (is_twin or (count >= _ENOUGH_ROWS and 1 - len(odd) / count >= _MOSTLY)):
            (row, other), ours = odd[0], odd[0][0].values[name]
            text = f"`{name}` is read as {ours} at {row.values.get('_url')}, but {place} gives {other}."
            rest = {key: value for key, value in row.values.items() if key[0] != "_" and len(str(value)) < 200}
            options = [
                Option(label=f"{ours} is right", hint=waiver(f"the site gives {name} in two ways")),
                Option(label=f"{other} is right", examples=[rest | {name: other}]),
            ]
            return Objection(check="second_reading", field=name, text=text, options=options)
    return None


def _agree(ours: Value, other: Value) -> bool:
    """A moment in another time zone can be a day off, and a page may round what its data gives exactly."""
    if isinstance(ours, str) and isinstance(other, str):
        return abs((date.fromisoformat(ours[:10]) - date.fromisoformat(other[:10])).days) <= 1
    if isinstance(ours, int | float) and isinstance(other, int | float):
        return round(other, len(str(ours).partition(".")[2])) == ours
    return False


def _other_readings(column: Column, row: SampledRow, sample: Sample) -> Iterator[tuple[str, bool, Value]]:
    """Where each stands, whether it is named as the column is, and its value."""
    for own, rule in sample.rules[column.name]:
        for stage, record in row.records.items() if own in row.records else ():
            if record.page.format != "html":
                continue
            if record.node is None and record.data is None and not isinstance(rule.source, LinkedData):
                yield from _in_linked_data(column, record)
            for source in _same_places(rule.source, column) if stage != own else ():
                value = read(Rule(source=source, steps=rule.steps[-1:]), record).value
                where = "the row's own page" if stage > own else "the list"
                if value is not None and isinstance(value, str) == (column.kind == "date"):
                    yield f"{where}, by its {source.op},", isinstance(source, Labelled), value


def _same_places(source: Source, column: Column) -> list[Source]:
    """On another stage's page, a value of the same label, or of the same class."""
    label = source.header if isinstance(source, Cell) else source.label if isinstance(source, Labelled) else None
    places: list[Source] = [Labelled(label=label or column.name.replace("_", " "))]
    if isinstance(source, Css) and (marked := re.search(r"\.[\w-]+$", source.selector)):
        places.append(Css(selector=marked[0], attribute=source.attribute))
    return places


def _in_linked_data(column: Column, record: Record) -> Iterator[tuple[str, bool, Value]]:
    for kind, item in record.page.linked_data.items():
        for path, _, seen in leaves(item):
            is_twin = any(name.fullmatch(column.name) and known.fullmatch(path) for name, known in _TWINS)
            with suppress(ValueError):
                value = date.fromisoformat(seen[:10]).isoformat() if column.kind == "date" else float(seen)
                if value:
                    yield f"the page's own data ({kind}.{path})", is_twin, value
