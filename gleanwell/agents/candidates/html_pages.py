"""The offer of one record from each HTML page: headings, labelled values, meta tags, JSON-LD and the article."""

from collections.abc import Iterator
from itertools import islice

from gleanwell.agents.candidates.candidate import Candidate, Name, Offer, Pool
from gleanwell.agents.candidates.data import leaves
from gleanwell.agents.candidates.html_values import candidates_in
from gleanwell.agents.candidates.layout import Layout, layout_of, own_length
from gleanwell.agents.candidates.markup import (
    BY_POSITION,
    BY_TAG,
    Selector,
    classes,
    names_of,
    own_selectors,
    sign,
    tag_of,
)
from gleanwell.extraction.article import paragraphs
from gleanwell.extraction.dates import mentions
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import select
from gleanwell.extraction.text import BLOCKS, HEADINGS, fold, text_of
from gleanwell.schemas.rules import About, Article, Css, Labelled, LinkedData, Rule

# Pages are mined in full until either limit is passed. After that, only for labels, JSON-LD and the article.
_MINED_PAGES, _MINED_ELEMENTS = 3, 1500
_PROSE = frozenset("p blockquote pre ul ol h2 h3 h4 br".split())
# How much a value is trusted in the site's frame, in one of a row of like boxes, and far from the page's heading.
_IN_FRAME, _IN_A_ROW, _FAR = 0.5, 0.75, 0.85
# Within so many elements after the heading, a value is near it.
_NEAR = 150
# With this much prose, a box like the article's is another part of it.
_PART = 80
_BYLINE = 150


def page_offer(pages: list[Page]) -> Offer:
    pool, mined = Pool(), 0
    for n, page in enumerate(pages):
        layout = layout_of(page.html)
        heading = main_heading(page)
        for element, candidate in candidates_in(
            page.html, layout, labels_only=mined > _MINED_ELEMENTS or n >= _MINED_PAGES
        ):
            labelled = isinstance(candidate.rule.source, Labelled)
            candidate.placement = _placement(element, heading, layout, labelled)
            if (
                heading is not None
                and element is heading
                and not (labelled or candidate.traits & {"link", "unseen", "tooltip"})
            ):
                candidate.traits.add("page_title")
            if (
                element is heading
                and "trimmed" in candidate.traits
                and _is_the_bare_title(candidate.seen, element, page)
            ):
                candidate.traits ^= {"trimmed", "bare_title"}
            pool.add(candidate)
        mined += len(layout.elements)
        for candidate in (*_headings(page, heading), *_linked_data(page), *_articles(page, heading)):
            pool.add(candidate)
        pool.add(Candidate(Rule(source=About(fact="url")), page.url, [], {"link", "page_title"}))
    return Offer(None, [Record(page) for page in pages], pool.all())


def main_heading(page: Page) -> Element | None:
    """The heading that the page's <title> repeats most of. Failing that, the first that is not the site's name."""
    layout = layout_of(page.html)
    titles = [text_of(title) for title in select(page.html, "head title")]
    said = fold(" ".join(titles)) + _shared_title(page)

    def weight(element: Element) -> float:
        texts = [fold(text_of(element)), fold(element.text or ""), *(fold(text_of(e)) for e in list(element)[:2])]
        repeated = max((len(text) for text in texts if len(text) > 3 and text in said), default=0)
        leads_home = any(page.absolute(a.get("href", "")) not in (None, page.url) for a in element.iter("a"))
        trust = (_IN_FRAME if element in layout.framed else 1) * (0.3 if leads_home else 1)
        at_start = 1.5 if repeated and said.startswith(texts[0][:8]) else 1
        return trust * (repeated * at_start * (1 if element.tag in HEADINGS else 0.6) + 8 * (element.tag == "h1"))

    def is_heading(element: Element) -> bool:
        marks = f"{element.get('class', '')} {element.get('id', '')}".lower()
        opens_title = element.tag in BLOCKS and len(own := fold(element.text or "")) > 6 and said.startswith(own)
        return element.tag in HEADINGS or "tit" in marks or "name" in marks or opens_title

    best = max((e for e in layout.elements if 0 < layout.length[e] < 300 and is_heading(e)), key=weight, default=None)
    if best is None or not weight(best):
        return None
    parts = [child for child in best if layout.length.get(child, 0) > layout.length[best] / 2]
    return next((part for part in parts if fold(text_of(part)) in said and fold(text_of(best)) not in said), best)


def _is_the_bare_title(text: str, heading: Element, page: Page) -> bool:
    """The page gives it for sharing, or starts its <title> with it and leaves out the heading's small print."""
    title = fold("".join(map(text_of, select(page.html, "head title")[:1])))
    opens = heading.find("small") is not None and title.startswith(fold(text)) and fold(text_of(heading)) not in title
    return opens or fold(text) == _shared_title(page)


def _shared_title(page: Page) -> str:
    return fold("".join(meta.get("content", "") for meta in select(page.html, 'meta[property="og:title"]')[:1]))


def _headings(page: Page, heading: Element | None) -> Iterator[Candidate]:
    """From every page, so that none of a site's layouts is left without its title."""
    for selector, sturdiness in [] if heading is None else unique_selectors(heading, page.html)[:1]:
        assert heading is not None
        rule = Rule(source=Css(selector=selector))
        yield Candidate(rule, text_of(heading), names_of(heading), {"heading", "page_title"}, sturdiness)


def _placement(element: Element, heading: Element | None, layout: Layout, labelled: bool) -> float:
    if element is heading or element not in layout.position:
        return 1.0
    if element in layout.framed:
        return _IN_FRAME
    placement = _IN_A_ROW if not labelled and _is_in_a_row(element, layout) else 1.0
    if heading is not None and not -20 <= layout.position[element] - layout.position[heading] <= _NEAR:
        placement *= _FAR if not labelled else 0.95
    return placement


def _is_in_a_row(element: Element, layout: Layout) -> bool:
    """Whether the element is inside one of several like boxes with links: other products, other stories."""
    for box in list(element.iterancestors())[:6]:
        parent = box.getparent()
        if (
            parent is not None
            and len(parent) > 2
            and layout.linked.get(box)
            and layout.length[box] > layout.length[element]
        ):
            like = [other for other in parent if other.tag == box.tag and classes(other) == classes(box)]
            if sum(bool(layout.linked.get(other)) for other in like) > 2:
                return True
    return False


def _linked_data(page: Page) -> Iterator[Candidate]:
    for kind, item in page.linked_data.items():
        if sign("site_types").fullmatch(kind):
            continue
        for path, names, seen in leaves(item):
            if "@" not in path:
                about_page = kind.endswith("Page") or kind == "Person"
                placement = (0.75 if about_page else 1.0) * (1.0 if path.count(".") < 2 else 0.8)
                yield Candidate(Rule(source=LinkedData(type=kind, path=path)), seen, names, {"unseen"}, 0.95, placement)


def _articles(page: Page, heading: Element | None) -> Iterator[Candidate]:
    """The element with the most prose of its own, with the others like it where the prose is cut into parts."""
    layout = layout_of(page.html)
    start = layout.position[heading] if heading is not None else 0

    def prose(element: Element) -> float:
        inner = [
            c
            for c in element
            if c.tag in _PROSE or (c in layout.length and not _has_blocks(c) and layout.plain(c) > 40)
        ]
        length = sum(layout.plain(child) for child in inner) + (0 if element.tag == "p" else own_length(element))
        return (
            length * (0.2 if element in layout.framed else 1) * (1 if layout.position[element] - start < _NEAR else 0.6)
        )

    boxes = [e for e in layout.elements if e.tag in BLOCKS and e.tag not in _PROSE and layout.plain(e)]
    best = max(boxes, key=prose, default=None)
    if best is None or not prose(best):
        return
    parts = [e for e in boxes if (e.tag, e.get("class")) == (best.tag, best.get("class")) and prose(e) > _PART]
    if _are_posts(parts, page):
        best, parts = parts[0], []
    for selector, sturdiness in own_selectors(best) if len(parts) > 1 else ():
        if set(parts) <= set(found := select(page.html, selector)) and layout.framed.isdisjoint(found):
            seen = "\n\n".join(paragraphs(best))
            yield Candidate(Rule(source=Article(selector=selector, many=True)), seen, [], {"article"}, sturdiness)
            return
    if len(parts) > 1 and best.tag == "section" and len({part.getparent() for part in parts}) == 1:
        best = next(best.iterancestors())
    if len(plain := best.findall("pre")) == 1 and best.find("p") is None and 2 * layout.plain(plain[0]) > prose(best):
        best = plain[0]
    for selector, sturdiness in unique_selectors(best, page.html):
        names = [Name(name.text, "context") for name in names_of(best)]
        rule, placement = Rule(source=Article(selector=selector)), _IN_FRAME if best in layout.footer else 1.0
        yield Candidate(rule, "\n\n".join(paragraphs(best)), names, {"article"}, sturdiness, placement)


def _are_posts(parts: list[Element], page: Page) -> bool:
    """Boxes that each have a date of their own above them are a post and its replies, not the parts of one text."""
    above = ([text_of(each) for each in islice(part.itersiblings(preceding=True), 3)] for part in parts)
    dated = (any(len(text) < _BYLINE and next(mentions(text, page.now), None) for text in texts) for texts in above)
    return len(parts) > 1 and all(dated)


def _has_blocks(element: Element) -> bool:
    return any(child.tag in BLOCKS and child.tag != "br" for child in element)


def unique_selectors(element: Element, root: Element) -> list[Selector]:
    options = [*own_selectors(element), (tag_of(element), BY_TAG)]
    path, inner = "", element
    for ancestor in element.iterancestors():
        nth = sum(1 for _ in inner.itersiblings(inner.tag, preceding=True)) + 1
        path, inner = f" > {tag_of(inner)}:nth-of-type({nth}){path}", ancestor
        above = own_selectors(ancestor)[:1] or [(ancestor.tag, BY_TAG)] * (ancestor.tag in ("body", "main", "article"))
        for selector, _ in above:
            options += [(f"{selector} {options[0][0]}", BY_TAG), (selector + path, BY_POSITION)]
    return [option for option in options[:12] if select(root, option[0])[:1] == [element]][:3]
