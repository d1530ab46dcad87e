"""What cross-validation measured, the calibration that follows from it, and the file of weights."""

import json
from pathlib import Path

from sklearn.linear_model import LogisticRegression

from benchmarks.ranker.validation import RIGHT
from gleanwell.agents.drivers.builtin import ranking
from gleanwell.agents.drivers.builtin.ranking.confidence import BAR, log_odds


def calibration(outcomes):
    scored = [each for each in outcomes if each.score > 0]
    curve = LogisticRegression().fit([[log_odds(each.score)] for each in scored], [each.is_right for each in scored])
    return {"slope": round(float(curve.coef_[0][0]), 3), "offset": round(float(curve.intercept_[0]), 3)}


def ceiling(jobs):
    """Of the fields, how many have an answer with the right values among the records that are meant."""
    reached = [
        any(way.is_right and max((way.thorough or way.glance).accuracy[name], default=0) >= RIGHT for way in ways)
        for job in jobs
        for ways in job.stages
        for name in (ways[0].glance.accuracy if ways else ())
    ]
    return sum(reached), len(reached)


def report(jobs, outcomes):
    print("Ceiling: {} of {} study fields".format(*ceiling(job for job in jobs if job.is_study and not job.taught)))
    study = [each for each in outcomes if each.job.is_study and not each.job.taught]
    for group, own in (
        ("Study", study),
        ("Study lists with examples", [each for each in outcomes if each.job.is_study and each.job.taught]),
        ("Other cases of one stage", [each for each in outcomes if not each.job.is_study]),
    ):
        print(f"{group}: the first choice is right in {sum(each.is_right for each in own)} of {len(own)} jobs")
        for least in (0.5, BAR, 0.9, 0.97):
            published = [each.is_right for each in own if each.score >= least]
            print(f"  from a score of {least}: {sum(published)} right, {len(published) - sum(published)} wrong")
    return calibration(study)


def write(fields, records, jobs):
    weights = {"jobs": jobs, "fields": fields.dumped(), "records": records.dumped()}
    text = json.dumps(weights, separators=(",", ":")).replace('["', '\n["')
    Path(ranking.__file__).with_name("weights.json").write_text(text + "\n")
