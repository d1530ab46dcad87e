"""Boxes among the records that call themselves adverts."""

from gleanwell.extraction.cues import cue
from gleanwell.extraction.parsing import Element
from gleanwell.extraction.selecting import xpath


def says_advert(element: Element | None) -> bool:
    """By a text of its own or by a class. A title that only mentions a sponsor does not count."""
    if element is None:
        return False
    texts = [text.strip() for text in xpath(element, ".//text()")]
    names = [name for value in xpath(element, "@class | @id | .//a/@rel") for name in value.split()]
    return any(map(cue("advert").fullmatch, (*texts, *names)))
