"""Reads a Word document (.docx) into its tables, text and labelled values, with its tracked changes accepted."""

from collections.abc import Iterator

from gleanwell.extraction.files.grid import Content, Grid, GridRow
from gleanwell.extraction.files.labels import labelled_values
from gleanwell.extraction.files.shaping import shape
from gleanwell.extraction.files.zipped import opened_zip
from gleanwell.extraction.parsing import Element, parse_xml
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.tables import FileContent, Table
from gleanwell.extraction.text import one_line

# Word allows 63 columns.
_WIDEST = 63
_BREAKS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Text that was deleted, moved away or hidden, and the second copy that a text box has for older programs.
_SHOWN_RUNS = (
    ".//r[not(ancestor::del or ancestor::moveFrom or ancestor::Fallback)]"
    "[not(rPr/vanish[not(@val = '0' or @val = 'false')])]"
)


def read_word(body: bytes) -> FileContent:
    with opened_zip(body) as archive:
        name = min(name for name in archive.namelist() if name.startswith("word/document"))
        root = parse_xml(archive.read(name).decode(errors="replace"))
    lines: list[list[str]] = []
    tables: list[Table] = []
    for block in _children(root, "p", "tbl"):
        if block.tag == "p":
            lines += [pieces for line in _text(block).split("\n") if (pieces := _pieces(line))]
        elif rows := _rows(block):
            tables += shape(Grid(rows, name=" ".join(lines[-1]) if lines else "", spans_known=True))
            lines += [[str(cell) for _, cell in row.own()] for row in rows]
    return FileContent("docx", tables, "\n".join(" ".join(line) for line in lines if line), labelled_values(lines))


def _children(parent: Element, *tags: str) -> Iterator[Element]:
    """The nearest elements of these kinds, through the content controls that may wrap them."""
    for child in parent:
        if child.tag in tags:
            yield child
        elif child.tag in ("body", "sdt", "sdtContent", "customXml", "ins"):
            yield from _children(child, *tags)


def _text(paragraph: Element) -> str:
    runs: list[Element] = xpath(paragraph, _SHOWN_RUNS)
    return "".join(
        part.text or "" if part.tag == "t" else _BREAKS.get(str(part.tag), "") for run in runs for part in run
    )


def _pieces(line: str) -> list[str]:
    return [piece for part in line.split("\t") if (piece := one_line(part))]


def _rows(table: Element) -> list[GridRow]:
    rows: list[GridRow] = []
    for number, row in enumerate((each for each in _children(table, "tr") if each.find("trPr/del") is None), 1):
        cells: list[Content] = [None] * _count(row, "trPr/gridBefore", 0)
        from_left, from_above = set[int](), set[int]()
        for cell in _children(row, "tc"):
            columns = range(len(cells), len(cells) + _count(cell, "tcPr/gridSpan", 1))
            merge = cell.find("tcPr/vMerge")
            value: Content = one_line(" ".join(map(_text, cell.iter("p")))) or None
            if merge is not None and merge.get("val") != "restart" and rows and len(cells) < len(rows[-1].cells):
                value = rows[-1].cells[len(cells)]
                from_above.update(columns)
            from_left.update(columns[1:])
            cells += [value] * len(columns)
        rows.append(GridRow(cells, f"row {number}", frozenset(from_left), frozenset(from_above)))
    width = max((len(row.cells) for row in rows), default=0)
    for each in rows:
        each.cells.extend([None] * (width - len(each.cells)))
    return rows


def _count(element: Element, path: str, default: int) -> int:
    found = element.find(path)
    value = "" if found is None else found.get("val", "")
    return min(int(value), _WIDEST) if value.isdecimal() else default
