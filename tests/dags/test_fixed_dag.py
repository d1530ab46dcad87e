import pytest

from gleanwell.cli.dag_trial import STEPS, run_through_dag
from tests import notices
from tests.council import Council

pytestmark = pytest.mark.slow

ITEMS = notices.notices()
KINDS = ["search", "list", "detail", "api", "interactive", "file"]


def test_each_type_runs_in_real_airflow_with_no_model_and_a_failed_gate_fails_the_run(store, site, chromium):
    for source in (notices.search, notices.listing, notices.api, notices.app, notices.sheet):
        site.routes |= source(ITEMS)
    tasks = [Council(store, site, kind).describe(kind) for kind in KINDS]
    broken = Council(store, site, "broken").describe("list", first={"records": notices.css("li.gone")})

    *good, bad = run_through_dag(store.settings.home, *KINDS, "broken")

    assert [run.steps for run in good] == [dict.fromkeys(STEPS, "success")] * len(KINDS)
    for each in tasks:
        assert [row["title"] for row in store.rows.values(each.task.published_run_id)] == [i["title"] for i in ITEMS]
    assert (bad.state, bad.steps["gate_sample"], bad.steps["publish"]) == ("failed", "failed", "upstream_failed")
    assert broken.task.published_run_id is None
    assert bad.model_code == []
