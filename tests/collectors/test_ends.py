"""A list ends only where the site shows that it does."""

import pytest

from gleanwell.collectors.paginators import EMPTY_PAGES
from tests.goods import GOODS, Task, api, at, cards, listing, paged
from tests.shop import css
from tests.sites import Reply, in_turn

BY_NUMBER = {"op": "page_number", "param": "page"}
ERRORS = {
    "an error": {"error": "Backend timed out"},
    "an error beside an empty list": {"items": [], "errors": [{"message": "Backend timed out"}]},
    "a failed status": {"success": False, "message": "Backend timed out"},
    "another envelope": {"Note": "Backend timed out"},
    "a page": "<p>Backend timed out, please try again.</p>",
}


def numbered(asked):
    number = int(asked.params.get("page", 1))
    return {"items": GOODS[10 * number - 10 : 10 * number]}


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr("gleanwell.web.client.LOOPBACK_BACKOFF_SECONDS", 0.001)


@pytest.mark.parametrize("error", ERRORS)
def test_an_error_with_status_200_is_tried_again_and_is_never_the_end(site, store, error):
    site.routes = {"/api": numbered, "/api?page=3": in_turn(ERRORS[error], {"items": GOODS[20:30]}, ERRORS[error])}
    task = Task(store, site, api(site, BY_NUMBER))
    assert task.rows() == GOODS
    assert task.blockers() == {"stop_reason"} and "Backend timed out" in task.report.verdict


@pytest.mark.parametrize("past", [{"error": "Page out of range"}, {}, {"items": []}, Reply(status=404)], ids=str)
def test_a_list_whose_last_page_is_full_still_ends(site, store, past):
    site.routes["/api"] = lambda asked: past if int(asked.params.get("page", 1)) > 4 else numbered(asked)
    assert Task(store, site, api(site, BY_NUMBER)).rows() == GOODS


@pytest.mark.parametrize("hole", [{"items": []}, Reply(status=404), ""], ids=str)
def test_a_page_that_looks_like_the_end_is_lost_if_records_come_after_it(site, store, hole):
    site.routes = {"/api": numbered, "/api?page=3": hole}
    assert "stop_reason" in Task(store, site, api(site, BY_NUMBER)).blockers()


@pytest.mark.parametrize(
    "paginator", [BY_NUMBER, {"op": "cursor", "params": {"page": at("next")}}], ids=lambda p: p["op"]
)
@pytest.mark.parametrize("gap", [8, EMPTY_PAGES + 1])
def test_empty_pages_that_offer_more_are_read_past_or_refused(site, store, paginator, gap):
    def answer(asked):
        number, last = int(asked.params.get("page", 1)), gap + 2
        items = {1: GOODS[:10], last: GOODS[10:15]}.get(number, [])
        return {"items": items, "has_more": number < last, "next": number + 1 if number < last else None}

    site.routes["/api"] = answer
    report = Task(store, site, api(site, paginator)).run()
    assert (report.passed, report.rows) == ((True, 15) if gap < EMPTY_PAGES else (False, 10))


def test_paging_by_the_last_id_ends_where_the_api_says_so(site, store):
    def answer(asked):
        names = [each["name"] for each in GOODS]
        start = names.index(asked.params["after"]) + 1 if "after" in asked.params else 0
        return {"items": GOODS[start : start + 10], "has_more": start + 10 < len(GOODS)}

    site.routes["/api"] = answer
    by_id = {"op": "cursor", "params": {"after": at("items[-1].name")}}
    assert Task(store, site, api(site, by_id, more=at("has_more"))).rows() == GOODS
    assert len(site.hits()) == 4


def test_a_promise_of_more_with_no_way_to_it_is_no_end(site, store):
    site.routes["/api"] = {"items": GOODS, "continues": 1}
    stage = api(site, {"op": "cursor", "params": {"after": at("token")}}, more=at("continues"))
    assert Task(store, site, stage).blockers() == {"stop_reason"}


CSV = "name,price\n" + "".join(f"{each['name']},{each['price']}\n" for each in GOODS)
CELLS = {name: {"source": {"op": "cell", "header": name}} for name in ("name", "price")}


@pytest.mark.parametrize("cut", [-3, -len("Lamp nb,3.5\n")], ids=["in a number", "between lines"])
def test_a_reply_with_no_length_is_whole_only_when_a_second_agrees(site, store, cut):
    site.routes["/"] = in_turn(Reply(CSV[:cut], sized=False), Reply(CSV, sized=False))
    fields = CELLS | {"price": CELLS["price"] | {"steps": [{"op": "number"}]}}
    stage = {"type": "file", "urls": [site.base], "records": {"op": "file_table"}, "fields": fields}
    assert Task(store, site, stage).rows() == GOODS


def test_a_reply_that_always_breaks_off_lacks_the_ending_that_it_had(site, store):
    site.routes["/"] = Reply(cards(GOODS), sized=False)
    task = Task(store, site, listing(site))
    assert task.rows() == GOODS and len(site.hits()) == 1
    site.routes["/"] = Reply(cards(GOODS)[:-24], sized=False)
    assert "breaks off" in task.run().verdict


def test_a_budget_of_time_stops_a_reply_that_drips(site, store, monkeypatch):
    monkeypatch.setattr("gleanwell.collectors.engine.GRACE_SECONDS", 0)
    site.routes["/"] = in_turn(Reply(cards(GOODS), drip=0.5), cards(GOODS))
    task = Task(store, site, listing(site))
    assert store.runs.get(task.run(budget={"seconds": 1}).run).stop_reason == "time_budget"
    assert task.run(budget={"seconds": 600}).passed


@pytest.mark.parametrize("link", ["?page={}", "?q=&page={}"])
def test_a_pager_that_drops_the_search_gets_it_back(site, store, link):
    def search(asked):
        found = GOODS[:25] if (asked.params.get("q"), asked.params.get("in")) == ("lamp", "shop") else GOODS[::-1]
        return paged(found, asked).replace("?page=", link.removesuffix("{}"))

    site.routes["/"] = search
    assert Task(store, site, listing(site, "/?q=lamp&in=shop")).rows() == GOODS[:25]


class TestAnArticleOverSeveralPages:
    @pytest.fixture
    def task(self, site, store):
        body = {"source": {"op": "article", "selector": "article"}}
        stage = {"type": "detail", "urls": [f"{site.base}/news/7.html"], "fields": {"name": css("h1"), "text": body}}
        return Task(store, site, stage, columns={"name": "text", "text": "long_text"})

    @staticmethod
    def part(text, link=None):
        return f"<h1>Flood</h1><article><p>The lead.</p><p>{text}</p></article>" + f"<a href={link!r}>Next</a>" * bool(
            link
        )

    @pytest.mark.parametrize("form", ["/news/7.html?page={}", "/news/7_{}.html"])
    def test_it_is_one_row_with_all_its_text(self, site, task, form):
        second, third = form.format(2), form.format(3)
        site.routes = {
            "/news/7.html": self.part("One.", second),
            second: self.part("Two.", third),
            third: self.part("End."),
        }
        assert task.rows() == [{"name": "Flood", "text": "The lead.\n\nOne.\n\nTwo.\n\nEnd."}]

    def test_the_next_article_is_no_part_of_it(self, site, task):
        site.routes = {"/news/7.html": self.part("One.", "/news/2.html"), "/news/2.html": self.part("Other.")}
        assert task.rows() == [{"name": "Flood", "text": "The lead.\n\nOne."}]

    def test_a_part_of_it_is_not_given_as_the_whole(self, site, store, task):
        site.routes = {"/news/7.html": self.part("One.", "/news/7_2.html")}
        (row,) = store.rows.values(task.run().run)
        assert row["text"] is None and "404" in row["_incomplete"]


def test_a_document_with_more_records_than_fit_in_memory_is_refused(site, store, monkeypatch):
    monkeypatch.setattr("gleanwell.collectors.harvest.MOST_RECORDS", 39)
    site.routes["/"] = cards(GOODS)
    assert "limit of 39 records" in Task(store, site, listing(site)).run().verdict
