"""Decides which shape a site has, from the description's words first and then from what the pages show."""

import re
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from urllib.parse import urlsplit

from gleanwell.agents.drivers.builtin.sites.attachments import by_attachment
from gleanwell.agents.drivers.builtin.sites.branches import ALL_LISTS, with_branches
from gleanwell.agents.drivers.builtin.sites.children import by_children, by_children_spoken_of
from gleanwell.agents.drivers.builtin.sites.finding import pages_named_for_rows
from gleanwell.agents.drivers.builtin.sites.job import Job, accounted_for, restarted, words_in
from gleanwell.agents.drivers.builtin.sites.last_id import more_flag, with_paging
from gleanwell.agents.drivers.builtin.sites.levels import LEVEL, by_levels
from gleanwell.agents.drivers.builtin.sites.links import groups_on
from gleanwell.agents.drivers.builtin.sites.ranges import by_pattern
from gleanwell.agents.drivers.builtin.sites.round_replies import past_round_reply
from gleanwell.agents.drivers.builtin.sites.signs import with_signs
from gleanwell.agents.drivers.builtin.sites.sitemaps import by_sitemap
from gleanwell.agents.drivers.builtin.sites.sources import MOST_SOURCES, by_sources, suits_all
from gleanwell.agents.drivers.builtin.sites.tags import among_all_tags
from gleanwell.agents.drivers.builtin.sites.tidying import with_tidying
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.tools.dead_ends import DeadEnd
from gleanwell.extraction.page import Page
from gleanwell.schemas.config import Pager
from gleanwell.schemas.questions import Unsettled

_FOUND_PAGES = 2
# A dead end that came this near found every field on the page, and only has a question about one.
_HAS_THE_FIELDS = 0.5
_ALL_BRANCHES = re.compile(
    r"\b(?:in|across|under|from|through|for|of) (?:every|each|all)(?: of)?(?: the| its| their)? "
    rf"(?P<noun>{LEVEL})(?:,? (?:and )?(?:all |every |each )?{LEVEL}(?=\W*(?:$|⌂|[.,:;]|(?:at|on|in|from)\b)))*"
    rf"|\b(?:split|divided|grouped|organi[sz]ed|arranged|broken down) (?:up )?(?:by|into) (?P<parts>{LEVEL})"
    rf"(?:,? (?:and |then |by )*{LEVEL})*"
    r"|\b(?:a[- ]to[- ]z|(?:whole|entire) (?:site|shop|catalog\w*|directory|archive))\b"
    r"|(?:所有|全部|各个?|每个)(?P<chinese>分类|类别|栏目|地区|城市|年份)",
    re.I,
)


def plan_site(job: Job) -> Proposal:
    """Raises the refusal of the plain reading where no other shape fits, since that is what the user had in mind."""
    return among_all_tags(job, with_tidying(job, lambda plain: with_signs(plain, _shaped)))


def _shaped(job: Job) -> Proposal:
    asked = job.requirement
    if proposal := by_pattern(job):
        return proposal
    if 1 < len(asked.urls) <= MOST_SOURCES and not asked.keywords:
        return _of_several(job)
    if len(asked.urls) > 1 or asked.keywords or asked.choices:
        return job.plan_list(asked)
    _, start = job.probe.entry(asked.urls[0])
    for shape in (by_sitemap, by_children, by_attachment):
        if proposal := shape(job, start):
            return proposal
    if start.format == "html":
        return _of_pages(job, start)
    if more_flag(start):
        return _of_api(job, start)
    return past_round_reply(job, start, job.plan_list(asked))


def _of_several(job: Job) -> Proposal:
    try:
        proposal = job.plan_list(job.requirement)
    except Unsettled as unsettled:
        # One site's pages that have the fields, and leave only a question, are not lists in different markup.
        is_one_site = len({urlsplit(url).netloc for url in job.requirement.urls}) == 1
        is_alike = is_one_site and _has_the_fields(unsettled)
        with suppress(Unsettled):
            if not is_alike or _are_lists(job):
                return by_sources(job, _shaped)
        raise
    return proposal if suits_all(job, proposal) else by_sources(job, _shaped)


def _are_lists(job: Job) -> bool:
    """Each address, taken alone."""
    asked = job.requirement
    return bool(asked.subject) and all(isinstance(job.on([url]).config.stages[0], Pager) for url in asked.urls)


def _of_api(job: Job, start: Page) -> Proposal:
    try:
        return with_paging(job, start, job.plan_list(job.requirement))
    except Unsettled:
        first_page = job.on(job.requirement.urls, pages=1)
        proposal = with_paging(job, start, first_page)
        if proposal is first_page:
            raise
        return replace(proposal, requirement=proposal.requirement.model_copy(update={"pages": job.requirement.pages}))


def _of_pages(job: Job, start: Page) -> Proposal:
    said = _ALL_BRANCHES.search(job.text)
    if said is None or _are_the_rows(job, said):
        return _of_branches(job, start, frozenset())[0]
    # The levels' own nouns are no fields.
    asked = job.requirement.model_copy(update={"fields": job.without(said[0]).requirement.fields})
    nouns = words_in(said["noun"] or said["parts"] or said["chinese"] or "category")
    proposal, is_wider = _of_branches(replace(job, requirement=asked), start, nouns)
    return accounted_for(proposal, said[0], "scope") if is_wider else proposal


def _of_branches(job: Job, start: Page, nouns: frozenset[str]) -> tuple[Proposal, bool]:
    """With whether it goes beyond the plain reading. `nouns` are the description's words for the levels."""
    asked = job.requirement
    is_limited = bool(asked.pages or asked.rows or asked.section)
    try:
        plain = job.plan_list(asked)
    except Unsettled as unsettled:
        # The first letter of an index may have too few rows to be sure of.
        is_indexed = asked.many and any(group.is_index and not group.in_frame for group in groups_on(start))
        is_here = _has_the_fields(unsettled) and not nouns and not is_indexed
        if proposal := _children(job, start) or (None if is_here else _elsewhere(job, start, nouns, is_limited)):
            return proposal, True
        raise
    if len(plain.config.stages) > 1 and (proposal := _children(job, start)):
        return proposal, False
    proposal = plain if is_limited else _widened(job, start, plain, nouns, bool(nouns) or ALL_LISTS in asked.hints)
    return proposal, proposal is not plain


def _children(job: Job, start: Page) -> Proposal | None:
    with suppress(Unsettled):
        return by_children_spoken_of(job, start) if job.requirement.opens is not False else None
    return None


def _widened(job: Job, start: Page, plain: Proposal, nouns: frozenset[str], is_asked: bool) -> Proposal:
    """The page has rows of its own, and may link to more."""
    proposal = with_branches(job, start, plain, is_asked)
    if proposal is plain and is_asked:
        with suppress(Unsettled):
            return by_levels(job, start, nouns or words_in("category")) or plain
    return proposal


def _are_the_rows(job: Job, said: re.Match[str]) -> bool:
    """In "the population of every town", the towns are the rows, and no level above them."""
    rest = job.text[: said.start()] + job.text[said.end() :]
    return said[0].lower().startswith(("of ", "for ")) and not re.search(r"(?i)\b(?:every|each|all)\b", rest)


def _elsewhere(job: Job, start: Page, nouns: frozenset[str], is_limited: bool) -> Proposal | None:
    """The page has no such rows of its own."""
    if nouns and not is_limited and (proposal := by_levels(job, start, nouns)):
        return proposal
    for url in islice(pages_named_for_rows(job, start), _FOUND_PAGES):
        if proposal := _at(job, url, is_limited):
            return restarted(proposal, f"the site's links lead to {url}")
    return None if nouns or is_limited else by_levels(job, start, nouns)


def _at(job: Job, url: str, is_limited: bool) -> Proposal | None:
    """None where the page lacks the fields. Where it has them, its questions are the ones to ask."""
    there = replace(job, requirement=job.requirement.model_copy(update={"urls": [url]}))
    if not (page := job.probe.maybe(url)):
        return None
    try:
        found = there.plan_list(there.requirement)
    except Unsettled as unsettled:
        if _has_the_fields(unsettled):
            raise
        return None
    return found if is_limited else with_branches(there, page, found, False)


def _has_the_fields(unsettled: Unsettled) -> bool:
    return isinstance(unsettled, DeadEnd) and unsettled.promise >= _HAS_THE_FIELDS
