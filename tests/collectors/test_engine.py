import itertools

import psutil
import pytest

from gleanwell.collectors import reader
from gleanwell.workflow.runs import running
from gleanwell.workflow.runs.estimating import estimate
from tests.shop import collected, css, item, own_values, published
from tests.sites import Reply, Site, in_turn, redirect


def test_a_page_that_several_rows_lead_to_is_fetched_once_and_joins_them_all(site, shop, store):
    links = ["/item/1?a=1&b=2", "/item/1?b=2&a=1#top", f"http://{site.host}/item/1?a=1&b=2&visit=9"]
    site.routes["/list"] = "".join(
        f'<li><a href="{link}">x</a><time>2020-01-0{n}</time>' for n, link in enumerate(links, 1)
    )
    run = collected(store, shop.task(store, key=["added"], volatile_params=["visit"]))
    assert [row["title"] for row in store.rows.values(run.id)] == ["Lamp no. 1"] * 3
    assert len(site.hits("/item")) == 1


def test_an_item_met_on_two_pages_is_one_row(site, shop, store):
    site.routes["/list/2"] = lambda asked: shop.answer(asked).replace("<ul>", '<ul><li><a href="/item/12">Pinned</a>')
    run = collected(store, shop.task(store))
    assert own_values(store.rows.values(run.id)) == shop.rows


def test_identical_records_of_one_page_stay_distinct(site, shop, store):
    site.routes["/list"] = '<li><a href="/item/1">x</a>' * 2
    assert collected(store, shop.task(store)).rows == 2


def test_dead_letters_are_listed_traced_and_retried_alone(site, shop, store, gleanwell):
    shop.stock(100, per_page=50)
    shop.task(store)
    site.routes |= {"/item/3": Reply(status=500), "/item/4": Reply(status=404), "/item/5": redirect("/item/5?moved")}
    site.routes["/item/5?moved"] = in_turn(Reply(status=503), '<h1>Lamp no. 5</h1><p class="price">£35.5')
    rows = gleanwell("run", "shop", "--out", "-").rows
    assert [row["added"] for row in rows if "_incomplete" in row] == [item(4)["added"], item(3)["added"]]

    dead = gleanwell("failures", "shop", "--json").json
    assert [(page["outcome"], page["tries"]) for page in dead] == [
        ("missing", None),
        ("server_error", "500, " * 3 + "500"),
    ]
    assert f"{site.base}/item/3 answers 500" in gleanwell("failures", "shop").out
    story = gleanwell("trace", f"{site.base}/item/5").out
    assert "302, 503, 200" in story and f"redirected to {site.base}/item/5?moved" in story
    assert "No run" in gleanwell("trace", f"{site.base}/never").err

    site.routes, site.asked = {"*": shop.answer}, []
    assert own_values(gleanwell("failures", "shop", "--retry", "--out", "-").rows) == shop.rows
    assert sorted(site.hits()) == ["/item/3", "/item/4"]
    assert [each["page"]["outcome"] for each in gleanwell("trace", f"{site.base}/item/4", "--json").json] == [
        "missing",
        "ok",
    ]


def test_a_lost_list_page_is_refused_and_the_old_file_stays(site, shop, store, gleanwell, tmp_path):
    shop.task(store)
    site.routes["/list/2"] = Reply(status=404)
    (tmp_path / "rows.csv").write_text("old")
    assert "/list/2 answers 404" in gleanwell("run", "shop", "--out", "rows.csv", status=3).err
    assert ((tmp_path / "rows.csv").read_text(), store.runs.get(1).stop_reason) == ("old", "lost_page")


def test_a_site_that_turns_us_away_is_soon_left_alone(site, shop, store):
    shop.stock(2000, per_page=2000)
    site.routes = {"/list": shop.answer, "*": Reply(status=403)}
    assert collected(store, shop.task(store, access={"rate": 200})).stop_reason == "wall"
    assert len(site.hits()) < 100


def test_links_out_of_bounds_are_dead_letters_and_get_no_request(site, shop, store):
    with Site({"*": "internal"}) as inside:
        site.routes["/list"] = f'<li><a href="{inside.base}/">x</a><li><a href="/item/1">y</a>'
        run = collected(store, shop.task(store))
        assert [page.outcome for page in store.pages.of_run(run.id, failed=True)] == ["out_of_bounds"]
        assert inside.asked == []


def test_a_304_is_read_from_the_archive_and_a_lists_304_says_nothing_of_its_details(shop, store, gleanwell):
    shop.etags = True
    shop.task(store)
    gleanwell("run", "shop")
    shop.items[2]["price"] = 99.5
    assert own_values(gleanwell("run", "shop", "--out", "-").rows) == shop.rows
    assert [store.runs.counters(2)[f"status:{status}"] for status in (304, 200)] == [14, 1]

    gleanwell("prune", "--days", 0)
    shop.items[3]["price"], shop.items[13] = 1.5, item(13)
    changed = gleanwell("run", "shop", "--new-only", "--out", "-").rows
    assert [(row["title"], row["_change"]) for row in changed] == [("Lamp no. 13", "new"), ("Lamp no. 3", "changed")]


def test_last_modified_is_sent_back(site, shop, store):
    then = "Wed, 01 Jan 2020 00:00:00 GMT"
    site.routes["*"] = lambda asked: (
        Reply(status=304)
        if asked.headers["If-Modified-Since"] == then
        else Reply(shop.answer(asked), headers={"Last-Modified": then})
    )
    version = shop.task(store)
    run = [published(store, version) for _ in range(2)][-1]
    assert (own_values(store.rows.values(run.id)), store.runs.counters(run.id)["status:304"]) == (shop.rows, 15)


class TestStoppingEarly:
    @pytest.fixture
    def version(self, site, shop, store):
        shop.stock(30)
        version = shop.task(store, incremental={"date_field": "added"})
        published(store, version)
        shop.items |= {number: item(number) for number in (31, 32)}
        site.asked.clear()
        return version

    def test_it_stops_after_a_whole_page_of_known_rows_and_removes_nothing(self, site, shop, version, gleanwell):
        rows = own_values(gleanwell("run", "shop", "--out", "-").rows)
        assert site.hits("/list") == ["/list", "/list/2"]
        assert sorted(rows, key=lambda row: row["added"], reverse=True) == shop.rows

    def test_only_publishing_makes_a_row_known(self, site, store, version):
        report = running.gate(store, collected(store, version).id)
        store.runs.set_report(report.run, report.model_copy(update={"passed": False}))
        site.asked.clear()
        assert store.runs.counters(published(store, version).id)["rows_new"] == 2
        assert site.hits("/list") == ["/list", "/list/2"]

    def test_a_list_that_is_not_newest_first_is_read_to_its_end(self, shop, store, version):
        for number, each in shop.items.items():
            each["added"] = item(40 - number)["added"]
        running.publish(store, running.gate(store, collected(store, version).id).run, accepted_by="test")
        assert collected(store, version).stop_reason == "complete"

    def test_a_full_sweep_comes_when_the_last_is_old(self, store, version, age):
        age(days=8)
        assert collected(store, version).stop_reason == "complete"


@pytest.mark.parametrize("limit", ["pages", "depth"])
def test_a_run_out_of_budget_is_refused_and_goes_on_with_a_larger_one(site, shop, store, gleanwell, limit):
    shop.stock(30)
    shop.task(store, budget={limit: 3})
    said = gleanwell("run", "shop", "--out", "-", status=3)
    assert said.out == "" and f"--max-{limit}" in said.err and len(site.hits()) <= {"pages": 3, "depth": 19}[limit]
    assert own_values(gleanwell("run", "shop", f"--max-{limit}", 100, "--out", "-").rows) == shop.rows
    assert len(site.hits()) == 36


def test_a_run_out_of_time_is_refused_and_goes_on_with_more(site, shop, store, gleanwell):
    shop.stock(30)
    shop.task(store, budget={"seconds": 1}, access={"rate": 20, "concurrency": 1})
    assert "--max-seconds" in gleanwell("run", "shop", status=3).err
    assert own_values(gleanwell("run", "shop", "--max-seconds", 600, "--out", "-").rows) == shop.rows
    assert len(site.hits()) == 36


@pytest.mark.parametrize(("scope", "rows"), [({"rows": 7}, 7), ({"first": {"pages": 2}}, 10)])
def test_the_users_scope_is_a_true_end(site, shop, store, scope, rows):
    shop.stock(60)
    run = published(store, shop.task(store, **scope))
    assert (run.stop_reason, own_values(store.rows.values(run.id))) == ("scope", shop.rows[:rows])
    assert len(site.hits("/item")) == rows


@pytest.mark.parametrize(
    ("first", "said"), [({"total": css("#count")}, "about 600 pages and 3 s"), ({}, "at least 18")]
)
def test_a_sample_is_small_and_gives_an_estimate(site, shop, store, first, said):
    shop.stock(500)
    sample = collected(store, shop.task(store, first=first, access={"rate": 210, "concurrency": 256}), kind="sample")
    assert len(site.hits()) == 9
    assert str(estimate(store, sample.id)).startswith(said)


class TestReadingInASecondProcess:
    @pytest.fixture(autouse=True)
    def endless_list(self, site, shop, store, monkeypatch):
        """The list grows until the second process has read some pages, however long that takes to start."""
        monkeypatch.setattr(reader, "APART_AFTER_SECONDS", 0)
        monkeypatch.setattr("gleanwell.collectors.reader._cores", lambda: 2)
        self.then, numbers = lambda: None, itertools.count(1)

        def listing(asked):
            number = next(numbers)
            shop.items[number] = item(number)
            if busy := store.runs.counters(1).get("pages_read_apart", 0) > 3:
                self.then()
            more = "" if busy else f'<a href="/list?after={number}">Next</a>'
            return f'<li><a href="/item/{number}">x</a><time>{item(number)["added"]}</time></li>{more}'

        shop.stock(0)
        site.routes["/list"] = listing

    @staticmethod
    def readers():
        children = [each for each in psutil.Process().children() if each.status() != psutil.STATUS_ZOMBIE]
        return [each for each in children if reader.__name__ in each.cmdline()]

    def test_it_gives_the_same_rows_and_ends_with_the_run(self, shop, store):
        run = collected(store, shop.task(store, access={"rate": 100}))
        assert (run.stop_reason, own_values(store.rows.values(run.id))) == ("complete", shop.rows[::-1])
        assert self.readers() == []

    def test_its_death_loses_nothing(self, shop, store):
        self.then = lambda: self.readers()[0].kill()
        run = collected(store, shop.task(store, access={"rate": 100}))
        assert (run.stop_reason, own_values(store.rows.values(run.id))) == ("complete", shop.rows[::-1])
