"""Reads the visible sheets of .xlsx, .xls and .ods workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from typing import Any

from lxml import etree
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, PasswordError, SheetVisibleEnum

from gleanwell.extraction.files.cell_formats import as_shown, duration_text, number_formats
from gleanwell.extraction.files.grid import Content, Grid, GridRow
from gleanwell.extraction.files.limits import SHEET_CELLS, WORKBOOK_BYTES
from gleanwell.schemas.errors import Unreadable

UNCALCULATED = "#UNCALCULATED"
"""Stands for a formula that was saved without its result."""

_FORMULA_WITHOUT_RESULT = re.compile(rb'<c r="[A-Z]+\d+"(?![^>]*t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
_FAR_CELL = re.compile(rb'<c r="([A-Z]{2,3})\d+"[^>]*(?<!/)>')
_FILLED_ROW = re.compile(rb'<row r="(\d+)"[^>]*(?<!/)>(?:<c [^>]*/>)*<c [^>]*(?<!/)>')
_ANOTHER_COPY = "Download it by hand to see whether it opens, and ask the publisher for another copy."


def read_workbook(body: bytes) -> list[Grid]:
    try:
        uncalculated = body.startswith(b"PK") and _inspect(body)
        book = CalamineWorkbook.from_filelike(io.BytesIO(body))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [_within_limit(book.get_sheet_by_name(name)) for name in names]
        values = {sheet.name: sheet.to_python(skip_empty_area=False) if sheet.end else [] for sheet in sheets}
        _apply_formats(body, values)
        grids = [_grid(sheet, values[sheet.name]) for sheet in sheets]
    except PasswordError as error:
        raise Unreadable("The workbook is locked with a password.", "Ask the publisher for an open copy.") from error
    except (
        CalamineError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        NotImplementedError,
        etree.XMLSyntaxError,
    ) as error:
        raise Unreadable(f"The workbook is broken or locked ({error}).", _ANOTHER_COPY) from error
    if uncalculated:
        _mark_formulas(body, grids)
    return grids


def _inspect(body: bytes) -> bool:
    """Refuses a workbook that is past a limit, and tells whether it has formulas without results."""
    uncalculated = False
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if "xl/workbook.bin" in archive.namelist():
            # Without its cells' formats, 12.5% would be 0.125 and a postcode would lose its leading zero.
            raise Unreadable("The workbook is a binary .xlsb file, which is not read.", "Collect an .xlsx copy of it.")
        if sum(member.file_size for member in archive.infolist()) > WORKBOOK_BYTES:
            raise _too_large(f"unpacks to more than {WORKBOOK_BYTES // 2**20} MB")
        for member in archive.infolist():
            columns, rows = 26, 0
            for chunk in _chunks(archive, member):
                columns = max([columns, *map(_column_number, set(_FAR_CELL.findall(chunk)))])
                rows = max([rows, *map(int, _FILLED_ROW.findall(chunk)[-1:])])
                uncalculated = uncalculated or (b"</f>" in chunk and bool(_FORMULA_WITHOUT_RESULT.search(chunk)))
            if columns > 26 and columns * rows > SHEET_CELLS:
                raise _too_large(f"has a sheet of more than {SHEET_CELLS:,} cells")
    return uncalculated


def _chunks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """Reading to the end also proves the stated size, since the checksum fails on a member that understates it."""
    if member.flag_bits & 1:
        raise PasswordError
    with archive.open(member) as stream:
        while chunk := stream.read(4 * 2**20):
            yield chunk


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * int(26**power) for power, letter in enumerate(reversed(letters)))


def _too_large(how: str) -> Unreadable:
    return Unreadable(f"The workbook {how}, which is past the limit.", "Collect a smaller export of it.")


def _within_limit(sheet: CalamineSheet) -> CalamineSheet:
    if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > SHEET_CELLS:
        raise _too_large(f"has a sheet of more than {SHEET_CELLS:,} cells")
    return sheet


def _apply_formats(body: bytes, values: dict[str, list[list[Any]]]) -> None:
    from xlrd.biffh import XLRDError
    from xlrd.compdoc import CompDocError

    try:
        for (name, row, column), code in number_formats(body):
            rows = values.get(name, [])
            if row < len(rows) and column < len(rows[row]) and (shown := as_shown(rows[row][column], code)) is not None:
                rows[row][column] = shown
    except (XLRDError, CompDocError, ValueError, TypeError, LookupError) as error:
        raise Unreadable(f"The formats of the workbook's cells cannot be read ({error}).", _ANOTHER_COPY) from error


def _grid(sheet: CalamineSheet, values: list[list[Any]]) -> Grid:
    rows = [GridRow([_content(cell) for cell in row], f"row {number}") for number, row in enumerate(values, 1)]
    merges = sheet.merged_cell_ranges or []
    for (top, left), (bottom, right) in merges:
        if top < len(rows) and left < len(rows[top].cells) and rows[top].cells[left] is not None:
            _spread(rows[top : bottom + 1], left, min(right + 1, len(rows[top].cells)))
    return Grid(rows, name=sheet.name)


def _spread(rows: list[GridRow], left: int, end: int) -> None:
    for row in rows:
        row.cells[left:end] = [rows[0].cells[left]] * (end - left)
        row.from_left |= frozenset(range(left + 1, end))
        if row is not rows[0]:
            row.from_above |= frozenset(range(left, end))


def _content(cell: object) -> Content:
    if isinstance(cell, str):
        return cell.strip().replace("\xa0", " ") or None
    if isinstance(cell, float):
        # A spreadsheet shows 15 digits; the rest is the noise of binary fractions.
        return int(cell) if cell.is_integer() else float(f"{cell:.15g}")
    if isinstance(cell, datetime) and cell.time() == time():
        return cell.date().isoformat()
    if isinstance(cell, timedelta):
        return duration_text(cell)
    if isinstance(cell, date | time):
        return cell.isoformat()
    return cell if isinstance(cell, int) else str(cell)


def _mark_formulas(body: bytes, grids: list[Grid]) -> None:
    import openpyxl

    book = openpyxl.load_workbook(io.BytesIO(body), read_only=True)
    for grid in grids:
        for row, cells in zip(grid.rows, book[grid.name].iter_rows(min_row=1, min_col=1), strict=False):
            for column, cell in enumerate(cells[: len(row.cells)]):
                if cell.data_type == "f" and row.cells[column] is None:
                    row.cells[column] = UNCALCULATED
