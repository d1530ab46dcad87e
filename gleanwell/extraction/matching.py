"""Whether a collected value is the one that an example shows."""

import re
from collections import Counter
from urllib.parse import unquote

from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Value

# People copy long texts roughly, so these only have to share most of their words.
_LONG_TEXT, _SHARED_WORDS = 120, 0.9
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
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
        return unquote(one).partition("#")[0] == unquote(other).partition("#")[0]
    return fold(one) == fold(other) or (len(one) > _LONG_TEXT and shared_words(one, other) >= _SHARED_WORDS)


def shared_words(one: str, other: str) -> float:
    these, those = Counter(_WORD.findall(one.casefold())), Counter(_WORD.findall(other.casefold()))
    return 2 * (these & those).total() / max(these.total() + those.total(), 1)


def _members(value: Value) -> set[str]:
    return set(map(fold, value if isinstance(value, list) else [str(value)]))
