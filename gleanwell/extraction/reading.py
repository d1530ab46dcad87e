"""A rule and a record → a value. Bad data is a problem in the reading, not an exception."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import quote, unquote

from gleanwell.extraction.cues import cue
from gleanwell.extraction.dates import mentions, read_date, with_year
from gleanwell.extraction.numbers import Contradiction, read_number
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import parse_html
from gleanwell.extraction.prices import contradiction
from gleanwell.extraction.records import Record, in_scope
from gleanwell.extraction.selecting import REGEX_SECONDS, compile_regex, too_slow
from gleanwell.extraction.sources import look
from gleanwell.extraction.text import fold, lines_of, one_line
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import (
    Cell,
    Css,
    FileName,
    Join,
    Labelled,
    Map,
    Match,
    PluginCall,
    Rule,
    Sign,
    Split,
    Step,
    StripMarkup,
    ToDate,
    ToNumber,
    ToUrl,
    WithYear,
    XPath,
)

_BULLETS = "•·▪●◦‣ "
# Of one column. It holds every day of thirty years.
_REMEMBERED_CELLS = 12_000
_INLINE_SOURCES = frozenset([Css, XPath, Cell, Labelled])


class Reading(NamedTuple):
    value: Value = None
    raw: str | None = None
    """What the source gave."""
    problem: str | None = None
    """Why a step could not read what was there."""
    contradicts: bool = False
    """The problem is no slip of the source's: the currency or unit has changed, or the price no longer holds."""


def read(rule: Rule, record: Record) -> Reading:
    own, record = record, in_scope(rule, record)
    reading = normalise(rule, look(rule.source, record), record.page)
    step = rule.steps[-1] if rule.steps else None
    if type(step) is ToNumber and (step.currencies or step.faults) and isinstance(reading.value, int | float):
        if problem := contradiction(rule.source, step, reading.raw or "", reading.value, record):
            return Reading(None, reading.raw, problem, contradicts=True)
    elif reading.value is None and rule.otherwise and not reading.contradicts:
        other = read(rule.otherwise, own)
        return other if other.value is not None or other.contradicts or reading.raw is None else reading
    return _signed(reading, rule.sign, record) if rule.sign else reading


def column_reader(rule: Rule) -> Callable[[Record], Reading]:
    """`read`, for all the records of one file. A cell's reading depends on nothing else, so each is worked out once."""
    if not isinstance(rule.source, Cell) or rule.scope != "record" or rule.sign or rule.otherwise:
        return partial(read, rule)
    header = fold(rule.source.header)
    known: dict[str, Reading] = {}

    def read_cell(record: Record) -> Reading:
        try:
            cell = None if record.cells is None else record.cells[header]
        except KeyError:
            cell = None
        if not isinstance(cell, str):
            return read(rule, record)
        if cell in known:
            return known[cell]
        reading = read(rule, record) if rule.steps or not cell.strip() else _as_text(cell)
        if len(known) < _REMEMBERED_CELLS:
            known[cell] = reading
        return reading

    return read_cell


def _as_text(cell: str) -> Reading:
    return Reading(one_line(cell) or None, cell.strip())


def _signed(reading: Reading, sign: Sign, record: Record) -> Reading:
    marker = str(look(sign.source, record) or "")
    if not isinstance(reading.value, int | float) or fold(marker) in map(fold, sign.positive or [""]):
        return reading
    if fold(marker) in map(fold, sign.negative):
        return Reading(-abs(reading.value), reading.raw)
    problem = f"the config does not list the marker “{marker[:40]}”" if marker else "the config's marker is missing"
    return Reading(None, reading.raw, problem, contradicts=True)


def _mapped(step: Map, text: str) -> Value:
    wanted = fold(text)
    for word, value in step.values.items():
        if fold(word) == wanted:
            return value
    if step.others == "block":
        raise Contradiction(f"the config does not list “{one_line(text)[:40]}” in its map")
    return text if step.others == "keep" else None


def normalise(rule: Rule, value: Value, page: Page) -> Reading:
    """Take what the rule's source gave through its steps."""
    if value is None or value in ("", []):
        return Reading()
    raw = "\n".join(value) if isinstance(value, list) else str(value)
    try:
        for step in rule.steps:
            value = _apply(step, value, page)
            if value is None or value in ("", []):
                return Reading(None, raw)
    except ValueError as error:
        return Reading(None, raw, str(error), isinstance(error, Contradiction))
    if isinstance(value, list):
        return Reading([one_line(member).lstrip(_BULLETS) or member for member in value], raw)
    is_inline = isinstance(value, str) and type(rule.source) in _INLINE_SOURCES
    if is_inline and not (rule.steps and any(type(step) in (Join, StripMarkup) for step in rule.steps)):
        value = one_line(str(value)) or None
    return Reading(value, raw)


def _apply(step: Step, value: Value, page: Page) -> Value:
    # Asking a model's class about an instance of another is slow, so the usual case goes first.
    if isinstance(value, str) and (type(step) is ToNumber or type(step) is ToDate):
        return _converted(step, value, page)
    if isinstance(step, PluginCall):
        from gleanwell.schemas.plugins import load

        result: Value = load("normalisers", step)(value)
        return result
    if isinstance(step, Join):
        return step.separator.join(value) if isinstance(value, list) else str(value)
    if isinstance(step, WithYear):
        return _dated(value, page)
    if isinstance(value, list):
        return _flattened([_apply(step, member, page) for member in value])
    if isinstance(step, ToNumber) and isinstance(value, int | float) and not isinstance(value, bool):
        return value
    return _apply_to_text(step, str(int(value) if isinstance(value, float) and value.is_integer() else value), page)


def _dated(value: Value, page: Page) -> Value:
    """The last of the texts, with the year of the first if it has none of its own."""
    if not isinstance(value, list) or len(value) < 2:
        return None
    return value[-1] if next(mentions(value[-1], page.now), None) else with_year(value[0], value[-1])


def _flattened(results: list[Value]) -> list[str]:
    return [str(m) for result in results if result for m in (result if isinstance(result, list) else [result])]


def _apply_to_text(
    step: Match | Map | Split | StripMarkup | FileName | ToDate | ToNumber | ToUrl, text: str, page: Page
) -> Value:
    match step:
        case Match() | Split():
            return _by_pattern(step, text)
        case Map():
            return _mapped(step, text)
        case StripMarkup():
            return "\n\n".join(lines_of(parse_html(f"<div>{text}</div>")))
        case FileName():
            return unquote(text.partition("#")[0].partition("?")[0].rstrip("/").rpartition("/")[2])
        case ToUrl():
            return page.absolute(step.template.replace("{value}", quote(text, safe="")) if step.template else text)
        case ToDate() | ToNumber():
            return _converted(step, text, page)


def _converted(step: ToDate | ToNumber, text: str, page: Page) -> Value:
    if cue("blank").fullmatch(text):
        return None
    if step.op == "date":
        return read_date(one_line(text), step, page.now, page.language)
    return read_number(one_line(text), step, page.language)


def _by_pattern(step: Match | Split, text: str) -> Value:
    pattern = compile_regex(step.pattern)
    try:
        if isinstance(step, Split):
            return [part.strip() for part in pattern.split(text, timeout=REGEX_SECONDS) if part and part.strip()]
        found = pattern.search(text, timeout=REGEX_SECONDS)
    except TimeoutError:
        raise too_slow(step.pattern) from None
    return (found[1 if pattern.groups else 0] or "").strip() if found else None
