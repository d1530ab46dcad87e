"""Makes the ranker's weights from the trials: `python -m benchmarks.ranker [--cache FOLDER] [--dry]`.

It reads every trial but the exam, and the plain pages of the tests. It prints what cross-validation by site measured,
and then fits the weights to all of them.
"""

import argparse
import pickle
import tempfile
from pathlib import Path

from benchmarks import replay
from benchmarks.ranker import report, validation
from benchmarks.ranker.jobs import jobs_of
from benchmarks.ranker.plain_pages import plain_cases


def all_jobs(cache):
    cases = replay.cases("*", root=replay.TRIALS / "study")
    cases += replay.cases("real-*", "wide-*", "site-*", "quirk-*", "job-*")
    for case in (case for case in cases + plain_cases(cache) if case["expected"] != "refuse"):
        path = cache / "jobs" / f"{case['name']}.pkl"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(list(jobs_of(case, cache))))
        yield from pickle.loads(path.read_bytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--cache", type=Path, help="keep pages and features here; empty it when the miners or features change"
    )
    parser.add_argument("--dry", action="store_true", help="measure, and leave the weights as they are")
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        jobs = list(all_jobs(asked.cache or Path(folder)))
    outcomes, by_field, by_records = validation.cross_validate(jobs)
    calibration = report.report(jobs, outcomes)
    if not asked.dry:
        report.write(validation.fit_fields(by_field), validation.fit_records(by_records), calibration)


if __name__ == "__main__":
    main()
