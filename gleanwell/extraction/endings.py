"""What a page says about whether its list has ended."""

import re
from collections.abc import Iterator

from gleanwell.extraction.page import Page
from gleanwell.extraction.text import text_of

_NO_RESULTS = re.compile(
    r"\b(?:no|0|zero) (?:\w+ ){0,2}(?:results?|match(?:es)?|items?|records?|entries|hits|found)\b"
    r"|nothing (?:was )?found|did not match|not find any"
    r"|没有?找到|未找到|暂无|无(?:相关|搜索|匹配)|没有(?:相关|符合|匹配)|[共到]\s*0\s*[条个]",
    re.I,
)
_TROUBLE = re.compile(
    r"[^.!\n]*(try again|temporarily|timed? ?out|went wrong|error (has )?occurred|(database|server|internal) error"
    r"|could not (be )?(load|connect)|(failed|unable) to (load|connect)|rate limit"
    r"|稍后[再重]试|系统繁忙|加载失败)[^.!\n]*",
    re.I,
)
# A page that only reports trouble says little.
_LONGEST_NOTICE = 1500
MORE_KEY = re.compile(r"has_?(more|next\w*)|more|truncated|incomplete_?results|exceeded_?transfer_?limit", re.I)
LIMIT_PARAM = re.compile(r"\W?_?(limit|per_?page|page_?size|size|rows|count|max_?results|top)", re.I)
# Sizes at which servers commonly cut an answer off, and that a real count seldom is.
ROUND_CAPS = (500, 1000, 2000, 5000, 10_000, 50_000)
# An object with more members than this holds records by their ids, and is no envelope.
_LARGEST_ENVELOPE = 30


def says_no_results(page: Page) -> bool:
    return page.format == "html" and _NO_RESULTS.search(text_of(page.html)) is not None


def reported_trouble(page: Page) -> str | None:
    """The sentence in which a short HTML page says that it could not show its content."""
    text = text_of(page.html) if page.format == "html" else ""
    found = _TROUBLE.search(text) if len(text) < _LONGEST_NOTICE and not _NO_RESULTS.search(text) else None
    return found[0].strip()[-200:] if found else None


def envelope(data: object, record: object = None) -> Iterator[tuple[str, object]]:
    """The plain members of a JSON answer, outside its lists and the given record."""
    pending = [data]
    while pending:
        holder = pending.pop()
        if isinstance(holder, dict) and holder is not record:
            yield from holder.items()
            pending += [value for value in holder.values() if len(holder) < _LARGEST_ENVELOPE]


def says_more(page: Page) -> bool:
    """Whether a JSON answer has a flag such as `has_more` that is set."""
    members = envelope(page.json) if page.format == "json" else ()
    return any(value is True and MORE_KEY.fullmatch(key) for key, value in members)
