import json

import pytest
from sqlalchemy import func, select

import gleanwell as package
from gleanwell.schemas.errors import UsageError
from gleanwell.store.tables import staged
from gleanwell.workflow.operations.conditions import parse_condition
from gleanwell.workflow.runs import browsing
from tests.shop import item, published
from tests.sites import Reply, Site, in_turn

COLUMNS = {"price": "number", "old_price": "number", "name": "text", "sold": "boolean", "added": "date"}


def test_a_change_has_its_earlier_values_and_a_row_its_history(shop, any_store, gleanwell):
    version = shop.task(any_store)
    for price in (1.5, 2.5, 3.5):
        shop.items[2]["price"] = price
        number = len(shop.items) + 1
        shop.items[number] = item(number)
        published(any_store, version)
    new, changed = package.rows("shop", "changes")
    assert changed["_previous"] == {"price": 2.5} and "_previous" not in new
    assert gleanwell("export", "shop", "--rows", "new").rows == [new]
    assert '"{""price"": 2.5}"' in gleanwell("export", "shop", "--rows", "changes", "--format", "csv").out
    for name in ("out.xlsx", "out.parquet"):
        gleanwell("export", "shop", "--rows", "changes", "--out", name)
    history = gleanwell("export", "shop", "--row", "title=Lamp no. 2").rows
    assert [row["price"] for row in history] == [1.5, 2.5, 3.5] and history == package.history("shop", changed["_key"])


def test_a_column_that_is_added_or_dropped_changes_no_row(shop, any_store, gleanwell, age):
    fewer = shop.config().model_dump()["columns"][:2]
    published(any_store, shop.task(any_store, columns=fewer))
    age(days=1)
    shop.items[2]["price"] = 1.5
    for columns, changes in (({}, [{"price": 14.5}]), ({"columns": fewer}, [])):
        run = published(any_store, shop.task(any_store, **columns))
        assert [row["_previous"] for row in browsing.changes_of_run(any_store, run.id)] == changes
        rows = gleanwell("export", "shop").rows
        assert ["added" in row for row in rows] == [not columns] * 12
        assert sum(row["_changed_at"] != row["_first_seen"] for row in rows) == 1


def test_an_earlier_run_keeps_only_the_rows_that_its_report_shows(shop, any_store, gleanwell):
    shop.stock(30, per_page=30)
    first = published(any_store, version := shop.task(any_store))
    before = gleanwell("report", "shop", "--run", first.id, "--json").json
    published(any_store, version)
    with any_store.database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(staged)) == 30 + 8
    assert gleanwell("report", "shop", "--run", first.id, "--json").json == before


def test_pruning_makes_the_database_smaller(shop, store, gleanwell):
    shop.stock(100, per_page=100)
    version = shop.task(store)
    for _ in range(3):
        published(store, version)
    store.database.vacuum()
    before = store.database.path.stat().st_size
    gleanwell("prune", "--days", 0)
    assert store.database.path.stat().st_size < before


def test_a_page_of_rows_is_searched_in_values_and_sorted(shop, any_store):
    shop.items[3]["title"] = 'ÉCLAT "Straße"'
    published(any_store, shop.task(any_store))

    def page(**asked):
        rows, total = browsing.page_of_rows(any_store, any_store.tasks.named("shop"), **asked)
        return [row["price"] for row in rows], total

    assert page(search='éclat "STRASSE') == ([21.5], 1) and page(search="title") == page(search="%") == ([], 0)
    assert page(sort="price", descending=True, offset=1, limit=2) == ([77.5, 70.5], 12)


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("price fell below 20", "crossed"),
        ("Price drops under 20", "crossed"),
        ("price < 20", "crossed new"),
        ("price fell", "crossed lower"),
        ("price fell by 20%", "crossed"),
        ("price rose", ""),
        ("old price changed", ""),
        ('name contains "oak AND" and price is below 20', "crossed new"),
        ("removed and price is 19", "removed"),
        ("new rows", "new"),
        ("name is “oak and brass”", "renamed new"),
        ("name contains 'brass'", "renamed new"),
        ("price is 19", "crossed lower new"),
        ("sold is no and added is 2025-03-01", "new"),
    ],
)
def test_a_condition_holds_for_the_changes_that_it_speaks_of(condition, holds):
    row = {"name": "Oak and brass", "price": 19, "old_price": None, "sold": False, "added": "2025-03-01T09:30"}
    changes = {
        "crossed": {"_change": "changed", "_previous": {"price": 25}},
        "lower": {"_change": "changed", "_previous": {"price": 19.5}},
        "renamed": {"_change": "changed", "_previous": {"name": "Oak and tin"}},
        "new": {"_change": "new"},
        "removed": {"_change": "removed"},
    }
    test = parse_condition(condition, COLUMNS)
    assert [name for name, change in changes.items() if test(row | change)] == holds.split()


@pytest.mark.parametrize(
    "condition",
    [
        *("cost fell", "price fell above 3", "name fell", "price below 1,5", "price is", "price is low"),
        *("name is not oak", 'name is not "oak"', 'name is "oak" or "elm"', "name contains oak or elm"),
        *("added is after 2025-03-01", "sold is maybe"),
    ],
)
def test_a_condition_that_cannot_be_read_is_turned_away(condition):
    with pytest.raises(UsageError):
        parse_condition(condition, COLUMNS)


def test_a_run_sends_its_alerts_with_their_rows_once(shop, store, gleanwell, monkeypatch):
    published(store, shop.task(store))
    with Site({"/hook": in_turn(Reply(status=500), "ok"), "/chat": "ok", "/sink": Reply(status=500)}) as receiver:
        monkeypatch.setenv("GLEANWELL_ALERT_WEBHOOK", f"{receiver.base}/hook")
        monkeypatch.setenv("CHAT", f"json://{receiver.host}/chat")
        gleanwell("alert", "add", "shop", "price fell below 20")
        gleanwell("alert", "add", "shop", "price fell", "--to", "CHAT")
        shop.items[4]["price"] = 19.5
        assert "answers 500" in gleanwell("run", "shop").err
        gleanwell("run", "shop")
        gleanwell("sink", "add", "shop", f"{receiver.base}/sink", status=1)
        gleanwell("run", "shop", status=1)
    (chat,), (_, fell, waiting) = (
        [json.loads(a.body) for a in receiver.asked if a.path == p] for p in ("/chat", "/hook")
    )
    assert "Lamp no. 4, price: 19.5 (was 28.5)" in chat["message"]
    assert [row["_previous"] for row in fell["rows"]] == [{"price": 28.5}]
    assert (waiting["alert"], waiting["state"]) == ("delivery", "firing")
