"""Turns jobs into lists of rivals, and plays whole jobs through models that have not seen their site."""

import random
import zlib
from dataclasses import dataclass, replace
from math import prod

from benchmarks.ranker.fitting import SEED, Model, Rivals
from gleanwell.agents.drivers.builtin.ranking import fields, record_features
from gleanwell.agents.drivers.builtin.ranking.comparing import compared
from gleanwell.agents.drivers.builtin.ranking.selection import assigned
from gleanwell.agents.drivers.builtin.ranking.weights import given_some, probabilities

FOLDS = 5
RIGHT = 0.95
# The rows of the study cases are model-labelled, and those of the other cases are known, so these count for more.
_KNOWN = 2.0
# A field that the page lacks counts for this much. People seldom ask for one.
_ABSENT = 0.25
_SORTS = "heading person prose summary money identifier date url number several text a_name".split()


def fold_of(site):
    return zlib.crc32(site.encode()) % FOLDS


def _weight(job):
    return 1.0 if job.is_study else _KNOWN


def field_lists(job):
    yield from _lists_of_absent(job)
    for way in (way for ways in job.stages for way in ways if way.thorough):
        for name, answers in way.thorough.answers.items():
            accuracy, taught = way.thorough.accuracy[name], way.thorough.by_example[name]
            least = max(0.5, max(accuracy, default=0) - (0.02 if job.is_study else 0))
            right = [each >= least for each in accuracy]
            if not answers or (taught and (all(right) or not any(right))):
                continue
            yield Rivals(job.site, compared(answers), right, _weight(job), not taught)


def _lists_of_absent(job):
    for way in (way for ways in job.stages for way in ways):
        yield from (Rivals(job.site, compared(each), [False] * len(each), _ABSENT) for each in way.absent if each)


def fit_fields(lists):
    return Model(
        lists,
        ["whole_page", "is_data", "like_examples", *(f"wants_{each}" for each in _SORTS)],
        firmness=(20, 30),
        offset=-4,
    )


def fit_records(lists):
    return Model(lists, ["is_page", "is_markup", "has_examples"], firmness=(2, 12), offset=0)


def ranked(columns, model):
    """As `select` would have it. Each answer carries its accuracy among its features."""
    result = {}
    for name, answers in columns.answers.items():
        known = compared(answers)
        by = "example" if columns.by_example[name] else "ranker"
        result[name] = fields.weighed(
            [
                replace(answer, features=features | {"accuracy": accuracy}, score=score, by=by)
                for answer, features, score, accuracy in zip(
                    answers, known, model.scores(known), columns.accuracy[name], strict=True
                )
            ]
        )
    return result


def readings_of(job, ways, model):
    """The ways that `choose` would compare, and their readings."""
    most = max((way.facts["examples_found"] for way in ways), default=0)
    kept = [n for n, way in enumerate(ways) if way.facts["examples_found"] == most]
    readings = []
    for way in (ways[n] for n in kept):
        found = ranked(way.glance, model)
        facts = {name: value for name, value in way.facts.items() if name != "examples_found"}
        readings.append(
            record_features.Reading(
                facts, [way.overlaps[n] for n in kept], found, assigned(found, frozenset(), job.spare)
            )
        )
    return [ways[n] for n in kept], readings, not most


def record_lists(job, ways, readings, may_be_none):
    right = [way.is_right for way in ways]
    if not ways or not (may_be_none or any(right)):
        return
    yield Rivals(job.site, record_features.compared(readings), right, _weight(job), may_be_none)
    if may_be_none and any(
        way.is_right and not way.facts["is_page"] and way.facts.get("linked", 0) > 0.8 for way in ways
    ):
        # A list may show few of the fields, or none, and lead to pages that have the rest.
        names = list(readings[0].ranked)
        shown = set(names[: random.Random(f"{SEED}{job.name}").randrange(2)])
        fewer = [replace(each, chosen={n: a for n, a in each.chosen.items() if n in shown}) for each in readings]
        yield Rivals(job.site, record_features.compared(fewer), right, 0.4 * _weight(job))


@dataclass
class Outcome:
    job: object
    score: float
    is_right: bool
    notes: list


def play(job, stage, field_model, record_model):
    """A job of one stage, as far as the ranker decides it."""
    ways, readings, may_be_none = stage
    if not ways:
        return Outcome(job, 0.0, False, ["no records"])
    odds = probabilities(record_model.scores(record_features.compared(readings)), may_be_none)
    n = max(range(len(odds)), key=odds.__getitem__)
    sure = sum(odds[m] for m in range(len(odds)) if m == n or record_features.are_alike(readings[n], readings[m]))
    sure = given_some(sure, sum(odds))
    found = ranked(ways[n].thorough or ways[n].glance, field_model)
    chosen = assigned(found, frozenset(), job.spare)
    accuracy = {name: chosen[name].features["accuracy"] if name in chosen else 0.0 for name in found}
    score = sure * prod(fields.certainty(chosen[name], found[name]) if name in chosen else 0.0 for name in found)
    score *= not any(answer.other_orders for answer in chosen.values())
    coverage = ways[n].glance.coverage if job.is_study else ways[n].is_right
    is_right = job.understood and sum(accuracy.values()) / len(accuracy) * coverage >= RIGHT
    notes = [name for name, share in accuracy.items() if share < RIGHT] if ways[n].is_right else ["RECORDS"]
    outcome = Outcome(job, score, is_right, notes + ["WORDS"] * (not job.understood))
    outcome.found, outcome.chosen, outcome.way, outcome.sure, outcome.odds = (
        found,
        chosen,
        ways[n],
        sure,
        list(zip(odds, ways, strict=True)),
    )
    return outcome


def cross_validate(jobs):
    """The outcome of each job of one stage, and the lists that the final models are fitted to."""
    by_field = [each for job in jobs for each in field_lists(job)]
    models = [fit_fields([each for each in by_field if fold_of(each.site) != fold]) for fold in range(FOLDS)]
    stages = [[readings_of(job, ways, models[fold_of(job.site)]) for ways in job.stages] for job in jobs]
    by_records = [
        each for job, own in zip(jobs, stages, strict=True) for stage in own for each in record_lists(job, *stage)
    ]
    choosers = [fit_records([each for each in by_records if fold_of(each.site) != fold]) for fold in range(FOLDS)]
    outcomes = [
        play(job, own[0] if own else ([], [], True), models[fold_of(job.site)], choosers[fold_of(job.site)])
        for job, own in zip(jobs, stages, strict=True)
        if job.is_study or len(own) == 1
    ]
    return outcomes, by_field, by_records
