"""Groups of links that may lead to lists, and selectors that find exactly such a group."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from urllib.parse import urlsplit

from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.link_groups import LinkGroup, link_groups
from gleanwell.agents.drivers.builtin.sites.job import shared_start, words_in
from gleanwell.extraction.page import Page
from gleanwell.extraction.pagers import next_label, numbered_controls
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import select, xpath
from gleanwell.extraction.text import text_of

# Links are bare, and no records with values of their own, if they are this share of the text around them.
_BARE = 0.6
_MOST_STRAYS = 2
_PLAIN = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_SAFE_HREF = re.compile(r"[\w/.?=&:%-]*", re.ASCII)
_INDEX_ENTRY = re.compile(
    r"(?:[^\W\d_]|[A-Z] ?[-–] ?[A-Z]|0 ?[-–] ?9|#|(?:\w+ )?(?:19|20)\d\d年?(?:\d+月)?)(?: ?\(\d+\))?"
)


@dataclass(frozen=True)
class Group:
    page: Page
    anchors: list[Element]
    links: dict[str, str]
    """The text of each address."""
    in_frame: bool

    @property
    def urls(self) -> list[str]:
        return [url for url in self.links if url.partition("#")[0] != self.page.url]

    @property
    def is_index(self) -> bool:
        """Its links are letters, years or months."""
        return sum(bool(_INDEX_ENTRY.fullmatch(text)) for text in self.links.values()) > max(len(self.links) / 2, 1)

    @property
    def is_below(self) -> bool:
        """Its addresses extend that of its page."""
        own = re.sub(r"/(?:index|default)\.\w+$|\.html?$", "", self.page.url).rstrip("/")
        return bool(urlsplit(own).path) and all(re.match(re.escape(own) + "[/?&].", url) for url in self.urls)

    @property
    def is_bare(self) -> bool:
        """The box that holds its links has little else to say."""
        box = next(each for each in self.anchors[0].iterancestors() if each in self.anchors[-1].iterancestors())
        return sum(map(len, self.links.values())) >= _BARE * len(text_of(box))

    @cached_property
    def words(self) -> frozenset[str]:
        """What the page calls these links: in the heading or line above them, their markup and their addresses."""
        first = self.anchors[0]
        above = xpath(first, "preceding::*[self::h1 or self::h2 or self::h3 or self::h4 or self::h5][1]")
        above += xpath(first, "ancestor::*[position() <= 3]/preceding-sibling::*[1][self::p][string-length() < 40]")
        marks = xpath(
            first, "ancestor-or-self::*[position() <= 4]/@*[name() = 'class' or name() = 'id' or name() = 'aria-label']"
        )
        shared = shared_start([url.split("/", 3)[-1] for url in self.links])
        own = shared.removeprefix(shared_start([shared, self.page.url.split("/", 3)[-1]]))
        return words_in(" ".join([*map(text_of, above), *marks, own]))

    @cached_property
    def selector(self) -> str | None:
        """The plainest that finds these addresses and no other."""
        options = chain(self._selectors(), filter(None, map(self._without_strays, self._selectors())))
        return next((each for each in options if targets(self.page, each).keys() == self.links.keys()), None)

    def _without_strays(self, selector: str) -> str | None:
        """Beside an index, a link such as "All on one page" may differ from its entries only in its address."""
        found = select(self.page.html, selector)
        strays = {href for a in found if self.page.absolute(href := a.get("href", "")) not in self.links}
        if not 0 < len(strays) <= _MOST_STRAYS or not all(map(_SAFE_HREF.fullmatch, strays)):
            return None
        return selector + "".join(f":not([href='{href}'])" for href in sorted(strays))

    def _selectors(self) -> Iterator[str]:
        prefix = re.sub(r"[^/=]*$", "", shared_start([anchor.get("href", "") for anchor in self.anchors]))
        ends = ["a", *(f"a.{name}" for name in self.anchors[0].get("class", "").split() if _PLAIN.fullmatch(name))]
        ends = (
            [f"a[href^='{prefix}']", *ends]
            if len(prefix) > 1 and _SAFE_HREF.fullmatch(prefix) and not self.is_below
            else ends
        )
        shared = set.intersection(*(set(anchor.iterancestors()) for anchor in self.anchors))
        path = [each for each in self.anchors[0].iterancestors() if each.tag != "html"]
        steps = [_step(element, [a for a in self.anchors if element not in shared]) for element in path]
        for end in ends:
            yield from (f"{step} {end}" for step, element in zip(steps, path, strict=True) if step != element.tag)
            yield from (
                f"{steps[top]} {' > '.join(reversed(steps[:count]))} > {end}"
                for count in (1, 2, 3)
                for top in range(count, len(steps))
            )
            yield f"{' > '.join(reversed(steps))} > {end}"


def _step(element: Element, others: list[Element]) -> str:
    """By an id or a class that does not mark the current link, and that the `others` have above them too."""
    marks = [f"#{element.get('id', '')}", *(f".{name}" for name in element.get("class", "").split())]
    steady = (mark for mark in marks if _PLAIN.fullmatch(mark[1:]) and not re.search(r"active|current|\d", mark))
    usual = (
        m for m in steady if all(any(m[1:] in e.get("class", "").split() for e in a.iterancestors()) for a in others)
    )
    return f"{element.tag}{next(usual, '')}"


def targets(page: Page, selector: str) -> dict[str, str]:
    found = ((page.absolute(anchor.get("href", "")), anchor) for anchor in select(page.html, selector))
    return {url: text_of(anchor) for url, anchor in found if url}


def groups_on(page: Page) -> list[Group]:
    """Without pagers and breadcrumbs. Boxes that are built alike, as columns are, make one group."""
    if page.format != "html":
        return []
    merged: dict[tuple[str, ...], list[LinkGroup]] = {}
    for each in link_groups(page):
        if not _is_pager_or_trail(each, page):
            build = tuple(
                f"{e.tag}.{re.sub(r'[0-9]', '', e.get('class', ''))}"
                for e in list(each.anchors[-1].iterancestors())[1:]
            )
            merged.setdefault((each.selector, str(each.in_frame and id(each)), *build), []).append(each)
    groups = [
        Group(
            page,
            [a for e in alike for a in e.anchors],
            {u: t for e in alike for u, t in e.links.items()},
            alike[0].in_frame,
        )
        for alike in merged.values()
    ]
    return [group for group in groups if group.urls]


def main_group(page: Page) -> Group | None:
    """The links that are most of what an index page has to say."""
    groups = [group for group in groups_on(page) if not group.in_frame]
    best = max(groups, key=lambda group: len(group.links), default=None)
    if best is None:
        return None
    layout, own = layout_of(page.html), set(best.anchors)
    # A heading or an introduction is beside the point. A paragraph that goes with one link makes that link a record.
    around = (each for each in xpath(page.html, "//h1 | //h2[not(.//a)] | //p[not(.//a)]") if each not in layout.framed)
    prose = sum(
        len(text_of(each)) for each in around if len(own.intersection(each.getparent().iter("a"))) != 1 or len(own) == 1
    )
    return best if sum(len(text_of(anchor)) for anchor in own) >= _BARE * (layout.content_length - prose) else None


def _is_pager_or_trail(group: LinkGroup, page: Page) -> bool:
    if re.search("crumb", group.selector, re.I) or all(page.url.startswith(url) for url in group.links):
        return True
    numbered = set(numbered_controls(page, 2))
    return any(anchor in numbered or next_label(anchor) for anchor in group.anchors) and not any(
        re.fullmatch(r"[A-Z]|(?:19|20)\d\d", text) for text in group.links.values()
    )
