"""Links that stand side by side on a page: menus, categories, the letters of an index, the years of an archive."""

import re
from collections import defaultdict
from dataclasses import dataclass
from urllib.parse import urlsplit

from gleanwell.agents.candidates.layout import layout_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.text import text_of

_PLAIN_NAME = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_LONGEST_LABEL = 60


@dataclass(frozen=True)
class LinkGroup:
    selector: str
    """Finds these links, and perhaps those of other groups that are built alike."""
    links: dict[str, str]
    """The text of each address."""
    anchors: list[Element]
    in_frame: bool


def link_groups(page: Page) -> list[LinkGroup]:
    """Short links within the site, grouped by the box that holds them. Those in the page's content come first."""
    host, boxes = urlsplit(page.url).netloc, defaultdict[Element, list[tuple[Element, str, str]]](list)
    for anchor in page.html.iter("a"):
        url, text = page.absolute(anchor.get("href", "")), text_of(anchor) or anchor.get("title", "")
        if url and 0 < len(text) <= _LONGEST_LABEL and urlsplit(url).netloc == host:
            boxes[_box_of(anchor)].append((anchor, url, text))
    framed = layout_of(page.html).framed
    groups = [
        LinkGroup(f"{_named(box)} a", {url: text for _, url, text in found}, [a for a, _, _ in found], box in framed)
        for box, found in boxes.items()
    ]
    return sorted(groups, key=lambda group: group.in_frame)


def _box_of(anchor: Element) -> Element:
    """The nearest element that holds another link too."""
    for box in list(anchor.iterancestors())[:4]:
        if any(other is not anchor for other in box.iter("a")):
            return box
    return anchor


def _named(box: Element) -> str:
    """By the nearest id or class."""
    for element in (box, *box.iterancestors()):
        marks = [f"#{element.get('id', '')}", *(f".{name}" for name in element.get("class", "").split())]
        mark = next((mark for mark in marks if _PLAIN_NAME.fullmatch(mark[1:])), "")
        if mark or element.tag in ("nav", "main", "aside", "header", "footer", "body"):
            inner = "" if element is box or box.tag == "a" else f" {box.tag}"
            return f"{element.tag}{mark}{inner}"
    return "html"
