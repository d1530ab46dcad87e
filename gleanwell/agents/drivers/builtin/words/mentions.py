"""Tells the fields among the tagger's words from the rows' own noun, and from a field that is only said again."""

import re
from typing import NamedTuple

from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.agents.drivers.builtin.words.field_list import GAP, NOTE, Span

_JOINS = re.compile(r"(?i)\s*(?:(?:[,、和]|and\b)\s*)+(?:(?:the|its|their)\s+)?")
_BREAK = re.compile(rf"[,.;:!?，。；：！？\n⌂{GAP}]|\b(?:and|with|plus)\b")
# The rows' own noun follows these: "the title of each post", "which firms".
_OWNER = re.compile(r"(?i)\b(?:of|for) (?:each|every) (?:[\w-]+(?<!its)(?<!the)(?<!get) )?$")
_BEFORE_ROWS = re.compile(r"(?i)\b(?:which|what|all(?: the| their)?)(?: \w+s and)? $")
PLURAL = re.compile(r"(?i)[a-z]{2}[^\Wsui]s\b")
_AFTER_ROWS = re.compile(r" (?:at|on|in|from) ⌂")
_CONDITION = re.compile(r"(?i) (?:is|should|must|has to|equals|=) ")


class Marked(NamedTuple):
    tagged: list[Span]
    weak: list[Span]
    """Those of the tagged that the tagger is not sure of."""
    likely: list[Span]
    """These and the `possible` are not tagged."""
    possible: list[Span]


def sorted_out(text: str, marked: Marked) -> tuple[list[Span], list[Span]]:
    """The fields, and what is a column only where the page surely has it."""
    fields = [each for each in marked.tagged if not _OWNER.search(text, 0, each[0])] or marked.tagged
    # A field too many ends in a question, and one too few may go unnoticed.
    fields = sorted([*fields, *(each for each in marked.likely if _is_beside(each, fields, text))])
    fields = [each for n, each in enumerate(fields) if not _is_said_again(each, fields[:n], text)]
    strays = [each for each in marked.weak if each in fields and not _is_beside(each, fields, text)]
    doubtful = dict.fromkeys([*_nouns_for_rows(fields, text), *strays])
    fields = [each for each in fields if each not in doubtful] or fields
    names = (each for each in marked.possible if each in marked.likely or lexicon.is_known(text[slice(*each)]))
    apart = [each for each in names if _may_be_a_column(each, fields, text)]
    return fields, apart + [each for each in doubtful if each not in fields]


def _is_said_again(span: Span, earlier: list[Span], text: str) -> bool:
    """In "the worldwide gross, with the gross as a number", the second only carries a note on the first."""
    return _is_part_of(span, earlier, text) and bool(NOTE.search(text, *span)) and not _is_beside(span, earlier, text)


def _is_part_of(span: Span, fields: list[Span], text: str) -> bool:
    return any(lexicon.stems(text[slice(*span)]) <= lexicon.stems(text[slice(*each)]) for each in fields)


def _nouns_for_rows(fields: list[Span], text: str) -> list[Span]:
    """Plurals that are tagged, and stand apart from the fields as the rows' noun does: "the recalls at URL: …"."""
    placed = (each for each in fields if _BEFORE_ROWS.search(text, 0, each[0]) or _AFTER_ROWS.match(text, each[1]))
    plurals = [each for each in placed if PLURAL.search(text[slice(*each)])]
    others = [each for each in fields if each not in plurals]
    return [each for each in plurals if not lexicon.kind_of(text[slice(*each)]) and not _is_beside(each, others, text)]


def _may_be_a_column(span: Span, fields: list[Span], text: str) -> bool:
    """Not the rows' own noun, a condition's, or a field's place: "the summary under the headline"."""
    is_apart = all(_BREAK.search(text, min(span[1], other[1]), max(span[0], other[0])) for other in fields)
    is_other = _OWNER.search(text, 0, span[0]) or _CONDITION.match(text, span[1]) or _is_part_of(span, fields, text)
    return is_apart and not is_other


def _is_beside(span: Span, fields: list[Span], text: str) -> bool:
    return any(_JOINS.fullmatch(text, min(span[1], other[1]), max(span[0], other[0])) for other in fields)
