"""A workbook's numbers as their formats show them, where that changes what they say: 02101, 12.5% and 26:30."""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import timedelta
from decimal import Decimal
from functools import lru_cache
from itertools import product
from typing import Literal

from lxml import etree

from gleanwell.extraction.files.grid import Content

Place = tuple[str, int, int]
"""A sheet's name, a row and a column, counted from 0."""

_LITERAL = re.compile(r'"([^"]*)"|\\(.)|_.|\*.|\[(?![hms]+\])[^\]]*\]', re.IGNORECASE)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_TABLE, _OFFICE = _ODS % "table", _ODS % "office"


def number_formats(body: bytes) -> Iterator[tuple[Place, str]]:
    """The format of each cell that may show something other than its number."""
    if not body.startswith(b"PK"):
        return _in_xls(body)
    with zipfile.ZipFile(io.BytesIO(body)) as archive:
        if "content.xml" in archive.namelist():
            return _in_ods(body)
        styles = archive.read("xl/styles.xml") if "xl/styles.xml" in archive.namelist() else b"<none/>"
    root = etree.fromstring(styles, etree.XMLParser(resolve_entities=False))
    own = {each.get("numFmtId"): each.get("formatCode", "") for each in root.iter("{*}numFmt")}
    codes = {"9": "0%", "10": "0.00%", "46": "[h]:mm:ss"} | own
    # Going through the cells again is slow, and most workbooks have no such format.
    matters = any(_kind(codes.get(each.get("numFmtId"), "")) for each in root.iter("{*}xf"))
    return _in_xlsx(body) if matters else iter(())


def as_shown(value: object, code: str) -> Content:
    """None where the format changes nothing that matters. A number is never rounded as its format rounds it."""
    kind = _kind(code)
    if kind == "duration" and isinstance(value, timedelta | float):
        return duration_text(value if isinstance(value, timedelta) else timedelta(days=value), _bare(code))
    if not isinstance(value, int | float) or isinstance(value, bool):
        return None
    number = Decimal(f"{value:.15g}")
    if kind == "percent":
        return f"{(number * 100).normalize():f}%"
    if kind == "scaled":
        return float(number / 1000 ** (len(_bare(code)) - len(_bare(code).rstrip(","))))
    return _filled(int(number), code) if kind == "digits" and number >= 0 and number == int(number) else None


def duration_text(span: timedelta, code: str = "[h]:mm:ss") -> str:
    total = round(span.total_seconds())
    sign, (minutes, seconds) = "-" * (total < 0), divmod(abs(total), 60)
    if code.startswith("[s"):
        return str(total)
    if code.startswith("[m"):
        return f"{sign}{minutes}:{seconds:02}" if "s" in code or seconds else f"{sign}{minutes}"
    return f"{sign}{minutes // 60}:{minutes % 60:02}" + (f":{seconds:02}" if "s" in code or seconds else "")


def _bare(code: str) -> str:
    """The part for positive numbers, without its literal text."""
    return _LITERAL.sub("", code).partition(";")[0].strip().lower()


@lru_cache(256)
def _kind(code: str) -> Literal["percent", "duration", "scaled", "digits"] | None:
    bare = _bare(code)
    if "%" in bare:
        return "percent"
    if re.match(r"\[[hms]+\]", bare):
        return "duration"
    # With a letter after it, as in 1.2M, the number that is shown means the one that is stored.
    if re.search(r"[0#],+$", bare) and not re.search(r',+\s*(?:"\s*|\\ ?\\?)[^\W\d]', code):
        return "scaled"
    is_code = re.fullmatch(r"[0#()+/ -]+", bare) and bare.count("0") > 1
    return "digits" if is_code or re.search(r"[0#]\\?-[0#]{3}", code) else None


def _filled(number: int, code: str) -> str:
    """The digits in the places of a format such as 000-0000, from the right."""
    sections = code.split(";")
    limit = re.match(r"\[<=(\d+)\]", code)
    section = sections[1] if limit and number > int(limit[1]) and len(sections) > 1 else sections[0]
    digits, parts = list(str(number)), []
    tokens = list(re.finditer(f"{_LITERAL.pattern}|.", section))
    first = next((token for token in tokens if token[0] in ("0", "#")), None)
    for token in reversed(tokens):
        if token[0] in ("0", "#"):
            parts.append(digits.pop() if digits else token[0].strip("#"))
            parts += reversed(digits) if token is first else ()
        else:
            parts.append(token[0] if len(token[0]) == 1 else token[1] or token[2] or "")
    return "".join(reversed(parts)).strip()


def _in_xlsx(body: bytes) -> Iterator[tuple[Place, str]]:
    import openpyxl

    for sheet in openpyxl.load_workbook(io.BytesIO(body), read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # The size that a sheet states is often wrong.
        for row, cells in enumerate(sheet.iter_rows()):
            for column, cell in enumerate(cells):
                if cell.value is not None and _kind(cell.number_format or ""):
                    yield (sheet.title, row, column), cell.number_format


def _in_xls(body: bytes) -> Iterator[tuple[Place, str]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=body, formatting_info=True, on_demand=True, logfile=io.StringIO())
    codes = [getattr(book.format_map.get(style.format_key), "format_str", None) or "" for style in book.xf_list]
    for sheet in book.sheets() if any(map(_kind, codes)) else ():
        for row in range(sheet.nrows):
            for column in range(sheet.row_len(row)):
                if _kind(code := codes[sheet.cell_xf_index(row, column)]):
                    yield (sheet.name, row, column), code


def _in_ods(body: bytes) -> Iterator[tuple[Place, str]]:
    """This format stores each cell's text as it is shown, and the format is told from that."""
    with zipfile.ZipFile(io.BytesIO(body)) as archive, archive.open("content.xml") as content:
        next_row: dict[str, int] = {}
        for _, line in etree.iterparse(content, tag=f"{_TABLE}table-row", resolve_entities=False):
            name = next(line.iterancestors(f"{_TABLE}table")).get(f"{_TABLE}name", "")
            top, left = next_row.get(name, 0), 0
            next_row[name] = top + int(line.get(f"{_TABLE}number-rows-repeated", 1))
            for cell in line:
                right = left + int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                if code := _ods_format(cell.get(f"{_OFFICE}value-type"), "".join(cell.itertext()).strip()):
                    for row, column in product(range(top, next_row[name]), range(left, right)):
                        yield (name, row, column), code
                left = right
            line.clear()


def _ods_format(value_type: str | None, text: str) -> str | None:
    if value_type == "percentage":
        return "0%"
    return re.sub(r"\d", "0", text) if value_type == "float" and re.fullmatch(r"0[\d-]+", text) else None
