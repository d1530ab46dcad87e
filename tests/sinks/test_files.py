import csv
import io
import json
import sys
from datetime import date, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import openpyxl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from gleanwell.schemas.documents import Document
from gleanwell.schemas.errors import UsageError
from gleanwell.sinks import files, formats
from gleanwell.sinks.folder import file_name
from gleanwell.sinks.frames import data_frame
from gleanwell.sinks.shipment import SinkError
from gleanwell.sinks.targets import describe, parse_target
from tests.shop import add_task, css, own_values, published
from tests.terminal import started

AT = datetime(2024, 2, 29, 8, 30, tzinfo=ZoneInfo("Asia/Shanghai"))
FORMULAS = ["=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "＝1"]


def written(rows, format):
    formats.WRITERS[format](rows, file := io.BytesIO())
    file.seek(0)
    return file


def csv_lines(file):
    return list(csv.reader(io.TextIOWrapper(file, "utf-8-sig", newline="")))


@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("\u2028\x85\n")), max_size=3))
def test_json_keeps_any_text_and_jsonl_has_one_line_a_row(shipment, texts):
    rows = shipment([{"x": text} for text in texts], x="text")
    lines = written(rows, "jsonl").read().decode().splitlines()
    assert list(map(json.loads, lines)) == json.load(written(rows, "json")) == list(rows.rows())


def test_csv_has_the_mark_that_excel_needs_for_chinese(each_type):
    assert written(each_type, "csv").read(3) == b"\xef\xbb\xbf"
    header, full, empty = csv_lines(written(each_type, "csv"))
    assert header[:2] == ["id", "名称"] and empty == [""] * 8 + ["1"]
    assert full[1:5] + full[6:8] == [
        '台灯, "大"\n第二行',
        str(2**53 + 1),
        "-1.5",
        "2024-02-29",
        '["a", "b, c"]',
        "true",
    ]


def test_excel_keeps_types(each_type):
    _, full, empty = openpyxl.load_workbook(written(each_type, "xlsx")).active.values
    day, at = datetime(2024, 2, 29), AT.replace(tzinfo=None)
    assert full == ("007", '台灯, "大"\n第二行', str(2**53 + 1), -1.5, day, at, "a\nb, c", True, "0")
    assert set(empty[:-1]) == {None}


def test_parquet_keeps_types(each_type):
    full, empty = parquet.read_table(written(each_type, "parquet")).to_pylist()
    assert full == next(each_type.rows()) | {"day": date(2024, 2, 29), "at": AT}
    assert set(empty.values()) == {None, "1"}


def test_a_data_frame_keeps_types_beside_missing_values(each_type):
    frame = data_frame(each_type)
    assert frame.iloc[0].to_dict() == next(each_type.rows()) | {"day": datetime(2024, 2, 29), "at": AT}
    assert frame.iloc[1].isna().sum() == 8


def test_a_scraped_value_never_becomes_a_formula(shipment):
    rows = shipment([{"=x": text} for text in FORMULAS], **{"=x": "text"})
    assert [line[0] for line in csv_lines(written(rows, "csv"))] == [f"'{text}" for text in ["=x", *FORMULAS]]
    cells = [row[0] for row in openpyxl.load_workbook(written(rows, "xlsx")).active]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s") for text in ["=x", *FORMULAS]]


def test_excel_keeps_characters_that_xml_forbids(shipment):
    text = "bell\x07 _x0041_"
    book = CalamineWorkbook.from_filelike(written(shipment([{"x": text}], x="text"), "xlsx"))
    assert book.get_sheet_by_index(0).to_python()[1][0] == text


@pytest.mark.parametrize(("texts", "said"), [(["a" * 32_768], "32,768 characters"), (["a"] * 3, "only 3 rows")])
def test_what_does_not_fit_excel_is_an_error_and_the_old_file_stays(shipment, tmp_path, monkeypatch, texts, said):
    monkeypatch.setattr(formats, "EXCEL_ROWS", 3)
    (old := tmp_path / "rows.xlsx").write_text("old")
    with pytest.raises(SinkError, match=said):
        files.send(parse_target(str(old), table="t"), shipment([{"x": text} for text in texts], x="text"))
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


@pytest.mark.parametrize(
    ("out", "status", "said"),
    [
        ("rows.txt", 2, "format of `rows.txt` is unknown"),
        ("home/gleanwell.db/rows.csv", 2, "cannot be written"),
        ("postgresql://me:hunter2@127.0.0.1/db", 2, "must not hold a password"),
        ("rows.parquet", 1, "pip install 'pyarrow'"),
    ],
)
def test_a_bad_output_is_named_before_the_site_is_visited(site, shop, store, gleanwell, monkeypatch, out, status, said):
    shop.task(store)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    error = gleanwell("run", "shop", "--out", out, status=status).err
    assert said in error and "hunter2" not in error and site.asked == []


@given(
    st.sampled_from(["", "s3://", "kafka://", "http://", "sqlite://", "postgresql://", "files:", "~"]),
    st.text("a.:/[#@~?\0"),
)
def test_any_target_is_a_sink_or_a_usage_error(start, rest):
    try:
        assert describe(parse_target(start + rest, table="t", format="csv"))
    except UsageError as error:
        assert error.advice


def test_a_pipe_that_closes_early_is_no_crash(shop, store):
    shop.items[1]["title"] = shop.items[2]["title"] = "long " * 100_000
    published(store, shop.task(store))
    with started("export", "shop") as process:
        assert json.loads(process.stdout.readline())["title"] == "Lamp no. 12"
        process.stdout.close()
        assert process.stderr.read() == ""


def test_a_file_sink_with_the_run_in_its_name_gets_a_file_for_each(shop, store, gleanwell):
    shop.task(store)
    gleanwell("sink", "add", "shop", "out/{run}.json", "--rows", "changes")
    gleanwell("run", "shop")
    shop.items[1]["price"] = 2.5
    gleanwell("run", "shop")
    assert [own_values(json.loads(Path(f"out/{run}.json").read_text()))[-1]["price"] for run in (1, 2)] == [7.5, 2.5]


def test_linked_files_are_saved_and_namesakes_kept_apart(site, store, gleanwell):
    sheets = {f"/{year}/prices.csv": f"item,cost\nlamp {year},1\nshade {year},2\n" for year in (2023, 2024)}
    site.routes = sheets | {"/": "".join(f'<li><a href="{path}">Prices</a>' for path in sheets)}
    listing = {"type": "list", "urls": [site.base + "/"], "records": {"op": "css", "selector": "li"}, "follow": "link"}
    table = {
        "type": "file",
        "records": {"op": "file_table"},
        "fields": {"item": {"source": {"op": "cell", "header": "item"}}},
    }
    stages = [listing | {"fields": {"link": css("a", "url", attribute="href")}}, table]
    access = {"hosts": [site.host], "rate": 500}
    add_task(
        store, {"stages": stages, "columns": [{"name": "item", "kind": "text"}], "key": ["item"], "access": access}
    )
    gleanwell("run", "shop", "--out", "files:saved")
    index = map(json.loads, Path("saved/index.jsonl").read_text().splitlines())
    assert {each["_url"].removeprefix(site.base): Path("saved", each["file"]).read_text() for each in index} == sheets


@given(st.text() | st.sampled_from(["../../x", "/etc/x", "."]))
@example("\U00020000" * 300)
def test_a_site_cannot_choose_where_its_file_is_saved(given_name):
    name = file_name(
        Document("http://a/b", b"", headers={"content-disposition": f'attachment; filename="{given_name}"'})
    )
    assert Path(name).name == name and name[0] != "." and len(name.encode()) <= 255


@pytest.mark.slow
def test_a_file_goes_to_s3(shop, store, bucket, gleanwell, monkeypatch):
    import boto3

    shop.task(store)
    gleanwell("run", "shop", "--out", f"{bucket}/daily/rows.json")
    saved = boto3.session.Session().client("s3").get_object(Bucket=bucket.removeprefix("s3://"), Key="daily/rows.json")
    assert own_values(json.load(saved["Body"])) == shop.rows
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    assert "cannot be used" in gleanwell("export", "shop", "--out", f"{bucket}/rows.json", status=1).err


@pytest.mark.parametrize("target", ["rows.txt", "rows"])
def test_an_unknown_format_is_found_out_before_the_site_is_visited(site, shop, gleanwell, target):
    said = gleanwell("collect", f"Collect the title of every item at {site.base}/list", "--out", target, status=2).err
    assert "is unknown" in said and not site.asked


@pytest.mark.parametrize(
    "arguments", [("sqlite:///a.db", "--format", "csv"), ("a.csv", "--secret", "KEY"), ("files:a", "--rows", "all")]
)
def test_an_option_that_a_sink_has_no_use_for_is_wrong_usage(shop, store, gleanwell, arguments):
    shop.task(store)
    assert f"{arguments[1]} {arguments[2]} does not apply" in gleanwell("sink", "add", "shop", *arguments, status=2).err
    assert store.tasks.named("shop").options.sinks == ()
