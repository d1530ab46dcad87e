"""How much text each element of a page holds, and which elements lie in the site's frame."""

from functools import lru_cache

from lxml import etree

from gleanwell.agents.candidates.markup import is_frame, sign
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.text import SILENT

# A box that holds most of the page's own text is the content, whatever it is called.
_MOST_FOR_A_FRAME = 0.6
# A footer is looked for among so many elements at the end, and has none of these tags.
_LAST, _LONGEST_FOOTER = 12, 300
_CONTENT = ("h1", "h2", "table", "article")


class Layout:
    def __init__(self, root: Element) -> None:
        self.elements: list[Element] = []
        """Those that can show text, in document order."""
        walk = etree.iterwalk(root, events=("start",))
        for _, element in walk:
            if isinstance(element.tag, str) and element.tag not in SILENT:
                self.elements.append(element)
            else:
                walk.skip_subtree()
        self.position = {element: n for n, element in enumerate(self.elements)}
        self.length: dict[Element, int] = {}
        self.linked: dict[Element, int] = {}
        for element in reversed(self.elements):
            self.length[element] = own_length(element) + sum(self.length.get(child, 0) for child in element)
            inner = sum(self.linked.get(child, 0) for child in element)
            self.linked[element] = self.length[element] if element.tag == "a" else inner
        self.framed: set[Element] = set()
        footer = self._footer() if root.tag == "html" else None
        self.footer = set() if footer is None else set(footer.iter())
        for element in self.elements:
            small = self.plain(element) <= _MOST_FOR_A_FRAME * self.plain(root)
            if element.getparent() in self.framed or (small and is_frame(element)) or element is footer:
                self.framed.add(element)
        self.content_length = sum(own_length(element) for element in self.elements if element not in self.framed)

    def _footer(self) -> Element | None:
        """The small box around a copyright notice that ends the page, whatever it is called."""
        last = [element for element in self.elements[-_LAST:] if own_length(element)]
        notice = next((each for each in last if sign("copyright").search(each.text or "")), None)
        if notice is None or self.length[notice] > _LONGEST_FOOTER:
            return None
        parent = notice.getparent()
        if parent is None or parent.tag == "body" or self.length[parent] > _LONGEST_FOOTER:
            return notice
        return parent if next(parent.iter(*_CONTENT), None) is None else notice

    def plain(self, element: Element) -> int:
        """The length of the text that is not a link."""
        return self.length.get(element, 0) - self.linked.get(element, 0)


def own_length(element: Element) -> int:
    return len((element.text or "").strip()) + sum(len((child.tail or "").strip()) for child in element)


@lru_cache(64)
def layout_of(root: Element) -> Layout:
    return Layout(root)
