"""An API whose one reply has a round number of records, and says nothing of more: it may have been cut off."""

from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from gleanwell.agents.drivers.builtin.sites.job import Job, restarted
from gleanwell.agents.drivers.builtin.sites.last_id import by_last_id
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.verification.waivers import is_waived, waiver
from gleanwell.collectors.requests import with_parameters
from gleanwell.extraction.endings import LIMIT_PARAM, ROUND_CAPS
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import records_of
from gleanwell.schemas.config import ApiStage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.paging import Offset, PageNumber, Paginator
from gleanwell.schemas.questions import Option, Question, Unsettled
from gleanwell.schemas.rules import JsonRecords

# As Socrata, OData, json-server, ArcGIS and Elasticsearch name them. The planner has tried the commonest already.
_OFFSETS = ("offset", "$offset", "$skip", "_start", "_offset", "resultOffset", "from")
_PAGES = ("page", "_page")
_LIMITS = ("limit", "$limit", "$top", "_limit", "per_page", "page_size", "size", "rows")
# The size that is asked for. It is no round number, so a reply that is cut off there is told from one that is not.
_LARGER = 100_001


def past_round_reply(job: Job, start: Page, proposal: Proposal) -> Proposal:
    """Looks for a way to the other records, and asks where there is none. The gate would refuse the run as it is."""
    first, asked = proposal.config.stages[0], job.requirement
    if not (isinstance(first, ApiStage) and isinstance(rule := first.records, JsonRecords)) or asked.pages:
        return proposal
    known = _data(start, rule)
    limits = [name for name, value in parse_qsl(urlsplit(start.url).query) if _is_limit(name, value, len(known))]
    is_open = not (first.paginator or first.total or (asked.rows and asked.rows <= len(known)))
    if not (is_open and first.urls == asked.urls and (limits or len(known) in ROUND_CAPS)):
        return proposal
    answer = waiver("this one reply is all that is wanted")
    if is_waived(answer, asked):
        return restarted(proposal, "its one reply is all that is wanted", pages=1)
    if paginator := next(_paginators(job, start, rule), None):
        return restarted(proposal, "it gives further records when they are asked for", paginator=paginator)
    if url := next(_larger_replies(job, start, rule, limits or list(_LIMITS)), None):
        return restarted(proposal, "it gives all its records when a higher limit is asked for", urls=[url])
    text = (
        f"{start.url} gives exactly {len(known):,} records, which looks like a limit, and none of the usual "
        "parameters brings more. Are these all that you want?"
    )
    advice = "If there are more, put the API's own parameter for the page or the limit in the address, as in ?page=1."
    option = Option(label=f"Collect that one reply, now {len(known):,} records", hint=answer)
    raise Unsettled([Question(text=text, options=[option])], advice=advice)


def _is_limit(name: str, value: str, count: int) -> bool:
    return value == str(count) and LIMIT_PARAM.fullmatch(name) is not None


def _data(page: Page | None, rule: JsonRecords) -> list[str]:
    unnested = rule.model_copy(update={"children": None})
    return [repr(record.data) for record in records_of([page], unnested)] if page else []


def _reply_to(job: Job, start: Page, name: str, value: int) -> Page | None:
    return job.probe.maybe(with_parameters(Request(start.url), {name: value}))


def _paginators(job: Job, start: Page, rule: JsonRecords) -> Iterator[Paginator]:
    """One is right if its reply has records, and none that the first had."""
    known = _data(start, rule)
    guesses: list[tuple[str, int, Paginator]] = [(name, len(known), Offset(param=name)) for name in _OFFSETS]
    guesses += [(name, 2, PageNumber(param=name)) for name in _PAGES]
    for name, value, paginator in guesses:
        if (found := _data(_reply_to(job, start, name, value), rule)) and set(known).isdisjoint(found):
            yield paginator
    yield from by_last_id(job, start, rule)


def _larger_replies(job: Job, start: Page, rule: JsonRecords, names: list[str]) -> Iterator[str]:
    """A reply that ends at another hundred has only met the server's own limit."""
    known = _data(start, rule)
    for name in names:
        page = _reply_to(job, start, name, _LARGER)
        if page and len(known) < (count := len(_data(page, rule))) < _LARGER and count % 100:
            yield page.url
