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
        own: dict[Element, int] = {}
        for element in reversed(self.elements):
            length, linked = own.setdefault(element, own_length(element)), 0
            for child in element:
                length, linked = length + self.length.get(child, 0), linked + self.linked.get(child, 0)
            self.length[element], self.linked[element] = length, length if element.tag == "a" else linked
        self.framed: set[Element] = set()
        footer = self._footer() if root.tag == "html" else None
        self.footer = set() if footer is None else set(footer.iter())
        most = _MOST_FOR_A_FRAME * self.plain(root)
        for element in self.elements:
            is_inside = element is footer or element.getparent() in self.framed
            if is_inside or (is_frame(element) and self.plain(element) <= most):
                self.framed.add(element)
        self.content_length = sum(length for element, length in own.items() if element not in self.framed)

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
    length = len((element.text or "").strip())
    return length + sum(len((child.tail or "").strip()) for child in element) if len(element) else length


@lru_cache(64)
def layout_of(root: Element) -> Layout:
    return Layout(root)
