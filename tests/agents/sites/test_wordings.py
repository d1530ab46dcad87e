"""A whole site's shape is found from what it shows, however the description words the job."""

import pytest

from gleanwell.schemas.errors import Refusal
from tests.agents.sites.pages import item, links, page, table
from tests.extraction.files.test_word_and_zip import zipped
from tests.goods import GOODS
from tests.sites import Reply


def cards(targets, extra=""):
    return "".join(f'<article><h3><a href="{url}">{text}</a></h3>{extra}</article>' for text, url in targets.items())


@pytest.mark.parametrize(
    "scope",
    [
        "List all the lamps on the orders at @/orders, with",
        "For each order at @/orders, export its full list of lamps. Columns:",
        "From @/orders, each lamp should be its own line:",
    ],
)
def test_children_need_only_be_mentioned(site, collect, scope):
    orders = {f"SO-10{n}": GOODS[3 * n : 3 * n + 3] for n in range(5)}
    for ref, goods in orders.items():
        site.routes[f"/o/{ref}"] = page(f"<dl><dt>Reference</dt><dd>{ref}</dd></dl><h2>Lamps</h2>{table(goods)}")
    site.routes["/orders"] = page(cards({f"To house {ref[-1]}": f"/o/{ref}" for ref in orders}), "Orders of lamps")
    rows = collect(f"{scope} order reference, name and price")
    assert rows == [{"order_reference": ref} | each for ref, goods in orders.items() for each in goods]


def test_related_items_are_no_children(site, collect):
    for n, goods in enumerate(GOODS[:6]):
        others = [each | {"name": f'<a href="/i/{20 + m}">{each["name"]}</a>'} for m, each in enumerate(GOODS[20:23])]
        site.routes[f"/i/{n}"] = item(goods).replace("</main>", f"<h2>Related lamps</h2>{table(others)}</main>")
    named = {each["name"]: f"/i/{n}" for n, each in enumerate(GOODS[:6])}
    site.routes["/shop"] = page(cards(named, "<p>In stock</p>"), "Shop")
    assert collect("Get the name and price of all the lamps at @/shop") == GOODS[:6]


@pytest.mark.parametrize("scope", ["They are split into regions and then towns.", "Go across all regions and towns."])
def test_levels_are_named_in_the_order_of_the_description(site, collect, scope):
    towns = {"Ash": GOODS[:5], "Birch": GOODS[5:9], "Cedar": GOODS[9:15], "Dell": GOODS[15:20]}
    regions = {"North": ["Ash", "Birch"], "South": ["Cedar", "Dell"]}
    site.routes = {f"/t/{town}": page(table(goods)) for town, goods in towns.items()}
    site.routes |= {f"/r/{name}": page(links({t: f"/t/{t}" for t in own})) for name, own in regions.items()}
    site.routes["/shops"] = page(links({name: f"/r/{name}" for name in regions}), "Browse lamps")
    rows = collect(f"I need all the lamps at @/shops, with lamp name, price, town and region. {scope}")
    expected = [[*e.values(), t, name] for name, own in regions.items() for t in own for e in towns[t]]
    assert [list(row.values()) for row in rows] == expected


def test_a_range_may_be_begun_and_then_given_its_end(site, collect):
    site.routes = {f"/lamp/{n}": item(GOODS[n]) for n in range(20)}
    assert collect("The lamps are at @/lamp/8, @/lamp/9 and so on up to 15. Get the name and price.") == GOODS[8:16]


def test_one_days_address_stands_for_the_days_around_it(site, collect):
    site.routes = {f"/day/2026030{n}": page(table(GOODS[3 * n : 3 * n + 3])) for n in range(1, 8)}
    rows = collect("Get the name and price at @/day/20260303 for all days between 2026-03-02 and 2026-03-05")
    assert rows == GOODS[6:18]


def test_an_apis_manual_is_no_source(site, collect):
    site.routes = {"/api/lamps": {"items": GOODS[:7]}, "/docs": page("<p>GET /api/lamps lists them.</p>")}
    assert collect("Get the name and price of all lamps from @/api/lamps, see @/docs for how it works") == GOODS[:7]


def test_a_list_is_found_by_any_words_of_the_description(site, collect):
    site.routes = {"/": page("<p>Welcome.</p>"), "/help": page(links({"Delivery": "/d", "Spares": "/s"}), "Help")}
    site.routes["/s"] = page(table(GOODS[:8]), "Spares")
    assert collect("Somewhere on @/ there is a list of spares. Get the name and price.") == GOODS[:8]


@pytest.mark.parametrize(
    "words",
    [
        "Each tender at @/tenders has a terms zip. Get the title and the deposit stated in that file.",
        "Get the title and the deposit of all tenders at @/tenders (the deposit is in each one's zip terms).",
    ],
)
def test_an_attachment_may_be_named_before_or_after_its_format(site, collect, words):
    site.routes["/tenders"] = page(cards({f"{GOODS[n]['name']} for the hall": f"/t/{n}" for n in range(5)}), "Tenders")
    for n in range(5):
        site.routes[f"/t/{n}"] = page(links({"Addendum": f"/f/a{n}.zip", "Terms": f"/f/p{n}.zip"}))
        for kind, amount in (("a", 1), ("p", 100 + n)):
            site.routes[f"/f/{kind}{n}.zip"] = Reply(zipped({"terms.csv": f"Deposit:,£{amount}\nSeats:,12\n"}))
    assert [list(row.values())[1] for row in collect(words)] == [100, 101, 102, 103, 104]


TAGS = [["Brass"], ["Tall", "Brass"], ["Tall"], ["Brass", "Small"], ["Small"], ["Tall"]] * 3


@pytest.mark.parametrize(
    "written",
    [
        ", ".join,
        lambda own: "<ul><li>" + "<li>".join(own) + "</ul>",
        lambda own: "<i>" + "</i>, <i>".join(own) + "</i>",
    ],
)
def test_a_tag_is_found_among_others_in_any_markup(site, collect, written):
    site.routes["/a"] = page(table([e | {"features": written(own)} for e, own in zip(GOODS, TAGS, strict=False)]))
    rows = collect("Get the name and price of the lamps at @/a, only the brass ones")
    assert rows == [each for each, own in zip(GOODS, TAGS, strict=False) if "Brass" in own]


@pytest.mark.parametrize("words", ["not including withdrawn ones", "but I don't want those that were withdrawn"])
def test_rows_to_leave_out_may_first_show_on_a_later_page(site, collect, words):
    lines = [each | {"stage": "Withdrawn" if n == 17 else ["New", "Old"][n % 2]} for n, each in enumerate(GOODS[:20])]
    for n in range(4):
        more = f'<a rel="next" href="/p/{n + 1}">Next</a>' * (n < 3)
        site.routes[f"/p/{n}"] = page(table(lines[5 * n : 5 * n + 5]) + more)
    assert collect(f"Get the name and price of the lamps at @/p/0, {words}") == GOODS[:17] + GOODS[18:20]


@pytest.mark.parametrize(
    "words",
    [
        "From @/a get only the lamps that dim slowly, with name and price",
        "Get the name and price of the lamps at @/a which dim slowly",
        "Get the name and price of the lamps dimming slowly at @/a",
        "From @/a get only the brass lamps that dim slowly, with name and price",
        "It has to be one that dims slowly. Get the name and price of the lamps at @/a",
    ],
)
def test_a_condition_that_the_site_does_not_show_is_refused(site, collect, words):
    lines = [each | {"finish": ["Brass", "Tin"][n % 2]} for n, each in enumerate(GOODS[:10])]
    site.routes["/a"] = page(table(lines), "Lamps")
    with pytest.raises(Refusal, match="slowly"):
        collect(words)


def test_the_word_after_an_amount_may_give_its_sign(site, collect):
    lines = [
        {"name": e["name"], "amount": f"£{n + 1}.50 {['charge', 'credit'][n % 2]}"} for n, e in enumerate(GOODS[:4])
    ]
    site.routes["/a"] = page(table(lines))
    rows = collect("Get the name and amount of each payment at @/a. Credits with a minus sign.")
    assert [row["amount"] for row in rows] == [1.5, -2.5, 3.5, -4.5]


def test_a_value_in_a_file_is_not_left_out_in_silence(site, collect):
    site.routes["/a"] = page(table(GOODS[:6]))
    with pytest.raises(Refusal, match="reads no file"):
        collect("The rest is hidden in each lamp's PDF brochure. Get the name and price of every lamp at @/a")


def test_a_year_in_a_remark_does_not_pick_that_years_heading(site, collect):
    site.routes["/a"] = page(
        "".join(f"<h2>Lamps of {2021 + n}</h2>{table(GOODS[4 * n : 4 * n + 4])}" for n in range(3))
    )
    with pytest.raises(Refusal, match="2022"):
        collect("I joined at the start of 2022 and want the lamps since then. Get the name and price at @/a")


@pytest.mark.parametrize("words", ["Whatever I redeemed needs a minus sign.", "Redeemed points should be negative."])
def test_any_marker_that_is_spoken_of_gives_the_sign(site, collect, words):
    lines = [
        {"name": e["name"], "type": ["Earned", "Redeemed"][n % 2], "points": n + 1} for n, e in enumerate(GOODS[:6])
    ]
    site.routes["/a"] = page(table(lines))
    assert [row["points"] for row in collect(f"Get the name and points at @/a. {words}")] == [1, -2, 3, -4, 5, -6]


@pytest.mark.parametrize(
    "words",
    [
        "From @/a get the name, colour and points with a minus sign on the redeemed ones.",
        "From @/a get the name, points and colour and show the redeemed ones as negative.",
    ],
)
def test_a_field_in_the_clause_about_signs_is_kept(site, collect, words):
    lines = [
        {"name": e["name"], "colour": ["Red", "Blue", "Green"][n % 3], "type": ["Earned", "Redeemed"][n % 2]}
        | {"points": n + 1}
        for n, e in enumerate(GOODS[:6])
    ]
    site.routes["/a"] = page(table(lines))
    rows = collect(words)
    assert [row.get("colour") for row in rows] == ["Red", "Blue", "Green"] * 2
    assert [row.get("points") for row in rows] == [1, -2, 3, -4, 5, -6]


def test_the_one_branch_that_has_a_second_page_is_read_whole(site, collect):
    parts = {f"/t/{n}": GOODS[2 * n : 2 * n + 2] for n in range(14)}
    parts |= {"/t/5": GOODS[10:12] + GOODS[30:33]}
    site.routes = {url: page(table(goods)) for url, goods in parts.items()}
    site.routes["/t/5"] = page(table(parts["/t/5"]) + '<p class=pager>1 <a href="/t/5/page/2">2</a></p>')
    site.routes["/t/5/page/2"] = page(table(GOODS[33:35]) + '<p class=pager><a href="/t/5">1</a> 2</p>')
    site.routes["/shops"] = page(links({f"Town {chr(65 + n)}ham": url for n, url in enumerate(parts)}), "Towns")
    rows = collect("Get the name and price of every lamp in every town at @/shops")
    assert sorted(row["name"] for row in rows) == sorted(each["name"] for each in GOODS[:28] + GOODS[30:35])


@pytest.mark.parametrize(
    "words",
    [
        "only those priced under 20 or over 60",
        "unless the price is over 30",
        "the first 3 in each finish",
        "the top 3 by price",
        "where the name mentions aa or ba",
        "only where the name starts with Z",
        "only those without a price",
        "pages 2 to 4",
    ],
)
def test_what_no_condition_holds_ends_in_a_question(site, collect, words):
    site.routes["/a"] = page(table([each | {"finish": ["Brass", "Tin"][n % 2]} for n, each in enumerate(GOODS[:10])]))
    with pytest.raises(Refusal, match=r"might limit the rows|No record"):
        collect(f"Get the name and price of the lamps at @/a, {words}")


def test_all_but_some_leaves_those_out(site, collect):
    site.routes["/a"] = page(table([each | {"finish": ["Brass", "Tin"][n % 2]} for n, each in enumerate(GOODS[:10])]))
    assert collect("Get the name and price of the lamps at @/a, all but the brass ones") == GOODS[1:10:2]
