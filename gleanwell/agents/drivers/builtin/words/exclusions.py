"""A condition that says which rows to leave out, as in "skip those over £500", is turned round."""

import re
from datetime import timedelta

from gleanwell.agents.drivers.builtin.words.patterns import grammar, groups
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import Compare, DateRange, Filter, HasText

_CONDITIONS = frozenset({"text", "threshold", "dates", "dates of the subject", "recent", "period"})
_LIMITS = frozenset({"rows", "pages", "one page"})
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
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
