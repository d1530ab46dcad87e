"""Decides what a stage reads: one of the page's sets of records, or the page as one record."""

from typing import Protocol

from gleanwell.agents.candidates.candidate import Offer
from gleanwell.agents.candidates.layout import layout_of
from gleanwell.agents.drivers.builtin.choosing.ranking import SURE, TAUGHT
from gleanwell.agents.drivers.builtin.choosing.selection import Question, Selection, select
from gleanwell.agents.drivers.builtin.choosing.sets import best_first
from gleanwell.extraction.matching import same_value
from gleanwell.extraction.page import Page
from gleanwell.extraction.selecting import select as css
from gleanwell.schemas.rules import Article

# An offer far less prominent than the page's first is a side box, unless its labels or the examples say otherwise.
_LEAST_SHARE, _LEAST_PROMINENCE = 0.3, 0.03
# From this prominence, a set of records is what the page is there for.
_DOMINANT = 0.35
_ITEM_TYPES = frozenset("Article NewsArticle BlogPosting Product Recipe JobPosting Book Movie".split())
_MOST_TRIED = 3


class Judge(Protocol):
    def decide(self, question: Question, sets: list[Offer], whole: Offer | None) -> list[Selection]:
        """The ways to read a stage's pages that are worth trying, in order."""


class BySignals:
    """Decides by words and examples alone."""

    def decide(self, question: Question, sets: list[Offer], whole: Offer | None) -> list[Selection]:
        top = max((offer.prominence for offer in sets), default=0.0)
        eligible = [selection for selection in best_first(question, sets) if is_eligible(selection, top)]
        # The page's main list may show none of the fields, and lead to pages that have them all.
        lists = [each for n, each in enumerate(eligible) if n < _MOST_TRIED or each.offer.prominence == top]
        if whole is None:
            return lists
        page = select(question, whole)
        if not lists:
            return [page]
        return lists if _is_a_list(page, lists[0], question.many) else [page]


def is_eligible(selection: Selection, top: float) -> bool:
    fits, prominence = selection.fits.values(), selection.offer.prominence
    taught = any(fit.score >= TAUGHT for fit in fits)
    labelled = sum(fit.signals["name"] >= 0.9 for fit in fits) >= 2 and not selection.missing
    return taught or (labelled and prominence > 0.1 * top) or prominence >= max(_LEAST_SHARE * top, _LEAST_PROMINENCE)


def _is_a_list(page: Selection, listed: Selection, many: bool | None) -> bool:
    """`many` is what the description suggests."""
    first = page.offer.pages[0]
    if first.format != "html":
        nested = any("[]" in getattr(fit.rule.source, "path", "") for fit in page.fits.values())
        is_column = any(
            fit.kind in ("date", "number") and name in page.fits and page.fits[name].kind == "text"
            for name, fit in listed.fits.items()
        )
        return len(listed.fits) >= len(page.fits) and (many is not False or nested or is_column or bool(page.missing))
    if page.lesson and len(set(page.lesson.records)) > 1 and not page.missing and not many:
        return False  # Each example is a page of its own.
    any_page_has = {aim.wanted.name for aim in page.question.aims if aim.concept in ("title", "link", "image")}
    own = {name: fit for name, fit in page.fits.items() if name not in any_page_has}
    shared = own.keys() & listed.fits.keys()
    inside = bool(shared) and all(
        any(same_value(value, own[name].values[0]) for value in listed.whole.values(listed.fits[name].rule) if value)
        for name in shared
    )
    if shared and not page.missing and all(_is_only_once(listed, name) for name in shared) and not many:
        return False
    dominant = listed.offer.prominence >= _DOMINANT
    labelled = not listed.missing and all(fit.score >= SURE for fit in listed.fits.values())
    if lists_files(page) and dominant and not listed.missing and not listed.rivals:
        return True
    if many is False:
        return bool(page.missing) and labelled and dominant
    if _is_an_item(first, page.offer, listed.offer):
        return bool(many and listed.fits) and (labelled or not own or bool(page.missing)) and not listed.missing
    if many:
        return True
    stated = [fit.score >= SURE and fit.signals["place"] == 1 for fit in own.values()]
    if stated and all(stated) and not page.missing and not labelled and not inside:
        return False
    if len(page.offer.records) == 1 and dominant and not listed.missing and _has_links(listed.offer):
        return True
    if page.missing:
        return dominant or (len(listed.fits) >= len(own) and (labelled or listed.offer.prominence >= _DOMINANT / 2))
    paired = len(listed.fits) > 1 and not listed.missing
    alone = len(page.offer.records) == 1
    return (inside and paired) or (not own and (dominant or (alone and paired))) or (dominant and inside and alone)


def lists_files(page: Selection) -> bool:
    """Asked for a file's name, the page has several that are as likely."""
    return any("file_name" in fits[0].candidate.traits for fits in page.rivals.values())


def _is_only_once(listed: Selection, name: str) -> bool:
    """Where one record alone has a field, the records are the parts of a page."""
    fit = listed.fits[name]
    return len(fit.values) - fit.gaps <= len(listed.offer.pages) or ("group" in fit.candidate.traits and fit.gaps > 0)


def _is_an_item(page: Page, whole: Offer, listed: Offer) -> bool:
    """Whether the page is about one thing: it says so, or most of its text is one article outside the records."""
    if listed.prominence >= _DOMINANT and len(listed.records) > 2 * len(listed.pages) and _has_links(listed):
        return False
    if _ITEM_TYPES & page.linked_data.keys() or css(page.html, 'meta[property="og:type"][content*="product"]'):
        return True
    layout, members = layout_of(page.html), {record.anchor for record in listed.records}
    sources = [c.rule.source for c in whole.candidates if isinstance(c.rule.source, Article)]
    for box in [box for source in sources[:1] for box in css(page.html, source.selector)[:1]]:
        apart = members.isdisjoint((box, *box.iterancestors()))
        held = (
            r
            for r in listed.records
            if r.anchor is not None and r.anchor.tag != "p" and box in r.anchor.iterancestors()
        )
        own = layout.plain(box) - sum(layout.plain(part) for record in held for part in record.extent)
        return apart and own > 0.5 * layout.content_length and own > 400
    return False


def _has_links(offer: Offer) -> bool:
    return (
        sum(next(r.element.iter("a"), None) is not None for r in offer.records if r.node is not None)
        > len(offer.records) / 2
    )
