"""Makes the two models that read a description: `python -m benchmarks.wordings`.

It first leaves out every sixth marked description, and prints how those are read. It then fits the models to all of
them, and to the descriptions of the trials. It never reads the exam.
"""

import random
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pycrfsuite

from benchmarks import replay
from benchmarks.wordings.marked import URL, by_the_rules, fields_of, lines_of, unmarked, with_other_fields, wording
from gleanwell.agents.drivers.builtin.words import one_page, tagger
from gleanwell.agents.drivers.builtin.words.describing import describe
from gleanwell.schemas.errors import Refusal

SEED, LEFT_OUT = 7, 6


def each_read(read, descriptions):
    """Without those that are refused before their fields are looked for, as an unclear schedule is."""
    for description in descriptions:
        with suppress(Refusal):
            yield read(description)


def fit(files, trials):
    chance = random.Random(SEED)
    written = list(each_read(wording, (line for lines in files.values() for line in lines)))
    mixed = (line for name, lines in files.items() if name != "other" for line in with_other_fields(lines, chance))
    sparse = {"c1": 0.3, "c2": 0.3, "feature.minfreq": 2, "max_iterations": 60}
    fields = pycrfsuite.Trainer(params=sparse, verbose=False)
    for each in (*written, *each_read(wording, mixed), *trials * 2):
        fields.append(tagger.features(each.text), each.tags)
    fields.train(str(tagger.MODEL))
    pages = pycrfsuite.Trainer(params={"c1": 0.05, "c2": 0.1, "max_iterations": 150}, verbose=False)
    for clause, says_so in (pair for each in (*written, *trials) for pair in each.clauses):
        pages.append([one_page.features(clause)], [tagger.ONE_PAGE if says_so else tagger.OUTSIDE])
    pages.train(str(one_page.MODEL))


def is_named(marked, field):
    """A column's name may lack the small words of what was written, or have one more."""
    these, those = (set(re.findall(r"[\u3040-\u9fff]|[^\W_]+", each.casefold())) for each in (marked, field.words))
    return those <= these or (these <= those and len(those - these) <= max(len(these) // 2, 1))


def outcomes(line):
    read, marked = describe(unmarked(line), [URL]), fields_of(line)
    lacks = any(not any(is_named(each, field) for field in read.fields) for each in marked)
    adds = any(not any(is_named(each, field) for each in marked) for field in read.fields if not field.implied)
    fields = "another field" if adds else "a field lost" if lacks else "fields right"
    return [fields, f"{'one page' if '{' in line else 'not one page'} read as {'one' if read.pages == 1 else 'not'}"]


def main():
    files = {path.stem: lines_of(path) for path in sorted(Path(__file__).parent.glob("*.txt"))}
    cases = replay.cases("*") + replay.cases("*", root=replay.TRIALS / "study")
    trials = list(each_read(by_the_rules, (case["request"].replace("{base}", URL) for case in cases)))
    fit({name: [line for n, line in enumerate(lines) if n % LEFT_OUT] for name, lines in files.items()}, trials)
    for name, lines in files.items():
        counts = Counter(each for both in each_read(outcomes, lines[::LEFT_OUT]) for each in both)
        print(f"{name}: " + ", ".join(f"{count} {outcome}" for outcome, count in sorted(counts.items())))
    fit(files, trials)


if __name__ == "__main__":
    main()
