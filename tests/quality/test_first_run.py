"""With no earlier run to compare with, the page itself has to show what is right."""

import pytest

from tests.notices import NAMES, api, card, css, fields, listing, notices, page, sheet

ITEMS = notices()
TOTAL = {"total": {"source": css("#count")}}


def found(report, blocks=True):
    return {finding.rule for finding in report.findings if finding.blocks == blocks}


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


def test_identical_records_in_one_document_are_kept(council):
    report = council.describe("file").run(sheet(ITEMS + ITEMS[:3]))
    assert (report.passed, report.rows) == (True, 28)


def test_a_stated_total_counts_rows_before_filters(council):
    keep = [{"op": "text", "field": "ward", "any_of": ["Vale"]}]
    assert council.describe("list", first=TOTAL | {"keep": keep}).run(listing(ITEMS, total=25)).passed


def test_a_budget_is_not_a_true_end(council):
    report = council.describe("detail", budget={"pages": 5}).run(listing(ITEMS))
    assert "stop_reason" in found(report)
    assert "Raise the budget" in report.next_step


def test_an_example_has_to_be_reproduced_on_the_first_full_run_only(council):
    example = {"title": ITEMS[-1]["title"], "date": "2025-01-04", "fee": float(ITEMS[-1]["fee"][1:])}
    wrong = council.describe("list", {"examples": [example | {"fee": 1}]}).run(listing(ITEMS))
    assert [(each.rule, each.field) for each in wrong.findings] == [("example_missing", "fee")]
    assert council.describe("list", {"examples": [example]}).run(listing(ITEMS)).passed
    assert council.run(listing(ITEMS[:-1])).passed


def test_words_in_place_of_a_number_are_the_sources_own(council):
    report = council.describe("list").run(listing([ITEMS[0] | {"fee": "On request"}, *ITEMS[1:]]))
    assert (report.passed, found(report, blocks=False)) == (True, {"unreadable_value"})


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


def test_an_api_that_says_that_it_has_more_blocks(council):
    assert found(council.describe("api").run(api(ITEMS, has_more=True))) == {"pager_unfollowed"}


def test_only_the_configs_words_make_a_record_an_advert(council):
    routes = listing(ITEMS, lambda i: card(i) + '<li class="notice ad"><h2>Spring sale</h2></li>' * (i["id"] % 9 == 0))
    assert council.describe("list", first={"adverts": []}).run(routes).rows > len(ITEMS)


def test_no_results_behind_a_next_link_end_a_list_only_once_its_pager_has_worked(council):
    routes, nothing = listing(ITEMS), page("<p>No results were found.</p>")
    assert found(council.describe("list").run(routes | {"/list?page=2": nothing})) == {"pager_unfollowed"}
    assert "pager_unfollowed" in found(council.run(routes | {"/list?page=3": page("<p>Welcome.</p>")}))
    assert council.run(routes | {"/list?page=3": nothing}).verdict == "Passed: 20 rows."
