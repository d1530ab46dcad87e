"""Tells the rows that sum up other rows."""

import re
from collections.abc import Sequence
from statistics import median

from gleanwell.extraction.files.grid import Content, GridRow, is_words

_TOTAL = (
    r"(?:(?:grand|sub|overall)[\s-]?)?totals?|sum|gesamt|summe|insgesamt|totaal|totale"
    r"|[合总總小共]\s*[计計]"
)
# A part of each of those words, which is far quicker to look for.
_MAY_SAY_TOTAL = re.compile("tota|sum|gesamt|计|計")
_ONLY_TOTAL = re.compile(rf"\W*(?:{_TOTAL})\W*(?:[(（].*[)）])?", re.I)
_WITH_TOTAL = re.compile(rf"^(?:{_TOTAL})\b|\b(?:{_TOTAL})\W*$|\btotal\b|[合总小]计", re.I)
_SUMMARY = re.compile(r"(?:all|overall|pooled|average|mean|combined|national)\b|全[国省市县区]|平均", re.I)
_AMOUNT = re.compile(r"[$£€¥]?\s?(-?\d[\d,. ]*?)(?:[.,](\d{1,2}|\d{4,}))?")
_NO_MARKS = str.maketrans("", "", ",. ")
# Printed figures are rounded, so their sum may be a little off.
_ROUNDING = 0.001


def total_rows(rows: Sequence[GridRow], figures: set[int]) -> set[int]:
    """A bare `Total` is one. A longer label, which may be a company's name, needs a second sign."""
    if not figures:
        return set()
    usual = median(len(_labels(row)) for row in rows[:200])
    bold_stands_out = sum(row.bold for row in rows) < len(rows) / 2
    found: set[int] = set()
    since = 0
    for index, row in enumerate(rows):
        at_edge = index in (0, len(rows) - 1)
        if not at_edge and not _mentions_total(row):
            continue
        labels = _labels(row)
        marked = (row.bold and bold_stands_out) or len(labels) < usual or bool(row.from_left)
        others = [each for at, each in enumerate(rows) if at != index and at not in found] if at_edge else []
        if _says_total(labels, usual, marked, index) or _adds_up(row, rows[since:index], others, figures, marked):
            found.add(index)
            since = index + 1
    return found


def _mentions_total(row: GridRow) -> bool:
    if not _MAY_SAY_TOTAL.search(" ".join(map(str, row.cells)).casefold()):
        return False
    return any(_WITH_TOTAL.search(each) or _ONLY_TOTAL.fullmatch(each) for each in _labels(row)[:3])


def _says_total(labels: list[str], usual: float, marked: bool, index: int) -> bool:
    """`marked`: the row stands out from the others."""
    if any(_ONLY_TOTAL.fullmatch(label) for label in labels[: 1 if len(labels) >= usual > 2 else 3]):
        return True
    is_summary = index > 0 and any(_SUMMARY.match(label) for label in labels[:1])
    return marked and (is_summary or any(_WITH_TOTAL.search(label) for label in labels[:3]))


def _adds_up(row: GridRow, above: Sequence[GridRow], others: list[GridRow], figures: set[int], marked: bool) -> bool:
    """To the rows since the last total or, at the table's edge, to all others."""
    worded = any(_WITH_TOTAL.search(label) for label in _labels(row)[:3])
    if worded and (_sums(row, above, figures, 1) or _sums(row, others, figures, 1)):
        return True
    return len(others) > 2 and bool(_sums(row, others, figures, 1 if marked else 2))


def _labels(row: GridRow) -> list[str]:
    return [str(cell) for column, cell in enumerate(row.cells) if column not in row.from_left and is_words(cell)]


def _sums(row: GridRow, others: Sequence[GridRow], figures: set[int], at_least: int) -> bool:
    matches = 0
    for left, column in enumerate(sorted(figures, key=lambda column: bool(_amount(row.cells[column])))):
        if matches + len(figures) - left < at_least:
            return False
        stated = _amount(row.cells[column])
        parts = [amount for other in others if (amount := _amount(other.cells[column]))] if stated else []
        matches += len(parts) > 1 and abs(sum(parts) - stated) <= abs(stated) * _ROUNDING
    return matches >= max(at_least, len(figures) / 3)


def _amount(cell: Content) -> float:
    """Good enough to check a sum: a last mark that is not followed by three digits is the decimal one."""
    if not isinstance(cell, str):
        return float(cell or 0)
    found = _AMOUNT.fullmatch(cell)
    return float(f"{found[1].translate(_NO_MARKS)}.{found[2] or 0}") if found else 0
