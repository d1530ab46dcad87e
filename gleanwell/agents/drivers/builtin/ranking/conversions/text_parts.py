"""Cuts a value out of a text that also has its label, or other values."""

import re
from collections.abc import Iterator

from gleanwell.agents.candidates.candidate import Name
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import (
    LONGEST_LINE,
    MOST,
    Conversion,
    then,
)
from gleanwell.agents.drivers.builtin.ranking.target import Target
from gleanwell.agents.drivers.builtin.words.lexicon import are_kin
from gleanwell.extraction.labels import LABEL
from gleanwell.schemas.rules import (
    Match,
    Rule,
)

_BY = (
    r"(?i)\b(?:by|von|par|por|door|av|af):?\s+(.+?)"
    r"(?:\s+(?:on|in|at|updated|published)\b|\s+[|·•–—»-](?:\s|$)|,?\s+\d|\n|$)"
)
# A word of letters and figures, or of figures and hyphens, that is no date: "24-CV-117", "SC99977".
_CODE = r"(?<![\w:/.-])(?!\d{4}-\d\d-\d\d)(?=[\w:-]{5})(?=[\w:-]*\d\d)(?:\d[\d:]*[A-Z-]|[A-Z]+-?\d)[\w:/-]*\w"
# A short text often joins several values: "Title | Site", "Town, Region", "Name (2019)".
_FIRST_PIECE = r"\A(.+?)(?:\s[|–—·•»/-]\s|\s?[|_｜]|\s?[(（\[])"
_ASIDE = r"\s*[(（\[][^()（）]*[)）\]]\Z"
_TITLES = ("title", 'meta[property="og:title"]')
_PLACES = (r"\A(.+?)[,，]", r"(?s)\A.*[,，]\s*(.+)")


def _are_bylines(texts: list[str]) -> bool:
    """One sentence over a whole list, such as "Sorted by date", is none."""
    names = [found[1] for text in texts if (found := re.search(_BY, text))]
    return len(names) == len(texts) and not (len(texts) > 1 == len(set(texts)) and names[0].islower())


def text_parts(target: Target, rule: Rule, texts: list[str]) -> Iterator[Conversion]:
    """The text after a label or a "by" that all the values have, and the pieces of a short text that joins several."""
    if max(map(len, texts)) > LONGEST_LINE * (10 if target.role == "summary" else 1):
        return
    if named := _after_its_name(target, rule, texts):
        yield named
    if target.role == "identifier" and sum(" " in t and bool(re.search(_CODE, t)) for t in texts) >= len(texts) / 2:
        yield Conversion(then(rule, Match(pattern=_CODE)), "text", is_cut=True)
    if target.wanted.without and any(re.search(_ASIDE, text) for text in texts):
        yield Conversion(then(rule, Match(pattern=rf"(?s)\A(.+?)(?:{_ASIDE}|\Z)")), "text")
    for pattern in _parts(target, rule):
        if sum(bool(re.search(pattern, text)) for text in texts) >= MOST * len(texts):
            yield Conversion(then(rule, Match(pattern=pattern)), "text", is_cut=True)


def _after_its_name(target: Target, rule: Rule, texts: list[str]) -> Conversion | None:
    def after(words: str, pattern: str, is_cut: bool = False) -> Conversion:
        return Conversion(then(rule, Match(pattern=pattern)), "text", (Name(words, "before"),), is_cut)

    if label := _shared_label(target, texts):
        return after(label[1], rf"(?s)\A(?:{re.escape(label[0].strip())}\s*)?(.*)")
    if target.role == "person" and _are_bylines(texts):
        return after("by", _BY)
    if target.role == "identifier" and (found := re.fullmatch(r"(\D{2,25}?)[\s#]+[\w.-]*\d[\w./-]*", texts[0])):
        return after(found[1], rf"{re.escape(found[1])}[\s#]+(\S+)", is_cut=True)
    return None


def _shared_label(target: Target, texts: list[str]) -> re.Match[str] | None:
    label = LABEL.match(texts[0])
    if not label or len(texts[0]) == label.end() or not all(text.startswith(label[0]) for text in texts):
        return None
    # One text does not show whether its opening words are a label.
    is_borne_out = target.role != "title" and len(set(texts)) > 1
    return label if is_borne_out or target.likeness(Name(label[1], "before")) else None


def _parts(target: Target, rule: Rule) -> Iterator[str]:
    is_page_title = getattr(rule.source, "selector", "") in _TITLES
    if target.wanted.without or target.role in ("person", "identifier") or is_page_title:
        yield _FIRST_PIECE
    if are_kin(target.concept, "location") and target.concept not in ("location", "address"):
        yield from _PLACES
