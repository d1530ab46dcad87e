"""Commands for many tasks: task files, their tests, health and backups."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from gleanwell.cli.console import AsJson, harmless, open_store, print_json, print_table, say, user
from gleanwell.schemas.errors import GleanwellError, Refusal, UsageError

commands = typer.Typer()

Folder = Annotated[Path, typer.Argument(help="The folder of task files.")]
# For each task. `--json` gives them all.
CELLS_SHOWN, TREND_SHOWN = 20, 5


@commands.command()
def dump(
    folder: Folder,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Without names, all tasks.")] = None,
    pages: Annotated[bool, typer.Option("--pages", help="Save some pages and their rows too, for `test`.")] = False,
) -> None:
    """Write each task as a YAML file, to review and to keep in git."""
    from gleanwell.sinks.targets import describe
    from gleanwell.workflow.files import saved_pages, task_files

    failures = []
    with open_store() as store:
        tasks = (
            [store.tasks.named(n) for n in names] if names else [t for t in store.tasks.all() if t.active_version_id]
        )
        if not tasks:
            raise UsageError("There is no task to dump.", 'Start with `gleanwell collect "DESCRIPTION"`.')
        task_files.write_schema(folder)
        for task in tasks:
            dumped = task_files.dump(store, task, folder)
            for name, sink in dumped.hidden_sinks.items():
                say(f"{dumped.path} names {describe(sink)} as a secret. Another home needs its address in {name}.")
            try:
                if pages:
                    saved_pages.save_pages(store, task, saved_pages.folder_beside(dumped.path))
            except UsageError as error:
                failures.append(str(error))
    say(f"{folder} has the files of {len(tasks)} task{'s' * (len(tasks) != 1)}.")
    if failures:
        raise UsageError("\n".join(failures))


@commands.command()
def apply(
    folder: Folder,
    check: Annotated[bool, typer.Option("--check", help="Only show the difference. Exits with 1 if any.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove tasks that have no file. Rows are kept.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Go on even where a task's history restarts.")] = False,
) -> None:
    """Make the store match a folder of task files: offline, and all or nothing."""
    from gleanwell.workflow.files import applying

    with open_store() as store:
        changes, without_file = applying.apply(store, folder, user(), check=check, remove=remove, accept_losses=yes)
    for change in changes:
        print(f"{change.what} {change.name}")
        if check and change.what == "change":
            print(harmless(change.diff), end="")
        if change.loss:
            say(change.loss)
    if without_file:
        say(f"These tasks have no file, and stay unless you add --remove: {', '.join(without_file)}.")
    count = f"{len(changes)} task{'s' * (len(changes) != 1)}"
    say(f"{count} {'would change' if check else 'changed'}." if changes else f"Nothing to change for {folder}.")
    raise typer.Exit(1 if check and changes else 0)


@commands.command("test")
def check_saved_pages(folder: Folder, as_json: AsJson = False) -> None:
    """Run each task file on its saved pages, offline. Exits with 3 if any cell differs."""
    from gleanwell.workflow.files import saved_pages, task_files

    results = [saved_pages.check_on_saved_pages(*each) for each in task_files.read_folder(folder).items()]
    if as_json:
        cells = [{"differences": [cell._asdict() for cell in each.differences]} for each in results]
        print_json([each._asdict() | own | {"passed": each.passed} for each, own in zip(results, cells, strict=True)])
    for result in [] if as_json else results:
        lines = [f"ok      {result.name}: {result.rows} rows" if result.passed else f"FAILED  {result.name}"]
        for row, column, *values in result.differences[:CELLS_SHOWN]:
            saved, now = (json.dumps(value, ensure_ascii=False) for value in values)
            lines.append(f"row {row}, {column}: saved {saved}, now {now}")
        if len(result.differences) > CELLS_SHOWN:
            lines.append(f"… and {len(result.differences) - CELLS_SHOWN:,} more cells.")
        print(harmless("\n        ".join([*lines, *result.problems])))
    if failed := sum(not each.passed for each in results):
        raise Refusal(f"{failed} of {len(results)} tasks failed.")


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Show every task's health, worst first. Exits with 3 if any needs attention."""
    from gleanwell.workflow.operations.status import statuses

    with open_store() as store:
        found = statuses(store, store.tasks.all())
    if as_json:
        print_json(found)
    elif found:
        headers = ("task", "state", "last good run", "rows of the last runs", "waiting", "next run", "what to do")
        trends = [" ".join(map(str, each.trend[-TREND_SHOWN:])) for each in found]
        advice = [" ".join(filter(None, (each.problem, each.next_step))) for each in found]
        print_table(
            headers,
            [
                (each.name, each.state, each.last_good_at, trend, each.waiting or None, each.next_run, words)
                for each, trend, words in zip(found, trends, advice, strict=True)
            ],
        )
    say(", ".join(f"{n} {state}" for state, n in Counter(each.state for each in found).items()) or "No tasks yet.")
    raise typer.Exit(Refusal.exit_status if any(each.needs_attention for each in found) else 0)


@commands.command()
def backup(file: Annotated[Path, typer.Argument(help="The zip file to write.")]) -> None:
    """Write the whole store and its archive to one file. Runs may go on meanwhile."""
    from gleanwell.workflow.operations import fleet

    with open_store() as store:
        lost = fleet.back_up(store, file)
    say(f"Wrote {file}.")
    if lost:
        raise GleanwellError(f"The archive lacks the pages of runs {', '.join(map(str, lost))}.", "All rows are saved.")


@commands.command()
def restore(file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")]) -> None:
    """Fill an empty store from a backup. The store may be SQLite or PostgreSQL, whichever the backup came from."""
    from gleanwell.workflow.operations import fleet

    with open_store() as store:
        fleet.restore(store, file)
        say(f"Restored {len(store.tasks.all())} tasks into {store.database.name}.")


def run_all(as_json: bool) -> NoReturn:
    """`gleanwell run --all`."""
    from gleanwell.workflow.operations import fleet

    outcomes = []
    with open_store() as store:
        for outcome in fleet.run_all(store):
            say(f"{outcome.task}: {outcome.state}")
            outcomes.append(outcome)
    outcomes.sort(key=lambda each: (each.state == "published", each.task))
    if as_json:
        print_json([each._asdict() for each in outcomes])
    elif outcomes:
        print_table(fleet.Outcome._fields, outcomes)
    states = Counter(each.state for each in outcomes)
    say(", ".join(f"{count} {state}" for state, count in states.items()) or "There is no task to run.")
    if states.keys() & {"refused", "partly published"}:
        raise typer.Exit(Refusal.exit_status)
    raise typer.Exit(0 if states.keys() <= {"published"} else GleanwellError.exit_status)
