"""With no model, a description's own words make a constant, a map, or a yes-or-no column."""

import pytest

from gleanwell.agents.drivers.builtin.sites.tidy_words import tidying_in
from tests.agents.sites.pages import page, table
from tests.goods import GOODS

STOCK = ["Auf Lager", "Ausverkauft", "Auf Lager", "Bestellt"]
LAMPS = [each | {"stock": STOCK[n % 4]} for n, each in enumerate(GOODS[:12])]


def cards(tags):
    return page(
        "".join(
            f'<div class="card"><h3>{each["name"]}</h3><span class="price">£{each["price"]}0</span>{tags[n % 4]}</div>'
            for n, each in enumerate(GOODS[:12])
        )
    )


@pytest.mark.parametrize(
    ("words", "meaning"),
    [
        ('Add a column shop with the value "North End".', ("shop", "North End")),
        ("Also add a currency column set to GBP", ("currency", "GBP")),
        ("Set year to 2026 in every row.", ("year", 2026)),
        ("Put “Leeds” in a column called branch.", ("branch", "Leeds")),
        ("Include an extra column named sales region that always says North West.", ("sales region", "North West")),
        ("Add a yes/no column for whether it has a Sale badge.", ("Sale", "Sale")),
        ("Add a column reduced saying if the lamp is marked “Price cut”.", ("reduced", "Price cut")),
        ("Say whether or not it is tagged as gluten-free (yes/no).", ("gluten-free", "gluten-free")),
        ("Add a true/false column for the Staff pick tag.", ("Staff pick", "Staff pick")),
        ('Write "Auf Lager" as "in stock" and "Aus" as "gone".', (None, {"Auf Lager": "in stock", "Aus": "gone"})),
        ("In the type column, replace FT with Full time, T with Temp.", ("type", {"FT": "Full time", "T": "Temp"})),
        ("Use true instead of Y and false instead of N.", (None, {"Y": True, "N": False})),
        ("Map A -> 1, B -> 2.", (None, {"A": 1, "B": 2})),
    ],
)  # fmt: skip
def test_wordings(words, meaning):
    (asked,) = tidying_in(f"Get the name and price of every lamp at http://shop.test/a-to-b. {words}")
    assert asked[1:3] == meaning
    assert asked.words.strip(" ,") in words and len(words) - len(asked.words) < 2


@pytest.mark.parametrize(
    "words",
    [
        "Add a date column set to today.",
        "Add a column with the price from the page.",
        "Search with City set to Harlow.",
        "Give the price as a number and the date as written.",
        "Turn http://shop.test/b into a table.",
    ],
)
def test_other_words_ask_for_no_tidying(words):
    assert tidying_in(f"Get the name of every lamp at http://shop.test/. {words}") == []


def test_a_constant_and_a_map(site, collect):
    site.routes["/lamps"] = page(table(LAMPS))
    said = 'Write "Auf Lager" as "in stock" and "Ausverkauft" as "sold out". Add a column shop set to North End.'
    words = {"Auf Lager": "in stock", "Ausverkauft": "sold out", "Bestellt": "Bestellt"}
    expected = [each | {"stock": words[each["stock"]], "shop": "North End"} for each in LAMPS]
    assert collect(f"Get the name, price and stock of every lamp at URL/lamps. {said}") == expected


def test_a_condition_in_the_sites_words_holds_after_the_map(site, collect):
    site.routes["/lamps"] = page(table(LAMPS))
    rows = collect("Get the name and stock of lamps at URL/lamps where stock is not Bestellt. Write Bestellt as due.")
    assert [row["stock"] for row in rows] == [each["stock"] for each in LAMPS if each["stock"] != "Bestellt"]


@pytest.mark.parametrize(
    ("said", "cause"),
    [('Write "Vorrätig" as "in stock".', "No one column has"), ('Write "Auf Lager" as true.', "Ausverkauft")],
)
def test_a_map_that_does_not_fit_is_refused(site, collect, said, cause):
    site.routes["/lamps"] = page(table(LAMPS))
    assert cause in collect(f"Get the name and stock of every lamp at URL/lamps. {said}", status=3)


@pytest.mark.parametrize(
    "tags",
    [
        ['<b class=tag>Used</b><b class=tag>New</b>', '<b class=tag>Renewed</b>', '<b class=tag>Not new</b>', ""],
        ['<img src="/n.png" alt="New">', '<img src="/u.png" alt="Used">', "", ""],
    ],
)  # fmt: skip
def test_a_tag_becomes_yes_or_no(site, collect, tags):
    site.routes["/lamps"] = cards(tags)
    rows = collect("For every lamp at URL/lamps get the name, price and whether it has a New badge.")
    assert rows == [each | {"new": n % 4 == 0} for n, each in enumerate(GOODS[:12])]


def test_a_tag_that_no_record_shows_gives_no_column_of_noes(site, collect):
    site.routes["/lamps"] = cards(["", '<b class="tag">Used</b>', "", ""])
    assert collect("For every lamp at URL/lamps get the name, price and whether it has a New badge.", status=3)
    said = "Get the name and price of every lamp at URL/lamps. Add a yes/no column for whether it has a Sale badge."
    assert "Sale" in collect(said, status=3)
