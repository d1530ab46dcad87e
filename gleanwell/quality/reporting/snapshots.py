"""An inert copy of an archived page, in which the records behind the sample rows can be linked to.

The copy is written afresh from a short list of tags, with no attribute of the page's own, so that it can neither
run nor load anything.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from markupsafe import Markup, escape

from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.extraction.text import BLOCKS, HEADINGS, SILENT
from gleanwell.quality.inspection import Inspected, Inspector
from gleanwell.quality.marks import element_of
from gleanwell.quality.record_texts import texts_of
from gleanwell.quality.reporting.rewriting import Tag, rewritten
from gleanwell.schemas.config import Config
from gleanwell.schemas.runs import StagedRow
from gleanwell.store import Store

_KEPT = frozenset(
    "p ul ol li dl dt dd table thead tbody tfoot tr td th caption pre blockquote b strong i em code br".split()
)
# Characters of a page's text that are shown. Past that, only the linked records are.
_LONGEST_COPY = 60_000


@dataclass(frozen=True, slots=True)
class Snapshot:
    url: str
    fetched_at: datetime
    body: Markup


def snapshots(
    store: Store, config: Config, rows: list[StagedRow]
) -> tuple[list[Snapshot], dict[int, list[tuple[str, str]]]]:
    """The copies, and for each row's position the type of each stage and the id of its record."""
    wanted: dict[int, set[int]] = defaultdict(set)
    for origin in (origin for row in rows for origin in row.origins):
        wanted[origin.page].add(origin.record)
    facts = [each for each in store.pages.by_id(wanted).values() if each.location and not each.failed]
    inspector = Inspector(config, [], store.pages)
    copies = [_snapshot(inspector.open(each), sorted(wanted[each.id])) for each in facts]
    shown = {each.id for each in facts}
    return copies, {
        row.position: [(config.stages[o.stage].type, _id(o.page, o.record)) for o in row.origins if o.page in shown]
        for row in rows
    }


def _id(page: int, record: int) -> str:
    return f"page-{page}-record-{record}"


def _snapshot(page: Inspected, indexes: list[int]) -> Snapshot:
    ids = {index: _id(page.facts.id, index) for index in indexes if index < len(page.records)}
    if page.page.format == "html" and all(page.records[index].data is None for index in ids):
        body = _html_copy(page, ids)
    else:
        body = "".join(_listing(page, index, anchor) for index, anchor in ids.items())
    return Snapshot(page.page.url, page.page.document.fetched_at, Markup(body))


def _html_copy(page: Inspected, ids: dict[int, str]) -> str:
    root = page.page.html
    marked = {_start(page, index, root): anchor for index, anchor in ids.items()}
    if sum(map(len, xpath(root, "//body//text()[not(parent::script or parent::style)]"))) < _LONGEST_COPY:
        return rewritten(root, lambda element: _plain_tag(element, marked))
    return "".join(_listing(page, index, anchor) for index, anchor in ids.items())


def _start(page: Inspected, index: int, root: Element) -> Element:
    """A record that is a whole page is linked at its first value."""
    record = page.records[index]
    if record.anchor is not None:
        return record.anchor
    found = (element_of(rule.source, record) for rule in page.stage.fields.values())
    visible = (
        each for each in found if each is not None and SILENT.isdisjoint(a.tag for a in (each, *each.iterancestors()))
    )
    return next(visible, root)


def _plain_tag(element: Element, marked: dict[Element, str]) -> Tag | None:
    if element.tag in SILENT:
        return None
    kept = {name: value for name in ("colspan", "rowspan") if (value := element.get(name, "")).isdecimal()}
    kept |= {"id": marked[element]} if element in marked else {}
    return Tag("div" if element.getparent() is None else _stand_in(str(element.tag)), kept, element.text or "")


def _stand_in(tag: str) -> str:
    if tag in _KEPT:
        return tag
    if tag in HEADINGS:
        return "h4"
    return "u" if tag == "a" else "div" if tag in BLOCKS else "span"


def _listing(page: Inspected, index: int, anchor: str) -> str:
    pieces = texts_of(page.records[index])[:80]
    names = [each.place if each.element is None else each.place.rpartition(" ")[2].strip(".") for each in pieces]
    cells = zip(map(escape, names), (escape(each.text[:500]) for each in pieces), strict=True)
    rows = "".join(f"<tr><th>{name}</th><td>{text}</td></tr>" for name, text in cells)
    return f'<h4>Record {index + 1} of {len(page.records):,}</h4><table id="{anchor}">{rows}</table>'
