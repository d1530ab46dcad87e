"""Completeness across pages: did each series reach its last page, and give what the site says that it has?"""

import heapq
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qsl, urlsplit

from gleanwell.collectors.paginators import branch_urls, says_yes
from gleanwell.collectors.patterns import fits_pattern
from gleanwell.extraction.cues import cue
from gleanwell.extraction.endings import LIMIT_PARAM, MORE_KEY, ROUND_CAPS, envelope
from gleanwell.extraction.pagers import (
    is_disabled,
    is_next_chapter,
    names_of,
    next_controls,
    numbered_controls,
    target_of,
)
from gleanwell.extraction.selecting import xpath
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import link_form
from gleanwell.quality.inspection import Inspected
from gleanwell.quality.page_counts import Series
from gleanwell.quality.profile import StageProfile
from gleanwell.quality.rules.rule import Seen, counted, rule
from gleanwell.quality.sampling import spread
from gleanwell.schemas.config import Pager

# Series whose last page is read again.
_ENDS_READ = 8
_ENDS_COMPARED = 50
_NATURAL_ENDINGS = ("single", "no_next", "last_page", "empty", "repeat", "not_found", "met_before")
_NEXT_KEY = re.compile(r"next(_?(page|cursor|url|link|token|page_?token|page_?url))?", re.I)
_TOTAL_KEY = re.compile(r"total(_?(count|results|records|items|rows|hits|elements))?|num_?found|(record_?)?count", re.I)
_PINNED = re.compile(r"sticky|pinned|featured|置顶", re.I)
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
    marked = [each for each in xpath(page.page.html, "//*[@class][.//a]") if _PINNED.search(each.get("class"))]
    return sum(each not in page.inside_records and each.tag in ("li", "tr", "article") for each in marked)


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
    # A list that ends on a full page is the likeliest to go on.
    fullest = heapq.nlargest(_ENDS_READ, ends, key=lambda end: end[2].last_filled.records)
    for index, stage, series in [*fullest, *(end for end in spread(ends, _ENDS_READ) if end not in fullest)]:
        page = evidence.inspector.open(series.last_filled)
        clicked = index > 0 and evidence.config.stages[index - 1].type == "interactive"
        series = _with_plain_ending(evidence, series)
        offer = _offer(page, series, stage, clicked) if page.records else None
        if offer and series.last.ending != "met_before":
            stalled = series.last.number > series.last_filled.number or series.last.ending == "repeat"
            how = "The paginator stalls" if stalled else "A pager was not followed"
            message = f"{how}: page {page.facts.number} was the last with new records, and it offers {offer}."
            yield Seen(message, stage=index, page=page.page.url)
            return


def _with_plain_ending(evidence: Evidence, series: Series) -> Series:
    """Many sites link onward from any full page. Once the pager has worked, a page that says "no results" ends it."""
    last = series.last
    is_blank = series.pages > 1 and last.ending == "no_next" and last.location and not last.records
    if is_blank and evidence.inspector.open(last).says_empty:
        return replace(series, last=replace(last, ending="empty"))
    return series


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
    number, ending = page.facts.number, series.last.ending
    if (number == 1 or not clicked) and _offers_page(page, stage, number + 1):
        is_blank = ending == "empty" and not _offers_page(page, stage, number + 2)
        return None if is_blank else f"page {number + 1}"
    if clicked:
        return None
    is_untried = ending in ("single", "no_next", "not_found") or series.pages == 1
    if is_untried and len(page.records) >= series.largest and (labels := _next_links(page, stage)):
        return None if ending == "empty" else f"a link “{labels[0]}”"
    return None if stage.paginator else _button_offer(page)


def _offers_page(page: Inspected, stage: Pager, number: int) -> bool:
    """Records and branches may go by numbers too, as wards and volumes do, and those are no pages."""
    branches = set(branch_urls(stage.branches, page.page))
    return any(
        not (stage.follow and control in page.inside_records) and target_of(control, page.page) not in branches
        for control in numbered_controls(page.page, number)
    )


def _next_links(page: Inspected, stage: Pager) -> list[str]:
    """The labels of the links that say "next", and lead neither to a record, a branch nor the next day of a pattern."""
    listed = {target_of(each, page.page) for each in page.inside_records if each.tag == "a"}
    listed.update(branch_urls(stage.branches, page.page))
    return [
        label
        for control, label in next_controls(page.page)
        # In a manual's table of contents, "next" leads to the first chapter.
        if stage.paginator or not is_next_chapter(control, page.page)
        if (target := target_of(control, page.page)) is not None
        if target not in listed and not fits_pattern(stage, target)
    ]


def _button_offer(page: Inspected) -> str | None:
    buttons = [b for b in page.page.html.iter("button") if b not in page.inside_records and not is_disabled(b)]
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
        if page.page.format == "json" and (message := _sign_of_a_cap(page, series, stage)):
            yield Seen(message, stage=index, page=page.page.url)
            return


def _sign_of_a_cap(page: Inspected, series: Series, stage: Pager) -> str | None:
    count = series.records
    if stated := [value for key, value in _envelope(page) if _TOTAL_KEY.fullmatch(key) and type(value) is int]:
        least = min(stated)
        return f"The API says that it has {least:,} records, and gave {count:,}." if least > count else None
    if count in ROUND_CAPS and series.last.ending in ("single", "not_found", "repeat"):
        return f"The API stopped at exactly {count:,} records, which looks like a cap."
    query = parse_qsl(urlsplit(series.first.request.url).query)
    if stage.paginator is None and any(LIMIT_PARAM.fullmatch(key) and value == str(count) for key, value in query):
        return f"The API gave exactly the {count:,} records that its URL limits it to."
    return None


@rule("completeness", "full runs with a baseline")
def pager_ended_early(evidence: Evidence) -> Iterator[Seen]:
    """The list used to go on for longer, and now stops after a full page."""
    assert evidence.baseline
    stages = evidence.baseline.stages
    for index, _, series in spread(list(_ended(evidence)), _ENDS_COMPARED):
        if _is_confirmed(series):
            continue
        usual = stages[index] if len(stages) == len(evidence.fetched) else max(stages, key=lambda each: each.page_size)
        now, links = evidence.profile.stages[index], _links_like(evidence, series, usual.second_page)
        if series.pages == 1 and usual.second_page in links:
            message = "The list stops after its first page, which still links to what used to be the second."
        elif evidence.is_whole and _is_cut_short(series, now, usual):
            message = f"The list stops after {counted(series.pages, 'full page')}, and used to have {usual.pages}."
        else:
            continue
        labels = [name for name in links.values() if not name.isdecimal()]
        share = max(usual.pages - now.pages, 0) / max(usual.pages, 1)
        yield Seen(message, share=share, stage=index, page=series.last_filled.url, examples=labels)
        return


def _is_cut_short(series: Series, now: StageProfile, usual: StageProfile) -> bool:
    """It ends on a full page, with several pages fewer than usual or with its first alone."""
    lost_pages = usual.pages - now.pages > (0 if series.pages == 1 else 1)
    return series.last_filled.records >= usual.page_size > 0 and lost_pages and now.records < _SHORTER * usual.records


def _links_like(evidence: Evidence, series: Series, url: str | None) -> dict[str, str]:
    """The links outside the first page's records that have the form of an address, each with its text."""
    if url in (None, series.first.url, series.last.request.url) or not series.first.location:
        return {}
    first = evidence.inspector.open(series.first)
    inside = first.inside_records
    links = [link for link in first.page.html.iter("a") if link not in inside] if first.page.format == "html" else []
    found = ((target_of(link, first.page), "".join(names_of(link)[:1])) for link in links)
    alike = [(target, name) for target, name in found if target and link_form(target) == link_form(url or "")]
    # The address itself first, and for each address the last of its texts, since a number comes before "Next".
    return dict(sorted(alike, key=lambda link: link[0] != url))
