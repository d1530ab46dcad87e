"""A list that is one of several alike: the letters of a directory, the years of an archive, subcategories."""

import re
from contextlib import suppress
from urllib.parse import urlsplit

from gleanwell.agents.drivers.builtin.sites.job import Job, link_rule, restarted
from gleanwell.agents.drivers.builtin.sites.links import Group, groups_on, targets
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.page import Page
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import records_of
from gleanwell.schemas.config import ListStage
from gleanwell.schemas.errors import Refusal

_GROUPS, _SAMPLED = 3, 5
ALL_LISTS = "read all the further lists"
"""The hint by which a person answers the verifier's question about them."""


def with_branches(job: Job, start: Page, proposal: Proposal, is_asked: bool) -> Proposal:
    """The proposal widened to the further lists that its page links to, if they have records that it lacks.

    Unless `is_asked`, that is done only for an index of letters or years, since other links may be to anything.
    """
    stage = proposal.config.stages[0]
    if not isinstance(stage, ListStage) or stage.urls != job.requirement.urls or start.format != "html":
        return proposal
    groups = _further_lists(start, stage, is_asked)
    known = _identities(stage, start) if groups else set()
    for group in groups[:_GROUPS]:
        pages = job.sample(group.urls, _SAMPLED) if group.selector else []
        found = [_identities(stage, page) for page in pages]
        if any(rows - known for rows in found) and (is_asked or not _is_only_a_view(stage, group, known, found)):
            return over_branches(job, start, group, pages, proposal)
    return proposal


def _further_lists(start: Page, stage: ListStage, is_asked: bool) -> list[Group]:
    own = {
        anchor for record in records_of([start], stage.records) for part in record.extent for anchor in part.iter("a")
    }
    groups = [group for group in groups_on(start) if own.isdisjoint(group.anchors) and len(group.links) > 1]
    return [
        group for group in groups if (group.is_index and not _names_an_entry(start)) or (is_asked and group.is_below)
    ]


def over_branches(job: Job, start: Page, group: Group, pages: list[Page], fallback: Proposal) -> Proposal:
    """The rules are chosen again on several branches, since the first may be too short to have a pager or a blank."""
    stage = fallback.config.stages[0]
    assert isinstance(stage, ListStage) and group.selector
    filled = [page for page in pages if records_of([page], stage.records)]
    proposal = fallback
    with suppress(Refusal):
        wider = job.on(sorted([start, *filled], key=lambda page: -len(records_of([page], stage.records))))
        if isinstance(first := wider.config.stages[0], ListStage) and records_of([start], first.records):
            proposal = wider
    selectors = dict.fromkeys([group.selector, *deeper_selectors(job, stage, pages)])
    reason = f"the page links to {len(group.urls)} further lists like its own"
    # A count that the site states may be that of all the lists together.
    return restarted(
        proposal, reason, urls=job.requirement.urls, branches=link_rule(", ".join(selectors), many=True), total=None
    )


def deeper_selectors(job: Job, stage: ListStage, pages: list[Page]) -> list[str]:
    """For the links from a branch to lists below it, where those have records that it lacks."""
    for page in pages:
        own = {a for record in records_of([page], stage.records) for part in record.extent for a in part.iter("a")}
        for group in groups_on(page):
            if group.is_below and own.isdisjoint(group.anchors) and (selector := group.selector):
                below = job.sample(group.urls, 2)
                is_tidy = all(url.startswith(each.url.rstrip("/")) for each in pages for url in targets(each, selector))
                if is_tidy and any(_identities(stage, each) - _identities(stage, page) for each in below):
                    return [selector]
    return []


def _names_an_entry(start: Page) -> bool:
    """The user's address is itself that of one year or letter."""
    return re.search(r"(?:19|20)\d\d|[/=][A-Za-z](?:/|$|&)", "".join(urlsplit(start.url)[2:4])) is not None


def _is_only_a_view(stage: ListStage, group: Group, known: set[str], found: list[set[str]]) -> bool:
    """A blog's list is paged to its end, and its archive in the side bar has the same posts by month."""
    is_entry = any(rows and rows == known for rows in found) or any(
        text in _heading(group.page) for text in group.links.values()
    )
    return stage.paginator is not None and not is_entry and (group.in_frame or any(rows & known for rows in found))


def _heading(page: Page) -> list[str]:
    return [
        word
        for each in page.html.iter("h1", "title")
        for word in re.findall(r"\w+", "".join(map(str, each.itertext())))
    ]


def _identities(stage: ListStage, page: Page) -> set[str]:
    rows = (
        [read(rule, record).value for rule in stage.fields.values()] for record in records_of([page], stage.records)
    )
    return {repr(row) for row in rows if 2 * row.count(None) < len(row)}
