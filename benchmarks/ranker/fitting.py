"""Fits a conditional logit to lists of rivals, of which some are right or none is."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

SEED = 7
# More of one of these never makes a candidate, or a set of records, less likely.
_GOOD = """
name name_label name_key name_markup name_context name_before name_after name_exact name_spelling name_covers
name_narrows name_ends_right name_ends_no_other digits_kept name_kin name_unopposed name_unmarked name_not_other
name_over_fields trusted_name declared_name shown_name uncut placement sturdiness single whole untrimmed not_site
not_script own readable fill sources named_sources looks_right text_looks_right second_opinion like_examples
gives_kind declared name_lead trusted_name_lead name_spelling_lead name_covers_lead sources_lead second_opinion_lead
like_examples_lead nearness prominence prominence_lead found found_lead sureness sureness_lead least_sure named
named_lead wholeness distinct filled rows_over_near rows_over_peers wholeness_over_near sureness_over_near
prominence_over_peers title_is_said title_is_said_lead markup_is_said named_fill named_whole
""".split()
_BAD = """
list_unwanted is_handle cut_short is_own_label peers nearer_peers has_fuller framed from_above has_fragment
""".split()


@dataclass
class Rivals:
    site: str
    features: list
    right: list
    weight: float = 1.0
    may_be_none: bool = True

    def __post_init__(self):
        self.columns = {name: n for n, name in enumerate({name: 0 for row in self.features for name in row})}
        rows = [[row.get(name, 0) for name in self.columns] for row in self.features]
        self._values = np.array([[*row, 0] for row in rows], np.float32).reshape(len(rows), len(self.columns) + 1)

    def matrix(self, names):
        return self._values[:, [self.columns.get(name, -1) for name in names]]


class Model:
    """`firmness` is how strongly the general weights, and those of a context, are held to 0."""

    def __init__(self, lists, contexts, firmness, offset):
        self.names = sorted({name for each in lists for name in each.columns})
        self.contexts, self.offset = contexts, offset
        values = np.concatenate([each.matrix(self.names) for each in lists])
        self.terms = [(n, step) for n in range(len(self.names)) for step in (None, *_steps(values[:, n]))]
        self.low, self.high = np.quantile(values, 0.002, axis=0), np.quantile(values, 0.998, axis=0)
        self.low, self.high = np.minimum(self.low, 0), np.maximum(self.high, values.max(axis=0).clip(max=1))
        self._columns = np.array([n for n, _ in self.terms])
        self._above = np.array([step for _, step in self.terms], float)
        basis = self._basis(values)
        self.usual, scale = basis.mean(axis=0), np.maximum(basis.std(axis=0), 0.3)
        signs = [(self.names[n] in _GOOD) - (self.names[n] in _BAD) for n, _ in self.terms]
        self.weights = (
            _fit(
                lists, ((basis - self.usual) / scale).astype(np.float32), self._holding(values), signs, firmness, offset
            )
            / scale[:, None]
        )

    def _basis(self, values):
        held = np.clip(values, self.low, self.high)[:, self._columns]
        return np.where(np.isnan(self._above), held, values[:, self._columns] > self._above).astype(np.float32)

    def _holding(self, values):
        own = [
            values[:, self.names.index(name)] > 0 if name in self.names else np.zeros(len(values))
            for name in self.contexts
        ]
        return np.stack([np.ones(len(values)), *own], axis=1, dtype=np.float32)

    def scores(self, rows):
        values = Rivals("", rows, []).matrix(self.names)
        return (
            (((self._basis(values) - self.usual) @ self.weights) * self._holding(values)).sum(axis=1) + self.offset
        ).tolist()

    def dumped(self):
        def short(number):
            return round(float(number), 3) or 0

        terms = [
            [self.names[n], step, short(self.low[n]), short(self.high[n]), short(usual), list(map(short, weights))]
            for (n, step), usual, weights in zip(self.terms, self.usual, self.weights, strict=True)
        ]
        return {"contexts": self.contexts, "offset": self.offset, "terms": terms}


def _steps(column):
    """Up to three thresholds that split a feature's values evenly, those at its least aside."""
    above = column[column > column.min()]
    if len(np.unique(above)) < 2:
        return []
    found = {round(float(each) - 0.002, 3) for each in (above.min(), *np.quantile(above, [0.4, 0.8], method="lower"))}
    return sorted(step for step in found if 0.01 < (column > step).mean() < 0.99)


def _fit(lists, basis, holding, signs, firmness, offset):
    """Maximises the log of the probability that falls on the right ones, with "none of these" at a score of 0."""
    sizes = [len(each.right) for each in lists]
    starts, right = np.cumsum([0, *sizes[:-1]]), np.concatenate([each.right for each in lists])
    weight, none = np.array([each.weight for each in lists]), np.array([each.may_be_none for each in lists])
    penalty = np.array([firmness[0], *[firmness[1]] * (holding.shape[1] - 1)])

    def loss(flat):
        weights = flat.reshape(len(signs), -1)
        odds = np.exp(
            np.clip(((basis @ weights.astype(np.float32)) * holding).sum(axis=1) + offset, -30, 30), dtype=float
        )
        total, due = np.add.reduceat(odds, starts) + none, np.add.reduceat(odds * right, starts)
        slope = np.repeat(weight, sizes) * odds * (1 / np.repeat(total, sizes) - right / np.repeat(due + 1e-30, sizes))
        slope[np.abs(slope) < 1e-9] = 0  # Arithmetic on numbers near the least float32 is very slow.
        value = -(weight * np.log(np.where(due > 0, due, 1) / total)).sum() + (penalty * weights**2).sum() / 2
        return value, (basis.T @ (holding * slope[:, None].astype(np.float32)) + penalty * weights).ravel()

    free, limits = (None, None), {1: (0, None), -1: (None, 0)}
    bounds = [free if context else limits.get(sign, free) for sign in signs for context in range(holding.shape[1])]
    found = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds, method="L-BFGS-B", options={"maxiter": 60})
    return found.x.reshape(len(signs), -1)
