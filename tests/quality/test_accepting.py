import pytest

from gleanwell.schemas.errors import UsageError
from gleanwell.workflow.drafts.authoring import Order, draft
from gleanwell.workflow.drafts.rounds import Unrepaired
from gleanwell.workflow.runs.accepting import accept
from tests.notices import api, listing, notices

ITEMS = notices()
NO_AUTHORS = [item | {"author": None} for item in ITEMS]


def test_a_refused_run_keeps_its_rows_and_leaves_the_last_good_ones_alone(store, council):
    good, refused = council.describe("api").run(api(ITEMS)), council.run(api(NO_AUTHORS))
    assert (refused.passed, council.task.published_run_id) == (False, good.run)
    assert len(list(store.rows.values(refused.run))) == len(ITEMS)


def test_an_accepted_run_is_published_on_record_and_the_alarm_comes_back(store, council):
    council.describe("api").run(api(ITEMS))
    run = accept(store, council.run(api(NO_AUTHORS)).run, "ann")
    assert (council.task.published_run_id, run.accepted_by) == (run.id, "ann")
    assert not council.run(api(NO_AUTHORS)).passed


def test_a_new_baseline_ends_that_alarm_and_no_other(store, council):
    council.describe("api").run(api(ITEMS))
    accept(store, council.run(api(NO_AUTHORS)).run, "ann", baseline=True)
    assert [council.run(api(NO_AUTHORS), kind).passed for kind in ("sample", "full", "full")] == [True] * 3
    assert not council.run(api([item | {"ward": None} for item in NO_AUTHORS])).passed


def test_an_accepted_shortfall_blocks_again_when_it_grows(store, council):
    council.describe("api", first={"total": {"source": {"op": "json", "path": "total"}}})
    accept(store, council.run(api(ITEMS, total=30)).run, "ann", baseline=True)
    assert [council.run(api(ITEMS, total=total)).passed for total in (30, 30, 60)] == [True, True, False]


def test_the_refused_first_run_of_a_description_can_be_accepted_as_its_refusal_says(store, site):
    site.routes = listing(ITEMS)
    site.routes["/list"] = site.routes["/list"].replace("<ul>", "<p>Showing 1 to 10 of 40 notices</p><ul>")
    with pytest.raises(Unrepaired) as refusal:
        draft(
            store, Order(f"Collect the title and ward of every notice at {site.base}/list", "n", rate=5000), full=True
        )
    assert "gleanwell accept" in refusal.value.advice
    assert accept(store, refusal.value.report.run, "ann").id == store.tasks.named("n").published_run_id


def test_only_a_refused_full_run_can_be_accepted(store, council):
    for report in (council.describe("api").run(api(ITEMS)), council.run(api(NO_AUTHORS), "sample")):
        with pytest.raises(UsageError):
            accept(store, report.run, "ann")
