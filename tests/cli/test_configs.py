import json
from pathlib import Path

import pytest

from gleanwell.schemas.validation import SHIPPED, as_json, config_schema
from gleanwell.workflow.files.config_files import read_config
from gleanwell.workflow.files.configs import config_text
from tests.shop import Shop, css, own_values
from tests.sites import Site


@pytest.fixture
def file(shop, tmp_path):
    """Writes the shop's config, with changes."""

    def write(edit=lambda config: None, **changes):
        edit(data := as_json(shop.config(**changes)))
        (tmp_path / "shop.json").write_text(json.dumps(data))
        return tmp_path / "shop.json"

    return write


def test_the_shipped_schema_is_that_of_the_models():
    assert json.loads(SHIPPED.read_text("utf-8")) == config_schema(), "run `make schema`"


def test_a_config_is_imported_edited_compared_and_rolled_back(shop, file, gleanwell):
    assert "list → detail" in gleanwell("validate", file()).out
    assert own_values(gleanwell("import-config", "shop", file(), "--out", "-").rows) == shop.rows
    gleanwell("export-config", "shop", "--out", "edit.yaml")
    Path("edit.yaml").write_text(Path("edit.yaml").read_text() + "rows: 4\n")
    assert len(gleanwell("import-config", "shop", "edit.yaml", "--out", "-").rows) == 4

    assert '+  "rows": 4,' in gleanwell("diff", "shop").out
    assert "are the same" in gleanwell("diff", "shop", 1, 1).out
    gleanwell("rollback", "shop")
    assert [each["state"] for each in gleanwell("history", "shop", "--json").json] == ["active", "retired"]
    assert len(gleanwell("run", "shop", "--out", "-").rows) == 12
    assert "replaced no other" in gleanwell("rollback", "shop", status=2).err
    assert "has no version 9" in gleanwell("export-config", "shop", 9, status=2).err
    assert gleanwell("validate", "shop", "--json").json["columns"] == ["title", "price", "added"]


def test_the_refused_full_run_of_an_imported_config_can_be_accepted_as_the_refusal_says(site, shop, file, gleanwell):
    site.routes["/list"] = lambda asked: shop.answer(asked).replace("12 results", "40 results")
    total = {"source": {"op": "css", "selector": "#count"}, "steps": [{"op": "number"}]}
    assert "gleanwell accept 2" in gleanwell("import-config", "shop", file(first={"total": total}), status=3).err
    assert own_values(gleanwell("accept", 2, "--out", "-").rows) == shop.rows


def test_a_config_that_fails_the_gate_never_becomes_active(file, gleanwell):
    gleanwell("import-config", "shop", file(), "--sample-only")
    gleanwell("import-config", "shop", file(first={"records": {"op": "css", "selector": "tr"}}), status=3)
    assert [line.split()[1] for line in gleanwell("history", "shop").out.splitlines()[2:]] == ["active", "rejected"]
    assert "was never active" in gleanwell("rollback", "shop", 2, status=2).err


def test_a_config_is_reused_on_another_site(site, file, gleanwell):
    with Site() as twin:
        (other := Shop(twin)).stock(7)
        rows = gleanwell("import-config", "twin", file(), "--url", f"{twin.base}/list", "--out", "-").rows
    assert (own_values(rows), site.asked) == (other.rows, [])
    assert "not an http" in gleanwell("import-config", "twin", file(), "--url", "twin", status=2).err


def test_a_search_is_reused_with_other_keywords(site, file, gleanwell):
    assert "starts with a search" in gleanwell("import-config", "x", file(), "--keyword", "a", status=2).err
    search = file(first={"type": "search", "keyword_param": "q", "keywords": ["old"], "pages": 1})
    gleanwell("import-config", "shop", search, "--keyword", "台灯", "--keyword", "a&b", "--sample-only")
    assert {asked.params["q"] for asked in site.asked if asked.path == "/list"} == {"台灯", "a&b"}


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (lambda c: c.pop("key"), "$: 'key' is a required property"),
        (lambda c: c.update(format=99), "$.format"),
        (lambda c: c.update(key=["id"]), "$.key[0]: no stage reads `id`"),
        (lambda c: c.update(timezone="Mars"), "$.timezone"),
        (lambda c: c["access"].update(rate=0), "$.access.rate"),
        (lambda c: c["access"].update(rate=float("inf")), "it holds `inf`"),
        (lambda c: c["access"].update(hosts=["example.org"]), "$.stages[0].urls[0]"),
        (lambda c: c["stages"][0].update(folow="link"), "'folow' was unexpected"),
        (lambda c: c["stages"][0].update(encoding="hex"), "$.stages[0].encoding"),
        (lambda c: c["stages"][0]["paginator"].update(op="eval"), "$.stages[0].paginator.op: expected one of"),
        (lambda c: c["stages"][1]["fields"].update(title=css("h1[")), "$.stages[1].fields.title.source.selector"),
    ],
)
def test_an_error_names_the_path_and_what_was_expected(file, gleanwell, edit, said):
    assert said in gleanwell("validate", file(edit), status=2).err


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("c.json", '{"key": [], "key": []}', "`key` comes twice"),
        ("c.yaml", "rows: 1\nrows: 2", "`rows` comes twice"),
        ("c.json", '{"key": ,}', "line 1 column 9"),
        ("c.yaml", "", "it is empty"),
        ("c.yaml", "!!python/object/apply:print [x]", "apply:print' in line 1"),
        ("c.yaml", "&a [*a]", "more than 1,000,000 values"),
        ("c.yaml", BOMB, "more than 1,000,000 values"),
        ("c.json", "[" * 100_000, "is not a config"),
    ],
    ids=range(8),
)
def test_a_file_that_is_no_config_is_named(gleanwell, name, text, said):
    Path(name).write_text(text)
    assert said in gleanwell("validate", name, status=2).err


def test_words_in_yaml_stay_words(shop, tmp_path):
    words = ["no", "on", "2024-01-31", "12:30", "007", "="]
    search = shop.config(first={"type": "search", "keyword_param": "q", "keywords": ["WORDS"]})
    (path := tmp_path / "c.yaml").write_text(config_text(search, yaml=True).replace("WORDS", ", ".join(words)))
    assert read_config(path).stages[0].keywords == words


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("suffix", ["json", "yaml"])
def test_an_exported_config_reads_back_the_same_however_it_was_saved(shop, tmp_path, suffix, encoding):
    joined = css("h1", many=True) | {"steps": [{"op": "join"}, {"op": "join", "separator": ""}]}
    keep = [{"op": "date_range", "field": "added", "since": "2020-01-02", "last_days": 0}]
    fields = {"link": css("a", attribute="href"), "added": css("time"), "标题": joined}
    config = shop.config(first={"fields": fields, "keep": keep}, quality={"drift": 0})
    (path := tmp_path / f"c.{suffix}").write_text(config_text(config, yaml=suffix == "yaml"), encoding, newline="\r\n")
    assert read_config(path) == config
