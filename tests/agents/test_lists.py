"""From a description to the rows of lists as sites really lay them out, by the built-in words."""

from datetime import date

import pytest

from tests.agents.pages import NOTICES, PLACES, details, each, items, only, page, table

LINK = '<a href="{link}">{title}</a>'
LAYOUTS = {
    "items": items(),
    "table": table(["Date", "Notice"], [(row["date"], LINK.format(**row)) for row in NOTICES]),
    "siblings": "<dl>" + each(f"<dt>{LINK}</dt><dd>{{date}}</dd>") + "</dl>",
    "parts of one tag": each(
        f"<section><div class=a>{LINK}</div><div class=b>{{body}}</div><div>{{date}}</div></section>"
    ),
    "a badge in one row": table(
        ["Title", "Date"], [(LINK.format(**r) + "<em>New</em>" * (r is NOTICES[0]), r["date"]) for r in NOTICES]
    ),
    "a menu in the same markup": "<div><ul><li><a href=/a>Maps</a></li><li><a href=/b>Jobs</a></li></ul></div>"
    f"<div>{items()}</div>",
    "a notice above the header": "<table><tr><td>May</td><td colspan=3>Notices marked with a star have since been "
    "revised</td></tr><tr><td><b>Title</b></td><td><b>Date</b></td><td><b>By</b></td><td><b>Cost</b></td></tr>"
    + each(f"<tr><td>{LINK}</td><td>{{date}}</td><td>{{author}}</td><td>{{cost}}</td></tr>")
    + "</table>",
    "an ARIA grid": "<div role=grid><div role=row><b role=columnheader>Date</b><b role=columnheader>Title</b></div>"
    + each(f"<div role=row><div role=gridcell>{{date}}</div><div role=gridcell>{LINK}</div></div>")
    + "</div>",
    "a lead item in a layout of its own": each(
        f"<aside id=featured><article><h2>{LINK}</h2><abbr class=date>{{date}}</abbr><p>{{body}}</article></aside>",
        NOTICES[:1],
    )
    + each("<div class=card><a href={link}><h3>{title}</h3></a><div class=when>{date}</div></div>", NOTICES[1:]),
    "a side box of other links": items()
    + "<aside>"
    + each("<p><a href=/x{link}>Read about {author}</a></p>")
    + "</aside>",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_give_the_same_rows(collect, site, layout):
    site.routes["/"] = page(LAYOUTS[layout])
    assert collect(
        "Title, date and link of every notice at URL/", answer="^14 rows" if "a menu" in layout else None
    ) == only("title", "date", "link")


def test_groups_are_not_taken_for_records(collect, site):
    groups = [NOTICES[:1], NOTICES[1:5], NOTICES[5:7], NOTICES[7:]]
    site.routes["/"] = page("".join(f"<h3>{g[0]['date']}</h3><ul>{each(f'<li>{LINK}</li>', g)}</ul>" for g in groups))
    expected = [{"date": group[0]["date"], "link": row["link"]} for group in groups for row in group]
    assert collect("The date and link of every notice at URL/") == expected


def test_a_missing_value_is_not_borrowed_from_a_neighbour(collect, site):
    mails = [None if n % 3 == 1 else f"desk@{place.lower()}.example" for n, place in enumerate(PLACES)]
    rows = [{"name": f"{place} Dental", "email": mail} for place, mail in zip(PLACES, mails, strict=True)]
    site.routes["/"] = page("".join(f"<div class=e><h3>{r['name']}</h3><p>{r['email'] or ''}</p></div>" for r in rows))
    assert collect("The name and email of every dentist at URL/", answer="Dental”") == rows


def test_list_then_detail_over_pages(collect, site, chain):
    site.routes |= details() | {"/": page(items(NOTICES[:8]) + "<a href=/2>Next</a>"), "/2": page(items(NOTICES[8:]))}
    assert collect("Get the title, author, cost and body of each notice on URL/") == only(
        "title", "author", "cost", "body"
    )
    assert chain() == ["list", "detail"]


def test_a_label_on_the_detail_page_beats_a_class_under_another_header(collect, site):
    rows = [(LINK.format(**row), "<span class=author>Di Owner</span>") for row in NOTICES]
    site.routes |= details() | {"/": page(table(["Title", "Owner"], rows))}
    assert collect("Title and author of every notice at URL/") == only("title", "author")


def test_titles_cut_short_are_read_from_their_pages(collect, site):
    site.routes |= details() | {"/": page(each('<p><a href="{link}">{title:.23}...</a> {date}</p>'))}
    assert collect("Title and date of every notice at URL/") == only("date", "title")


def test_a_prefix_of_every_title_stays(collect, site):
    site.routes["/"] = page(each('<div><h2><a href="{link}">Tender: {title}</a></h2><i>{date}</i></div>'))
    assert [row["title"] for row in collect("Title and date of all tenders at URL/")] == [
        f"Tender: {row['title']}" for row in NOTICES
    ]


def test_a_column_is_known_by_its_values(collect, site):
    rows = [{"body": f"{place} Committee", "status": "Open"} for place in PLACES]
    site.routes["/"] = rows
    assert collect("Committee and status from URL/") == [{"committee": r["body"], "status": "Open"} for r in rows]


def test_a_directory_listing(collect, site):
    files = [{"file_name": f"{place}.csv", "size": 700 + n} for n, place in enumerate(PLACES)]
    lines = each('<a href="{file_name}">{file_name}</a>      25-Mar-2025 09:00      {size}\n', files)
    site.routes["/d/"] = f'<html><h1>Index of /d/</h1><pre><a href="../">../</a>\n{lines}</pre></html>'
    assert collect("File name and size of everything in URL/d/", answer="“[.][.]”|“700”") == files


@pytest.mark.parametrize(
    ("clause", "kept"),
    [
        ("since 2025-10-01", [row for row in NOTICES if row["date"] >= "2025-10-01"]),
        ("that cost more than £2,000", [row for row in NOTICES if row["cost"] > 2000]),
        ("where author is Bo Lund", NOTICES[1::3]),
        ("(only the first 4)", NOTICES[:4]),
    ],
)
def test_constraints(collect, site, clause, kept):
    site.routes["/"] = page(
        table(["Title", "Date", "Author", "Cost"], [r.values() for r in only("title", "date", "author", "cost")])
    )
    assert collect(f"Title and date of the notices at URL/ {clause}") == only("title", "date", rows=kept)


def test_a_year_picks_a_column(collect, site):
    rows = [(place, 100 + n, 200 + n) for n, place in enumerate(PLACES)]
    site.routes["/"] = page(table(["Parish", "Population 2011", "Population 2021"], rows))
    assert collect("Parish and population in 2011 from URL/") == [{"parish": p, "population": n} for p, n, _ in rows]


def test_a_named_section_is_found_from_the_home_page(collect, site):
    site.routes |= {"/": page("<a href=/sport>Sport</a> <a href=/n>通知公告</a>", "首页"), "/n": page(items())}
    assert collect("网站是 URL/ ，我要“通知公告”栏目的标题和日期") == [
        {"标题": r["title"], "日期": r["date"]} for r in NOTICES
    ]


def test_a_search_form(collect, site, chain):
    form = "<form action=/find><input type=hidden name=in value=all><input name=q><button>Search</button></form>"
    site.routes["/"] = page(form)
    site.routes["/find"] = lambda asked: page(form + items([r for r in NOTICES if asked.params["q"] in r["title"]]))
    found = [row for row in NOTICES if "ey" in row["title"]]
    assert collect("Use the search on URL/ with the word ey, and give me title and date") == only(
        "title", "date", rows=found
    )
    assert chain() == ["search"]


def test_an_endpoint_is_found_through_its_manual(collect, site, chain):
    site.routes["/docs"] = "<html><div id=ui></div><script>draw({url: '/openapi.json'})</script></html>"
    site.routes["/openapi.json"] = {"openapi": "3.1.0", "paths": {"/health": {"get": {}}, "/notices": {"get": {}}}}
    site.routes["/notices"] = {"items": NOTICES}
    assert collect("The API is documented at URL/docs. Title and cost of all notices.") == only("title", "cost")
    assert chain() == ["api"]


def test_fields_are_proposed_when_none_is_named(collect, site):
    site.routes["/"] = page(table(["Title", "Cost"], [row.values() for row in only("title", "cost")]))
    assert collect("Get all the data from URL/") == only("title", "cost")


@pytest.mark.slow
def test_the_json_behind_scripted_pages_spares_the_browser(collect, site, chain, chromium):
    script = """<html><div id=app></div><script>fetch('/api/' + new URLSearchParams(location.search).get('id'))
      .then(r => r.json()).then(n => app.innerHTML = `<dl><dt>Author</dt><dd>${n.k}</dd></dl>`)</script>"""
    site.routes |= {f"/api/{n}": {"k": row["author"]} for n, row in enumerate(NOTICES)} | {"/view": script}
    site.routes["/"] = page(items([row | {"link": f"/view?id={n}"} for n, row in enumerate(NOTICES)]))
    assert collect("Title and author of every notice at URL/") == only("title", "author")
    assert chain() == ["list", "detail"]


def _day(row):
    return date.fromisoformat(row["date"])


AWKWARD = {
    "lines between breaks": "<p>" + each(f"{{date}} - {LINK}<br>") + "</p>",
    "rows that are clicked": "<table><tr><th>Date<th>Title"
    + each("""<tr onclick="location.href='{link}'"><td>{date}<td>{title}""")
    + "</table>",
    "a calendar leaf": "".join(
        f"<div class=e><div><i>{_day(r):%b}</i><i>{_day(r).day}</i><i>2025</i></div>{LINK.format(**r)}</div>"
        for r in NOTICES
    ),
    "the year in a heading": "<h2>Notices of 2025</h2><ul>"
    + "".join(f"<li><b>{_day(r):%B} {_day(r).day}</b> {LINK.format(**r)}</li>" for r in NOTICES)
    + "</ul>",
    "sort keys and footnotes": table(
        ["Title", "Date"],
        [(LINK.format(**r) + "<sup>[1]</sup>", f"<span hidden>1999-01-01</span>{r['date']}") for r in NOTICES],
    ),
}


@pytest.mark.parametrize("layout", AWKWARD)
def test_awkward_layouts_give_the_same_rows(collect, site, layout):
    site.routes["/"] = page(AWKWARD[layout])
    assert collect("Title, date and link of every notice at URL/") == only("title", "date", "link")


def test_a_struck_price_is_not_the_price_and_raised_cents_are_cents(collect, site):
    prices = ["<del>£99</del> " * (n % 3 == 0) + f"£{n + 10}<sup>50</sup>" for n in range(len(PLACES))]
    site.routes["/"] = page(
        "".join(f"<div><h3>{p} lamp</h3><p>{c}</p></div>" for p, c in zip(PLACES, prices, strict=True))
    )
    assert [row["price"] for row in collect("Name and price of each lamp at URL/")] == [n + 10.5 for n in range(14)]


def test_a_heading_that_the_description_repeats_narrows_the_rows(collect, site):
    site.routes["/"] = page(f"<h2>Upcoming events</h2>{items(NOTICES[:5])}<h2>Past events</h2>{items(NOTICES[5:])}")
    assert collect("Title and date of the upcoming events at URL/") == only("title", "date", rows=NOTICES[:5])


def test_a_pager_that_is_a_drop_down(collect, site):
    menu = "<select><option value=/ {}>1<option value=/b {}>2</select>"
    site.routes["/"] = page(items(NOTICES[:8]) + menu.format("selected", ""))
    site.routes["/b"] = page(items(NOTICES[8:]) + menu.format("", "selected"))
    assert collect("Title and date of every notice at URL/") == only("title", "date")


def test_a_list_that_states_pages_which_cannot_be_reached_is_refused(collect, site):
    site.routes["/"] = page(items() + "<p>Page 1 of 9</p>")
    assert "further pages" in collect("Title and date of every notice at URL/", status=3)


def test_a_byline_gives_the_name_alone(collect, site):
    site.routes["/"] = page(each(f"<div><h2>{LINK}</h2><p>written by {{author}} on {{date}}</p></div>"))
    assert collect("Title and author of every post at URL/") == only("title", "author")


def test_a_link_is_named_by_its_text_only_where_every_row_has_that_text(collect, site):
    minutes = [f"/m{n}.pdf" if n > 2 else None for n in range(len(NOTICES))]
    cells = [f"<a href=/a{n}.pdf>Agenda</a>" + f" <a href={m}>Minutes</a>" * bool(m) for n, m in enumerate(minutes)]
    site.routes["/"] = page(table(["Date", "Papers"], zip([row["date"] for row in NOTICES], cells, strict=True)))
    assert [
        row["minutes_link"] for row in collect("Date and minutes link of each meeting at URL/", answer="blank in 3")
    ] == minutes


def test_other_dates_of_the_page_settle_the_order(collect, site):
    site.routes["/"] = page(each(f"<p>{LINK} <i>03/02/2025</i></p>") + "<footer>Updated 12/25/2025</footer>")
    assert {row["date"] for row in collect("Title and date of every notice at URL/")} == {"2025-03-02"}


@pytest.mark.parametrize(
    "layout",
    [
        "<table><tr><th>Title<th>Author<th>Ward</table><div><table>{rows}</table></div>",
        "<table><tr><th>Title<th>Author<th>Ward<tr hidden><td><input><td><td></table><table>{rows}</table>",
        "<div class=head><p>Title<p>Author<p>Ward</div><div class=rows>{boxes}</div>",
    ],
)
def test_a_header_may_stand_apart_from_its_rows(collect, site, layout):
    rows, boxes = (
        each("<tr><td>{title}<td>{author}<td>Ward {cost}"),
        each("<div><p>{title}<p>{author}<p>Ward {cost}</div>"),
    )
    site.routes["/"] = page(layout.format(rows=rows, boxes=boxes))
    assert collect("Title and author of every notice at URL/") == only("title", "author")


def test_a_page_may_leave_out_its_body_tag(collect, site):
    site.routes["/"] = f"<!doctype html><title>Notices</title><nav><a href=/>Home</a></nav><main>{items()}</main>"
    assert collect("Title and date of every notice at URL/") == only("title", "date")


def test_a_pager_that_cannot_be_followed_is_not_overlooked(collect, site):
    site.routes["/log"] = page(items(NOTICES[:7]) + "<div class=navigate><a href=/log/a1f>-7</a></div>")
    site.routes["/log/a1f"] = page(items(NOTICES[7:]))
    assert "no way to the further pages" in collect("Title and date of every notice at URL/log", status=3)


def test_a_table_that_lies_on_its_side(collect, site):
    plans = [
        {"plan": f"{place} Plus", "price": 5 + 3 * n, "storage": f"{n + 1}0 GB"} for n, place in enumerate(PLACES[:4])
    ]
    lines = [["Price", *(f"£{p['price']}" for p in plans)], ["Storage", *(p["storage"] for p in plans)]]
    site.routes["/"] = page(table(["Plan", *(p["plan"] for p in plans)], [*lines, ["Support", *["By mail"] * 4]]))
    assert collect("Plan, price and storage from URL/") == plans


def test_a_header_may_have_another_form_of_the_fields_word(collect, site):
    rows = [f"<tr class={'ab'[n % 2]}><td>{row['date']}<td>{LINK.format(**row)}" for n, row in enumerate(NOTICES)]
    site.routes["/"] = page(f"<table><tr><th>File Date<th>Title{''.join(rows)}</table>")
    assert [row["filing_date"] for row in collect("Title and filing date at URL/")] == [r["date"] for r in NOTICES]


@pytest.mark.parametrize(
    "side",
    [
        "<div><b>Most read</b><ul class=notices>{}</ul></div>",
        "<div><b>At the counter</b><ul class=notices>{}</ul></div>",
    ],
)
def test_a_side_list_in_the_same_markup_is_not_rows(collect, site, side):
    help_pages = each("<li><a href=/help/{cost}.html>How to ask {author}</a> <span>{date}</span></li>", NOTICES[:3])
    site.routes["/"] = f"<title>Notices</title><div>{side.format(help_pages)}<div><h1>Notices</h1>{items()}</div></div>"
    assert collect("Title and date of every notice at URL/") == only("title", "date")


@pytest.mark.parametrize("clause", ["(not the closed ones)", "in the “Open notices” table (not the closed ones)"])
def test_rows_are_told_apart_by_one_word_of_their_heading(collect, site, clause):
    tables = [
        table(["Title", "Date"], [r.values() for r in only("title", "date", rows=rows)])
        for rows in (NOTICES[:8], NOTICES[8:])
    ]
    site.routes["/"] = page("<h2>Open notices</h2>{}<h2>Closed notices</h2>{}".format(*tables))
    assert collect(f"Title and date from URL/ {clause}") == only("title", "date", rows=NOTICES[:8])


@pytest.mark.parametrize("other", ["", "<a href=/costs.pdf>PDF</a>"])
def test_the_one_file_that_a_page_links_to_has_the_rows(collect, site, other):
    site.routes["/"] = page(f"<p>{other} <a href=/costs.csv>CSV</a></p>")
    site.routes["/costs.csv"] = "Title,Cost\n" + each("{title},{cost}\n")
    assert collect("Title and cost of each notice in the file linked from URL/") == only("title", "cost")


def test_a_sentence_over_the_list_names_no_author_and_a_dates_link_is_not_the_rows(collect, site):
    cells = [(LINK.format(**r), f"<a href=/day?d={r['date']}>on {r['date']} at 11:00:00 AM</a>") for r in NOTICES]
    site.routes |= details() | {"/": page("<p>Lists all notices by date.</p>" + table(["Summary", "Created"], cells))}
    assert [row["author"] for row in collect("Summary and author of each notice at URL/")] == [
        r["author"] for r in NOTICES
    ]


def test_a_files_columns_go_before_what_the_list_says_of_the_file(collect, site):
    listed = [f"<li><a href=/{n}.csv><b class=name>{n}.csv</b> <i class=date>2026-03-0{n}</i></a>" for n in (1, 2)]
    site.routes["/"] = page(f"<ul>{''.join(listed)}</ul>")
    for n, part in enumerate((NOTICES[:7], NOTICES[7:]), 1):
        site.routes[f"/{n}.csv"] = "date,author,cost,link\n" + each("{date},{author},{cost},{link}\n", part)
    assert collect("Stack all the files at URL/ : date, cost") == only("date", "cost")


def test_a_download_link_is_not_the_link_to_the_page_that_has_it(collect, site):
    site.routes["/"] = page("".join(f"<a href=/{place}/>{place}</a><br>" for place in PLACES))
    files = [{"file_name": f"{p}-{n}.zip", "download_url": f"/f/{p}-{n}.zip"} for p in PLACES for n in (1, 2, 3)]
    for place in PLACES:
        own = [file for file in files if place in file["file_name"]]
        site.routes[f"/{place}/"] = page(each("<a href={download_url}>{file_name}</a><br>", own), place)
    assert collect("Open every package at URL/ and give me file name and download url", answer="^14 rows") == files


def test_a_footers_date_makes_no_rows_of_its_links(collect, site):
    foot = (
        "<div>"
        + each("<a href={link}>{title}</a> ", NOTICES[:3])
        + "<p>© Ashby Council. Last changed on 1 May 2026.</div>"
    )
    site.routes |= {row["link"]: page(f"<p>Welcome</p>{foot}", row["title"]) for row in NOTICES}
    site.routes["/"] = page(f"<p>Our news pages are being rebuilt.</p>{foot}", "News")
    assert "Which rows of" in collect("Headline and date of all the press releases at URL/", status=3)


def test_a_search_by_one_of_a_forms_boxes(collect, site, chain):
    form = "<form action=/find><label>Title <input name=t></label><label>Author <input name=a></label></form>"
    site.routes["/"] = page(form)
    site.routes["/find"] = lambda asked: page(form + items([r for r in NOTICES if asked.params["a"] in r["author"]]))
    rows = collect("Use the notice search at URL/ with Author = Lund. Return title and date.")
    assert (rows, chain()) == (only("title", "date", rows=NOTICES[1::3]), ["search"])


def test_a_labelled_value_ends_with_its_block(collect, site):
    box = f"<div class=row><h3>{LINK}</h3><div><b>Author:</b> <i>{{author}}</i></div><span>Agenda</span></div>"
    site.routes["/"] = page(each(box))
    assert collect("Title and author of every notice at URL/") == only("title", "author")


def test_a_banner_on_every_page_is_nobodys_price(collect, site):
    banner = "<div class=bar>Free over £75.00</div>"
    site.routes |= {row["link"]: page(banner + "<p>Ask us</p>", row["title"]) for row in NOTICES}
    site.routes["/"] = page(banner + items())
    assert "Found no “price”" in collect("Title and price of every notice at URL/", status=3)


def test_every_file_of_a_list_is_read_although_the_menu_is_a_list_too(collect, site):
    menu = each("<li><a href={link}>{title}</a>", NOTICES[:3])
    files = "".join(f"<li><a href=/{n}.csv>Costs, part {n}</a> (CSV, 3 KB)" for n in range(2))
    site.routes["/"] = f"<table><tr><td><ul>{menu}</ul><td><h1>Costs</h1><ul class=files>{files}</ul></table>"
    for n in range(2):
        site.routes[f"/{n}.csv"] = "Author,Cost\n" + each("{author},{cost}\n", NOTICES[7 * n :][:7])
    assert collect("Combine the CSVs at URL/ : author, cost") == only("author", "cost")


def test_a_rating_is_not_the_scale_that_it_is_on(collect, site):
    rated = [n % 4 + 1.5 if n != 8 else None for n in range(14)]
    stars = [
        f"<div class=star-rating><span>Rated <b class=rating>{n}</b> out of 5</span></div>" * bool(n) for n in rated
    ]
    boxes = [
        f"<li class=p><a class=l href=/{p}><h2>{p} tea</h2>{s}<span class=price>$19</span></a>"
        for p, s in zip(PLACES, stars, strict=True)
    ]
    site.routes["/"] = page(f"<ul>{''.join(boxes)}</ul>")
    assert [row["rating"] for row in collect("Name and rating of each tea at URL/")] == rated


def test_the_file_that_the_description_names_is_read_and_no_other(collect, site):
    site.routes["/"] = page("<ul><li><a href=/a.csv>Repair costs</a><li><a href=/b.csv>Planned costs</a></ul>")
    site.routes["/a.csv"] = "Title,Cost\n" + each("{title},{cost}\n", NOTICES[:7])
    site.routes["/b.csv"] = "Title,Cost\n" + each("{title},{cost}\n", NOTICES[7:])
    rows = collect("Download the repair costs from URL/ and give me title and cost")
    assert rows == only("title", "cost", rows=NOTICES[:7])


@pytest.mark.parametrize(
    "form",
    [
        "March {0}, 2026 – April {1}, 2026",
        "March {0} – April {1}, 2026",
        "{0} March to {1} April 2026",
        "2026年3月{0}日至4月{1}日",
    ],
)
def test_a_range_of_days_has_a_start_and_an_end(collect, site, form):
    shows = [f"<div><h3>{place} in oils</h3><p>{form.format(n, n + 9)}</p></div>" for n, place in enumerate(PLACES, 1)]
    site.routes["/"] = page("".join(shows))
    rows = collect("Title, start date and end date of each show at URL/")
    assert [(row["start_date"], row["end_date"]) for row in rows] == [
        (f"2026-03-{n:02}", f"2026-04-{n + 9}") for n in range(1, 15)
    ]


def test_a_layout_table_with_one_line_of_cells_is_passed_over(collect, site):
    frame = "<table><tr><td>North<td>South<td>East<tr><td colspan=3>Open daily<tr><td colspan=3>Call us</table>"
    site.routes["/"] = page(frame + items())
    assert collect("Title and date of every notice at URL/") == only("title", "date")
