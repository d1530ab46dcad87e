"""Boxes among the records that call themselves adverts."""

import re
from collections.abc import Sequence
from functools import lru_cache

from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath
from gleanwell.schemas.rules import ADVERT_WORDS


def says_advert(element: Element | None, words: Sequence[str] = ADVERT_WORDS) -> bool:
    """By a text of its own or by a class. A title that only mentions a sponsor does not count."""
    if element is None or not words:
        return False
    texts = [text.strip() for text in xpath(element, ".//text()")]
    names = [name for value in xpath(element, "@class | @id | .//a/@rel") for name in value.split()]
    return any(map(_label(tuple(words)).fullmatch, (*texts, *names)))


@lru_cache(16)
def _label(words: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile(rf"\W*({'|'.join(map(re.escape, words))})([_-]\w+| (content|link|post))?\W*", re.IGNORECASE)
