"""The one number that a text means. A text that could mean another is a fault, and never its first digits."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from gleanwell.extraction.quantities import NUMBER, Quantity, multiplier_named, plain, quantities
from gleanwell.extraction.units import Unit, is_same_currency, rate_in, unit_named
from gleanwell.schemas.rules import ToNumber

Mark = Literal[".", ","]

_WELL_FORMED = {
    ".": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[, '’]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d+)?(?:[eE][-+]?\d+)?"),
    ",": re.compile(r"(?:\d+|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?"),
}
# Most values are this plain, and are read without the search for all that may stand around a number.
_PLAIN = re.compile(r"([£€$]?)([0-9][0-9.,]*[0-9])")
# With so few digits, a float is whole only where the number is.
_BARE_DECIMAL = re.compile(r"[0-9]{1,9}\.[0-9]{1,6}")
_SIGNS = {"£": "GBP", "€": "EUR", "$": "$"}
_SPREADSHEET_ERROR = re.compile(r"#[^\W\d]+/\d!|#¡[^\W\d]+/\d!|Err:\d{3}|#[A-Z/]+[!?]|#N/A")
# Durations that are written without words, or with too few, and the units of their groups.
_DURATIONS = (
    (re.compile(r"P(?:0+Y)?(?:0+M)?(?:(\d+)D)?(?:T(?:([\d.]+)H)?(?:([\d.]+)M)?(?:([\d.]+)S)?)?(?<=[DHMS])"), "dhms"),
    (re.compile(r"(\d+):([0-5]\d):([0-5]\d)"), "hms"),
    (re.compile(r"(\d+) ?h ?([0-5]\d)"), "hm"),
    (re.compile(r"(?=.*[hs])(?:(\d+) ?d )?(?:(\d+) ?h ?)?(\d+) ?m(?: ?(\d+) ?s)?"), "dhms"),
)
_BETWEEN_PARTS = re.compile(r"[.,]? ?(?:(?:and|und|et|y|e|en|og|i|и|零) ?)?")
# What marks a further number as a remark on the value: an earlier price, a saving, a scale, a tax or a pack's size.
_REMARK_BEFORE = re.compile(
    r"(?:\b(?:was|rrp|msrp|uvp|statt|antes|previously|originally|reg|list price|save|saving|per|pro|par|out of"
    r"|based on|incl?|including|inkl|excl?|excluding|zzgl|vat|tax|mwst|iva|tva)|原价|原價|满分|共|每)[.:]? ?$",
    re.IGNORECASE,
)
_REMARK_AFTER = re.compile(r" ?(?:off|vat|tax|mwst|iva|tva|gst|rabatt|discount)\b", re.IGNORECASE)
_VOTES = re.compile(r" ?(?:reviews?|ratings?|votes?|bewertungen|avis|opiniones)\b", re.IGNORECASE)
_SCALE = re.compile(r" ?(?:/|(?:stars? )?(?:of|von|sur|de|su|van|z|av|из)) ?", re.IGNORECASE)
_CHANGES_BEFORE = re.compile(r"(?:[<>≤≥▼▽↓]=?|\b(?:less|more|fewer) than|^[CD]R|[^\W\d]\^|√) ?$", re.IGNORECASE)
_LEDGER_SIDE = re.compile(r" ?([CD])[Rr]\b| (?i:(?:in )?(c(?=redit)|d(?=ebit))\w+it)\b")
_CHANGES_AFTER = re.compile(
    r"[²³¹⁰-⁹⁻]| ?[▼▽↓]|\)(?:[kmb]|bn)\b"
    r"| ?(?:dozen|grand|cr|dr|cents|overdrawn|debit|credit|and a (?:half|quarter))\b|[成割半]"
)
# Longer digit strings are identifiers, and lose digits as floats.
_MOST_DIGITS = 40
# No value is written at such length, and prose with many numbers is slow to refuse.
_LONGEST_TEXT = 2000


@dataclass(frozen=True, slots=True)
class Amount:
    """What a text says, before a step's pins are applied."""

    value: Decimal
    currency: str | None = None
    unit: Unit | None = None
    rate: str | None = None
    multiplied: bool = False
    compound: bool = False
    """It was written in several units, as 1 h 30 min is, and `value` is in the smallest."""
    bracketed: bool = False
    side: str | None = None
    """CR or DR, in a ledger."""
    dropped: str = ""
    """The rest of the text."""


class Contradiction(ValueError):
    """The value can be read, but no longer means what it did when the config was made."""


def read_number(text: str, step: ToNumber, language: str | None = None) -> int | float:
    """Raises ValueError, with the reason, where the text holds no number that the step can read."""
    if text.isdecimal() and len(text) <= _MOST_DIGITS:
        return int(text)
    if step.decimal == "." and not step.unit and _BARE_DECIMAL.fullmatch(text):
        return int(number) if (number := float(text)).is_integer() else number
    amount = amount_in(text, step, language)
    _check_currency(amount, step)
    _check_unit(amount, step)
    value = _in_unit(amount, step.unit or "")
    if amount.side and not step.negative:
        raise ValueError(f"{amount.side} gives the sign, and the step does not say which of CR and DR is negative")
    if (amount.bracketed and step.brackets == "negative") or (amount.side and amount.side == step.negative):
        value = -abs(value)
    return int(value) if value == value.to_integral_value() else float(value)


def amount_in(text: str, step: ToNumber, language: str | None = None) -> Amount:
    return _amount(text, step.decimal, unit_named(step.unit or ""), bool(step.currencies), step.language or language)


def possible_marks(texts: Iterable[str]) -> list[Mark]:
    """The decimal marks under which every text's first number is well formed."""
    numbers = [found[0] for text in texts if (found := NUMBER.search(plain(text)))]
    marks: list[Mark] = [".", ","]
    return [mark for mark in marks if all(_WELL_FORMED[mark].fullmatch(number) for number in numbers)]


def is_unit(word: str) -> bool:
    """Whether a number can be converted to it."""
    unit = unit_named(word)
    return bool(unit.measure if unit else multiplier_named(word))


@lru_cache(4096)
def _amount(text: str, mark: Mark, wanted: Unit | None, is_money: bool, language: str | None) -> Amount:
    if simple := _PLAIN.fullmatch(text):
        return Amount(_decimal(simple[2], mark), _SIGNS.get(simple[1]))
    if len(text) > _LONGEST_TEXT:
        raise ValueError("too long a text for a number")
    text = plain(text)
    if _SPREADSHEET_ERROR.search(text):
        raise ValueError("a spreadsheet's error")
    if duration := _duration(text):
        return duration
    found = quantities(text, language)
    if not found:
        raise ValueError("no number")
    return _in_context(text, _wanted(text, _compounds(text, found), wanted, is_money) if found[1:] else found, mark)


def _in_context(text: str, parts: list[Quantity], mark: Mark) -> Amount:
    """The amount that the parts make, given the rest of the text."""
    first, last = parts[0], parts[-1]
    before, after = text[: first.start], text[last.end :]
    if doubt := next((part.doubt for part in parts if part.doubt), None):
        raise ValueError(doubt)
    if side := _LEDGER_SIDE.match(after):
        after = after[side.end() :]
    if (sign := _CHANGES_AFTER.match(after) or _CHANGES_BEFORE.search(before)) and not _agrees(sign[0], first):
        raise ValueError(f"“{sign[0].strip()}” changes what the number means")
    value = _sum(parts, mark)
    if re.fullmatch(r"(?:1[89]|20)\d\d[-−]", text):
        raise ValueError("a range of years, or a negative number")
    # Ledgers put the minus last.
    negative = first.negative or after in ("-", "−")
    return Amount(
        -value if negative else value,
        first.currency or last.currency,
        last.unit,
        rate_in(after.partition("(")[0]) if after else None,
        multiplied=first.multiplier > 1,
        compound=len(parts) > 1 and bool(first.unit),
        bracketed=after.startswith(")") and (before == "(" or (not before and "(" in text[: last.end])),
        side=side and f"{side[1] or side[2]}R".upper(),
        dropped=" ".join(f"{before} {after}".split()),
    )


def _agrees(arrow: str, quantity: Quantity) -> bool:
    return quantity.negative and arrow.strip() in "▼▽↓"


def _duration(text: str) -> Amount | None:
    for pattern, letters in _DURATIONS:
        if found := pattern.fullmatch(text):
            units = (unit_named("min" if letter == "m" else letter) for letter in letters)
            parts = [(_decimal(n, "."), unit) for n, unit in zip(found.groups(), units, strict=True) if n and unit]
            smallest = next((unit for count, unit in reversed(parts) if count), parts[-1][1])
            total = sum(count * unit.size for count, unit in parts) / smallest.size
            return Amount(total, unit=smallest, compound=sum(bool(count) for count, _ in parts) > 1)
    return None


def _compounds(text: str, found: list[Quantity]) -> list[list[Quantity]]:
    """Joins the parts of one amount, as in 1 h 30 min, 5 ft 11 in and 1亿2000万."""
    groups = [[found[0]]]
    for left, right in pairwise(found):
        if left.unit and right.unit:
            smaller = left.unit[1:3] == right.unit[1:3] and right.unit.size < left.unit.size
        else:
            # 3万5 is short for 35,000, so a bare last digit is no part.
            is_whole = right.multiplier > 1 or len(right.digits) > 1
            smaller = not text[left.end - 1].isascii() and left.multiplier > right.multiplier and is_whole
        if smaller and _BETWEEN_PARTS.fullmatch(text, left.end, right.start):
            groups[-1].append(right)
        else:
            groups.append([right])
    return groups


def _wanted(text: str, groups: list[list[Quantity]], unit: Unit | None, is_money: bool) -> list[Quantity]:
    """The one amount among several that the others are only remarks on."""
    if unit and (named := _in_wanted_unit(groups, unit)):
        return named
    rest = groups[:1] if not _is_remark(text, groups[0], None) else []
    for group in groups[1:]:
        if not _is_remark(text, group, rest[0][-1] if rest else None) and not (rest and _repeats(group, rest[0])):
            rest.append(group)
    rest = _without_counts(text, rest) if is_money else rest
    if len(rest) != 1:
        raise ValueError("more than one number" if rest else "only a remark, such as an earlier price")
    return rest[0]


def _in_wanted_unit(groups: list[list[Quantity]], unit: Unit) -> list[Quantity] | None:
    """The one amount in this unit, where the others only give it in another system, as in "5 km (3.1 mi)"."""
    named = [group for group in groups if group[-1].unit == unit]
    others = [group[-1].unit for group in groups if group not in named]
    return named[0] if len(named) == 1 and all(other and other.system != unit.system for other in others) else None


def _without_counts(text: str, groups: list[list[Quantity]]) -> list[list[Quantity]]:
    """Beside one sum of money, the numbers that count something are left out."""
    money = [group for group in groups if group[0].currency or group[-1].currency]
    return [group for group in groups if len(money) != 1 or group in money or not _counts_something(text, group[-1])]


def _repeats(group: list[Quantity], value: list[Quantity]) -> bool:
    """Shops write a price twice, once for screen readers."""
    same = [replace(part, start=0, end=0) for part in group] == [replace(part, start=0, end=0) for part in value]
    return same and bool(group[0].currency)


def _counts_something(text: str, quantity: Quantity) -> bool:
    """As in "3 colours from $12". "2 for £5" and "10 to £20" say something else."""
    return bool(quantity.unit or re.match(r" (?!for\b|and\b|bis\b|pour\b|für\b)[^\W\d]{3}", text[quantity.end :]))


def _is_remark(text: str, group: list[Quantity], value: Quantity | None) -> bool:
    first, last = group[0], group[-1]
    before = text[max(first.start - 16, 0) : first.start]
    if _REMARK_BEFORE.search(before) or (last.unit and _REMARK_AFTER.match(text, last.end)):
        return True
    if value is None:
        return False
    between = text[value.end : first.start]
    if text.count("(", value.end, first.start) > text.count(")", value.end, first.start) or between.endswith("["):
        return True
    if _SCALE.fullmatch(between):
        return bool(value.currency and last.unit) or (first.digits in ("5", "10", "100") and not first.currency)
    return bool(_VOTES.match(text, last.end) and not re.fullmatch(r" ?(?:[-–—]|to) ?", between))


def _sum(parts: list[Quantity], mark: Mark) -> Decimal:
    """In the unit of the last part."""
    sizes = [part.unit.size if part.unit and parts[0].unit else Decimal(1) for part in parts]
    values = ((_decimal(part.digits, mark) + part.fraction) * part.multiplier for part in parts)
    if len(parts) == 1:
        return next(values) if parts[0].fraction or parts[0].multiplier > 1 else _decimal(parts[0].digits, mark)
    return sum(value * size for value, size in zip(values, sizes, strict=True)) / sizes[-1]


def _decimal(digits: str, mark: Mark) -> Decimal:
    if len(digits) > _MOST_DIGITS or not _WELL_FORMED[mark].fullmatch(digits):
        raise ValueError(f"not a number with the decimal mark “{mark}”")
    value = Decimal(re.sub(r"[^\deE+\-" + mark + "]", "", digits).replace(",", "."))
    if value.adjusted() > _MOST_DIGITS:
        raise ValueError("too large a number")
    return value


def _check_currency(amount: Amount, step: ToNumber) -> None:
    unit = amount.unit
    is_hundredth = unit is not None and unit.measure == "money"
    seen = unit.system.split() if unit and is_hundredth else [amount.currency] if amount.currency else []
    if seen and step.currencies and not any(is_same_currency(one, other) for one in seen for other in step.currencies):
        raise Contradiction(
            f"the currency is {amount.currency or (unit and unit.name)}, not {' or '.join(step.currencies)}"
        )


def _check_unit(amount: Amount, step: ToNumber) -> None:
    if step.units is None:
        return
    unit = amount.unit
    is_hundredth = unit is not None and unit.measure == "money"
    for name in (amount.rate, None if unit is None or (is_hundredth and step.currencies) else unit.name):
        if name and name not in step.units and not (name != amount.rate and _converts(unit, step)):
            raise Contradiction(f"the unit is {name}, where it was {' or '.join(step.units) or 'not stated'}")


def _converts(unit: Unit | None, step: ToNumber) -> bool:
    wanted = unit_named(step.unit or "")
    if not (unit and wanted and unit.measure and unit.measure == wanted.measure):
        return False
    return any(known and known.system == unit.system for known in (wanted, *map(unit_named, step.units or ())))


def _in_unit(amount: Amount, name: str) -> Decimal:
    """A bare number is taken to be in the unit already, as under a header that names it."""
    wanted, unit = unit_named(name), amount.unit
    if wanted and unit:
        if wanted == unit:
            return amount.value
        if wanted.name == "minutes" and unit.name == "m":
            return amount.value
        if not unit.measure or unit.measure != wanted.measure:
            raise Contradiction(f"the unit is {unit.name}, which cannot be given in {name}")
        return Decimal(f"{amount.value * unit.size / wanted.size:.6f}")
    if amount.compound:
        raise ValueError("it is written in several units, and the step names none to give it in")
    if wanted and wanted.measure == "money" and amount.currency:
        return amount.value / wanted.size
    value = amount.value * unit.size if unit and unit.measure == "money" else amount.value
    if name and not wanted and (amount.multiplied or amount.currency == "CNY"):
        return value / (multiplier_named(name) or 1)
    return value
