"""With no earlier run to compare with, the page itself has to show what is right."""

from io import BytesIO

import pytest
from openpyxl import Workbook

from tests.notices import NAMES, api, card, css, fields, listing, notices, page, sheet, table

ITEMS = notices()
TOTAL = {"total": {"source": css("#count")}}


def found(report, blocks=True):
    return {finding.rule for finding in report.findings if finding.blocks == blocks}


def with_field(name, rule):
    return {"fields": fields(lambda n: css("h2" if n == "title" else f".{n}")) | {name: rule}}


@pytest.mark.parametrize("kind", ["sample", "full"])
def test_right_rows_pass_with_full_scores(council, kind):
    report = council.describe("detail").run(listing(ITEMS), kind)
    assert (report.passed, report.findings, set(report.scores.values())) == (True, [], {1})
    assert ("stated_total" in report.rules) == (kind == "full")


def test_blanks_and_a_few_dead_links_are_noted_and_do_not_block(council):
    items = [item | {"ward": None} if item["id"] % 4 == 0 else item for item in ITEMS]
    report = council.describe("detail").run(listing(items) | {"/notice/3": None})
    assert (report.passed, found(report, blocks=False)) == (True, {"blank_values", "pages_failed"})
    assert {finding.blame for finding in report.findings} == {"source"}


def test_many_dead_links_block(council):
    assert found(council.describe("detail").run(listing(ITEMS) | {f"/notice/{n}": None for n in range(9)})) == {
        "pages_failed"
    }


def test_identical_records_in_one_document_are_kept(council):
    report = council.describe("file").run(sheet(ITEMS + ITEMS[:3]))
    assert (report.passed, report.rows) == (True, 28)


def test_a_stated_total_counts_rows_before_filters(council):
    keep = [{"op": "text", "field": "ward", "any_of": ["Vale"]}]
    assert council.describe("list", first=TOTAL | {"keep": keep}).run(listing(ITEMS, total=25)).passed


def test_falling_short_of_the_stated_total_blocks(council):
    assert found(council.describe("list", first=TOTAL).run(listing(ITEMS, total=40))) == {"stated_total"}


def test_pages_that_keep_shifting_block(council):
    items = ITEMS[:10] + ITEMS[9:24]
    assert found(council.describe("list", first=TOTAL).run(listing(items, total=25))) == {"pages_shifted"}


def test_a_pager_is_left_unfollowed_only_when_the_user_said_so(council):
    assert found(council.describe("list", first={"paginator": None}).run(listing(ITEMS))) == {"pager_unfollowed"}
    assert council.describe("list", first={"paginator": None, "pages": 1}).run(listing(ITEMS)).passed


@pytest.mark.parametrize(
    ("envelope", "rule"), [({"total": 90}, "capped_results"), ({"has_more": True}, "pager_unfollowed")]
)
def test_an_api_that_holds_records_back_blocks(council, envelope, rule):
    assert found(council.describe("api").run(api(ITEMS, **envelope))) == {rule}


def test_a_budget_is_not_a_true_end(council):
    report = council.describe("detail", budget={"pages": 5}).run(listing(ITEMS))
    assert "stop_reason" in found(report)
    assert "Raise the budget" in report.next_step


def test_no_rows_are_a_success_only_where_the_source_says_so(council):
    council.describe("list")
    assert found(council.run({"/list": page("<p>Welcome.</p>")})) == {"no_rows"}
    assert council.run({"/list": page("<p>No results were found.</p>")}).verdict.startswith("Passed with no rows")


def test_an_example_has_to_be_reproduced_on_the_first_full_run_only(council):
    example = {"title": ITEMS[-1]["title"], "date": "2025-01-04", "fee": float(ITEMS[-1]["fee"][1:])}
    wrong = council.describe("list", {"examples": [example | {"fee": 1}]}).run(listing(ITEMS))
    assert [(each.rule, each.field) for each in wrong.findings] == [("example_missing", "fee")]
    assert council.describe("list", {"examples": [example]}).run(listing(ITEMS)).passed
    assert council.run(listing(ITEMS[:-1])).passed


def test_a_constraint_that_the_config_ignores_blocks(council):
    asked = {"constraints": [{"op": "compare", "field": "fee", "relation": ">", "value": 500}]}
    assert found(council.describe("list", asked).run(listing(ITEMS))) == {"constraint_broken"}


def test_a_column_that_was_asked_for_has_to_be_there(council):
    asked = {"fields": [{"name": "phone", "words": "phone"}]}
    assert found(council.describe("list", asked).run(listing(ITEMS))) == {"requirement_unmet"}


def test_a_value_of_the_wrong_type_blocks(council):
    report = council.describe("list", first=with_field("fee", {"source": css(".fee")})).run(listing(ITEMS))
    assert found(report) == {"wrong_type"}


def test_words_in_place_of_a_number_are_the_sources_own(council):
    report = council.describe("list").run(listing([ITEMS[0] | {"fee": "On request"}, *ITEMS[1:]]))
    assert (report.passed, found(report, blocks=False)) == (True, {"unreadable_value"})


def test_one_rule_for_two_columns_blocks(council):
    report = council.describe("list", first=with_field("ward", {"source": css(".author")})).run(listing(ITEMS))
    assert found(report) == {"same_columns"}


def test_a_position_that_slips_in_some_records_blocks(council):
    items = [item | {"author": None} if item["id"] % 6 == 0 else item for item in ITEMS]
    report = council.describe("list", first=with_field("author", {"source": css("span")})).run(listing(items))
    assert found(report) == {"label_moved"}


def test_a_title_that_is_cut_while_the_page_has_it_whole_blocks(council):
    def cut(item):
        return card(item | {"title": item["title"][:18] + "…"}).replace("<a ", f'<a title="{item["title"]}" ')

    assert found(council.describe("list").run(listing(ITEMS, cut))) == {"cut_short"}


def test_text_in_the_wrong_encoding_blocks(council):
    routes = table([item | {"author": "Zoë Müller"} for item in ITEMS])
    assert found(council.describe("table").run({"/table": routes["/table"].encode("cp1252")})) == {"garbled_text"}


def test_one_value_that_the_source_has_garbled_beside_intact_ones_only_warns(council):
    names = ["ZoÃ« MÃ¼ller", "ZoÃ« MÃ¼ller", "Zoë Müller"]
    items = [item | {"author": name} for item, name in zip(ITEMS, names, strict=False)] + ITEMS[3:]
    report = council.describe("table").run(table(items))
    assert report.passed and "garbled_text" in {finding.rule for finding in report.findings}


def test_html_in_an_apis_text_blocks(council):
    assert found(council.describe("api").run(api([i | {"title": f"<p>{i['title']}</p>"} for i in ITEMS]))) == {
        "markup_in_text"
    }


def test_a_key_that_merges_different_records_blocks(council):
    first = with_field("id", {"source": css(".ward")})
    assert "rows_merged" in found(council.describe("list", first=first, key=["id"]).run(listing(ITEMS)))


def test_pages_that_all_give_the_same_row_block(council):
    routes = listing(ITEMS)
    routes |= {path: routes["/notice/1"] for path in routes if path.startswith("/notice")}
    assert found(council.describe("detail").run(routes)) == {"duplicate_rows"}


def test_a_notice_in_an_unknown_layout_blocks(council):
    other = page(f"<h1>{ITEMS[0]['title']}</h1><p>By Ann Lee for Vale, 03/04/2025</p>")
    assert "hollow_rows" in found(council.describe("detail").run(listing(ITEMS) | {"/notice/25": other}))


@pytest.mark.parametrize(("start", "blocking"), [("tr", set()), ("tr.stripe", {"records_passed_over"})])
def test_a_record_that_spans_rows_does_not_swallow_the_next(council, start, blocking):
    cells = ["".join(f"<td class={name}>{item[name]}" for name in NAMES) for item in ITEMS]
    rows = "".join(f"<tr class={'plain' if n % 2 else 'stripe'}>{row}" for n, row in enumerate(cells))
    first = {"records": css(start) | {"siblings": True}, "paginator": None, "fields": fields(lambda n: css(f".{n}"))}
    assert found(council.describe("list", first=first).run({"/list": page(f"<table>{rows}</table>")})) == blocking


def test_a_row_with_no_value_at_all_blocks_although_every_column_may_be_blank(council):
    columns = [{"name": name, "kind": "text", "optional": True} for name in ("author", "ward")]
    routes = listing(ITEMS) | {f"/notice/{n}": page("<p>How to find us</p>") for n in range(3)}
    assert "hollow_rows" in found(council.describe("detail", columns=columns).run(routes))


def test_counting_pages_does_not_end_at_a_lost_page_that_the_list_links_to(council):
    first = {"paginator": {"op": "page_number", "param": "page"}}
    last = max(path for path in listing(ITEMS) if path.startswith("/list"))
    assert "pager_unfollowed" in found(council.describe("list", first=first).run(listing(ITEMS) | {last: None}))


def test_the_menu_is_not_rows(council):
    first = {"records": css("nav a"), "paginator": None, "pages": 1} | with_field("title", {"source": css(":scope")})
    assert "navigation_rows" in found(council.describe("list", first=first).run(listing(ITEMS)))


@pytest.mark.parametrize(("sheet_name", "blocking"), [("Notices", {"table_in_doubt"}), ("Sums", set())])
def test_a_formula_without_its_result_blocks_only_the_table_that_has_it(council, sheet_name, blocking):
    book, file = Workbook(), BytesIO()
    book.active.title = "Notices"
    for row in [NAMES, *([item[name] for name in NAMES] for item in ITEMS)]:
        book.active.append(row)
    book.create_sheet("Sums")
    for row in [("Area", "Cost"), ("North", 1), ("South", 2), ("East", 3)]:
        book["Sums"].append(row)
    book[sheet_name]["A3"] = "=A2"
    book.save(file)
    records = {"records": {"op": "file_table", "name": "Notices"}}
    assert found(council.describe("file", first=records).run({"/file.csv": file.getvalue()})) == blocking
