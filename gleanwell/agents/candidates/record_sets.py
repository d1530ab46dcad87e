"""Everything that pages offer, whatever their format."""

from gleanwell.agents.candidates.candidate import Pool, RecordSet
from gleanwell.agents.candidates.data import embedded_offers, json_document_offer, json_offers, xml_offers
from gleanwell.agents.candidates.files import file_offer, table_offers
from gleanwell.agents.candidates.html_groups import group_candidates
from gleanwell.agents.candidates.html_lists import RecordPicker, list_offers, record_candidates
from gleanwell.agents.candidates.html_pages import page_offer
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import Record, records


def many_from(pages: list[Page], pick: RecordPicker | None = None, least: int = 2) -> list[RecordSet]:
    """Sets of records, found in the first page and read from all. `least` is the smallest set worth offering."""
    first = pages[0]
    match first.format:
        case "json":
            offers = json_offers(first)
        case "xml":
            offers = xml_offers(first)
        case "file":
            offers = list(table_offers(first))
        case "html":
            offers = [*list_offers(first, pick, least), *embedded_offers(first)]
    others = [page for page in pages[1:] if page.format == first.format]
    return [offer.over(offer.records + [r for page in others for r in records(page, offer.rule)]) for offer in offers]


def one_from_each(pages: list[Page]) -> RecordSet | None:
    alike = [page for page in pages if page.format == pages[0].format]
    match pages[0].format:
        case "json":
            return json_document_offer(alike)
        case "file":
            return file_offer(alike)
        case "html":
            return page_offer(alike)
        case "xml":
            return None


def widened(offer: RecordSet, more: list[Record]) -> RecordSet:
    """With further records, and the candidates that only they show."""
    wider = offer.over(offer.records + more)
    if more and offer.rule is None:
        return one_from_each(list(dict.fromkeys([offer.pages[0], *(r.page for r in more), *offer.pages]))) or wider
    if more and more[0].anchor is not None and more[0].page.format == "html":
        # What stands above the further records may be the earlier ones.
        every = [record for page in wider.pages for record in records(page, offer.rule)]
        found = [*(c for c in record_candidates(more) if "group" not in c.traits), *group_candidates(every)]
    else:
        pages = list(dict.fromkeys(record.page for record in more))
        found = [c for page in pages[-1:] for o in many_from([page]) if o.rule == offer.rule for c in o.candidates]
    pool = Pool()
    for candidate in (*offer.candidates, *found):
        pool.add(candidate)
    wider.candidates = pool.all()
    return wider
