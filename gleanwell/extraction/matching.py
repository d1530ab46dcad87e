"""Whether a collected value is the one that an example shows."""

import re
from collections import Counter
from functools import lru_cache
from urllib.parse import unquote

from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Value

# People copy long texts roughly, so these only have to share most of their words.
_LONG_TEXT, _SHARED_WORDS = 120, 0.9
WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def same_value(shown: Value, got: Value) -> bool:
    if shown in (None, "", []) or got is None:
        return shown in (None, "", []) and got is None
    if isinstance(shown, list) or isinstance(got, list):
        return _members(shown) == _members(got)
    if isinstance(shown, int | float) and isinstance(got, int | float):
        return round(shown, 6) == round(got, 6)
    one, other = str(shown), str(got)
    if _DAY.fullmatch(one):
        return other[:10] == one
    if one.startswith(("http://", "https://")):
        return _place(one) == _place(other)
    return fold(one) == fold(other) or (len(one) > _LONG_TEXT and shared_words(one, other) >= _SHARED_WORDS)


def _place(url: str) -> str:
    """A copied address may have been redirected to `https` or to another of the site's hosts, so its path has to do."""
    host, _, path = unquote(url).partition("#")[0].partition("://")[2].partition("/")
    return f"/{path}" if path else host.removeprefix("www.") or url


def shared_words(one: str, other: str) -> float:
    """The share of their words that two texts have in common."""
    these, those = _words(one), _words(other)
    return 2 * (these & those).total() / max(these.total() + those.total(), 1)


@lru_cache(500)
def _words(text: str) -> Counter[str]:
    return Counter(WORD.findall(text.casefold()))


def _members(value: Value) -> set[str]:
    return set(map(fold, value if isinstance(value, list) else [str(value)]))
