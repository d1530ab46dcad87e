from datetime import UTC, datetime
from urllib.parse import parse_qsl

import pytest

from tests.shop import add_task, collected, css
from tests.sites import Reply


@pytest.fixture
def version(site, store):
    """A search that needs its form's cookie and token, and takes GBK."""

    def results(asked):
        sent = dict(parse_qsl(asked.body.decode(), encoding="gbk"))
        if (asked.headers["Cookie"], sent["token"]) != ("session=1", "t1"):
            return Reply(status=403)
        return f"<li>{sent['q']} from {sent['from']}</li>"

    form = '<form method=post action="/find"><input type=hidden name=token value=t1><input name=q></form>'
    site.routes = {"/": Reply(form, headers={"Set-Cookie": "session=1"}), "/find": results}
    search = {
        "type": "search",
        "urls": [f"{site.base}/find"],
        "method": "POST",
        "form_page": f"{site.base}/",
        "form_encoding": "gbk",
        "keyword_param": "q",
        "keywords": ["台灯", "a+b=c"],
        "time_range": {"window": {"field": "", "last_days": 7}, "since_param": "from", "format": "%d.%m.%Y"},
        "records": {"op": "css", "selector": "li"},
        "fields": {"title": css(":scope")},
    }
    access = {"hosts": [site.host], "rate": 5000}
    config = {"stages": [search], "columns": [{"name": "title", "kind": "text"}], "key": ["title"], "access": access}
    return add_task(store, config | {"timezone": "Asia/Shanghai"})


@pytest.mark.parametrize("interrupted", [False, True])
def test_each_keyword_is_sent_with_the_forms_session_and_the_scheduled_days(store, version, interrupted):
    evening = datetime(2024, 3, 9, 20, tzinfo=UTC)
    if interrupted:
        assert collected(store, version, scheduled_at=evening, budget={"pages": 1}).stop_reason == "page_budget"
    run = collected(store, version, scheduled_at=evening, budget={"pages": 9})
    assert run.id == 1
    assert [row["title"] for row in store.rows.values(1)] == ["台灯 from 03.03.2024", "a+b=c from 03.03.2024"]
