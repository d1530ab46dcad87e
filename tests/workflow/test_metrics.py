from prometheus_client.parser import text_string_to_metric_families

from gleanwell.schemas.requirement import Account, ModelCall, Plan
from gleanwell.workflow.operations.metrics import exposition
from gleanwell.workflow.runs import running
from tests.council import Council
from tests.notices import listing, notices
from tests.sites import Reply, in_turn

ITEMS = notices()


def scraped(store):
    return {
        " ".join(
            [sample.name.removeprefix("gleanwell_"), *(v for k, v in sample.labels.items() if k != "task")]
        ): sample.value
        for family in text_string_to_metric_families(exposition(store).decode())
        for sample in family.samples
    }


def test_the_metrics_count_what_the_site_saw_and_the_gate_said(any_store, site):
    council, routes = Council(any_store, site).describe("detail"), listing(ITEMS)
    busy = Reply(status=503, headers={"Retry-After": "0"})
    assert council.run(routes | {"/notice/1": in_turn(busy, routes["/notice/1"])}).passed
    assert not council.run(routes | {"/list": Reply(status=410)}).passed
    call = ModelCall(purpose="choose", prompt="", answer="", input_tokens=700, output_tokens=40, seconds=1)
    plan = Plan(chain=["list"], confidence=1, reasons=[])
    any_store.versions.set_account(council.version.id, Account(plan=plan, evidence=["model"], calls=[call, call]))

    expected = {
        "requests_total 200": 28,
        "requests_total 503": 1,
        "requests_total 410": 1,
        "retries_total": 1,
        "duplicates_total": 0,
        "row_changes_total new": 25,
        "rows": 25,
        "gate_verdicts_total full passed": 1,
        "gate_verdicts_total full failed": 1,
        "model_tokens_total input": 1400,
        "model_tokens_total output": 80,
        "queue_depth": 0,
    }
    metrics = scraped(any_store)
    assert {name: metrics.get(name) for name in expected} == expected
    assert metrics["request_seconds_count"] == sum(v for name, v in metrics.items() if name.startswith("requests_"))


def test_the_queue_of_a_run_under_way_is_seen(council):
    council.describe("detail").site.routes = listing(ITEMS)
    depths = []
    run_id = running.start(council.store, council.version.id)
    running.collect(council.store, run_id, lambda _: depths.append(scraped(council.store).get("queue_depth", 0)))
    assert (max(depths) > 0, depths[-1]) == (True, 0)
