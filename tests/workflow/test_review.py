"""Drafts as the pages handle them, without a browser. tests/ui has the pages themselves."""

from contextlib import suppress

import pytest

from gleanwell.agents.tools import spots
from gleanwell.schemas.drafts import Asked
from gleanwell.schemas.errors import GleanwellError
from gleanwell.workflow.operations import tasks
from gleanwell.workflow.review import correcting, drafting, jobs
from gleanwell.workflow.review.alternatives import Click
from gleanwell.workflow.review.draft_pages import pages_of
from gleanwell.workflow.review.summary import summary_of
from tests import notices

ITEMS = notices.notices(12)
TITLES = "Collect the title and author of every notice at URL/table"


@pytest.fixture
def draft(store, site):
    site.routes = notices.table(ITEMS) | notices.listing(ITEMS) | notices.sheet(ITEMS)

    def make(description=TITLES, name="weekly", **more):
        job, _ = jobs.submit(
            store, "author", name, Asked(description=description.replace("URL", site.base), **more), "ann"
        )
        with suppress(GleanwellError):
            drafting.carry_out(store, job.id)
        return store.jobs.get(job.id)

    return make


def changed(store, job, change):
    correcting.begin(store, job)
    correcting.carry_out(store, job, change)
    return store.jobs.get(job.id)


def first_page(store, job):
    return pages_of(store, job).page(jobs.asked_of(job).outcome.pages[0].location)


def spot_of(store, job, text):
    return next(spot for element, spot in spots.numbers_of(first_page(store, job)).items() if element.text == text)


def column(job, name):
    return [row[name].text for row in jobs.asked_of(job).outcome.rows]


def test_a_change_that_the_gate_refuses_leaves_a_draft_that_can_be_approved(store, site, draft):
    good = draft()
    site.routes["/other"] = notices.table([item | {"author": f"ZoÃ« {item['author']}"} for item in ITEMS])["/table"]
    job = changed(store, good, correcting.describe(TITLES.replace("URL/table", f"{site.base}/other")))
    assert "garbled" in jobs.asked_of(job).outcome.notice
    assert (job.state, job.version_id, job.run_id) == ("review", good.version_id, good.run_id)
    jobs.approve(store, job, "ann")
    assert [task.name for task in store.tasks.all()] == ["weekly"]


def test_purging_a_task_takes_its_own_drafts_and_not_a_new_one_with_its_name(store, draft):
    first, namesake = draft(), draft()
    jobs.approve(store, first, "ann")
    edit = draft(edit=True)
    tasks.remove(store, store.tasks.named("weekly"), "bo", purge=True)
    assert [job.id for job in store.jobs.open()] == [namesake.id]
    assert not (store.settings.home / "archive" / f"run--{edit.id}").exists()
    jobs.approve(store, namesake, "ann")
    assert store.tasks.named("weekly").active_version_id == namesake.version_id


def test_a_draft_follows_its_task_to_a_new_name_and_shows_the_answers_that_the_task_has(store, draft):
    jobs.approve(store, draft(hints=["The author is the one under Ward"]), "ann")
    edit = draft(TITLES.replace("title", "title, fee"), edit=True)
    tasks.rename(store, store.tasks.named("weekly"), "daily", "bo")
    summary = summary_of(store, store.jobs.get(edit.id))
    assert (summary.task.name, summary.kept_answers) == ("daily", ["The author is the one under Ward"])


def test_a_zone_that_only_the_browser_knows_is_not_used(store, draft):
    zones = [draft(f"{TITLES}, every day at 6", zone=zone) for zone in ("Etc/Unknown", "Asia/Tokyo")]
    assert [summary_of(store, job).schedule.timezone for job in zones] == ["UTC", "Asia/Tokyo"]


def test_a_job_with_the_arguments_of_the_first_release_is_carried_out(store, site, draft):
    arguments = {"description": TITLES.replace("URL", site.base), "hints": [], "example": "", "chosen": {"title": "a1"}}
    job, _ = store.jobs.create("author", "old", arguments, "ann")
    drafting.carry_out(store, job.id)
    assert store.jobs.get(job.id).state == "review"


def test_clicks_say_what_a_row_is_and_then_where_its_value_stands(store, draft):
    job = draft("Collect the zork of every notice at URL/list")
    job = changed(store, job, correcting.point(Click("records", 0, spot_of(store, job, ITEMS[1]["title"]))))
    job = changed(store, job, correcting.point(Click("column", 0, spot_of(store, job, ITEMS[1]["fee"]), "zork")))
    assert job.state == "review" and column(job, "zork") == [item["fee"][1:-1] for item in ITEMS[:10]]


def test_a_click_in_the_grid_of_a_file_adds_its_column(store, draft):
    job = draft("Collect the title of every notice at URL/file.csv")
    (grid, *_) = spots.grids_of(first_page(store, job))
    place = grid.rows[0].index(ITEMS[0]["ward"])
    job = changed(store, job, correcting.point(Click("column", 0, spots.cell_spot(0, 0, place))))
    assert job.state == "review" and column(job, "ward") == [item["ward"] for item in ITEMS[:10]]


def test_a_first_click_among_the_blocks_of_an_article_does_not_make_them_rows(store, site, draft):
    story = "".join(f"<p>{item['title']}, and so on for a line or two of plain running text.</p>" for item in ITEMS)
    site.routes["/story"] = f"<html><body><div><h1>Hearings</h1>{story}</div><footer><b>Q7</b></footer></body></html>"
    job = draft("From URL/story take: blip, zork")
    for text, name in (("Hearings", "blip"), ("Q7", "zork")):
        job = changed(store, job, correcting.point(Click("column", 0, spot_of(store, job, text), name)))
    assert (job.state, column(job, "blip"), column(job, "zork")) == ("review", ["Hearings"], ["Q7"])


def test_a_click_asks_the_site_for_nothing_that_the_sample_has_read(store, site, draft):
    site.routes = notices.listing(items := notices.notices())
    job = draft("Collect the title and author of every notice at URL/list")
    site.asked.clear()
    job = changed(store, job, correcting.point(Click("column", 0, spot_of(store, job, items[0]["ward"]), "author")))
    assert column(job, "author")[0] == items[0]["ward"] and not site.asked
