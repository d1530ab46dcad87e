"""The cells of a sheet or of a drawn table, before anyone knows which of them are headers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

Content = str | int | float | bool | None

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_FIGURE = re.compile(
    rf"""[-+−–(<>~≤≥]?\s?(?:[$£€¥￥₹]|rs\.?|usd|eur|gbp)?\s?[-+−(]?\.?\d[\d.,'’\s/:年月日T–-]*
         (?:%|‰|[$£€]|[万亿]?元?|[kmb]n?|[ap]m)?\)?[*†]*
       | (?:\d{{1,2}}[\s-])?{_MONTH}[\s-]?(?:\d{{1,2}},?\s)?\d{{2,4}}""",
    re.I | re.X,
)
_PLACEHOLDER = re.compile(r"[-–—−.…*/#x×]+|n[./]?[ad]\.?|nil|null|none|nan|#[a-z/0]+[!?]?", re.I)
CJK = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_CJK_CHARACTER = re.compile(f"[{CJK}]")


@dataclass(slots=True)
class GridRow:
    cells: list[Content]
    """A merged cell's value stands in every position that it covers."""
    place: str
    from_left: frozenset[int] = frozenset()
    """The positions that are merged with the one on their left."""
    from_above: frozenset[int] = frozenset()
    bold: bool = False

    def own(self) -> list[tuple[int, Content]]:
        """The values that begin in this row, each once, with their columns."""
        return [
            (column, cell)
            for column, cell in enumerate(self.cells)
            if cell is not None and column not in self.from_left and column not in self.from_above
        ]

    def count(self) -> int:
        """How many values begin in this row."""
        return len(self.own()) if self.from_left or self.from_above else len(self.cells) - self.cells.count(None)

    def text(self) -> str:
        return " ".join(str(cell) for _, cell in self.own())

    def only(self, columns: Sequence[int]) -> "GridRow":
        """The row without the other columns."""
        left = frozenset(new for new, old in enumerate(columns) if old in self.from_left and new)
        above = frozenset(new for new, old in enumerate(columns) if old in self.from_above)
        return GridRow([self.cells[column] for column in columns], self.place, left, above, self.bold)


@dataclass(slots=True)
class Grid:
    rows: list[GridRow]
    """All of one length."""
    name: str = ""
    title: list[str] = field(default_factory=list)
    header_rows: int | None = None
    """How many rows are the header, where the layout has shown it."""
    spans_known: bool = False
    """A blank beside a header is a blank, and not a merge that the format could not record."""
    doubt: str = ""


def is_figure(cell: Content) -> bool:
    """A number, an amount or a date, as opposed to words."""
    return _reads_as_figure(cell) if isinstance(cell, str) else cell is not None


def is_words(cell: Content) -> bool:
    """Text that is neither a figure nor a stand-in for a missing one."""
    return isinstance(cell, str) and not _reads_as_figure(cell) and not _PLACEHOLDER.fullmatch(cell)


@lru_cache(maxsize=4096)
def _reads_as_figure(text: str) -> bool:
    return len(text) < 40 and _FIGURE.fullmatch(text) is not None


def figure_columns(rows: Sequence[GridRow]) -> set[int]:
    """The columns that hold more figures than words, judged from rows spread over the table."""
    balance: dict[int, int] = {}
    for row in rows[:: len(rows) // 200 + 1]:
        own = row.own()
        for column, cell in own if len(own) > 1 else ():
            balance[column] = balance.get(column, 0) + is_figure(cell) - is_words(cell)
    return {column for column, lead in balance.items() if lead > 0}


def unwrap(lines: Iterable[str]) -> str:
    """One text from the lines of a cell. Chinese wraps without a space, and so does a word at its hyphen."""
    text = ""
    for line in lines:
        at_hyphen = len(text) > 1 and text[-1] == "-" and text[-2].isalnum()
        tight = not text or at_hyphen or _CJK_CHARACTER.match(text[-1]) or _CJK_CHARACTER.match(line)
        text += line if tight or not line else " " + line
    return text
