"""Patterns that cut an example's value out of the longer text that it stands in."""

import re
from collections.abc import Iterator

from gleanwell.schemas.rules import Match

_RUN = re.compile(r"\d+|[A-Z]+(?![a-z])|[^\W\d]+|\s+|.")


def outline(text: str) -> str:
    """The text with each run of digits as 9 and each run of letters as a."""
    return re.sub(r"[^\W\d]+", "a", re.sub(r"\d+", "9", text.strip()))


def cuts(text: str, value: str, siblings: list[str]) -> Iterator[Match]:
    """By what stands around the value, and by the shape of `siblings`, the field's values in all the examples."""
    start = text.find(value)
    if start < 0 or not value:
        return
    before, after = text[:start], text[start + len(value) :]
    mark = re.match(r"\s*(?:[^\w\s]|[^\W\d]+)", after)
    ends = ["$"] if not after.strip() else [r"\s*" + re.escape(mark[0].strip()) + "|$"] if mark else []
    ends += [r"\s|$"] * (" " not in value and after[:1].isspace())
    lead = re.search(r"(?:[^\W\d]+\W*|[^\w\s]\s*)$", before)
    starts = ["^"] if not before.strip() else [re.escape(lead[0].strip()) + r"\s*"] if lead else []
    for opening in starts:
        yield from (Match(pattern=f"{opening}(.+?)(?:{end})") for end in ends)
    shapes = sorted({_shape(sibling) for sibling in siblings}, key=len, reverse=True)
    if re.search(r"\d", value):
        yield Match(pattern=rf"(?<!\w)(?:{'|'.join(shapes)})(?!\w)")


def _shape(value: str) -> str:
    def general(run: str) -> str:
        if run.isdecimal():
            return r"\d+"
        return (
            "[A-Z]+" if run.isupper() else r"[^\W\d]+" if run.isalpha() else r"\s+" if run.isspace() else re.escape(run)
        )

    return "".join(map(general, _RUN.findall(value)))
