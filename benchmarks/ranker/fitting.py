"""Fits a conditional logit to lists of rivals, of which some are right or none is."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

SEED = 7
# More of one of these never makes a candidate, or a set of records, less likely.
_GOOD = """
says_itself completes_cut
name_schema name_caption name_address name_words name_words_lead name_schema_lead its_unit no_other_unit not_label
not_control in_link in_link_lead opens_with_example name name_label name_key name_markup name_context name_before
name_after name_exact name_spelling name_covers name_narrows name_ends_right name_ends_no_other digits_kept name_kin
name_unopposed name_unmarked name_not_other name_over_fields trusted_name declared_name shown_name uncut placement
sturdiness single whole untrimmed not_site not_script own readable fill sources named_sources looks_right
text_looks_right second_opinion like_examples gives_kind declared name_lead trusted_name_lead name_spelling_lead
name_covers_lead sources_lead second_opinion_lead like_examples_lead nearness prominence prominence_lead found
found_lead sureness sureness_lead least_sure named named_lead wholeness distinct filled rows_over_near rows_over_peers
wholeness_over_near sureness_over_near prominence_over_peers title_is_said title_is_said_lead markup_is_said
named_fill named_whole
""".split()
_BAD = """
is_ragged is_action has_site_name opens_with_label list_unwanted is_handle cut_short is_own_label peers nearer_peers
has_fuller framed from_above has_fragment
""".split()
# What we expect a feature to add to the log odds. The fit moves a weight from there as far as the cases call for.
_EXPECTED = {
    "name": 3, "name_lead": 1, "name_exact": 1, "name_schema": 2, "name_words": 1, "name_narrows": 1, "name_kin": 0.5,
    "name_over_fields": 1, "settled_by_label": 4, "says_itself": 1, "its_unit": 1.5, "no_other_unit": 2,
    "named_otherwise": -5, "against_hint": -5, "unmarked": -5, "declared_otherwise": -1.5, "label_elsewhere": -2,
    "other_kind": -2, "text_above_all": -2,
    "has_its_form": 2.5, "only_heading": 3, "opens_the_row": 2.5,
    "kind_in_value": 2, "own_link": 3, "titled_link": 1.5, "link_for_title": -4, "part_of_heading": -2,
    "placement": 1.5, "sturdiness": 1.5, "whole": 0.5, "single": 0.7, "uncut": 0.7, "own": 1, "not_script": 1,
    "not_site": 1, "no_tooltip": 1, "not_label": 2, "not_control": 1, "heads_the_row": 2, "padded_title": -2.5,
    "sources": 0.3, "second_opinion": 2.5, "in_link": 1.5,
    "fill": 3, "has_fuller": -1, "completes_cut": 2, "page_left_blank": -2, "same_in_every_row": -1,
    "misfit": -3, "implausible": -4, "repeats_field": -0.5,
    "number_in_prose": -4, "is_own_label": -2, "opens_with_label": -1, "is_ragged": -1.5, "cut_short": -0.5,
    "is_completed": -1.5, "has_extras": -1.5, "trims_a_link": -1, "drops_decimals": -2.5,
    "is_handle": -2, "is_question": -1, "has_site_name": -1.5, "is_action": -2, "has_fragment": -1,
    "list_unwanted": -1.5, "one_of_several": -2, "has_what_is_unwanted": -5, "first_of_many": -1.5,
    "is_the_headline": 1.5, "declared_and_shown": 1, "labelled_exactly": 1,
    "declared_elsewhere": -1.5, "declared_heading": 2, "spells_a_link": -4,
    # Of a set of records.
    "page_for_prose": 2, "opens_with_example": 2, "has_leads": 1, "has_purer": -3, "misses_rows": -2.5, "has_junk": -2,
    "misses_leads": -1.5, "is_a_first_row": -4, "never_whole": -3, "borrows_fields": -2.5,
}  # fmt: skip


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
    """`firmness` is how strongly the general weights, and those of a context, are held to what we expect."""

    def __init__(self, lists, contexts, firmness, offset):
        self.names = sorted({name for each in lists for name in each.columns})
        self.contexts, self.offset = contexts, offset
        values = np.concatenate([each.matrix(self.names) for each in lists])
        self.low = np.minimum(np.quantile(values, 0.002, axis=0), 0)
        self.high = np.maximum(np.quantile(values, 0.998, axis=0), 1)
        held = values.clip(self.low, self.high)
        self.usual, scale = held.mean(axis=0), np.maximum(held.std(axis=0), 0.3)
        signs = [(name in _GOOD) - (name in _BAD) for name in self.names]
        expected = np.zeros((len(self.names), len(contexts) + 1))
        expected[:, 0] = scale * [_EXPECTED.get(name, 0) for name in self.names]
        scaled = ((held - self.usual) / scale).astype(np.float32)
        self.weights = _fit(lists, scaled, self._holding(values), signs, expected, firmness, offset) / scale[:, None]

    def _holding(self, values):
        own = [values[:, self.names.index(name)] > 0 for name in self.contexts]
        return np.stack([np.ones(len(values)), *own], axis=1, dtype=np.float32)

    def scores(self, rows):
        values = Rivals("", rows, []).matrix(self.names)
        by_context = (values.clip(self.low, self.high) - self.usual) @ self.weights
        return ((by_context * self._holding(values)).sum(axis=1) + self.offset).tolist()

    def dumped(self):
        def short(number):
            return round(float(number), 3) or 0

        rows = zip(self.names, self.low, self.high, self.usual, self.weights, strict=True)
        terms = [[name, *map(short, rest), list(map(short, weights))] for name, *rest, weights in rows]
        return {"contexts": self.contexts, "offset": self.offset, "terms": terms}


def _fit(lists, basis, holding, signs, expected, firmness, offset):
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
        value = (
            -(weight * np.log(np.where(due > 0, due, 1) / total)).sum()
            + (penalty * (weights - expected) ** 2).sum() / 2
        )
        return value, (basis.T @ (holding * slope[:, None].astype(np.float32)) + penalty * (weights - expected)).ravel()

    limits = {1: (0, None), 0: (None, None), -1: (None, 0)}
    bounds = [limits[sign] for sign in signs for _ in range(holding.shape[1])]
    found = minimize(loss, expected.ravel(), jac=True, bounds=bounds, method="L-BFGS-B", options={"maxiter": 60})
    return found.x.reshape(len(signs), -1)
