"""Each rule has a test that shows it firing, and one that shows it quiet. Here are those that no story needs."""

from pathlib import Path

import pytest
from sqlalchemy import func

from gleanwell.quality.rules.registry import RULES
from gleanwell.store.tables import staged
from gleanwell.workflow.runs import running
from tests.notices import api, card, css, fields, listing, notices, page, table
from tests.quality.test_changes import swapped
from tests.quality.test_first_run import found, with_field

ITEMS = notices()


def test_every_rule_is_named_in_a_test_and_in_the_docs():
    root = Path(__file__).parents[2]
    tests = "".join(path.read_text("utf-8") for path in (root / "tests").rglob("test_*.py"))
    manual = (root / "docs" / "quality.md").read_text("utf-8")
    assert [rule.name for rule in RULES if f'"{rule.name}"' not in tests or f"`{rule.name}`" not in manual] == []


@pytest.mark.parametrize("kind", ["list", "detail"])
def test_every_rule_is_applied_to_a_sound_site_and_stays_quiet(council, kind):
    council.describe(kind, {"examples": [{"title": ITEMS[3]["title"]}]}, first={"total": {"source": css("#count")}})
    later = notices(4, seed=2, first=26) + ITEMS[:-2]
    reports = [council.run(listing(items, total=len(items))) for items in (ITEMS, later)]
    assert {name for report in reports for name in report.rules} == {rule.name for rule in RULES}
    assert [report.findings for report in reports] == [[], []]


def test_wall_page_sees_a_challenge_that_has_every_field_and_not_a_notice_about_one(council):
    first = {"urls": [f"{council.site.base}/notice/{n}" for n in (1, 2, 3)]}
    stages = [{"type": "detail", "fields": {"title": {"source": css("h1")}}} | first]
    council.describe("detail", stages=stages, columns=[{"name": "title", "kind": "text"}])
    assert found(council.run(listing(ITEMS) | {"/notice/2": page("<h1>Just a moment</h1>")})) == {"wall_page"}
    assert council.run(
        listing(ITEMS) | {"/notice/2": page(f"<h1>Just a moment</h1>{'<p>A long notice.' * 200}")}
    ).passed


def test_values_changed_sees_known_rows_with_other_texts_and_not_small_edits(council):
    council.describe("api", key=["date"]).run(api(ITEMS))
    assert council.run(api([item | {"title": item["title"] + " (amended)"} for item in ITEMS])).passed
    others = [item | {"author": other["author"]} for item, other in zip(ITEMS, notices(seed=5), strict=True)]
    assert found(council.run(api(others))) == {"values_changed"}


def test_columns_swapped_needs_no_known_row(council):
    council.describe("api").run(api(ITEMS))
    assert "columns_swapped" in found(council.run(api(swapped("author", "ward")(notices(seed=1, first=100)))))
    assert council.run(api(notices(seed=1, first=100))).passed


def test_not_in_page_sees_a_value_that_the_archive_does_not_give(store, council):
    council.describe("api").site.routes = api(ITEMS)
    run = running.collect(store, running.start(store, council.version.id))
    with store.database.write() as connection:
        connection.execute(staged.update().values(data=func.replace(staged.c.data, "near", "by")))
    assert found(running.gate(store, run.id)) == {"not_in_page"}


def test_mixed_forms_blocks_shifted_rows_and_only_notes_an_odd_value(council):
    as_text = fields(lambda n: {"op": "cell", "header": n}) | {"fee": {"source": {"op": "cell", "header": "fee"}}}
    columns = [{"name": name, "kind": "text"} for name in ("title", "ward", "fee")]
    council.describe("table", first={"records": {"op": "table"}, "fields": as_text}, columns=columns)
    assert found(council.run(table([*swapped("fee", "ward")(ITEMS[:3]), *ITEMS[3:]]))) == {"mixed_forms"}
    odd = council.run(table([ITEMS[0] | {"fee": "Free"}, *ITEMS[1:]]))
    assert (odd.passed, found(odd, blocks=False)) == (True, {"mixed_forms"})


def test_nothing_kept_blocks_a_first_run_unless_its_window_moves(council):
    fixed = {"op": "text", "field": "ward", "any_of": ["Atlantis"]}
    assert found(council.describe("api", first={"keep": [fixed]}).run(api(ITEMS))) == {"nothing_kept"}
    moving = {"op": "date_range", "field": "date", "period": "future"}
    assert council.describe("api", first={"keep": [moving]}).run(api(ITEMS)).passed


def test_adverts_left_out_are_counted_and_only_the_configs_words_make_one(council):
    routes = listing(ITEMS, lambda i: card(i) + '<li class="notice ad"><h2>Spring sale</h2></li>' * (i["id"] % 9 == 0))
    (note,) = council.describe("list").run(routes).findings
    assert (note.rule, note.blocks) == ("adverts_left_out", False) and "2 records" in note.message
    assert council.describe("list", first={"adverts": []}).run(routes).rows > len(ITEMS)


def test_meaning_changed_blocks_for_one_value_in_another_currency(council):
    pinned = {"source": css(".fee"), "steps": [{"op": "number", "currencies": ["GBP"]}]}
    assert council.describe("list", first=with_field("fee", pinned)).run(listing(ITEMS)).passed
    report = council.run(listing([ITEMS[0] | {"fee": "$12.50"}, *ITEMS[1:]]))
    assert [(each.rule, each.blocks, each.blame) for each in report.findings] == [("meaning_changed", True, "source")]


@pytest.mark.parametrize(
    ("count", "text", "passes"), [(1, "31/31/2025", True), (2, "31/31/2025", False), (9, "Log in", False)]
)
def test_unreadable_value_lets_through_one_slip_and_no_more(council, count, text, passes):
    council.describe("api").run(api(ITEMS))
    report = council.run(api([item | {"date": text} for item in ITEMS[:count]] + ITEMS[count:]))
    assert found(report, blocks=not passes) == {"unreadable_value"}


def test_a_persons_correction_is_not_refused_as_drift_even_in_the_key(council):
    routes = api([item | {"ref": f"N/{item['id']}"} for item in ITEMS])
    council.describe("api").run(routes)
    corrected = {"fields": fields(lambda name: {"op": "json", "path": name.replace("title", "ref")})}
    assert not council.describe("api", first=corrected).run(routes).passed
    wanted = {"fields": [{"name": "title", "words": "title", "corrected": True}]}
    assert council.describe("api", wanted, first=corrected).run(routes).passed
