"""Takes out of a set the items of a side box that has the same markup as the page's own list."""

from collections import defaultdict
from dataclasses import replace

from gleanwell.agents.candidates.html_selectors import unique_selectors
from gleanwell.agents.candidates.html_sets import ElementSet
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.candidates.markup import sign, tag_of
from gleanwell.extraction.page import Page
from gleanwell.extraction.pagers import next_controls
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import select, xpath
from gleanwell.quality.forms import link_form
from gleanwell.schemas.rules import CssRecords


def without_side_lists(found: ElementSet, page: Page) -> ElementSet:
    """The page's own list is the longest, with whatever shares a box with it and the page's heading or pager."""
    lists: dict[Element | None, list[Element]] = defaultdict(list)
    for element in found.elements:
        lists[element.getparent()].append(element)
    parent, longest = max(lists.items(), key=lambda pair: len(pair[1]))
    if parent is None or len(lists) < 2 or len(longest) < 3 or parent in layout_of(page.html).framed:
        return found
    marks = {*page.html.iter("h1"), *(control for control, _ in next_controls(page))}
    home = next((box for box in (parent, *parent.iterancestors()) if not marks.isdisjoint(box.iter())), None)
    sides = [items for items in lists.values() if items is not longest and _is_aside(items, longest, home, page)]
    if not sides:
        return found
    return _narrowed(found, [each for each in found.elements if not any(each in side for side in sides)], parent, page)


def _narrowed(found: ElementSet, own: list[Element], parent: Element, page: Page) -> ElementSet:
    """To just these elements, if the box that holds them has a selector."""
    holder = next(box for box in (parent, *parent.iterancestors()) if all(box in e.iterancestors() for e in own))
    item = found.rule.selector.rpartition(" > ")[2].replace("*", tag_of(own[0]))
    for box, _ in unique_selectors(holder, page.html):
        for selector in (f"{box} > {item}", f"{box} {found.rule.selector}", f"{box} {item}"):
            if select(page.html, selector) == own:
                return replace(found, rule=CssRecords(selector=selector, siblings=found.rule.siblings), elements=own)
    return found


def _is_aside(items: list[Element], own: list[Element], home: Element | None, page: Page) -> bool:
    """It lies in the site's frame, or stands apart and links to another kind of page."""
    marks = " ".join(xpath(items[0], "ancestor-or-self::*[position() < 5]/@*[name() = 'class' or name() = 'id']"))
    if sign("lead").search(marks):
        return False
    if items[0] in layout_of(page.html).framed:
        return True
    theirs, ours = _forms(items, page), _forms(own, page)
    is_apart = home is not None and home not in items[0].iterancestors()
    return is_apart and len(items) > 1 and bool(theirs and ours) and theirs.isdisjoint(ours)


def _forms(items: list[Element], page: Page) -> set[str]:
    hrefs = (href for item in items for href in xpath(item, "descendant-or-self::a[1]/@href"))
    return {link_form(url) for href in hrefs if (url := page.absolute(href))}
