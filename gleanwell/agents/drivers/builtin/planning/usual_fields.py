"""The fields of a page's main record, for a description that names none."""

from gleanwell.agents.candidates.record_sets import many_from, one_from_each
from gleanwell.agents.drivers.builtin.planning.refusals import no_records
from gleanwell.agents.drivers.builtin.ranking.selection import Query, select
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.requirement.column_names import column_name
from gleanwell.extraction.page import Page
from gleanwell.schemas.requirement import Wanted

_USUAL = ("title", "date", "author", "price", "link")
_MOST_FIELDS = 30
# A set of records less prominent than this is not what the page is there for.
_PROMINENT = 0.25
# The job as a whole has to reach the bar, so a field that nobody asked for is taken only where it is beyond doubt.
_CLEAR = 0.95


def usual_fields(pages: list[Page]) -> list[Wanted]:
    """The source's own labels, and those of the usual fields that it clearly has."""
    offer = max(many_from(pages), key=lambda offer: offer.prominence, default=None)
    if offer is None or offer.prominence < _PROMINENT:
        offer = one_from_each(pages)
    if offer is None:
        raise no_records(pages[0].url)
    is_data = offer.pages[0].format != "html"
    origins = ("label", "key") if is_data else ("label",)
    labels = [
        c.names[0].text for c in offer.candidates if c.names and c.names[0].origin in origins and c.placement > 0.8
    ]
    usual = () if is_data or (labels and offer.records[0].cells) else (*_USUAL, *["body"] * (offer.rule is None))
    wanted = {column_name(words): Wanted(name=column_name(words), words=words) for words in (*usual, *labels)}
    selection = select(Query([Target(field) for field in list(wanted.values())[:_MOST_FIELDS]]), offer)
    fields = [field for name, field in wanted.items() if selection.certainty(name) >= _CLEAR]
    if not fields:
        raise no_records(pages[0].url)
    return fields
