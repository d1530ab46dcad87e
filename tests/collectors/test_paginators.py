import json
from urllib.parse import parse_qsl

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gleanwell.collectors.identity import canonical_url, request_digest
from gleanwell.collectors.requests import JSON, parameter, with_parameters
from gleanwell.schemas.documents import Request
from tests.shop import add_task, collected
from tests.sites import Reply

NUMBERS = list(range(10))


def at(path):
    return {"source": {"op": "json", "path": path}}


def api(store, site, paginator, **stage):
    first = {"type": "api", "urls": [f"{site.base}/api"], "records": {"op": "json", "path": "items"}}
    config = {
        "stages": [first | {"fields": {"n": at("n")}, "paginator": paginator} | stage],
        "columns": [{"name": "n", "kind": "number"}],
        "key": ["n"],
        "access": {"hosts": [site.host], "rate": 5000},
    }
    run = collected(store, add_task(store, config))
    return run.stop_reason, [row["n"] for row in store.rows.values(run.id)]


def page_of(asked):
    given = asked.params
    start = int(given.get("skip", 0)) + 4 * (int(given.get("page", 1)) - 1)
    more = f"/api?skip={start + 4}" if start + 4 < len(NUMBERS) else None
    body = {"items": [{"n": n} for n in NUMBERS[start : start + 4]], "next": more, "token": more and start + 4}
    return Reply(body, headers={"Link": f'</api>; rel="first", <{more}>; rel="next"'} if more else {})


@pytest.mark.parametrize(
    "sent",
    [{}, {"method": "POST", "body": {"q": 1}}, {"method": "POST", "form": {"q": "1"}}],
    ids=["get", "json", "form"],
)
@pytest.mark.parametrize(
    "paginator",
    [
        {"op": "page_number", "param": "page"},
        {"op": "offset", "param": "skip"},
        {"op": "cursor", "params": {"skip": at("token")}},
        {"op": "next_url", "rule": at("next")},
        {"op": "link_header"},
    ],
    ids=lambda paginator: paginator["op"],
)
def test_each_paginator_reads_to_the_end(site, store, paginator, sent):
    site.routes["/api"] = page_of
    assert api(store, site, paginator, **sent) == ("complete", NUMBERS)


@pytest.mark.parametrize("past", [Reply(status=404), Reply(status=400), "", {"items": [{"n": 8}, {"n": 9}]}])
def test_counting_ends_however_the_site_answers_past_its_last_page(site, store, past):
    site.routes["/api"] = lambda asked: past if int(asked.params.get("page", 1)) > 3 else page_of(asked)
    assert api(store, site, {"op": "page_number", "param": "page"}) == ("complete", NUMBERS)
    assert len(site.hits()) == 4


def test_a_series_that_shifted_while_it_was_read_is_read_again(site, store):
    def shifting(asked):
        left = NUMBERS[1:] if len(site.hits()) > 1 else NUMBERS
        start = 4 * (int(asked.params.get("page", 1)) - 1)
        return {"items": [{"n": n} for n in left[start : start + 4]], "total": len(left)}

    site.routes["/api"] = shifting
    assert api(store, site, {"op": "page_number", "param": "page"}, total=at("total")) == ("complete", NUMBERS[1:])


NAMES = st.text("abc[]é &=", min_size=1, max_size=4)


@given(st.dictionaries(NAMES, st.text(), min_size=1), NAMES, st.text(min_size=1))
def test_any_text_stays_one_parameter_and_leaves_the_others_alone(others, name, value):
    for blank in (Request("http://a/?#top"), Request("http://a/", "POST"), Request("http://a/", "POST", b"{}", JSON)):
        request = with_parameters(with_parameters(blank, others), {name: value})
        text = request.body.decode() or request.url.partition("?")[2].removesuffix("#top")
        found = json.loads(text) if blank.body else dict(parse_qsl(text, keep_blank_values=True))
        assert found == others | {name: value}
        assert parameter(request, name) == value


@given(st.text(), st.sampled_from([(), ("a",)]))
def test_a_canonical_url_is_its_own(rest, volatile):
    once = canonical_url(f"http://Example.org:80/{rest}", volatile)
    assert once.startswith("http://example.org/") and canonical_url(once, volatile) == once


@given(st.permutations(["a=1", "b=2", "c=%2F", "d"]))
def test_the_order_of_parameters_is_no_part_of_a_request_but_stage_method_and_body_are(pairs):
    url = "http://a/?" + "&".join(pairs)
    assert request_digest(0, Request(url)) == request_digest(0, Request("http://a/?a=1&b=2&c=%2F&d"))
    others = [(0, Request(url)), (1, Request(url)), (0, Request(url, "POST")), (0, Request(url, "POST", b"x"))]
    assert len({request_digest(*each) for each in others}) == 4
