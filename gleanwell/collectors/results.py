"""Turns what came back for a claimed page into the result that is committed: its outcome, items and leads."""

from collections.abc import Callable, Collection
from dataclasses import replace
from itertools import pairwise

from gleanwell.collectors.chain import Chain, Link
from gleanwell.collectors.harvest import Harvest, harvest
from gleanwell.collectors.paginators import Trail, counts_blindly
from gleanwell.schemas.config import FileStage, Pager, SearchStage
from gleanwell.schemas.documents import Document, Outcome, Request, Visit
from gleanwell.schemas.errors import Unreadable
from gleanwell.schemas.frontier import Claim, Item, Lead, Result
from gleanwell.schemas.runs import VISIT, Ending, Run
from gleanwell.store.encoding import digest, dumps, loads
from gleanwell.web.outcomes import outcome_of

# How sites answer a page number or an offset that is out of range.
_PAST_END = frozenset({204, 400, 404, 410, 416, 422})

Knows = Callable[[Collection[str]], bool]


class Results:
    def __init__(self, chain: Chain, run: Run, knows: Knows | None) -> None:
        """In an incremental run, `knows` tells whether first-stage records are all published already."""
        self._chain, self._knows, self._deepest = chain, knows, run.budget.depth
        self.reach = run.reach

    def first_leads(self) -> list[Lead]:
        link = self._chain.first
        form = isinstance(link.stage, SearchStage) and link.stage.form_page and not link.browser
        return [
            Lead(self._chain.digest(link.number, request), link.number, request, number=0)
            if form
            else self._first_page(link, request, 0)
            for request in self._chain.first_requests()
        ]

    def failure(self, claim: Claim, outcome: Outcome, cause: str, document: Document | None = None) -> Result:
        ending: Ending | None = "lost" if self._chain.links[claim.lead.stage].many else None
        return Result(claim.id, claim.lead, outcome, document, cause, ending=ending)

    def of_document(self, claim: Claim, document: Document) -> Result:
        lead = claim.lead
        link = self._chain.links[lead.stage]
        trail = Trail(**loads(lead.trail)) if lead.trail else None
        blind = trail is not None and isinstance(link.stage, Pager) and counts_blindly(link.stage.paginator, trail)
        outcome = outcome_of(document.status)
        if blind and (document.status in _PAST_END or (outcome == "ok" and not document.body.strip())):
            return Result(claim.id, lead, "past_end", document, ending="empty" if outcome == "ok" else "not_found")
        if outcome != "ok":
            return self.failure(claim, outcome, f"{lead.request.url} answers {document.status}.", document)
        try:
            crop = harvest(link.stage, lead.request, document, link.setting, trail)
        except Unreadable as error:
            return self.failure(claim, "unreadable", error.cause, document)
        if crop.wall and blind and trail and trail.owed is not None and trail.owed <= 0:
            return Result(claim.id, lead, "past_end", document, ending="not_found")
        if crop.wall:
            return self.failure(claim, "wall", f"{lead.request.url} is {crop.wall}.", document)
        return self._success(claim, link, document, crop)

    def of_visit(self, claim: Claim, visit: Visit, *, cut_by_sample: bool) -> list[Result]:
        """One result for each rendered document. Only the last may lead on to another visit."""
        lead = claim.lead
        results = []
        for offset, document in enumerate(visit.documents):
            if offset:
                claim = Claim(None, self.later_state(lead, offset), None)
            results.append(self.of_document(claim, document))
        for result in results[:-1]:
            result.leads = [each for each in result.leads if each.stage != lead.stage]
            result.ending = result.ending if result.outcome != "ok" else None
        last = results[-1]
        if last.outcome == "ok" and visit.ending != "no_next":
            last.ending = "sample" if cut_by_sample and visit.ending == "scope" else visit.ending
            last.error = visit.failures[-1] if visit.ending == "lost" and visit.failures else None
            last.leads = [each for each in last.leads if each.stage != lead.stage]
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
        result.ending = crop.ending
        if crop.following and self._is_known(link, crop):
            result.ending = "known"
        else:
            result.leads += [self._next_page(link, lead, request, crop.trail) for request in crop.following]
        following = self._chain.after.get(link.number)
        for row in crop.rows:
            leads = []
            if following:
                only_first = isinstance(following.stage, FileStage) and following.stage.attachments == "first"
                urls = row.urls[:1] if only_first else row.urls
                leads = [self._first_page(following, following.request(url), lead.depth + 1) for url in urls]
                result.leads += leads
            result.items.append(
                Item(row.record, row.values, row.problems, list(dict.fromkeys(x.digest for x in leads)))
            )
        return result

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
        if not (self._knows and incremental and link is self._chain.first):
            return False
        dates = [str(row.values.get(incremental.date_field) or "") for row in crop.rows]
        newest_first = all(dates) and len(set(dates)) > 1 and all(a >= b for a, b in pairwise(dates))
        return newest_first and self._knows([digest(row.values) for row in crop.rows])
