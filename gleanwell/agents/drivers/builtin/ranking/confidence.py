"""How often a whole job with a given score was right in cross-validation, and the least score to publish unasked."""

from math import exp, log

from gleanwell.agents.drivers.builtin.ranking.weights import fitted

BAR = 0.75
"""A higher one asks about six right jobs for each wrong one that it stops: see docs/benchmarks.md."""


def log_odds(score: float) -> float:
    return log(max(score, 1e-3) / max(1 - score, 1e-3))


def confidence(score: float) -> float:
    """The share of the study jobs with about this score that were right."""
    curve: dict[str, float] = fitted()["jobs"]
    return min(1 / (1 + exp(-curve["slope"] * log_odds(score) - curve["offset"])), 0.99)
