"""The ranker's learned weights, read from weights.json. A score is a sum of what each named feature contributes."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from itertools import compress
from math import exp, sqrt
from typing import Any

Features = dict[str, float]


def mean(numbers: Sequence[float]) -> float:
    """Of none, it is 0."""
    return sum(numbers) / len(numbers) if numbers else 0.0


def lead(name: str, known: Features, others: Sequence[Features]) -> float:
    """By how much a feature is above the best of the others'."""
    return known.get(name, 0) - max((other.get(name, 0) for other in others), default=0)


class Scorer:
    """A feature counts by its value, held within the range that was seen.

    Its weight is a general one, plus one for each context that holds, such as that the field is a date.
    """

    def __init__(self, fitted: Mapping[str, Any]) -> None:
        self._fitted = fitted
        self._in_context: dict[tuple[bool, ...], list[tuple[str, float, float, float, float]]] = {}

    def contributions(self, features: Mapping[str, float]) -> Features:
        """What each feature adds to the log odds against "none of these", compared with its usual value."""
        holding = (True, *(features.get(name, 0) > 0 for name in self._fitted["contexts"]))
        if holding not in self._in_context:
            self._in_context[holding] = [
                (name, low, high, usual, sum(compress(weights, holding)))
                for name, low, high, usual, weights in self._fitted["terms"]
            ]
        return {
            name: weight * (min(max(features.get(name, 0.0), low), high) - usual)
            for name, low, high, usual, weight in self._in_context[holding]
        }

    def score(self, features: Mapping[str, float]) -> float:
        return float(self._fitted["offset"]) + sum(self.contributions(features).values())


@cache
def fitted() -> dict[str, Any]:
    """`python -m benchmarks.ranker` makes them."""
    loaded: dict[str, Any] = json.loads(files(__package__).joinpath("weights.json").read_text("utf-8"))
    return loaded


@cache
def scorer(name: str) -> Scorer:
    return Scorer(fitted()[name])


def probabilities(scores: Sequence[float], may_be_none: bool = True) -> list[float]:
    """What they leave of 1 is the probability that none is right."""
    top = max([*scores, *[0.0] * may_be_none], default=0.0)
    odds = [exp(score - top) for score in scores]
    total = sum(odds) + (exp(-top) if may_be_none else 0)
    return [each / total for each in odds]


def given_some(probability: float, of_any: float) -> float:
    """People seldom ask for what a page lacks, so half of the doubt that any is right is set aside."""
    return min(probability / sqrt(of_any or 1.0), 1.0)
