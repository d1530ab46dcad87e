"""The verifier, on configs that are handed to it whole and that pass the gate."""

import json

import pytest

from gleanwell.schemas.questions import Unsettled
from gleanwell.workflow.drafts.allowance import Allowance
from gleanwell.workflow.drafts.assisting import Assistance
from tests.agents.pages import NOTICES, each, items, page

TITLE = {"title": {"op": "css", "selector": "a"}}
CARD = '<li><a href="{link}">{title}</a> <i>{tag}</i> <b>{amount}</b></li>'


@pytest.fixture
def objections(store, site):
    """What stops a config from being saved. Each first option is then given back, and has to lift it."""

    def save(description, fields=TITLE, kinds=None, later=(), path="/", **more):
        first = {"type": "list", "urls": [site.base + path], "records": {"op": "css", "selector": "li:has(> a)"}}
        first |= {"records": {"op": "css", "selector": ".notices li"}, "fields": fields} | more
        written = ({"title": "text"} | (kinds or {}), {"stages": [first, *later]})
        with Assistance(store, Allowance([site.host], [])) as assistance:
            try:
                assistance.collect(description.replace("URL", site.base), "task", written=written)
            except Unsettled as doubt:
                assert doubt.questions, doubt
                waivers = [o.hint for q in doubt.questions for o in q.options if (o.hint or "").startswith("accept")]
                assert assistance.collect(description.replace("URL", site.base), "task", (), waivers, written)["rows"]
                return " ".join(question.text for question in doubt.questions)
        return ""

    return save


def cards(amount="£5", title="Notices", extra=""):
    rows = [row | {"tag": ["Urgent", "Routine"][n % 2], "amount": amount} for n, row in enumerate(NOTICES)]
    return page(f"<ul class=notices>{each(CARD, rows)}</ul>{extra}", title)


@pytest.mark.parametrize(
    ("description", "word"),
    [
        ("Title of every urgent notice at URL/", "urgent"),
        ("Urgent notices, please: the title, from URL/", "Urgent"),
        ("Title of the notices with wheelchair access at URL/", "wheelchair access"),
        ("Title of all overnight closures at URL/", "overnight"),
        ("Title of the notices at URL/ but not the withdrawn ones", "withdrawn"),
    ],
)
def test_a_word_that_might_limit_the_rows_has_to_be_held(objections, site, description, word):
    site.routes["/"] = cards()
    assert word in objections(description)


@pytest.mark.parametrize(
    "description",
    [
        "I drive a lot these days. Title of every notice at URL/",
        "Title of every council notice at URL/",
        "Title of all the current road works at URL/",
        "Title of the notices at URL/ without the sidebar",
    ],
)
def test_words_that_take_no_row_away_pass(objections, site, description):
    site.routes["/"] = cards(title="Council notices")
    assert objections(description) == ""


@pytest.mark.parametrize(
    ("extra", "objects"), [("<p>© Wexford Borough", False), ("<a href=/>Wexford Borough</a>", True)]
)
def test_a_name_is_the_rows_owner_only_where_the_page_says_so(objections, site, extra, objects):
    site.routes["/"] = cards(extra=extra)
    assert bool(objections("Title of all the Wexford Borough notices at URL/")) == objects


def test_a_condition_holds_its_word(objections, site):
    site.routes["/"] = cards()
    keep = [{"op": "text", "field": "tag", "any_of": ["Urgent"]}]
    assert (
        objections("Title of every urgent notice at URL/", TITLE | {"tag": {"op": "css", "selector": "i"}}, keep=keep)
        == ""
    )


@pytest.mark.parametrize(
    ("text", "lost"),
    [("$1.2B", "B"), ("2.5 Mio. €", "Mio"), ("12.00 CR", "CR"), ("1 1/2", "1/2"), ("6-5", "-5"), ("-7", "-"),
     ("£12 per head", None), ("12 m", None)],
)  # fmt: skip
def test_a_pattern_may_drop_only_what_is_harmless(objections, site, text, lost):
    site.routes["/"] = cards(text)
    amount = {"source": {"op": "css", "selector": "b"}, "steps": [{"op": "match", "pattern": r"[\d.]+"}]}
    said = objections("Title and amount of every notice at URL/", TITLE | {"amount": amount}, {"amount": "number"})
    assert f"drops “{lost}”" in said if lost else said == ""


@pytest.mark.parametrize(("selector", "objects"), [("s", True), ("b", False)])
def test_a_price_has_to_agree_with_the_pages_own_data(objections, site, selector, objects):
    for row in NOTICES:
        data = json.dumps({"@type": "Product", "offers": {"price": row["cost"]}})
        prices = f"<u class=s>£{row['cost'] + 20}</u> <u class=b>£{row['cost']}</u>"
        site.routes[row["link"]] = page(f'{prices}<script type="application/ld+json">{data}</script>', row["title"])
    site.routes["/"] = page(items())
    fields = TITLE | {"link": {"op": "css", "selector": "a", "attribute": "href"}}
    later = [{"type": "detail", "fields": {"price": {"op": "css", "selector": f".{selector}"}}}]
    said = objections("Title and price of every notice at URL/", fields, {"price": "number"}, later, follow="link")
    assert ("Product.offers.price" in said) == objects


@pytest.mark.parametrize(("labels", "start"), [("ABC", "/"), (("2026", "2025"), "/"), (("Roads", "Parks"), "/news/")])
def test_all_is_not_met_while_further_lists_stand_unvisited(objections, site, labels, start):
    index = "<p class=index>" + " ".join(f'<a href="{start}{label}">{label}</a>' for label in labels) + "</p>"
    site.routes[start] = page(index + items(NOTICES[:4]))
    site.routes |= {f"{start}{label}": page(index + items(NOTICES[4 * n :][:4])) for n, label in enumerate(labels)}
    assert "further lists" in objections(f"Title of every notice at URL{start}", path=start)


def test_links_to_parts_of_the_same_list_are_no_further_lists(objections, site):
    index = '<p><a href="/roads">Roads</a> <a href="/parks">Parks</a></p>'
    site.routes |= {"/": page(index + items()), "/roads": page(items(NOTICES[:5])), "/parks": page(items(NOTICES[5:]))}
    assert objections("Title of every notice at URL/") == ""
