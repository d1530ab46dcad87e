"""Patterns that cut an example's value out of the longer text that it stands in."""

import re
from collections.abc import Iterator

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.drivers.builtin.ranking.conversions.conversion import Conversion, texts_of, then
from gleanwell.extraction.dates import mentions
from gleanwell.extraction.steps import date_steps, number_steps
from gleanwell.extraction.text import one_line
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import Match, Rule, Split

_FIGURE = re.compile(r"\d(?:[\d.,]|\s(?=\d{3}\b))*(?<![.,])")
_SEPARATORS = (r"\s*\n\s*", r"\s*[,，、]\s*", r"\s*[;；]\s*", r"\s*[|/·•]\s*", r"\s+")
_TEXTS = 6
_RUN = re.compile(r"\d+|[A-Z]+(?![a-z])|[^\W\d]+|\s+|.")


def outline(text: str) -> str:
    """The text with each run of digits as 9 and each run of letters as a."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text.strip()))


def example_patterns(rule: Rule, shown: list[Value], holders: RecordSet) -> Iterator[Conversion]:
    """Conversions that may give the first of the values that the examples show, from the records that hold it."""
    value, page = shown[0], holders.pages[0]
    for text in dict.fromkeys(each for each in holders.values(rule)[:_TEXTS] if isinstance(each, str)):
        if isinstance(value, list):
            yield from (Conversion(then(rule, Split(pattern=each)), "list", is_cut=True) for each in _SEPARATORS)
        elif isinstance(value, int | float):
            yield from _numbers(rule, text, value, holders)
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)) and any(mentions(text[:400], page.now, page.language)):
            yield from _later_dates(rule, text, holders)
        else:
            yield from _pieces(rule, text, shown)


def _numbers(rule: Rule, text: str, value: float, holders: RecordSet) -> Iterator[Conversion]:
    digits = re.sub(r"\D", "", str(value).removesuffix(".0")).rstrip("0")
    figures = [each for each in _FIGURE.finditer(text) if re.sub(r"\D", "", each[0]).rstrip("0") == digits]
    for cut in (then(rule, step) for each in figures[:2] for step in _patterns(text, *each.span(), _FIGURE.pattern)):
        steps = number_steps(texts_of(cut, holders) or [""])
        yield from (Conversion(then(cut, step), "number", is_cut=True) for step in steps)


def _later_dates(rule: Rule, text: str, holders: RecordSet) -> Iterator[Conversion]:
    """A text's first date needs no pattern."""
    page = holders.pages[0]
    days = list(mentions(text[:400], page.now, page.language))[1:3]
    for cut in (then(rule, step) for each in days for step in _patterns(text, each.start, each.end, ".+")):
        dates = date_steps(texts_of(cut, holders) or [""], page.now, language=page.language)
        yield from (Conversion(then(cut, step), "date", is_cut=True) for step in dates)


def _pieces(rule: Rule, text: str, shown: list[Value]) -> Iterator[Conversion]:
    if text == (piece := one_line(str(shown[0]))):
        yield Conversion(rule, "text")
    elif piece and (start := text.find(piece)) >= 0:
        steps = list(_patterns(text, start, start + len(piece), ".+?"))
        if len(piece) < 60 and re.search(r"\d", piece):
            shapes = sorted({_shape(str(each)) for each in shown}, key=lambda shape: (-len(shape), shape))
            steps.append(Match(pattern=rf"(?<!\w)(?:{'|'.join(shapes)})(?!\w)"))
        yield from (Conversion(then(rule, step), "text", is_cut=True) for step in steps)


def _patterns(text: str, start: int, end: int, inner: str) -> Iterator[Match]:
    """By what stands on either side of the piece."""
    value, before, after = text[start:end], text[:start], text[end:]
    mark = re.match(r"\s*(?:[^\w\s]|[^\W\d]+)", after)
    ends = ["$"] if not after.strip() else [r"\s*" + re.escape(mark[0].strip()) + "|$"] if mark else []
    if run := re.match(r"\s*([^\w\s]\s*[^\w\s])", after):
        ends.insert(0, r"\s*" + re.escape(run[1]) + "|$")  # The value may itself hold a lone comma or dash.
    ends += [r"\s|$"] * (" " not in value and after[:1].isspace())
    lead = re.search(r"(?:[^\W\d]+\W*|[^\w\s]\s*)$", before)
    starts = ["^"] if not before.strip() else [re.escape(lead[0].strip()) + r"\s*"] if lead else []
    starts += [rf"(?s).*{each}" for each in starts if each != "^" and len(re.findall(each, before)) > 1]
    if inner == _FIGURE.pattern:
        starts, ends = [*starts, ""], [*(end.removesuffix("|$") for end in ends), ""]
    for opening in starts:
        yield from (Match(pattern=f"{opening}({inner})" + f"(?:{end})" * bool(end)) for end in ends if opening or end)


def _shape(value: str) -> str:
    def general(run: str) -> str:
        if run.isdecimal():
            return r"\d+"
        return (
            "[A-Z]+" if run.isupper() else r"[^\W\d]+" if run.isalpha() else r"\s+" if run.isspace() else re.escape(run)
        )

    return "".join(map(general, _RUN.findall(value)))
