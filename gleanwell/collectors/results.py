"""Turns what came back for a claimed page into the result that is committed: its outcome, items and leads."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import islice, pairwise

from gleanwell.collectors.boilerplate import DetailReader
from gleanwell.collectors.chain import Chain, Link
from gleanwell.collectors.harvest import Gleaned, Harvest, file_rows, harvest
from gleanwell.collectors.paginators import Trail, counts_blindly, look_past
from gleanwell.extraction.page import Page
from gleanwell.extraction.walls import NOT_FOUND
from gleanwell.schemas.config import DetailStage, FileStage, SearchStage
from gleanwell.schemas.documents import Document, Outcome, Request, Visit
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.frontier import Claim, Lead, Result
from gleanwell.schemas.rules import FileRecords
from gleanwell.schemas.runs import VISIT, Ending, Run
from gleanwell.store.encoding import digest, dumps, loads, packed
from gleanwell.web.outcomes import outcome_of
from gleanwell.web.replies import answers, leads_home

# How sites answer a page number or an offset that is out of range.
_PAST_END = frozenset({204, 400, 404, 410, 416, 422})
# Failures that say nothing of whether a page exists.
_PASSING: frozenset[Outcome] = frozenset({"throttled", "timeout", "unreachable"})
# As text, items take a fifth of the memory, so those of a long file are encoded this many at a time.
PARCEL_ITEMS = 1000

Knows = Callable[[Collection[str]], bool]


class Results:
    def __init__(self, chain: Chain, run: Run, knows: Knows | None) -> None:
        """In an incremental run, `knows` tells whether first-stage records are all published already."""
        self._chain, self._knows, self._deepest = chain, knows, run.budget.depth
        self.reach = run.reach
        self._details = {
            number: DetailReader(link.stage, link.setting)
            for number, link in chain.links.items()
            if isinstance(link.stage, DetailStage)
        }

    def first_leads(self) -> list[Lead]:
        leads = []
        for link in self._chain.starts:
            form = isinstance(link.stage, SearchStage) and link.stage.form_page and not link.browser
            leads += [
                Lead(self._chain.digest(link.number, request), link.number, request, number=0)
                if form
                else self._first_page(link, request, 0)
                for request in link.first_requests()
            ]
        return leads

    def failure(self, claim: Claim, outcome: Outcome, cause: str, document: Document | None = None) -> Result:
        lead, link = claim.lead, self._chain.links[claim.lead.stage]
        if (trail := _trail(lead)) and trail.gap and outcome not in _PASSING:
            return Result(claim.id, lead, "past_end", document, ending=trail.gap)
        if outcome == "missing" and link.has_pattern and not lead.depth:
            return Result(claim.id, lead, "past_end", document, ending="not_found")
        return Result(claim.id, lead, outcome, document, cause, ending="lost" if link.many else None)

    def of_document(self, claim: Claim, document: Document) -> Result:
        lead = claim.lead
        link, trail, url = self._chain.links[lead.stage], _trail(lead), lead.request.url
        blind = trail if trail and counts_blindly(getattr(link.stage, "paginator", None), trail) else None
        outcome = outcome_of(document.status)
        if blind and (document.status in _PAST_END or (outcome == "ok" and not document.body.strip())):
            return self._past_end(claim, document, blind, "empty" if outcome == "ok" else "not_found")
        if outcome != "ok":
            return self.failure(claim, outcome, answers(url, document), document)
        if self._may_be_gone(link, lead) and leads_home(url, document):
            return self.failure(claim, "missing", f"{url} is gone: it redirects to {document.url}.", document)
        return self._of_content(claim, document, trail, blind)

    def _of_content(self, claim: Claim, document: Document, trail: Trail | None, blind: Trail | None) -> Result:
        """`blind` is the trail again, where the paginator counts on with no sign that there is a further page."""
        lead, link, url = claim.lead, self._chain.links[claim.lead.stage], claim.lead.request.url
        try:
            if isinstance(link.stage, FileStage) and isinstance(link.stage.records, FileRecords):
                return self._of_file(claim, link.stage, link.stage.records, document)
            crop = self._harvest(link, lead.request, document, trail)
        except Unreadable as error:
            return self.failure(claim, "unreadable", error.cause, document)
        if crop.wall:
            return self._wall(claim, document, crop.wall, blind)
        if crop.trouble and crop.ending is None:
            cause = f"{url} answers with an error in place of records: “{crop.trouble}”."
            return self.failure(claim, "server_error", cause, document)
        if trail and trail.gap and crop.ending == trail.gap:
            return Result(claim.id, lead, "past_end", document, ending=trail.gap)
        return self._success(claim, link, document, crop)

    def _of_file(self, claim: Claim, stage: FileStage, rule: FileRecords, document: Document) -> Result:
        link = self._chain.links[claim.lead.stage]
        count, rows = file_rows(stage, rule, Page(document, stage.encoding, link.setting.timezone), link.setting)
        is_thinned = link.setting.thins(count)
        result = Result(
            claim.id, claim.lead, "ok", document, records=count, ending="sample" if is_thinned else "single"
        )
        self._add_rows(result, link, rows)
        return result

    def _harvest(self, link: Link, request: Request, document: Document, trail: Trail | None) -> Harvest:
        if trail is None and link.number in self._details:
            return self._details[link.number].harvest(request, document)
        return harvest(link.stage, request, document, link.setting, trail)

    def _may_be_gone(self, link: Link, lead: Lead) -> bool:
        """A list that the user named may well redirect to the front page, and be there."""
        is_one_of_many = lead.depth > 0 or link.has_pattern or (not link.many and len(link.stage.urls) > 1)
        return lead.number == 1 and is_one_of_many and not (link.starts and link.many and lead.depth)

    def _wall(self, claim: Claim, document: Document, wall: str, blind: Trail | None) -> Result:
        if blind and blind.owed is not None and blind.owed <= 0:
            return Result(claim.id, claim.lead, "past_end", document, ending="not_found")
        is_gone = wall == NOT_FOUND and self._chain.links[claim.lead.stage].has_pattern
        return self.failure(claim, "missing" if is_gone else "wall", f"{claim.lead.request.url} is {wall}.", document)

    def _past_end(self, claim: Claim, document: Document, trail: Trail, ending: Ending) -> Result:
        lead, link = claim.lead, self._chain.links[claim.lead.stage]
        result = Result(claim.id, lead, "past_end", document, ending=trail.gap or ending)
        if beyond := look_past(getattr(link.stage, "paginator", None), lead.request, trail):
            further = replace(trail, number=trail.number + 1, gap=ending, uneven=trail.uneven and ending == "empty")
            result.ending, result.leads = None, [self._next_page(link, lead, beyond, further)]
        return result

    def of_visit(self, claim: Claim, visit: Visit, *, cut_by_sample: bool) -> list[Result]:
        """One result for each rendered document. Only the last may lead on to another visit."""
        lead = claim.lead
        results = []
        for offset, document in enumerate(visit.documents):
            if offset:
                claim = Claim(None, self.later_state(lead, offset), None)
            results.append(self.of_document(claim, document))
        for result in results[:-1]:
            result.leads = [each for each in result.leads if not each.series]
            result.ending = result.ending if result.outcome != "ok" else None
        last = results[-1]
        if last.outcome == "ok" and visit.ending != "no_next":
            last.ending = "sample" if cut_by_sample and visit.ending == "scope" else visit.ending
            last.error = visit.failures[-1] if visit.ending == "lost" and visit.failures else None
            last.leads = [each for each in last.leads if not each.series]
        elif last.ending == "single":
            last.ending = "no_next"
        return results

    def later_state(self, lead: Lead, offset: int) -> Lead:
        request = Request(lead.request.url, VISIT, str(offset + 1).encode())
        identity = self._chain.digest(lead.stage, request)
        return replace(
            lead, digest=identity, request=request, series=lead.series or lead.digest, number=lead.number + offset
        )

    def _success(self, claim: Claim, link: Link, document: Document, crop: Harvest) -> Result:
        lead = claim.lead
        result = Result(claim.id, lead, "ok", document, records=crop.found, repeats=crop.repeats, total=crop.total)
        result.ending, result.error, result.adverts = crop.ending, crop.trouble, crop.adverts
        result.leads += [self._first_page(link, link.request(url), lead.depth + 1) for url in crop.branches]
        if crop.following and self._is_known(link, crop):
            result.ending = "known"
        else:
            result.leads += [self._next_page(link, lead, request, crop.trail) for request in crop.following]
        self._add_rows(result, link, iter(crop.rows))
        return result

    def _add_rows(self, result: Result, link: Link, rows: Iterator[Gleaned]) -> None:
        following = self._chain.after.get(link.number)
        while parcel := list(islice(rows, PARCEL_ITEMS)):
            items = []
            for row in parcel:
                leads = self._leads_of(row, link, following, result.lead.depth + 1) if following else []
                result.leads += leads
                links = list(dict.fromkeys(lead.digest for lead in leads)) if leads else []
                items.append((row.record, row.values, row.problems, links))
            result.parcels.append(packed(items))
            result.kept += len(items)

    def _leads_of(self, row: Gleaned, link: Link, following: Link, depth: int) -> list[Lead]:
        only_first = isinstance(following.stage, FileStage) and following.stage.attachments == "first"
        urls = row.urls[:1] if only_first else row.urls
        leads = [self._first_page(following, following.request(url), depth) for url in urls]
        stamp = link.stage.modified and row.values.get(link.stage.modified)
        return [replace(lead, stamp=str(stamp)) for lead in leads] if stamp else leads

    def _first_page(self, link: Link, request: Request, depth: int) -> Lead:
        held = self.reach is not None or depth > self._deepest
        return Lead(self._chain.digest(link.number, request), link.number, request, depth=depth, held=held)

    def _next_page(self, link: Link, lead: Lead, request: Request, trail: Trail | None) -> Lead:
        if link.browser:
            request = Request(request.url, VISIT)
        if lead.number == 0:
            return replace(self._first_page(link, request, 0), trail=dumps(Trail()))
        number, depth = lead.number + 1, lead.depth + 1
        held = (self.reach is not None and number > self.reach) or depth > self._deepest
        identity = self._chain.digest(link.number, request)
        memory = dumps(trail)
        return Lead(
            identity, link.number, request, lead.series or lead.digest, number, depth, memory, held, lead.reread
        )

    def _is_known(self, link: Link, crop: Harvest) -> bool:
        """A whole page of published rows ends an incremental run, if the page shows that it is newest first."""
        incremental = self._chain.config.incremental
        if not (self._knows and incremental and link.starts):
            return False
        dates = [str(row.values.get(incremental.date_field) or "") for row in crop.rows]
        newest_first = all(dates) and len(set(dates)) > 1 and all(a >= b for a, b in pairwise(dates))
        return newest_first and self._knows([digest(row.values) for row in crop.rows])


def _trail(lead: Lead) -> Trail | None:
    return Trail(**loads(lead.trail)) if lead.trail else None
