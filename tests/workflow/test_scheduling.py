from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta

import pytest

from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Schedule
from gleanwell.workflow.operations import tasks
from gleanwell.workflow.operations.manifest import read_manifest
from gleanwell.workflow.operations.scheduling import first_missed, next_tick, set_schedule
from tests.council import Council
from tests.notices import api, notices
from tests.sites import Reply


def manifest(store):
    return {entry["name"]: (entry["cron"], entry["timezone"]) for entry in read_manifest(store.settings)}


def test_the_manifest_follows_schedules_renames_and_removals(store, council):
    set_schedule(store, council.describe("api").task, "@daily", "Asia/Shanghai")
    assert manifest(store) == {"notices": ("0 0 * * *", "Asia/Shanghai")}
    tasks.rename(store, council.task, "公告", "ann")
    assert list(manifest(store)) == ["公告"]
    tasks.remove(store, store.tasks.named("公告"), "ann")
    assert manifest(store) == {}


@pytest.mark.parametrize(
    ("cron", "zone", "cause"),
    [
        ("every day", "UTC", "five fields"),
        ("61 7 * * *", "UTC", "not a cron expression"),
        ("0 7 31 2 *", "UTC", "never comes"),
        ("0 7 * * *", "Mars/Base", "not a time zone"),
        ("0 7 * * *", "../../etc", "not a time zone"),
    ],
)
def test_a_bad_schedule_is_refused_and_the_old_one_stays(store, council, cron, zone, cause):
    set_schedule(store, council.describe("api").task, "0 7 * * *")
    with pytest.raises(UsageError, match=cause):
        set_schedule(store, council.task, cron, zone)
    assert manifest(store) == {"notices": ("0 7 * * *", "UTC")}


def test_schedules_that_are_set_at_once_all_reach_a_manifest_that_is_never_seen_half_written(store, site):
    councils = [Council(store, site, f"task-{number}").describe("api") for number in range(12)]

    def schedule_and_look(council):
        set_schedule(store, council.task, "@hourly")
        return council.name in manifest(store)

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(schedule_and_look, councils))
    assert len(manifest(store)) == len(councils)


def test_seven_in_the_morning_stays_seven_when_the_clocks_change():
    first = next_tick(Schedule(cron="0 7 * * *", timezone="Europe/London"), datetime(2026, 3, 27, 12, tzinfo=UTC))
    second = next_tick(Schedule(cron="0 7 * * *", timezone="Europe/London"), first)
    assert [tick.astimezone(UTC).hour for tick in (first, second)] == [7, 6]


def test_one_run_covers_the_days_of_the_runs_that_were_missed(store, council):
    items = [item | {"date": f"{date(2025, 3, item['id']):%d/%m/%Y}"} for item in notices()]
    council.describe("api", first={"keep": [{"op": "date_range", "field": "date", "period": "yesterday"}]})
    set_schedule(store, council.task, "0 7 * * *")

    def days_collected(day):
        at = datetime(2025, 3, 1, 7, tzinfo=UTC) + timedelta(day - 1)
        report = council.run(api(items), scheduled_at=at, covers_since=first_missed(store, council.task, at))
        assert report.passed
        return sorted(int(row["date"][-2:]) for row in store.rows.values(report.run))

    assert [days_collected(day) for day in (10, 11, 15, 16)] == [[9], [10], [11, 12, 13, 14], [15]]


def test_a_schedule_that_a_person_set_outlives_an_edit_that_names_the_same_times(site, shop, store, gleanwell):
    def edit(fields, times, *options):
        gleanwell("edit", "s", f"Collect the {fields} of every item at {site.base}/list, {times}", *options)
        return manifest(store)["s"]

    description = f"Collect the title of every item at {site.base}/list, every morning at 7"
    gleanwell("collect", description, "--name", "s", "--rate", "500")
    gleanwell("schedule", "s", "30 5 * * *", "--timezone", "Europe/Paris")
    assert edit("title and price", "every morning at 7") == ("30 5 * * *", "Europe/Paris")
    assert edit("title and price", "every morning at 8") == ("0 8 * * *", "Europe/Paris")
    assert edit("title and price", "every morning at 8", "--timezone", "Asia/Tokyo") == ("0 8 * * *", "Asia/Tokyo")


def test_an_output_that_is_down_does_not_cost_the_schedule(site, shop, store, gleanwell):
    site.routes["/hook"] = Reply(status=503)
    description = f"Collect the title of every item at {site.base}/list, every morning at 7"
    gleanwell("collect", description, "--name", "s", "--rate", "500", "--out", f"{site.base}/hook", status=1)
    assert manifest(store) == {"s": ("0 7 * * *", "UTC")}


def test_the_times_and_the_zone_of_a_schedule_change_one_at_a_time(store, council, gleanwell):
    council.describe("api")
    assert "no schedule to move" in gleanwell("schedule", "notices", "--timezone", "Asia/Tokyo", status=2).err
    gleanwell("schedule", "notices", "0 7 * * *")
    gleanwell("schedule", "notices", "--timezone", "Asia/Tokyo")
    gleanwell("schedule", "notices", "0 8 * * *")
    assert manifest(store) == {"notices": ("0 8 * * *", "Asia/Tokyo")}
