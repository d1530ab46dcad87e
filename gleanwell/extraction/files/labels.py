"""Finds the values that stand beside a label in a file."""

import re
from collections.abc import Iterable, Sequence

from gleanwell.extraction.files.grid import is_words

# Longer than this, what precedes a colon is a sentence.
_LONGEST_LABEL = 48
_LABELLED = re.compile(
    r"(?:[\d一二三四五六七八九十]{1,2}[.、)）]\s*)?([^:：]*[^\d:：\s]|[^:：]*\d(?=：|: ))\s*[:：](?!//)\s*(.*)", re.S
)


def labelled_values(lines: Iterable[Sequence[str]]) -> dict[str, str]:
    """Each line is the separate pieces of text in one row. The first value of a label is kept."""
    found: dict[str, str] = {}
    waiting = ""
    for pieces in lines:
        pairs = _pairs(pieces)
        if waiting and not pairs and len(pieces) == 1:
            found.setdefault(waiting, pieces[0])
        waiting = pairs[-1][0] if pairs and not pairs[-1][1] else ""
        for label, value in pairs:
            if value and len(label) <= _LONGEST_LABEL:
                found.setdefault(label, value)
    return found


def _pairs(pieces: Sequence[str]) -> list[tuple[str, str]]:
    matches = [_LABELLED.fullmatch(piece) for piece in pieces]
    if len(pieces) in (2, 4) and not any(matches[::2]) and all(map(is_words, pieces[::2])):
        return list(zip(pieces[::2], pieces[1::2], strict=True))
    pairs: list[tuple[str, str]] = []
    for piece, match in zip(pieces, matches, strict=True):
        if match:
            pairs.append((match[1].strip(), match[2].strip()))
        elif pairs and not pairs[-1][1]:
            pairs[-1] = (pairs[-1][0], piece)
    return pairs
