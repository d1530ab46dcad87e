"""One row from each of the pages that a description lists."""

import json

from tests.agents.pages import NOTICES, details, each, only, page

SOME = NOTICES[:4]
URLS = " ".join(f"URL{row['link']}" for row in SOME)


def test_pasted_urls(collect, site, chain):
    site.routes |= details()
    assert collect(f"Title, author and body of these:\n{URLS}") == only("title", "author", "body", rows=SOME)
    assert chain() == ["detail"]


def test_a_file_of_urls(collect, site, tmp_path):
    site.routes |= details()
    (tmp_path / "urls.txt").write_text("\ufeff" + "".join(f"{site.base}{row['link']}\r\n" for row in NOTICES))
    assert collect("Title and cost of each page", "--urls", "urls.txt") == only("title", "cost")


def test_a_box_of_other_products_is_not_the_rows(collect, site):
    others = each("<div class=card><a href=/o{link}>Other lamp from {author}</a><b>£9.99</b></div>")
    site.routes |= details("<p class=price>£{cost}</p>" + others)
    assert collect(f"Name and price at {URLS}", answer="^1 row") == [
        {"name": row["title"], "price": row["cost"]} for row in SOME
    ]


def test_a_link_is_named_by_its_own_address_and_not_by_its_neighbours(collect, site):
    site.routes |= details(
        '<div class=info><a class=u href="/author/1">{author}</a><p>In <a href="/category/r">Roads</a></div>'
    )
    assert collect(f"Title and category of these articles: {URLS}") == [
        {"title": r["title"], "category": "Roads"} for r in SOME
    ]


def test_a_price_among_other_numbers(collect, site):
    site.routes |= details("<p><b>特价</b> 7 折 <span>{cost}</span> 元</p>")
    assert collect(f"这几个商品的名称和特价：{URLS}") == [{"名称": row["title"], "特价": row["cost"]} for row in SOME]


def test_lists_lose_their_bullets_and_subheadings(collect, site):
    site.routes |= details("<ul class=ingredients><li><b>Sauce</b></li><li>· 2 eggs</li><li>· 1 leek, cut</li></ul>")
    assert [row["ingredients"] for row in collect(f"Name and ingredients of these recipes {URLS}")] == [
        ["2 eggs", "1 leek, cut"]
    ] * len(SOME)


def test_linked_data(collect, site):
    for row in SOME:
        data = {"@type": "NewsArticle", "datePublished": row["date"], "author": {"name": row["author"]}}
        site.routes[row["link"]] = page(f'<script type="application/ld+json">{json.dumps(data)}</script>', row["title"])
    assert collect(f"Title, date and author of these articles: {URLS}") == only("title", "date", "author", rows=SOME)


def test_an_article_in_several_boxes_is_read_whole(collect, site):
    part = "<div><div><div class=part><p>{body} {body}</p></div></div><p>Advertisement</p></div>"
    site.routes["/a"] = page(each(part, SOME), "Roads: what closes when")
    whole = "\n\n".join(f"{row['body']} {row['body']}" for row in SOME)
    assert collect("Headline and body of this article: URL/a") == [
        {"headline": "Roads: what closes when", "body": whole}
    ]


def test_replies_are_no_part_of_a_post(collect, site):
    post = "<div class=post><p>By Ann on 3 May 2025</p><div class=post-content><p>{}</p></div></div>"
    text, reply = " ".join([NOTICES[0]["body"]] * 2), " ".join([NOTICES[1]["body"]] * 3)
    site.routes["/t"] = page(post.format(text) + post.format(reply), "Road works")
    assert collect("The title and text of this post: URL/t", answer=r"Ashby[^(]*\(post-content") == [
        {"title": "Road works", "text": text}
    ]


def test_small_print_in_a_heading_is_no_part_of_the_title(collect, site):
    for row in SOME:
        shown = page(each("<p>Author: {author}</p>", [row]), row["title"])
        site.routes[row["link"]] = shown.replace("</h1>", " <small>revision 4</small></h1>")
    assert collect(f"Title and author of these: {URLS}") == only("title", "author", rows=SOME)


def test_a_plain_text_message_is_read_without_its_headers(collect, site):
    text = " ".join(row["body"] for row in SOME)
    site.routes["/m"] = page(f"[Previous][Next]<ul><li>From: Ann Reed<li>To: all</ul><pre>{text}</pre>", "Road works")
    assert collect("The title and text of this post: URL/m", answer="^“The lane") == [
        {"title": "Road works", "text": text}
    ]
