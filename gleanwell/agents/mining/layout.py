"""How much text each element of a page holds, and which elements lie in the site's frame."""

from functools import lru_cache

from lxml import etree

from gleanwell.agents.mining.markup import is_frame
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.text import SILENT

# A box that holds most of the page's own text is the content, whatever it is called.
_MOST_FOR_A_FRAME = 0.6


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
        for element in self.elements:
            small = self.plain(element) <= _MOST_FOR_A_FRAME * self.plain(root)
            if element.getparent() in self.framed or (small and is_frame(element)):
                self.framed.add(element)
        self.content_length = sum(own_length(element) for element in self.elements if element not in self.framed)

    def plain(self, element: Element) -> int:
        """The length of the text that is not a link."""
        return self.length.get(element, 0) - self.linked.get(element, 0)


def own_length(element: Element) -> int:
    return len((element.text or "").strip()) + sum(len((child.tail or "").strip()) for child in element)


@lru_cache(64)
def layout_of(root: Element) -> Layout:
    return Layout(root)
