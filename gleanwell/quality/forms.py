"""The form of a value: what is left of it when the particulars are taken away."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from gleanwell.schemas.base import Value

Shares = dict[str, float]

# More words than this make a phrase, whose punctuation says nothing about its field.
_LONGEST_PATTERN = 5
# A profile keeps this many of a field's commonest forms or words.
_KEPT = 60
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\d_]+")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_LETTERS = re.compile(r"[^\W\d_]+(?:[ '’.&-]+[^\W\d_]+)*\.?")


def text_of_value(value: Value) -> str:
    return ", ".join(value) if isinstance(value, list) else "" if value is None else str(value)


@lru_cache(maxsize=8192)
def _form(text: str) -> str:
    if text.startswith(("http://", "https://")):
        return link_form(text)
    if len(text.split()) > _LONGEST_PATTERN or not any(map(str.isdigit, text)):
        return "a@a" if "@" in text and " " not in text else "a"
    return _LETTERS.sub("a", _NUMBER.sub("9", text))[:24]


def form_of(text: str) -> str:
    """`9 a 9` for `4 May 2025`, `£9` for `£1,200.50`, and `a` for any mere words."""
    return _form(text[:120])


def link_form(url: str) -> str:
    """A link's first folder, its depth, its file type and the names of its parameters."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "/"
    steps = [step for step in parts.path.split("/") if step]
    folder = _NUMBER.sub("9", steps[0]) if len(steps) > 1 or (steps and parts.query) else "*"
    suffix = re.search(r"\.[a-z]{2,5}$", parts.path)
    names = sorted({pair.partition("=")[0] for pair in parts.query.split("&") if pair})
    return f"/{folder}{'/*' * (len(steps) - 1)}{suffix[0] if suffix else ''}{'?' * bool(names)}{'&'.join(names)}"


def is_distinctive(form: str) -> bool:
    """Few texts on a page have this form by chance."""
    return form not in ("a", "9", "a 9", "9 a", "a9", "9a", "a 9 a", "a9a", "/*", "")


def words_of(text: str) -> list[str]:
    return _WORD.findall(text[:300].casefold())


def shares(items: Iterable[str]) -> Shares:
    counts = Counter(items)
    total = counts.total()
    return {item: round(count / total, 4) for item, count in counts.most_common(_KEPT)}


def common_share(first: Mapping[str, float], second: Mapping[str, float]) -> float:
    """How much of two distributions coincides, from 0 to 1."""
    return sum(min(share, second.get(item, 0)) for item, share in first.items())
