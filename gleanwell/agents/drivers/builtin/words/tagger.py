"""Finds the fields of a description with a learned tagger, which also hears what the rules of `field_list` propose.

It is a conditional random field over words, or over characters in Chinese and Japanese.
`python -m benchmarks.wordings` makes it.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pycrfsuite

from gleanwell.agents.drivers.builtin.words import lexicon
from gleanwell.agents.drivers.builtin.words.field_list import GAP, NOTE, Span, field_spans
from gleanwell.agents.drivers.builtin.words.mentions import Marked, sorted_out

MODEL = Path(__file__).with_suffix(".crfsuite")
OUTSIDE, OPENS, CONTINUES, ONE_PAGE = "O", "B", "I", "P"

_EASTERN = "\u3040-\u30ff\u3400-\u9fff"
_LETTERS = rf"[^\W{_EASTERN}]+"
_WORD = rf"[A-Z]\.(?= [a-z])|['’]s\b|{_LETTERS}(?:(?:-|['’](?!s\b)){_LETTERS})*"
_TOKEN = re.compile(rf"[{_EASTERN}]|{_WORD}|->|\n|[^\s\ue000-\uf8ff]")
_NOTES = re.compile(f"{NOTE.pattern}*")
_SEPARATORS = frozenset([*",，、/／|+&和及与跟と", "and", "plus"])
_STOPS = frozenset([*".!?;:。！？；：—\n", "->"])
_WINDOWS = ((-2,), (-1,), (0,), (1,), (2,), (-1, 0), (0, 1), (-2, -1), (1, 2), (-1, 1), (-1, 0, 1))
# A word that is this likely to name a field, and is not tagged as one, may still be a column.
_MAYBE = 0.2
# Away from the other fields, so may a known name that is this likely. It is a column only where the page surely has it.
_PERHAPS = 0.06
_SURE = 0.8


@dataclass(frozen=True)
class Tagged:
    fields: list[Span]
    """Where the name of each field stands, its notes included."""
    perhaps_fields: list[Span]
    paging: list[Span]
    """Words that seem to say that one page is enough. `one_page` decides whether they do."""


def tagged(text: str) -> Tagged:
    spans, tagger = tokens(text), pycrfsuite.Tagger()
    with tagger.open(str(MODEL)):
        tags = tagger.tag(features(text))
        odds = [{tag: tagger.marginal(tag, n) for tag in (OPENS, CONTINUES)} for n in range(len(tags))]

    def spans_of(runs: list[list[int]]) -> list[Span]:
        return [(spans[run[0]][0], next(_NOTES.finditer(text, spans[run[-1]][1])).end()) for run in runs]

    likely, possible = (spans_of(_doubtful(tags, odds, least)) for least in (_MAYBE, _PERHAPS))
    runs = _runs(tags, OPENS, CONTINUES)
    weak = spans_of([run for run in runs if max(sum(odds[n].values()) for n in run) < _SURE])
    fields, perhaps = sorted_out(text, Marked(spans_of(runs), weak, likely, possible))
    return Tagged(fields, perhaps, spans_of(_runs(tags, ONE_PAGE)))


def _doubtful(tags: list[str], odds: list[dict[str, float]], least: float) -> list[list[int]]:
    """The runs of untagged words that are at least this likely to name a field."""
    likeliest = [
        max(own, key=own.__getitem__) if tag == OUTSIDE and sum(own.values()) > least else OUTSIDE
        for tag, own in zip(tags, odds, strict=True)
    ]
    return [run for run in _runs(likeliest, OPENS, CONTINUES) if likeliest[run[0]] == OPENS]


def _runs(tags: list[str], *wanted: str) -> list[list[int]]:
    runs: list[list[int]] = []
    for n, tag in ((n, tag) for n, tag in enumerate(tags) if tag in wanted):
        if tag == OPENS or not runs or runs[-1][-1] != n - 1:
            runs.append([])
        runs[-1].append(n)
    return runs


def tokens(text: str) -> list[Span]:
    return [found.span() for found in _TOKEN.finditer(text)]


def tags_of(text: str, fields: list[Span]) -> list[str]:
    def tag(start: int) -> str:
        before = next((text[first:start] for first, last in fields if first <= start < last), None)
        return OUTSIDE if before is None else CONTINUES if before.strip() else OPENS

    return [tag(start) for start, _ in tokens(text)]


def features(text: str) -> list[list[str]]:
    spans, proposed = tokens(text), field_spans(text)
    words = [lexicon.simplified(text[start:end]).casefold() for start, end in spans]
    sorts, places, rules = list(_sorts(words)), list(_places(words)), tags_of(text, proposed)
    has_commas = not _SEPARATORS.isdisjoint(words)

    def at(column: list[str], n: int, *offsets: int) -> str:
        return " ".join(column[n + each] if 0 <= n + each < len(column) else "∅" for each in offsets)

    def of(n: int) -> Iterator[str]:
        (start, end), word, before = spans[n], words[n], at(words, n, -1)
        yield from (f"word{each} {at(words, n, *each)}" for each in _WINDOWS)
        yield from (f"sort{each} {at(sorts, n, *each)}" for each in _WINDOWS)
        yield from (f"after {before} {sorts[n]}", f"{sorts[n]} before {at(words, n, 1)}")
        yield from (f"{word} after {at(sorts, n, -1)}", f"{word} before {at(sorts, n, 1)}")
        yield from (f"ends {word[-3:]}", f"capital {text[start].isupper()} {at(sorts, n, -1)}")
        yield from (f"noted {bool(NOTE.match(text, end))}", f"has commas {has_commas} {at(sorts, n, -1)[:5]}")
        yield f"spaced {text[start - 1 : start] == ' '} {_is_eastern(word)} {_is_eastern(before)}"
        yield from (f"{place} {each}" for place in places[n] for each in ("", sorts[n][:5]))
        yield from (f"rule {at(rules, n, -1, 0, 1)}", f"rule {rules[n]} {sorts[n]}", f"rule {rules[n]} {has_commas}")
        yield f"rule {rules[n]} {_is_eastern(word)} {min(len(proposed), 3)}"

    return [list(of(n)) for n in range(len(spans))]


def _is_eastern(word: str) -> bool:
    return "\u3040" <= word <= "\u9fff"


def _sorts(words: list[str]) -> Iterator[str]:
    """What the vocabulary knows of each word. A character has the sort of the longest known word that it is in."""
    for n, word in enumerate(words):
        if _is_eastern(word) and word not in _SEPARATORS:
            around = ((first, first + size) for size in (4, 3, 2) for first in range(max(n - size + 1, 0), n + 1))
            known = ((first, last) for first, last in around if lexicon.is_word("".join(words[first:last])))
            first, last = next(known, (n, n + 1))
            yield f"{_sort(''.join(words[first:last]))} 字 {n == first} {n == last - 1}"
        else:
            yield _sort(word)


def _sort(word: str) -> str:
    if word in _SEPARATORS or word in _STOPS:
        return "comma" if word in _SEPARATORS else "stop"
    if not word[-1].isalpha() and not word[0].isalpha():
        return "figure" if word[-1].isdecimal() else word
    if not (said := lexicon.terms(word)):
        return "small"
    ending = next((each for each in ("ing", "ed", "ly", "s") if word.endswith(each)), "")
    sort = "thing" if said[-1] in lexicon.things() else "field" if lexicon.is_concept(said[-1]) else "other"
    return f"{sort} {ending}"


def _places(words: list[str]) -> Iterator[list[str]]:
    """Where each word stands in its sentence, and in its piece: the stretch between two separators."""
    ends = [n for n, word in enumerate(words) if word in _SEPARATORS or word in _STOPS]
    stops = [n for n in ends if words[n] in _STOPS]

    def around(n: int, marks: list[int]) -> tuple[int, int]:
        before, after = bisect_left(marks, n), bisect_right(marks, n)
        return marks[before - 1] if before else -1, marks[after] if after < len(marks) else len(words)

    def mark(n: int) -> str:
        return words[n] if 0 <= n < len(words) else "∅"

    for n in range(len(words)):
        (start, end), (first, last) = around(n, ends), around(n, stops)
        before, after = words[start + 1 : n], words[n + 1 : end]
        commas = [bisect_left(ends, b) - bisect_right(ends, a) for a, b in ((first, n), (n, last))]
        yield [
            f"between {mark(start)} {mark(end)}",
            f"piece {min(len(before), 4)} {min(len(after), 4)} {start == first} {end == last}",
            f"commas {min(commas[0], 2)} {min(commas[1], 3)}",
            f"has most commas {2 * sum(commas) > len(ends) - len(stops)} {mark(first)} {mark(last)}",
            f"address {['⌂' in each for each in (before, after, words[first + 1 : n], words[n:last])]} {GAP in before}",
            f"opens with {mark(start + 1)}",
            f"sentence opens with {mark(first + 1)}",
            f"next piece {min(around(end, ends)[1] - end, 5)} {mark(end)} {min(len(after), 3)}",
            f"last piece {min(start - around(start, ends)[0], 5)} {mark(start)} {min(len(before), 3)}",
            *(f"follows {word}" for word in before[-6:]),
            *(f"precedes {word}" for word in after[:6]),
        ]
