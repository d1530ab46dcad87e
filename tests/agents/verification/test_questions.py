"""Questions at the terminal, and answers that last."""

import io
import json
import shlex

import pytest

from tests.agents.pages import PLACES, page, table

ASK = "Name and price of every product at URL/"
WIDER = "Name, price and stock of every product at URL/"
MEMBERS = [10.5 + n for n in range(len(PLACES))]


@pytest.fixture(autouse=True)
def shop(site):
    rows = [(f"{place} stool", f"£{MEMBERS[n] + 4}", f"£{MEMBERS[n]}", 3 + n) for n, place in enumerate(PLACES)]
    site.routes["/"] = page(table(["Name", "Price", "Members", "Stock"], rows), "Shop")


def prices(gleanwell):
    return sorted(row["price"] for row in gleanwell("export", "task", "--out", "-").rows)


def test_a_refusal_prints_a_command_that_works_when_pasted(gleanwell, site):
    said = gleanwell(
        "collect", f"Name of every waterproof product at {site.base}/", "--name", "t", "--out", "-", status=3
    )
    _, *arguments = shlex.split(next(line for line in said.err.splitlines() if line.startswith("  gleanwell ")))
    assert len(gleanwell(*arguments).rows) == len(PLACES)


def test_a_terminal_asks_and_the_answer_outlives_an_edit(gleanwell, site, monkeypatch, store):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("sys.stdin", Terminal("1\ny\n"))
    said = gleanwell("collect", f"Name of every waterproof product at {site.base}/", "--name", "task")
    assert "1. Collect the rows without regard to “waterproof”" in said.err
    gleanwell("edit", "task", f"Name and stock of every waterproof product at {site.base}/", "--yes")
    assert store.tasks.named("task").requirement.hints == ["accept: “waterproof” changes nothing"]


def test_examples_outlive_edits_although_the_site_moves_on(collect, gleanwell, site):
    collect(ASK, examples=[{"name": f"{PLACES[n]} stool", "price": MEMBERS[n]} for n in (0, 1)])
    site.routes["/"] = site.routes["/"].replace("Ashby", "Wrexham").replace("Brindle", "Yeovil")
    for description in (WIDER, ASK):
        gleanwell("edit", "task", description.replace("URL", site.base), "--yes")
        assert prices(gleanwell) == MEMBERS


def test_hand_edits_outlive_edits(collect, gleanwell, site, tmp_path):
    collect(ASK)
    config = gleanwell("export-config", "task").json
    config["stages"][0]["fields"]["price"]["source"] = {"op": "cell", "header": "Members"}
    config["stages"][0]["keep"] = [{"op": "text", "field": "name", "any_of": ["Otley"], "negate": True}]
    (tmp_path / "config.json").write_text(json.dumps(config))
    gleanwell("import-config", "task", "config.json")
    for description in (WIDER, ASK):
        gleanwell("edit", "task", description.replace("URL", site.base), "--yes")
        assert prices(gleanwell) == MEMBERS[:-1]


def test_an_edit_that_would_lose_a_hand_edit_stops_and_shows_it(collect, gleanwell, site, tmp_path):
    collect(ASK)
    config = gleanwell("export-config", "task").json
    config["stages"][0]["fields"]["price"]["source"] = {"op": "cell", "header": "Members"}
    (tmp_path / "config.json").write_text(json.dumps(config))
    gleanwell("import-config", "task", "config.json")
    site.routes["/"] = site.routes["/"].replace("Members", "Club")
    said = gleanwell("edit", "task", WIDER.replace("URL", site.base), "--yes", status=3)
    assert "would lose" in said.err and "`price` as cell Members" in said.err


@pytest.mark.parametrize(
    "answer",
    [
        ("--example", json.dumps({"name": "Ashby stool", "price": 10.5})),
        ("--hint", "the price is the one under Members"),
    ],
)
def test_a_deliberate_correction_is_not_refused_as_drift(collect, gleanwell, answer):
    collect(ASK)
    gleanwell("repair", "task", *answer, "--yes")
    gleanwell("run", "task")
    assert prices(gleanwell) == MEMBERS
