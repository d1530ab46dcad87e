"""Rows that the user shows settle what words cannot."""

from tests.agents.pages import NOTICES, PLACES, each, items, only, page, table


def test_an_example_settles_a_close_call(collect, site):
    site.routes["/"] = page(each("<p><a href={link}>{title}</a> <i>{date}</i> <u>2024-02-1{link[8]}</u></p>"))
    assert "Which of these is “date”" in collect("Title and date of every notice at URL/", status=3)
    assert collect("Title and date of every notice at URL/", examples=only("title", "date")[:1]) == only(
        "title", "date"
    )


def test_a_value_is_cut_out_as_the_examples_show(collect, site):
    rows = [{"zork": f"AB-{n}7", "link": row["link"]} for n, row in enumerate(NOTICES)]
    site.routes["/"] = page(each("<p><a href={link}>Read it</a> filed as {zork}, in the spring</p>", rows))
    shown = [row | {"link": "URL" + row["link"]} for row in rows[:2]]
    assert collect("Zork and link of every notice at URL/", examples=shown) == rows


def test_several_numbered_links_in_a_cell_are_several_rows(collect, site):
    parts = [[f"/doc/{n}{k}" for k in range(2 if n % 4 == 2 else 1)] for n in range(len(NOTICES))]
    cells = ["<br>".join(f"No. <a href={link}>{link[5:]}</a>" for link in links) for links in parts]
    site.routes["/"] = page(table(["Date", "Opinion"], zip([row["date"] for row in NOTICES], cells, strict=True)))
    rows = [{"date": row["date"], "link": link} for row, links in zip(NOTICES, parts, strict=True) for link in links]
    shown = [row | {"link": "URL" + row["link"]} for row in rows[:2]]
    assert collect("Date and link of every case at URL/", examples=shown) == rows


def test_an_example_that_the_site_does_not_have_is_refused(collect, site):
    site.routes["/"] = page(items())
    said = collect("Title and date at URL/", examples=[{"title": "No such notice", "date": "2020-01-01"}], status=3)
    assert "example" in said


def test_entities_are_read_although_the_examples_have_none(collect, site):
    site.routes["/"] = [{"title": {"rendered": text}} for text in ("Roads", "Parks", "Bins &amp; tips")]
    assert collect("Get the title of each post at URL/", examples=[{"title": "Roads"}])[2] == {"title": "Bins & tips"}


def test_a_value_in_a_script_or_a_menu_is_found_by_its_example(collect, site):
    for n, row in enumerate(NOTICES[:3]):
        script = f"<script>track({{ kind: 'view', ref: 'ZX-{n}41', seen: 1 }})</script>"
        site.routes[row["link"]] = page(script, row["title"])
    urls = " ".join(f"URL{row['link']}" for row in NOTICES[:3])
    rows = collect(f"Title and zork of these: {urls}", examples=[{"zork": "ZX-041"}])
    assert [row["zork"] for row in rows] == ["ZX-041", "ZX-141", "ZX-241"]


def test_examples_in_two_layouts_give_a_rule_for_each(collect, site):
    site.routes["/a"] = page("<p class=x>Ann Reed</p>", "Roads")
    site.routes["/b"] = page("<div><b>Bo Lund</b></div>", "Parks")
    shown = [{"title": "Roads", "zork": "Ann Reed"}, {"title": "Parks", "zork": "Bo Lund"}]
    assert collect("Title and zork of these: URL/a URL/b", examples=shown) == shown


def test_an_example_leaves_out_the_headings_among_a_lists_items(collect, site):
    things = ["2 eggs", "100 g of flour", "a pinch of salt", "50 g of sugar"]
    lines = [f"<li>{each}</li>" for each in things]
    lines.insert(2, "<li class=part>For the topping</li>")
    site.routes["/cake"] = page(f"<div class=needs><ul>{''.join(lines)}</ul></div>", "Plain cake")
    shown = [{"name": "Plain cake", "ingredients": things}]
    assert collect("The name and the ingredients of this recipe: URL/cake", examples=shown) == shown


def test_a_whole_value_goes_before_a_cut_that_also_gives_the_examples(collect, site):
    names = ["rake", "thor", "net-http", "rack-test", "puma"]
    site.routes["/"] = [{"name": each, "gem_uri": f"https://example.org/gems/{each}-1.0.gem"} for each in names]
    rows = [{"gem": each} for each in names]
    assert collect("Get the gem of each entry at URL/", examples=rows[:2]) == rows


def test_examples_of_separate_fields_in_one_record_do_not_split_it(collect, site):
    rows = [{"title": row["title"], "zork": f"Q{n}x", "blip": PLACES[-n]} for n, row in enumerate(NOTICES)]
    card = "<div class=card><div class=part><h3>{title}</h3></div><div class=part><b>{zork}</b></div>"
    site.routes["/"] = page(each(card + "<div class=part><i>From</i> <u>{blip}</u></div></div>", rows))
    shown = [{"zork": rows[3]["zork"]}, {"title": rows[3]["title"]}, {"blip": rows[3]["blip"]}]
    assert collect("Title, zork and blip of every notice at URL/", examples=shown) == rows
