"""An API that says that it has more, and is paged by the id of the last record that it gave."""

import re
from collections.abc import Iterator

from gleanwell.agents.candidates.data import leaves
from gleanwell.agents.drivers.builtin.sites.job import Job, restarted
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.collectors.requests import with_parameters
from gleanwell.extraction.endings import MORE_KEY
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import records, records_of
from gleanwell.schemas.config import ApiStage
from gleanwell.schemas.documents import Request
from gleanwell.schemas.paging import Cursor
from gleanwell.schemas.rules import JsonPath, JsonRecords, Rule

# The names that well-known APIs give the parameter, the commonest first.
_PARAMS = (
    "starting_after",
    "after",
    "after_id",
    "since_id",
    "last_id",
    "start_after",
    "cursor",
    "max_id",
    "before",
    "from_id",
)
_ID = re.compile(r"_?id|uuid|key|\w+_id", re.IGNORECASE)


def more_flag(page: Page) -> Rule | None:
    """The member of a JSON reply that says that more records follow."""
    found = leaves(page.json) if page.format == "json" and isinstance(page.json, dict) else ()
    paths = (path for path, _, seen in found if seen == "True" and "[" not in path)
    path = next((path for path in paths if MORE_KEY.fullmatch(path.rpartition(".")[2].strip('"'))), None)
    return Rule(source=JsonPath(path=path)) if path else None


def with_paging(job: Job, start: Page, proposal: Proposal) -> Proposal:
    """The proposal with the reply's flag as its end, and with paging by id where it has no other."""
    first, more = proposal.config.stages[0], more_flag(start)
    if not (more and isinstance(first, ApiStage) and isinstance(first.records, JsonRecords) and first.method == "GET"):
        return proposal
    if first.urls != job.requirement.urls or job.requirement.pages == 1:
        return proposal
    if paginator := first.paginator or next(by_last_id(job, start, first.records), None):
        return restarted(
            proposal,
            "it says in each reply whether it has more",
            paginator=paginator,
            more=more,
            pages=job.requirement.pages,
        )
    return proposal


def by_last_id(job: Job, start: Page, rule: JsonRecords) -> Iterator[Cursor]:
    """A parameter is right if the reply to it has records, and none that the first had."""
    known = [record.data for record in records(start, rule)]
    last = known[-1] if known and isinstance(known[-1], dict) else {}
    for key in sorted(filter(_ID.fullmatch, last), key=len)[:1]:
        for param in _PARAMS:
            page = job.probe.maybe(with_parameters(Request(start.url), {param: last[key]}))
            found = [record.data for record in records_of([page], rule)] if page else []
            if found and not any(each in known for each in found):
                yield Cursor(params={param: Rule(source=JsonPath(path=f"{rule.path} | [-1].{key}"))})
