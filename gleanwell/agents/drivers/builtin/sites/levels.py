"""Lists that lie behind regions, categories or other levels of links."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from gleanwell.agents.drivers.builtin.sites.branches import deeper_selectors
from gleanwell.agents.drivers.builtin.sites.job import (
    Job,
    link_rule,
    pager_of,
    preceded_by,
    restarted,
    with_columns,
    words_in,
)
from gleanwell.agents.drivers.builtin.sites.links import Group, groups_on, main_group, targets
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.extraction.page import Page
from gleanwell.extraction.records import records_of
from gleanwell.schemas.config import Column, ListStage
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.questions import Unsettled
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Css, CssRecords, Match, Rule, Step

LEVEL = (
    r"(?:sub-?)?(?:categor|department|section|region|count[yi]|town|cit[yi]|state|province|district|area|borough"
    r"|countr|letter|year|month|brand|topic|genre|subject|collection|facult|branch|aisle|ward|village)\w*"
)
"""What a site's lists may be divided by."""
_SPOKEN = re.compile(rf"\b(?:every|each|by|then) ({LEVEL})|\b({LEVEL}(?<=s))\b", re.IGNORECASE)
_DEEPEST, _SAMPLED, _GROUPS = 4, 4, 3
_COUNT = r"\s*[(（\[]\d[\d,.]*(?: \w+)?[)）\]]$"


@dataclass(frozen=True)
class Level:
    group: Group
    selector: str
    pages: list[Page]
    """Those that have the links."""
    reached: list[Page]
    """Some of those that the links lead to."""


def by_levels(job: Job, start: Page, nouns: frozenset[str]) -> Proposal | None:
    """`nouns` are the description's words for the levels. With them, a failure raises its refusal."""
    failure: Refusal | None = None
    for group in _first_groups(start, nouns)[:_GROUPS]:
        levels = list(_descent(job, group))
        # The deepest links may be the rows' own, so each shorter way is tried in turn.
        for depth in range(len(levels), 0, -1):
            try:
                if proposal := _through(job, start, levels[:depth], nouns):
                    return proposal
            except Refusal as refusal:
                failure = failure or refusal
    if failure and nouns:
        raise failure
    return None


def _first_groups(start: Page, nouns: frozenset[str]) -> list[Group]:
    """Those that the description names, the page's main links, and an index. A menu only where levels are asked for."""
    groups = [group for group in groups_on(start) if len(group.links) > 1]
    main = main_group(start)
    ranked = [
        *(group for group in groups if group.words & nouns),
        *(group for group in groups if main and group.links == main.links),
        *(group for group in groups if group.is_index or group.is_below),
        *sorted(groups if nouns else [], key=lambda group: (group.in_frame, -len(group.links))),
    ]
    return [group for n, group in enumerate(ranked) if not any(group is other for other in ranked[:n])]


def _descent(job: Job, group: Group | None) -> Iterator[Level]:
    pages, seen = [group.page] if group else [], set[str]()
    for _ in range(_DEEPEST):
        if group is None or not (selector := group.selector):
            return
        urls = [url for page in pages for url in targets(page, selector) if url not in seen and url != page.url]
        seen |= set(urls)
        if not (reached := [page for page in job.sample(urls, _SAMPLED) if page.format == "html"]):
            return
        yield Level(group, selector, pages, reached)
        mains = [each for page in reached if (each := _onward(page)) and not seen.issuperset(each.urls)]
        group = max(mains, key=lambda each: len(each.links)) if 2 * len(mains) > len(reached) else None
        pages = reached


def _onward(page: Page) -> Group | None:
    """The page's main links, or else bare links to addresses below its own."""
    below = (each for each in groups_on(page) if each.is_below and len(each.links) > 1 and each.is_bare)
    return main_group(page) or next(below, None)


def _through(job: Job, start: Page, levels: list[Level], nouns: frozenset[str]) -> Proposal | None:
    named = _named_by(job, levels, nouns)
    own = [wanted for wanted in job.requirement.fields if wanted.name not in named]
    pages = sorted(levels[-1].reached, key=lambda page: -len(page.document.body))
    # A level that the description names leads to lists, and not to a page for each row.
    is_a_level = len(levels) <= len(_spoken(job, nouns)) or len(levels) - 1 in named.values()
    proposal = _at_the_end(job, pages, own, may_be_items=len(levels) > 1 and not is_a_level)
    first = proposal.config.stages[0]
    if first.urls != [page.url for page in pages] or (first.type == "detail" and len(levels) == 1 and nouns):
        return None
    if isinstance(first, ListStage):
        if len(levels) == 1 and not named and (deeper := deeper_selectors(job, first, pages)):
            branches = link_rule(", ".join([levels[0].selector, *deeper]), many=True)
            reason = "its branches have branches of their own"
            return restarted(proposal, reason, urls=job.requirement.urls, branches=branches)
        if 2 * sum(bool(records_of([page], first.records)) for page in pages) < len(pages):
            return None
    # Where the last links lead to a page for each row, they are no level.
    depth = len(levels) - (first.type == "detail")
    places = {name: at + depth if at < 0 else at for name, at in named.items()}
    return _below(job, start, levels, places, proposal) if min(places.values(), default=0) >= 0 else None


def _below(job: Job, start: Page, levels: list[Level], places: dict[str, int], proposal: Proposal) -> Proposal:
    stages = [
        _stage(number, level, [name for name, at in places.items() if at == number])
        for number, level in enumerate(levels)
    ]
    stages[0] = stages[0].model_copy(update={"urls": [start.url]})
    columns = [Column(name=name, kind="text") for name in places]
    return with_columns(preceded_by(stages, "its links lead on to the lists", proposal), job, columns)


def _at_the_end(job: Job, pages: list[Page], fields: list[Wanted], *, may_be_items: bool) -> Proposal:
    """The last level's links lead to lists or, where they are the rows' own, to a page for each row."""
    if may_be_items:
        with suppress(Unsettled):
            return job.on(pages, fields, many=None, section=None)
    return job.on(pages, fields, many=True, section=None)


def _named_by(job: Job, levels: list[Level], nouns: frozenset[str]) -> dict[str, int]:
    """The fields that are a level's own link texts, as "town" is under "Towns in Kent", each with its level.

    Where the page does not say, the description does: its last noun for a level is -1, and the one before it -2.
    """
    # "Browse schools" stands over regions, and not over the schools' names.
    rows, named = words_in(job.requirement.subject) - nouns, {}
    spoken = _spoken(job, nouns)
    for wanted in job.requirement.fields:
        words = words_in(wanted.words) - words_in("name title")
        said = [number for number, level in enumerate(levels) if words and words <= level.group.words]
        if said and rows.isdisjoint(words):
            named[wanted.name] = said[-1]
        elif words and (words in spoken[-len(levels) :] or words == nouns):
            named[wanted.name] = spoken.index(words) - len(spoken) if words in spoken else -1
    return named


def _spoken(job: Job, nouns: frozenset[str]) -> list[frozenset[str]]:
    """The description's nouns for the levels, from the top."""
    return list(dict.fromkeys(words_in(each[1] or each[2]) for each in _SPOKEN.finditer(job.text) if nouns))


def _stage(number: int, level: Level, labelled: list[str]) -> ListStage:
    has_counts = any(re.search(_COUNT, text) for text in level.group.links.values())
    steps: list[Step] = [Match(pattern=f"^(.*?)(?:{_COUNT}|$)")] if has_counts else []
    link = f"level_{number + 1}_link"
    fields = {link: link_rule(":scope")} | {name: Rule(source=Css(selector=":scope"), steps=steps) for name in labelled}
    # The pager of a page whose menu is read belongs to something else on it.
    is_main = not level.group.in_frame and not level.group.is_index and main_group(level.group.page) is not None
    paging = {"paginator": pager_of(level.pages)} if is_main else {"pages": 1}
    return ListStage(records=CssRecords(selector=level.selector), fields=fields, follow=link).model_copy(update=paging)
