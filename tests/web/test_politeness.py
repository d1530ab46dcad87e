import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from typing import get_args

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gleanwell.schemas.documents import Outcome, Request
from gleanwell.web.client import retry_after
from gleanwell.web.outcomes import RESPONSES, FetchFailure
from tests.sites import Reply, Site, in_turn, redirect

RULES = """
User-agent: *
Disallow: /

User-agent: Gleanwell
Disallow: /private
Allow: /private/press
Disallow: /*.pdf$
"""


@pytest.mark.parametrize("path", ["/private", "/private/x", "/a/b.pdf", "/%70rivate"])
def test_what_robots_txt_forbids_is_never_asked_for(site, web, path):
    site.routes = {"/robots.txt": "\ufeff" + RULES.strip(), "*": "page"}
    with pytest.raises(FetchFailure, match=r"robots\.txt forbids"):
        web().fetch(Request(site.base + path))
    assert site.hits() == []


def test_our_own_group_and_the_longest_rule_win_and_the_file_is_read_once(site, web):
    site.routes = {"/robots.txt": RULES, "*": "page"}
    documents = web().fetch_all(Request(site.base + path) for path in ("/", "/private/press/1", "/b.pdf.html"))
    assert [document.body for document in documents] == [b"page"] * 3
    assert len(site.asked) == 4


@pytest.mark.parametrize("status", [401, 403, 404, 410])
def test_a_robots_txt_that_answers_4xx_has_no_rules(site, web, status):
    site.routes = {"/robots.txt": Reply("User-agent: *\nDisallow: /", status), "/": "page"}
    assert web().fetch(Request(site.base + "/")).body == b"page"


@pytest.mark.parametrize("status", [429, 500, 503])
def test_nothing_is_fetched_while_the_rules_are_unknown(site, web, status):
    site.routes = {"/robots.txt": Reply(status=status), "/": "page"}
    with pytest.raises(FetchFailure, match="rules for crawlers are unknown"):
        web().fetch(Request(site.base + "/"))
    assert site.hits() == []


def test_robots_txt_is_followed_through_redirects_and_holds_for_a_redirects_target(site, web):
    with Site({"/robots.txt": RULES, "/rules": RULES, "*": "page"}) as other:
        site.routes = {"/robots.txt": redirect(f"{other.base}/rules"), "/out": redirect(f"{other.base}/private")}
        session = web(hosts=[site.host, other.host])
        failures = session.fetch_all([Request(f"{site.base}/private"), Request(f"{site.base}/out")])
        assert [failure.outcome for failure in failures] == ["robots", "robots"]
        assert (site.hits(), other.hits()) == (["/out"], ["/rules"])


def test_crawl_delay_lowers_the_rate(site, web):
    site.routes = {"/robots.txt": "User-agent: *\nCrawl-delay: 0.2", "*": "page"}
    web().fetch_all(Request(f"{site.base}/{n}") for n in range(4))
    assert site.asked[-1].time - site.asked[0].time >= 4 * 0.2 - 0.01


def test_a_crawl_delay_of_a_day_is_a_refusal_and_not_a_hang(site, web):
    site.routes = {"/robots.txt": "User-agent: *\nCrawl-delay: 86400", "*": "page"}
    with pytest.raises(FetchFailure, match="86400 s between requests"):
        web().fetch(Request(site.base))


def test_the_user_agent_names_us_and_the_contact(site, web, monkeypatch):
    monkeypatch.setenv("GLEANWELL_CONTACT", "data@example.org")
    web().fetch(Request(site.base))
    assert {asked.headers["User-Agent"].partition("/")[0] for asked in site.asked} == {"gleanwell"}
    assert "data@example.org" in site.asked[-1].headers["User-Agent"]


@pytest.mark.parametrize(
    "first",
    [Reply(status=429), Reply(status=500), Reply(status=503), Reply("a long reply", cut_at=3), Reply("ab", drip=5)],
    ids=["429", "500", "503", "cut", "silent"],
)
def test_passing_trouble_is_retried(site, web, first):
    site.routes["/"] = in_turn(first, "page")
    assert web({"read_seconds": 1}).fetch(Request(site.base + "/")).body == b"page"


@pytest.mark.parametrize(("status", "tries"), [(404, 1), (410, 1), (400, 1), (403, 1), (500, 4)])
def test_a_final_answer_is_not_retried_and_retries_end(site, web, status, tries):
    site.routes["/"] = Reply(status=status)
    assert web().fetch(Request(site.base + "/")).status == status
    assert len(site.hits()) == tries


def test_every_outcome_has_its_response():
    assert RESPONSES.keys() == set(get_args(Outcome))


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_waited_for(site, web, form):
    def busy(asked):
        site.routes["/"] = "page"
        later = format_datetime(datetime.now(UTC) + timedelta(seconds=2), usegmt=True)
        return Reply(status=429, headers={"Retry-After": "1" if form == "seconds" else later})

    site.routes["/"] = busy
    assert web().fetch(Request(site.base + "/")).body == b"page"
    assert site.asked[-1].time - site.asked[-2].time >= 0.99


def test_a_host_that_asks_for_an_hour_is_not_asked_again(site, web):
    site.routes["/"] = Reply(status=503, headers={"Retry-After": "3600"})
    session = web()
    assert session.fetch(Request(site.base + "/")).status == 503
    with pytest.raises(FetchFailure, match="asks for a pause"):
        session.fetch(Request(site.base + "/other"))
    assert site.hits() == ["/"]


@given(st.text() | st.from_regex(r"\w{3}, \d\d \w{3} \d{1,20} \d\d:\d\d:\d\d [+-]\d{1,9}", fullmatch=True))
def test_any_retry_after_is_a_pause_of_zero_or_more(text):
    assert retry_after({"retry-after": text, "date": text}) >= 0


def test_a_struggling_host_is_asked_more_slowly(site, web):
    site.routes["/"] = Reply(status=503)
    web(rate=50).fetch(Request(site.base + "/"))
    # At the set rate, with the backoff, the four tries would take at most 0.13 s.
    assert site.asked[-1].time - site.asked[0].time >= (1 + 2 + 4) / 50


def test_concurrency_is_reached_and_not_passed(site, web):
    three, inside, most = threading.Barrier(3, timeout=60), [], []

    def slow(asked):
        inside.append(asked)
        three.wait()
        time.sleep(0.02)
        most.append(len(inside))
        inside.remove(asked)
        return "page"

    site.routes["*"] = slow
    web(concurrency=3).fetch_all(Request(f"{site.base}/{n}") for n in range(12))
    assert max(most) == 3
