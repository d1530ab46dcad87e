"""Whether a description means that one page is enough, where no phrase says so. It is learned, like the tagger."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import pycrfsuite

from gleanwell.agents.drivers.builtin.words.lexicon import simplified
from gleanwell.agents.drivers.builtin.words.tagger import ONE_PAGE, tokens

MODEL = Path(__file__).with_suffix(".crfsuite")
CLAUSE = re.compile(r"[^\n.,!?;:。！？；：，、—()（）]+")

# Rows would be lost unnoticed if one page were read by mistake.
_SURE, _SURE_IF_TAGGED = 0.9, 0.6


def means_one_page(text: str, is_tagged: bool) -> bool:
    """`is_tagged`: the tagger has found such words too."""
    model = pycrfsuite.Tagger()

    def odds(clause: str) -> float:
        model.set([features(clause)])
        return float(model.probability([ONE_PAGE]))

    with model.open(str(MODEL)):
        return any(odds(clause) >= (_SURE_IF_TAGGED if is_tagged else _SURE) for clause in CLAUSE.findall(text))


def features(clause: str) -> list[str]:
    words = [re.sub(r"\d\d+", "99", simplified(clause[start:end]).casefold()) for start, end in tokens(clause)]

    def each() -> Iterator[str]:
        yield from ("", *words, *(" ".join(pair) for pair in pairwise(["^", *words, "$"])))
        yield from (f"{one} … {other}" for n, one in enumerate(words) for other in words[n + 2 : n + 6])
        yield from (f"-{word[n : n + 4]}" for word in words for n in range(len(word) - 3))

    return list(dict.fromkeys(each()))
