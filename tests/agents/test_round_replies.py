"""An API's reply of a round size, with no pager."""

import json

import pytest

from tests.sites import Reply

SHOPS = [{"id": str(number), "name": f"Shop {number}"} for number in range(1, 538)]
SAID = "Get the id and name of all shops from URL/shops"


def api(choose):
    return lambda asked: Reply(json.dumps(choose(asked.params)), headers={"content-type": "application/json"})


@pytest.mark.parametrize(
    "choose",
    [
        lambda params: SHOPS[int(params.get("$offset", 0)) :][:500],
        lambda params: SHOPS[int(params.get("after_id", 0)) :][:500],
        lambda params: SHOPS[: int(params.get("per_page", 500))],
    ],
)
def test_the_other_records_are_found(site, collect, choose):
    site.routes["/shops"] = api(choose)
    assert collect(SAID) == SHOPS


def test_where_none_are_found_the_user_is_asked_and_the_answer_lasts(site, collect, gleanwell):
    site.routes["/shops"] = api(lambda params: SHOPS[:500])
    assert "exactly 500 records, which looks like a limit" in collect(SAID, status=3)
    assert collect(SAID, answer="that one reply") == SHOPS[:500]
    assert len(gleanwell("run", "task", "--out", "-").rows) == 500


def test_a_higher_limit_that_the_server_cuts_is_no_way_out(site, collect):
    site.routes["/shops"] = api(lambda params: SHOPS[: min(int(params["limit"]), 200)])
    assert "exactly 30 records" in collect(f"{SAID}?limit=30", status=3)
