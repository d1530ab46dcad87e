"""A run as the person at the terminal sees it: the progress bar, the verdict, and where the rows went."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from gleanwell.cli.console import print_json, say
from gleanwell.schemas.documents import Document, Request
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.report import Report
from gleanwell.schemas.runs import BUDGET_STOPS, Progress
from gleanwell.schemas.sinks import Sink
from gleanwell.sinks.targets import describe
from gleanwell.store import Store
from gleanwell.workflow.runs import outputs, running

# The rest are in `gleanwell report`.
FINDINGS_SHOWN = 5
_BUDGET_FLAGS = {"page_budget": "--max-pages", "depth_budget": "--max-depth", "time_budget": "--max-seconds"}


def run_to_end(
    store: Store,
    run_id: int,
    out: Sink | None = None,
    *,
    preloaded: Mapping[Request, Document] | None = None,
    workers: int = 1,
    new_only: bool = False,
    as_json: bool = False,
) -> Report:
    """Collect, judge, publish and write out a started run. Raises Refusal when the gate fails it."""
    report = collect_and_judge(store, run_id, preloaded=preloaded, workers=workers)
    if as_json:
        print_json(report)
    if not report.passed:
        raise refusal(store, report)
    publish_and_write(store, report, out, new_only=new_only)
    return report


def collect_and_judge(
    store: Store, run_id: int, *, preloaded: Mapping[Request, Document] | None = None, workers: int = 1
) -> Report:
    try:
        with progress_bar() as progress:
            running.collect(store, run_id, progress, preloaded=preloaded, workers=workers)
        return running.gate(store, run_id)
    except KeyboardInterrupt:
        say(f"Stopped. Run {run_id} is kept, and the same command goes on with it.")
        raise


def publish_and_write(store: Store, report: Report, out: Sink | None, *, new_only: bool = False) -> None:
    running.publish(store, report.run)
    write_published(store, report, out, new_only=new_only)


def write_published(store: Store, report: Report, out: Sink | None, *, new_only: bool = False) -> None:
    run = store.runs.get(report.run)
    counts = store.runs.counters(run.id)
    say("\n".join([report.verdict, *_finding_lines(report)]))
    changes = ", ".join(f"{counts[f'rows_{change}']:,} {change}" for change in ("new", "changed", "removed"))
    say(f"Published run {run.id}: {changes}.")
    if out:
        outputs.write_out(store, run.id, out, new_only=new_only)
    outputs.require_delivered(store, run.task_id)
    if out:
        say(f"Wrote {describe(out)}.")
    else:
        say(f"Get the rows with `gleanwell export {store.tasks.get(run.task_id).name} --out FILE`.")


def refusal(store: Store, report: Report) -> Refusal:
    run = store.runs.get(report.run)
    advice = report.next_step
    if run.stop_reason in BUDGET_STOPS and store.versions.get(run.version_id).state == "active":
        name = store.tasks.get(run.task_id).name
        advice = f"Go on with `gleanwell run {name} {_BUDGET_FLAGS[str(run.stop_reason)]} N`, with a larger N."
    return Refusal("\n".join([report.verdict, *_finding_lines(report)]), advice)


@contextmanager
def progress_bar() -> Iterator[Callable[[Progress], None] | None]:
    """Nothing is drawn off a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress
    from rich.console import Console

    columns = ("{task.description}", progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        line = bar.add_task("Reading pages", total=None)
        yield lambda now: bar.update(line, completed=now.done, total=now.found, description=f"{now.records:,} records")


def _finding_lines(report: Report) -> list[str]:
    others = [finding for finding in report.findings if finding.message not in report.verdict]
    ordered = sorted(others, key=lambda finding: not finding.blocks)[:FINDINGS_SHOWN]
    return [f"  {'✗' if finding.blocks else '·'} {finding.message}" for finding in ordered]
