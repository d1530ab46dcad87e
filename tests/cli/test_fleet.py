import json
import shutil
import threading
from pathlib import Path

import jsonschema
import pytest
import yaml

from gleanwell.store import Store
from tests.servers import wait_until
from tests.shop import Shop, item, own_values, published
from tests.sites import Reply, Site
from tests.terminal import ended, started


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def everything():
    """Each task's rows and history, in the store that the environment names."""
    with Store() as store:
        return {
            task.name: [list(store.history.rows(task.id, "all")), list(store.history.changes(task.id, None, 10**6))]
            for task in store.tasks.all()
        }


def story(tasks):
    """What is the same in two homes that made their own runs."""
    return {
        name: [(row["_key"], row["_change"], row.get("_previous"), *own_values([row])) for row in changes]
        for name, (_, changes) in tasks.items()
    }


def edit(path, change):
    data = yaml.safe_load(Path(path).read_text())
    change(data)
    Path(path).write_text(yaml.safe_dump(data))


def test_twenty_tasks_go_through_files_a_second_home_and_a_backup(site, shop, store, gleanwell, monkeypatch, tmp_path):
    def home(name):
        monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / name))

    shop.stock(6)
    with Site() as other_site:
        shops = [shop, Shop(other_site)]
        shops[1].stock(5)
        for number in range(20):
            shops[number % 2].task(store, f"t{number:02}")
        gleanwell("schedule", "t00", "0 7 * * *", "--timezone", "Europe/Paris")
        gleanwell("alert", "add", "t01", "price fell below 20")
        gleanwell("sink", "add", "t02", "sqlite:///out.db#all")
        assert "20 published" in gleanwell("run", "--all").err
        first = everything()
        gleanwell("dump", "tasks", "--pages")

        home("second")
        site.asked, other_site.asked = [], []
        assert gleanwell("apply", "tasks", "--check", status=1).out.count("add ") == 20
        assert gleanwell("list", "--json").json == []
        gleanwell("apply", "tasks")
        assert gleanwell("apply", "tasks").out == gleanwell("apply", "tasks", "--check").out == ""
        gleanwell("dump", "again")
        assert files("again") == {name: content for name, content in files("tasks").items() if ".pages" not in name}
        assert gleanwell("test", "tasks").out.count("ok  ") == 20
        assert site.asked == other_site.asked == []
        gleanwell("run", "--all")
        assert story(everything()) == story(first)
        shop.items[2]["price"] = 1.5
        gleanwell("run", "t00")
    second = everything()
    assert second["t00"][1][-1]["_previous"] == {"price": 14.5}
    gleanwell("backup", "all.zip")
    assert "in use" in gleanwell("restore", "all.zip", status=2).err

    home("third")
    gleanwell("restore", "all.zip")
    assert everything() == second and {each["state"] for each in gleanwell("status", "--json").json} == {"healthy"}
    gleanwell("apply", "tasks", "--check")
    last = gleanwell("show", "t01", "--json").json["task"]["published_run_id"]
    assert own_values(gleanwell("run", "t01", "--from-archive", last, "--out", "-").rows) == shops[1].rows


@pytest.fixture
def dumped(shop, store, gleanwell):
    published(store, shop.task(store))
    gleanwell("dump", "tasks", "--pages")
    return Path("tasks/shop.yaml")


def test_a_file_keeps_answers_and_any_text_and_fits_its_schema(dumped, gleanwell, store):
    words = {"description": "no: 1\n# two", "answers": ["007", "on"], "examples": [{"title": "\ufffd", "price": 1.0}]}
    edit(dumped, lambda data: data.update(words, schedule="@daily", sinks=["out/rows.csv"]))
    jsonschema.validate(yaml.safe_load(dumped.read_text()), json.loads(Path("tasks/task.schema.json").read_text()))
    gleanwell("apply", "tasks")
    task = store.tasks.named("shop")
    assert (task.requirement.hints, task.requirement.examples) == (words["answers"], words["examples"])
    assert (task.schedule.cron, task.options.sinks[0].path) == ("0 0 * * *", str(Path("tasks/out/rows.csv").absolute()))
    dumped.write_text(commented := f"# ours\n{dumped.read_text()}")
    for folder in ("tasks", "fresh"):
        gleanwell("dump", folder)
        gleanwell("apply", folder, "--check")
    assert dumped.read_text() == commented and len(store.versions.of_task(task.id)) == 2


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        ({"shedule": "@daily"}, "Did you mean `schedule`"),
        ({"schedule": "61 * * * *"}, "not a cron expression"),
        ({"alerts": [{"when": "cost fell"}]}, "title, price, added"),
        ({"sinks": ["postgresql://me:hunter2@db/x"]}, "must not hold a password"),
        ({"sinks": [{"to": "a.csv", "rows": "all"}]}, "would overwrite each other"),
    ],
)
def test_one_bad_file_changes_nothing(dumped, gleanwell, store, slip, said):
    shutil.copy(dumped, "tasks/z.yaml")
    edit(dumped, lambda data: data.update(paused=True, sinks=["a.csv"]))
    edit("tasks/z.yaml", lambda data: data.update(slip))
    before = store.tasks.all()
    error = gleanwell("apply", "tasks", status=2).err
    assert said in error and "hunter2" not in error and store.tasks.all() == before


def test_a_new_key_and_a_removal_have_to_be_asked_for(dumped, gleanwell, store, shop):
    shop.task(store, "other")
    edit(dumped, lambda data: data["config"].update(key=["title"]))
    assert "+  key: [title]" in gleanwell("apply", "tasks", "--check", status=1).out
    assert "restarts its history" in gleanwell("apply", "tasks", status=2).err
    assert store.versions.active(store.tasks.named("shop")).number == 1
    gleanwell("apply", "tasks", "--yes")
    assert len(store.tasks.all()) == 2
    gleanwell("apply", "tasks", "--remove")
    assert [task.name for task in store.tasks.all()] == ["shop"]


def test_a_webhooks_token_is_in_a_file_by_name_only(dumped, gleanwell, monkeypatch, tmp_path):
    with Site({"*": "ok"}) as receiver:
        gleanwell("sink", "add", "shop", address := f"{receiver.base}/hooks/q7Lm2Zx")
        gleanwell("dump", "tasks")
        assert "q7Lm2Zx" not in dumped.read_text()
        gleanwell("apply", "tasks", "--check")
        monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / "second"))
        gleanwell("apply", "tasks")
        name = yaml.safe_load(dumped.read_text())["sinks"][0]["to"].removeprefix("secret:")
        assert f"{name} is not set" in gleanwell("run", "shop", status=1).err
        monkeypatch.setenv(name, address)
        gleanwell("deliver")
    assert [(asked.path, len(asked.params["rows"])) for asked in receiver.asked] == [("/hooks/q7Lm2Zx", 12)] * 2


def test_the_offline_test_shows_the_cells_that_differ(dumped, gleanwell):
    edit(dumped, lambda data: data["config"]["stages"][1]["fields"]["title"]["source"].update(selector=".price"))
    assert 'row 1, title: saved "Lamp no. 12", now "£84.5"' in gleanwell("test", "tasks", status=3).out
    shutil.rmtree("tasks/shop.pages")
    assert "no saved pages" in gleanwell("test", "tasks", status=3).out


def test_all_are_run_past_a_failure_and_status_shows_the_worst_first(site, shop, any_store, gleanwell):
    for name in ("fine", "paused"):
        shop.task(any_store, name)
    shop.task(any_store, "z-broken", first={"urls": [f"{site.base}/nothing"]})
    gleanwell("schedule", "paused", "@daily")
    gleanwell("pause", "paused")
    outcomes = gleanwell("run", "--all", "--json", status=3).json
    assert [(each["task"], each["state"]) for each in outcomes] == [("z-broken", "refused"), ("fine", "published")]
    shop.items[13] = item(13)
    gleanwell("run", "fine")
    broken, paused, fine = gleanwell("status", "--json", status=3).json
    assert (broken["state"], paused["state"], fine["trend"]) == ("failing", "paused", [12, 13]) and broken["problem"]
    manifest = any_store.settings.home / "manifest.json"
    assert json.loads(manifest.read_text()) == []
    gleanwell("resume", "paused")
    assert json.loads(manifest.read_text())[0]["cron"] == "0 0 * * *"


def test_tasks_of_different_hosts_overlap(site, shop, store, gleanwell):
    both_there = threading.Barrier(2, timeout=60)
    with Site() as other_site:
        for name, each in (("a", shop), ("b", Shop(other_site))):
            each.site.routes["/robots.txt"] = lambda _: (both_there.wait(), Reply(status=404))[1]
            each.task(store, name)
        gleanwell("run", "--all")
    assert not both_there.broken


def test_a_backup_taken_during_a_run_is_restored_and_goes_on(site, shop, store, gleanwell, monkeypatch, tmp_path):
    from gleanwell.workflow.operations import fleet

    version = shop.task(store)
    published(store, version)
    before = everything()
    shop.items[1]["price"] = 2.5
    site.routes["/item/1"] = lambda asked: (fleet.back_up(store, tmp_path / "b.zip"), shop.answer(asked))[1]
    published(store, version)
    del site.routes["/item/1"]
    assert (tmp_path / "b.zip").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / "second"))
    Path("cut.zip").write_bytes(Path("b.zip").read_bytes()[:-200])
    assert "not a whole" in gleanwell("restore", "cut.zip", status=2).err
    gleanwell("restore", "b.zip")
    assert everything() == before
    assert own_values(gleanwell("run", "shop", "--out", "-").rows) == shop.rows


@pytest.mark.slow
def test_a_store_moves_to_postgresql_and_s3_and_back(shop, store, gleanwell, postgres, bucket, monkeypatch, tmp_path):
    published(store, shop.task(store))
    before = everything()
    gleanwell("backup", "b.zip")
    with monkeypatch.context() as moved:
        moved.setenv("GLEANWELL_DATABASE", postgres)
        moved.setenv("GLEANWELL_ARCHIVE", bucket)
        gleanwell("restore", "b.zip")
        assert everything() == before
        assert own_values(gleanwell("run", "shop", "--from-archive", 1, "--out", "-").rows) == shop.rows
        gleanwell("prune", "--days", 1)
        before = everything()
        gleanwell("backup", "b.zip")
    monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / "back"))
    gleanwell("restore", "b.zip")
    assert everything() == before
    gleanwell("run", "shop", "--from-archive", 2)


def test_stopping_a_run_of_all_keeps_each_run_to_go_on_with(site, shop, store, gleanwell):
    shop.stock(100)
    for name in ("a", "b"):
        shop.task(store, name, access={"rate": 10})
    with started("run", "--all") as process:
        wait_until(lambda: len(site.asked) > 3, "the first run")
        process.terminate()
        ended(process, 130)
    assert [[run.state for run in store.runs.of_task(task.id)] for task in store.tasks.all()] == [["collecting"], []]
