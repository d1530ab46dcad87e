"""A schedule as it is picked and told in words."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from cron_descriptor import Options, get_description
from fastapi import Depends, Request

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Schedule
from gleanwell.workflow.operations.scheduling import check_timezone, next_tick

_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
RHYTHMS = {
    "": "Only when I ask",
    "*/15 * * * *": "Every 15 minutes",
    "M * * * *": "Every hour",
    "M H * * *": "Every day",
    "M H * * 1-5": "Every weekday",
    **{f"M H * * {number % 7}": f"Every {day}" for number, day in enumerate(_DAYS, 1)},
    "M H 1 * *": "On the first of each month",
}
"""Cron expressions, with M and H where the time of day goes."""


@dataclass(frozen=True)
class Picked:
    rhythm: str = ""
    time: str = "07:00"
    zone: str = ""

    @property
    def schedule(self) -> Schedule | None:
        if not self.rhythm:
            return None
        check_timezone(zone := self.zone.strip() or "UTC")
        if not (clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", self.time)):
            raise UsageError("The time of day is missing.", "Give one such as 07:30.")
        fields = [{"M": str(int(clock[2])), "H": str(int(clock[1]))}.get(each, each) for each in self.rhythm.split()]
        try:
            next_times(schedule := Schedule(cron=" ".join(fields), timezone=zone))
        except (ValueError, KeyError):
            raise UsageError("That is not a schedule.", "Pick one from the list.") from None
        return schedule


async def _from_request(request: Request) -> Picked:
    given = request.query_params if request.method == "GET" else await request.form()
    return Picked(*(str(given.get(name, "")) for name in ("rhythm", "time", "zone")))


Picking = Annotated[Picked, Depends(_from_request)]


def picked(schedule: Schedule | None) -> Picked:
    """One that the list does not have stays as it is, under its own words."""
    if schedule is None:
        return Picked()
    minute, hour, *days = schedule.cron.split()
    rhythm = " ".join(["M" if minute.isdecimal() else minute, "H" if hour.isdecimal() else hour, *days])
    if rhythm not in RHYTHMS:
        return Picked(schedule.cron, zone=schedule.timezone)
    time = f"{int(hour) if hour.isdecimal() else 0:02}:{int(minute) if minute.isdecimal() else 0:02}"
    return Picked(rhythm, time, schedule.timezone)


def in_words(schedule: Schedule) -> str:
    options = Options()
    options.use_24hour_time_format = True
    return f"{get_description(schedule.cron, options)}, in {schedule.timezone}"


def next_times(schedule: Schedule) -> list[datetime]:
    times = [datetime.now(UTC)]
    for _ in range(3):
        times.append(next_tick(schedule, times[-1]))
    return times[1:]
