import json

import pytest

from tests.shop import own_values, published
from tests.terminal import ended, started


@pytest.fixture
def task(shop, store):
    return published(store, shop.task(store))


def test_list_and_show_tell_the_state_of_a_task(task, gleanwell):
    (entry,) = gleanwell("list", "--json").json
    assert (entry["name"], entry["state"], entry["rows"]) == ("shop", "published", 12)
    assert gleanwell("list").out.splitlines()[2].split()[:3] == ["shop", "published", "12"]
    assert "version 1: list → detail" in gleanwell("show", "shop").out
    assert [run["stop_reason"] for run in gleanwell("show", "shop", "--json").json["runs"]] == ["complete"]


def test_a_repair_that_finds_nothing_to_do_leaves_the_task_listed_as_published(task, gleanwell):
    assert "nothing to repair" in gleanwell("repair", "shop").err
    assert gleanwell("list", "--json").json[0]["state"] == "published"


def test_with_no_tasks_list_says_how_to_start(gleanwell):
    assert "gleanwell collect" in gleanwell("list").err
    assert gleanwell("list", "--json").json == []


def test_a_task_that_has_a_config_and_no_run_is_listed_as_such(shop, store, gleanwell):
    shop.task(store)
    assert gleanwell("list", "--json").json[0]["state"] == "not run"


@pytest.mark.parametrize(
    "command",
    ["run", "show", "export", "history", "diff", "rollback", "remove", "failures", "validate", "export-config"],
)
def test_an_unknown_task_is_a_usage_error(gleanwell, command):
    assert "There is no task named `nope`" in gleanwell(command, "nope", status=2).err


def test_rename_keeps_the_rows_and_takes_no_bad_or_used_name(task, shop, store, gleanwell):
    shop.task(store, "other")
    assert "already a task" in gleanwell("rename", "shop", "other", status=2).err
    assert "cannot name a task" in gleanwell("rename", "shop", "../x", status=2).err
    gleanwell("rename", "shop", "灯")
    assert own_values(gleanwell("export", "灯").rows) == shop.rows


def test_remove_keeps_the_rows_unless_it_purges(task, shop, gleanwell):
    gleanwell("remove", "shop")
    assert gleanwell("list", "--json").json == []
    assert gleanwell("list", "--all", "--json").json[0]["state"] == "removed"
    assert "You removed" in gleanwell("run", "shop", status=2).err
    assert own_values(gleanwell("export", "shop").rows) == shop.rows
    assert "--yes" in gleanwell("remove", "shop", "--purge", status=2).err
    gleanwell("remove", "shop", "--purge", "--yes")
    gleanwell("export", "shop", status=2)


def test_run_prints_its_report_as_json_but_not_among_the_rows(task, gleanwell):
    assert gleanwell("run", "shop", "--json").json["rows"] == 12
    gleanwell("run", "shop", "--json", "--out", "-", status=2)
    gleanwell("run", "shop", "--new-only", status=2)


def test_a_run_from_the_archive_extracts_anew_with_no_network(task, site, shop, store, gleanwell):
    shop.task(store, columns=[{"name": "title", "kind": "text"}, {"name": "link", "kind": "url"}])
    site.asked.clear()
    rows = own_values(gleanwell("run", "shop", "--from-archive", task.id, "--out", "-").rows)
    assert (rows[0], site.asked) == ({"title": "Lamp no. 12", "link": f"{site.base}/item/12"}, [])
    assert "There is no run 99" in gleanwell("run", "shop", "--from-archive", 99, status=2).err
    assert "There is no run" in gleanwell("run", "shop", "--from-archive", 10**20, status=2).err


def test_logs_are_json_lines_with_the_facts_of_a_failed_page(site, shop, store):
    shop.task(store)
    site.routes["/item/2"] = None
    with started("--log", "info", "run", "shop") as process:
        events = [json.loads(line) for line in ended(process).err.splitlines() if line.startswith("{")]
    assert [event["event"] for event in events] == ["started", "page", "collected", "judged", "published"]
    facts = {"collector": "detail", "task": "shop", "run": 1, "url": f"{site.base}/item/2", "status": 404}
    assert events[1].items() >= facts.items() and events[1]["time"] and "404" in events[1]["error"]
