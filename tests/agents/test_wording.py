"""Fields and conditions that a description words otherwise than the page does."""

import json
import re
from itertools import pairwise
from types import SimpleNamespace

import pytest

from gleanwell.agents.drivers.builtin.ranking.fields import Answer
from tests.agents.pages import NOTICES, PLACES, details, each, items, only, page, table

FIRMS = [
    {"firm": f"{place} Works Ltd", "address": f"{n + 2} Mill Lane, {place}", "cover": 1000 * (n + 1), "lot": f"{n + 7}"}
    for n, place in enumerate(PLACES)
]


def columns(**headers):
    return page(table(headers.values(), [[firm[name] for name in headers] for firm in FIRMS]))


@pytest.mark.parametrize(
    ("words", "column", "header"),
    [
        ("lot number", "lot", "Lot"),
        ("address", "address", "Premises visited"),
        ("amount", "cover", "Subsidy (£)"),
        ("cover", "cover", "Insurance"),
        ("elevation", "cover", "Elev (m)"),
        ("最低月费", "cover", "最低月收费（元）"),
    ],
)
def test_a_field_is_its_nearest_kin(collect, site, words, column, header):
    site.routes["/"] = columns(firm="Name", **{column: header})
    rows = collect(
        f"From URL/ take: name, {words}" if words.isascii() else f"URL/ 要名称、{words}", answer=re.escape(header)
    )
    assert [list(row.values()) for row in rows] == [[firm["firm"], firm[column]] for firm in FIRMS]


@pytest.mark.parametrize(
    ("words", "header"),
    [("annual fee", "Monthly fee"), ("teacher count", "Pupil count"), ("fax number", "Phone"), ("author", "Proposal")],
)
def test_another_thing_of_the_same_sort_is_not_kin(collect, site, words, header):
    site.routes["/"] = columns(firm="Name", cover=header)
    assert f"“{words}”" in collect(f"From URL/ take: name, {words}", status=3)


def test_a_label_may_end_in_a_unit(collect, site):
    card = "<div class=card><h3>{title}</h3><p><b>Days: </b>12</p><p><b>Cost (£): </b>{cost}</p></div>"
    site.routes["/"] = page(each(card))
    assert collect("Title and cost of every notice at URL/") == only("title", "cost")


@pytest.mark.parametrize(
    ("description", "header", "values"),
    [
        ("Which firms on URL/ are taking new clients? Name and address.", "Taking new clients", ("Yes", "No")),
        ("请把 URL/ 中不合格的挑出来：名称、地址", "结果", ("不合格", "合格")),
        ("Just the nurseries from URL/ with name and address", "Trade", ("Nursery", "Dairy")),
        ("Name and address of the firms founded before 1950 at URL/", "Year founded", (1949, 1950)),
    ],
)
def test_a_remark_becomes_a_condition(collect, site, description, header, values):
    rows = [(firm["firm"], firm["address"], values[n % 2]) for n, firm in enumerate(FIRMS)]
    site.routes["/"] = page(table(["Name", "Address", header], rows))
    assert [tuple(row.values()) for row in collect(description)] == [row[:2] for row in rows[::2]]


def test_a_figure_that_was_not_understood_is_not_set_aside(collect, site):
    site.routes["/api"] = json.dumps(FIRMS)
    assert "might limit the rows" in collect("Firm and cover from URL/api , with cover around the 5000 mark", status=3)


def test_a_named_section_holds_although_the_next_one_is_linked_as_next(collect, site):
    def listing(title, rows, head=""):
        body = each("<article><h2><a href={link}>{title}</a></h2><time>{date}</time></article>", rows)
        return page(body, title).replace("</head>", f"{head}</head>")

    site.routes = {
        "/": page("<a href=/roads/>Roads</a> <a href=/parks/>Parks</a>", "Home"),
        "/roads/": listing("Roads", NOTICES[:6], "<link rel=next href=/parks/>"),
        "/parks/": listing("Parks", NOTICES[6:]),
    }
    assert collect("Title and date of the posts filed under Roads at URL/") == only("title", "date", rows=NOTICES[:6])


def test_months_files_are_dated_by_their_names_and_a_readme_is_none_of_them(collect, site):
    months = ["2025-11", "2025-12", "2026-01", "2026-02"]
    listed = [(f"<a href=paid_{m}.csv>paid_{m}.csv</a>", f"{after}-09") for m, after in pairwise(months)]
    site.routes["/"] = page(
        table(["Name", "Last modified"], [*listed, ("<a href=README.txt>README.txt</a>", "2026-01-01")])
    )
    site.routes["/README.txt"] = "One file a month."
    for month in months:
        site.routes[f"/paid_{month}.csv"] = "Supplier,Amount\n" + "".join(
            f"{p} {month},{n}\n" for n, p in enumerate(PLACES)
        )
    rows = collect("Supplier and amount from the files at URL/ for November to December 2025")
    assert [row["supplier"] for row in rows] == [f"{place} {month}" for month in months[:2] for place in PLACES]


def test_a_document_is_its_title_where_the_column_shows_one(collect, site):
    rows = [(f"<a href=/d/{n}.pdf>{row['title']}</a>", row["date"]) for n, row in enumerate(NOTICES)]
    site.routes["/"] = page(table(["Document", "Date"], rows))
    assert [row["document"] for row in collect("Document and date from URL/", answer="Road works")] == [
        row["title"] for row in NOTICES
    ]


def test_a_name_with_and_in_it_is_no_list(collect, site):
    goods = ["Fruit and veg", "Cheese", "Hats and gloves"] * 4
    site.routes["/"] = page(table(["Stall", "Goods"], zip(PLACES, goods, strict=False)))
    assert [row["goods"] for row in collect("Stall and goods from URL/")] == goods


def test_a_condition_finds_its_field_by_its_unit(collect, site):
    site.routes["/"] = page(table(["Hill", "Height (m)"], [(place, 100 * n) for n, place in enumerate(PLACES)]))
    assert [row["hill"] for row in collect("Hill and height from URL/ , only those over 1000 metres")] == PLACES[11:]


def test_a_column_with_the_fields_very_name_is_taken_whatever_it_holds(collect, site):
    site.routes["/"] = page(table(["Position", "Runner"], enumerate(PLACES, 1)))
    assert [row["position"] for row in collect("Position and runner from URL/")] == list(range(1, 15))


def test_a_unit_asked_for_in_chinese(collect, site):
    site.routes["/"] = page(table(["项目", "金额"], [(place, f"{n}.5万元") for n, place in enumerate(PLACES)]))
    assert [row["金额"] for row in collect("采集 URL/ 的项目、金额（按万元计）")] == [n + 0.5 for n in range(14)]


def test_a_job_title_is_the_heading_of_the_job(collect, site):
    about = "<h2>About the role</h2><p>Join a friendly team, and ask us anything that you like.</p><p>Cost: {cost}"
    site.routes |= details(about) | {"/": page(each("<div class=job><h3>{title}</h3><a href={link}>View</a></div>"))}
    rows = collect("Job title and cost of each opening at URL/")
    assert rows == [{"job_title": row["title"], "cost": row["cost"]} for row in NOTICES]


def test_an_amount_due_is_no_date(collect, site):
    site.routes["/"] = page(table(["Owner", "Amount Due"], [(r["author"], f"${r['cost']:,.2f}") for r in NOTICES]))
    assert [row["amount_due"] for row in collect("Owner and amount due from URL/")] == [r["cost"] for r in NOTICES]


@pytest.mark.parametrize("clause", ["\nFilter: status is paid", ". Status should be paid."])
def test_a_condition_needs_no_only(collect, site, clause):
    site.routes["/api"] = json.dumps([firm | {"status": ("paid", "open")[n % 2]} for n, firm in enumerate(FIRMS)])
    assert collect(f"Firm and address from URL/api {clause}") == only("firm", "address", rows=FIRMS[::2])


def test_a_remark_on_the_front_page_is_no_limit_to_it(collect, site):
    site.routes["/"] = page(items(NOTICES[:7]) + "<a href=/?page=2>Next</a>")
    site.routes["/?page=2"] = page(items(NOTICES[7:]))
    assert len(collect("Title and date of every post at URL/ (the front page only shows the opening)")) == len(NOTICES)


@pytest.mark.parametrize("words", ["days to maturity", "day rate", "日涨跌幅"])
def test_a_day_in_a_name_need_not_make_a_date(collect, site, words):
    rows = [(row["title"], row["date"], n + 0.5) for n, row in enumerate(NOTICES)]
    site.routes["/"] = page(table(["Title", "Date", words], rows))
    assert [list(row.values())[1] for row in collect(f"URL/ : title, {words}")] == [row[2] for row in rows]


def test_a_fields_own_label_goes_before_the_heading(collect, site):
    site.routes |= details("<p>Project name: Works in {link}</p><p>Cost: {cost}</p>") | {"/": page(items())}
    rows = collect("Project name and cost of each notice at URL/")
    assert [row["project_name"] for row in rows] == [f"Works in {row['link']}" for row in NOTICES]


def test_a_mobile_number_is_not_just_any_number(collect, site):
    site.routes["/"] = page(
        table(["项目名称", "项目编号"], [(place, f"CG2026-{n:03}") for n, place in enumerate(PLACES)])
    )
    assert "专家手机号" in collect("采集 URL/ 的项目名称和专家手机号", status=3)


def test_a_remark_that_some_rows_lack_a_field_takes_none_away(collect, site):
    site.routes["/"] = page(table(["Name", "Rating"], [(place, n % 4 or "") for n, place in enumerate(PLACES)]))
    assert len(collect("Name and rating from URL/ (some have no rating yet)")) == len(PLACES)


def test_servings_are_not_calories_per_serving(collect, site):
    site.routes |= details("<p>Servings: 4</p>") | {
        "/": page(each("<article><h2><a href={link}>{title}</a></h2></article>"))
    }
    said = collect("For every recipe at URL/ collect the calories per serving and grams of protein", status=3)
    assert "“calories per serving”" in said and "“grams of protein”" in said


@pytest.mark.parametrize(
    "card",
    [
        '<div class="border p-4"><p class="text-lg font-semibold">{firm}</p><p>Cover: {cover}</p></div>',
        "<p class=entry><strong>{firm}</strong> · <span>Cover: {cover}</span></p>",
        "<div class=entry><div>{firm}</div><div>Trading since spring</div><div>Cover: {cover}</div></div>",
        "<p class=entry><b>{firm}</b><br>Cover: <i>{cover}</i></p>",
    ],
)
def test_the_words_that_open_a_record_are_its_name(collect, site, card):
    site.routes["/"] = page(each(card, FIRMS))
    assert collect("Name and cover of every firm at URL/") == [{"name": e["firm"], "cover": e["cover"]} for e in FIRMS]


def test_the_field_after_a_date_may_name_the_rows(collect, site):
    site.routes["/"] = page(
        each("<section><h2>{firm}</h2><time>2026-03-{lot:0>2}</time><p>Cover: {cover}</section>", FIRMS)
    )
    assert [row["station"] for row in collect("From URL/ take: date, station, cover")] == [e["firm"] for e in FIRMS]


def test_a_figure_goes_with_the_word_before_it_where_the_text_opens_with_one(collect, site):
    pair = "<div><span>{}</span> <span>{}</span></div>"
    card = (
        f"<article><h3>{{firm}}</h3>{pair.format('Videos', '{lot}')}{pair.format('Subscribers', '{cover}')}</article>"
    )
    site.routes["/"] = page(each(card, FIRMS))
    assert [row["subscribers"] for row in collect("From URL/ take: name, subscribers")] == [e["cover"] for e in FIRMS]


def test_columns_that_are_nearly_all_blank_do_not_bear_each_other_out():
    one, other = (SimpleNamespace(texts=own, values=own) for own in ([""] * 39 + ["a"], ["b"] + [""] * 39))
    assert Answer.is_like(one, one)
    assert not Answer.is_like(one, other)


def test_a_grade_is_no_quantity(collect, site):
    site.routes["/"] = page(table(["Name", "Pay band"], [[firm["firm"], f"Band {firm['lot']}"] for firm in FIRMS]))
    assert [row["pay_band"] for row in collect("From URL/ take: name, pay band")] == [f"Band {e['lot']}" for e in FIRMS]


@pytest.mark.parametrize(
    ("words", "headers"),
    [
        ("purchasing company", ["Seller", "Acquirer"]),
        ("buying club", ["From", "To"]),
        ("company sued", ["Claimant", "Defendant"]),
    ],
)
def test_a_party_is_told_from_its_opposite(collect, site, words, headers):
    site.routes["/"] = page(
        table(["Name", *headers], [[f"Deal {e['lot']}", e["firm"], f"Zed {e['firm']}"] for e in FIRMS])
    )
    rows = collect(f"From URL/ take: name, {words}")
    assert [row[words.replace(" ", "_")] for row in rows] == [f"Zed {e['firm']}" for e in FIRMS]


def test_a_bracketed_part_is_left_out_where_only_some_values_have_one(collect, site):
    names = [[firm["firm"] + " (in liquidation)" * (n % 3 == 0), firm["cover"]] for n, firm in enumerate(FIRMS)]
    site.routes["/"] = page(table(["Name", "Cover"], names))
    rows = collect("From URL/ take the name (without the bracketed part) and cover")
    assert [row["name"] for row in rows] == [firm["firm"] for firm in FIRMS]
