"""Runs the trials through their own runner: `python -m benchmarks.trials [--check | --record] [RUNNER'S OPTIONS]`.

`--check` fails if a trial is wrong, crashes, or was right and no longer is. `--record` notes which are right now.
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
RIGHT = Path(__file__).with_name("trials-right.txt")
# Far above the slowest trial, so that a busy machine fails none.
SECONDS = 400


def results(options):
    environment = {name: value for name, value in os.environ.items() if name != "GLEANWELL_MODEL"}
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "results.json")
        command = [sys.executable, TRIALS / "run", "--json", out, "--timeout", str(SECONDS), *options]
        subprocess.run([*command, "--command", f"'{sys.executable}' -m gleanwell.cli"], env=environment, check=False)
        return json.loads(out.read_text("utf-8"))


def faults(ran):
    right = set(RIGHT.read_text().split())
    for each in ran:
        if each["outcome"] in ("wrong", "crash") or (each["case"] in right and each["outcome"] != "right"):
            yield f"{each['case']} is {each['outcome']}: {each['note']}"
        elif each["redesign"] not in (None, "survived", "healed"):
            yield f"{each['case']} is {each['redesign']} after its redesign: {each['note']}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    parser.add_argument("--record", action="store_true")
    asked, options = parser.parse_known_args()
    if not (TRIALS / "run").exists():
        print(f"NOT RUN: the trials are other people's pages, and are not at {TRIALS}. Set TRIALS to their folder.")
        return 0 if asked.check else 1
    ran = results(options)
    plain = [each["seconds"] for each in ran if "interactive" not in each["collectors"]]
    print(f"Median without the browser trials: {median(plain or [0]):.1f} s")
    if asked.record:
        RIGHT.write_text("".join(f"{each['case']}\n" for each in ran if each["outcome"] == "right"))
    found = list(faults(ran)) if asked.check else []
    print(*found, sep="\n")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
