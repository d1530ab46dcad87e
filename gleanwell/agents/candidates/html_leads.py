"""The lead items of a list: the one or two that a page sets apart, above the rest and in a layout of their own."""

from dataclasses import replace

from gleanwell.agents.candidates.html_selectors import unique_selectors
from gleanwell.agents.candidates.html_sets import ElementSet
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.markup import sign
from gleanwell.extraction.page import Page
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import select, xpath
from gleanwell.quality.forms import link_form
from gleanwell.schemas.rules import CssRecords

_MOST_LEADS, _FEWEST_RECORDS = 2, 3
_HEADLINE_LINKS = "//a[@href][ancestor::h1 or ancestor::h2 or ancestor::h3 or .//h1 or .//h2 or .//h3]"


def with_leads(found: ElementSet, page: Page) -> ElementSet | None:
    """A lead's headline links to an address of the records' form, which none of them links to."""
    layout, first = layout_of(page.html), found.elements[0]
    if found.rule.siblings or len(found.elements) < _FEWEST_RECORDS or first not in layout.position:
        return None
    around, shortest = set(first.iterancestors()), min(layout.length[element] for element in found.elements)
    boxes = dict.fromkeys(_box(link, around) for link in _headlines_above(found.elements, page))
    leads = [box for box in boxes if layout.length[box] >= shortest and not _is_furniture(box)]
    selectors = [selector for lead in leads for selector, _ in unique_selectors(lead, page.html)[:1]]
    rule = CssRecords(selector=", ".join([*selectors, found.rule.selector]))
    members = select(page.html, rule.selector)
    if 0 < len(leads) <= _MOST_LEADS and members == [*leads, *found.elements]:
        return replace(found, rule=rule, elements=members)
    return None


def _headlines_above(records: list[Element], page: Page) -> list[Element]:
    layout = layout_of(page.html)
    links = [{page.absolute(a.get("href", "")) for a in record.iter("a")} - {None} for record in records]
    own = [{link_form(str(url)) for url in urls if sum(url in other for other in links) == 1} for urls in links[:12]]
    forms, known = set.intersection(*own), {None, page.url}.union(*links)
    return [
        link
        for link in xpath(page.html, _HEADLINE_LINKS)
        if layout.position.get(link, len(layout.elements)) < layout.position[records[0]]
        and (url := page.absolute(link.get("href"))) not in known
        and link_form(str(url)) in forms
    ]


def _box(link: Element, around: set[Element]) -> Element:
    """The link's article, or else the most that holds it and none of the list."""
    lineage = [element for element in (link, *link.iterancestors()) if element not in around]
    return next((element for element in lineage if element.tag == "article"), lineage[-1])


def _is_furniture(box: Element) -> bool:
    """A side box may hold a lead, where it says so."""
    marks = " ".join(xpath(box, "(. | .. | ../..)/@*[name() = 'class' or name() = 'id']"))
    return box in layout_of(box.getroottree().getroot()).framed and not sign("lead").search(marks)
