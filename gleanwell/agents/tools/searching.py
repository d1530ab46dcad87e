"""Where a text stands in a page, and the markup or JSON around one place."""

import json
import re
from copy import deepcopy

from lxml import etree

from gleanwell.agents.candidates.data import leaves
from gleanwell.agents.tools.page_text import within
from gleanwell.agents.tools.quoting import quoted, shortened
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import json_at, select, xpath
from gleanwell.extraction.text import fold

_PLACES, _ROOM = 4, 3200
_KEPT_ATTRIBUTES = re.compile(
    r"id|class|href|src|name|value|type|title|alt|rel|content|datetime|item\w+|property|data-.*"
)
# Of a run of like siblings, so many are shown.
_SIBLINGS = 4


def places_of(text: str, page: Page) -> list[str]:
    sought = fold(text)[:60]
    match page.format:
        case "json":
            found = [f"{quoted(path)} = {quoted(seen)}" for path, _, seen in leaves(page.json) if sought in fold(seen)]
        case "file":
            found = [quoted(line) for line in page.file.text.splitlines() if sought in fold(line)]
        case _:
            found = _in_markup(sought, text, page.xml if page.format == "xml" else page.html)
    return found[:_PLACES] + [f"…and {len(found) - _PLACES} more places"] * (len(found) > _PLACES)


def _in_markup(sought: str, text: str, root: Element) -> list[str]:
    found, pending = [], [root]
    while pending:
        element = pending.pop()
        holders = [child for child in element if isinstance(child.tag, str) and sought in fold(_text(child))]
        pending += reversed(holders)
        if not holders and sought in fold(whole := _text(element)):
            start = max(whole.casefold().find(text.casefold()[:20]) - 80, 0) if len(whole) > 300 else 0
            found.append(f"{quoted(_path(element))} has {quoted(whole[start : start + 220], 220)}")
    for element in xpath(root, "//*[@*]"):
        found += [
            f"{quoted(_path(element))} has {quoted({name: value})}"
            for name, value in element.attrib.items()
            if name not in ("class", "style") and sought in fold(value)
        ]
    return found


def _text(element: Element) -> str:
    return "".join(map(str, element.itertext()))


def _path(element: Element) -> str:
    def step(each: Element) -> str:
        marks = [f"#{each.get('id')}"] if each.get("id") else [f".{name}" for name in each.get("class", "").split()[:2]]
        marks += [f'[{key}="{each.get(key)}"]' for key in ("itemprop", "property", "name") if each.get(key)][:1]
        return str(each.tag) + "".join(marks)

    return " > ".join(step(each) for each in reversed([element, *element.iterancestors()][:4]))


def around(place: str, page: Page) -> str:
    """`place` is a CSS selector, an XPath, a JMESPath or, in a file, a word of a table's name."""
    if page.format == "json":
        return quoted(json_at(page.json, place or "@"), 300)[:_ROOM]
    if page.format == "file":
        return _in_file(place, page)
    root = page.xml if page.format == "xml" else page.html
    is_xpath = place.startswith(("/", "("))
    found = [each for each in (xpath if is_xpath else select)(root, place or "body") if isinstance(each, Element)]
    shown = [quoted(_trimmed(element), _ROOM // min(len(found), 2)) for element in found[:2]]
    return "\n".join([f"{len(found)} elements match.", *shown])


def _in_file(place: str, page: Page) -> str:
    tables = [table for table in page.file.tables if fold(place) in fold(f"{table.name} {table.title}")]
    lines = [
        f"Table {quoted(table.name)} {quoted(table.title)}, {len(table.rows)} rows: "
        + json.dumps([table.headers, *(row.cells for row in table.rows[:3] + table.rows[3:][-2:])], ensure_ascii=False)
        for table in tables
    ]
    return "\n".join(within(_ROOM, [shortened(line, _ROOM // 2) for line in lines])) or quoted(page.file.text, _ROOM)


def _trimmed(element: Element) -> str:
    copy = deepcopy(element)
    if copy.tag != "script":
        etree.strip_elements(copy, "script", "style", "svg", "noscript", etree.Comment, with_tail=False)
    for each in list(copy.iter()):
        for name, value in each.attrib.items():
            if _KEPT_ATTRIBUTES.fullmatch(str(name)):
                each.set(name, value[:80])
            else:
                del each.attrib[name]
        alike = [child for child in each if (child.tag, child.get("class")) == (each[0].tag, each[0].get("class"))]
        for child in alike[_SIBLINGS:-1] if each.tag != "tr" else ():
            each.remove(child)
        each.text = each.text and shortened(each.text, _ROOM if each.tag == "script" else 100)
    return etree.tostring(copy, encoding="unicode", with_tail=False).replace('"', "'")
