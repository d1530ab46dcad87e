"""Runs the trials through their own runner: `python -m benchmarks.trials [--check] [RUNNER'S OPTIONS]`.

`--check` runs the groups below and gates on their totals: first the wrong count, then the right count. No single trial
is held, since a rule that serves one trial is worth nothing.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

TRIALS = Path(os.environ.get("TRIALS", Path(__file__).resolve().parents[2] / "shared" / "trials"))
# For each group: the runner's options, the most trials that may be wrong or crash, and the fewest that must be right.
# The latter guards against regressions, so raise it with every gain.
GATES = {
    "sites": (["--quick", "real-*", "wide-*", "site-*", "quirk-*"], 0, 165),
    "redesigns": (["site-hexo-articles", "site-pelican-first-pages", "site-tables-vacancies", "site-wp-posts"], 0, 4),
    "jobs": (["--quick", "job-*"], 0, 23),
}
# Far above the slowest trial, so that a busy machine fails none.
SECONDS = 400


def results(options):
    environment = {name: value for name, value in os.environ.items() if name != "GLEANWELL_MODEL"}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "results.json")
        command = [sys.executable, TRIALS / "run", "--json", out, "--timeout", str(SECONDS), *options]
        subprocess.run([*command, "--command", f"'{sys.executable}' -m gleanwell.cli"], env=environment, check=False)
        return json.loads(out.read_text("utf-8"))


def faults(ran, most_wrong, fewest_right):
    """A task that goes wrong after a redesign is wrong, and one that cannot be healed is not right."""
    wrong = [each for each in ran if {each["outcome"], each["redesign"]} & {"wrong", "crash"}]
    right = [each for each in ran if each["outcome"] == "right" and each["redesign"] in (None, "survived", "healed")]
    if len(wrong) > most_wrong:
        names = ", ".join(each["case"] for each in wrong)
        yield f"{len(wrong)} are wrong or crash, and at most {most_wrong} may: {names}"
    if len(right) < fewest_right:
        yield f"{len(right)} of {len(ran)} are right, and at least {fewest_right} must be"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    asked, options = parser.parse_known_args()
    if not (TRIALS / "run").exists():
        print(f"NOT RUN: the trials are other people's pages, and are not at {TRIALS}. Set TRIALS to their folder.")
        return 0 if asked.check else 1
    found = []
    for name, (own, *limits) in GATES.items() if asked.check else [("", ([],))]:
        ran = results([*own, *options])
        plain = [each["seconds"] for each in ran if "interactive" not in each["collectors"]]
        print(f"Median without the browser trials: {median(plain or [0]):.1f} s")
        found += [f"{name}: {fault}" for fault in (faults(ran, *limits) if limits else ())]
    print(*found, sep="\n")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
