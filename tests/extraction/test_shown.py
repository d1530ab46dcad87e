"""The value is what a reader of the page sees, and a stored rule notices when that changes."""

import pytest

from gleanwell.agents.instantiation.pinning import pinned
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record, records
from gleanwell.schemas.config import Config
from gleanwell.schemas.documents import Document
from gleanwell.schemas.rules import Css, JsonPath, LinkedData, Rule, XPath

URL = "http://shop.example/a/"
PLAIN = '<span class="price">£20.00</span>'


def page(body, encoding="utf-8", url=URL):
    return Page(Document(url, body.encode(encoding), headers={"content-type": f"text/html; charset={encoding}"}))


def shop(box, head=""):
    return page(f"<html><head>{head}</head><body><ul><li><h3>Lamp</h3><div>{box}</div></li></ul></body></html>")


def config_for(sample, steps=({"op": "number"},), selector=".price", fetch=None):
    rule = {"source": {"op": "css", "selector": selector}, "steps": steps}
    stage = {"type": "list", "urls": [URL], "records": {"op": "css", "selector": "li"}, "fields": {"price": rule}}
    columns = [{"name": "price", "kind": "number"}]
    config = Config(stages=[stage], columns=columns, key=["_url"], access={"hosts": ["shop.example"]})
    return pinned(config, [[sample]], fetch)


def price(config, later):
    (stage,) = config.stages
    return read(stage.fields["price"], records(later, stage.records)[0])


@pytest.mark.parametrize(
    ("box", "style"),
    [
        (f'<del>{PLAIN}</del> <span class="price">£15</span>', ""),
        (f'<p class="old-price">{PLAIN}</p><p><span class="price">£15</span></p>', ""),
        ('<span class="price"><s>£20</s></span><span class="price">£15</span>', ""),
        ('<span class="price"><i style="text-decoration: line-through">£20</i> £15</span>', ""),
        ('<span class="price"><i class="a">£20</i> £15</span>', ".a{text-decoration:red line-through}"),
        ('<span class="price">£<i class="a">9</i>15</span>', "li .a,.b{display:none}"),
        ('<span class="price a">£20</span><span class="price">£15</span>', "@media screen{.a{display:none}}"),
        ('<span class="price">£1<i class="a b">5</i></span>', ".a.b{display:inline}.a{display:none}"),
        ('<span class="price">£1<i class="a">5</i></span>', "@media(max-width:600px){.a{display:none}}"),
        ('<span class="price">£1<i class="a">5</i></span>', "@media print{.a{display:none}}.a::after{display:none}"),
        ('<span class="price">£15</span> <span>Save <b>£5</b></span> <span>£3 delivery</span>', ""),
    ],
)
def test_the_price_that_is_shown_is_read(box, style):
    assert price(config_for(shop(PLAIN)), shop(box, f"<style>{style}</style>")).value == 15


@pytest.mark.parametrize(
    ("box", "problem"),
    [
        (f"<s>{PLAIN}</s> <b>£15</b>", "struck out"),
        (f"{PLAIN} <b>Now £15</b>", "lower price"),
        (f'<p class="x">{PLAIN}</p><p><span class="price">£15</span></p>', "lower price"),
        ('<span class="price">$25.40</span>', "currency"),
    ],
)
def test_a_sale_or_a_currency_that_the_rule_cannot_follow_contradicts_it(box, problem):
    reading = price(config_for(shop(PLAIN)), shop(box))
    assert (reading.value, reading.contradicts) == (None, True)
    assert problem in reading.problem


def test_a_currency_is_pinned_although_the_rule_leaves_it_out():
    by_pattern = config_for(shop(PLAIN), [{"op": "match", "pattern": r"[\d.]+"}, {"op": "number"}])
    assert price(by_pattern, shop(PLAIN.replace("£", "$"))).contradicts
    apart = '<i>£</i><span class="price">20</span>'
    assert price(config_for(shop(apart)), shop(apart)).value == 20
    assert price(config_for(shop(apart)), shop(apart.replace("£", "€"))).contradicts


def test_a_former_price_can_still_be_collected():
    sale = shop(f"<del>{PLAIN}</del> <b>£15</b>")
    assert price(config_for(sale, selector="del .price"), sale).value == 20


def test_what_a_linked_sheet_hides_is_pinned():
    sample = shop('<span class="price"><i class="k">3</i>21</span>', '<link rel="stylesheet" href="/s.css">')
    config = config_for(sample, fetch={"http://shop.example/s.css": page("li .k{display:none}")}.get)
    assert price(config, sample).value == 21


@pytest.mark.parametrize(
    ("href", "encoding", "expected"),
    [
        ("/a/%2e%2e/private", "utf-8", "http://shop.example/private"),
        ("..\\b c?d=é", "utf-8", "http://shop.example/b%20c?d=%C3%A9"),
        ("/镇?q=镇", "gbk", "http://shop.example/%E9%95%87?q=%D5%F2"),
        ("?q=é镇", "windows-1252", "http://shop.example/a/?q=%E9%26%2338215%3B"),
        ("javascript:go()", "utf-8", None),
    ],
)
def test_links_lead_where_a_browser_goes(href, encoding, expected):
    assert page("<html></html>", encoding).absolute(href) == expected


def test_xml_bases_nest():
    feed = page('<?xml version="1.0"?><feed xml:base="/n/"><entry xml:base="25/"><link href="9"/></entry></feed>')
    assert read(Rule(source=XPath(path="entry/link/@href")), Record(feed)).value == "http://shop.example/n/25/9"


def test_a_page_labelled_gb2312_is_read_as_gbk():
    body = '<html><meta charset="gb2312"><p>朱镕基</p>'.encode("gbk")
    assert read(Rule(source=Css(selector="p")), Record(Page(Document(URL, body)))).value == "朱镕基"


def test_untidy_data_in_scripts_is_read():
    record = Record(
        page("""<html><script type="application/ld+json">//<![CDATA[
        {"@graph": [{"@type": "https://schema.org/Article", "author": {"@id": "#a"},}, {"@id": "#a", "name": "Al,]"}]};
        //]]></script><script id="data">{"item": {"beds": 3}}</script></html>""")
    )
    assert read(Rule(source=LinkedData(type="Article", path="author.name")), record).value == "Al,]"
    assert read(Rule(source=JsonPath(script="#data", path="item.beds")), record).value == 3
