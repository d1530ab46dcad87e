"""Bad input gets its cause and the next thing to try, and no rows."""

import pytest

from gleanwell.cli.demo_site import demo_site
from tests.agents.pages import NOTICES, details, each, items, page
from tests.sites import Reply, Site

ASK = "Title and date of every notice at URL/"
LOGIN = "<html><title>Log in</title><form method=post><input name=u><input type=password name=p></form></html>"


def test_no_url(collect):
    assert "has no URL" in collect("Title and date of every notice", status=2)


def test_an_unreachable_site(collect):
    with Site() as gone:
        address = gone.base
    assert gone.host in collect(f"Title and date at {address}/", status=3)


@pytest.mark.parametrize(
    ("routes", "cause"),
    [
        ({"/robots.txt": "User-agent: *\nDisallow: /", "/": page(items())}, "robots.txt"),
        ({"/": LOGIN}, "login"),
        ({"/": Reply("Gone", 404)}, "404"),
        ({"/": page(each("<p><a href={link}>{title}</a> 0{link[8]}/02/2025</p>", NOTICES[1:4]))}, "day-first"),
    ],
)
def test_a_page_that_cannot_give_the_rows(collect, site, routes, cause):
    site.routes |= routes
    assert cause in collect(ASK, status=3)


def test_a_field_that_the_page_lacks_lists_what_it_has(collect, site):
    site.routes["/"] = page(items())
    said = collect("Title and salary of every notice at URL/", status=3)
    assert "“salary”" in said and "Road works planned" in said and "--example" in said


@pytest.mark.parametrize(
    "field",
    ["germination rate", "rating", "stock", "postage cost", "author", "latin name", "description", "sowing date"],
)
def test_a_field_that_a_site_lacks_is_not_given_another_fields_values(gleanwell, field):
    with demo_site() as url:
        said = gleanwell("collect", f"Name and {field} of every seed at {url}", "--rate", 500, status=3)
    assert f"“{field}”" in said.err


@pytest.mark.parametrize(
    "description",
    [
        "Collect the grower of every notice at URL/",
        "Collect the grower and date of all the notices at URL/",
        "For each notice at URL/, get the grower and the link",
    ],
)
def test_a_first_field_that_the_rows_lack_is_not_given_their_titles(collect, site, description):
    site.routes["/"] = page(items())
    assert "“grower”" in collect(description, status=3)


def test_an_unknown_word_is_not_given_whatever_value_is_left(collect, site):
    site.routes |= details() | {"/": page(items())}
    assert "“zork”" in collect("Title and zork of every notice at URL/", status=3)


@pytest.mark.parametrize(
    "clause", ["but only the important ones", "sorted by popularity", "matching my interests", "about Ashby"]
)
def test_a_clause_that_might_limit_the_rows_is_never_set_aside(collect, site, clause):
    site.routes["/"] = page(items())
    assert "might limit the rows" in collect(f"{ASK} {clause}", status=3)


def test_conditions_that_no_row_meets_are_refused_at_first(collect, site):
    site.routes["/"] = page(items())
    assert "None of 14 records meets" in collect(f"{ASK} published in 1999", status=3)


def test_a_refusal_leaves_the_output_file_alone(gleanwell, site, tmp_path):
    site.routes["/"] = LOGIN
    (tmp_path / "rows.csv").write_text("kept")
    gleanwell("collect", ASK.replace("URL", site.base), "--out", "rows.csv", status=3)
    assert (tmp_path / "rows.csv").read_text() == "kept"


def test_a_name_is_not_taken_over_but_can_be_edited(collect, gleanwell, site):
    site.routes["/"] = page(items())
    collect(ASK)
    assert "another description" in collect("Title and link of every notice at URL/", status=2)
    said = gleanwell("edit", "task", f"Title and link of every notice at {site.base}/", "--out", "-")
    assert said.rows[0]["link"] == site.base + "/notice/0"


def test_explain_and_probe_tell_what_was_seen(collect, gleanwell, site):
    site.routes["/"] = page(items())
    collect(f"I like roads. {ASK}, this page only")
    told = gleanwell("explain", "task", "--json").json
    assert {"text": "I like roads", "role": "background"} in told["clauses"]
    assert told["account"]["contenders"]["date"][0]["values"][0] == NOTICES[0]["date"]
    assert "this page only" in "".join(gleanwell("explain", "task"))
    assert gleanwell("probe", site.base, "--json").json["record_sets"][0]["count"] == len(NOTICES)
    assert "Road works" in "".join(gleanwell("probe", site.base))


def test_the_parts_of_a_page_are_no_records(collect, site):
    head, foot = (
        "<header><a href=/a>Shop</a> <b class=amount>$0.00</b></header>",
        "<footer><a href=/b>Returns</a></footer>",
    )
    site.routes["*"] = f"<title>Trade prices</title><body>{head}<main><h1>Trade prices</h1>Ask us.</main>{foot}"
    assert "Found no" in collect("Product name and trade price of everything at URL/", status=3)
