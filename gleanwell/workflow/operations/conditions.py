"""Reads an alert's condition, such as "price fell below 20", as a test of a change."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from gleanwell.schemas.base import Kind
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.sinks import PREVIOUS

Change = Mapping[str, Any]
Test = Callable[[Change], bool]

_ADVICE = (
    "Write `new`, `changed` or `removed`, or a column followed by `changed`, `fell`, `rose`, `fell below 20`, "
    '`rose above 20`, `fell by 10%`, `below 20`, `above 20`, `is "TEXT"` or `contains "TEXT"`. Join them with `and`.'
)
_SYNONYMS = {
    **dict.fromkeys(("falls", "drops", "dropped"), "fell"),
    **dict.fromkeys(("<", "under"), "below"),
    **dict.fromkeys((">", "over"), "above"),
    "rises": "rose",
    "changes": "changed",
    "=": "is",
}
_AND = re.compile(r'\s+and\s+(?=(?:[^"]*"[^"]*")*[^"]*$)', re.IGNORECASE)
_NUMBER = r"-?\d+(?:\.\d+)?"
_MOVE = re.compile(rf"(?:is )?(fell|rose)? ?(?:(below|above|by) ({_NUMBER}) ?(%)?)?")
_QUOTED = re.compile(r""""([^"]+)"|'([^']+)'""")
_MORE_THAN_A_TEXT = re.compile(r'^(not|no longer|below|above|under|over|empty|blank)\b|\sor\s|"', re.IGNORECASE)
_STRAIGHT_QUOTES = str.maketrans("“”„", '"""')
_DAY_LENGTH = 10


def parse_condition(text: str, columns: Mapping[str, Kind]) -> Test:
    """A state such as `below 20` holds for a row that is new or has just entered it, so that it is told once."""
    parts = [_part(part.strip(), columns) for part in _AND.split(text.translate(_STRAIGHT_QUOTES).strip())]
    events, states = ([test for test, is_event in parts if is_event == wanted] for wanted in (True, False))

    def holds(change: Change) -> bool:
        if not all(test(change) for test in (*events, *states)):
            return False
        if events or change["_change"] != "changed":
            return bool(events) or change["_change"] == "new"
        return not all(test({**change, **change[PREVIOUS]}) for test in states)

    return holds


def _part(text: str, columns: Mapping[str, Kind]) -> tuple[Test, bool]:
    """A test, and whether it is of an event rather than of a state."""
    if (what := text.lower().removesuffix(" rows")) in ("new", "changed", "removed"):
        return lambda change: change["_change"] == what, True
    for column in sorted(columns, key=len, reverse=True):
        name = "[ _]".join(map(re.escape, re.split("[ _]", column)))
        if found := re.fullmatch(rf"{name}(?:\s+|(?=[<>=]))([<>=]|\S+)\s*(.*)", text, re.IGNORECASE | re.DOTALL):
            return _of_column(column, columns[column], _SYNONYMS.get(found[1].lower(), found[1].lower()), found[2])
    raise UsageError(f"`{text}` does not start with one of the columns {', '.join(columns)}.", _ADVICE)


def _of_column(column: str, kind: Kind, verb: str, rest: str) -> tuple[Test, bool]:
    words = " ".join([verb, *(_SYNONYMS.get(word, word) for word in rest.lower().split())])
    if words == "changed":
        return lambda change: column in change.get(PREVIOUS, ()), True
    if kind == "number" and (found := _of_number(column, words)):
        return found
    wanted = _text_in(rest)
    if wanted and verb == "contains":
        return lambda change: any(wanted in text for text in _texts(change.get(column))), False
    if wanted and verb == "is" and (value := _as_stored(wanted, kind)):
        return lambda change: value in _texts(change.get(column), _DAY_LENGTH if kind == "date" else None), False
    raise UsageError(f"`{verb} {rest}".strip() + f"` cannot be asked of the {kind} column `{column}`.", _ADVICE)


def _of_number(column: str, words: str) -> tuple[Test, bool] | None:
    if equal := re.fullmatch(rf'is "?({_NUMBER})"?', words):
        return lambda change: change.get(column) == float(equal[1]), False
    if not (move := _MOVE.fullmatch(words)):
        return None
    way, relation, amount, percent = move.groups()
    if (way, relation) in (("fell", "above"), ("rose", "below"), (None, "by")) or (percent and relation != "by"):
        return None
    return _movement(column, way, relation, float(amount or 0), bool(percent)), bool(way)


def _text_in(rest: str) -> str | None:
    """None where it seems to be more than one text, as in `is not low`. Taken literally, that would never hold."""
    if quoted := _QUOTED.fullmatch(rest):
        return next(filter(None, quoted.groups())).casefold()
    return None if _MORE_THAN_A_TEXT.search(rest) else rest.casefold()


def _as_stored(wanted: str, kind: Kind) -> str | None:
    """None where no value of that kind can be this text."""
    if kind == "boolean":
        return {"yes": "true", "true": "true", "no": "false", "false": "false"}.get(wanted)
    is_day = re.fullmatch(r"\d{4}-\d\d-\d\d", wanted)
    return None if kind == "number" or (kind == "date" and not is_day) else wanted


def _movement(column: str, way: str | None, relation: str | None, amount: float, percent: bool) -> Test:
    sign = -1 if way == "fell" or relation == "below" else 1

    def holds(change: Change) -> bool:
        now, before = change.get(column), change.get(PREVIOUS, {}).get(column)
        if not isinstance(now, int | float):
            return False
        if way is None:
            return sign * now > sign * amount
        if not isinstance(before, int | float) or sign * now <= sign * before:
            return False
        if relation == "by":
            return round(abs(now - before), 9) >= round(abs(before) * amount / 100 if percent else amount, 9)
        return relation is None or sign * before <= sign * amount < sign * now

    return holds


def _texts(value: object, length: int | None = None) -> list[str]:
    members = value if isinstance(value, list) else [value]
    return [str(each).casefold()[:length] for each in members if each is not None]
