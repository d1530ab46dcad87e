from datetime import UTC, date, datetime, timedelta

import pytest

from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.workflow.runs import running
from tests.shop import collected, item, own_values, published
from tests.sites import Reply


def by_title(rows, column):
    return {row["title"].rpartition(" ")[2]: row[column] for row in rows}


def test_rows_are_followed_across_runs(shop, any_store, gleanwell, age):
    version = shop.task(any_store)
    published(any_store, version)
    age(days=10)
    at_first = [dict(row) for row in shop.rows]
    shop.items[13], shop.items[5]["price"] = item(13), 1.25
    del shop.items[1]
    published(any_store, version)

    def export(*options):
        return gleanwell("export", "shop", *options).rows

    assert sorted(own_values(export()), key=lambda row: row["added"], reverse=True) == shop.rows
    assert by_title(export("--rows", "changes"), "_change") == {"13": "new", "5": "changed", "1": "removed"}
    ever = export("--rows", "all")
    assert len(ever) == 13 and [n for n, when in by_title(ever, "_removed_at").items() if when] == ["1"]
    assert by_title(ever, "_first_seen")["5"] < by_title(ever, "_changed_at")["5"] == by_title(ever, "_last_seen")["5"]
    assert own_values(export("--as-of", date.today() - timedelta(5))) == at_first
    assert [row["price"] for row in export("--since", "2000-01-01") if row["title"] == "Lamp no. 5"] == [35.5, 1.25]
    assert "had published nothing by" in gleanwell("export", "shop", "--as-of", "2000-01-01", status=2).err
    assert "is not a date" in gleanwell("export", "shop", "--as-of", "1/2/2024", status=2).err

    shop.items[1] = item(1)
    published(any_store, version)
    assert by_title(export("--rows", "changes"), "_change") == {"1": "new"}


@pytest.mark.parametrize("key", ["link", "title"])
def test_a_page_that_failed_blanks_nothing_and_removes_nothing(site, shop, any_store, key):
    shop.stock(30)
    version = shop.task(any_store, key=[key])
    published(any_store, version)
    site.routes["/item/4"] = Reply(status=404)
    run = published(any_store, version)
    assert list(any_store.history.rows(run.task_id, "changes")) == []
    assert own_values(any_store.history.rows(run.task_id)) == own_values(any_store.rows.values(run.id)) == shop.rows


def test_ageing_out_of_a_date_window_is_no_removal(shop, store):
    version = shop.task(store, first={"keep": [{"op": "date_range", "field": "added", "last_days": 10}]})
    first, second = (published(store, version, scheduled_at=datetime(2020, 1, day, tzinfo=UTC)) for day in (13, 15))
    assert first.rows - second.rows == 2 == store.runs.counters(second.id)["rows_lapsed"]
    assert list(store.history.rows(second.task_id, "changes")) == []
    assert store.history.count(second.task_id) == second.rows


def test_an_older_run_never_replaces_a_newer_one_and_publishing_twice_does_nothing(shop, any_store):
    older = collected(any_store, shop.task(any_store))
    running.gate(any_store, older.id)
    newer = published(any_store, shop.task(any_store, rows=3))
    with pytest.raises(Refusal, match="cannot replace it"):
        running.publish(any_store, older.id)
    assert running.publish(any_store, newer.id) == newer
    assert any_store.history.count(newer.task_id) == 3


def test_neither_a_sample_nor_an_unjudged_run_can_be_published(shop, store):
    version = shop.task(store)
    with pytest.raises(UsageError, match="is a sample"):
        running.publish(store, collected(store, version, kind="sample").id)
    with pytest.raises(Refusal, match="has not passed the gate"):
        running.publish(store, collected(store, version).id)


def test_text_that_a_database_would_choke_on_is_kept(shop, any_store):
    shop.items[3]["title"] = "'); DROP TABLE staged; -- %s :x \\u0000 台灯 🪔"
    run = published(any_store, shop.task(any_store))
    assert own_values(any_store.history.rows(run.task_id)) == shop.rows


def test_as_of_a_day_no_row_was_last_seen_after_it(shop, store, age):
    version, seen = shop.task(store), []
    for change in (dict, lambda: shop.items.pop(1), lambda: shop.items.update({1: item(1)})):
        change()
        seen.append(published(store, version).id)
        age(days=1)
    first, second = (store.runs.get(run).observed_at.isoformat(timespec="seconds") for run in seen[:2])
    last_seen = by_title(store.history.rows(version.task_id, "all", seen[1]), "_last_seen")
    assert (last_seen["1"], last_seen["2"]) == (first, second)
