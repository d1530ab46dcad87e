"""The ways in which a page says what a value is. Unlike the plain pages of other tests, these are not trained on."""

import json

from tests.agents.pages import page, table

FLATS = [("Garden flat", 3, 310000), ("Attic studio", 1, 145000), ("Corner house", 5, 520000), ("Old mill", 4, 480000)]


def test_a_nested_items_name_is_not_the_rows_own(collect, site):
    site.routes["/job"] = page(
        '<div itemscope itemtype="https://schema.org/JobPosting"><h1 itemprop=title>Night baker</h1>'
        "<p itemprop=hiringOrganization itemscope><span itemprop=name>Ashby Loaves</span></p></div>"
    )
    assert collect("The name and the employer from this ad: URL/job") == [
        {"name": "Night baker", "employer": "Ashby Loaves"}
    ]


def test_a_rating_is_not_the_count_beside_it(collect, site):
    book = {"@type": "Book", "name": "Low Tide", "aggregateRating": {"ratingCount": 87, "ratingValue": 4.2}}
    site.routes["/book"] = page(f'<script type="application/ld+json">{json.dumps(book)}</script><h1>Low Tide</h1>')
    assert collect("Title and star rating of this book: URL/book") == [{"title": "Low Tide", "star_rating": 4.2}]


def test_a_caption_under_a_figure_names_that_figure_and_not_the_next(collect, site):
    cards = (
        f"<div class=flat><h3><a href=/f{n}>{name}</a></h3><div><div><div>{rooms}</div><div>Rooms</div></div>"
        f"<div><div>{price} €</div><div>Price</div></div></div></div>"
        for n, (name, rooms, price) in enumerate(FLATS)
    )
    site.routes["/"] = page("".join(cards))
    rows = collect("Title, rooms and price of every flat at URL")
    assert [tuple(row.values()) for row in rows] == FLATS


def test_a_unit_says_which_figure_is_the_area(collect, site):
    cards = (
        f"<li><h3><a href=/f{n}>{name}</a></h3><span>{price} €</span> <span>{rooms * 21} m²</span>"
        for n, (name, rooms, price) in enumerate(FLATS)
    )
    site.routes["/"] = page(f"<ul>{''.join(cards)}</ul>")
    assert [row["floor_area"] for row in collect("Title and floor area of every flat at URL")] == [63, 21, 105, 84]


def test_tables_that_differ_only_in_their_first_header_are_one_list(collect, site):
    def table(district, flats):
        rows = "".join(f"<tr><td>{name}<td>{rooms}<td>{price}" for name, rooms, price in flats)
        return f"<table><thead><tr><th>{district}<th>Rooms<th>Price</thead><tbody>{rows}</tbody></table>"

    site.routes["/"] = page(table("North", FLATS[:2]) + table("South", FLATS[2:]))
    rows = collect("Rooms and price from URL", "--hint", "the page has 4 rows")
    assert [row["price"] for row in rows] == [price for *_, price in FLATS]


def test_an_advert_that_opens_a_list_does_not_hide_its_dates(collect, site):
    items = "".join(f"<li><a href=/n{n}>Road works, phase {n}</a> <span>2025-03-1{n}</span>" for n in range(6))
    advert = "<li><a href=/ads/1>Cheap boilers fitted this week</a> <span>Sponsored</span>"
    site.routes["/"] = page(f"<ul class=entries>{advert}{items}</ul>")
    assert [row["date"] for row in collect("Title and date of every notice at URL")] == [
        f"2025-03-1{n}" for n in range(6)
    ]


def test_an_examples_link_may_have_been_copied_from_another_of_the_sites_hosts(collect, site):
    site.routes["/"] = page("".join(f"<p><a href=/f{n}>{name}</a> {rooms}" for n, (name, rooms, _) in enumerate(FLATS)))
    example = {"title": "Garden flat", "link": "https://m.example.org/f0"}
    rows = collect("Title and link of every flat at URL", examples=[example])
    assert [row["link"] for row in rows] == ["/f0", "/f1", "/f2", "/f3"]


def test_a_link_is_not_the_file_name_that_it_shows(collect, site):
    files = [f"hearing-{n}.mp3" for n in range(6)]
    cells = [(f"2025-03-1{n}", f"<a href=/audio/{name}>{name}</a>") for n, name in enumerate(files)]
    site.routes["/"] = page(table(["Date", "Download"], cells))
    assert [row["link"] for row in collect("Date and link of every case at URL")] == [f"/audio/{n}" for n in files]


def test_several_values_under_a_plural_label_are_a_list(collect, site):
    site.routes["/film"] = page("<p><b>Genres:</b> <a href=/c>Crime</a> | <a href=/t>Thriller</a></p>", "Low Tide")
    assert collect("Title and genres of this film: URL/film") == [
        {"title": "Low Tide", "genres": ["Crime", "Thriller"]}
    ]
