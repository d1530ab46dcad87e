"""Reads CSV files, whatever their separator and encoding."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from gleanwell.extraction.files.formats import SEPARATORS, evident_encoding
from gleanwell.extraction.files.grid import Content, Grid, GridRow, is_figure
from gleanwell.extraction.files.limits import SHEET_CELLS
from gleanwell.schemas.errors import Unreadable

# Enough records to outvote title rows.
_SAMPLE_RECORDS = 200
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*\r?\n', re.I)
# Excel's way of keeping leading zeros: ="007".
_TEXT_FORMULA = re.compile(r'="(.*)"')
# Western text has its accented letters singly, among plain ones. Other scripts come in runs.
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")


def read_delimited(body: bytes, encoding: str | None) -> Grid:
    text = _decode(body, encoding).lstrip("\ufeff").rstrip("\x1a\0")
    declared = _DECLARED_SEPARATOR.match(text)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else max(SEPARATORS, key=lambda each: _fit(text, each))
    records = _records(text, separator)
    _check_widths(records, separator)
    width = max((len(cells) for _, cells in records), default=0)
    if width * len(records) > SHEET_CELLS:
        raise Unreadable(f"The CSV file has more than {SHEET_CELLS:,} cells.", "Collect a smaller export of it.")
    return Grid([GridRow(cells + [None] * (width - len(cells)), f"row {line}") for line, cells in records])


def _decode(body: bytes, encoding: str | None) -> str:
    for name in filter(None, (evident_encoding(body), encoding, "utf-8")):
        try:
            return body.decode(name)
        except (UnicodeDecodeError, LookupError):
            continue
    return _decode_legacy(body)


def _decode_legacy(body: bytes) -> str:
    runs = _HIGH_RUN.findall(body[:200_000])
    western = sum(len(run) == 1 for run in runs) >= 0.7 * len(runs)
    if western and not re.search(rb"[\x81\x8d\x8f\x90\x9d]|[a-z][\x8a\x8e\x9f][a-z]", body):
        return body.decode("cp1252")
    from charset_normalizer import from_bytes

    likely = ["mac_roman", "cp850", "cp1250"] if western else ["gb18030", "big5", "cp932", "euc_kr", "cp1251"]
    best = from_bytes(body, cp_isolation=likely).best() or from_bytes(body).best()
    if best is None:
        raise Unreadable("The CSV file's encoding cannot be told.", "Set `encoding` on the file stage.")
    return str(best)


def _fit(text: str, separator: str) -> tuple[float, bool, int]:
    """How evenly a separator cuts the records. A comma loses a tie, because it also stands inside values."""
    reader = csv.reader(io.StringIO(text[:100_000], newline=""), delimiter=separator, skipinitialspace=True)
    widths = [len(record) for record in islice(reader, _SAMPLE_RECORDS) if record]
    width, count = next(iter(Counter(each for each in widths if each > 1).most_common(1)), (0, 0))
    return count / max(len(widths), 1), separator != ",", width


def _records(text: str, separator: str) -> list[tuple[int, list[Content]]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    escape = "\\" if re.search(r'\\"[^,;\t|\r\n"]', text) and '""' not in text.replace('\\""', "") else None
    # A last line of our own is swallowed only if a quote was left open.
    source = io.StringIO(text + "\n\n\x1e", newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, escapechar=escape)
    records = list(enumerate(reader, 1))
    line, last = records.pop()
    if last != ["\x1e"]:
        raise Unreadable(f"Row {line} of the CSV file opens a quote and never closes it.", "The file may be cut short.")
    return [(line, [_content(cell) for cell in record]) for line, record in records]


def _content(cell: str) -> Content:
    text = cell.strip().replace("\xa0", " ")
    if text.startswith('="') and (quoted := _TEXT_FORMULA.fullmatch(text)):
        return quoted[1] or None
    return text or None


def _check_widths(records: list[tuple[int, list[Content]]], separator: str) -> None:
    """A record that is longer than the header has a separator inside a value, and its cells are shifted."""
    full = [(line, cells) for line, cells in records if sum(cell is not None for cell in cells) > 1]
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
