"""The next run's time is the one at which Airflow starts it, also when the clocks change."""

from datetime import UTC, datetime

import pytest

from gleanwell.schemas.tasks import Schedule
from gleanwell.workflow.operations.scheduling import next_tick


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 7 * * *", "03-28T07:00", "03-29T06:00"),
        ("30 1 * * *", "03-28T12:00", "03-29T01:30"),
        ("30 1 * * *", "10-24T12:00", "10-25T01:30"),
        ("30 1 * * *", "10-25T01:30", "10-26T01:30"),
        ("30 * * * *", "10-25T00:30", "10-25T01:30"),
    ],
)
def test_a_tick_at_a_change_of_daylight_saving(cron, after, expected):
    tick = next_tick(Schedule(cron=cron, timezone="Europe/London"), datetime.fromisoformat(f"2026-{after}Z"))
    assert tick.astimezone(UTC) == datetime.fromisoformat(f"2026-{expected}Z")
