"""python -m benchmarks.feedback [CASE...] [--seed N]

Spoils right configs in one or two slots, and lets the feedback loop go on from there, with no earlier good run to
learn from. Each is tried with and without the blacklist, and with two choosers: the built-in driver, and the same made
stubborn, so that it puts a spoiled field's rule first again, as a model that is sure of a wrong answer would.
"""

import argparse
import random
import sys
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from statistics import mean
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.replay import cases, serving
from benchmarks.stored import NAME, Unfit, add_version, author, cut_off, fault_in, new_store, run
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import Refusal
from gleanwell.workflow.drafts import repairing
from gleanwell.workflow.drafts.authoring import rules_of
from gleanwell.workflow.drafts.rounds import ROUNDS, Unrepaired

SPOILS_PER_TASK, MOST_ROWS = 2, 90


def _field(config, pick, kinds=None):
    names = [column["name"] for column in config["columns"] if not kinds or column["kind"] in kinds]
    found = [(stage["fields"], name) for stage in config["stages"] for name in stage.get("fields", ()) if name in names]
    if not found:
        raise Unfit
    return pick.choice(found)


def finds_nothing(config, pick):
    fields, name = _field(config, pick)
    source = fields[name]["source"]
    slot = next(slot for slot in ("header", "label", "path", "selector", "fact") if source.get(slot))
    fields[name] |= {"source": source | {slot: "nothing"}, "otherwise": None}


def reads_a_neighbour(config, pick):
    fields, name = _field(config, pick)
    others = [column["name"] for column in config["columns"] if column["name"] in fields.keys() - {name}]
    if not others:
        raise Unfit
    fields[name] = fields[pick.choice(others)]


def is_not_normalised(config, pick):
    fields, name = _field(config, pick, ("date", "number", "url"))
    fields[name] |= {"steps": []}


def has_no_paginator(config, pick):
    if not config["stages"][0].get("paginator"):
        raise Unfit
    config["stages"][0]["paginator"] = None


def skips_records(config, pick):
    rule = config["stages"][0].get("records") or {}
    if rule.get("op") != "css":
        raise Unfit
    rule["selector"] += ":nth-child(odd)"


SPOILS = (finds_nothing, reads_a_neighbour, is_not_normalised, has_no_paginator, skips_records)


class Trial(NamedTuple):
    scores: list[float]
    """Of the spoiled config, and then of each round."""
    passed: bool
    wrong: bool


def _spoiled(config, pick):
    data = config.model_dump(mode="json")
    left = pick.choice([1, 2])
    for spoil in pick.sample(SPOILS, len(SPOILS)):
        try:
            spoil(data, pick)
        except Unfit:
            continue
        if not (left := left - 1):
            break
    return Config.model_validate(data)


def _stubborn(rules):
    steer = Guidance.steer

    def insisting(guidance, target, offer, ranked):
        # A rule that gives no value is never among the candidates.
        if ranked and (rule := rules.get(target.name)) and any(values := offer.values(rule)):
            ranked = [replace(ranked[0], rule=rule, values=values, score=ranked[0].score + 5), *ranked]
        return steer(guidance, target, offer, ranked)

    return patch.object(Guidance, "steer", insisting)


def _repaired(store, case, insisted, blacklist):
    with ExitStack() as stack:
        stack.enter_context(_stubborn(insisted))
        if not blacklist:
            stack.enter_context(patch.object(Guidance, "_banned", return_value=[]))
        try:
            draft = repairing.repair(store, NAME, "benchmark")
        except Unrepaired as refusal:
            return Trial([each.score for each in refusal.rounds], False, False)
    scores = [each.score for each in draft.version.account.rounds]
    if fault := fault_in(store, draft.report.run, case, case["expected"]):
        print(f"wrong     {case['name']}: {fault}", file=sys.stderr)
    return Trial(scores, True, bool(fault))


def try_case(case, seed, trials):
    with cut_off(), serving(case) as site:
        with new_store() as store:
            right = author(store, case, site)
            if fault_in(store, right.report.run, case, case["expected"]):
                raise Unfit("its first rows are not right")
        pick, before = random.Random(f"{seed} {case['name']}"), rules_of(right.version.config)
        for config in (_spoiled(right.version.config, pick) for _ in range(SPOILS_PER_TASK)):
            with new_store() as spoiled:
                version = add_version(spoiled, right.version, config)
                spoiled.versions.activate(version.id)
                if (report := run(spoiled, version.id)).passed:
                    fault = fault_in(spoiled, report.run, case, case["expected"])
                    trials["unseen" if fault else "harmless"].append(f"{case['name']}: {fault}")
                    continue
                rules = {name: rule for name, rule in rules_of(config).items() if rule != before[name]}
                for chooser, insisted in {"built-in": {}, **({"stubborn": rules} if rules else {})}.items():
                    for blacklist in (True, False):
                        with new_store(spoiled) as store:
                            trials[chooser, blacklist].append(_repaired(store, case, insisted, blacklist))


def summarise(trials):
    print(
        f"{'chooser':10}{'blacklist':11}{'configs':>8}" + "".join(f"{f'round {n}':>14}" for n in range(ROUNDS)), end=""
    )
    print(f"{'wrong rows':>12}")
    for arm in (arm for arm in trials if isinstance(arm, tuple)):
        cells = [
            f"{mean(t.passed and len(t.scores) <= n + 1 for t in trials[arm]):.0%} "
            f"{mean(t.scores[: n + 1][-1] for t in trials[arm]):.2f}"
            for n in range(ROUNDS)
        ]
        print(f"{arm[0]:10}{'with' if arm[1] else 'without':11}{len(trials[arm]):8}", end="")
        print("".join(f"{cell:>14}" for cell in cells) + f"{sum(t.wrong for t in trials[arm]):12}")
    print("Each cell has the share that has passed by then, and the mean score. Round 0 is the spoiled config.")
    print(f"{len(trials['harmless'])} more still gave the right rows. {len(trials['unseen'])} passed with wrong rows:")
    print(*trials["unseen"], sep="\n")


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("patterns", nargs="*", default=["site-*", "quirk-*"])
    parser.add_argument("--seed", type=int, default=1)
    options, trials = parser.parse_args(), defaultdict(list)
    for case in cases(*options.patterns):
        # One stage and no browser, since each spoiled config is repaired up to four times.
        is_quick = len(case["collectors"]) == 1 and case["collectors"] not in (["interactive"], ["detail"])
        if is_quick and case["expected"] != "refuse" and len(case["expected"]) <= MOST_ROWS:
            try:
                try_case(case, options.seed, trials)
            except (Unfit, Refusal) as reason:
                print(f"left out  {case['name']}: {str(reason).splitlines()[0][:110]}", file=sys.stderr)
    summarise(trials)


if __name__ == "__main__":
    main()
