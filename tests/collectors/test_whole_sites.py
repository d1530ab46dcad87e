"""Levels, child rows, address patterns, sitemaps, several sources and tidy columns."""

import json
from datetime import UTC, date, datetime

import pytest

from gleanwell.collectors.checks import check_config
from gleanwell.collectors.patterns import addresses
from gleanwell.schemas.config import Config, ListStage, Start
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.validation import parse_config
from gleanwell.templates.filling import _STAGES, Slots, fill
from gleanwell.workflow.runs import running
from tests.goods import CARD, GOODS, LINK, Task, api, at, cards, listing, paged
from tests.shop import css
from tests.sites import Reply

TOWNS = {"Ash": GOODS[:12], "Birch": GOODS[12:20], "Cedar": [*GOODS[20:26], GOODS[0]], "Dell": []}
WITH_TOWN = {"name": "text", "price": "number", "town": "text"}


def links(names, folder="/"):
    return "<ol>" + "".join(f'<li><a href="{folder}{name}">{name}</a>' for name in names) + "</ol>"


class TestLevels:
    @pytest.fixture
    def task(self, site, store):
        site.routes = {
            "/": links(["north", "south"]),
            "/north": links(["Ash", "Birch"]),
            "/south": links(["Cedar", "Dell"]),
        }
        site.routes |= {f"/{town}": lambda asked, goods=goods: paged(goods, asked) for town, goods in TOWNS.items()}
        regions = listing(site, fields={"region": LINK}, follow="region")
        towns = listing(fields={"link": LINK, "town": css("a")}, follow="link")
        goods = listing(fields=CARD | {"id": css("b")})
        return Task(store, site, regions, towns, goods, columns=WITH_TOWN, key=["id"])

    def test_values_read_on_the_way_stay_and_an_item_in_two_branches_is_one_row(self, task):
        expected = [each | {"town": town} for town, goods in TOWNS.items() for each in goods]
        assert task.run("sample").passed
        assert task.rows() == expected[:-1]

    def test_a_new_branch_is_found_and_a_lost_one_blocks(self, site, task):
        task.rows()
        site.routes |= {"/north": links(["Ash", "Birch", "Elm"]), "/Elm": cards(GOODS[30:31])}
        assert task.changes() == [("new", *GOODS[30].values(), "Elm")]
        site.routes["/Elm"] = Reply(status=404)
        assert task.blockers() == {"stop_reason"}

    def test_a_branch_in_other_markup_blocks_and_an_empty_one_does_not(self, site, task):
        site.routes["/Dell"] = f"<h1>Dell</h1><p>{'Nobody trades here yet. ' * 20}</p>"
        assert task.run().passed
        site.routes["/Dell"] = cards(GOODS[20:]).replace("li>", "div>")
        assert task.blockers() == {"empty_page"}


def test_branches_go_to_any_depth_and_a_cycle_is_read_once(site, store):
    tree = {"/": ["a", "b"], "/a": ["a1", "b"], "/a1": ["a11", ""], "/a11": [], "/b": []}
    own = {"/a11": GOODS[:15], "/b": GOODS[15:20], "/a": GOODS[20:22]}
    site.routes["*"] = lambda asked: paged(own.get(asked.path, []), asked) + links(tree[asked.path])
    stage = listing(site, records={"op": "css", "selector": "ul li"}, branches=css("ol a", attribute="href", many=True))
    assert sorted(Task(store, site, stage).rows(), key=GOODS.index) == GOODS[:22]
    assert len(site.hits()) == 6


def test_children_with_a_pager_of_their_own_have_their_parents_fields_and_their_own_changes(site, store):
    lots = {"Ash": GOODS[:12], "Birch": GOODS[:3]}
    site.routes = {
        "/": links(lots),
        "*": lambda asked: f"<h1>{asked.path[1:]}</h1>" + paged(lots[asked.path[1:]], asked),
    }
    children = listing(fields=CARD | {"town": css("h1") | {"scope": "page"}})
    task = Task(
        store,
        site,
        listing(site, fields={"link": LINK}, follow="link"),
        children,
        columns=WITH_TOWN,
        key=["link", "name"],
    )
    assert task.rows() == [each | {"town": town} for town in lots for each in lots[town]]
    lots["Birch"] = [GOODS[0], GOODS[2] | {"price": 1.5}]
    assert task.changes() == [("changed", GOODS[2]["name"], 1.5, "Birch"), ("removed", *GOODS[1].values(), "Birch")]


def test_nested_children_are_rows_while_the_offset_counts_their_parents(site, store):
    parents = [{"town": town, "goods": goods} for town, goods in [("Elm", []), *TOWNS.items()]]
    site.routes["/api"] = lambda asked: {"items": parents[int(asked.params.get("skip", 0)) :][:1], "total": 5}
    fields = {"name": at("name"), "price": at("price"), "town": at("town", scope="parent")}
    records = {"op": "json", "path": "items", "children": "goods"}
    stage = api(site, {"op": "offset", "param": "skip"}, records=records, fields=fields, total=at("total"))
    task = Task(store, site, stage, columns=WITH_TOWN, key=["town", "name"])
    assert task.rows() == [each | {"town": town} for town, goods in TOWNS.items() for each in goods]
    parents[1:] = [{"town": each["town"], "wares": each["goods"]} for each in parents[1:]]
    assert "no_rows" in task.blockers()


@pytest.mark.parametrize("method", ["GET", "POST"])
def test_a_cursor_goes_into_a_graphql_querys_variables(site, store, method):
    def answer(asked):
        variables = asked.params["variables"]
        start = int((json.loads(variables) if method == "GET" else variables)["after"] or 0)
        return {"items": GOODS[start : start + 15], "page": {"end": str(start + 15), "goes_on": start + 15 < 40}}

    site.routes["/api"] = answer
    sent = {"urls": [f"{site.base}/api?variables=%7B%22after%22:null%7D"]}
    sent = sent if method == "GET" else {"method": "POST", "body": {"variables": {"after": None}}}
    stage = api(site, {"op": "cursor", "params": {"variables.after": at("page.end")}}, more=at("page.goes_on"), **sent)
    assert Task(store, site, stage).rows() == GOODS


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        ({"op": "numbers", "first": 98, "last": 102, "step": 2, "digits": 3}, ["098", "100", "102"]),
        ({"op": "numbers", "first": 2, "last": 1}, ["2", "1"]),
        ({"op": "dates", "window": {"last_days": 2}}, ["2024-02-28", "2024-02-29", "2024-03-01"]),
        ({"op": "dates", "window": {"since": "2024-01-31"}, "format": "%Y/%m"}, ["2024/01", "2024/02", "2024/03"]),
        ({"op": "texts", "values": ["a&b=/c", "{x}"]}, ["a%26b%3D%2Fc", "%7Bx%7D"]),
    ],
)
def test_a_pattern_gives_its_addresses(variable, expected):
    start = Start.model_validate({"urls": ["http://a/{x}"], "variables": {"x": variable}})
    assert addresses(start, date(2024, 3, 1)) == [f"http://a/{each}" for each in expected]


def test_a_pattern_too_large_is_refused_at_once():
    start = Start.model_validate(
        {"urls": ["http://a/{x}"], "variables": {"x": {"op": "numbers", "first": 1, "last": 10**12}}}
    )
    with pytest.raises(UsageError, match="more than 200,000"):
        addresses(start, date.today())


def test_a_gap_in_a_range_is_normal_and_most_of_it_missing_is_not(site, store):
    site.routes = {f"/{n}": "<b>{name}</b><i>{price}</i>".format(**GOODS[n]) for n in range(10) if n != 4}
    site.routes["/5"] = "<title>Page not found</title>"
    variables = {"n": {"op": "numbers", "first": 0, "last": 9}}
    task = Task(store, site, {"type": "detail", "urls": [site.base + "/{n}"], "variables": variables, "fields": CARD})
    assert task.rows() == GOODS[:4] + GOODS[6:10]
    del site.routes["/9"]
    site.asked.clear()
    assert task.changes() == [("removed", *GOODS[9].values())] and site.hits().count("/9") == 2
    site.routes = {"/1": site.routes["/1"]}
    assert "addresses_missing" in task.blockers()


def test_rows_of_days_that_a_pattern_has_moved_past_are_not_removals(site, store):
    site.routes["*"] = lambda asked: cards(GOODS[int(asked.path[1:]) * 5 :][:5])
    variables = {"day": {"op": "dates", "window": {"last_days": 1}, "format": "%d"}}
    task = Task(store, site, listing(site, "/{day}", variables=variables))
    runs = [task.run(scheduled_at=datetime(2025, 3, day, tzinfo=UTC)).run for day in (2, 3)]
    assert [store.runs.counters(runs[1])[f"rows_{what}"] for what in ("new", "lapsed", "removed")] == [5, 5, 0]


def test_a_sitemap_index_is_narrowed_and_lastmod_spares_the_pages_that_have_not_changed(site, store):
    days, goods = dict.fromkeys(range(6), "2024-05-01"), GOODS[:6]
    days[5] = str(datetime.now(UTC).date())
    maps = "".join(f"<sitemap><loc>{site.base}/{name}.xml</loc></sitemap>" for name in ("goods", "posts"))
    entry = f"<url><loc>{site.base}/{{}}</loc><lastmod>{{}}</lastmod></url>"
    site.routes = {
        "/": f"<sitemapindex>{maps}</sitemapindex>",
        "/goods.xml": lambda _: f"<urlset>{''.join(entry.format(*each) for each in days.items())}</urlset>",
        "*": lambda asked: "<b>{name}</b><i>{price}</i>".format(**goods[int(asked.path[1:])]),
    }
    fields = {name: {"source": {"op": "xpath", "path": name}} for name in ("loc", "lastmod")}
    branches = {"source": {"op": "xpath", "path": "//sitemap/loc[contains(., 'goods')]", "many": True}}
    index = listing(site, records={"op": "xml", "path": "//url"}, fields=fields, paginator=None, branches=branches)
    task = Task(store, site, index | {"follow": "loc", "modified": "lastmod"}, {"type": "detail", "fields": CARD})
    assert task.rows() == goods
    days[2], goods[2] = "2024-06-01", goods[2] | {"price": 1.5}
    site.asked.clear()
    assert task.rows() == goods
    assert sorted(site.hits()) == ["/", "/2", "/5", "/goods.xml"], "today's page may change again today"


class TestSeveralSources:
    @pytest.fixture
    def task(self, site, any_store):
        site.routes = {"/": lambda asked: paged(GOODS[:15], asked), "/api": {"items": GOODS[10:20]}}
        return Task(any_store, site, listing(site, source="north"), api(site, None, source="south"))

    def test_one_that_fails_keeps_its_rows_and_is_reported_while_the_other_goes_on(self, site, any_store, task):
        assert task.rows() == GOODS[:15] + GOODS[10:20]
        named = [row["_source"] for row in running.published_rows(any_store, task.report.run)]
        assert named == ["north"] * 15 + ["south"] * 10
        site.routes["/"] = lambda asked: paged(GOODS[1:15], asked)
        for broken in (Reply(status=404), {"items": [each | {"price": None} for each in GOODS[10:18]]}):
            site.routes["/api"] = broken
            assert sorted(task.rows(), key=GOODS.index) == sorted(GOODS[1:15] + GOODS[10:20], key=GOODS.index)
            assert task.report.failed_sources == ["south"] and "In `south`" in task.report.verdict
        site.routes["/api"] = {"items": GOODS[11:20]}
        assert task.changes() == [("removed", *GOODS[10].values())]

    @pytest.mark.parametrize("any_store", ["sqlite"], indirect=True)
    def test_one_that_has_never_worked_blocks(self, site, task):
        site.routes["/api"] = Reply(status=404)
        assert not task.run().passed
        assert (task.report.findings[0].source, task.report.findings[0].stage) == ("south", 1)

    @pytest.mark.parametrize("any_store", ["sqlite"], indirect=True)
    def test_each_has_to_give_every_column(self, task):
        config = task.version.config
        south = config.stages[1].model_copy(update={"fields": {"name": config.stages[1].fields["name"]}})
        with pytest.raises(UsageError, match="no stage of `south` reads `price`"):
            check_config(config.model_copy(update={"stages": [config.stages[0], south]}))


def test_a_source_that_turns_us_away_does_not_stop_the_others(site, store):
    site.routes = {"/": links(range(60), "/item/"), "/api": {"items": GOODS}}
    site.routes["*"] = lambda asked: f"<b>Lamp {asked.path}</b><i>{len(asked.path)}</i>"
    north = listing(site, source="north", fields={"link": LINK}, follow="link"), {"type": "detail", "fields": CARD}
    task = Task(store, site, *north, api(site, None, source="south"), access={"concurrency": 1})
    task.rows()
    site.routes["*"], site.asked = Reply(status=403), []
    assert (len(task.rows()), task.report.failed_sources) == (100, ["north"])
    assert len(site.hits("/item")) < 30


class TestTidyColumns:
    @pytest.fixture
    def task(self, site, store):
        sign = {"source": {"op": "css", "selector": "u"}, "negative": ["Debit"], "positive": ["Credit"]}
        fields = {
            "name": css("b"),
            "price": css("i", "number") | {"sign": sign},
            "state": css("em") | {"steps": [{"op": "map", "values": {"Auf Lager": "in stock", "Aus": "sold out"}}]},
            "new": {"source": {"op": "exists", "selector": ".tag", "text": "new"}},
            "currency": {"source": {"op": "constant", "value": "EUR"}},
            "tags": css(".tag", many=True),
        }
        keep = [{"op": "text", "field": "tags", "any_of": ["cancelled"], "whole": True, "negate": True}]
        site.routes["/"] = (
            "<li><b>Oak</b><i>5</i><u>DEBIT</u><em>auf  Lager</em><p class=tag>Wood</p><p class=tag>New in</p>"
            "<li><b>Elm</b><i>7</i><u>Credit</u><em>Aus</em>"
            "<li><b>Ash</b><i>9</i><em>Aus</em><p class=tag>Wood</p><p class=tag>Cancelled</p>"
        )
        kinds = {"name": "text", "price": "number", "state": "text", "new": "boolean", "currency": "text"}
        return Task(store, site, listing(site, fields=fields, keep=keep), columns=kinds)

    def test_they_give_the_users_words(self, task):
        rows = [list(row.values()) for row in task.rows()]
        assert rows == [["Oak", -5, "in stock", True, "EUR"], ["Elm", 7, "sold out", False, "EUR"]]

    @pytest.mark.parametrize(("old", "new"), [("Credit", "Storno"), ("auf  Lager", "Bestellt"), ("DEBIT", "")])
    def test_a_word_that_the_config_does_not_list_blocks(self, site, task, old, new):
        site.routes["/"] = site.routes["/"].replace(old, new)
        assert task.blockers() == {"meaning_changed"} and new in task.report.verdict

    def test_a_tag_in_new_markup_is_not_taken_for_a_no(self, site, task):
        task.rows()
        site.routes["/"] = site.routes["/"].replace("class=tag", "class=chip")
        assert "flag_vanished" in task.blockers()

    def test_nor_is_a_tag_with_another_word(self, site, task):
        task.rows()
        site.routes["/"] = site.routes["/"].replace("New in", "Just in")
        assert "flag_vanished" in task.blockers() and "Just in" in task.report.verdict


@pytest.mark.parametrize("collector", _STAGES)
def test_the_slots_can_fill_every_key_of_every_stage(collector):
    rule = {"source": {"op": "constant", "value": "x"}}
    nested = {
        "search": {"method": "POST", "keyword_param": "q", "keywords": ["a"], "params": {"b": "c"}, "form_page": "d"}
    }
    nested["search"] |= {"form_encoding": "gbk", "time_range": {"window": {"last_days": 1}}}
    nested["call"] = {"method": "POST", "form": {"a": "b"}, "body": {"a": 1}}
    slots = dict.fromkeys(("source", "encoding", "follow", "modified"), "x") | dict.fromkeys(
        ("total", "more", "branches"), rule
    )
    slots |= {
        "urls": ["x"],
        "adverts": ["x"],
        "pages": 2,
        "continued": False,
        "attachments": "first",
        "fields": {"x": rule},
    }
    slots |= {"variables": {"x": {"op": "texts", "values": ["x"]}}, "keep": [{"op": "present", "field": "x"}]}
    slots |= {"records": {"op": "file_table"}, "paginator": {"op": "link_header"}, "actions": [{"op": "scroll"}]}
    stage = fill(collector, Slots.model_validate(slots | nested))
    assert [name for name, field in type(stage).model_fields.items() if getattr(stage, name) == field.default] == [
        "type"
    ]


def test_a_config_of_format_1_gets_todays_thresholds_but_for_those_that_a_person_changed():
    stage = ListStage.model_validate(listing(urls=["http://a/"])).model_dump(mode="json", exclude_none=True)
    data = {
        "stages": [stage],
        "columns": [{"name": "name", "kind": "text"}],
        "key": ["name"],
        "access": {"hosts": ["a"]},
    }
    spelled = {"rows_lost": 0.5, "unreadable_values": 0.1, "drift": 0.9}
    old, new = (parse_config(data | {"format": number, "quality": spelled}).quality for number in (1, 2))
    assert old == Config.model_validate(data | {"quality": {"drift": 0.9}}).quality
    assert (new.rows_lost, new.unreadable_values) == (0.5, 0.1)
