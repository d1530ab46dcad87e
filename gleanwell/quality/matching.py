"""Whether a row is the one that an example shows. People write a value as they see it, or as they want it."""

from collections import Counter
from datetime import datetime
from urllib.parse import unquote_plus

from gleanwell.extraction.dates import mentions
from gleanwell.extraction.numbers import possible_marks, read_number
from gleanwell.extraction.text import fold
from gleanwell.quality.forms import text_of_value
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.rules import ToNumber

# An example of a long text is typed or pasted loosely, so nearly all of its words are enough.
_LONG_TEXT_OVERLAP = 0.9


def shows(example: Value, value: Value, kind: Kind, now: datetime) -> bool:
    wanted, got = text_of_value(example), text_of_value(value)
    if not wanted or not got or fold(wanted) == fold(got):
        return bool(wanted) == bool(got)
    match kind:
        case "number":
            return value in _numbers(wanted)
        case "date":
            days = {str(day) for mention in mentions(wanted, now) for day in mention.readings.values()}
            return got[:10] == wanted[:10] or got[:10] in days
        case "url":
            return unquote_plus(got).endswith(unquote_plus(wanted).lstrip("."))
        case "list":
            return isinstance(value, list) and all(fold(member) in fold(wanted) for member in value)
        case "long_text":
            words = Counter(wanted.casefold().split())
            shared = (words & Counter(got.casefold().split())).total()
            return fold(wanted).rstrip(".…") in fold(got) or shared >= _LONG_TEXT_OVERLAP * words.total()
        case _:
            return wanted.endswith(("...", "…")) and fold(got).startswith(fold(wanted).rstrip("."))


def _numbers(text: str) -> list[float]:
    found: list[float] = []
    for mark in possible_marks([text]):
        try:
            found.append(read_number(text, ToNumber(decimal=mark)))
        except ValueError:
            continue
    return found
