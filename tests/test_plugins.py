"""Uses each plugin of examples/plugin, which `make test` installs."""

import json
from pathlib import Path

import pytest

from gleanwell.schemas.validation import as_json
from tests.shop import css


def plugin(name, **options):
    return {"op": "plugin", "name": name, "options": options}


@pytest.fixture
def config(site, shop):
    site.routes["*"] = lambda asked: (
        shop.answer(asked).replace('<a href="/list', "<!-- more: /list").replace('">Next</a>', " -->")
    )
    ceiling = {"rules": [plugin("ceiling", column="price", most=100)]}
    hooks = {"hooks": [plugin("language", language="cy")]}
    data = as_json(shop.config(hooks, {"paginator": plugin("marker", marker="more:")}, quality=ceiling))
    table = {f"Lamp no. {n}": f"Lamp {n:02}" for n in range(1, 13)}
    data["stages"][1]["fields"]["title"] = css("h1") | {"steps": [plugin("lookup", table=table)]}
    return data


def test_one_plugin_of_each_kind_takes_part_in_a_run(site, shop, config, gleanwell, monkeypatch):
    monkeypatch.setenv("GLEANWELL_METRICS_REPORTERS", json.dumps([plugin("textfile", path="metrics.json")]))
    Path("c.json").write_text(json.dumps(config))
    gleanwell("import-config", "shop", "c.json", "--out", "plugin:journal?path=journal.jsonl")

    journal = [json.loads(line) for line in Path("journal.jsonl").read_text().splitlines()]
    assert [row["title"] for row in journal] == [f"Lamp {n:02}" for n in range(12, 0, -1)]
    assert {asked.headers["Accept-Language"] for asked in site.asked} == {"cy"}
    assert json.loads(Path("metrics.json").read_text())["rows"] == 12
    shop.items[3]["price"] = 101
    assert "`price` is above 100" in gleanwell("run", "shop", status=3).err


@pytest.mark.parametrize(
    ("paginator", "said"),
    [
        (plugin("marker", marker=3), "$.stages[0].paginator.options.marker"),
        (plugin("absent"), "No plugin `absent` is among the installed paginators (marker)"),
        (plugin("language", language="cy"), "No plugin `language` is among the installed paginators"),
    ],
)
def test_a_plugins_own_model_checks_its_options(config, gleanwell, paginator, said):
    config["stages"][0]["paginator"] = paginator
    Path("c.json").write_text(json.dumps(config))
    assert said in gleanwell("validate", "c.json", status=2).err


def test_the_plugins_models_join_the_schema(gleanwell):
    assert "urn:gleanwell:quality_rules:ceiling" in gleanwell("validate", "--schema").out


def test_a_reporter_that_is_down_does_not_cost_the_run(shop, store, gleanwell, monkeypatch):
    monkeypatch.setenv("GLEANWELL_METRICS_REPORTERS", json.dumps([plugin("textfile", path="absent/metrics.json")]))
    shop.task(store)
    assert len(gleanwell("run", "shop", "--out", "-").rows) == 12


def test_a_reporter_that_is_not_installed_is_named_before_the_run(site, shop, store, gleanwell, monkeypatch):
    shop.task(store)
    monkeypatch.setenv("GLEANWELL_METRICS_REPORTERS", json.dumps([plugin("absent")]))
    assert "No plugin `absent`" in gleanwell("run", "shop", status=2).err and site.asked == []
