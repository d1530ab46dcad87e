"""Tells whether a table gives back a value as it was written, since a column that someone else made may convert it."""

import json
from datetime import date, datetime, time
from decimal import Decimal, InvalidOperation


def is_kept(sent: object, got: object) -> bool:
    """`got` is as the database's driver gives it."""
    if sent is None or got is None:
        return sent is got
    if isinstance(sent, str):
        return sent == str(got)
    if isinstance(sent, bool):
        return sent == got or str(sent).lower() == got
    try:
        if isinstance(sent, int | float):
            return sent == got or Decimal(str(sent)) == Decimal(str(got))
        if isinstance(sent, date):
            return _is_same_time(sent, datetime.fromisoformat(str(got)))
        return bool(sent == (json.loads(got) if isinstance(got, str) else got))
    except (ValueError, InvalidOperation):
        return False


def _is_same_time(sent: date, got: datetime) -> bool:
    """Where either has no zone, the clocks must show the same."""
    moment = sent if isinstance(sent, datetime) else datetime.combine(sent, time())
    return moment == got if moment.tzinfo and got.tzinfo else moment.replace(tzinfo=None) == got.replace(tzinfo=None)
