"""Dates, numbers, labels and tables as sites write them."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gleanwell.extraction.dates import possible_orders, read_date
from gleanwell.extraction.html_tables import read_table
from gleanwell.extraction.labels import beside
from gleanwell.extraction.numbers import read_number
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import parse_html
from gleanwell.extraction.text import text_of
from gleanwell.schemas.documents import Document
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.rules import ToDate, ToNumber

NOW = datetime(2025, 3, 10, 9, tzinfo=UTC)
FORMATS = {
    "%Y-%m-%d": None,
    "%d %B %Y": None,
    "%b. %d, %Y": None,
    "%Y年%m月%d日": None,
    "%d/%m/%Y": "dmy",
    "%m.%d.%Y": "mdy",
}


@given(
    st.dates(date(1700, 1, 1), date(2199, 1, 1)),
    st.sampled_from(list(FORMATS)),
    st.sampled_from(["{}", "Posted {} by Al"]),
)
def test_a_written_date_is_read_back(day, form, around):
    assert read_date(around.format(day.strftime(form)), ToDate(order=FORMATS[form]), NOW) == str(day)


@pytest.mark.parametrize(
    ("text", "step", "expected"),
    [
        ("二〇二四年十二月三十一日", {}, "2024-12-31"),
        ("3–5 March 2026", {}, "2026-03-03"),
        ("March 3-5, 2026", {"last": True}, "2026-03-05"),
        ("Dec 30 – Jan 2, 2026", {}, "2025-12-30"),
        ("2025年12月30日至1月2日", {"last": True}, "2026-01-02"),
        ("Room 4 - 12 May 2026", {}, "2026-05-12"),
        ("3 days ago", {}, "2025-03-07"),
        ("昨天 10:00", {}, "2025-03-09"),
        ("1741597200000", {"count": "epoch_milliseconds"}, "2025-03-10"),
        ("45726", {"count": "excel_serial"}, "2025-03-10"),
        ("5 May 2024, 3:05 pm", {"time": True}, "2024-05-05T15:05:00"),
    ],
)
def test_dates(text, step, expected):
    assert read_date(text, ToDate(**step), NOW) == expected


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(ValueError, match="unknown order"):
        read_date("01/02/2024", ToDate(), NOW)
    assert possible_orders(["01/02/2024", "03/04/2024"], NOW) == ["dmy", "mdy"]
    assert possible_orders(["01/02/2024", "13/04/2024"], NOW) == ["dmy"]


@given(st.decimals(Decimal(-(10**9)), Decimal(10**9), places=2))
def test_written_money_is_read_back(amount):
    english = f"{amount:,}"
    assert read_number(english.replace("-", "-£") if amount < 0 else f"£{english}", ToNumber()) == float(amount)
    assert read_number(english.translate(str.maketrans(",.", ".,")) + " €", ToNumber(decimal=",")) == float(amount)


@pytest.mark.parametrize(
    ("text", "unit", "expected"),
    [
        ("1.5万元", None, 15000),
        ("2亿", "万", 20000),
        ("(300)", None, -300),
        ("1 h 30 min", "minutes", 90),
        ("PT2H", "minutes", 120),
    ],
)
def test_numbers(text, unit, expected):
    assert read_number(text, ToNumber(unit=unit)) == expected


@given(st.text("0123456789 ./-:,年月日eE万Tagomrch", max_size=24))
def test_any_text_is_read_or_named_as_unreadable(text):
    for read, kind in (
        (lambda: read_date(text, ToDate(order="dmy", time=True), NOW), str),
        (lambda: read_number(text, ToNumber()), int | float),
    ):
        try:
            assert isinstance(read(), kind)
        except ValueError as error:
            assert str(error)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<dl><dt>Source</dt><dd>Mail</dd></dl>", ["Mail"]),
        ("<table><tr><th>Source</th><td>Mail</td></tr></table>", ["Mail"]),
        ("<p><b>Source:</b> Mail<br><b>Editor:</b> Al</p>", ["Mail"]),
        ("<p>Source: Mail Reading time: 3 minutes</p>", ["Mail"]),
        ("<p>〈Source：Mail〉</p>", ["Mail"]),
        ("<p>Source: <a href=/m>Mail</a> <a class=flag href=/r>Report</a></p>", ["Mail"]),
        ("<div><p>Source:</p><p>Editor: Al</p></div>", []),
    ],
)
def test_the_value_beside_a_label(markup, expected):
    assert beside(parse_html(markup), "Source").lines == expected


def test_spans_are_spread_and_stacked_headers_joined():
    markup = """<table><tr><th rowspan=2>Ward<th colspan=2>Pupils<tr><th>Boys<th>Girls
        <tr><td rowspan=2>North<td>1<td>2<tr><td colspan=2>3<tr><td>Total<td>4<td>5</table>"""
    table = read_table(next(parse_html(markup).iter("table")))
    assert table.headers == ["Ward", "Pupils Boys", "Pupils Girls"]
    assert [([text_of(cell) for cell in row.cells.values()], row.total) for row in table.rows] == [
        (["North", "1", "2"], False),
        (["North", "3", "3"], False),
        (["Total", "4", "5"], True),
    ]


@given(
    st.lists(
        st.sampled_from(
            ["<tr>", "<td>", "<th>", "<td rowspan=3>", "<td colspan=0>", "<td colspan=2>", "x", "7", "<table>"]
        )
    )
)
def test_any_table_has_unique_headers_that_its_rows_use(parts):
    table = read_table(next(parse_html("<table>" + "".join(parts)).iter("table")))
    assert len(set(table.headers)) == len(table.headers)
    assert all(set(row.cells) - {"#group"} <= set(table.headers) for row in table.rows)


def test_xml_entities_are_never_resolved(tmp_path):
    (secret := tmp_path / "secret").write_text("hidden")
    body = f'<?xml version="1.0"?><!DOCTYPE r [<!ENTITY e SYSTEM "{secret.as_uri()}">]><r><a>&e;shown</a></r>'
    try:
        said = "".join(Page(Document("http://example.org/", body.encode())).xml.itertext())
    except Unreadable as refusal:
        said = refusal.cause
    assert said and "hidden" not in said
