"""Hostile documents, read by the real command with the real limits, under a cap on memory and on CPU time."""

import io
import resource
import zipfile
import zlib

import pytest

from tests.shop import add_task
from tests.sites import Reply, Site, redirect
from tests.terminal import ended, started

CAPS = {resource.RLIMIT_DATA: 2**30, resource.RLIMIT_CPU: 20}
MEGABYTE = bytes(2**20)


def gzip_bomb():
    """Four gigabytes in four megabytes. After a full flush, each further megabyte compresses to the same bytes."""
    packer = zlib.compressobj(wbits=31)
    first, again = (packer.compress(MEGABYTE) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return Reply(first + again * 4096, headers={"Content-Encoding": "gzip"})


def workbook_bomb():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("[Content_Types].xml", "<Types/>")
        book.writestr("xl/workbook.xml", "<workbook/>")
        with book.open("xl/worksheets/sheet1.xml", "w") as sheet:
            for _ in range(600):
                sheet.write(MEGABYTE)
    return file.getvalue()


def long_pdf():
    from reportlab.pdfgen.canvas import Canvas

    canvas = Canvas(file := io.BytesIO())
    for _ in range(2001):
        canvas.showPage()
    canvas.save()
    return file.getvalue()


TEXT = {"source": {"op": "css", "selector": "p"}}
RUNAWAY = TEXT | {"steps": [{"op": "match", "pattern": r"^(a|aa)+\1$"}]}
CELL = {"type": "file", "records": {"op": "file_table"}, "fields": {"x": {"source": {"op": "cell", "header": "x"}}}}
JSON = {"type": "api", "records": {"op": "json", "path": "@"}, "fields": {"x": {"source": {"op": "json", "path": "x"}}}}
XML = {
    "type": "api",
    "records": {"op": "xml", "path": "//i"},
    "fields": {"x": {"source": {"op": "xpath", "path": "."}}},
}
HTML = {"type": "detail", "fields": {"x": TEXT}}
CASES = {
    "declared size": (HTML, lambda: Reply("x", headers={"Content-Length": 2**40}), "larger than the limit of 100 MB"),
    "gzip": (HTML, gzip_bomb, "larger than the limit of 100 MB"),
    "redirects": (HTML, lambda: redirect("/"), "redirects more than 20 times"),
    "html depth": (HTML, lambda: "<div>" * 100_000 + "<p>x", "nests its elements"),
    "json depth": (JSON, lambda: "[" * 100_000 + "]" * 100_000, "nested too deeply"),
    "xml depth": (XML, lambda: "<i>" * 100_000 + "</i>" * 100_000, "depth"),
    "regex": (HTML | {"fields": {"x": RUNAWAY}}, lambda: f"<p>{'a' * 200}!</p>", "took more than 1 s"),
    "workbook": (CELL, workbook_bomb, "512 MB"),
    "pdf": (CELL, long_pdf, "2,000"),
}


def task(store, site, stage):
    config = {"stages": [stage | {"urls": [site.base + "/"]}], "columns": [{"name": "x", "kind": "text"}], "key": ["x"]}
    add_task(store, config | {"access": {"hosts": [site.host], "rate": 100}})


@pytest.mark.parametrize("case", CASES)
def test_past_a_limit_comes_a_refusal_that_names_it(site, store, case):
    stage, make, named = CASES[case]
    site.routes["/"] = make()
    task(store, site, stage)
    with started("run", "shop", "--out", "-", caps=CAPS) as process:
        said = ended(process, 3)
    assert named in said.err and said.out == ""


def test_xml_entities_are_never_resolved(site, store, tmp_path):
    (tmp_path / "private.txt").write_text("private words")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    with Site({"*": "private words"}) as inside:
        outside = f'<!ENTITY f SYSTEM "file://{tmp_path}/private.txt"><!ENTITY h SYSTEM "{inside.base}/">'
        site.routes["/"] = (
            f'<!DOCTYPE r SYSTEM "{inside.base}/d" [<!ENTITY e0 "ha">{laughs}{outside}]><r><i>&e10; &f; &h;</i></r>'
        )
        task(store, site, XML)
        with started("run", "shop", caps=CAPS) as process:
            process.wait()
        assert inside.asked == []
    assert [row["x"] for row in store.rows.values(1)] == ["&e10; &f; &h;"]
