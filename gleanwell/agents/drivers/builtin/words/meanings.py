"""What each phrase of a description adds to the requirement."""

import calendar
import re
import tomllib
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from importlib.resources import files
from typing import Any

from gleanwell.agents.drivers.builtin.words.lexicon import is_known, unit_of
from gleanwell.extraction.cues import amounts
from gleanwell.extraction.dates import mentions
from gleanwell.extraction.numbers import read_number
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import Compare, DateRange, HasText
from gleanwell.schemas.requirement import Choice, Requirement
from gleanwell.schemas.rules import ToNumber

_DATA = tomllib.loads(files(__package__).joinpath("amounts.toml").read_text("utf-8"))
_QUOTED = re.compile(r"""["“「『‘']([^"”」』]+?)["”」』’'](?![a-z])""")
_PART_OF_YEAR = re.compile(r"(\w+) (?:half|quarter)|\b[QH]([1-4])\b|([一二三四1-4])季度", re.IGNORECASE)
_ORDINALS = ("first", "second", "third", "fourth")
_DAY = timedelta(1)

Groups = dict[str, str]
Change = dict[str, Any]


def _entry(table: str, text: str) -> Any:
    return next((key for key, pattern in _DATA[table].items() if re.match(pattern, text, re.IGNORECASE)), None)


def count_of(text: str) -> int:
    if text[0].isdecimal():
        return int(text.replace(",", ""))
    if text.isascii():
        return int(_DATA["counts"][text.lower().split()[-1]])
    total = digit = 0
    for character in text.replace("两", "二"):
        if character in "十百":
            total, digit = total + (digit or 1) * (10 if character == "十" else 100), 0
        else:
            digit = "一二三四五六七八九".index(character) + 1
    return total + digit


def _terms(text: str) -> list[str]:
    bare = re.split(r"\s*[,、]\s*(?:and |or )?| (?:and|or)(?: then)?(?: also)?(?: for)? |[和或]", text)
    return [term.strip() for term in _QUOTED.findall(text) or bare if term.strip()]


def _days(text: str, year: str = "") -> tuple[date, date]:
    """The first and last day of a year, a month or a day. `year` is that of the range's other end."""
    if not re.search(r"\d{4}", text):
        text = f"{text} {year}" if text.isascii() else f"{year}年{text}"
    if part := _PART_OF_YEAR.search(text):
        return _part_of_year(part, int(re.findall(r"\d{4}", text)[0]))
    if mention := next(mentions(text, datetime.now(UTC)), None):
        days = set(mention.readings.values())
        if len(days) > 1:
            raise Refusal(f"“{text}” could be day-first or month-first.", "Write it as YYYY-MM-DD.")
        return min(days), min(days)
    numbers = sorted(map(int, re.findall(r"\d+", text)), reverse=True)
    named = [int(amounts("months")[word]) for word in re.findall(r"[a-z]+", text.lower()) if word in amounts("months")]
    months = named or numbers[1:] or ([1, 6] if "上半" in text else [7, 12] if "下半" in text else [1, 12])
    if len(numbers) + len(named) > 2 or not 1 <= months[0] <= 12:
        raise Refusal(f"“{text}” is not a date.", "Write it as YYYY-MM-DD.")
    return date(numbers[0], months[0], 1), date(numbers[0], months[-1], calendar.monthrange(numbers[0], months[-1])[1])


def _part_of_year(part: re.Match[str], year: int) -> tuple[date, date]:
    months = 6 if re.search("half|^h", part[0], re.IGNORECASE) else 3
    which = next(filter(None, part.groups())).lower()
    number = 12 // months if which == "last" else _ORDINALS.index(which) + 1 if which in _ORDINALS else count_of(which)
    if (last := number * months) > 12:
        raise Refusal(f"“{part[0]}” is no part of a year.", "Write the dates as YYYY-MM-DD.")
    return date(year, last - months + 1, 1), date(year, last, calendar.monthrange(year, last)[1])


def date_range(said: Groups) -> DateRange:
    year = next(iter(re.findall(r"\d{4}", " ".join(said.values()))), "")
    ends = {name: _days(text, year) for name, text in said.items() if name != "field"}
    first, last = ends.get("since") or ends.get("within"), ends.get("until") or ends.get("within")
    return DateRange(
        field=said.get("field", ""),
        since=first[0] if first else ends["after"][1] + _DAY if "after" in ends else None,
        until=last[1] if last else ends["before"][0] - _DAY if "before" in ends else None,
    )


def _dates(said: Groups, so_far: Requirement) -> Change:
    return {"constraints": [*so_far.constraints, date_range(said)]}


def _recent(said: Groups, so_far: Requirement) -> Change:
    count, unit = count_of(said.get("count", "1")), _entry("days", said["span"])
    days = count * int(unit) if unit else -(-count // 24)
    ahead = said["way"].lower() in ("next", "coming", "未来")
    span = DateRange(field=said.get("field", ""), last_days=None if ahead else days, next_days=days if ahead else None)
    return {"constraints": [*so_far.constraints, span]}


def _period(said: Groups, so_far: Requirement) -> Change:
    span = DateRange(field=said.get("field", ""), period=_entry("periods", said["period"]))
    return {"constraints": [*so_far.constraints, span]}


def _threshold(said: Groups, so_far: Requirement) -> Change:
    measure = _entry("measures", said.get("verb") or said.get("relation", ""))
    unit = said.get("unit", "")
    # In "shorter than 300 pages" the unit says what is compared, and in "under 5 km" it says what sort of thing is.
    counted = unit if is_known(unit) and not unit_of(unit) and unit != "%" else ""
    field = said.get("field") or counted or measure or unit_of(unit) or unit or said.get("money", "")
    value = count_of(said["amount"]) if said["amount"].isalpha() else read_number(said["amount"], ToNumber())
    if "upper" in said:
        upper = read_number(said["upper"], ToNumber())
        added = [Compare(field=field, relation=">=", value=value), Compare(field=field, relation="<=", value=upper)]
    else:
        added = [Compare(field=field, relation=_entry("relations", said["relation"]), value=value)]
    return {"constraints": [*so_far.constraints, *added]}


def _text(said: Groups, so_far: Requirement) -> Change:
    added = HasText(
        field=said.get("field", ""), any_of=_terms(said["terms"]), whole="whole" in said, negate="negate" in said
    )
    return {"constraints": [*so_far.constraints, added]}


def _choice(said: Groups, so_far: Requirement) -> Change:
    return {"choices": [*so_far.choices, Choice(control=said.get("control", ""), option=_terms(said["terms"])[0])]}


def _section(said: Groups, so_far: Requirement) -> Change:
    names = _QUOTED.findall(said["terms"]) or [said["terms"]]
    if len(names) > 1 or so_far.section not in (None, names[0]):
        raise Refusal("The description names several sections.", "Give the address of each, or make a task for each.")
    return {"section": names[0]}


MEANINGS: dict[str, Callable[[Groups, Requirement], Change]] = {
    "output": lambda said, _: {"output": said["format"].lower().replace("excel", "xlsx")},
    "pages": lambda said, _: {"pages": count_of(said["count"]) or None},
    "one page": lambda _, so_far: {"pages": so_far.pages or 1},
    "rows": lambda said, _: {"rows": count_of(said["count"]) or None},
    "recent": _recent,
    "period": _period,
    "dates": _dates,
    "dates of the subject": lambda said, _: {"subject_dates": date_range(said)},
    "threshold": _threshold,
    "text": _text,
    "search": lambda said, so_far: {"keywords": [*so_far.keywords, *_terms(said["terms"])]},
    "choice": _choice,
    "section": _section,
    "no totals": lambda *_: {"totals": False},
    "totals": lambda *_: {"totals": True},
    "stay": lambda *_: {"opens": False},
    "open": lambda *_: {"opens": True},
}
