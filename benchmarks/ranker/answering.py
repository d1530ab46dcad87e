"""How many jobs that end in a question become right after two answers: `python -m benchmarks.ranker.answering [GLOB]`.

It runs the study cases through the Python API, and plays a user who knows the expected rows and only picks options.
"""

import json
import os
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import gleanwell
from benchmarks import replay
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.questions import Unsettled

MOST_ANSWERS = 2
comparable, same, fold = replay.scoring.comparable, replay.scoring.same, replay.scoring.fold


def appeal(option, case):
    """How well an option fits the expected rows, by what it shows: 1 for all of it, and 0 for none."""
    cells = [
        (kind, row[name])
        for row in case["expected"]
        for name, kind in case["fields"].items()
        if row.get(name) is not None
    ]
    if count := re.fullmatch(r"the page has (\d+) rows?", option.hint or ""):
        return float(
            abs(int(count[1]) * case["request"].count("{base}") - len(case["expected"])) <= len(case["expected"]) / 25
        )
    if (option.hint or "").startswith("accept:"):
        return 0.6
    if (option.hint or "").startswith("the dates are"):
        return float(any(kind == "date" and value in option.label for kind, value in cells))
    marks = []
    for name, shown in (cell for row in option.examples for cell in row.items()):
        own = [(case["fields"][name], row[name]) for row in case["expected"]] if name in case["fields"] else cells
        marks.append(any(same(comparable(value, kind, False), comparable(shown, kind, True)) for kind, value in own))
    parts = re.split(r"; (?=\w+: “)", option.label)
    by_id = [part for part in parts if len(parts) == 1 or f"{part.partition(':')[0]} is choice" in (option.hint or "")]
    marks += [
        max(_resemblance(part, value) for _, value in cells) for part in by_id if "is choice" in (option.hint or "")
    ]
    return min(marks, default=0) * (1 - 0.01 * option.label.count("blank in"))


def _resemblance(label, value):
    """A label shows how a value starts and, for a long one, how it ends and how long it is."""
    text = ", ".join(value) if isinstance(value, list) else str(value)
    start = re.search(r"“(?:http://[^/]+)?([^”…]*)(…?)", label)
    if length := re.search(r"\(([\d,]+) characters\)", label):
        sizes = sorted((int(length[1].replace(",", "")), len(text)))
        return sizes[0] / sizes[1] * (1 if fold(start[1])[:20] in fold(text) else 0.85)
    return float(fold(text).startswith(fold(start[1])) if start[2] else fold(text) == fold(start[1]))


def attempt(case, site, answers, home):
    out = Path(home, "rows.jsonl")
    examples = [row for option in answers for row in option.examples]
    hints = [option.hint for option in answers if option.hint]
    gleanwell.collect(
        case["request"].replace("{base}", site.base), name="trial", out=out, examples=examples, hints=hints, rate=200
    )
    rows = [json.loads(line) for line in out.read_text("utf-8").split("\n") if line]
    outcome, _, note = replay.runner.judge(case, 0, rows, "")
    return outcome, note


def play(case):
    """What it was first asked, if anything, how it ended, and why."""
    answers, asked = [], ""
    with (
        replay.serving(case) as site,
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, GLEANWELL_HOME=home),
    ):
        while True:
            try:
                return asked, *attempt(case, site, answers, home)
            except Unsettled as doubt:
                questions = [question for question in doubt.questions if question.options]
                asked = asked or " ".join(question.text for question in questions)
                picks = (max(question.options, key=lambda option: appeal(option, case)) for question in questions)
                fresh = [option for option in picks if appeal(option, case) > 0.5 and option not in answers]
                if not fresh or len(answers) == MOST_ANSWERS:
                    return asked, "refused", f"after {[each.flags[:60] for each in answers]}: {doubt.cause[:200]}"
                answers += fresh[: MOST_ANSWERS - len(answers)]
            except Refusal as refusal:
                return asked, "refused", refusal.cause[:200]


def main():
    counts = Counter()
    with replay.runner.Replay(None) as dead_end:
        for name, value in (("http", dead_end.base), ("https", dead_end.base), ("no", "127.0.0.1,localhost")):
            os.environ[f"{name}_proxy"] = os.environ[f"{name.upper()}_PROXY"] = value
        for case in replay.cases(*sys.argv[1:] or ["*"], root=replay.TRIALS / "study"):
            asked, outcome, note = play(case)
            counts[bool(asked), outcome] += 1
            print(f"{outcome:8}{case['name']:36}{asked and f'[{asked[:200]}] '}{' '.join(note.split())}", flush=True)
    for asked, title in ((False, "Unasked"), (True, f"After at most {MOST_ANSWERS} answers")):
        print(f"{title}: " + ", ".join(f"{counts[asked, each]} {each}" for each in ("right", "refused", "wrong")))


if __name__ == "__main__":
    main()
