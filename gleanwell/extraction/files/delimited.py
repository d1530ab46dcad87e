"""Reads CSV files, whatever their separator."""

import csv
import io
import re
from collections import Counter
from functools import lru_cache
from itertools import islice
from typing import Any

from gleanwell.extraction.files.formats import SEPARATORS
from gleanwell.extraction.files.grid import Content, Grid, GridRow, is_figure
from gleanwell.extraction.files.limits import SHEET_CELLS
from gleanwell.schemas.errors import Unreadable

# Enough records to outvote title rows.
_SAMPLE_RECORDS = 200
_REMEMBERED_CELLS = 32_000
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.I)
# Excel's way of keeping leading zeros: ="007".
_TEXT_FORMULA = re.compile(r'="(.*)"')


def read_delimited(text: str) -> Grid:
    text = text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")
    declared = _DECLARED_SEPARATOR.match(text)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else max(SEPARATORS, key=lambda each: _fit(text, each))
    records = _records(text, separator)
    _check_widths(records, separator)
    width = max(map(len, records), default=0)
    if width * len(records) > SHEET_CELLS:
        raise Unreadable(f"The CSV file has more than {SHEET_CELLS:,} cells.", "Collect a smaller export of it.")
    for cells in records:
        if len(cells) < width:
            cells += [None] * (width - len(cells))
    return Grid([GridRow(cells, "") for cells in records])


def _fit(text: str, separator: str) -> tuple[float, bool, int]:
    """How evenly a separator cuts the records. A comma loses a tie, because it also stands inside values."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 3))
    reader = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=separator, skipinitialspace=True)
    widths = [len(record) for record in islice(reader, _SAMPLE_RECORDS) if record]
    width, count = next(iter(Counter(each for each in widths if each > 1).most_common(1)), (0, 0))
    return count / max(len(widths), 1), separator != ",", width


def _records(text: str, separator: str) -> list[list[Content]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text) + 3))
    escape = "\\" if re.search(r'\\"[^,;\t|\r\n"]', text) and '""' not in text.replace('\\""', "") else None
    dialect: dict[str, Any] = {"delimiter": separator, "skipinitialspace": True, "escapechar": escape}
    lines = _LINE.findall(text)
    # A text that stands in many cells is cleaned once, and held once.
    content = lru_cache(_REMEMBERED_CELLS)(_content)
    records: list[list[Content]] = []
    usual: list[str] | None = None
    at = 0
    while at < len(lines):
        start, reader = at, csv.reader(map(lines.__getitem__, range(at, len(lines))), **dialect)
        for record in reader:
            first, at = at, start + reader.line_num
            if at - first > 1 or at == len(lines):
                usual = usual or _usual_record(lines, dialect)
                if _has_stray_quote(lines[first:at], usual, dialect, len(records) + 1):
                    records.append(list(map(content, _alone(lines[first], dialect))))
                    at = first + 1
                    break
            records.append(list(map(content, record))[:])  # A copy has no room to spare.
    return records


def _alone(line: str, dialect: dict[str, Any]) -> list[str]:
    """A line as a record of its own, in which a quote that is left open is just a character."""
    *closed, last = next(csv.reader([line.rstrip("\r\n") + "\n"], **dialect)) or [""]
    return [*closed, *f'"{last[:-1]}'.split(dialect["delimiter"])] if last.endswith("\n") else [*closed, last]


def _usual_record(lines: list[str], dialect: dict[str, Any]) -> list[str]:
    """One with the most common width and kinds of cell."""
    sample = [record for record in islice(csv.reader(lines, **dialect), _SAMPLE_RECORDS) if record] or [[""]]
    width = Counter(map(len, sample)).most_common(1)[0][0]
    return max((record for record in sample if len(record) == width), key=lambda record: sum(map(is_figure, record)))


def _has_stray_quote(lines: list[str], usual: list[str], dialect: dict[str, Any], row: int) -> bool:
    """Whether lines that a quote joins into one record are really a record each. Raises where that cannot be told."""
    is_open = list(csv.reader([*lines, "\n", "\x1e"], **dialect))[-1] != ["\x1e"]
    if len(lines) == 1 and not is_open:
        return False
    apart = [_alone(line, dialect) for line in lines if line.strip()]
    fitting = [record for record in apart if len(record) == len(usual) > 1]
    figures = [column for column, cell in enumerate(usual) if is_figure(cell)]
    is_broken = is_open or not _is_well_quoted(lines, dialect)
    if 1 < len(apart) == len(fitting) and (is_broken or _have_figures(fitting, figures)):
        return True
    if is_open:
        raise Unreadable(f"Row {row} of the CSV file opens a quote and never closes it.", "The file may be cut short.")
    if len(fitting) > 1 and (is_broken or (len(fitting) == len(apart) > 2 and not figures)):
        raise Unreadable(
            f"Row {row} of the CSV file opens a quote that takes in lines which look like rows of their own.",
            "Ask the publisher to double the quotes inside values, or collect another format of it.",
        )
    return False


def _have_figures(records: list[list[str]], columns: list[int]) -> bool:
    return all(any(is_figure(record[column]) for column in columns) for record in records)


def _is_well_quoted(lines: list[str], dialect: dict[str, Any]) -> bool:
    try:
        list(csv.reader(lines, strict=True, **dialect))
    except csv.Error:
        return False
    return True


def _content(cell: str) -> Content:
    text = cell.strip().replace("\xa0", " ")
    if text.startswith('="') and (quoted := _TEXT_FORMULA.fullmatch(text)):
        return quoted[1] or None
    return text or None


def _check_widths(records: list[list[Content]], separator: str) -> None:
    """A record that is longer than the header has a separator inside a value, and its cells are shifted."""
    if len(set(map(len, records)) - {0}) == 1:
        return
    full = [(line, cells) for line, cells in enumerate(records, 1) if len(cells) - cells.count(None) > 1]
    if not full:
        return
    usual = Counter(len(cells) for _, cells in full).most_common(1)[0][0]
    first = next(index for index, (_, cells) in enumerate(full) if len(cells) >= usual)
    width = len(full[first][1])
    if first and any(map(is_figure, full[first][1])) and not any(map(is_figure, full[first - 1][1])):
        width = len(full[first - 1][1]) if len(full[first - 1][1]) * 2 > usual else width
    for line, cells in full[first:]:
        if any(cell is not None for cell in cells[width:]) and any(map(is_figure, cells[1:])) | (len(cells) > usual):
            raise Unreadable(
                f"Row {line} of the CSV file has {len(cells)} cells where the header has {width}, "
                f"so a value holds an unquoted {separator!r} and the columns cannot be told apart.",
                "Ask the publisher for a copy with quoted values, or collect another format of it.",
            )
