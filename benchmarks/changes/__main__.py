"""python -m benchmarks.changes [CASE...] [--seed N] [--only CHANGE] [--verbose]

A trial's config has its first run while the site shows every other record. Each change is then made either to those
same rows or, by lot, to those that were held back, so that every row is new. A refused run is handed to `repair`.
A whole site, whose rows do not come from one first list, always shows all of its records.
"""

import argparse
import random
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

from benchmarks.changes import catalogue, members, whole_sites
from benchmarks.changes.catalogue import no_other_change
from benchmarks.changes.editions import Original
from benchmarks.replay import cases, serving
from benchmarks.stored import NAME, RATE, Unfit, add_version, author, cut_off, fault_in, fault_of, new_store, run
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.runs import MARK
from gleanwell.workflow.drafts import authoring, repairing
from gleanwell.workflow.runs import running

# These are also served through a script, which makes them tasks for the browser.
SCRIPTED = ("quirk-base-href", "quirk-missing-fields", "quirk-lazy-images")
FEWEST_ROWS, MOST_ROWS = 10, 400
MOST_FALSE_ALARMS, FEWEST_HEALED = 0.02, 0.9


def _grouped(*modules):
    groups = {"harmless": "HARMLESS", "repairable": "REPAIRABLE", "beyond repair": "BEYOND_REPAIR"}
    return {group: [each for module in modules for each in getattr(module, name)] for group, name in groups.items()}


GROUPS = _grouped(catalogue, whole_sites)


class Result(NamedTuple):
    case: str
    chain: list[str]
    group: str
    change: str
    rows: str
    outcome: str
    note: str


def try_case(options, case):
    try:
        if case["name"] == members.NAME:
            return list(_members_results(options, case))
        with cut_off(), serving(case) as site:
            return list(_results(options, case, site, _original(case, site)))
    except (Unfit, Refusal) as reason:
        print(f"left out  {case['name']}: {str(reason).splitlines()[0][:110]}", file=sys.stderr)
        return []


def _members_results(options, case):
    with cut_off(), members.serving() as (shop, site), new_store() as stored:
        draft = authoring.draft(
            stored, authoring.Order(case["request"].format(base=site.base), NAME, rate=RATE), full=True
        )
        if fault := fault_in(stored, draft.report.run, case, shop.rows):
            raise Unfit(f"its first rows are not right: {fault}")
        running.publish(stored, draft.report.run)
        for group, change in ((group, each) for group, changes in _grouped(members).items() for each in changes):
            if _is_chosen(change, options):
                shop.reset()
                change(shop)
                with new_store(stored) as store:
                    outcome = _outcome(store, draft.version.id, case, shop.rows, group)
                yield Result(case["name"], ["list"], group, change.__name__, "same", *outcome)


def _is_chosen(change, options):
    return not options.only or not {change.__name__, change.__module__.rpartition(".")[2]}.isdisjoint(options.only)


def _original(case, site):
    with new_store() as store:
        draft = author(store, case, site)
        if fault_in(store, draft.report.run, case, case["expected"]):
            raise Unfit("its first rows are not right")
        return Original(store, draft, site)


def _results(options, case, site, original):
    gists, config, scripted = original.gists, original.config, case.get("scripted", False)
    case = case | {"fields": {column.name: column.kind for column in config.columns}}
    known, held_back = (gists[::2], gists[1::2]) if original.has_records else (gists, [])
    editions = {"same": original.showing(known)} | ({"all new": original.showing(held_back)} if held_back else {})
    with new_store() as stored:
        with editions["same"].served(site, scripted):
            version = author(stored, case, site).version if scripted else add_version(stored, original.version)
            report = run(stored, version.id)
        if not report.passed or fault_in(stored, report.run, case, editions["same"].rows):
            raise Unfit(f"it cannot be cut to half its records. {report.verdict}")
        running.publish(stored, report.run)
        chain = [stage.type for stage in version.config.stages]
        pick = random.Random(f"{options.seed} {case['name']}")
        plan = [(g, change, pick.choice(list(editions))) for g, changes in GROUPS.items() for change in changes]
        if held_back:
            editions["some added"] = original.showing(known + held_back[: len(held_back) // 3 + 1])
            editions["some removed"] = original.showing(gist for at, gist in enumerate(known) if at % 5 != 3)
            plan[:1] = [("harmless", no_other_change, rows) for rows in editions if rows != "same"]
        for group, change, rows in plan:
            if not _is_chosen(change, options):
                continue
            pick = random.Random(f"{options.seed} {case['name']} {change.__name__} {rows}")
            if edition := _changed(editions[rows], change, pick):
                with edition.served(site, scripted), new_store(stored) as store:
                    outcome = _outcome(store, version.id, case, edition.rows, group)
                yield Result(case["name"], chain, group, change.__name__, rows, *outcome)


def _changed(edition, change, pick):
    changed = edition.copy()
    try:
        change(changed, pick)
    except Unfit:
        return None
    if change is no_other_change:
        return changed
    # Saving a document respells it, so the comparison is with one that was only saved.
    for stage in {source.facts.stage for source in edition.original.sources}:
        for source in edition.sources(stage):
            if changed.bodies[source.file] != edition.bodies[source.file]:
                try:
                    if changed.bodies[source.file] != edition.editor(source).body():
                        return changed
                except Unfit:
                    return changed
    return None


def _outcome(store, version_id, case, rows, group):
    report = run(store, version_id)
    if report.passed:
        fault = _published_fault(store, report.run, case, rows)
        return ("wrong", fault) if fault else ("right", "")
    if group == "harmless":
        return "false alarm", report.verdict
    try:
        draft = repairing.repair(store, NAME, "benchmark")
    except Refusal as refusal:
        return "stopped", f"{report.verdict} | {' '.join(refusal.cause.split())}"
    fault = _published_fault(store, draft.report.run, case, rows) if draft else "the same pages passed the second time"
    return ("wrong", f"after repair: {fault}") if fault else ("healed", report.verdict)


def _published_fault(store, run_id, case, rows):
    """A page or a source that failed keeps its last good rows, so it is the published rows that are judged."""
    running.publish(store, run_id)
    # A row that is marked as incomplete does not pass for right, so its blanks are no fault.
    right = {row.get("_url"): row for row in rows}
    published = [
        right.get(row["_url"], {}) | {name: value for name, value in row.items() if value is not None}
        if row.get(MARK)
        else row
        for row in running.published_rows(store, run_id)
    ]
    return fault_of(published, case, rows)


def summarise(results):
    """Prints the figures, and tells whether they meet the aims."""
    columns = ("right", "healed", "stopped", "false alarm", "wrong")
    print(f"\n{'':39}" + "".join(f"{name:>12}" for name in columns))
    for group, changes in _grouped(catalogue, whole_sites, members).items():
        for change in (each.__name__ for each in changes):
            counts = Counter(result.outcome for result in results if result.change == change)
            print(f"{group:15}{change:24}" + "".join(f"{counts[name] or '':>12}" for name in columns))
    types = Counter(kind for result in results for kind in set(result.chain))
    print(f"\n{len(results)} changes to {len({result.case for result in results})} tasks; by type: {dict(types)}")
    wrong = sum(result.outcome == "wrong" for result in results)
    print(f"wrong publications: {wrong}")
    alarms = _share("false alarms", [r.outcome == "false alarm" for r in results if r.group == "harmless"])
    broken = [result for result in results if result.group == "repairable" and result.outcome != "right"]
    healed = [
        _share(f"healed, {rows} rows", [result.outcome == "healed" for result in broken if result.rows == rows])
        for rows in ("same", "all new")
    ]
    return not wrong and alarms <= MOST_FALSE_ALARMS and min(healed) >= FEWEST_HEALED


def _share(name, hits):
    share = sum(hits) / max(len(hits), 1)
    print(f"{name}: {sum(hits)} of {len(hits)}, {share:.1%}")
    return share


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("patterns", nargs="*", default=["site-*", "quirk-*", "job-*", members.NAME])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", action="extend", help="changes, or the modules that hold them")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--verbose", action="store_true", help="also print the changes that end well")
    options = parser.parse_args()
    chosen = [case for case in cases(*options.patterns) if FEWEST_ROWS <= len(case["expected"]) <= MOST_ROWS]
    chosen += [
        case | {"name": f"{case['name']}+script", "scripted": True} for case in chosen if case["name"] in SCRIPTED
    ]
    if members.NAME in options.patterns:
        chosen.append({"name": members.NAME, "request": members.DESCRIPTION, "fields": members.FIELDS, "bar": 1.0})
    results = []
    with ProcessPoolExecutor(options.jobs) as pool:
        for result in (each for some in pool.map(partial(try_case, options), chosen) for each in some):
            results.append(result)
            missed = result.outcome in ("wrong", "false alarm") or (result.group, result.outcome) == (
                "repairable",
                "stopped",
            )
            if missed or options.verbose:
                print(
                    f"{result.outcome:9} {result.case} {result.change} ({result.rows}): {result.note[:600]}", flush=True
                )
    return 0 if summarise(results) else 1


if __name__ == "__main__":
    sys.exit(main())
