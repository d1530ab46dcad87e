import asyncio
import subprocess
import sys
from datetime import date

import openpyxl
import pytest

import gleanwell
from tests.shop import own_values


def test_collect_run_and_read_inside_a_running_event_loop(site, shop, tmp_path):
    async def notebook():
        first = gleanwell.collect(f"Collect the title and price of every item at {site.base}/list", name="s", rate=500)
        shop.items[1]["price"] = 3.5
        return first, gleanwell.run("s", out=tmp_path / "rows.csv"), list(gleanwell.rows("s", "changes"))

    first, second, changes = asyncio.run(notebook())
    assert (first.task, first.rows, first.new, second.new, second.changed) == ("s", 12, 12, 0, 1)
    assert [(row["price"], row["_change"]) for row in changes] == [(3.5, "changed")]
    assert len((tmp_path / "rows.csv").read_text().splitlines()) == 13
    frame = gleanwell.dataframe("s", as_of=date.today())
    assert frame["price"].sum() == sum(row["price"] for row in shop.rows)


def test_a_redesign_is_a_refusal_and_a_repair_waits_to_be_activated(site, shop, store):
    shop.task(store)
    gleanwell.run("shop")
    assert gleanwell.repair("shop") is None
    site.routes["*"] = lambda asked: (shop.answer(asked) or "").replace('class="price"', 'class="cost"')
    with pytest.raises(gleanwell.Refusal, match="price"):
        gleanwell.run("shop")

    proposed = gleanwell.repair("shop")
    assert "cost" in proposed.diff and proposed.published is None
    assert store.versions.active(store.tasks.named("shop")).number == 1
    assert gleanwell.repair("shop", activate=True).published.changed == 0
    assert own_values(gleanwell.rows("shop")) == shop.rows


def test_wrong_usage_is_a_usage_error():
    with pytest.raises(gleanwell.UsageError, match="no task named"):
        gleanwell.run("nope")
    with pytest.raises(gleanwell.UsageError, match="not a view"):
        next(gleanwell.rows("nope", "latest"))


def test_importing_it_is_light_and_running_imports_no_model_code(shop, store):
    shop.task(store)
    script = "import gleanwell, sys; print('pydantic' in sys.modules, gleanwell.run('shop').rows, *sys.modules)"
    early, rows, *modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (early, rows) == ("False", "12") and not {"openai", "gleanwell.agents", "airflow"} & set(modules)


def test_a_format_that_the_description_names_is_written_unless_out_says_otherwise(site, shop, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    description = f"Collect the title and price of every item at {site.base}/list as an Excel file"
    result = gleanwell.collect(description, name="s", rate=500)
    assert result.out == str(tmp_path / "s.xlsx")
    assert [row[0] for row in openpyxl.load_workbook(result.out).active.values][1:] == [r["title"] for r in shop.rows]
    assert gleanwell.collect(description, name="t", out="t.csv", rate=500).out == str(tmp_path / "t.csv")
    assert gleanwell.run("s").out is None and not (tmp_path / "t.xlsx").exists()


def test_one_example_needs_no_list_around_it(site, shop):
    example = {name: shop.rows[0][name] for name in ("title", "price")}
    gleanwell.collect(f"Collect every item at {site.base}/list", name="s", examples=example, rate=500)
    assert [row["price"] for row in gleanwell.rows("s")] == [row["price"] for row in shop.rows]
