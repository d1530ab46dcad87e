"""The days and the times of day that a schedule's phrases name."""

import re
from typing import NamedTuple

from gleanwell.agents.requirement.schedule_words import CLOCK, DAY, HAN, HAN_CLOCK, UNTIL, number_of

_WEEKDAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"]
_CLOCKS = [re.compile(pattern, re.VERBOSE) for pattern in (HAN_CLOCK, CLOCK)]
_PERIODS = {
    "morning": "morning|[早晨]|上午",
    "small hours": "凌晨",
    "noon": "中午",
    "afternoon": "afternoon|下午",
    "evening": "evening|傍晚",
    "night": "night|[晚夜]",
}
_MINUTES = {"half past": 30, "quarter past": 15, "quarter to": -15, "半": 30, "一刻": 15, "三刻": 45}
DAY_MINUTES = 24 * 60


class Unclear(Exception):
    """Why the words make no one schedule."""


class _Clock(NamedTuple):
    hour: int
    minute: int
    period: str | None


def period_in(text: str) -> str | None:
    return next((name for name, words in _PERIODS.items() if re.search(words, text)), None)


def weekdays_in(text: str) -> set[int]:
    """As cron counts them, with Sunday as 0."""
    days = {1, 2, 3, 4, 5} if re.search(r"(?:week|work|working|business) ?(?:day|night)|工作日", text) else set()
    days |= {6, 0} if re.search("weekend|周末", text) else set()
    last = None
    name = rf"\b{DAY}" if text.isascii() else "[一二三四五六日天1-7]"
    for found in re.finditer(rf"({UNTIL})?(?:每?(?:周|星期|礼拜))?({name})", text.replace("工作日", "")):
        word = found[2]
        day = _WEEKDAYS.index(word[:3]) if word[:3] in _WEEKDAYS else 0 if word in "日天" else number_of(word) % 7
        days |= {(last + n) % 7 for n in range((day - last) % 7 + 1)} if found[1] and last is not None else {day}
        last = day
    return days


def month_days_in(text: str) -> tuple[str, str]:
    """The day-of-month and weekday fields of a cron expression."""
    words = re.findall(rf"\b(?:first|second|third|fourth|last)\b|最后一|[底末初]|{HAN}", text)
    days = [
        "L" if word in ("last", "最后一", "底", "末") else "1" if word == "初" else str(number_of(word))
        for word in words
    ]
    if any(day != "L" and not 1 <= int(day) <= 31 for day in days):
        raise Unclear("no month has such a day")
    weekdays = weekdays_in(text) if text.isascii() else set()
    if not weekdays:
        return ",".join(days), "*"
    if len(weekdays) > 1 or len(days) > 1 or days[0] not in "L1234":
        raise Unclear("a schedule cannot count such days within a month")
    return "*", f"L{min(weekdays)}" if days == ["L"] else f"{min(weekdays)}#{days[0]}"


def times_in(text: str, period: str | None, is_window: bool = False) -> list[int]:
    """Minutes since the named day began. The small hours of its night lie past 24 hours."""
    pattern = _CLOCKS[not re.search("[\u4e00-\u9fff：]", text)]
    clocks = [_clock(found) for found in pattern.finditer(text)]
    times: list[int] = []
    for at, clock in enumerate(clocks):
        following = clocks[at + 1] if at + 1 < len(clocks) else None
        # "At 2 and 4 pm" are both in the afternoon, and "at 8 and 6 pm" are not.
        shares = following and following.period == "pm" and clock.hour % 12 < following.hour % 12 < 12
        own = clock.period or ("pm" if shares and clock.hour < 7 else period)
        time = _hour(clock.hour, own) * 60 + clock.minute
        if times and time <= times[-1] and not clock.period:
            if not (is_window and clock.hour < 12 and times[-1] < time + 720):
                raise Unclear(f"it does not say whether {clock.hour} is in the morning or later")
            time += 720
        times.append(time)
        period = clock.period if pattern is _CLOCKS[0] and clock.period else period
    return times


def _clock(found: re.Match[str]) -> _Clock:
    part = found.groupdict()
    if named := part.get("named"):
        return _Clock(12, 0, "am" if named == "midnight" else "pm")
    said = (part.get("part") or part["minute"] or "0").removeprefix("a ")
    hour, minute = number_of(part["hour"]), _MINUTES.get(said) or number_of(said)
    if hour > 24 or minute > 59:
        raise Unclear(f"{hour}:{minute:02} is not a time of day")
    period = f"{part['half']}m" if part.get("half") else period_in(part.get("before") or part.get("after") or "")
    return _Clock(hour, minute, period or ("am" if part["hour"].startswith("0") else None))


def _hour(hour: int, period: str | None) -> int:
    if period == "morning" and hour == 12:
        raise Unclear("12 in the morning may be noon or midnight")
    if hour > 12:
        if period in ("am", "morning", "small hours"):
            raise Unclear(f"{hour} is not in the morning")
        return hour
    if period in ("am", "small hours"):
        return hour % 12
    if period in ("night", "evening") and (hour in (0, 12) or (period == "night" and hour < 6)):
        return hour % 12 + 24
    if period == "noon":
        return hour if hour > 9 else hour + 12
    return hour % 12 + 12 if period in ("pm", "afternoon", "evening", "night") else hour
