"""A row is removed only when it is gone, and rows that share a key have true changes."""

import random
from datetime import UTC, datetime

import pytest

from gleanwell.quality.rules.losses import usual_fall
from gleanwell.schemas.tasks import Schedule
from gleanwell.workflow.runs.accepting import accept
from tests.goods import CARD, GOODS, LINK, Task, cards, listing, paged
from tests.shop import css
from tests.sites import Reply, in_turn, redirect


@pytest.fixture
def task(site, any_store):
    site.routes["/"] = lambda asked: paged(GOODS, asked)
    made = Task(any_store, site, listing(site))
    assert made.rows() == GOODS
    site.asked.clear()
    return made


def test_a_list_that_shifts_while_it_is_paged_loses_only_what_was_deleted(site, task):
    site.routes["/"] = lambda asked: paged(GOODS if len(site.hits()) < 3 else GOODS[3:], asked)
    assert task.changes() == [("removed", *each.values()) for each in GOODS[:3]]


class TestOnOneDatabase:
    @pytest.fixture
    def any_store(self, store):
        return store

    def test_the_list_is_read_again_only_when_a_row_is_missing(self, site, task):
        assert task.changes() == [] and len(site.hits()) == 4
        site.routes["/"] = lambda asked: paged(GOODS[1:], asked)
        assert task.changes() == [("removed", *GOODS[0].values())] and len(site.hits()) == 12

    def test_a_page_that_is_short_for_a_moment_removes_nothing(self, site, task):
        site.routes["/?page=4"] = in_turn(cards(GOODS[30:37]), cards(GOODS[30:]))
        assert task.changes() == []

    def test_rows_that_each_reading_misses_in_turn_stay(self, site, task):
        site.routes["/?page=4"] = in_turn(
            *(cards([e for e in GOODS[30:39] if e is not GOODS[n]]) for n in (31, 32, 33))
        )
        assert task.changes() == [("removed", *GOODS[39].values())]
        assert [(each.rule, each.blocks) for each in task.report.findings] == [("list_unsteady", False)]

    def test_a_large_fall_is_refused_unless_a_person_has_allowed_it(self, site, store, task):
        site.routes["/"] = lambda asked: paged(GOODS[:22], asked)
        assert task.blockers() == {"rows_vanished"}
        assert len(Task(store, site, listing(site), quality={"rows_lost": 0.5}).rows()) == 22

    def test_an_acceptance_lapses_once_the_site_has_recovered(self, site, store, task):
        site.routes["/?page=4"] = Reply(status=404)
        accept(store, task.run().run, "ann", baseline=True)
        assert task.run().passed
        del site.routes["/?page=4"]
        assert task.run().passed
        site.routes["/?page=4"] = Reply(status=404)
        assert task.blockers() == {"stop_reason"}

    def test_an_accepted_lost_page_excuses_no_other(self, site, store, task):
        site.routes["/?page=4"] = Reply(status=404)
        accept(store, task.run().run, "ann", baseline=True)
        site.routes["/?page=2"] = Reply(status=404)
        assert task.blockers() == {"stop_reason"}


@pytest.mark.parametrize(
    ("sizes", "fall"),
    [
        ([100], 0.25),
        ([100, 101, 101, 103, 104, 104], 0.1),
        ([100, 92, 100, 95, 99, 100], 0.16),
        ([100, 40, 100, 100, 100, 100], 0.25),
        ([100, 40, 100, 50, 100], 0.625),
    ],
    ids=["new", "steady", "restless", "one accepted fall", "falls are its habit"],
)
def test_the_fall_that_is_allowed_follows_the_tasks_history(sizes, fall):
    assert usual_fall(sizes) == pytest.approx(fall)


TWINS = [{"name": "Stool", "price": price} for price in (10.5, 50.5, 90.5)]


def test_namesakes_are_rows_of_their_own_with_true_changes(site, any_store):
    goods = [TWINS[0], *GOODS[:14], *TWINS[1:]]
    site.routes["/"] = lambda asked: paged(goods, asked)
    task = Task(any_store, site, listing(site))
    assert task.rows() == goods
    random.Random(1).shuffle(goods)
    assert task.changes() == []
    goods[goods.index(TWINS[1])] = {"name": "Stool", "price": 55.5}
    goods.remove(TWINS[0])
    assert task.changes() == [("changed", "Stool", 55.5), ("removed", "Stool", 10.5)]
    goods.insert(0, {"name": "Stool", "price": 1.5})
    assert task.changes() == [("new", "Stool", 1.5)]
    assert task.changes() == []


@pytest.mark.parametrize("target", ["/", "/index.html", "/item/", "/404.html"])
def test_a_page_that_redirects_to_the_front_page_is_gone(site, store, target):
    site.routes = {f"/item/{n}": f"<b>{each['name']}</b><i>{each['price']}</i>" for n, each in enumerate(GOODS[:5])}
    site.routes |= {"/list": "".join(f"<li><a href={path}>x</a>" for path in site.routes)}
    site.routes |= {"/item/2": redirect(target), target: "<b>Welcome</b><i>2024</i>"}
    stages = listing(site, "/list", fields={"link": LINK}, follow="link"), {"type": "detail", "fields": CARD}
    assert Task(store, site, *stages, key=["link"]).rows() == [*GOODS[:2], dict.fromkeys(CARD), *GOODS[3:5]]


def test_a_session_id_in_a_link_is_neither_published_nor_a_change(site, store):
    site.routes["/"] = lambda _: f'<li><a href="/a;jsessionid={len(site.asked)}?sid={len(site.asked)}&n=1">A</a>'
    stage, volatile = listing(site, fields={"name": LINK}), ["sid", "jsessionid"]
    task = Task(store, site, stage, columns={"name": "url"}, volatile_params=volatile)
    assert task.rows() == [{"name": f"{site.base}/a?n=1"}]
    assert task.changes() == []


def test_a_run_reads_dates_in_the_zone_of_its_schedule(site, store):
    site.routes["/"] = "<li><b>1 March 2025</b><li><b>2 March 2025</b>"
    stage = listing(
        site, fields={"name": css("b", "date")}, keep=[{"op": "date_range", "field": "name", "period": "today"}]
    )
    task = Task(store, site, stage, columns={"name": "date"})
    store.tasks.set_schedule(task.version.task_id, Schedule(cron="0 7 * * *", timezone="Asia/Tokyo"))
    report = task.run(scheduled_at=datetime(2025, 3, 1, 22, tzinfo=UTC))
    assert [row["name"] for row in store.rows.values(report.run)] == ["2025-03-02"]
