import json
from datetime import UTC, datetime, timedelta

import pytest

from gleanwell.schemas.errors import GleanwellError
from gleanwell.store import Store
from gleanwell.workflow.operations.alerts import send_alerts
from gleanwell.workflow.operations.scheduling import set_schedule
from tests.notices import api, listing, notices
from tests.sites import Reply, Site, in_turn

ITEMS = notices()
BROKEN = api([item | {"author": None} for item in ITEMS])


def alerts(council, now=None):
    heard = []
    send_alerts(council.store, council.task, [heard.append], now)
    return [(alert.alert, alert.state) for alert in heard]


def after(council, routes, **options):
    council.run(routes, **options)
    return alerts(council)


def test_an_alert_goes_out_when_the_state_changes_and_not_on_every_run(council):
    council.describe("api")
    heard = [after(council, routes) for routes in (api(ITEMS), BROKEN, BROKEN, api(ITEMS), api(ITEMS))]
    assert heard == [[], [("gate", "firing")], [], [("gate", "resolved")], []]


@pytest.mark.parametrize(("failing", "heard"), [(2, []), (5, [("failed_requests", "firing")])])
def test_over_a_tenth_of_requests_failing_is_told_even_if_retries_get_every_page(council, failing, heard):
    routes, busy = listing(ITEMS), Reply(status=503, headers={"Retry-After": "0"})
    routes |= {f"/notice/{n}": in_turn(busy, routes[f"/notice/{n}"]) for n in range(1, failing + 1)}
    assert after(council.describe("detail"), routes) == heard


def test_a_run_that_reads_the_same_record_again_and_again_is_told(council):
    urls = [f"{council.site.base}/api?copy={number}" for number in range(120)]
    assert after(council.describe("api", first={"urls": urls}), api(ITEMS[:1])) == [("duplicates", "firing")]


def test_a_scheduled_task_that_has_stopped_publishing_is_told(council):
    council.describe("api").run(api(ITEMS))
    set_schedule(council.store, council.task, "@daily")
    now = datetime.now(UTC)
    assert [alerts(council, now + timedelta(days)) for days in (1, 3, 4)] == [[], [("stalled", "firing")], []]


def test_an_unusually_long_time_without_new_rows_is_told(council):
    council.describe("api")
    began = datetime.now(UTC) - timedelta(30)

    def on_day(day, count):
        return after(council, api(notices(count)), scheduled_at=began + timedelta(day))

    assert [on_day(day, 20 + day) for day in range(5)] == [[]] * 5
    assert [on_day(5, 24), on_day(9, 24), on_day(10, 25)] == [[], [("quiet", "firing")], [("quiet", "resolved")]]


def test_new_rows_are_told_once_to_those_who_ask(council):
    assert after(council.describe("api"), api(ITEMS)) == []
    council.store.tasks.set_options(council.task.id, council.task.options.model_copy(update={"alert_new_rows": True}))
    assert after(council, api(notices(27))) == [("new_rows", "firing")]
    assert alerts(council) == after(council, api(notices(27))) == []


def test_an_alert_that_the_webhook_did_not_take_is_sent_again_and_its_address_is_kept_secret(council):
    council.describe("api").run(BROKEN)
    with Site({"/secret-token": in_turn(Reply(status=500), "ok")}) as hook:
        settings = council.store.settings.model_copy(update={"alert_webhook": f"{hook.base}/secret-token"})
        with Store(settings) as store:
            with pytest.raises(GleanwellError, match="answers 500") as failure:
                send_alerts(store, council.task)
            assert [len(send_alerts(store, council.task)) for _ in range(2)] == [1, 0]
    assert "secret-token" not in str(failure.value)
    assert json.loads(hook.asked[-1].body)["text"].startswith("notices: Refused: `author` is blank")
