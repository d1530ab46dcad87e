"""The offer of one record from each HTML page: what it shows, and what it says of itself for machines."""

from collections.abc import Iterator
from itertools import islice

from gleanwell.agents.candidates.candidate import Candidate, Name, Pool, RecordSet, Trait
from gleanwell.agents.candidates.data import embedded_data, leaves
from gleanwell.agents.candidates.declared import standard_names
from gleanwell.agents.candidates.html_articles import article_candidates
from gleanwell.agents.candidates.html_selectors import unique_selectors
from gleanwell.agents.candidates.html_values import candidates_in
from gleanwell.agents.candidates.layout import Layout, layout_of
from gleanwell.agents.candidates.markup import GENERATED, classes, names_of, sign
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import select
from gleanwell.extraction.text import BLOCKS, HEADINGS, fold, text_of
from gleanwell.schemas.rules import About, Css, JsonPath, Labelled, LinkedData, Rule

# Pages are mined in full until either limit is passed. After that, only for labels, JSON-LD and the article.
_MINED_PAGES, _MINED_ELEMENTS = 3, 1500
# How much a value is trusted in the site's frame, and in one of a row of like boxes.
_IN_FRAME, _IN_A_ROW = 0.5, 0.75
# The data of a page's script may hold the whole site's. So much of it is looked at.
_SCRIPT_DEPTH, _SCRIPT_LEAVES = 9, 3000


def page_offer(pages: list[Page]) -> RecordSet:
    pool, mined = Pool(), 0
    for n, page in enumerate(pages):
        layout, heading = layout_of(page.html), main_heading(page)
        in_full = n < 2 or (mined < _MINED_ELEMENTS and n < _MINED_PAGES)
        start = layout.position[heading] if heading is not None else 0
        for element, candidate in candidates_in(page.html, layout, labels_only=not in_full):
            labelled = isinstance(candidate.rule.source, Labelled)
            candidate.placement = _placement(element, heading, layout, labelled)
            candidate.distance = layout.position.get(element, start) - start
            if element is heading and not (labelled or candidate.traits & {"link", "unseen", "tooltip"}):
                candidate.traits.add("page_title")
            pool.add(candidate)
        mined += len(layout.elements)
        found = (*_titles(page, heading), *_linked_data(page), *article_candidates(page, start))
        for candidate in (*found, *islice(_script_data(page), _SCRIPT_LEAVES * in_full)):
            pool.add(candidate)
        pool.add(Candidate(Rule(source=About(fact="url")), page.url, [], {"link", "page_title"}))
    return RecordSet(None, [Record(page) for page in pages], pool.all())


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


def _shared_title(page: Page) -> str:
    return fold("".join(meta.get("content", "") for meta in select(page.html, 'meta[property="og:title"]')[:1]))


def _titles(page: Page, heading: Element | None) -> Iterator[Candidate]:
    """From every page, so that none of a site's layouts is left without its title."""
    for title in select(page.html, "title")[:1]:
        yield Candidate(Rule(source=Css(selector="title")), text_of(title), [Name("title", "context")], {"unseen"})
    for selector, sturdiness in [] if heading is None else unique_selectors(heading, page.html)[:1]:
        assert heading is not None
        rule = Rule(source=Css(selector=selector))
        yield Candidate(rule, text_of(heading), names_of(heading), {"heading", "page_title"}, sturdiness)


def _placement(element: Element, heading: Element | None, layout: Layout, labelled: bool) -> float:
    if element is heading or element not in layout.position:
        return 1.0
    if element in layout.framed:
        return _IN_FRAME
    return _IN_A_ROW if not labelled and _is_in_a_row(element, layout) else 1.0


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
        traits: set[Trait] = {"unseen", "declared"}
        traits |= {"about_site"} if sign("site_types").fullmatch(kind) else set()
        for path, names, seen in leaves(item):
            if "@" not in path.replace('"@value"', ""):
                rule, depth = Rule(source=LinkedData(type=kind, path=path)), path.count(".")
                named = [*names, Name(f"{kind} {names[0].text}" if depth == 0 else kind, "context")]
                named += standard_names(path) if "about_site" not in traits or path.startswith("date") else ()
                yield Candidate(rule, seen, named, set(traits), 0.95, 0.9 ** max(depth - 1, 0))


def _script_data(page: Page) -> Iterator[Candidate]:
    for selector, data in embedded_data(page):
        for path, names, seen in leaves(data, deepest=_SCRIPT_DEPTH):
            rule, placement = Rule(source=JsonPath(path=path, script=selector)), _IN_A_ROW ** path.count("[]")
            yield Candidate(rule, seen, names, {"unseen", "script"}, GENERATED, placement)
