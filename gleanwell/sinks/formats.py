"""Writes rows in each file format."""

import csv
import io
import json
import re
from collections.abc import Callable
from datetime import date, datetime
from itertools import islice
from typing import IO, Any

from gleanwell.schemas.base import Value
from gleanwell.schemas.sinks import Format
from gleanwell.sinks.shipment import Shipment, SinkError, Type, missing_extra
from gleanwell.store.encoding import dumps

EXCEL_ROWS = 1_048_576
EXCEL_CELL_CHARACTERS = 32_767
# Excel keeps fifteen digits of a number, and has no days before 1900.
EXCEL_LARGEST_EXACT = 10**15
EXCEL_FIRST_YEAR = 1900
PARQUET_GROUP_ROWS = 5000

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
# These start like a formula but can call and compute nothing: phone numbers, signed amounts, handles and bare signs.
_HARMLESS = re.compile(r"[+-] ?[$€£¥]?[\d(](?:[,;/] ?\+|[\d \xa0().,/%–-])*+(?:[\w .°€£$]|/\w)*+|@[\w.]+|[+-]+")
_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
# Many readers take these for the end of a line, although JSON allows them raw.
_LINE_SEPARATORS = ("\u2028", "\u2029", "\x85")


def _jsonl(shipment: Shipment, file: IO[bytes]) -> None:
    for row in shipment.rows():
        line = dumps(row)
        for separator in _LINE_SEPARATORS:
            if separator in line:
                line = line.replace(separator, f"\\u{ord(separator):04x}")
        file.write(line.encode() + b"\n")


def _json(shipment: Shipment, file: IO[bytes]) -> None:
    file.write(b"[")
    for index, row in enumerate(shipment.rows()):
        file.write((b",\n" if index else b"\n") + dumps(row).encode())
    file.write(b"\n]\n")


def _csv(shipment: Shipment, file: IO[bytes]) -> None:
    # Without the byte order mark, Excel reads the file in the machine's legacy charset.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text)
    writer.writerow(map(_csv_cell, shipment.columns))
    writer.writerows([_csv_cell(row.get(name)) for name in shipment.columns] for row in shipment.rows())
    text.detach()


def _csv_cell(value: Value) -> object:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value)
    return f"'{value}" if is_formula else value


def _xlsx(shipment: Shipment, file: IO[bytes]) -> None:
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("rows")
    sheet.freeze_panes = "A2"
    try:
        sheet.append([_excel_cell(sheet, name, name, 1) for name in shipment.columns])
        for number, row in enumerate(shipment.typed_rows(shipment.types()), 2):
            if number > EXCEL_ROWS:
                raise SinkError(f"An Excel sheet holds only {EXCEL_ROWS:,} rows.", "Export as CSV or Parquet.")
            sheet.append([_excel_cell(sheet, value, name, number) for name, value in row.items()])
    except SinkError:
        sheet.close()
        raise
    workbook.save(file)


def _excel_cell(sheet: Any, value: object, column: str, row: int) -> object:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, list):
        value = "\n".join(value)
    elif isinstance(value, dict):
        value = dumps(value)
    elif isinstance(value, date) and value.year < EXCEL_FIRST_YEAR:
        value = value.isoformat()
    elif isinstance(value, int) and abs(value) >= EXCEL_LARGEST_EXACT:
        value = str(value)
    if not isinstance(value, str):
        return value.replace(tzinfo=None) if isinstance(value, datetime) else value
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", value)
    if (length := len(text.encode("utf-16-le")) // 2) > EXCEL_CELL_CHARACTERS:
        cause = f"`{column}` in row {row} has {length:,} characters, and an Excel cell holds {EXCEL_CELL_CHARACTERS:,}."
        raise SinkError(cause, "Export as CSV, JSONL or Parquet.")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    return cell


def _parquet(shipment: Shipment, file: IO[bytes]) -> None:
    try:
        import pyarrow
        from pyarrow import parquet
    except ImportError:
        raise missing_extra("Parquet", "pyarrow") from None
    arrow = {
        "text": pyarrow.string(),
        "integer": pyarrow.int64(),
        "number": pyarrow.float64(),
        "date": pyarrow.date32(),
        "datetime": pyarrow.timestamp("us", shipment.timezone),
        "boolean": pyarrow.bool_(),
        "list": pyarrow.list_(pyarrow.string()),
    }
    types = _parquet_types(shipment)
    schema = pyarrow.schema([(name, arrow[wanted]) for name, wanted in types.items()])
    rows = shipment.typed_rows(types)
    with parquet.ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, PARQUET_GROUP_ROWS)):
            try:
                writer.write_table(pyarrow.Table.from_pylist(group, schema))
            except pyarrow.ArrowInvalid as error:
                raise SinkError(f"A value does not fit its Parquet column: {error}.", "Export as JSONL.") from None


def _parquet_types(shipment: Shipment) -> dict[str, Type]:
    """A number is a double whether or not this run has fractions, unless a double would round it."""
    types: dict[str, Type] = {name: "text" if each == "object" else each for name, each in shipment.types().items()}
    numbers = [name for name, each in types.items() if each in ("integer", "number") and name[0] != "_"]
    long = {
        name for row in shipment.rows() for name in numbers if isinstance(n := row.get(name), int) and abs(n) > 2**53
    }
    for name in numbers:
        types[name] = "number" if name not in long else "integer" if types[name] == "integer" else "text"
    return types


WRITERS: dict[Format, Callable[[Shipment, IO[bytes]], None]] = {
    "jsonl": _jsonl,
    "json": _json,
    "csv": _csv,
    "xlsx": _xlsx,
    "parquet": _parquet,
}
