"""Adds to a stage what its pages settle: the step that parses each field's kind, and the count that the site states."""

import re
from collections.abc import Mapping
from dataclasses import replace

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.totals import total_rule
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.quoting import as_written, quoted
from gleanwell.agents.tools.trying import Tried
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records_of
from gleanwell.extraction.steps import date_steps, number_steps
from gleanwell.schemas.base import Value
from gleanwell.schemas.config import Pager
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.filters import Compare, DateRange
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Cell, FileRecords, Join, Rule, Step, StripMarkup, TableRecords, ToUrl

_MARKUP = re.compile(r"</(?:p|a|div|span|b|i|em|strong|li|h\d)>|<br\s*/?>|&(?:amp|nbsp|quot|#x?\w+);", re.IGNORECASE)


class Ambiguous(UsageError):
    """A column's digits can be read in several ways, such as day-first and month-first."""

    def __init__(self, column: str, texts: list[str], steps: list[Step]) -> None:
        super().__init__(
            f"The texts of `{column}`, such as {quoted(texts[:3], 80)}, can be read by any of these steps: "
            f"{', '.join(map(as_written, steps))}.",
            "Give the right step if the site settles it, and ask the user if it does not.",
        )
        self.column, self.steps = column, steps


def completed(tried: Tried, wanted: Mapping[str, Wanted], probe: Probe, with_total: bool) -> Tried:
    stage, records = tried.stage, tried.records
    if not records:
        return tried
    asked = _implied_kinds(tried) | {name: each for name, each in wanted.items() if each.kind}
    fields = {name: parsed(r, asked[name], records) if name in asked else r for name, r in stage.fields.items()}
    changes: dict[str, object] = {"fields": fields}
    if isinstance(rule := getattr(stage, "records", None), TableRecords | FileRecords):
        changes["records"] = _with_headers_in_use(rule, fields, tried)
    if isinstance(stage, Pager) and with_total and stage.pages is None and len(tried.pages) == 1:
        whole = RecordSet(stage.records, records_of(list(tried.pages.values()), stage.records), [])
        changes["total"] = total_rule(whole, paged=stage.paginator is not None)
    return replace(tried, stage=stage.model_copy(update=changes))


def _implied_kinds(tried: Tried) -> dict[str, Wanted]:
    """A field that is compared as a date or a number is one, and the field that is followed is a link."""
    stage = tried.stage
    kinds = {each.field: "date" for each in stage.keep if isinstance(each, DateRange)}
    kinds |= {each.field: "number" for each in stage.keep if isinstance(each, Compare)}
    kinds |= {stage.follow: "url"} if stage.follow else {}
    return {name: Wanted(name=name, words=name, kind=kind) for name, kind in kinds.items()}


def parsed(rule: Rule, wanted: Wanted, records: list[Record]) -> Rule:
    own = rule.model_copy(update={"otherwise": None})
    values = [read(own, record).value for record in records]
    if wanted.kind == "list" and not any(isinstance(value, list) for value in values) and hasattr(own.source, "many"):
        own = own.model_copy(update={"source": own.source.model_copy(update={"many": True})})
    if not any(step.op in ("date", "number", "url") for step in own.steps):
        own = own.model_copy(update={"steps": [*own.steps, *_steps(wanted, values, records[0])]})
    rest = [record for record, value in zip(records, values, strict=True) if value is None] or records
    return own.or_else(parsed(rule.otherwise, wanted, rest)) if rule.otherwise else own


def _steps(wanted: Wanted, values: list[Value], record: Record) -> list[Step]:
    texts = [" ".join(value) if isinstance(value, list) else str(value) for value in values if value is not None]
    are_lists = any(isinstance(value, list) for value in values)
    if wanted.kind == "url":
        return [ToUrl()]
    if wanted.kind in ("date", "number"):
        return [*[Join(separator=" ")] * are_lists, *_only_reading(wanted, texts, record)]
    steps: list[Step] = [StripMarkup()] if any(map(_MARKUP.search, texts)) else []
    # A postcode that JSON gives as a number is a text all the same.
    are_numbers = wanted.kind == "text" and any(isinstance(value, int | float) for value in values)
    if (are_lists and wanted.kind != "list") or are_numbers:
        steps.append(Join(separator="\n\n" if wanted.kind == "long_text" else ", "))
    return steps


def _only_reading(wanted: Wanted, texts: list[str], record: Record) -> list[Step]:
    page = record.page
    found: list[Step] = [
        *(
            date_steps(texts, page.now, language=page.language)
            if wanted.kind == "date"
            else number_steps(texts, wanted.unit, page.language)
        )
    ]
    if len(found) > 1:
        raise Ambiguous(wanted.name, texts, found)
    if texts and not found:
        raise UsageError(
            f"The texts of `{wanted.name}`, such as {quoted(texts[:3], 160)}, cannot be read as a {wanted.kind}.",
            "Cut the value out with a match step, or take another source.",
        )
    return found


def _with_headers_in_use(rule: TableRecords | FileRecords, fields: dict[str, Rule], tried: Tried) -> object:
    """Only the columns that are read, so that the others may change, unless they tell this table from another."""
    used = dict.fromkeys(each.source.header for each in fields.values() if isinstance(each.source, Cell))
    loose = rule.model_copy(update={"headers": [header for header in used if header in rule.headers]})
    pages = list(tried.pages.values())
    return loose if loose.headers and len(records_of(pages, loose)) == len(records_of(pages, rule)) else rule
