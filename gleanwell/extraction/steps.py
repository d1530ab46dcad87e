"""For authoring: the number or date step that a column's sample texts call for, and what a step leaves unread."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import TypeVar

from gleanwell.extraction import cldr
from gleanwell.extraction.clocks import without_clock
from gleanwell.extraction.dates import mention_for, mentions, read_date
from gleanwell.extraction.numbers import Amount, amount_in, is_unit, possible_marks, read_number
from gleanwell.extraction.quantities import plain, quantities
from gleanwell.extraction.text import one_line
from gleanwell.extraction.units import Unit, unit_named
from gleanwell.extraction.worded_dates import worded_dates
from gleanwell.schemas.rules import ToDate, ToNumber

_Step = TypeVar("_Step", ToDate, ToNumber)

# The counts that lie between about 1980 and 2100. No two of these ranges overlap.
_COUNTS = {"excel_serial": (29_000, 73_000), "epoch_seconds": (3e8, 4.1e9), "epoch_milliseconds": (3e11, 4.1e12)}


def dropped(text: str, step: ToNumber | ToDate, now: datetime, language: str | None = None) -> str:
    """What the step leaves unread of a text, which is all of it where the step fails."""
    text = one_line(text)
    try:
        if isinstance(step, ToNumber):
            read_number(text, step, language)
            return amount_in(text, step, language).dropped
        read_date(text, step, now, language)
    except ValueError:
        return text
    if step.count or step.order == "ym":
        return ""
    mention = mention_for(text := plain(text), step, now, language)
    return one_line(without_clock(text, mention.start, mention.end))


def number_steps(texts: Sequence[str], unit: str | None = None, language: str | None = None) -> list[ToNumber]:
    """The steps that read the most texts, likeliest first. If there are several, the column is ambiguous."""
    texts, unit = [one_line(text) for text in texts], unit if unit and is_unit(unit) else None
    marks = possible_marks(texts) or [".", ","]
    options = [pinned_number(ToNumber(decimal=mark, unit=unit), texts, language) for mark in marks]
    return _best(options, texts, lambda text, step: read_number(text, step))


def date_steps(texts: Sequence[str], now: datetime, time: bool = False, language: str | None = None) -> list[ToDate]:
    """The steps that read the most texts, likeliest first. If there are several, the column is ambiguous."""
    texts = [one_line(text) for text in texts]
    counts = [
        float(found[1]) for text in texts if (found := re.fullmatch(r"(?:/Date\()?(\d+\.?\d*)(?:.{0,5}\)/)?", text))
    ]
    for count, (least, most) in _COUNTS.items():
        if counts and len(counts) == len(texts) and least <= min(counts) and max(counts) < most:
            return [ToDate.model_validate({"count": count, "time": time})]
    options = [
        ToDate(order=order, time=time, language=each)
        for each in month_languages(texts, now, language)
        for order in (None, "dmy", "mdy", "ymd")
    ]
    return _best(options, texts, lambda text, step: read_date(text, step, now))


def month_languages(texts: Sequence[str], now: datetime, language: str | None) -> list[str | None]:
    """The languages that have all the texts' month names, or only None where the names are plain English."""
    names = {each.name for text in texts for each in worded_dates(plain(text), language) if each.name}
    speakers = [cldr.languages("months", name).keys() for name in names]
    shared = set(speakers[0]).intersection(*speakers) if speakers else set()
    if language != "en" and any(language in each for each in speakers):
        return [language]
    if "en" in shared or not shared:
        return [None]
    likely: list[str | None] = [*sorted(shared & cldr.COMMON or shared)]
    has_doubt = any(mention.doubt for text in texts for mention in mentions(plain(text), now))
    return likely if has_doubt or len(likely) == 1 or cldr.COMMON.isdisjoint(shared) else [None]


def pinned_number(step: ToNumber, texts: Sequence[str], language: str | None = None) -> ToNumber:
    """The step, with the currency, unit and language that the texts show. What it has pinned already stays."""
    language = step.language or language
    seen = [quantities(plain(text), language) for text in texts]
    # Where some texts are just a price, the price is what is wanted of the others too.
    prices = [found[0].currency for found in seen if len(found) == 1 and found[0].currency]
    trial = step.model_copy(update={"currencies": step.currencies or prices})
    amounts = []
    for text in texts:
        with suppress(ValueError):
            amounts.append(amount_in(text, trial, language))
    if not amounts:
        return step
    needs_language = language and any(quantities(plain(text)) != found for text, found in zip(texts, seen, strict=True))
    return step.model_copy(update=_pins(step, amounts) | {"language": language if needs_language else step.language})


def _pins(step: ToNumber, amounts: list[Amount]) -> dict[str, object]:
    currencies = sorted({each.currency for each in amounts if each.currency})
    units = _units(amounts, bool(currencies))
    rates = {each.rate for each in amounts if each.rate}
    is_count = all(each.bracketed and not each.currency and each.value % 1 == 0 for each in amounts)
    return {
        "currencies": step.currencies or currencies or None,
        "units": sorted({unit.name for unit in units} | rates) if step.units is None else step.units,
        "unit": step.unit or _usual_unit(units, amounts),
        "brackets": "plain" if is_count else step.brackets,
    }


def _units(amounts: list[Amount], is_money: bool) -> list[Unit]:
    units = [each.unit for each in amounts if each.unit and not is_money]
    # Among 812 and 20k, 1.5m is no length. It is left to fail, since nothing shows for sure that it is a million.
    has_multipliers = any(each.multiplied and not each.unit for each in amounts)
    return [unit for unit in units if not (has_multipliers and unit.name == "m")]


def _usual_unit(units: list[Unit], amounts: list[Amount]) -> str | None:
    """The unit to give every value in, so that 500 g and 1.2 kg can be compared."""
    if not units:
        return None
    if any(unit.measure == "time" and unit.size < 86_400 for unit in units) and (
        len(set(units)) > 1 or any(each.compound for each in amounts)
    ):
        return "seconds" if unit_named("seconds") in units else "minutes"
    ((usual, _),) = Counter(units).most_common(1)
    # Cents are given as a part of the whole currency. Shares and fuel are quoted in pence, which therefore stay.
    return None if usual.name == "cents" else usual.name


def _best(options: list[_Step], texts: Sequence[str], read: Callable[[str, _Step], object]) -> list[_Step]:
    def value(text: str, step: _Step) -> object:
        try:
            return read(text, step)
        except ValueError:
            return None

    by_values: dict[tuple[object, ...], _Step] = {}
    for step in options:
        by_values.setdefault(tuple(value(text, step) for text in texts), step)
    fewest = min(values.count(None) for values in by_values)
    return [step for values, step in by_values.items() if values.count(None) == fewest < len(texts)]
