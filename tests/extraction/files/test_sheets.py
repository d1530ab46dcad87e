import csv
import io
import zipfile
from datetime import date

import openpyxl
import pytest
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st

from gleanwell.extraction.files.formats import sniff
from gleanwell.extraction.files.limits import WORKBOOK_BYTES
from gleanwell.extraction.files.reader import read_file
from gleanwell.schemas.errors import Unreadable

PAYMENTS = [
    ["Supplier", "Date", "Amount"],
    ["Müller, Ltd", "25.11.2025", "1.034,50"],
    ["Café Elm", "02.10.2025", "7,25"],
]


def delimited(rows, separator=",", encoding="utf-8"):
    out = io.StringIO()
    csv.writer(out, delimiter=separator).writerows(rows)
    return out.getvalue().encode(encoding)


def workbook(rows, merges=()):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for merge in merges:
        book.active.merge_cells(merge)
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def tables(body):
    return [[table.headers, *(row.cells for row in table.rows)] for table in read_file(body).tables]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_any_separator_and_encoding_gives_the_same_rows(separator, encoding):
    rows = [["Payments, by supplier"], ["Exported:", "3 May 2026"], [], *PAYMENTS, [], ["Source: the ledger"]]
    assert tables(delimited(rows, separator, encoding)) == [PAYMENTS]


def test_chinese_in_a_legacy_encoding_is_read():
    rows = [["单位名称", "金额"], ["第一中学", "12"], ["市人民医院", "30"]]
    assert tables(delimited(rows, encoding="gbk")) == [rows]


@pytest.mark.parametrize(
    "body",
    [b"<table><tr><td>a,b</td></tr></table>", b'[{"a": 1, "b": 2}]', b"<?xml version='1.0'?><a/>", b"Hello.\n", b""],
)
def test_markup_json_and_prose_are_not_files(body):
    assert sniff(body) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [("name,amount\nElm,12\nOak, Ltd,7\nAsh,3\n", "Row 3 .* unquoted"), ('name,amount\nElm,12\n"Oak,7\n', "quote")],
)
def test_a_csv_file_with_shifted_cells_is_refused(text, message):
    with pytest.raises(Unreadable, match=message):
        read_file(text.encode())


@pytest.mark.parametrize("merges", [[], ["A3:A4", "B3:C3", "D3:E3", "A1:E1"]])
def test_stacked_headers_are_joined_with_or_without_merges(merges):
    rows = [["People"], [], ["District", "Urban", None, "Rural"], [None, 2024, 2025, 2024, 2025]]
    rows += [["Alder", 1, 20, 3, 4.5], ["Birch", 5, 6, 70, 8]]
    (table,) = read_file(workbook(rows, merges)).tables
    assert table.headers == ["District", "Urban 2024", "Urban 2025", "Rural 2024", "Rural 2025"]
    assert ([row.cells for row in table.rows], table.title) == (rows[4:], "People")


def test_group_headings_become_a_column_and_totals_are_flagged():
    rows = [
        ["School", "Opened", "Pupils"],
        ["North"],
        ["Elm", date(1990, 9, 1), 10],
        ["Total Learning", date(2001, 1, 8), 25],
    ]
    rows += [["North total", None, 35], ["South"], ["Oak", date(1975, 9, 1), 7], ["Total", None, 42], ["* Estimated"]]
    (table,) = read_file(workbook(rows)).tables
    assert [row.cells for row in table.rows if not row.total] == [
        ["Elm", "1990-09-01", 10, "North"],
        ["Total Learning", "2001-01-08", 25, "North"],
        ["Oak", "1975-09-01", 7, "South"],
    ]


def test_tables_below_one_another_are_told_apart():
    first, second = (
        [["Ward", "Homes"], ["North", 12], ["South", 40]],
        [["Park", "Trees", "Ponds"], ["Elm", 9, 1], ["Oak", 4, 0]],
    )
    assert tables(workbook([*first, [], ["Parks"], *second])) == [first, second]


def test_a_file_without_a_header_keeps_its_first_row():
    assert tables(b"Elm,12\nOak,7\nAsh,30\n") == [[["#1", "#2"], ["Elm", "12"], ["Oak", "7"], ["Ash", "30"]]]


def test_an_old_workbook_is_read_with_its_merged_cells():
    book = xlwt.Workbook()
    sheet = book.add_sheet("Rolls")
    for column, name in enumerate(["Area", "School", "Pupils"]):
        sheet.write(0, column, name)
    sheet.write_merge(1, 2, 0, 0, "Coast")
    for row, (school, pupils) in enumerate([("Elm", 10), ("Oak", 7)], 1):
        sheet.write(row, 1, school)
        sheet.write(row, 2, pupils)
    out = io.BytesIO()
    book.save(out)
    assert tables(out.getvalue()) == [[["Area", "School", "Pupils"], ["Coast", "Elm", 10], ["Coast", "Oak", 7]]]


def test_a_formula_without_a_result_is_doubted_unless_it_is_a_total():
    rows = [["Ward", "Homes"], ["North", 12], ["South", 40]]
    assert not read_file(workbook([*rows, ["Total", "=SUM(B2:B3)"]])).tables[0].doubt
    assert "row 4" in read_file(workbook([*rows, ["East", "=B2*2"]])).tables[0].doubt


def test_a_workbook_that_unpacks_past_the_limit_is_refused():
    out = io.BytesIO()
    with (
        zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/workbook.xml", "w") as part,
    ):
        for _ in range(WORKBOOK_BYTES // 2**20 + 1):
            part.write(bytes(2**20))
    with pytest.raises(Unreadable, match="unpacks"):
        read_file(out.getvalue())


def test_a_cell_in_the_far_corner_is_refused_before_the_sheet_is_allocated():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    out = io.BytesIO()
    book.save(out)
    with pytest.raises(Unreadable, match="cells"):
        read_file(out.getvalue())


def test_a_workbook_that_is_cut_short_is_refused():
    with pytest.raises(Unreadable):
        read_file(workbook(PAYMENTS)[:-200])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(
    st.lists(st.tuples(st.text('abé中,;"\n |', max_size=8), st.integers(100, 999)), min_size=2, max_size=8),
    st.sampled_from(",;\t|"),
)
def test_what_a_csv_writer_wrote_is_read_back(records, separator):
    rows = [
        ["name", "code", "count"],
        *([f"x{name}y", f"c{at}", str(count)] for at, (name, count) in enumerate(records)),
    ]
    assert tables(delimited(rows, separator)) == [rows]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text('a1,;"\n\r -:', max_size=60))
def test_any_text_is_read_or_refused(text):
    try:
        content = read_file(text.encode())
    except Unreadable:
        return
    assert all(len(row.cells) == len(set(table.headers)) for table in content.tables for row in table.rows)


SHOWN = [
    (2101, "00000", "02101"),
    (0.125, "0.0%", "12.5%"),
    (0.07, "0%", "7%"),
    (12.5, '0.0"%"', 12.5),
    (26.5 / 24, "[h]:mm", "26:30"),
    (90.5 / 1440, "[mm]:ss", "90:30"),
    (12345678, "000\\-00\\-0000", "012-34-5678"),
    (2025550123, "[<=9999999]###\\-####;\\(###\\)\\ ###\\-####", "(202) 555-0123"),
    (1234000, "#,##0,", 1234),
    (1234000, '0.0,,"M"', 1234000),
    (3.14159, "#,##0.00", 3.14159),
]


@pytest.mark.parametrize("kind", ["xlsx", "xls"])
def test_a_cell_is_read_as_its_format_shows_it(kind):
    new, old, out = openpyxl.Workbook(), xlwt.Workbook(), io.BytesIO()
    sheet = old.add_sheet("Sheet")
    for row, (value, code, _) in enumerate([("Value", "General", None), *SHOWN]):
        new.active.append(["Name" + "x" * row, value])
        new.active.cell(row + 1, 2).number_format = code
        sheet.write(row, 0, "Name" + "x" * row)
        sheet.write(row, 1, value, xlwt.easyxf(num_format_str=code))
    (new if kind == "xlsx" else old).save(out)
    assert [row[1] for row in tables(out.getvalue())[0][1:]] == [shown for *_, shown in SHOWN]


@pytest.mark.parametrize("last", ["pine", '24" deep', '24"', '"a, b"'])
def test_a_stray_quote_loses_no_line(last):
    text = f'name,stock,note\nElm,1,pine\nOak,2,"wide\nAsh,3,pine\nFir,4,{last}\nYew,5,"two\nlines"\nBox,6,pi\0ne\n'
    (table,) = tables(text.encode())
    assert [row[1] for row in table[1:]] == list("123456")
    assert [table[n][2] for n in (2, 5, 6)] == ['"wide', "two\nlines", "pine"]


def test_a_binary_workbook_is_refused_since_its_formats_are_not_read():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("xl/workbook.bin", b"\x83\x01\x00")
    with pytest.raises(Unreadable, match="xlsb"):
        read_file(out.getvalue())
