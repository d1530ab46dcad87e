"""A table read from a file, in the one shape that PDFs, workbooks and CSV files all take."""

from dataclasses import dataclass, field


@dataclass(slots=True)
class TableRow:
    cells: list[str | int | float | bool | None]
    """One for each header. Merged cells repeat their value, and a workbook's dates are ISO text."""
    total: bool = False
    """The row sums up other rows."""
    place: str = ""
    """Such as `page 3` or `row 17`, in a PDF or a workbook."""


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    """The sheet's name, or the caption above a PDF's table."""
    headers: list[str]
    """Unique. Stacked headers are joined with a space, and a column with no header is `#1`, `#2`, and so on."""
    rows: list[TableRow]
    title: str = ""
    """The lines of text above the header."""
    doubt: str = ""
    """Why the cells cannot be trusted, if they cannot. Whoever takes rows from such a table must refuse."""


@dataclass(frozen=True, slots=True)
class FileContent:
    format: str
    tables: list[Table]
    text: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    """Values that stand beside a label."""
    metadata: dict[str, str] = field(default_factory=dict)
    """Of `title`, `author`, `subject`, `created` and `pages`, those that the file has."""


def is_named(header: str) -> bool:
    """A column without a header goes by its place, as `#3`. A bare `#` is the page's own word for a number."""
    return header == "#" or not header.startswith("#")
