"""Commands that run a stored task, and look into what a run did."""

from itertools import islice
from typing import TYPE_CHECKING, Annotated

import typer

from gleanwell.cli.console import AnyName, AsJson, Name, Out, open_store, print_json, print_table, say
from gleanwell.cli.fleet import run_all
from gleanwell.schemas.errors import UsageError

if TYPE_CHECKING:
    from gleanwell.schemas.runs import PageFacts

commands = typer.Typer()

# A screenful or two. `--json` gives them all.
FAILURES_SHOWN = 100


@commands.command()
def run(
    name: AnyName = None,
    every: Annotated[bool, typer.Option("--all", help="Run every task that is not paused, and sum up.")] = False,
    out: Out = None,
    new_only: Annotated[bool, typer.Option("--new-only", help="Write only the new and changed rows.")] = False,
    from_archive: Annotated[int | None, typer.Option(metavar="RUN", help="Read that run's pages, offline.")] = None,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Processes that share the run.")] = 1,
    max_pages: Annotated[int | None, typer.Option(min=1, help="This run's budget of pages.")] = None,
    max_depth: Annotated[int | None, typer.Option(min=1, help="This run's budget of links in a row.")] = None,
    max_seconds: Annotated[int | None, typer.Option(min=1, help="This run's budget of time.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run a task's active config, or go on with its interrupted run. Calls no model."""
    from gleanwell.cli.watching import run_to_end
    from gleanwell.workflow.operations import alerts
    from gleanwell.workflow.runs import outputs, running

    budget = _budget(pages=max_pages, depth=max_depth, seconds=max_seconds)
    if name is None or every:
        if name or not every or any((out, new_only, from_archive, workers > 1, budget)):
            raise UsageError("Name one task, or give --all with no other option than --json.")
        run_all(as_json)
    if as_json and out == "-":
        raise UsageError("The rows and the report cannot both go to standard output.", "Leave out --json.")
    with open_store() as store:
        version = store.versions.active(store.tasks.named(name))
        sink = outputs.checked_sink(out, name)
        if new_only and (sink is None or sink.op != "file"):
            raise UsageError("--new-only needs --out with a file or `-`.", "Other sinks take `--rows changes`.")
        run_id = running.start(store, version.id, budget=budget, from_archive=from_archive)
        if done := store.runs.get(run_id).pages:
            say(f"Going on with run {run_id}, which has read {done:,} pages.")
        try:
            run_to_end(store, run_id, sink, workers=workers, new_only=new_only, as_json=as_json)
        finally:
            if unsent := alerts.try_alerts(store, version.task_id):
                say(unsent)


def _budget(**limits: int | None) -> dict[str, int]:
    return {name: amount for name, amount in limits.items() if amount}


@commands.command()
def failures(
    name: Name,
    run: Annotated[int | None, typer.Option(help="The run; by default the last full one.")] = None,
    retry: Annotated[
        bool, typer.Option("--retry", help="Fetch them again, and take the rest from the archive.")
    ] = False,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """List a run's dead letters: the pages that failed for good."""
    if out and not retry:
        raise UsageError("--out takes the rows of --retry.", "Add --retry, or list the pages with --json.")
    with open_store() as store:
        task = store.tasks.named(name)
        chosen = store.runs.get(run) if run else next(iter(store.runs.of_task(task.id, kind="full", limit=1)), None)
        if chosen is None or chosen.task_id != task.id or chosen.pruned:
            raise UsageError(f"`{name}` has no such run with its pages.", f"`gleanwell show {name}` lists its runs.")
        dead = store.pages.of_run(chosen.id, failed=True)
        if retry:
            from gleanwell.cli.watching import run_to_end
            from gleanwell.workflow.runs import outputs, running

            sink = outputs.checked_sink(out, name)
            again = running.start(store, store.versions.active(task).id, from_archive=chosen.id, refetch=True)
            run_to_end(store, again, sink, as_json=as_json)
        elif as_json:
            print_json(list(dead))
        elif shown := list(islice(dead, FAILURES_SHOWN)):
            print_table(
                ("stage", "outcome", "replies", "why"),
                [(p.stage, p.outcome, p.tries or p.status, p.error) for p in shown],
            )
            total = len(shown) + sum(1 for _ in dead)
            say(f"{total:,} failed in run {chosen.id}. `gleanwell failures {name} --retry` tries them again.")
        else:
            say(f"No page failed in run {chosen.id}.")


@commands.command()
def trace(
    url: Annotated[str, typer.Argument(help="As it was asked for, or as it was redirected to.")],
    task: Annotated[str | None, typer.Option(help="Look only at this task's runs.")] = None,
    as_json: AsJson = False,
) -> None:
    """Tell what happened to a URL in each run, and when."""
    from gleanwell.collectors.identity import canonical_url

    with open_store() as store:
        task_id = store.tasks.named(task, removed=True).id if task else None
        found = store.pages.trace({url, canonical_url(url)}, task_id)
        events = [(store.tasks.get(store.runs.get(run_id).task_id).name, run_id, page) for run_id, page in found]
    if as_json:
        print_json([{"task": name, "run": run_id, "page": page} for name, run_id, page in events])
    elif events:
        headers = ("task", "run", "stage", "found", "fetched", "outcome", "replies", "records", "note")
        print_table(headers, [(name, run_id, *_story(page)) for name, run_id, page in events])
    else:
        say(f"No run that still has its pages came across {url}.")


def _story(page: "PageFacts") -> tuple[object, ...]:
    moved = f"redirected to {page.url}" if page.url != page.request.url else None
    note = page.error or moved or (page.ending and f"last of its series: {page.ending}")
    replies = page.tries or page.status
    return page.stage, page.queued_at, page.fetched_at, page.outcome or page.state, replies, page.records, note
