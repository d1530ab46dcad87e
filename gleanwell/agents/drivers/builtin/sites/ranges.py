"""Start addresses that the description gives as a range of numbers or dates, or as one example of a list."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime
from typing import NamedTuple

from gleanwell.agents.drivers.builtin.sites.job import (
    Job,
    accounted_for,
    restarted,
    shared_start,
    spread,
    with_columns,
    with_key,
)
from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.tools.trying import today_at
from gleanwell.collectors.patterns import addresses
from gleanwell.extraction.page import Page
from gleanwell.schemas.config import Column, Pager, Reader, Start
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.filters import DateRange
from gleanwell.schemas.patterns import Dates, Numbers, Texts, Variable
from gleanwell.schemas.questions import Unsettled
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import About, Match, Rule, ToDate

_SAMPLED, _TRIED = 4, 12
_TO = r"(?:(?:up |through |all the way )?to|through|thru|until|till|[-–—…~]|\.{2,3}|到|至)"
_BETWEEN_URLS = re.compile(rf"⌂\s*,?\s*{_TO}\s*⌂|between ⌂ and ⌂", re.I)
_AND_SO_ON = re.compile(
    rf"(?<=⌂)[\s,]*(?:(?:and so (?:on|forth)|etc\.?|…|\.{{3}})[\s,]*(?:{_TO} )?|{_TO} )"
    r"(?:⌂|(?:(?:id|number|no\.?|page) ?)?(?P<last>\d+))",
    re.I,
)
_NUMBERS = re.compile(rf"(?<![\d/.-])(\d+)\s*{_TO}\s*(\d+)(?![\d/-]|\.\d)|between (\d+) and (\d+)", re.I)
_IS_EXAMPLE = re.compile(
    r"\b(?:like|such as|e\.g\.|for (?:example|instance)|of the form|pattern|numbered)\W*⌂"
    r"|\b(?:page|file|address|url) (?:per|for (?:each|every)) \w+|\bown (?:page|address)|例如|比如|形如",
    re.I,
)
_DAYS = re.compile(r"\b(?:days?|daily|dates)\b|每[天日]", re.I)
_COUNTED = re.compile(r"\b(?:ids?|numbers?|nos?\.?|numbered|codes?)\b|编号", re.I)
_WRITTEN_RANGE = re.compile(r"[{\[](\d+)(?:\.\.|-)(\d+)[}\]]")
_WRITTEN_LIST = re.compile(r"\{([^{},]+(?:,[^{},]+)+)\}")
_PLACEHOLDER = re.compile(r"\{\w+\}")
_LISTED = re.compile(r"(?:[\w-]+, ?)+[\w-]+,? (?:and|or) [\w-]+|[\w-]+ and [\w-]+")
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", r"(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_DATE_FORMATS = [
    *(f"%Y{mark}%m{mark}%d" for mark in ("-", "/", "_", ".", "")),
    *(f"%d{mark}%m{mark}%Y" for mark in ("-", ".")),
    "%m-%d-%Y",
    *(f"%Y{mark}%m" for mark in ("-", "/", "")),
    "%Y",
]


class Pattern(NamedTuple):
    url: str
    """With `{x}` for the variable."""
    variable: Variable
    words: str
    """The part of the description that says so."""


def by_pattern(job: Job) -> Proposal | None:
    pattern = next(_patterns(job), None)
    if pattern is None:
        return None
    start = Start(urls=[pattern.url], variables={"x": pattern.variable})
    urls = addresses(start, today_at(job.probe))
    pages = job.sample(urls, _SAMPLED)
    pages = pages if len(pages) >= _SAMPLED - 1 else job.sample(urls, _TRIED)
    if not pages:
        raise Refusal(f"None of the addresses such as {(urls or [pattern.url])[0]} exists.", "Check the range.")
    asked = job.without(pattern.words).requirement
    spans = [each for each in asked.constraints if isinstance(pattern.variable, Dates) and isinstance(each, DateRange)]
    changes = {
        "constraints": [each for each in asked.constraints if each not in spans],
        "fields": [wanted for wanted in asked.fields if not wanted.implied],
        "subject_dates": None,
        "pages": None,
        "many": None,
    }
    job = replace(job, requirement=asked.model_copy(update=changes))
    proposal = _read(job, pattern, spread(pages, _SAMPLED))
    # A repair reads the pattern from the stored requirement again, so that keeps its dates.
    told = {"constraints": [*proposal.requirement.constraints, *spans], "subject_dates": asked.subject_dates}
    proposal = replace(proposal, requirement=proposal.requirement.model_copy(update=told))
    first = proposal.config.stages[0]
    if isinstance(first, Pager) and _counts_pages(first, urls):
        proposal = restarted(proposal, "", paginator=None, total=None, pages=1)
    elif isinstance(pattern.variable, Dates) and len(proposal.config.stages) == 1:
        proposal = with_key(proposal, ["_url", *proposal.config.key])
    reason = f"the description gives {len(urls):,} addresses of the form {pattern.url}"
    return accounted_for(
        restarted(proposal, reason, urls=start.urls, variables=start.variables), pattern.words, "scope"
    )


def _counts_pages(stage: Pager, urls: list[str]) -> bool:
    """The range is one of a list's own pages, so following its pager would go past the range."""
    return stage.paginator is not None and re.search(r"(?i)\b(?:page|p|pg)[/=_-]?\d+\W*$", urls[-1]) is not None


def _read(job: Job, pattern: Pattern, pages: list[Page]) -> Proposal:
    """A day's page need not say which day it is, since its address does."""
    try:
        return _on(job, pattern, pages)
    except Refusal:
        dated = [each for each in job.requirement.fields if each.name in ("date", "day", "日期")]
        if not (dated and isinstance(pattern.variable, Dates) and pattern.variable.format.endswith("%d")):
            raise
    proposal = _on(job, pattern, pages, [each for each in job.requirement.fields if each is not dated[0]])
    steps = [Match(pattern=f"({_regex(pattern.variable.format)})"), ToDate(order="ymd")]
    first = proposal.config.stages[0]
    if not isinstance(first, Reader):
        raise Refusal(f"The pages at {pattern.url} do not show their date.")
    fields = first.fields | {dated[0].name: Rule(source=About(fact="url"), steps=steps)}
    return with_columns(restarted(proposal, "", fields=fields), job, [Column(name=dated[0].name, kind="date")])


def _on(job: Job, pattern: Pattern, pages: list[Page], fields: list[Wanted] | None = None) -> Proposal:
    """Where it is open whether a day's page is a list, it is one."""
    try:
        return job.on(pages, fields)
    except Unsettled:
        if not isinstance(pattern.variable, Dates):
            raise
        return job.on(pages, fields, many=True)


def _patterns(job: Job) -> Iterator[Pattern]:
    urls, text = job.requirement.urls, job.text
    if len(urls) == 2 and (said := _BETWEEN_URLS.search(text)):
        yield from _between(urls[0], urls[1], said[0])
    if len(urls) > 1 and (said := _AND_SO_ON.search(text)):
        yield from _continued(urls, said)
    if len(urls) == 1:
        yield from _like(job, urls[0])


def _like(job: Job, url: str) -> Iterator[Pattern]:
    text = job.text
    if written := _WRITTEN_RANGE.search(url):
        yield Pattern(_marked(url, written), _numbers(written[1], written[2]), "⌂")
    if written := _WRITTEN_LIST.search(url):
        yield Pattern(_marked(url, written), Texts(values=written[1].split(",")), "⌂")
    is_example = bool(_IS_EXAMPLE.search(text) or _PLACEHOLDER.search(url))
    yield from _dated(job, url, is_example)
    if is_example or _COUNTED.search(text):
        yield from _numbered(url, text, is_example)
    if is_example:
        yield from _listed(url, text)


def _dated(job: Job, url: str, is_example: bool) -> Iterator[Pattern]:
    """One day's address is only an example, where the description asks for the days around it."""
    asked = job.requirement
    spans = [each for each in (*asked.constraints, asked.subject_dates) if isinstance(each, DateRange)]
    span = next((each for each in spans if each.since != each.until), spans[0] if spans else None)
    dated = _date_in(url) if span and (is_example or _DAYS.search(job.text)) else None
    if span and dated and (is_example or "%d" in dated[1]):
        window = span.model_copy(update={"field": ""})
        yield Pattern(_marked(url, dated[0]), Dates(window=window, format=dated[1]), "⌂")


def _between(first: str, last: str, words: str) -> Iterator[Pattern]:
    one, other = _date_in(first), _date_in(last)
    if one and other and one[1] == other[1] != "%Y" and _marked(first, one[0]) == _marked(last, other[0]):
        since, until = sorted(_day(found[0], written) for found, written in (one, other))
        yield Pattern(_marked(first, one[0]), Dates(window=DateRange(since=since, until=until), format=one[1]), words)
    at = len(shared_start([first, last]).rstrip("0123456789"))
    start, end = (re.compile(r"\d+").match(url, at) for url in (first, last))
    if start and end and first[start.end() :] == last[end.end() :]:
        yield Pattern(_marked(first, start), _numbers(start[0], end[0]), words)


def _continued(urls: list[str], said: re.Match[str]) -> Iterator[Pattern]:
    """The first few addresses are written out, and then the last one or its number."""
    for pattern in _between(urls[0], urls[-1], said[0].strip(", ")):
        if not said["last"]:
            yield pattern
        elif isinstance(pattern.variable, Numbers) and int(said["last"]) > pattern.variable.last:
            yield pattern._replace(variable=pattern.variable.model_copy(update={"last": int(said["last"])}))


def _numbered(url: str, text: str, is_example: bool) -> Iterator[Pattern]:
    """Unless the address is called an example, its own number has to be within the range."""
    said = _NUMBERS.search(text)
    places = [*_PLACEHOLDER.finditer(url)] or [*re.compile(r"\d+").finditer(url, _path_start(url))]
    if not said or not places:
        return
    numbers = _numbers(*filter(None, said.groups()))
    inside = [place for place in places if place[0].isdecimal() and numbers.first <= int(place[0]) <= numbers.last]
    if inside or is_example:
        place = (inside or places)[-1]
        digits = len(place[0]) if place[0].startswith("0") else numbers.digits
        yield Pattern(_marked(url, place), numbers.model_copy(update={"digits": digits}), said[0])


def _listed(url: str, text: str) -> Iterator[Pattern]:
    """One of the listed words stands in the address, and the others are written as it is there."""
    for said in _LISTED.finditer(text):
        names = re.split(r",? (?:and|or) |, ?", said[0])
        for name in names:
            if place := re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", re.I).search(url, _path_start(url)):
                spelt = (
                    names
                    if place[0] == name
                    else [each.lower() if place[0].islower() else each.upper() for each in names]
                )
                yield Pattern(_marked(url, place), Texts(values=spelt), said[0])


def _numbers(first: str, last: str) -> Numbers:
    return Numbers(first=int(first), last=int(last), digits=len(first) if first.startswith("0") else 1)


def _date_in(url: str) -> tuple[re.Match[str], str] | None:
    """The date in an address, and its format. Day first and month first are told apart only by a day past 12."""
    for written in _DATE_FORMATS:
        if found := re.compile(rf"(?<!\d){_regex(written)}(?!\d)").search(url, _path_start(url)):
            is_open = not written.startswith("%Y") and max(int(found[0][:2]), int(found[0][3:5])) <= 12
            if is_open:
                raise Refusal(f"The date in {url} could be day-first or month-first.", "Give one with a day past 12.")
            return found, written
    return None


def _regex(written: str) -> str:
    return re.escape(written).replace("%Y", _YEAR).replace("%m", _MONTH).replace("%d", _DAY)


def _day(text: str, written: str) -> date:
    try:
        return datetime.strptime(text, written).date()
    except ValueError:
        raise Refusal(f"{text} in the address is not a date.", "Check the address.") from None


def _path_start(url: str) -> int:
    return len("/".join(url.split("/")[:3]))


def _marked(url: str, place: re.Match[str]) -> str:
    return f"{url[: place.start()]}{{x}}{url[place.end() :]}"
