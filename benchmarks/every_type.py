"""python -m benchmarks.every_type [CASE...]

Stores each trial's task, runs it through the fixed DAG in real Airflow, and judges the rows that the DAG published.
"""

import sys
from contextlib import ExitStack
from typing import get_args

from benchmarks.replay import cases, serving
from benchmarks.stored import author, cut_off, fault_in, new_store
from gleanwell.cli.dag_trial import run_through_dag
from gleanwell.schemas.config import CollectorType
from gleanwell.schemas.errors import Refusal


def main():
    with ExitStack() as stack:
        stack.enter_context(cut_off())
        store, tasks = stack.enter_context(new_store()), {}
        for case in (case for case in cases(*sys.argv[1:] or ["site-*"]) if case["expected"] != "refuse"):
            try:
                draft = author(store, case, stack.enter_context(serving(case)), case["name"])
            except Refusal as refusal:
                print(f"refused  {case['name']}: {refusal.cause.splitlines()[0][:110]}", file=sys.stderr)
                continue
            store.versions.activate(draft.version.id)
            tasks[case["name"]] = case, {stage.type for stage in draft.version.config.stages}
        runs = dict(zip(tasks, run_through_dag(store.settings.home, *tasks), strict=True))
        faults = {}
        for name, (case, _) in tasks.items():
            published = store.tasks.named(name).published_run_id
            faults[name] = fault_in(store, published, case, case["expected"]) if published else str(runs[name].steps)
    print(*(f"{name}: {fault}\n" for name, fault in faults.items() if fault), sep="", end="")
    print(f"{'type':12}{'tasks':>8}{'DAG run succeeded':>20}{'right rows':>12}")
    for kind in (*get_args(CollectorType), "all"):
        names = [name for name, (_, kinds) in tasks.items() if kind in (*kinds, "all")]
        succeeded, right = sum(runs[n].state == "success" for n in names), sum(not faults[n] for n in names)
        print(f"{kind:12}{len(names):8}{succeeded:20}{right:12}")
    imported = sorted({module for run in runs.values() for module in run.model_code})
    print(f"Model code that the DAG imported: {', '.join(imported) or 'none'}")
    return int(bool(imported) or any(faults.values()))


if __name__ == "__main__":
    sys.exit(main())
