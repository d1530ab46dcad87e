"""Numbers as people write them: money, separators, multipliers and units."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import Literal

from gleanwell.extraction.cues import amounts
from gleanwell.schemas.rules import ToNumber

Mark = Literal[".", ","]

NUMBER = re.compile(
    r"(?:\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?:[eE][-+]?\d{1,3}\b)?"
)
_WELL_FORMED = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?(?:[eE][-+]?\d+)?"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?"),
}
_MINUS = re.compile(r"(?:^|[\s(:£$€¥])[-−–][£$€¥]?$")
_BRACKETS = re.compile(r"\([£$€¥]?\s?[\d.,]+\)")
_DURATION = re.compile(r"P(?:(\d+)D)?T(?:(\d+)H)?(?:(\d+)M)?(?:(\d+)S)?")
_WORD_AFTER = re.compile(r"\s?([a-zA-Z]+|[\u4e00-\u9fff]{1,2})")
_MEASURES = ("seconds", "metres", "grams")
# Longer digit strings are identifiers, and lose digits as floats.
_MOST_DIGITS = 40


def read_number(text: str, step: ToNumber) -> int | float:
    """Raises ValueError, with the reason, where the text holds no number that the step can read."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text)
    unit = (step.unit or "").lower()
    found = list(NUMBER.finditer(text))
    if not found:
        raise ValueError("no number")
    value = _measured(text, found, step.decimal, unit)
    if value is None:
        value = _decimal(found[0][0], step.decimal) * _scale(text, found[0], unit)
    if _MINUS.search(text, 0, found[0].start()) or _BRACKETS.fullmatch(text):
        value = -value
    return int(value) if value == value.to_integral_value() else float(value)


def possible_marks(texts: Iterable[str]) -> list[Mark]:
    """The decimal marks under which every text's first number is well formed."""
    numbers = [found[0] for text in texts if (found := NUMBER.search(unicodedata.normalize("NFKC", text)))]
    marks: list[Mark] = [".", ","]
    return [mark for mark in marks if all(_WELL_FORMED[mark].fullmatch(number) for number in numbers)]


def is_unit(word: str) -> bool:
    return any(word.lower() in amounts(table) for table in _MEASURES) or _multiplier(word) != 1


def _decimal(digits: str, mark: Mark) -> Decimal:
    if len(digits) > _MOST_DIGITS or not _WELL_FORMED[mark].fullmatch(digits):
        raise ValueError(f"not a number with the decimal mark “{mark}”")
    value = Decimal(re.sub(r"[^\deE+\-" + mark + "]", "", digits).replace(",", "."))
    if value.adjusted() > _MOST_DIGITS:
        raise ValueError("too large a number")
    return value


def _word_after(text: str, number: re.Match[str]) -> str:
    found = _WORD_AFTER.match(text, number.end())
    return found[1].lower() if found else ""


@cache
def _multiplier(word: str) -> int:
    table = amounts("multipliers")
    return int(table.get(word) or (not word.isascii() and table.get(word[:1])) or 1)


def _scale(text: str, number: re.Match[str], unit: str) -> Decimal:
    """A bare number is taken to be in the unit already, as under a header that names it."""
    word = _word_after(text, number)
    if word == "m" and text[: number.start()].endswith(("£", "$", "€")):
        word = "million"
    if word == "k" and text[number.end()] == " ":
        word = ""
    return Decimal(_multiplier(word)) / _multiplier(unit) if word else Decimal(1)


def _measured(text: str, numbers: list[re.Match[str]], mark: Mark, unit: str) -> Decimal | None:
    """The amount in `unit`, where the text names a unit of the same measure: 1 h 30 min, or 3 miles (4.8 km)."""
    sizes = next((amounts(table) for table in _MEASURES if unit in amounts(table)), None)
    if sizes is None:
        return None
    if duration := _DURATION.fullmatch(text):
        parts = zip(duration.groups(), (86_400, 3600, 60, 1), strict=True)
        return sum(int(count or 0) * size for count, size in parts) / Decimal(sizes[unit])
    named = [(n, Decimal(sizes[word])) for n in numbers if (word := _word_after(text, n)) in sizes]
    if not named:
        return None
    if sizes is not amounts("seconds"):
        named = [pair for pair in named if pair[1] == Decimal(sizes[unit])][:1] or named[:1]
    return round(sum(_decimal(n[0], mark) * size for n, size in named) / Decimal(sizes[unit]), 6)
