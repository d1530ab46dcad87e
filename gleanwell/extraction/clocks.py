"""The time of day beside a date, and the zone that it names."""

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from gleanwell.extraction.cues import amounts

_AFTERNOON = "下午|晚上|傍晚|午後|오후"
_TIME = rf"""(?:(?P<period>{_AFTERNOON}|上午|早上|凌晨|午前|오전)\s?)?(?<![\d:.])(?P<hour>[01]?\d|2[0-4])
    (?:(?:[:h时時点]|시\s?|\.(?=\d\d\s?(?:[ap]\.?\s?m\b|uhr|uur)))(?P<minute>[0-5]\d)(?:[:分](?P<second>[0-5]\d))?[分秒분]?
       (?:[.,]\d+)?(?!\d)|(?=\s?(?:[ap]\.?m\b|uhr\b)))
    (?:\s?(?P<half>[ap])\.?\s?m\b\.?|\s?(?:uhr|uur|hrs|h)\b)?"""
_ZONE = r"""(?:\s?\(?(?:(?:GMT|UTC?)\s?(?=[+−-]\d))?
    (?:(?P<offset>(?:(?<=[TC])|(?<=[TC]\s))[+−-]\d\d?(?::?\d\d)?|[+−-](?:0\d|1[0-4])(?::?(?:00|30|45))?)(?![\d:]|\s?[ap]\.?m)
      |(?P<zone>[A-Za-z]+/[A-Za-z_/]+|[^\W\d]+))\)?)?"""
# A weekday, or a word such as "at", "um" or "a las", may stand between the date and the time.
_AFTER = re.compile(rf"(?:T|[^\d]{{0,14}}?){_TIME}{_ZONE}", re.IGNORECASE | re.VERBOSE)
_BEFORE = re.compile(rf"{_TIME}{_ZONE}[^\d]{{0,16}}$", re.IGNORECASE | re.VERBOSE)
_LOOKS_LIKE_ZONE = re.compile(r"[A-Z]{1,2}[SD]T")
_RANGE_END = re.compile(r"\s?(?:[-–—]|to)\s?(\d\d?)(?:[:.]\d\d)?\s?([ap])\.?m\b", re.IGNORECASE)


def moment_of(day: date, text: str, start: int, end: int, now: datetime) -> datetime | None:
    """The day with the time that stands beside its place in the text. It has a zone only if the text names one."""
    found = _AFTER.match(text, end) or _BEFORE.search(text, 0, start)
    if not found:
        return None
    hours = timedelta(hours=_hour(found))
    moment = datetime.combine(day, time(0, int(found["minute"] or 0), int(found["second"] or 0))) + hours
    return moment.replace(tzinfo=_zone(found, moment, now))


def without_clock(text: str, start: int, end: int) -> str:
    """The text without the date at a place, and without the time beside that."""
    if found := _AFTER.match(text, end) or _BEFORE.search(text, 0, start):
        is_word = found["zone"] and found["zone"].lower() not in amounts("zones")
        start, end = min(start, found.start()), max(end, found.start("zone") if is_word else found.end())
    return f"{text[:start]} {text[end:]}"


def _hour(found: re.Match[str]) -> int:
    hour, half = int(found["hour"]), (found["half"] or "").lower()
    if not half and hour <= 12 and (until := _RANGE_END.match(found.string, found.end("minute"))):
        # In "7:00 - 9:00 pm" the start is in the end's half of the day, unless that would put it after the end.
        is_same_half = hour % 12 <= int(until[1]) % 12
        half = "p" if is_same_half == (until[2].lower() == "p") else "a"
    if period := found["period"]:
        return 24 if (period, hour) == ("晚上", 12) else hour % 12 + 12 * bool(re.fullmatch(_AFTERNOON, period))
    return hour % 12 + 12 * (half == "p") if half and hour <= 12 else hour


def _zone(found: re.Match[str], moment: datetime, now: datetime) -> tzinfo | None:
    if offset := found["offset"]:
        # Without seconds, "10:00-11:00" is a range of times.
        is_range = offset[0] == "-" and ":" in offset and not found["second"] and not re.search("[TC]", found[0])
        digits = offset[1:].replace(":", "")
        hours, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
        ahead = timedelta(hours=int(hours), minutes=int(minutes))
        return None if is_range else timezone(ahead if offset[0] == "+" else -ahead)
    name = found["zone"] or ""
    if "/" in name:
        return ZoneInfo(name) if name in available_timezones() else None
    if name and name == moment.replace(tzinfo=now.tzinfo).tzname():
        return now.tzinfo
    # In lower case, "et", "est" and "west" are words.
    known = amounts("zones").get(name.lower()) if not name.islower() or name in ("utc", "gmt", "z", "мск") else None
    if known:
        return ZoneInfo(known) if "/" in known else timezone(timedelta(hours=float(known)))
    if _LOOKS_LIKE_ZONE.fullmatch(name):
        raise ValueError(f"“{name}” names no one time zone, so the task needs the source's zone (--timezone)")
    return None
