"""What stands around a number and may contradict it: another currency, a line through it, or a lower price."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from lxml import etree

from gleanwell.extraction.numbers import amount_in
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.quantities import NUMBER
from gleanwell.extraction.records import Record
from gleanwell.extraction.shown import is_struck, strikes
from gleanwell.extraction.sources import element_of, look
from gleanwell.extraction.text import is_hidden, one_line, text_of
from gleanwell.extraction.units import currencies_in, is_same_currency
from gleanwell.schemas.rules import JsonPath, LinkedData, Source, ToNumber

_DIGIT = re.compile(r"\d")
_CURRENCY_KEYS = "priceCurrency || currency || currencyCode || currency_code"
_SALE_WORDS = re.compile(
    r"(?:\W|now|only|just|sale|special|offer|deal|our|price|from|nur|jetzt|现价|特价|促销价)*", re.I
)
# A price's box is this many elements above it at most. Further up are other products, and delivery charges.
_BOX_LEVELS = 2
_LONGEST_PRICE = 40


def contradiction(source: Source, step: ToNumber, raw: str, value: float, record: Record) -> str | None:
    """Why a number that was read is not the value that the step was pinned to."""
    if step.currencies:
        seen = currencies_around(source, raw, record)
        if seen and not any(is_same_currency(one, other) for one in seen for other in step.currencies):
            return f"the currency is {seen[0]}, not {' or '.join(step.currencies)}"
    if not step.faults or (element := element_of(source, record)) is None:
        return None
    if "struck_out" in step.faults and is_struck(element, record.element):
        return "the value is struck out"
    if "lower_price_beside" in step.faults:
        lower = (price for price in prices_beside(element, record, step) if 0 < float(price) < value)
        if price := next(lower, None):
            return f"a lower price, {price}, now stands beside it"
    return None


def currencies_around(source: Source, raw: str, record: Record) -> list[str]:
    """Those in the value's whole text or, if it has none, in the key or the element beside it."""
    if own := currencies_in(raw):
        return own
    if isinstance(source, JsonPath | LinkedData):
        holder = re.fullmatch(r"((?:[\w\[\]]+\.)*)\w+", source.path)
        path = f"{holder[1].rstrip('.') or '@'} | {_CURRENCY_KEYS}" if holder else "`null`"
        return currencies_in(str(look(source.model_copy(update={"path": path}), record) or "").upper())
    element = element_of(source, record)
    parent = element.getparent() if element is not None and element.tag != "td" else None
    around = text_of(parent) if parent is not None and len(parent) < 5 else ""
    return currencies_in(around) if len(around) <= _LONGEST_PRICE and len(NUMBER.findall(around)) == 1 else []


def prices_beside(element: Element, record: Record, step: ToNumber) -> Iterator[Decimal]:
    """The other amounts of money in the value's box that are shown, and are not said to be anything but the price."""
    for inner in islice((element, *element.iterancestors()), _BOX_LEVELS):
        box = inner.getparent()
        if box is None or inner is record.node or inner.tag == "td":
            return
        texts = [one_line(text) for text in (box.text, *(child.tail for child in box)) if text]
        for text in (*texts, *(text for child in box if child is not inner for text in _with_one_number(child))):
            if 0 < len(text) <= _LONGEST_PRICE and NUMBER.search(text) and currencies_in(text):
                try:
                    amount = amount_in(text, step)
                except ValueError:
                    continue
                if _SALE_WORDS.fullmatch(amount.dropped):
                    yield amount.value


def _with_one_number(element: Element, depth: int = 3) -> Iterator[str]:
    if not isinstance(element.tag, str) or is_hidden(element) or strikes(element):
        return
    if not _DIGIT.search(etree.tostring(element, method="text", encoding="unicode", with_tail=False)):
        return
    text = text_of(element)
    count = len(NUMBER.findall(text)) if len(text) <= 2 * _LONGEST_PRICE else 0
    if count == 1 and not is_struck(element, element):
        yield text
    elif count > 1 and depth:
        yield from (text for child in element for text in _with_one_number(child, depth - 1))
