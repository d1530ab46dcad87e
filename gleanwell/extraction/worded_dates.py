"""Dates and ages in the words of any language that the CLDR has."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gleanwell.extraction import cldr

_YEAR = r"(?P<year>(?:1[6-9]|2[015])\d\d)"
_DAY = r"(?P<day>[0-3]?\d)"
# Each is looked for at every place, because a form that matches but names no month must not hide one that does.
_FORMS = [
    re.compile(rf"(?<![\d:])(?=(?P<all>{form})(?![\d:]))")
    for form in (
        rf"{_DAY}(?P<words>\D{{2,40}}?){_YEAR}",
        rf"{_YEAR}(?P<words>\D{{2,40}}?){_DAY}",
        rf"{_YEAR}(?P<fillers>\D{{1,8}}?){_DAY}[.-]?\s?(?P<words>[^\s\d,]+)",
        rf"{_DAY}-(?P<words>[^\s\d-]{{3,5}})-(?P<year>\d\d)",
        rf"(?<!\S)(?P<words>[^\s\d]{{2,20}})\s{_DAY}(?P<fillers>\D{{1,4}}?){_YEAR}",
    )
]
# Languages that number their months.
_NUMBERED = [
    re.compile(rf"(?<!\d)(?P<all>{form})(?!\d)", re.IGNORECASE)
    for form in (
        rf"{_YEAR}\s?(?:년|оны)\s?(?P<month>\d\d?)(?:\s?월|-р сар(?:ын)?)\s?{_DAY}일?",
        rf"{_DAY}\s(?:tháng|thg)\s(?P<month>\d\d?)(?:,|\snăm)?\s{_YEAR}",
        rf"(?P<era>令和|平成|民國|民国)\s?(?P<year>\d{{1,3}}|元)\s?年\s?(?P<month>\d\d?)\s?月\s?{_DAY}\s?日",
    )
]
_YEAR_BEFORE_ERA = {"令和": 2018, "平成": 1988, "民國": 1911, "民国": 1911}
_BUDDHIST_LEAD = 543
# The CLDR's patterns lack the endings of ordinals, and the names of eras.
_MORE_FILLERS = frozenset("o º er e ko dl сарын го ого года року roku พ ศ ค".split())
# A longer text is prose, and not a date line that says "3 days ago".
_LONGEST_AGE = 60


class WordedDate(NamedTuple):
    start: int
    end: int
    year: str
    months: list[int]
    """Several, where languages disagree about the name."""
    day: int
    name: str = ""
    is_likely: bool = True
    """False for a short name that only rarer languages have, unless the language was given."""


def worded_dates(text: str, language: str | None) -> Iterator[WordedDate]:
    for form in _NUMBERED if not text.isascii() or "thg" in text else ():
        for found in form.finditer(text):
            year = int(found["year"].replace("元", "1")) + _YEAR_BEFORE_ERA.get(found.groupdict().get("era", ""), 0)
            yield WordedDate(*found.span("all"), str(year), [int(found["month"])], int(found["day"]))
    for form in _FORMS if re.search(r"\d{4}|-\d\d", text) else ():
        yield from filter(None, (_named(found, language) for found in form.finditer(text)))


def _named(found: re.Match[str], language: str | None) -> WordedDate | None:
    name = _month_name(found["words"])
    if not name or not _are_fillers(cldr.phrase(found.groupdict().get("fillers", "")).split()):
        return None
    speakers, year = cldr.languages("months", name), found["year"]
    if "th" in speakers and int(year) > 2500:
        year = str(int(year) - _BUDDHIST_LEAD)
    is_likely = len(name) > 3 or not name.isascii() or language in speakers or not cldr.COMMON.isdisjoint(speakers)
    months = cldr.meanings("months", name, language)
    return WordedDate(*found.span("all"), year, months, int(found["day"]), name, is_likely)


def worded_age(text: str, language: str | None) -> tuple[int, int, int] | None:
    """The start, end and seconds of an age such as "vor 3 Tagen"."""
    found = re.fullmatch(r"(\D*)(\d{1,4})(\D+)", text) if len(text) <= _LONGEST_AGE else None
    if not found:
        return None
    before, after = cldr.phrase(found[1]).split()[-3:], cldr.phrase(found[3]).split()[:4]
    for first in range(len(before) + 1):
        for last in range(len(after), 0, -1):
            words = " ".join([*before[first:], "0", *after[:last]])
            speakers = cldr.languages("ages", words)
            seconds = cldr.meanings("ages", words, language)
            if len(seconds) == 1 and (language in speakers or cldr.COMMON & speakers.keys()):
                return 0, len(text), int(found[2]) * seconds[0]
    return None


def _month_name(text: str) -> str | None:
    """The month that the words name, if all the others only join a date's parts."""
    words = cldr.phrase(text).split()
    for length in range(min(len(words), 6), 0, -1):
        for first in range(len(words) - length + 1):
            name = " ".join(words[first : first + length])
            # Hebrew joins its "in" to the month, and Basque its "of".
            name = name if cldr.languages("months", name) else name.removeprefix("ב").removesuffix("ren")
            is_month = (
                (len(name) > 1 or not name.isascii())
                and cldr.languages("months", name)
                and (len(words) == 1 or not _are_fillers([name]))
            )
            if is_month and _are_fillers(words[:first] + words[first + length :]):
                return name
    return None


def _are_fillers(words: list[str]) -> bool:
    return all(word in _MORE_FILLERS or word in cldr.listed("date_fillers") for word in words)
