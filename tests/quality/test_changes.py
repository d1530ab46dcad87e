"""After a task is stored, its site changes. Harmful changes are refused, and harmless ones published."""

import random

import pytest

from tests.notices import NAMES, SITES, api, card, css, fields, listing, notices, page, sheet, table
from tests.quality.changes import boxed, month_first, renamed, restyled, swapped, with_field

OLD = notices()
ROWS = {"same rows": OLD, "new rows": notices(seed=1, first=100)}


HARMFUL = {
    "names and wards swapped": swapped("author", "ward"),
    "titles and names swapped": swapped("title", "author"),
    "fees and wards swapped": swapped("fee", "ward"),
    "a field emptied": lambda items: [item | {"author": None} for item in items],
    "the month first": month_first,
    "most rows gone": lambda items: items[:4],
}
HARMLESS = {
    "nothing": lambda items: items,
    "rows added": lambda items: notices(6, seed=2, first=26) + items,
    "every row new": lambda items: notices(seed=3, first=60),
    "rows removed": lambda items: items[2:-3],
    "rows reordered": lambda items: random.Random(1).sample(items, len(items)),
    "fees raised": lambda items: [item | {"fee": item["fee"].replace(".50", ".95")} for item in items],
    "one blank": lambda items: [items[0] | {"ward": None}, *items[1:]],
}


def blockers(report):
    return {(finding.rule, finding.field) for finding in report.findings if finding.blocks}


@pytest.mark.parametrize("kind", SITES)
@pytest.mark.parametrize("rows", ROWS)
def test_harmful_changes_to_the_values_are_refused(council, kind, rows):
    assert council.describe(kind).run(SITES[kind](OLD)).passed
    passed = [name for name, change in HARMFUL.items() if council.run(SITES[kind](change(ROWS[rows]))).passed]
    assert passed == []


@pytest.mark.parametrize("kind", SITES)
def test_harmless_changes_are_published(council, kind):
    assert council.describe(kind).run(SITES[kind](OLD)).passed
    reports = {name: council.run(SITES[kind](change(OLD))) for name, change in HARMLESS.items()}
    assert {name: report.verdict for name, report in reports.items() if not report.passed} == {}


def every_other(new):
    return lambda item: new(item) if item["id"] % 2 else card(item)


WALL = page('<form><input type="password"></form>', "Sign in")
MARKUP = {
    "a field moved": (
        "list",
        lambda i: listing(i, lambda x: card(x).replace('"author"', '"by"')),
        "blank_values",
        "author",
    ),
    "a field moved in a few": (
        "list",
        lambda i: listing(i, lambda x: card(x).replace('"date"', '"when"') if x["id"] % 12 == 0 else card(x)),
        "blank_values",
        "date",
    ),
    "a key renamed": ("api", renamed, "blank_values", "author"),
    "a key renamed in a few": ("api", lambda i: renamed(i, 8), "blank_values", "author"),
    "columns moved": ("table", lambda i: table(i, ["title", "ward", "author", "date", "fee"]), "label_moved", "ward"),
    "a header gone": ("file", lambda i: sheet(i, NAMES[:-1]), "label_missing", "fee"),
    "half in new markup": ("list", lambda i: listing(i, every_other(restyled)), "records_passed_over", None),
    "half in a new box": ("list", boxed, "records_outside", None),
    "links moved": (
        "detail",
        lambda i: listing(i, lambda x: card(x).replace("<a href", "<b data-href")),
        "link_missing",
        "link",
    ),
    "the pager gone": ("list", lambda i: listing(i, pager=False), "pager_ended_early", None),
    "the pager renamed": (
        "list",
        lambda i: {k: v.replace(">Next<", ">Older posts<") for k, v in listing(i).items()},
        "pager_unfollowed",
        None,
    ),
    "the pager stalled": ("list", lambda i: (r := listing(i)) | {"/list?page=2": r["/list"]}, "pager_unfollowed", None),
    "a list page lost": ("list", lambda i: listing(i) | {"/list?page=3": None}, "stop_reason", None),
    "a last page restyled": (
        "list",
        lambda i: listing(i) | {"/list?page=3": listing(i, restyled)["/list?page=3"]},
        "empty_page",
        None,
    ),
    "a wall in the list": ("list", lambda i: listing(i) | {"/list?page=2": WALL}, "stop_reason", None),
    "a wall on one notice": ("detail", lambda i: listing(i) | {f"/notice/{i[7]['id']}": WALL}, "pages_failed", None),
}


@pytest.mark.parametrize("change", MARKUP)
@pytest.mark.parametrize("rows", ROWS)
def test_a_change_of_markup_is_refused_with_its_rule_and_field(council, change, rows):
    kind, site, rule, field = MARKUP[change]
    assert council.describe(kind).run(SITES[kind](OLD)).passed
    assert (rule, field) in blockers(council.run(site(ROWS[rows])))


def test_an_advert_and_an_added_column_are_harmless(council):
    advert = (
        '<li class="box"><h2><a href="/offers/spring">Spring sale at the garden centre</a></h2><p>From £5.00</p></li>'
    )
    assert council.describe("list").run(listing(OLD)).passed
    assert council.run(listing(OLD, lambda item: card(item) + advert * (item["id"] % 5 == 0))).passed
    assert council.run(
        listing(OLD, lambda item: card(item).replace("</h2>", '</h2><span class="views">12</span>'))
    ).passed


@pytest.mark.parametrize("mark", ['class="ad"', 'class="box"><small>Sponsored</small'])
def test_an_advert_that_the_records_rule_takes_in_is_no_row_unless_it_is_a_whole_record(council, mark):
    advert = f'<li {mark}><h2><a href="/offers/spring">Spring sale</a></h2></li>'
    council.describe("list", first={"records": css("main li")})
    report = council.run(listing(OLD, lambda item: card(item) + advert * (item["id"] % 5 == 0)))
    assert (report.passed, report.rows) == (True, len(OLD))
    paid = council.run(listing(OLD, lambda item: card(item).replace('class="notice"', mark, item["id"] % 5 == 0)))
    assert (paid.passed, paid.rows) == (True, len(OLD))


@pytest.mark.parametrize(
    "change",
    [
        lambda items: [item | {"ward": None} for item in items],
        lambda items: [item | {"ward": None} if item["id"] % 2 else item for item in items],
        swapped("author", "ward"),
    ],
)
def test_a_filter_that_has_lost_its_field_does_not_pass_for_a_lack_of_matches(council, change):
    council.describe("api", first={"keep": [{"op": "text", "field": "ward", "any_of": ["Vale"]}]})
    assert council.run(api(OLD)).passed
    assert ("filter_blind", "ward") in blockers(council.run(api(change(OLD))))
    assert council.run(api([item | {"ward": item["ward"].replace("Vale", "North")} for item in OLD])).passed


def test_a_pager_that_breaks_within_the_users_scope_is_no_true_end(council):
    council.describe("list", {"pages": 2}, first={"pages": 2})
    assert council.run(listing(OLD)).passed
    report = council.run({path: text.replace(">Next<", ">Onwards<") for path, text in listing(OLD).items()})
    assert (report.findings[0].rule, report.findings[0].examples) == ("pager_ended_early", ["Onwards"])


def test_a_blank_is_blamed_on_the_source_and_a_moved_value_on_the_config(council):
    assert council.describe("list").run(listing(OLD)).passed
    emptied = council.run(listing([item | {"author": None} for item in OLD]))
    moved = council.run(listing(OLD, lambda item: card(item).replace('"author"', '"by"')))
    assert [(report.passed, report.findings[0].blame) for report in (emptied, moved)] == [
        (False, "source"),
        (False, "config"),
    ]
    assert moved.findings[0].examples[0] == OLD[0]["author"]
    assert "gleanwell repair notices" in moved.next_step


@pytest.mark.parametrize("rows", ROWS)
def test_a_renamed_label_is_blamed_on_the_config(council, rows):
    assert council.describe("detail").run(listing(OLD)).passed
    report = council.run(
        {path: text.replace("<dt>Author", "<dt>Officer") for path, text in listing(ROWS[rows]).items()}
    )
    assert [(each.rule, each.field, each.blame) for each in report.findings] == [("blank_values", "author", "config")]


def test_another_currency_is_blamed_on_the_source_so_that_no_repair_is_tried(council):
    pinned = {"source": css(".fee"), "steps": [{"op": "number", "currencies": ["GBP"]}]}
    report = council.describe("list", first=with_field("fee", pinned)).run(listing([OLD[0] | {"fee": "$1"}, *OLD[1:]]))
    assert [(each.rule, each.blame) for each in report.findings] == [("meaning_changed", "source")]


def test_words_in_place_of_many_dates_that_were_always_there_block(council):
    council.describe("api").run(api(OLD))
    report = council.run(api([item | {"date": "Log in"} for item in OLD[:9]] + OLD[9:]))
    assert blockers(report) == {("unreadable_value", "date")}


def test_a_persons_correction_is_not_refused_as_drift_even_in_the_key(council):
    routes = api([item | {"ref": f"N/{item['id']}"} for item in OLD])
    council.describe("api").run(routes)
    corrected = {"fields": fields(lambda name: {"op": "json", "path": name.replace("title", "ref")})}
    assert not council.describe("api", first=corrected).run(routes).passed
    wanted = {"fields": [{"name": "title", "words": "title", "corrected": True}]}
    assert council.describe("api", wanted, first=corrected).run(routes).passed
