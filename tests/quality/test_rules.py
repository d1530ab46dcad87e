"""Every rule blocks a run that has its fault, and lets through a run that only comes near to having it."""

import json
from itertools import cycle
from typing import NamedTuple

import pytest
from sqlalchemy import func

from gleanwell.quality.rules.registry import RULES
from gleanwell.store.tables import staged
from gleanwell.workflow.runs import running
from tests.notices import NAMES, api, card, css, fields, listing, notices, page, sheet, table
from tests.quality.changes import boxed, month_first, renamed, restyled, swapped, with_field, workbook

ITEMS, NEW = notices(), notices(seed=1, first=100)
LIST, API = listing(ITEMS), api(ITEMS)


class Try(NamedTuple):
    """What the site serves in one run. `config` overrides the case's, and makes a new version of the task."""

    routes: dict
    config: dict = {}
    alters_rows: bool = False
    """The staged rows are changed before the gate sees them."""


class Case(NamedTuple):
    kind: str
    fault: dict | Try
    near_miss: dict | Try
    before: dict | None = None
    """A good run that comes first."""
    config: dict = {}
    """Arguments of `Council.describe`, with SITE for the site's address."""
    noted: bool = False
    """The near miss gets a note from the rule. Otherwise it gets no word from it."""


def with_(items=ITEMS, count=None, **values):
    """The first `count` items, or all, get these values."""
    return [item | values for item in items[:count]] + (items[count:] if count else [])


def replaced(routes, old, new):
    return {path: text.replace(old, new) for path, text in routes.items()}


def gone(*numbers):
    return LIST | {f"/notice/{number}": None for number in numbers}


def between(extra, every=9):
    return listing(ITEMS, lambda item: card(item) + extra * (item["id"] % every == 0))


def titles(urls, **more):
    stage = {"type": "detail", "urls": urls, "fields": {"title": {"source": css("h1")}}} | more
    return {"stages": [stage], "columns": [{"name": "title", "kind": "text"}]}


def from_json(**paths):
    return {"first": {"fields": fields(lambda name: {"op": "json", "path": paths.get(name, name)})}}


def keeping(**condition):
    return {"first": {"keep": [condition]}}


def cut(whole_text):
    def render(item):
        link = f'<a title="{item["title"]}" ' if whole_text else "<a "
        return card(item | {"title": item["title"][:18] + "…"}).replace("<a ", link)

    return listing(ITEMS, render)


def badged(badge):
    return listing(ITEMS, lambda item: card(item).replace("</h2>", "</h2>" + badge * (item["id"] % 3 == 0)))


def early_in(month):
    """Dates in the first twelve days of two months, which read either way."""
    return [item | {"date": f"{12 - n % 12:02}/{month - n // 12:02}/2025"} for n, item in enumerate(notices(24, month))]


def missing_in_turn(count):
    """Each reading of the API lacks `count` other items."""
    replies = cycle(api(ITEMS[:start] + ITEMS[start + count :])["/api"] for start in (0, 8, 16))
    return {"/api": lambda asked: next(replies)}


TOTAL = {"first": {"total": {"source": css("#count")}}}
MENU = {"records": css("nav a"), "paginator": None, "pages": 1} | with_field("title", {"source": css(":scope")})
ANY_ITEM = {"first": {"records": css("main li")}}
PAYWALL = page("<h1>You have read your free pages</h1>")
ADVERT = '<li class="notice ad"><h2>Spring sale</h2></li>'
HEADING = '<li><h2>Earlier</h2><span class="author">Officer</span><span class="ward">Ward</span></li>'
POSTED = api([item | {"posted": o["date"], "on": item["date"]} for item, o in zip(ITEMS, ITEMS[::-1], strict=True)])
EXAMPLE = {"title": ITEMS[-1]["title"], "date": "2025-01-04", "fee": float(ITEMS[-1]["fee"][1:])}
LINK = {"source": css("a", attribute="href"), "steps": [{"op": "url"}]}
OVER_500 = {"op": "compare", "field": "fee", "relation": ">", "value": 500}
TEXT_CELLS = {name: {"source": {"op": "cell", "header": name}} for name in NAMES}

CASES = {
    "wall_page": Case(
        "detail",
        LIST | {"/notice/2": page("<h1>Just a moment</h1>")},
        LIST | {"/notice/2": page(f"<h1>Just a moment</h1>{'<p>A long notice.' * 200}")},
        config=titles([f"SITE/notice/{number}" for number in (1, 2, 3)]),
    ),
    "stand_in_page": Case(
        "detail",
        LIST | {f"/notice/{number}": PAYWALL for number in range(12)},
        LIST | {"/notice/2": LIST["/notice/1"]},
        before=LIST,
    ),
    "stop_reason": Case("list", Try(LIST, {"budget": {"pages": 2}}), Try(LIST, {"first": {"pages": 2}})),
    "pages_failed": Case("detail", gone(1, 2, 3), gone(1, 2), noted=True),
    "addresses_missing": Case(
        "detail",
        gone(1, 2, 3, 4),
        gone(1, 2, 3),
        config=titles(["SITE/notice/{n}"], variables={"n": {"op": "numbers", "first": 1, "last": 6}}),
        noted=True,
    ),
    "no_rows": Case("list", {"/list": page("<p>Welcome.</p>")}, {"/list": page("<p>No results were found.</p>")}),
    "filter_blind": Case(
        "api",
        api(with_(ward=None)),
        replaced(API, "Vale", "North"),
        before=API,
        config=keeping(op="text", field="ward", any_of=["Vale"]),
    ),
    "flag_vanished": Case(
        "list",
        badged('<b class="chip">New</b>'),
        LIST,
        before=badged('<b class="tag">New</b>'),
        config={"first": with_field("is_new", {"source": {"op": "exists", "selector": ".tag"}})},
    ),
    "nothing_kept": Case(
        "api",
        Try(API, keeping(op="text", field="ward", any_of=["Atlantis"])),
        Try(API, keeping(op="date_range", field="date", period="future")),
    ),
    "navigation_rows": Case("list", Try(LIST, {"first": MENU}), listing(with_(count=1, title="Contact"))),
    "requirement_unmet": Case(
        "api",
        Try(API, {"requirement": {"fields": [{"name": "phone", "words": "phone"}]}}),
        Try(API, {"requirement": {"fields": [{"name": "ward", "words": "part of town"}]}}),
    ),
    "table_in_doubt": Case(
        "file",
        workbook(ITEMS, formula_in="Notices"),
        workbook(ITEMS, formula_in="Sums"),
        config={"first": {"records": {"op": "file_table", "name": "Notices"}}},
    ),
    "label_missing": Case("file", sheet(ITEMS, NAMES[:-1]), sheet(with_(count=2, fee=None), NAMES[::-1])),
    "label_moved": Case(
        "list",
        listing([item | {"author": None} if item["id"] % 6 == 0 else item for item in ITEMS]),
        listing([item | {"ward": None} if item["id"] % 6 == 0 else item for item in ITEMS]),
        config={"first": with_field("author", {"source": css("span")})},
    ),
    "values_changed": Case(
        "api",
        api([item | {"author": other["author"]} for item, other in zip(ITEMS, notices(seed=5), strict=True)]),
        api([item | {"title": item["title"] + " (amended)"} for item in ITEMS]),
        before=API,
        config={"key": ["date"]},
    ),
    "other_values": Case(
        "api", Try(POSTED, from_json(date="posted")), Try(POSTED, from_json(date="on")), before=POSTED
    ),
    "columns_swapped": Case("api", api(swapped("author", "ward")(NEW)), api(NEW), before=API),
    "date_order": Case("api", api(month_first(early_in(7))), api(early_in(7)), before=api(early_in(4))),
    "wrong_type": Case(
        "list",
        Try(LIST, {"first": with_field("fee", {"source": css(".fee")})}),
        listing([item | {"ward": str(item["id"] % 4)} for item in ITEMS]),
    ),
    "meaning_changed": Case(
        "list",
        listing(with_(count=1, fee="$12.50")),
        listing(with_(count=1, fee="GBP 12.50")),
        config={
            "first": with_field("fee", {"source": css(".fee"), "steps": [{"op": "number", "currencies": ["GBP"]}]})
        },
    ),
    "unreadable_value": Case(
        "api", api(with_(count=2, date="31/31/2025")), api(with_(count=1, date="31/31/2025")), noted=True
    ),
    "garbled_text": Case(
        "table",
        {"/table": table(with_(author="Zoë Müller"))["/table"].encode("cp1252")},
        table(with_(with_(count=3, author="Zoë Müller"), 2, author="ZoÃ« MÃ¼ller")),
        noted=True,
    ),
    "markup_in_text": Case(
        "api",
        api([item | {"title": f"<p>{item['title']}</p>"} for item in ITEMS]),
        api(with_(count=2, title="Why <br> is not a paragraph")),
    ),
    "cut_short": Case("list", cut(whole_text=True), cut(whole_text=False), noted=True),
    "not_in_page": Case("api", Try(API, alters_rows=True), replaced(API, " near ", "  near\\t")),
    "blank_values": Case("api", renamed(ITEMS, 8), api(with_(count=1, author=None)), before=API, noted=True),
    "link_missing": Case(
        "detail",
        replaced(LIST, '<a href="/notice/7"', '<b href="/notice/7"'),
        replaced(LIST, '<a href="/notice/7"', "<b"),
        noted=True,
    ),
    "hollow_rows": Case(
        "detail",
        LIST | {"/notice/25": page(f"<h1>{ITEMS[0]['title']}</h1><p>By Ann Lee for Vale, 03/04/2025</p>")},
        listing(with_(count=1, author=None, ward=None)),
    ),
    "stray_rows": Case(
        "list",
        Try(between(HEADING, 20), ANY_ITEM),
        Try(listing(notices(3, seed=2, first=26) + ITEMS), ANY_ITEM),
        before=between(HEADING, 20),
    ),
    "empty_page": Case(
        "list",
        LIST | {"/list?page=3": listing(ITEMS, restyled)["/list?page=3"]},
        LIST | {"/list?page=3": page("<p>No results were found.</p>")},
    ),
    "records_passed_over": Case(
        "list",
        listing(ITEMS, lambda item: restyled(item) if item["id"] % 2 else card(item)),
        between('<li class="box"><h2><a href="/offers/spring">Spring sale at the garden centre</a></h2></li>', 5),
    ),
    "records_outside": Case("list", boxed(ITEMS), listing(ITEMS[:-3]), before=LIST),
    "rows_merged": Case(
        "list",
        listing([item | {"id": item["id"] % 12} for item in ITEMS]),
        listing([*ITEMS, ITEMS[0] | {"fee": "£21.50"}]),
        config={"first": with_field("link", LINK), "key": ["link"]},
        noted=True,
    ),
    "pager_unfollowed": Case(
        "list", Try(LIST, {"first": {"paginator": None}}), Try(LIST, {"first": {"paginator": None, "pages": 1}})
    ),
    "pager_ended_early": Case("list", listing(ITEMS, pager=False), listing(ITEMS[:20]), before=LIST),
    "stated_total": Case("list", listing(ITEMS, total=26), listing(ITEMS, total=25), config=TOTAL),
    "pages_shifted": Case(
        "list", listing(ITEMS[:10] + ITEMS[9:24], total=25), listing(ITEMS[:10] + ITEMS[9:], total=25), config=TOTAL
    ),
    "capped_results": Case("api", api(ITEMS, total=90), api(ITEMS, total=25)),
    "rows_vanished": Case("api", api(ITEMS[:18]), api(ITEMS[:19]), before=API),
    "list_unsteady": Case("api", missing_in_turn(5), missing_in_turn(1), before=API, noted=True),
    "adverts_left_out": Case("list", between(ADVERT * 2, 1), between(ADVERT), noted=True),
    "example_missing": Case(
        "api",
        Try(API, {"requirement": {"examples": [EXAMPLE | {"fee": 1}]}}),
        Try(API, {"requirement": {"examples": [EXAMPLE | {"title": EXAMPLE["title"].replace(" ", "  ")}]}}),
    ),
    "constraint_broken": Case(
        "api", API, Try(API, keeping(**OVER_500)), config={"requirement": {"constraints": [OVER_500]}}
    ),
    "form_drift": Case(
        "api",
        api(with_(NEW, 20, title="Subscribe to see this notice and others")),
        api(with_(NEW, 5, title="Subscribe to see this notice and others")),
        before=API,
    ),
    "mixed_forms": Case(
        "table",
        table([*swapped("fee", "ward")(ITEMS[:3]), *ITEMS[3:]]),
        table(with_(count=1, fee="Free")),
        config={
            "first": {"records": {"op": "table"}, "fields": TEXT_CELLS},
            "columns": [{"name": name, "kind": "text"} for name in ("title", "ward", "fee")],
        },
        noted=True,
    ),
    "same_columns": Case(
        "api", Try(API, from_json(ward="author")), api([item | {"ward": item["author"]} for item in ITEMS]), noted=True
    ),
    "duplicate_rows": Case(
        "detail",
        LIST | {f"/notice/{item['id']}": LIST["/notice/1"] for item in ITEMS},
        LIST | {"/notice/2": LIST["/notice/1"]},
        noted=True,
    ),
}


def judged(council, case, attempt):
    attempt = attempt if isinstance(attempt, Try) else Try(attempt)
    config = json.loads(json.dumps(case.config | attempt.config).replace("SITE", council.site.base))
    if config != getattr(council, "described_with", None):
        council.describe(case.kind, **config).described_with = config
    if not attempt.alters_rows:
        return council.run(attempt.routes)
    council.site.routes, store = attempt.routes, council.store
    run = running.collect(store, running.start(store, council.version.id))
    with store.database.write() as connection:
        connection.execute(staged.update().values(data=func.replace(staged.c.data, "near", "by")))
    return running.gate(store, run.id)


def test_every_rule_has_a_case():
    assert list(CASES) == [rule.name for rule in RULES]


@pytest.mark.parametrize("rule", CASES)
def test_a_rule_blocks_its_fault_and_not_a_near_miss(council, rule):
    case = CASES[rule]
    assert case.before is None or judged(council, case, case.before).passed
    refused = judged(council, case, case.fault)
    assert not refused.passed and rule in {each.rule for each in refused.findings if each.blocks}, refused.verdict
    passed = judged(council, case, case.near_miss)
    assert passed.passed and rule in passed.rules, passed.verdict
    assert (rule in {each.rule for each in passed.findings}) == case.noted


@pytest.mark.parametrize("kind", ["list", "detail"])
def test_no_rule_has_a_word_to_say_about_a_sound_site(council, kind):
    council.describe(kind, {"examples": [{"title": ITEMS[3]["title"]}]}, **TOTAL)
    later = notices(4, seed=2, first=26) + ITEMS[:-2]
    reports = [council.run(listing(items, total=len(items))) for items in (ITEMS, later)]
    assert {name for report in reports for name in report.rules} == set(CASES)
    assert [report.findings for report in reports] == [[], []]
