"""Reads a file of any format into its tables, text, labelled values and metadata."""

from dataclasses import replace
from functools import lru_cache

from gleanwell.decoding import decode
from gleanwell.extraction.files.formats import is_binary, sniff
from gleanwell.extraction.files.grid import Grid
from gleanwell.extraction.files.labels import labelled_values
from gleanwell.extraction.files.shaping import shape
from gleanwell.extraction.tables import FileContent, Table
from gleanwell.schemas.errors import Unreadable

# Authoring, the sample, the full run and the gate each read the same few files.
_CACHED_FILES = 8
# A sheet's labelled values stand near its top, and its text is a preview: the rows are in the tables.
_PREVIEW_ROWS = 200


def read_file(body: bytes, encoding: str | None = None, url: str | None = None) -> FileContent:
    """The result is shared between callers, who must not change it. Raises `Unreadable`."""
    if not body.strip():
        raise Unreadable("The file is empty.", "Try again later, or tell its publisher.")
    kind = sniff(body)
    if kind is None and (
        is_binary(decode(body[:1024], "windows-1252").text) or body.lstrip()[:1] in (b"<", b"{", b"[")
    ):
        raise Unreadable(
            "The document is markup or binary data, and not a PDF, a workbook, or a Word, CSV or zip file.",
            "Check where its link leads. Text in UTF-16 needs a byte order mark.",
        )
    return _read(body, kind or "csv", encoding, url) if kind in ("csv", "zip", None) else _read(body, kind, None, None)


@lru_cache(maxsize=_CACHED_FILES)
def _read(body: bytes, kind: str, encoding: str | None, url: str | None) -> FileContent:
    if kind == "pdf":
        from gleanwell.extraction.files.pdf.document import read_pdf

        return read_pdf(body)
    if kind == "docx":
        from gleanwell.extraction.files.word import read_word

        return read_word(body)
    if kind == "zip":
        from gleanwell.extraction.files.zipped import read_zip

        return read_zip(body, lambda member: _read_member(member, encoding, url))
    if kind == "csv":
        from gleanwell.extraction.files.delimited import read_delimited

        return _from_sheets(kind, [read_delimited(decode(body, encoding, url=url).text)])
    from gleanwell.extraction.files.workbooks import UNCALCULATED, read_workbook

    content = _from_sheets(kind, read_workbook(body))
    return replace(content, tables=[_doubting(table, UNCALCULATED) for table in content.tables])


def _read_member(body: bytes, encoding: str | None, url: str | None) -> FileContent:
    if sniff(body) == "zip":
        raise Unreadable("It is a zip file itself.", "Ask for the files that it holds.")
    return read_file(body, encoding, url)


def _from_sheets(kind: str, grids: list[Grid]) -> FileContent:
    lines = [[str(cell) for _, cell in row.own()] for grid in grids for row in grid.rows[:_PREVIEW_ROWS]]
    text = "\n".join(" ".join(line) for line in lines if line)
    return FileContent(kind, [table for grid in grids for table in shape(grid)], text, labelled_values(lines))


def _doubting(table: Table, uncalculated: str) -> Table:
    place = next((row.place for row in table.rows if not row.total and uncalculated in row.cells), None)
    return replace(table, doubt=f"{place} has a formula that was saved without its result") if place else table
