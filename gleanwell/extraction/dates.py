"""Dates as people write them, read without guessing."""

import re
from calendar import monthrange
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Literal
from zoneinfo import ZoneInfo

from gleanwell.extraction.cldr import COMMON, languages
from gleanwell.extraction.clocks import moment_of
from gleanwell.extraction.cues import amounts
from gleanwell.extraction.quantities import plain
from gleanwell.extraction.units import unit_named
from gleanwell.extraction.worded_dates import worded_age, worded_dates
from gleanwell.schemas.rules import ToDate

Order = Literal["dmy", "mdy", "ymd"]

_MONTHS = amounts("months")
_MONTH = "(?:" + "|".join(sorted(_MONTHS, key=len, reverse=True)) + r")(?![a-zà-öø-ž])\.?"
_NTH = r"(?:st|nd|rd|th|er|\.)?"
_HAN = "〇零一二三四五六七八九"
_DAYS_AGO = amounts("days_ago")
_NAMED_DAY = "|".join(re.escape(word) for word in sorted(_DAYS_AGO, key=len, reverse=True))
_SPAN_UNIT = (
    "(?:sec(?:ond)?|min(?:ute)?|hour|hr|day|week|wk|month|year|yr)s?|mo|[smhdwy]"
    "|秒|分[钟鐘]?|小[时時]|天|周|星期|[个個]月|年"
)
_SPAN = rf"(\d{{1,6}}|an?(?=\s))\s?个?({_SPAN_UNIT})"
_SHORT_UNITS = {"m": "min", "w": "week", "mo": "month", "y": "year", "年": "year"}
_FORMS = re.compile(
    rf"""(?<![\d.])(?P<y1>(?:1[6-9]|2[01])\d\d)\s?(?:(?P<s1>[-/.])|年)\s?(?P<m1>\d\d?)\s?(?(s1)(?P=s1)|月)\s?
         (?P<d1>\d\d?)(?:日|号|(?!\d)|(?=\d\d:\d\d))
      |(?<![\d:])(?P<d2>\d\d?){_NTH}[\s/-]*(?:(?:of|de)\s)?(?P<m2>{_MONTH})
         (?:[\s,/-]*(?:del?\s)?(?P<y2>\d{{4}})|[\s/-](?P<z2>\d\d)(?![:,.]|\s\d{{4}}))(?!\d)
      |(?<![a-z])(?P<m3>{_MONTH})[\s/-]*(?P<d3>\d\d?){_NTH}[\s,/-]+(?:\d\d:[\d:]+\s(?:[a-z]+\s)?)?(?P<y3>\d{{4}})(?!\d)
      |(?<!\d)(?P<y4>\d{{4}})[\s/-](?P<m4>{_MONTH})[\s/-](?P<d4>\d\d?)(?!\d)
      |(?<![\d./-])(?P<a>\d\d?)(?P<s>[-/.])\s?(?P<b>\d\d?)(?P=s)\s?(?P<c>\d{{4}}|\d\d)(?!\d|(?P=s)\d)
      |^(?P<d6>\d\d?)\s(?P<y6>20\d\d)[-/.年](?P<m6>\d\d?)月?$ |^(?P<y7>20\d\d)[-/.](?P<m7>\d\d?)\s(?P<d7>\d\d?)$
      |^(?P<y8>20\d\d)\s(?P<m8>\d\d)[-/.](?P<d8>\d\d)$ |^(?P<m9>\d\d)-(?P<d9>\d\d)\s(?P<y9>20\d\d)$
      |^(?P<packed>\d{{8}})$
      |(?P<y5>[{_HAN}○]{{4}})年(?P<m5>[{_HAN}十]{{1,2}})月(?P<d5>[{_HAN}十]{{1,3}})日
      |(?<![a-z\d.半月年天时])(?P<age>(?:{_SPAN}(?:,?\s(?:and\s)?|零)?){{1,4}})(?:ago|前)
      |^(?:\w+:?\s)??(?P<named>{_NAMED_DAY})(?=$|\W*(?:(?:at|um|à|a\slas|às|alle|om|o|в|kl\.?|[上下]午|晚上)\s?)?\d)""",
    re.IGNORECASE | re.VERBOSE,
)
DAY_AND_MONTH = re.compile(
    rf"(?<![a-z]){_MONTH}\s\d\d?{_NTH}(?![\d:])|(?<![\d:])\d\d?{_NTH}\s{_MONTH}|\d\d?月\d\d?日", re.IGNORECASE
)
_YEAR_AND_MONTH = re.compile(
    rf"""(?<!\d)(?P<year>(?:19|20)\d\d)[-_. 年]?(?:(?P<digits>0[1-9]|1[0-2]|[1-9](?=月))(?!\d)|(?P<after>{_MONTH}))
      |(?<![a-z])(?P<before>{_MONTH})[-_ ]?(?P<late_year>(?:19|20)\d\d)(?!\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_UNTIL = r"(?:[-–—~至到]|to|until|through)"
# A range whose ends share their year, and maybe their month. "Room 4 - 12 May" is none.
_SHORT_RANGE = re.compile(
    rf"""(?<![\d:/.-])(?P<d1>\d\d?){_NTH}(?:\s(?P<m1>{_MONTH})\s?{_UNTIL}\s?|[-–]|\sto\s)
         (?P<end1>(?P<e1>\d\d?){_NTH}\s(?P<n1>{_MONTH}),?\s(?P<y1>\d{{4}}))(?!\d)
      |(?<![a-z])(?P<m2>{_MONTH})\s(?P<d2>\d\d?){_NTH}\s?{_UNTIL}\s?
         (?P<end2>(?:(?P<n2>{_MONTH})\s)?(?P<e2>\d\d?){_NTH},?\s(?P<y2>\d{{4}}))(?!\d)
      |(?P<y3>\d{{4}})年(?P<m3>\d\d?)月(?P<d3>\d\d?)日?\s?{_UNTIL}\s?(?P<end3>(?:(?P<n3>\d\d?)月)?(?P<e3>\d\d?)日)""",
    re.IGNORECASE | re.VERBOSE,
)
_MAY_HOLD_DATE = re.compile(rf"\d|年|ago|{_NAMED_DAY}", re.IGNORECASE)
# The commonest form in data is read without the search for all the others.
_ISO_DAY = re.compile(r"([0-9]{4})-([0-9]{2})-([0-9]{2})")
_EXCEL_EPOCH = datetime(1899, 12, 30)
# A two-digit year is read as lying at most this far ahead of the day it was fetched.
_YEARS_AHEAD = 30


@dataclass(frozen=True, slots=True)
class Mention:
    """A date in a text. `readings` has one day, or one for each order that its digits allow."""

    start: int
    end: int
    readings: dict[Order | None, date]
    doubt: str = ""
    """The month's name, where it means different months in different languages."""
    moment: datetime | None = None
    """The time as well, for an age such as "3 hours ago"."""


def mentions(text: str, now: datetime, language: str | None = None) -> Iterator[Mention]:
    # Moments in different zones are equal, but their days may not be, so the zone is part of the cache's key.
    return iter(_mentions(text, now, now.utcoffset(), language) if _MAY_HOLD_DATE.search(text) else ())


@lru_cache(4096)
def _mentions(text: str, now: datetime, _offset: timedelta | None, language: str | None) -> list[Mention]:
    whole = [mention for found in _FORMS.finditer(text) if (mention := _mention(found, now)).readings]
    if not whole or whole[0].end - whole[0].start < len(text) or _is_rare(language):
        whole = _with_other_languages(whole, text, now, language)
    for found in _SHORT_RANGE.finditer(text):
        if ends := _ends(found):
            others = [each for each in whole if each.end <= found.start() or each.start >= found.end()]
            whole = sorted([*others, *ends], key=lambda each: each.start)
    return whole


def _mention(found: re.Match[str], now: datetime) -> Mention:
    if not found["age"]:
        return Mention(found.start(), found.end(), _readings(found, now))
    spans = re.findall(_SPAN, found["age"], re.IGNORECASE)
    totals = {"time": 0, "age": 0}
    for count, word in spans:
        if unit := unit_named(_SHORT_UNITS.get(word.lower(), word)):
            totals[unit.measure] += (int(count) if count.isdigit() else 1) * int(unit.size)
    year, month = divmod(now.year * 12 + now.month - 1 - totals["age"], 12)
    # "3 months ago" names no day. With a second unit, as in "3 months 2 days ago", it comes close enough.
    if totals["age"] and (len(spans) == 1 or year < 1900):
        return Mention(found.start(), found.end(), {})
    then = date(year, month + 1, min(now.day, monthrange(year, month + 1)[1]))
    return _aged(found.start(), found.end(), totals["time"] + (now.date() - then).days * 86_400, now)


def _aged(start: int, end: int, seconds: int, now: datetime) -> Mention:
    moment = datetime.fromtimestamp(now.timestamp() - min(seconds, 10**9), now.tzinfo)
    # "3 days ago" says nothing about the hour.
    return Mention(start, end, {None: moment.date()}, moment=moment if seconds < 86_400 else None)


def _is_rare(language: str | None) -> bool:
    return language is not None and language not in COMMON


def _with_other_languages(known: list[Mention], text: str, now: datetime, language: str | None) -> list[Mention]:
    worded = [each for each in worded_dates(text, language) if each.is_likely]
    if _is_rare(language) and any(language in languages("months", each.name) for each in worded):
        known = []  # In a few such languages, May or Jan is another month.
    for each in worded:
        days = [day for month in each.months if (day := _day(_year(each.year, now), month, each.day))]
        if days and all(other.end <= each.start or other.start >= each.end for other in known):
            known.append(Mention(each.start, each.end, {None: days[0]}, each.name if len(each.months) > 1 else ""))
    if not known and (age := worded_age(text, language)):
        return [_aged(*age, now)]
    return sorted(known, key=lambda each: each.start)


def _ends(found: re.Match[str]) -> list[Mention]:
    n = next(n for n in "123" if found["d" + n])
    names = (found["m" + n] or found["n" + n], found["n" + n] or found["m" + n])
    month, last_month = (int(_MONTHS.get(name.lower().rstrip("."), name)) for name in names)
    # The year stands with the end, and in Chinese with the start.
    year = int(found["y" + n]) - (month > last_month and n != "3")
    first = _day(year, month, int(found["d" + n]))
    last = _day(year + (month > last_month), last_month, int(found["e" + n]))
    if not (first and last and first < last):
        return []
    middle = found.start("end" + n)
    return [Mention(found.start(), middle, {None: first}), Mention(middle, found.end(), {None: last})]


def is_range(text: str, now: datetime) -> bool:
    found = list(mentions(text, now))
    between = text[found[0].end : found[1].start] if len(found) == 2 else "?"
    return re.fullmatch(rf"(?:[^A-Za-z]|[ap]m|at){{0,14}}{_UNTIL}\s*(?:\w+day,? )?|", between) is not None


def read_date(text: str, step: ToDate, now: datetime, language: str | None = None) -> str:
    """Raises ValueError, with the reason, where the text holds no date that the step can read."""
    if step.count:
        return _as_iso(_counted(text, step.count, now), step, now)
    text = plain(text)
    if step.order == "ym":
        return _first_of_month(text)
    if not (step.time or step.zone) and (iso := _ISO_DAY.fullmatch(text)) and _day(*map(int, iso.groups())):
        return text
    mention = mention_for(text, step, now, language)
    if mention.doubt:
        raise ValueError(f"“{mention.doubt}” is a different month in different languages, and the step names none")
    day = mention.readings.get(None) or mention.readings.get(step.order)
    if day is None:
        raise ValueError(f"not a date in {step.order} order" if step.order else "day and month are in unknown order")
    moment = (step.time or step.zone) and (mention.moment or moment_of(day, text, mention.start, mention.end, now))
    return _as_iso(moment, step, now) if moment else day.isoformat()


def mention_for(text: str, step: ToDate, now: datetime, language: str | None = None) -> Mention:
    found = list(mentions(text, now, step.language or language))
    if not found:
        raise ValueError("no date")
    return found[-1 if step.last else 0]


def _as_iso(moment: datetime, step: ToDate, now: datetime) -> str:
    if step.zone:
        moment = moment.replace(tzinfo=moment.tzinfo or now.tzinfo).astimezone(ZoneInfo(step.zone))
    return moment.isoformat(timespec="seconds") if step.time else moment.date().isoformat()


def _first_of_month(text: str) -> str:
    if not (found := _YEAR_AND_MONTH.search(text)):
        raise ValueError("no year and month")
    month = found["digits"] or _MONTHS[(found["after"] or found["before"]).lower().rstrip(".")]
    return date(int(found["year"] or found["late_year"]), int(month), 1).isoformat()


def with_year(heading: str, text: str) -> str | None:
    """A day and month, completed by the one year that the heading above them names."""
    years, found = set(re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", heading)), DAY_AND_MONTH.search(text)
    if not found or len(years) != 1:
        return None
    return f"{years.pop()}年{found[0]}" if "月" in found[0] else f"{found[0]} {years.pop()}"


def possible_orders(texts: Iterable[str], now: datetime) -> list[Order] | None:
    """The orders that read every date written in digits alone; None where there is no such date."""
    orders: list[Order] | None = None
    for text in texts:
        mention = next(mentions(plain(text), now), None)
        if mention and None not in mention.readings:
            orders = [
                order for order in (("dmy", "mdy", "ymd") if orders is None else orders) if order in mention.readings
            ]
    return orders


def _readings(found: re.Match[str], now: datetime) -> dict[Order | None, date]:
    part = found.groupdict()
    options: dict[Order | None, tuple[int, int, int]]
    if part["named"]:
        return {None: now.date() - timedelta(int(_DAYS_AGO.get(part["named"].lower(), 0)))}
    if packed := part["packed"]:
        options = {"ymd": (int(packed[:4]), int(packed[4:6]), int(packed[6:]))}
        options |= _either_way(packed[:2], packed[2:4], packed[4:], now)
    elif part["a"]:
        options = _either_way(part["a"], part["b"], part["c"], now)
        if len(part["c"]) == len(part["a"]) == 2:
            options["ymd"] = (_year(part["a"], now), int(part["b"]), int(part["c"]))
    else:
        n = next(n for n in "123456789" if part["m" + n])
        month = _MONTHS.get(part["m" + n].lower().rstrip("."), part["m" + n])
        options = {None: (_year(part["y" + n] or part["z2"], now), _number(month), _number(part["d" + n]))}
    return {order: day for order, numbers in options.items() if (day := _day(*numbers))}


def _either_way(first: str, second: str, year: str, now: datetime) -> dict[Order | None, tuple[int, int, int]]:
    return {"dmy": (_year(year, now), int(second), int(first)), "mdy": (_year(year, now), int(first), int(second))}


def _day(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day) if 1600 <= year < 2200 else None
    except ValueError:
        return None


def _year(text: str, now: datetime) -> int:
    year = _number(text)
    if len(text) > 2:
        return year
    return year + (2000 if year + 2000 <= now.year + _YEARS_AHEAD else 1900)


def _number(text: str) -> int:
    if text.isdecimal():
        return int(text)
    if "十" in text:
        tens, _, ones = text.partition("十")
        return _number(tens or "1") * 10 + _number(ones or "0")
    return int("".join(str(max(_HAN.find(digit) - 1, 0)) for digit in text) or 0)


def _counted(text: str, count: str, now: datetime) -> datetime:
    found = re.fullmatch(r"(?:/Date\()?(-?\d+(?:\.\d+)?)(?:[+-]\d{4})?(?:\)/)?", text.strip())
    if not found:
        raise ValueError("not a count of time")
    try:
        if count == "excel_serial":
            return _EXCEL_EPOCH + timedelta(seconds=round(float(found[1]) * 86_400))
        return datetime.fromtimestamp(float(found[1]) / (1000 if count == "epoch_milliseconds" else 1), now.tzinfo)
    except (OverflowError, OSError):
        raise ValueError("not a count of time") from None
