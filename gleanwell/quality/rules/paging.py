"""Completeness across pages: did each series reach its last page, and give what the site says that it has?"""

import re
from collections.abc import Iterator
from urllib.parse import parse_qsl, urlsplit

from gleanwell.collectors.paginators import branch_urls, says_yes
from gleanwell.collectors.patterns import fits_pattern
from gleanwell.extraction.cues import cue
from gleanwell.extraction.endings import MORE_KEY, envelope
from gleanwell.extraction.pagers import (
    is_disabled,
    is_next_chapter,
    names_of,
    next_controls,
    numbered_controls,
    target_of,
)
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import link_form
from gleanwell.quality.inspection import Inspected
from gleanwell.quality.page_counts import Series
from gleanwell.quality.rules.rule import Seen, counted, rule
from gleanwell.quality.sampling import spread
from gleanwell.schemas.config import Pager

# Series whose last page is read again.
_ENDS_READ = 8
_ENDS_COMPARED = 50
_NATURAL_ENDINGS = ("single", "no_next", "last_page", "empty", "repeat", "not_found", "met_before")
_NEXT_KEY = re.compile(r"next(_?(page|cursor|url|link|token|page_?token|page_?url))?", re.I)
_TOTAL_KEY = re.compile(r"total(_?(count|results|records|items|rows|hits|elements))?|num_?found|(record_?)?count", re.I)
_LIMIT_PARAM = re.compile(r"\W?_?(limit|per_?page|page_?size|size|rows|count|max_?results|top)", re.I)
_PINNED = re.compile(r"sticky|pinned|featured|置顶", re.I)
# Sizes at which servers commonly cut an answer off, and that a real count seldom is.
_ROUND_CAPS = (500, 1000, 2000, 5000, 10_000, 50_000)
# A list that ends on a full page is suspect once it has less than this share of its records.
_SHORTER = 0.85


def _ended(evidence: Evidence) -> Iterator[tuple[int, Pager, Series]]:
    """The series that came to their own end, and not to the end of the user's scope."""
    asked, config = evidence.requirement.pages, evidence.config
    # In the browser, several pages of the user's may be one document.
    if (asked and config.stages[0].type == "interactive") or (config.rows and evidence.tally.rows >= config.rows):
        return
    for index, stage in evidence.pagers:
        ended = [each for each in evidence.fetched[index].series.values() if each.last.ending in _NATURAL_ENDINGS]
        limit = stage.pages or asked
        yield from ((index, stage, series) for series in ended if not limit or series.pages < limit)


def _is_confirmed(series: Series) -> bool:
    return series.first.total is not None and series.first.total <= series.records


@rule("completeness", "full runs")
def stated_total(evidence: Evidence) -> Iterator[Seen]:
    """Records are counted before filters, and with the pinned ones that every page repeats."""
    for index, _, series in _ended(evidence):
        total = series.first.total
        if total is None or series.records >= total:
            continue
        short = total - series.records
        yield Seen(
            f"The site states {counted(total, 'record')}, and {series.records:,} were found.",
            blame="config" if short > total * evidence.limits.short_of_total else "source",
            blocks=short - _pinned(evidence.inspector.open(series.first)) > total * evidence.limits.short_of_total,
            share=short / total,
            stage=index,
            page=series.first.url,
        )


def _pinned(page: Inspected) -> int:
    """Items set above the list, which the site counts and the records rule rightly leaves out."""
    if page.page.format != "html":
        return 0
    taken = {each for record in page.records if record.anchor is not None for each in record.anchor.iter()}
    marked = [each for each in xpath(page.page.html, "//*[@class][.//a]") if _PINNED.search(each.get("class"))]
    return sum(each not in taken and each.tag in ("li", "tr", "article") for each in marked)


@rule("completeness", "full runs")
def pages_shifted(evidence: Evidence) -> Iterator[Seen]:
    """Records moved from page to page during the run, and still did when the engine read the pages again."""
    for index, _, series in _ended(evidence):
        total, distinct = series.first.total, series.records - series.repeats
        is_pinned = series.pages > 1 and series.repeats % (series.pages - 1) == 0 and not series.first.reread
        if total is not None and distinct < total <= series.records and not is_pinned:
            message = f"Pages overlap, so that only {distinct:,} of the site's {total:,} records were seen."
            blocks = total - distinct > total * evidence.limits.short_of_total
            yield Seen(message, "source", blocks, 1 - distinct / total, stage=index, page=series.first.url)


@rule("completeness")
def pager_unfollowed(evidence: Evidence) -> Iterator[Seen]:
    """The last page that was read still offers another."""
    ends = [end for end in _ended(evidence) if not _is_confirmed(end[2]) and end[2].last_filled.location]
    for index, stage, series in spread(ends, _ENDS_READ):
        page = evidence.inspector.open(series.last_filled)
        clicked = index > 0 and evidence.config.stages[index - 1].type == "interactive"
        offer = _offer(page, series, stage, clicked) if page.records else None
        if offer and series.last.ending != "met_before":
            stalled = series.last.number > series.last_filled.number or series.last.ending == "repeat"
            how = "The paginator stalls" if stalled else "A pager was not followed"
            message = f"{how}: page {page.facts.number} was the last with new records, and it offers {offer}."
            yield Seen(message, stage=index, page=page.page.url)
            return


def _offer(page: Inspected, series: Series, stage: Pager, clicked: bool) -> str | None:
    if stage.more and says_yes(stage.more, page.page) is False:
        return None
    tried = series.last.number > page.facts.number
    if not tried and re.search(r'rel="?next', page.page.document.headers.get("link", "")):
        return "a next link in its Link header"
    if page.page.format == "json":
        # Many APIs promise more after any full page, and then give an empty one.
        return None if series.last.ending in ("empty", "not_found") else _json_offer(page)
    return _html_offer(page, series, stage, clicked) if page.page.format == "html" else None


def _html_offer(page: Inspected, series: Series, stage: Pager, clicked: bool) -> str | None:
    inside = {each for record in page.records if record.anchor is not None for each in record.anchor.iter()}
    branches = set(branch_urls(stage.branches, page.page))

    def offers(number: int) -> bool:
        """Records and branches may go by numbers too, as wards and volumes do."""
        controls = numbered_controls(page.page, number)
        return any(not (stage.follow and c in inside) and target_of(c, page.page) not in branches for c in controls)

    if (page.facts.number == 1 or not clicked) and offers(page.facts.number + 1):
        is_blank = series.last.ending == "empty" and not offers(page.facts.number + 2)
        return None if is_blank else f"page {page.facts.number + 1}"
    # In a manual's table of contents, "next" leads to the first chapter.
    listed = {None, *(target_of(each, page.page) for each in inside if each.tag == "a")}
    listed |= branches
    controls = [pair for pair in next_controls(page.page) if stage.paginator or not is_next_chapter(pair[0], page.page)]
    # The next day of a pattern is no next page.
    controls = [pair for pair in controls if not fits_pattern(stage, target_of(pair[0], page.page) or "")]
    links = [label for control, label in controls if target_of(control, page.page) not in listed]
    is_full = len(page.records) >= series.largest
    is_left = series.last.ending in ("single", "no_next", "not_found") or series.pages == 1
    if links and is_full and is_left and not clicked:
        return None if series.last.ending == "empty" else f"a link “{links[0]}”"
    return None if stage.paginator or clicked else _button_offer(page, inside)


def _button_offer(page: Inspected, inside: set[Element]) -> str | None:
    buttons = [b for b in page.page.html.iter("button") if b not in inside and not is_disabled(b)]
    more = [name for button in buttons for name in names_of(button)[:1] if cue("more").fullmatch(name)]
    loads = [name for name in more if re.match("load|加载|加載|点击加载", name, re.I)]
    return f"a button “{loads[0]}”" if loads else None


def _envelope(page: Inspected) -> Iterator[tuple[str, object]]:
    return envelope(page.page.json, page.records[0].data if page.records else None)


def _json_offer(page: Inspected) -> str | None:
    for key, value in _envelope(page):
        leads_on = _NEXT_KEY.fullmatch(key) and value and isinstance(value, str) and value != page.page.url
        if leads_on or (MORE_KEY.fullmatch(key) and value is True):
            return f"more, in `{key}`"
    return None


@rule("completeness", "full runs")
def capped_results(evidence: Evidence) -> Iterator[Seen]:
    """An API gave exactly as many records as a limit allows, or fewer than it says that it has."""
    ends = [end for end in _ended(evidence) if end[2].first.total is None and end[2].records and end[2].first.location]
    for index, stage, series in spread(ends, _ENDS_READ):
        page = evidence.inspector.open(series.first)
        if page.page.format != "json":
            continue
        stated = [value for key, value in _envelope(page) if _TOTAL_KEY.fullmatch(key) and type(value) is int]
        limits = [
            value for key, value in parse_qsl(urlsplit(series.first.request.url).query) if _LIMIT_PARAM.fullmatch(key)
        ]
        if stated and min(stated) > series.records:
            message = f"The API says that it has {min(stated):,} records, and gave {series.records:,}."
        elif not stated and series.records in _ROUND_CAPS and series.last.ending in ("single", "not_found", "repeat"):
            message = f"The API stopped at exactly {series.records:,} records, which looks like a cap."
        elif not stated and stage.paginator is None and str(series.records) in limits:
            message = f"The API gave exactly the {series.records:,} records that its URL limits it to."
        else:
            continue
        yield Seen(message, stage=index, page=page.page.url)
        return


@rule("completeness", "full runs with a baseline")
def pager_ended_early(evidence: Evidence) -> Iterator[Seen]:
    """The list used to go on for longer, and now stops after a full page."""
    assert evidence.baseline
    stages = evidence.baseline.stages
    is_same = evidence.baseline.version == evidence.run.version_id or len(stages) == len(evidence.fetched)
    for index, _, series in spread(list(_ended(evidence)), _ENDS_COMPARED):
        usual = stages[index] if is_same else max(stages, key=lambda stage: stage.page_size)
        now = evidence.profile.stages[index]
        is_full = series.last_filled.records >= usual.page_size > 0 and not _is_confirmed(series)
        lost, links = usual.pages - now.pages, _links_like(evidence, series, usual.second_page)
        is_cut = is_full and lost > 0 and (series.pages == 1 or lost > 1) and now.records < _SHORTER * usual.records
        if series.pages == 1 and not _is_confirmed(series) and usual.second_page in links:
            message = "The list stops after its first page, which still links to what used to be the second."
        elif evidence.is_whole and is_cut:
            message = f"The list stops after {counted(series.pages, 'full page')}, and used to have {usual.pages}."
        else:
            continue
        labels = [name for name in links.values() if not name.isdecimal()]
        yield Seen(
            message, share=max(lost, 0) / max(usual.pages, 1), stage=index, page=series.last_filled.url, examples=labels
        )
        return


def _links_like(evidence: Evidence, series: Series, url: str | None) -> dict[str, str]:
    """The links outside the first page's records that have the form of an address, each with its text."""
    if url in (None, series.first.url, series.last.request.url) or not series.first.location:
        return {}
    first = evidence.inspector.open(series.first)
    inside = {each for record in first.records if record.anchor is not None for each in record.anchor.iter()}
    links = [link for link in first.page.html.iter("a") if link not in inside] if first.page.format == "html" else []
    found = ((target_of(link, first.page), "".join(names_of(link)[:1])) for link in links)
    alike = [(target, name) for target, name in found if target and link_form(target) == link_form(url or "")]
    # The address itself first, and for each address the last of its texts, since a number comes before "Next".
    return dict(sorted(alike, key=lambda link: link[0] != url))
