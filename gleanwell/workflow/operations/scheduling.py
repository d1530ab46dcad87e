"""When a task runs by itself."""

from copy import copy
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Schedule, Task, Version
from gleanwell.store import Store
from gleanwell.workflow.operations.manifest import write_manifest

# A run may take a while, so a task has stalled only this long after it missed a second tick.
_GRACE = timedelta(hours=1)
_PRESETS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def set_schedule(store: Store, task: Task, cron: str | None, timezone: str = "UTC", author: str | None = None) -> Task:
    """Without a cron expression, the task runs only when asked."""
    store.tasks.set_schedule(task.id, checked_schedule(cron, timezone) if cron else None, author)
    write_manifest(store)
    return store.tasks.get(task.id)


def replace_schedule(store: Store, task: Task, schedule: Schedule | None, author: str) -> Task:
    if schedule is None:
        return set_schedule(store, task, None, author=author)
    return set_schedule(store, task, schedule.cron, schedule.timezone, author)


def change_schedule(store: Store, task: Task, cron: str | None, timezone: str | None, author: str) -> Task:
    """Of the times and the zone, the one that is not given stays as it is."""
    if task.schedule is None and cron is None:
        raise UsageError(f"`{task.name}` has no schedule to move to {timezone}.", "Give a cron expression too.")
    old = task.schedule or Schedule(cron="")
    return set_schedule(store, task, cron or old.cron, timezone or old.timezone, author)


def follow_description(store: Store, before: Task, version: Version, author: str) -> Schedule | None:
    """Sets the schedule that a newly active version asks for. `before` is the task as it stood until then.

    What a person has set since stays, unless the description's times or time zone have changed.
    """
    cron, timezone = version.requirement.schedule, _described_zone(version)
    if cron is None:
        return None
    if (
        before.active_version_id
        and not before.removed_at
        and _described_zone(store.versions.active(before)) == timezone
    ):
        if cron == before.requirement.schedule:
            return None
        timezone = before.schedule.timezone if before.schedule else timezone
    return set_schedule(store, before, cron, timezone, author).schedule


def _described_zone(version: Version) -> str:
    return version.requirement.schedule_zone or version.config.timezone


def next_tick(schedule: Schedule, after: datetime) -> datetime:
    """As Airflow has it. A time that the clocks show twice is the second, and one that they skip is an hour later."""
    zone = ZoneInfo(schedule.timezone)
    on_clock = after.astimezone(zone).replace(tzinfo=None)
    ticks = copy(_parsed(schedule.cron))
    tick: datetime = ticks.get_next(datetime, on_clock)
    if ticks.expanded[1] == ["*"]:
        return (after.astimezone(UTC) + (tick - on_clock)).astimezone(zone)
    return max(tick.replace(tzinfo=zone, fold=fold).astimezone(UTC) for fold in (0, 1)).astimezone(zone)


def first_missed(store: Store, task: Task, scheduled_at: datetime) -> datetime | None:
    """The first tick since the last publication, if it came before this run's. The run then covers from there."""
    if task.schedule is None or task.published_run_id is None:
        return None
    tick = next_tick(task.schedule, store.runs.get(task.published_run_id).scheduled_at)
    return tick if tick < scheduled_at else None


def next_run(task: Task, now: datetime) -> datetime | None:
    is_due = task.active_version_id and not task.options.paused
    return next_tick(task.schedule, now) if task.schedule and is_due else None


def has_stalled(task: Task, published_at: datetime | None, now: datetime) -> bool:
    if task.schedule is None or task.active_version_id is None or task.options.paused:
        return False
    since = max(filter(None, (task.schedule.since or task.created_at, published_at)))
    first = next_tick(task.schedule, since)
    return first < now and next_tick(task.schedule, first) + _GRACE < now


def is_timezone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return False
    return True


def check_timezone(name: str) -> None:
    if not is_timezone(name):
        raise UsageError(f"`{name}` is not a time zone.", "Use a name such as Europe/London or UTC.")


@cache
def _parsed(cron: str) -> Any:
    """Parsing costs more than finding a tick, and many tasks have the same times."""
    from croniter import croniter

    return croniter(cron)


def checked_schedule(cron: str, timezone: str) -> Schedule:
    from croniter import CroniterError

    check_timezone(timezone)
    fields = _PRESETS.get(cron.strip(), cron).split()
    schedule = Schedule(cron=" ".join(fields), timezone=timezone, since=datetime.now(UTC))
    advice = "Give minute, hour, day, month and weekday: `0 7 * * *` is every morning at 7."
    if len(fields) != 5:
        raise UsageError(f"`{cron}` is not a cron expression of five fields.", advice)
    try:
        next_tick(schedule, datetime.now(UTC))
    except CroniterError:
        raise UsageError(f"`{cron}` is not a cron expression, or names a time that never comes.", advice) from None
    return schedule
