"""Finds the schedule in a description. Words that speak of one and cannot be read for sure are a question."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gleanwell.agents.requirement.schedule_times import (
    DAY_MINUTES,
    Unclear,
    month_days_in,
    period_in,
    times_in,
    weekdays_in,
)
from gleanwell.agents.requirement.schedule_words import Phrase, count_in, phrases_in
from gleanwell.agents.requirement.zones import zone_named
from gleanwell.schemas.questions import Question, Unsettled

# The hours at which a schedule runs when the description gives no time.
_USUAL_HOURS = {None: 7, "morning": 7, "small hours": 2, "noon": 12, "afternoon": 14, "evening": 19, "night": 19}
_CYCLES = {
    "second": "second|秒",
    "minute": "min|分钟",
    "hour": r"hour|[\d -]h(?:rs?)?\b|小时|钟头|整点",
    "week": "week|周|星期|礼拜",
    "month": "month|月",
    "quarter": "quarter|季度",
    "year": "year|annual|年",
    "day": "",
}
_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_SIMPLIFIED = str.maketrans("週點時個禮鐘號兩間從與後東國動執運", "周点时个礼钟号两间从与后东国动执运")
_URL = re.compile(r"https?://[!-~]+?(?=[,.;)]?(?:\s|$|[^!-~]))")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|《[^》]*》')
_BETWEEN = re.compile(r"(?:[\s,，(（)）的在于按都各和]|\b(?:and|in|only)\b|采集|抓取|爬取|抓|爬)*", re.IGNORECASE)
_REPEATING = ("cron", "uneven", "interval", "month_days", "days", "repeats", "every")
# After these, the words tell of the site or of the rows.
_DESCRIBES = re.compile(
    r"\b(?:for|of|the|an?|their|its|that|which|(?:is|are|gets?)(?: \w+ed)?) $"
    r"|\b(?:published|posted|held|opens?|meets?|paid) $"
    r"|(?:网站|页面|它|[该此这]\w{1,2})[是会]?$",
    re.IGNORECASE,
)
_CLAUSE_START = re.compile(r"(?:^|[,.;:，。；：\n]|\bplease|请)\s*$", re.IGNORECASE)
_CLAUSE_END = re.compile(
    r"\s*(?:$|[,.;!)，。；！\n]|(?:please|and|as|into|to|get|collect|fetch|scrape)\b)|[都帮给把采抓爬收 ]"
)
_VAGUE = re.compile(
    r"\b(?:periodically|on a (?:regular )?schedule|on a regular basis|every so often|regularly(?=[.,]|$))"
    r"|\bevery (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]* \d\d?\b|每年\d\d?月\d\d?[日号]"
    r"|定[期时]地?(?:采|抓|爬|运行|执行|跑|更新)",
    re.IGNORECASE,
)
_ADVICE = "Word it as “every weekday at 07:30, London time”, or leave it out and use `gleanwell schedule`."


class Scheduled(NamedTuple):
    cron: str
    zone: str | None
    start: int
    end: int
    """With `start`, the part of the text that says it."""


def find_schedule(text: str) -> Scheduled | None:
    """Raises `Unsettled` where the text speaks of a schedule that it does not settle."""
    searched = _URL.sub(lambda url: "⌂" * len(url[0]), text).translate(_SIMPLIFIED)
    searched = _QUOTED.sub(lambda quote: quote[0] if "*" in quote[0] else "⌂" * len(quote[0]), searched)
    runs = list(_runs(searched))
    schedules = [run for run in runs if _is_schedule(run, searched)]
    if not schedules:
        orders = (run for run in runs if _is_order_for_a_time(run, searched))
        if span := next(
            ((run[0].start, run[-1].end) for run in orders), (vague := _VAGUE.search(searched)) and vague.span()
        ):
            raise _question(text[span[0] : span[1]], "it names no days or hours to repeat on")
        return None
    run = schedules[0]
    start, end = run[0].start, run[-1].end
    end += searched[end : end + 1] in (")", "）") and bool(re.search("[(（][^)）]*$", searched[start:end]))
    try:
        if len(schedules) > 1:
            raise Unclear(f"“{text[schedules[1][0].start : schedules[1][-1].end]}” speaks of another schedule")
        _check_nothing_is_left(run, [other for other in runs if other is not run], searched[end:])
        return Scheduled(_cron(run), _zone(run), start, end)
    except Unclear as reason:
        raise _question(text[start:end], str(reason)) from None


def _question(words: str, reason: str) -> Unsettled:
    return Unsettled([Question(text=f"When should the task run? “{words}” is not clear: {reason}.")], advice=_ADVICE)


def _runs(text: str) -> Iterator[list[Phrase]]:
    """Phrases that stand together."""
    run: list[Phrase] = []
    for phrase in phrases_in(text):
        if run and not _goes_on(run, text[run[-1].end : phrase.start], text):
            yield run
            run = []
        run.append(phrase)
    if run:
        yield run


def _goes_on(run: list[Phrase], between: str, text: str) -> bool:
    """In "date (UTC), every day", the zone belongs to what came before it."""
    if not _BETWEEN.fullmatch(between):
        return False
    if _texts(run, *_REPEATING, "times", "window") or not re.search("[,，)）]", between):
        return True
    return run[-1].kind == "zone" and bool(_CLAUSE_START.search(text, 0, run[0].start))


def _is_schedule(run: list[Phrase], text: str) -> bool:
    """Words about the rows are none, such as "the daily prices", "events on Saturday" and 每月租金."""
    first = next((phrase for phrase in run if phrase.kind in _REPEATING), None)
    if first is None or _DESCRIBES.search(text, 0, run[0].start):
        return False
    says_every = bool(re.search(r"\b(?:every|each)\b|每", first.text)) or first.kind in ("cron", "repeats", "uneven")
    is_ordered, starts = bool(_texts(run, "verb", "count")), bool(_CLAUSE_START.search(text, 0, run[0].start))
    if _says_when_too(run, first):
        return bool(says_every or is_ordered or starts or _texts(run, "every"))
    ends = _ends_clause(text, run[-1].end, says_every)
    if says_every:
        return ends or is_ordered
    if first.kind in ("days", "month_days"):
        return is_ordered or bool(starts and ends and re.match(r"on .*days|on weekends", first.text))
    is_listed = re.search(r"\b(?:and|or) $", text[: run[0].start])
    return (ends and not is_listed) or run[0].kind == "verb"


def _says_when_too(run: list[Phrase], first: Phrase) -> bool:
    has_time = bool(_texts(run, "times", "window", "past"))
    return has_time or any(each.kind == "every" for each in run if each is not first)


def _is_order_for_a_time(run: list[Phrase], text: str) -> bool:
    """As "run it at 8" is, and "at 6am" where that is a clause of its own."""
    is_clause = _CLAUSE_START.search(text, 0, run[0].start) and _ends_clause(text, run[-1].end, False)
    return any(run[0].kind == "verb" or (is_clause and re.search("^at |点", said)) for said in _texts(run, "times"))


def _ends_clause(text: str, end: int, says_every: bool) -> bool:
    """A word may follow "every day", but after "daily" it is what is daily."""
    found = _CLAUSE_END.match(text, end)
    return found is not None and (found[0] != " " or (says_every and not text.startswith(" of ", end)))


def _check_nothing_is_left(run: list[Phrase], others: list[list[Phrase]], after: str) -> None:
    for other in others:
        stray = [text for text in _texts(other, "times") if re.search(r"[ap]\.?m|\d:\d|noon|night|clock|点", text)]
        if stray and not _texts(run, "times", "window", "past"):
            raise Unclear(f"“{stray[0]}” stands apart from it")
    if limit := re.match(
        r",? ?(?:except|unless|until|starting|during|at \d|[a-z ]*holidays|[，,]?.{0,4}除外)[^,.;]*", after
    ):
        raise Unclear(f"a schedule cannot follow “{limit[0].strip(', ，')}”")


def _texts(run: list[Phrase], *kinds: str) -> list[str]:
    return [phrase.text for phrase in run if phrase.kind in kinds]


def _zone(run: list[Phrase]) -> str | None:
    zones = {words: zone_named(words) for words in _texts(run, "zone")}
    if None in zones.values() or len(set(zones.values())) > 1:
        raise Unclear(f"“{' '.join(zones)}” does not name one time zone")
    return next(iter(zones.values()), None)


def _cron(run: list[Phrase]) -> str:
    for written in _texts(run, "cron"):
        return " ".join(written.strip("`\"'").split()[-5:]).lstrip("`\"'")
    order = "".join("t" if each.kind == "times" else "d" for each in run if each.kind in ("times", "days", "every"))
    if re.search("dt+d+t|td+t+d", order) and _texts(run, "days"):
        raise Unclear("a task has one schedule, with the same times on all its days")
    cycle, step = _cycle(run)
    if cycle in ("minute", "hour"):
        return f"{_within_day(run, cycle, step)} {_days(run, 'day', 1, 0)}"
    times = _times(run)
    minutes, hours = {time % 60 for time in times}, {time // 60 % 24 for time in times}
    if len(minutes) * len(hours) != len(set(times)):
        raise Unclear("the times of one schedule have to share their minutes")
    days = {_days(run, cycle, step, time // DAY_MINUTES) for time in times}
    if len(days) > 1:
        raise Unclear("its times fall on different days")
    _check_count(run, cycle, len(times), min(days))
    return f"{_field(minutes)} {_field(hours)} {min(days)}"


def _cycle(run: list[Phrase]) -> tuple[str, int]:
    """The shortest unit that the schedule repeats in, and how many of them lie between runs."""
    if _texts(run, "uneven") or any("other" in text for text in _texts(run, "days")):
        raise Unclear("a schedule follows the calendar, and cannot skip days or weeks evenly")
    cycles = [_in_largest_unit(*_cycle_of(each)) for each in run if each.kind in ("interval", "repeats", "every")]
    sizes = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"]
    cycle, step = min(cycles, key=lambda each: sizes.index(each[0]), default=("day", 1))
    if cycle == "second" or {"minute": 60, "hour": 24, "month": 12}.get(cycle, 1) % step:
        raise Unclear(f"a schedule cannot repeat evenly every {step} {cycle}s")
    return cycle, step


def _cycle_of(phrase: Phrase) -> tuple[str, int]:
    cycle = next(name for name, words in _CYCLES.items() if re.search(words, phrase.text))
    if phrase.kind != "interval":
        return cycle, 1
    if not (part := re.search(r"half|半|quarter|\.", phrase.text)):
        return cycle, count_in(phrase.text.removeprefix("once ")) or 1
    if part[0] == "." or cycle != "hour":
        raise Unclear("it is not a whole number of minutes, hours or months")
    return "minute", 15 if part[0] == "quarter" else 30


def _in_largest_unit(cycle: str, step: int) -> tuple[str, int]:
    for small, size, large in (("minute", 60, "hour"), ("hour", 24, "day"), ("day", 7, "week")):
        if cycle == small and step % size == 0:
            cycle, step = large, step // size
    return cycle, step


def _within_day(run: list[Phrase], cycle: str, step: int) -> str:
    """The minute and hour fields, for a schedule that repeats within a day."""
    if _texts(run, "times", "period"):
        raise Unclear("it gives both an interval and a time of day")
    _check_count(run, cycle, 1, "")
    past = " ".join(_texts(run, "past"))
    minute = 30 if "half" in past else 15 if "quarter" in past else count_in(past) or 0
    if minute > 59 or (minute and cycle == "minute"):
        raise Unclear("its minutes do not fit the interval")
    hours = f"*/{step}" if cycle == "hour" and step > 1 else "*"
    for window in _texts(run, "window"):
        first, *_, last = times_in(window, None, is_window=True)
        last += DAY_MINUTES * (last <= first)
        if cycle == "minute" and (first % 60 or last % 60):
            raise Unclear("its hours have to begin and end on the hour")
        moments = range(first + minute, last + 1, 60 * step) if cycle == "hour" else range(first, last, 60)
        hours, minute = _field(moment // 60 % 24 for moment in moments), (first + minute) % 60
    return f"{minute if cycle == 'hour' else f'*/{step}' if step > 1 else '*'} {hours}"


def _times(run: list[Phrase]) -> list[int]:
    if _texts(run, "window", "past") and not _texts(run, "times"):
        raise Unclear("it does not name a time of day")
    periods = [period for text in _texts(run, "every", "repeats", "days", "period") if (period := period_in(text))]
    if not (said := _texts(run, "times")):
        named = _texts(run, "period")
        return (
            [0] if "午夜" in named or "半夜" in named else [60 * _USUAL_HOURS[each] for each in set(periods) or [None]]
        )
    if len(set(periods)) > 1 and len(said) != len(periods):
        raise Unclear("it does not say which time is in which part of the day")
    parts: list[str | None] = [*periods] if len(set(periods)) > 1 else [next(iter(periods), None)] * len(said)
    times = [time for text, period in zip(said, parts, strict=True) for time in times_in(text, period)]
    # "Monday night at midnight" is when Tuesday begins.
    return [time or DAY_MINUTES * ("night" in periods) for time in times]


def _days(run: list[Phrase], cycle: str, step: int, later: int) -> str:
    """The day, month and weekday fields. `later` is 1 for a time after the named day's midnight."""
    weekdays, dates = _weekdays(run, cycle), _texts(run, "month_days")
    if not dates and cycle not in _MONTHS:
        weekdays = weekdays or ({1} if cycle == "week" else set(range(7)))
        return f"* * {'*' if len(weekdays) == 7 else _field((day + later) % 7 for day in weekdays)}"
    if weekdays or cycle == "week" or (dates and later):
        raise Unclear("it does not name one day of the month")
    day, weekday = month_days_in(" ".join(dates)) if dates else ("1", "*")
    months = _MONTHS.get(cycle, 1) * step
    month = {1: "*", 12: "1"}.get(months, f"*/{months}")
    return f"{day} {month} {weekday}"


def _weekdays(run: list[Phrase], cycle: str) -> set[int]:
    named = {day for text in _texts(run, "days") for day in weekdays_in(text)}
    if not (left_out := {day for text in _texts(run, "except") for day in weekdays_in(text)}):
        return named
    left = (named or set(range(7))) - left_out
    if not left or cycle != "day":
        raise Unclear("it does not say which days are left")
    return left


def _check_count(run: list[Phrase], cycle: str, times: int, days: str) -> None:
    """A schedule that says "twice a day" needs two times."""
    for text in _texts(run, "repeats", "count"):
        count = count_in(re.sub("^一(?:天|日|周|个?月|小时)", "", text))
        named = (
            len(weekdays_in(" ".join(_texts(run, "days")))) if cycle == "week" else days.split(" ")[0].count(",") + 1
        )
        if count != times * (named or 1) and not (count == 1 and text.endswith("次")):
            raise Unclear("it does not say when each of those runs is")


def _field(numbers: Iterable[int]) -> str:
    ordered = sorted(set(numbers))
    is_range = len(ordered) > 2 and ordered[-1] - ordered[0] == len(ordered) - 1
    return f"{ordered[0]}-{ordered[-1]}" if is_range else ",".join(map(str, ordered))
