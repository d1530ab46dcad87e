"""A page or a record as a person would read it, cut to a size."""

import json
import re
from collections import defaultdict
from collections.abc import Collection
from itertools import groupby
from urllib.parse import urlsplit

from gleanwell.agents.candidates.data import leaves
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.tools.quoting import shortened
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.text import is_unseen, lines_of, text_of

# A longer line is prose. Of a run of them, the first and the last tell where the text starts and ends.
_PROSE = 140
# So many lines before the main heading are kept, since a date or a section often stands there.
_BEFORE_HEADING = 8
_TELLING_META = re.compile(r"title|author|creator|date|time|price|brand|keyword|tag|section|sku|isbn|doi|descr", re.I)
_SITE_TYPES = ("WebSite", "BreadcrumbList", "SiteNavigationElement", "ImageObject", "SearchAction")
_LEAVES_OF_A_BRANCH = 4
_MENU_TAGS = ("a", "nav", "footer", "form", "button")


def page_lines(page: Page, room: int, without: Collection[Element | None] = ()) -> list[str]:
    """`room` is in bytes, which follow tokens better than characters do."""
    match page.format:
        case "html":
            lines = _content_lines(page, without)
        case "file":
            lines = [line for line in page.file.text.splitlines() if line.strip()]
        case "json":
            lines = [f"{path}: {seen}" for path, _, seen in leaves(page.json) if "[" not in path]
        case "xml":
            lines = [f"{each.tag}: {text}" for each in page.xml.iter() if (text := (each.text or "").strip())][:12]
    return within(room, _without_middle_paragraphs(list(dict.fromkeys(lines))))


def _content_lines(page: Page, without: Collection[Element | None]) -> list[str]:
    """From the main heading on; then what side boxes and the like say in words that are no links."""
    framed = layout_of(page.html).framed
    headed = {box for heading in page.html.iter("h1") for box in list(heading.iterancestors())[:3]}
    kept = {inner for box in headed if box in framed and len(text_of(box)) < 600 for inner in box.iter()}
    boxes = framed - kept - {outer for box in kept for outer in box.iterancestors()}

    def is_left_out(element: Element) -> bool:
        return element in without or is_unseen(element)

    own = lines_of(page.html, lambda element: element in boxes or is_left_out(element))
    whole = lines_of(page.html, lambda each: (each in boxes and each.tag in _MENU_TAGS) or is_left_out(each))
    known, lines = set(own), _from_heading(page, own)
    beside = _from_heading(page, whole) if lines[1:] else whole
    return lines + [line for line in beside if line not in known and len(line) > 2]


def _from_heading(page: Page, lines: list[str]) -> list[str]:
    headings = {text_of(heading) for heading in page.html.iter("h1")}
    first = next((n for n, line in enumerate(lines) if line in headings), 0)
    return lines[max(first - _BEFORE_HEADING, 0) :] if first < len(lines) * 0.8 else lines


def _without_middle_paragraphs(lines: list[str]) -> list[str]:
    kept = []
    for is_prose, group in groupby(lines, lambda line: len(line) > _PROSE):
        run = [shortened(line, _PROSE) for line in group]
        kept += [run[0], f"[…{len(run) - 2} paragraphs…]", run[-1]] if is_prose and len(run) > 3 else run
    return kept


def within(room: int, lines: list[str]) -> list[str]:
    for n, line in enumerate(lines):
        if (room := room - len(line.encode()) - 4) < 0:
            return [*lines[:n], f"[…{len(lines) - n} more lines…]"]
    return lines


def embedded_data(page: Page, room: int) -> dict[str, str]:
    """What an HTML page says of itself to machines. A value that it gives several times is shown once."""
    found: dict[str, str] = {}
    for meta in page.html.iter("meta"):
        name = meta.get("property") or meta.get("name") or meta.get("itemprop") or ""
        if _TELLING_META.search(name) and not name.startswith(("twitter", "msapp", "apple")) and meta.get("content"):
            found.setdefault(f"meta {name}", meta.get("content", ""))
    shown: dict[str, str] = {}
    for name, value in (_linked_leaves(page) | found).items():
        short = shortened(value, 70)
        if short not in shown.values() and (room := room - len(f"{name}{short}".encode()) - 8) > 0:
            shown[name] = short
    return shown


def _linked_leaves(page: Page) -> dict[str, str]:
    branches: dict[str, list[tuple[str, str]]] = defaultdict(list)
    kinds = sorted(page.linked_data, key=lambda kind: kind.endswith(("Page", "Organization", "Person")))
    for kind in (kind for kind in kinds if kind not in _SITE_TYPES):
        for path, _, seen in leaves(page.linked_data[kind]):
            if "@" not in path and seen and not seen.startswith("http") and not re.search("image|logo", path):
                branches[f"{kind}.{path.partition('.')[0]}"].append((f"{kind}.{path}", seen))
    return {name: seen for branch in branches.values() for name, seen in branch[:_LEAVES_OF_A_BRANCH]}


def record_text(record: Record, room: int = 400) -> str:
    """With its first links, which say where it leads."""
    if record.data is not None:
        return shortened(json.dumps(_abridged(record.data), ensure_ascii=False).replace('"', ""), 3 * room)
    if record.cells is None and record.node is None:
        return " | ".join(page_lines(record.page, room))
    return " ".join([shortened(" | ".join(_parts(record)), room), *(f"→ {link}" for link in _first_links(record))])


def _parts(record: Record) -> list[str]:
    if record.cells is not None:
        cells = {name: text_of(c) if isinstance(c, Element) else c for name, c in record.cells.items()}
        return [f"{name}: {shortened(str(cell), 90)}" for name, cell in cells.items() if cell is not None]
    if record.page.format == "xml":
        parts = (f"{each.tag}: {each.text or each.get('href', '')}" for each in record.element.iter())
        return [shortened(part, 110) for part in parts if part.partition(":")[2].strip()]
    return [shortened(line, 130) for line in lines_of(record.element)]


def _first_links(record: Record) -> list[str]:
    anchors = record.node.iter("a") if record.node is not None else ()
    links = list(dict.fromkeys(url for a in anchors if (url := record.page.absolute(a.get("href", "")))))[:2]
    origin = "{0.scheme}://{0.netloc}/".format(urlsplit(record.page.url))
    return [link.replace(origin, "/", 1) if link.startswith(origin) else link for link in links if len(link) < 300]


def _abridged(data: object) -> object:
    if isinstance(data, dict):
        return {key: _abridged(value) for key, value in data.items()}
    if isinstance(data, list):
        is_flat = not any(isinstance(member, dict | list) for member in data)
        most = 30 if is_flat else 1
        return [*map(_abridged, data[:most]), *[f"…{len(data) - most} more"] * (len(data) > most)]
    return shortened(data, 45) if isinstance(data, str) else data
