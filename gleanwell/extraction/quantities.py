"""Finds each number in a text, with the sign, currency, multiplier and unit that belong to it."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal

from gleanwell.extraction import cldr
from gleanwell.extraction.units import UNSPACED, Unit, currency_at, currency_before, own_multiplier, unit_at, unit_named

NUMBER = re.compile(
    r"(?:\d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?:[eE][-+]?\d{1,3}\b)?"
)
_FRACTION = re.compile(r"(?:[ -]|\sand\s)(\d\d?)[/⁄](\d\d?)(?![\d/.,])")
_NO_CENTS = re.compile(r"[.,:]\s?[-–—]+(?!\s?\d)")
_MINUS = re.compile(r"(?:(?:^|[\s(:=])[-−–]|^[-−]\s|−\s?|\bminus\s|负|負)$", re.IGNORECASE)
_WORD = re.compile(rf"\s?([{UNSPACED}]|[^\s\d.,;:/()+|{UNSPACED}$€£¥-]+)(\.(?!\d))?")
_OF = re.compile(r"\s(?:de|di|of)(?=\s)|\sd['’]")
_COUNTED = re.compile(
    r"\s(?:views?|followers?|subscribers?|users?|people|likes?|downloads?|plays?|streams?|visitors?|votes?|members?"
    r"|reviews?|ratings?|installs?|copies|units|shares|sold|residents|passengers|customers|tonnes|tons)\b",
    re.IGNORECASE,
)
_UNUSUAL = re.compile(r"[^\x00-\x7f²³¹⁰-⁹]+")
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_PLAIN = str.maketrans(
    {"٫": ".", "٬": ",", "٪": "%", "‐": "-", "‒": "-"} | dict.fromkeys("\u200e\u200f\u061c\u202a\u202b\u202c")
)
_LETTERS = {"m": 10**6, "mm": 10**6, "b": 10**9, "t": 10**12}
_ENGLISH_SLANG = {"mil": 10**6, "bil": 10**9, "bill": 10**9}
_INDIAN = {"l": 10**5, "cr": 10**7}


@dataclass(slots=True)
class Quantity:
    digits: str
    start: int
    end: int
    negative: bool = False
    fraction: Decimal = Decimal(0)
    multiplier: int = 1
    currency: str | None = None
    unit: Unit | None = None
    doubt: str | None = None
    """Why it cannot be read, if it is the number that is wanted."""


def plain(text: str) -> str:
    """With ASCII digits and ordinary widths. Raised digits stay raised, or 10² would become 102."""
    if text.isascii():
        return text
    text = _VULGAR.sub(r" \g<0>", text.translate(_PLAIN))
    text = _UNUSUAL.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return " ".join(re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text).split())


def quantities(text: str, language: str | None = None) -> list[Quantity]:
    """`text` is `plain`."""
    found: list[Quantity] = []
    while number := NUMBER.search(text, floor := found[-1].end if found else 0):
        quantity = Quantity(number[0], number.start(), number.end())
        _take_what_precedes(quantity, text, floor)
        _take_fraction(quantity, text)
        _take_what_follows(quantity, text, language)
        found.append(quantity)
    return found


def multiplier_named(word: str) -> int | None:
    """For a unit that a user names, such as 万元 or millions."""
    (quantity, *_) = quantities(f"1 {word}")
    return quantity.multiplier if quantity.multiplier > 1 else None


def _take_what_precedes(quantity: Quantity, text: str, floor: int) -> None:
    digits_start = quantity.start
    if quantity.start and (money := currency_before(text, quantity.start)) and money[1] >= floor:
        quantity.currency, quantity.start = money
        quantity.negative = bool(re.search("[-−–]", text[quantity.start : digits_start]))
    if (minus := _MINUS.search(text, max(quantity.start - 7, floor), quantity.start)) and not floor:
        quantity.negative, quantity.start = True, minus.start()


def _take_fraction(quantity: Quantity, text: str) -> None:
    if dash := _NO_CENTS.match(text, quantity.end):
        quantity.end = dash.end()
    elif not quantity.digits.isdecimal():
        return
    elif (part := _FRACTION.match(text, quantity.end)) and 0 < int(part[1]) < int(part[2]):
        quantity.fraction, quantity.end = Decimal(part[1]) / int(part[2]), part.end()
    elif under := re.match(r"⁄([1-9]\d?)|/([2348]|16)(?= [a-z])", text[quantity.end : quantity.end + 6]):
        # A typed 1/2 is a fraction only before a word, as in "1/2 cup". Alone it may be a score or a date.
        if len(quantity.digits) < 3 and int(quantity.digits) < (parts := int(under[1] or under[2])):
            quantity.fraction, quantity.digits = Decimal(quantity.digits) / parts, "0"
            quantity.end += under.end()
    elif cents := re.match(r"€(\d\d)(?![\d.,])", text[quantity.end : quantity.end + 4]):
        quantity.fraction, quantity.currency, quantity.end = Decimal(cents[1]) / 100, "EUR", quantity.end + 3


def _take_what_follows(quantity: Quantity, text: str, language: str | None) -> None:
    while quantity.end < len(text) and (word := _WORD.match(text, quantity.end)):
        sizes = _multipliers(quantity, word, language)
        if not sizes:
            break
        if len(sizes) > 1:
            quantity.doubt = f"“{word[1]}” may stand for several amounts"
        quantity.multiplier, quantity.end = quantity.multiplier * sizes[0], word.end()
    if quantity.end == len(text):
        return
    of = _OF.match(text, quantity.end) if quantity.multiplier > 1 else None
    money = currency_at(text, of.end() if of else quantity.end)
    # In "3 £12" the sign belongs to the next number.
    if money and not (text[quantity.end] == " " and text[money[1] : money[1] + 1].isdecimal()):
        quantity.currency, quantity.end = money
    elif not quantity.currency and (named := unit_at(text, quantity.end)):
        quantity.unit, quantity.end = named


def _multipliers(quantity: Quantity, word: re.Match[str], language: str | None) -> list[int]:
    """What the word after a number multiplies it by. Several amounts mean that it cannot be told."""
    text, name = word.string, word[1].lower()
    is_money = bool(quantity.currency or currency_at(text, word.end()))
    if name in _INDIAN and quantity.currency in ("INR", "Rs") and word[1] != "CR":
        return [_INDIAN[name]]
    if name in ("k", "m", "b", "t", "mm"):
        return _letter(quantity, word, is_money)
    if name == "mn" and not is_money and word[1] == "mn" and quantity.digits.isdecimal():
        # In French it is minutes.
        is_million = language == "en" or _COUNTED.match(text, word.end())
        return [] if language == "fr" else [10**6] if is_million else [10**6, 1]
    if name != "mn" and not is_money and unit_at(text, word.start()):
        return []
    own = own_multiplier(name)
    return [own] if own else _by_language(cldr.phrase(name), language)


def _by_language(name: str, language: str | None) -> list[int]:
    speakers = cldr.languages("multipliers", name)
    if name in _ENGLISH_SLANG:
        speakers["en"] = _ENGLISH_SLANG[name]
    if language in speakers and name != "cr":
        return [speakers[language]]
    is_short = name.isascii() and len(name) < 3
    return [] if is_short else sorted({size for each, size in speakers.items() if each in cldr.COMMON})


def _letter(quantity: Quantity, word: re.Match[str], is_money: bool) -> list[int]:
    """One letter is a multiplier on money and on counts, and may be a unit anywhere else."""
    letter, size = word[1], own_multiplier(word[1].lower()) or _LETTERS[word[1].lower()]
    if re.match(r"[²³23]|-[^\W\d]", word.string[word.end(1) :]):
        return []
    if is_money or _COUNTED.match(word.string, word.end()):
        return [size]
    if letter in ("k", "K"):
        is_kelvin = letter == "K" and quantity.digits.isdecimal() and len(quantity.digits) > 3
        return [size, 1] if is_kelvin else [size]
    if letter == "M" or (letter == "B" and word[0][0] != " "):
        return [size]
    if letter in ("B", "b", "T"):
        return [] if quantity.digits.isdecimal() else [size, 1]
    return [] if unit_named(letter) else [size, 1]
