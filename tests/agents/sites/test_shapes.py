"""With no model, a description of a whole site becomes the config for it."""

import json
from urllib.parse import urlencode

import pytest

from gleanwell.agents.requirement.secrets import find_login
from gleanwell.schemas.errors import Refusal, UsageError
from gleanwell.workflow.drafts.repairing import repair
from gleanwell.workflow.runs import running
from tests.agents.sites.pages import item, links, page, table
from tests.extraction.files.test_word_and_zip import zipped
from tests.goods import GOODS
from tests.shop import own_values
from tests.sites import Reply
from tests.web.test_login import Members


def test_levels_are_followed_and_their_names_become_columns(site, collect):
    towns = {"Ash": GOODS[:5], "Birch": GOODS[5:9], "Cedar": GOODS[9:15], "Dell": GOODS[15:20]}
    site.routes = {f"/t/{town}": page(table(goods)) for town, goods in towns.items()}
    site.routes["/shops"] = page(links({"North": "/r/north", "South": "/r/south"}), "Shops by region")
    for region, names in (("north", ["Ash", "Birch"]), ("south", ["Cedar", "Dell"])):
        site.routes[f"/r/{region}"] = page(links({f"{t} ({len(towns[t])})": f"/t/{t}" for t in names}), "Choose a town")
    expected = [each | {"town": town} for town, goods in towns.items() for each in goods]
    assert collect("Get the name, price and town of every lamp in every town at @/shops") == expected


def test_an_index_of_letters_is_read_whole_unless_one_letter_is_named(site, collect):
    index = links({letter: f"/lamps?letter={letter}" for letter in "ABC"})
    parts = {letter: GOODS[5 * n : 5 * n + 5] for n, letter in enumerate("ABC")}
    site.routes["/lamps"] = lambda asked: page(index + table(parts[asked.params.get("letter", "A")]))
    assert collect("Get the name and price of every lamp at @/lamps") == GOODS[:15]
    assert collect("Get the name and price of every lamp at @/lamps?letter=B") == parts["B"]


def test_a_list_is_found_two_links_away(site, collect):
    site.routes = {
        "/": page("<p>Welcome.</p>"),
        "/help": page(links({"Delivery": "/d", "Spare lamps": "/spares"}), "Help"),
    }
    site.routes["/spares"] = page(table(GOODS[:8]), "Spare lamps")
    assert collect("Get the name and price of the spare lamps on @/") == GOODS[:8]


def test_children_on_linked_pages_have_their_parents_fields(site, collect):
    orders = {f"SO-10{n}": GOODS[3 * n : 3 * n + 3] for n in range(5)}
    cards = "".join(
        f'<article><h3><a href="/o/{ref}">Delivery to house {ref[-1]}</a></h3><p>Sent by van.</p></article>'
        for ref in orders
    )
    site.routes = {
        f"/o/{ref}": page(f"<dl><dt>Reference</dt><dd>{ref}</dd></dl><h2>Lamps</h2>{table(goods)}")
        for ref, goods in orders.items()
    }
    site.routes["/orders"] = page(cards, "Orders")
    rows = collect("For the orders at @/orders, one row per lamp, with the order reference, name and price")
    assert rows == [{"order_reference": ref} | each for ref, goods in orders.items() for each in goods]


def test_children_in_json_have_their_parents_fields(site, collect):
    ranges = [
        {"id": n, "title": f"Range of {word}", "lamps": GOODS[3 * n : 3 * n + 3]}
        for n, word in enumerate(["oak", "tin", "jet"])
    ]
    site.routes["/api"] = {"ranges": ranges}
    rows = collect("From @/api make one row per lamp, with range title, lamp name and price")
    assert [list(row.values()) for row in rows] == [[e["title"], *g.values()] for e in ranges for g in e["lamps"]]


@pytest.mark.parametrize(
    "scope",
    ["from @/lamp/008 to @/lamp/015", "from pages like @/lamp/010, for numbers 8 to 15", "from @/lamp/{008..015}"],
)
def test_a_range_of_addresses_keeps_its_padding_and_may_have_gaps(site, collect, scope):
    site.routes = {f"/lamp/{n:03}": item(GOODS[n]) for n in range(20) if n != 12}
    assert collect(f"Get the name and price {scope}") == GOODS[8:12] + GOODS[13:16]


def test_a_days_date_comes_from_its_address_where_the_page_has_none(site, collect):
    site.routes = {f"/day/202503{day:02}": page(table(GOODS[4 * day : 4 * day + 4])) for day in range(1, 7)}
    rows = collect("Get the date, name and price from pages like @/day/20250302, from 2 March 2025 to 4 March 2025")
    assert rows == [{"date": f"2025-03-0{day}"} | each for day in (2, 3, 4) for each in GOODS[4 * day : 4 * day + 4]]


def test_a_sitemap_is_narrowed_to_the_kind_of_page(site, collect):
    site.routes = {f"/lamps/{n}": item(GOODS[n]) for n in range(8)} | {"/lamps/": page("All"), "/blog/1": page("News")}
    site.routes["/sitemap.xml"] = (
        f"<urlset>{''.join(f'<url><loc>{site.base}{path}</loc></url>' for path in site.routes)}</urlset>"
    )
    assert collect("Get the name and price of every lamp in @/sitemap.xml") == GOODS[:8]


def test_an_api_is_paged_by_its_last_id(site, collect):
    def answer(asked):
        start = int(asked.params.get("after", "x-1")[1:]) + 1
        return {"data": [{"id": f"x{n}"} | GOODS[n] for n in range(start, start + 8)], "has_more": start < 16}

    site.routes["/api"] = answer
    assert collect("Get the name and price of every lamp at @/api") == GOODS[:24]


def test_the_attachment_that_is_named_is_the_one_that_is_read(site, store, collect):
    cards = "".join(
        f'<article><h3><a href="/t/{n}">{GOODS[n]["name"]} for the hall</a></h3></article>' for n in range(5)
    )
    site.routes["/tenders"] = page(cards, "Tenders")
    for n in range(5):
        files = {"Addendum": f"/f/a{n}.zip"} if n % 2 else {}
        site.routes[f"/t/{n}"] = page(links(files | {"Price list": f"/f/p{n}.zip"}))
        for kind, amount in (("a", 1), ("p", 100 + n)):
            site.routes[f"/f/{kind}{n}.zip"] = Reply(zipped({"terms.csv": f"Deposit:,£{amount}\nSeats:,12\n"}))
    rows = collect("For each tender at @/tenders get the title and the deposit, which is in the price list zip")
    assert [row["deposit"] for row in rows] == [100, 101, 102, 103, 104]

    def blockers():
        run = running.collect(store, running.start(store, collect.draft.version.id))
        return {finding.rule for finding in running.gate(store, run.id).findings if finding.blocks}

    running.publish(store, collect.draft.report.run)
    site.routes |= {f"/f/p{n}.zip": site.routes["/f/p0.zip"] for n in range(5)}
    assert "stand_in_page" in blockers()
    site.routes |= {f"/f/p{n}.zip": page(f"<p>File {n} is resting.</p>") for n in range(5)}
    assert "pages_failed" in blockers()


def test_a_site_that_ignores_the_patterns_value_is_refused(site, collect):
    site.routes["*"] = page(table(GOODS[:4]))
    with pytest.raises(Refusal, match="one and the same page"):
        collect("Get the date, name and price from pages like @/day/2026-03-02, from 2 March 2026 to 6 March 2026")


def test_a_few_days_may_have_the_same_page(site, collect):
    site.routes = {f"/day/2026-03-0{day}": page(table(GOODS[4 * max(day - 3, 0) :][:4])) for day in range(1, 8)}
    said = "Get the date, name and price from pages like @/day/2026-03-02, from 1 March 2026 to 7 March 2026"
    assert len(collect(said)) == 28


@pytest.mark.parametrize("name", ["after", "from"])
def test_a_graphql_connection_is_paged_by_its_cursor(site, collect, name):
    def answer(asked):
        start = int(json.loads(asked.params["variables"]).get(name, "c0")[1:])
        info = {"hasNextPage": start + 6 < 15, "endCursor": f"c{start + 6}"}
        return {"data": {"lamps": {"edges": [{"node": each} for each in GOODS[:15][start:][:6]], "pageInfo": info}}}

    site.routes["/graphql"] = answer
    query = urlencode({"query": f"query(${name}:String){{lamps(after:${name}){{...}}}}", "variables": "{}"})
    assert collect(f"Get the name and price of every lamp from @/graphql?{query}") == GOODS[:15]


def test_an_index_is_told_from_a_link_to_the_whole_list_beside_it(site, collect):
    letters = " | ".join(f'<a href="list-{letter}.html">{letter}</a>' for letter in "ABC")
    site.routes = {f"/list-{letter}.html": page(table(GOODS[5 * n :][:5])) for n, letter in enumerate("ABC")}
    site.routes["/list.html"] = page(f'<div class=jump><p>{letters}</p><p><a href="all.html">On one page</a></p></div>')
    assert collect("Get the name and price of every lamp in the A to Z at @/list.html") == GOODS[:15]


def test_lists_in_different_markup_are_sources_of_one_task(site, collect):
    site.routes = {"/north": page(table(GOODS[:6])), "/south": {"items": GOODS[6:13]}}
    assert collect("Get the name and price of every lamp at @/north and @/south") == GOODS[:13]
    assert list(collect.draft.version.config.chains) == ["north", "south"]


def test_a_column_of_markers_gives_the_sign_and_none_is_a_refusal(site, collect):
    lines = [
        {"name": each["name"], "type": ["Debit", "Credit"][n % 2], "amount": f"£{n + 1}.00"}
        for n, each in enumerate(GOODS[:6])
    ]
    site.routes = {"/a": page(table(lines)), "/b": page(table([line | {"type": "Card"} for line in lines]))}
    rows = collect("Get the name and amount of each payment at @/a. Debits should be negative.")
    assert [row["amount"] for row in rows] == [-1, 2, -3, 4, -5, 6]
    with pytest.raises(Refusal, match="marks the rows"):
        collect("Get the name and amount of each payment at @/b. Debits should be negative.")


def test_a_login_is_read_from_the_description_and_not_carried_to_a_like_task(site, store, gleanwell, monkeypatch):
    monkeypatch.setenv("SHOP_USER", "ann")
    monkeypatch.setenv("SHOP_PASSWORD", "correct+horse 7")
    members = Members(site)
    site.routes["/lamps"] = lambda asked: members.turned_away if not asked.headers["Cookie"] else page(table(GOODS[:6]))
    site.routes["/open"] = page(table(GOODS[6:12]))
    said = f"Get the name and price of every lamp at {site.base}/lamps, logging in as SHOP_USER with SHOP_PASSWORD"
    options = ("--rate", 5000, "--yes", "--out", "-")
    assert own_values(gleanwell("collect", said, "--name", "ours", *options).rows) == GOODS[:6]
    attempts = members.attempts
    assert own_values(gleanwell("collect", "--like", "ours", f"{site.base}/open", *options).rows) == GOODS[6:12]
    assert members.attempts == attempts


@pytest.mark.parametrize(
    ("said", "url", "browser"),
    [
        (
            "Log in at http://a/in with the username in A_USER and the password in A_PASS, then get x at http://a/x",
            "in",
            False,
        ),
        ("Get x at http://a/x. Sign in as $A_USER with password $A_PASS at http://a/in in the browser.", "in", True),
        ("Get x at http://a/x after logging in with A_USER and A_PASS", "x", False),
    ],
)
def test_a_login_may_be_worded_in_several_ways(said, url, browser):
    login, rest = find_login(said)
    assert (login.url, login.username, login.password, login.browser) == (
        f"http://a/{url}",
        "A_USER",
        "A_PASS",
        browser,
    )
    assert rest.lower().rstrip(". ") == "get x at http://a/x"


def test_a_password_in_the_description_is_turned_away_and_not_repeated():
    with pytest.raises(UsageError, match="must not hold the password") as refusal:
        find_login("Get x at http://a/x, log in as ann with password hunter22")
    assert "hunter22" not in str(refusal.value)


def test_a_repair_mends_the_source_that_failed_while_the_others_went_on(site, store, collect):
    site.routes = {"/north": page(table(GOODS[:6])), "/south": {"items": GOODS[6:13]}}
    collect("Get the name and price of every lamp at @/north and @/south")
    running.publish(store, collect.draft.report.run)
    site.routes["/south"] = {"lamps": GOODS[6:14]}
    mended = repair(store, collect.draft.task.name, "test")
    assert own_values(store.rows.values(mended.report.run)) == GOODS[:14]


def test_a_repair_keeps_the_sign_of_an_amount_that_has_moved(site, store, collect):
    lines = [
        {"name": each["name"], "type": ["Debit", "Credit"][n % 2], "amount": f"£{n + 1}.00"}
        for n, each in enumerate(GOODS[:6])
    ]
    site.routes["/a"] = page(table(lines))
    rows = collect("Get the name and amount of each payment at @/a. Debits should be negative.")
    running.publish(store, collect.draft.report.run)
    site.routes["/a"] = site.routes["/a"].replace("<th>Amount", "<th>Total amount")
    assert own_values(store.rows.values(repair(store, collect.draft.task.name, "test").report.run)) == rows


def test_a_condition_finds_its_tag_wherever_it_stands_among_the_others(site, collect):
    tags = [["Brass"], ["Tall", "Brass"], ["Tall"], ["Brass", "Small"], ["Small", "Tall", "Brass"], ["Small"]] * 2
    marks = ("".join(f"<span class=tag>{tag}</span> " for tag in own) for own in tags)
    cards = (
        f"<article><h3>{e['name']}</h3><p class=price>£{e['price']}0</p><div>{m}</div></article>"
        for e, m in zip(GOODS, marks, strict=False)
    )
    site.routes["/a"] = page("".join(cards))
    rows = collect("Get the name and price of every brass lamp at @/a")
    assert rows == [each for each, own in zip(GOODS, tags, strict=False) if "Brass" in own]
