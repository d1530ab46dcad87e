import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from gleanwell.extraction.files.reader import read_file
from gleanwell.schemas.errors import Unreadable

CSV = "Lot,Value\nDoors,12\nRoof,30\n"


def word_document():
    document, file = docx.Document(), io.BytesIO()
    line = document.add_paragraph("Bid security: ")
    line._p.append(parse_xml(f"<w:del {nsdecls('w')}><w:r><w:delText>£1</w:delText></w:r></w:del>"))
    line._p.append(parse_xml(f"<w:ins {nsdecls('w')}><w:r><w:t>£2,500</w:t></w:r></w:ins>"))
    line.add_run(" (draft)").font.hidden = True
    document.add_paragraph("Lots")
    rows = [("Site", "Lot", "Value"), ("Depot", "Doors", "12"), ("", "Roof", "30"), ("Hall", "Floor", "7")]
    table = document.add_table(len(rows), 3)
    table.cell(1, 0).merge(table.cell(2, 0))
    for row, texts in enumerate(rows):
        for column, text in enumerate(texts):
            if text:
                table.cell(row, column).text = text
    document.save(file)
    return file.getvalue()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_a_word_document_is_read_as_it_is_shown():
    content = read_file(word_document())
    (table,) = content.tables
    assert content.labels["Bid security"] == "£2,500"
    assert (table.name, table.headers) == ("Lots", ["Site", "Lot", "Value"])
    assert [row.cells[:2] for row in table.rows] == [["Depot", "Doors"], ["Depot", "Roof"], ["Hall", "Floor"]]


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_a_zip_file_has_the_tables_and_labels_of_the_files_in_it(compression):
    files = {
        "2024/lots.csv": CSV,
        "__MACOSX/._lots.csv": b"\0\5",
        "logo.png": b"\x89PNG",
        "Notice.DOCX": word_document(),
    }
    content = read_file(zipped(files, compression))
    assert [table.name for table in content.tables] == ["2024/lots.csv", "Notice.DOCX: Lots"]
    assert content.labels["Bid security"] == "£2,500"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (lambda: zipped({"a.csv": CSV, "b.csv": b""}), "b.csv cannot be read"),
        (lambda: zipped({"a.csv": zipped({"b.csv": CSV})}), "a zip file itself"),
        (lambda: zipped({"logo.png": b"\x89PNG"}), "holds no PDF"),
        (lambda: zipped({"a.csv": CSV})[:-30], "cannot be unpacked"),
        (lambda: zipped({"a.csv": bytes(2**21)}), "limit of 1 MB"),
    ],
)
def test_a_zip_file_that_cannot_be_read_whole_says_why(body, cause, monkeypatch):
    monkeypatch.setattr("gleanwell.extraction.files.zipped.ZIP_BYTES", 2**20)
    with pytest.raises(Unreadable, match=cause):
        read_file(body())
