"""Of what a selector finds, the part that a reader takes for the value, which is neither hidden nor struck out."""

import re
from collections.abc import Collection
from functools import lru_cache
from itertools import takewhile

from gleanwell.extraction.cues import cue
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.text import is_hidden, is_unseen, lines_of, text_of

STRUCK = frozenset(["del", "s", "strike"])
# In a longer text, a hidden block is a closed panel and a struck word is a correction, and both are content.
_LONGEST_VALUE = 200
_DIGIT = re.compile(r"\d")


def shown_text(element: Element, without: Collection[Element] = ()) -> str:
    """A value that is struck out stays if nothing has taken its place."""
    if not len(element):
        return text_of(element)
    text = "\n".join(lines_of(element, lambda e: e in without or is_unseen(e)))
    if len(text) > _LONGEST_VALUE or not any(map(_is_withdrawn, element.iterdescendants("*"))):
        return text
    rest = "\n".join(lines_of(element, lambda e: e in without or is_unseen(e) or _is_withdrawn(e)))
    return rest if rest and (_DIGIT.search(rest) or not _DIGIT.search(text)) else text


def first_shown(found: list[Element], record: Element) -> list[Element]:
    """The first match that is neither hidden nor struck out. If there is none, the selector means such a one."""
    if len(found) < 2:
        return found
    shown = (each for each in found if not is_struck(each, record) and not any(map(is_hidden, _up_to(each, record))))
    return [next(shown, found[0])]


def is_struck(element: Element, record: Element) -> bool:
    """By itself, by an element around it inside the record, or by those inside it that hold its figures."""
    if any(map(strikes, _up_to(element, record))):
        return True
    if not any(map(strikes, element.iterdescendants("*"))):
        return False
    return not _DIGIT.search("".join(lines_of(element, lambda e: is_unseen(e) or strikes(e))))


def strikes(element: Element) -> bool:
    if element.tag in STRUCK or "line-through" in element.get("style", ""):
        return True
    classes = element.get("class", "")
    return bool(classes) and _says_former(classes)


@lru_cache(4096)
def _says_former(classes: str) -> bool:
    """A box that says "has-old-price" holds both prices."""
    return cue("former").search(re.sub(r"\S*\b(?:has|with|no)[_-]\S+", "", classes)) is not None


def _is_withdrawn(element: Element) -> bool:
    return is_hidden(element) or strikes(element)


def _up_to(element: Element, record: Element) -> list[Element]:
    return list(takewhile(lambda each: each is not record, (element, *element.iterancestors())))
