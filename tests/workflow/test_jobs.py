"""What the pages and the authoring DAG do, without Airflow."""

import pytest

from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.workflow import drafting, jobs
from gleanwell.workflow.manifest import read_manifest
from tests.notices import api, listing, notices
from tests.sites import Reply

ITEMS = notices(8)


def drafted(store, job):
    drafting.carry_out(store, job.id)
    return store.jobs.get(job.id)


def described(store, site, more=""):
    site.routes = listing(ITEMS)
    asked = jobs.Asked(description=f"Collect the title, author and ward of every notice at {site.base}/list{more}")
    return drafted(store, jobs.submit(store, "author", "notices", asked, "ann"))


def test_a_draft_does_nothing_until_it_is_approved_and_then_takes_its_schedule_from_the_description(store, site):
    job = described(store, site, ", every morning at 7")
    assert (job.state, store.tasks.named("notices").active_version_id) == ("review", None)
    assert read_manifest(store.settings) == []
    jobs.approve(store, job, "bo")
    version = store.versions.active(store.tasks.named("notices"))
    assert (version.author, version.decided_by) == ("ann", "bo")
    assert [entry["cron"] for entry in read_manifest(store.settings)] == ["0 7 * * *"]


def test_the_approval_of_a_draft_that_has_since_been_replaced_is_turned_down(store, site):
    first, second = described(store, site), described(store, site)
    with pytest.raises(UsageError, match="replaced"):
        jobs.approve(store, first, "bo")
    jobs.approve(store, second, "bo")
    assert store.tasks.named("notices").active_version_id == second.version_id


def test_a_rejected_draft_cannot_be_approved(store, site):
    job = described(store, site)
    jobs.reject(store, job, "bo")
    with pytest.raises(UsageError):
        jobs.approve(store, job, "ann")
    assert store.tasks.named("notices").active_version_id is None


def test_another_candidate_can_be_chosen_for_a_field(store, site):
    site.routes = api([{"title": i["title"], "author": i["author"], "author_ward": i["ward"]} for i in ITEMS])
    asked = jobs.Asked(description=f"Collect the title and author from {site.base}/api")
    job = drafted(store, jobs.submit(store, "author", "notices", asked, "ann"))
    runner_up = store.versions.get(job.version_id).account.contenders["author"][1]
    corrected = drafted(store, jobs.correct(store, job, "bo", jobs.Asked(chosen={"author": runner_up.id})))
    assert [row["author"] for row in store.rows.values(corrected.run_id)] == [item["ward"] for item in ITEMS]
    assert store.versions.get(job.version_id).state == "rejected"


def test_a_refusal_is_kept_with_the_job(store, site):
    job = jobs.submit(store, "author", "", jobs.Asked(description=f"Collect the title at {site.base}/gone"), "ann")
    with pytest.raises(Refusal):
        drafted(store, job)
    job = store.jobs.get(job.id)
    assert (job.state, "404" in job.message) == ("refused", True)


def test_a_failed_gate_starts_one_repair_if_the_task_opted_in_and_the_config_is_to_blame(store, council):
    renamed = api([{("writer" if key == "author" else key): value for key, value in i.items()} for i in ITEMS])

    def starts_repair(routes):
        council.run(routes)
        return jobs.automatic_repair(store, council.task) is not None

    council.describe("api").run(api(ITEMS))
    assert not starts_repair(renamed)
    store.tasks.set_options(council.task.id, council.task.options.model_copy(update={"auto_repair": True}))
    assert [starts_repair(each) for each in ({"/api": Reply(status=403)}, renamed, renamed)] == [False, True, False]
