"""Whether a row meets a filter."""

import operator
from datetime import date, timedelta

from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Row
from gleanwell.schemas.filters import Compare, DateRange, Filter, HasText, Present

_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_DAY = timedelta(1)

Window = tuple[date | None, date | None]


def holds(condition: Filter, row: Row, today: date) -> bool:
    """A missing value meets no condition, except one that rules a text out."""
    value = row.get(condition.field)
    match condition:
        case Present():
            return (value is not None and value is not False) != condition.negate
        case Compare():
            return isinstance(value, int | float) and bool(_RELATIONS[condition.relation](value, condition.value))
        case DateRange():
            since, until = window(condition, today)
            if isinstance(value, int):  # A year.
                return (since or date.min).year <= value <= (until or date.max).year
            return isinstance(value, str) and str(since or date.min) <= value[:10] <= str(until or date.max)
        case HasText():
            members = [] if value is None else value if isinstance(value, list) else [str(value)]
            compare = operator.eq if condition.whole else operator.contains
            found = any(compare(fold(member), fold(text)) for member in members for text in condition.any_of)
            return found != condition.negate


def is_relative(span: DateRange) -> bool:
    """The range moves with the day of the run."""
    return span.last_days is not None or span.next_days is not None or span.period is not None


def window(span: DateRange, today: date) -> Window:
    """The first and last day of the range, as of a day."""
    windows: list[Window] = [(span.since, span.until)]
    if span.last_days is not None:
        windows.append((today - timedelta(span.last_days), today))
    if span.next_days is not None:
        windows.append((today, today + timedelta(span.next_days)))
    if span.period:
        windows.append(_period(span.period, today))
    return (
        max((since for since, _ in windows if since), default=None),
        min((until for _, until in windows if until), default=None),
    )


def _period(name: str, today: date) -> Window:
    monday, first = today - timedelta(today.weekday()), today.replace(day=1)
    periods: dict[str, Window] = {
        "today": (today, today),
        "yesterday": (today - _DAY, today - _DAY),
        "this_week": (monday, monday + 6 * _DAY),
        "last_week": (monday - 7 * _DAY, monday - _DAY),
        "this_month": (first, (first + 31 * _DAY).replace(day=1) - _DAY),
        "last_month": ((first - _DAY).replace(day=1), first - _DAY),
        "this_year": (date(today.year, 1, 1), date(today.year, 12, 31)),
        "last_year": (date(today.year - 1, 1, 1), date(today.year - 1, 12, 31)),
        "future": (today, None),
        "past": (None, today),
    }
    return periods[name]
