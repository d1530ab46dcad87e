"""The words around a condition may change it: "skip those over £500", "under £5 or from 2020", "the top 3 of each"."""

import re
from datetime import timedelta

from gleanwell.agents.drivers.builtin.words.field_list import GAP
from gleanwell.agents.drivers.builtin.words.patterns import grammar, groups
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import Compare, DateRange, Filter, HasText

_DATES = frozenset({"dates", "dates of the subject", "recent", "period"})
_CONDITIONS = _DATES | {"text", "threshold"}
_LIMITS = frozenset({"rows", "pages", "one page"})
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
# In "posts without comments since 2020", the dates are those of the rows to keep.
_OWN_CONDITION = re.compile(r"(?i)(?:without|not?) (?!including|th(?:e|ose)\b|any|ones)\w")
_TWO_YEARS = re.compile(r"(?i)(?<!between )\b(\d{4}) (?:and|or) (\d{4})\b")
_DAY = timedelta(1)


class Inexpressible(Refusal):
    def __init__(self, words: str) -> None:
        super().__init__(
            f"“{words}” says which rows to leave out, and no condition keeps just the others.",
            "Say which rows you want, as in “since 2022” or “under £500”.",
        )
        self.words = words


def leaving_out(role: str, text: str, start: int, end: int) -> tuple[int, int] | None:
    """Where the phrase stands together with the words that rule it out, if any do."""
    if role not in _CONDITIONS | _LIMITS | {"section"}:
        return None
    if before := grammar("leaves_out").search(text, 0, start):
        is_of_other_rows = role in _LIMITS and groups(before).get("rows", "") not in ("", "the")
        is_of_other_rows = is_of_other_rows or (role in _DATES and bool(_OWN_CONDITION.match(before[0])))
        return None if is_of_other_rows else (before.start(), end)
    after = grammar("left_out").match(text, end) if role in _CONDITIONS else None
    return (start, after.end()) if after else None


def opposite(conditions: list[Filter], words: str, following: str) -> Filter:
    """The condition that keeps just the other rows. `following` is the text after the words."""
    is_twice_denied = re.match(r"(?i)(?:do not|don.t|never) (?:skip|ignore|leave|drop|exclude|omit)", words)
    is_plain = len(conditions) == 1 and not is_twice_denied and not grammar("second_condition").match(following)
    match conditions[0] if is_plain else None:
        case HasText() as each:
            return each.model_copy(update={"negate": not each.negate})
        case Compare() as each:
            return each.model_copy(update={"relation": _OPPOSITES[each.relation]})
        case DateRange(since=None, until=until, field=field) if until:
            return DateRange(field=field, since=until + _DAY)
        case DateRange(since=since, until=None, field=field) if since:
            return DateRange(field=field, until=since - _DAY)
    raise Inexpressible(words.strip())


def altering(role: str, text: str, start: int, end: int) -> str | None:
    """The phrase with the words beside it, where together they ask for what no condition or limit can hold."""
    if role == "rows":
        after = grammar("per_group").match(text, end)
        return after and text[start : after.end()]
    if role not in _CONDITIONS:
        return None
    before, after = grammar("alters_next").search(text, 0, start), grammar("alternative").match(text, end)
    years = _TWO_YEARS.search(text, start, end)
    if before or after or (years and abs(int(years[1]) - int(years[2])) > 1):
        return text[before.start() if before else start : after.end() if after else end].strip(f"{GAP} ,")
    return None
