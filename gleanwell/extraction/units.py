"""Units, rates and currencies, and how to find them beside a number. The words are in units.toml."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from gleanwell.extraction.cldr import listed

# Chinese, Japanese and Korean put no space between words, so a word in them may end anywhere.
UNSPACED = "\u2e80-\u9fff\uac00-\ud7af"
# Case is left out of these, since ignoring it in so wide a range is slow to compile.
_WORD_END = rf"(?-i:(?<![^\W{UNSPACED}])|(?![^\W\d_{UNSPACED}]))"
_WORD_START = rf"(?-i:(?![^\W{UNSPACED}])|(?<![^\W\d_{UNSPACED}]))"
_PER = re.compile(r"(?:/|每|\b(?:per|an?|pro|par|por|al)\s)\s?", re.IGNORECASE)
_PERIODS = {"hours": "hour", "days": "day", "weeks": "week", "months": "month", "years": "year"}


class Unit(NamedTuple):
    name: str
    measure: str = ""
    """Units of one measure convert into each other. It is empty for a unit that is never converted."""
    system: str = ""
    size: Decimal = Decimal(1)


def unit_named(word: str) -> Unit | None:
    return _units().get(word.lower())


def unit_at(text: str, start: int) -> tuple[Unit, int] | None:
    """The unit that stands at a place, after at most one space or hyphen, and where it ends."""
    found = _pattern("units").match(text, start + (text[start : start + 1] in (" ", "-")))
    unit = found and unit_named(found[0])
    if not found or not unit:
        return None
    # These are also plain words, as in "12 in stock", or the start of one, as in "2 T-shirts".
    if found[0].lower() in ("in", "time", "t", "d", "s", "l") and re.match(r"[ '’-][^\W\d]", text[found.end() :]):
        return None
    return None if found[0] in ("C", "P") else (unit, found.end())


def rate_in(text: str) -> str | None:
    """What the words after an amount say that it is for, such as `/month` or `/kg`."""
    if found := _pattern("rates").search(text):
        return _words("rates").get(found[0].lower())
    for per in _PER.finditer(text):
        if named := unit_at(text, per.end()):
            return "/" + _PERIODS.get(named[0].name, named[0].name)
    return None


def currency_before(text: str, end: int) -> tuple[str, int] | None:
    """The currency that ends at a place, or just before a space or a sign there, and where it starts."""
    for found in _pattern("currencies").finditer(text, max(end - 12, 0), end):
        if not text[found.end() : end].strip(" .-−–+($") and (name := _currency(found[0])):
            return name, found.start()
    return None


def currency_at(text: str, start: int) -> tuple[str, int] | None:
    """The currency that stands at a place, after at most one space, and where it ends."""
    found = _pattern("currencies").match(text, start + (text[start : start + 1] == " "))
    return (name, found.end()) if found and (name := _currency(found[0])) else None


def currencies_in(text: str) -> list[str]:
    return [name for found in _pattern("currencies").finditer(text) if (name := _currency(found[0]))]


def is_same_currency(one: str, other: str) -> bool:
    """A bare `$` may be any dollar, but two named dollars are different."""
    shared = _tables()["shared_signs"]
    return one == other or one in shared.get(other, "").split() or other in shared.get(one, "").split()


def own_multiplier(word: str) -> int | None:
    size = _words("multipliers").get(word)
    return int(size) if size else None


def _currency(written: str) -> str | None:
    if named := _words("currencies").get(written.lower()):
        return named
    if len(written) == 1:
        return written if unicodedata.category(written) == "Sc" else None
    # Some codes are also English words.
    return written if written in listed("currency_codes") and written not in ("ALL", "TOP", "CUP") else None


@cache
def _tables() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("units.toml").read_text("utf-8"))


def _split(words: str) -> list[str]:
    return [word.replace("_", " ") for word in words.split()]


@cache
def _words(table: str) -> dict[str, str]:
    return {word: name for name, words in _tables()[table].items() for word in _split(words)}


@cache
def _units() -> dict[str, Unit]:
    units = {word: Unit(name) for word, name in _words("unconverted").items()}
    for measure, systems in _tables()["measures"].items():
        for system, sizes in systems.items():
            for size, words in sizes.items():
                unit = Unit(_split(words)[0], measure, system, Decimal(size))
                units |= dict.fromkeys(_split(words.lower()), unit)
    for currencies, words in _tables()["hundredths"].items():
        units |= dict.fromkeys(_split(words), Unit(_split(words)[0], "money", currencies, Decimal("0.01")))
    return units


@cache
def _pattern(table: str) -> re.Pattern[str]:
    words: Iterable[str] = _units() if table == "units" else _words(table)
    choices = [re.escape(word) for word in sorted(words, key=len, reverse=True)]
    choices += ["(?-i:[A-Z]{3})", "[\u20a0-\u20bf]"] if table == "currencies" else []
    return re.compile(f"{_WORD_START}(?:{'|'.join(choices)}){_WORD_END}", re.IGNORECASE)
