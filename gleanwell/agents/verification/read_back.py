"""A model, in a fresh conversation, reads the sample's rows and their surroundings back against the description.

Two wrong values are planted among the rows. A model that misses one vouches for nothing, so a weak one gives refusals.
"""

import random
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from gleanwell.agents.drivers.model.client import Client
from gleanwell.agents.drivers.model.conversation import Conversation
from gleanwell.agents.drivers.model.views import with_few_addresses
from gleanwell.agents.requirement.addresses import without_urls
from gleanwell.agents.tools.page_text import embedded_data, page_lines, record_text
from gleanwell.agents.tools.quoting import as_written, quoted, shortened
from gleanwell.agents.tools.rendering import render
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.agents.verification.sample import Sample, SampledRow
from gleanwell.agents.verification.waivers import waiver, without_waivers
from gleanwell.extraction.records import Record
from gleanwell.schemas.base import Kind, Model, Value
from gleanwell.schemas.questions import Objection, Option

_LEFT_OUT, _PLANTED = 3, 2
_PAGE_BYTES, _EMBEDDED_BYTES, _LIST_BYTES = 2800, 700, 700
_NONSENSE: dict[Kind, tuple[Value, Value]] = {
    "text": ("Accept all cookies", "Skip to main content"),
    "long_text": ("Please enable JavaScript to go on.", "All rights reserved."),
    "date": ("1902-02-03", "2093-11-27"),
    "number": (-987654.3, 86400017),
    "url": ("https://example.invalid/privacy", "https://example.invalid/login"),
    "list": (["Log in", "Register"], ["Privacy", "Terms of use"]),
    "boolean": ("Log in", "Privacy"),
}


class WrongValue(Model):
    number: int
    why: str


class Verdict(Model):
    wrong_values: list[WrongValue]
    wrong_rows: str | None = None
    harmless_doubts: list[int] = []


@dataclass(frozen=True)
class _Cell:
    row: int
    column: str
    value: Value
    is_planted: bool = False


def read_back(client: Client, sample: Sample, doubts: list[Objection]) -> list[Objection]:
    rows = _telling_rows(sample)
    cells = dict(enumerate(_cells(sample, rows), 1))
    prompt = render(
        "read_back",
        description=with_few_addresses(sample.requirement)[0],
        hints=without_waivers(sample.requirement.hints),
        stages=list(_stages(sample)),
        today=date.today(),
        count=sample.count,
        is_whole=sample.is_whole,
        left_out=_left_out(sample),
        doubts=[doubt.text for doubt in doubts],
        rows=[
            {
                "around": list(_surroundings(row, place)),
                "cells": [
                    (number, cell.column, quoted(cell.value, 300))
                    for number, cell in cells.items()
                    if cell.row == place
                ],
            }
            for place, row in enumerate(rows)
        ],
    )
    verdict = Conversation(client, "read_back", Verdict, prompt).answer()
    flagged = {each.number: each.why for each in verdict.wrong_values}
    if any(cell.is_planted and number not in flagged for number, cell in cells.items()):
        return [*doubts, _unvouched(client.model, rows[0])]
    wrong = {cells[n].column: (cells[n], why) for n, why in flagged.items() if n in cells and not cells[n].is_planted}
    return [
        *(doubt for number, doubt in enumerate(doubts, 1) if number not in verdict.harmless_doubts),
        *(_wrong_value(cell, why) for cell, why in wrong.values() if cell.column not in sample.shown),
        *([_wrong_rows(verdict.wrong_rows)] if verdict.wrong_rows else []),
    ]


def _telling_rows(sample: Sample) -> list[SampledRow]:
    """The first, the last, and the one that is least like the others, where a rule is likeliest to slip."""
    names = [column.name for column in sample.config.columns]
    forms = [[(name, _form(row.values.get(name))) for name in names] for row in sample.rows]
    counts = Counter(form for row in forms for form in row)
    inner = range(1, len(forms) - 1)
    oddest = sorted(inner, key=lambda place: -sum(1 / counts[form] for form in forms[place]))[:1]
    return [sample.rows[place] for place in sorted({0, *oddest, len(forms) - 1})] if forms else []


def _form(value: Value) -> tuple[type, int]:
    return type(value), len(str(value)).bit_length()


def _cells(sample: Sample, rows: list[SampledRow]) -> list[_Cell]:
    """The same description plants the same values, so that a prompt can be repeated."""
    columns, chance = sample.config.columns, random.Random(without_urls(sample.requirement.description))
    cells = [_Cell(place, each.name, row.values.get(each.name)) for place, row in enumerate(rows) for each in columns]
    for number in range(_PLANTED if rows else 0):
        column, place = chance.choice(columns), chance.randrange(len(rows))
        own = next(n for n, cell in enumerate(cells) if (cell.row, cell.column) == (place, column.name))
        cells.insert(own + chance.randrange(2), _Cell(place, column.name, _NONSENSE[column.kind][number], True))
    return cells


def _stages(sample: Sample) -> Iterator[str]:
    for number, stage in enumerate(sample.config.stages):
        pages = sample.pages.get(number, [])
        parts = [stage.type + (f" at {quoted(pages[0].url, 300)}" if pages else "")]
        for key in (
            "source",
            "keywords",
            "params",
            "actions",
            "variables",
            "branches",
            "paginator",
            "more",
            "pages",
            "keep",
        ):
            if value := getattr(stage, key, None):
                parts.append(f"{key} {shortened(as_written(value), 500)}")
        parts += [f"{name} from {quoted(summary_of(rule), 120)}" for name, rule in getattr(stage, "fields", {}).items()]
        if pages and getattr(stage, "records", None):
            members = {part for record in sample.records(number) for part in record.extent}
            beside = " | ".join(page_lines(pages[0], _LIST_BYTES, members))
            parts.append(f"beside the records, the page says {quoted(beside, 900)}")
        yield "; ".join(parts)


def _left_out(sample: Sample) -> list[str]:
    """Records of the last stage that has a condition, which gave no row."""
    kept = {record_text(record) for row in sample.rows for record in row.records.values() if record.node is not None}
    stages = [n for n, stage in enumerate(sample.config.stages) if getattr(stage, "keep", None)]
    if not stages or (stages[-1] < len(sample.config.stages) - 1 and not sample.is_whole):
        return []
    kept |= {record_text(row.records[stages[-1]]) for row in sample.rows if stages[-1] in row.records}
    texts = (record_text(record) for record in sample.records(stages[-1])[: len(sample.rows) + _LEFT_OUT])
    return [text for text in texts if text not in kept][:_LEFT_OUT]


def _surroundings(row: SampledRow, place: int) -> Iterator[str]:
    for record in row.records.values():
        if not _is_page(record):
            yield f"its record: {quoted(record_text(record, 600), 1900)}"
            continue
        page, share = record.page, 3 if place else 1
        yield f"its page {quoted(page.url, 300)}: {quoted(' | '.join(page_lines(page, _PAGE_BYTES // share)), 9000)}"
        if page.format == "html" and (embedded := embedded_data(page, _EMBEDDED_BYTES // (2 if place else 1))):
            yield f"embedded in it: {quoted(embedded)}"


def _is_page(record: Record) -> bool:
    return record.node is None and record.data is None and record.cells is None


def _wrong_value(cell: _Cell, why: str) -> Objection:
    shown = quoted(cell.value, 100)
    return Objection(
        check="read_back",
        field=cell.column,
        text=f"`{cell.column}` is read as {shown}, which a second reading doubts: {why[:400]}",
        options=[Option(label=f"{shown} is right", hint=waiver(f"{cell.column} is read rightly"))],
    )


def _wrong_rows(why: str) -> Objection:
    option = Option(label="They are the right rows", hint=waiver("these are the right rows"))
    return Objection(check="read_back", text=f"A second reading doubts the rows: {why[:500]}", options=[option])


def _unvouched(model: str, row: SampledRow) -> Objection:
    shown = quoted({name: value for name, value in row.values.items() if name[0] != "_"}, 80)
    return Objection(
        check="unvouched",
        text=f"{model} did not notice wrong values that were planted among the rows, so it cannot vouch for them. "
        f"The first is {shown}. A stronger model, or none, would do better.",
        options=[Option(label="This row is right", hint=waiver("the model does not vouch for the rows"))],
    )
