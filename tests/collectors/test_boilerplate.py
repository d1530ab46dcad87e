from datetime import date

import pytest

from gleanwell.collectors.boilerplate import DetailReader
from gleanwell.collectors.harvest import Setting, harvest
from gleanwell.extraction import page as page_module
from gleanwell.schemas.config import DetailStage
from gleanwell.schemas.documents import Document, Request

MENU = "".join(f'<li><a href="/topic/{name}">All about {name * 5}</a></li>' for name in "abcdefghijklmnopqrstuvwxyz")
SETTING = Setting(date(2025, 1, 1), long_texts=["text"])


def css(selector, **more):
    return {"source": {"op": "css", "selector": selector}, **more}


def page(number, menu="", main=None):
    main = f"<h1>Item {number}</h1><p>Text {number}</p>" if main is None else main
    return f"<!doctype html><body><div><nav><ul>{MENU}</ul>{menu}</nav><main>{main}</main></div></body>"


def read_both_ways(fields, pages):
    stage = DetailStage.model_validate({"fields": fields, "continued": True})
    reader, rows = DetailReader(stage, SETTING), []
    for number, text in enumerate(pages, 10):
        document = Document(f"http://shop.test/item/{number}", text.encode())
        crop = reader.harvest(Request(document.url), document)
        assert crop == harvest(stage, Request(document.url), document, SETTING)
        rows.append(crop)
    return rows


def test_a_repeated_menu_is_not_parsed(monkeypatch):
    reader = DetailReader(DetailStage.model_validate({"fields": {"name": css("h1")}}), Setting(date(2025, 1, 1)))
    parsed, parse = [], page_module.parse_html
    monkeypatch.setattr(page_module, "parse_html", lambda text: parsed.append(text) or parse(text))
    for number in range(4):
        parsed.clear()
        crop = reader.harvest(Request("http://shop.test/"), Document("http://shop.test/", page(number).encode()))
    assert crop.rows[0].values == {"name": "Item 3"}
    assert len(parsed) == 1 and "All about" not in parsed[0]


@pytest.mark.parametrize(
    ("rule", "menu"),
    [
        (css("b"), "<b>In the menu</b>"),
        (css("div"), ""),
        (css("nav + main h1"), ""),
        (css("h2", otherwise=css("h1")), "<h2>Menu</h2>"),
        ({"source": {"op": "exists", "selector": ".sale"}}, '<i class="sale">Sale</i>'),
        ({"source": {"op": "label", "label": "Shop"}}, "<dl><dt>Shop</dt><dd>Ashby</dd></dl>"),
        (css("p"), '<a href="?page=2">Next</a>'),
        (css("h1"), "<style>h1 span {display: none}</style>"),
    ],
)
def test_a_menu_that_bears_on_a_value_is_read(rule, menu):
    later = page(3, menu, "<h1>Item <span>hidden</span></h1><p>Text</p><b>Own</b>")
    crops = read_both_ways({"text": rule}, [page(0, menu), page(1, menu), page(2, menu), later])
    assert all(crop.rows[0].values["text"] for crop in crops)


def test_later_pages_of_another_build_are_read_whole():
    inside = f"<!doctype html><main><nav><ul>{MENU}</ul></nav><h1>Item</h1></main>"
    wall = page(4, main="<h1>Log in</h1><input type=password>")
    fields = {"text": css("main"), "more": css("p, h1")}
    crops = read_both_ways(fields, [page(0), page(1), inside, page(3, "<p>New in the menu</p>")])
    assert "All about" in crops[2].rows[0].values["text"]
    assert crops[3].rows[0].values["more"] == "New in the menu"
    assert read_both_ways({"text": css("p")}, [page(0), page(1), wall])[2].wall == "a login form"
