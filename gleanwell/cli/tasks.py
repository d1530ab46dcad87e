"""Commands that show and manage tasks."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from gleanwell.cli.console import AsJson, Name, Yes, harmless, open_store, print_json, print_table, say, user
from gleanwell.schemas.errors import UsageError

if TYPE_CHECKING:
    from gleanwell.schemas.tasks import Delivery, Task, Version

commands = typer.Typer()

RUNS_SHOWN = 10


@commands.command("list")
def list_tasks(
    removed: Annotated[bool, typer.Option("--all", help="Also removed tasks, whose rows are kept.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the tasks."""
    entries = []
    with open_store() as store:
        for task in store.tasks.all(removed=removed):
            runs = store.runs.of_task(task.id, kind="full", limit=RUNS_SHOWN)
            last = next((run for run in runs if run.state != "abandoned"), None)
            state = (last.state if last else "not run") if task.active_version_id else "no config"
            entries.append(
                {
                    "name": task.name,
                    "state": "removed" if task.removed_at else state,
                    "rows": store.history.count(task.id),
                    "last_run": last and last.started_at,
                    "schedule": task.schedule and f"{task.schedule.cron} {task.schedule.timezone}",
                    "description": task.requirement.description,
                }
            )
    if as_json:
        print_json(entries)
    elif entries:
        print_table([name.replace("_", " ") for name in entries[0]], [list(entry.values()) for entry in entries])
    else:
        say('There are no tasks yet. Start with `gleanwell collect "DESCRIPTION"`.')


@commands.command()
def show(name: Name, as_json: AsJson = False) -> None:
    """Show a task: its description, config, sinks and last runs."""
    from gleanwell.sinks.targets import masked

    with open_store() as store:
        task = store.tasks.named(name, removed=True)
        version = store.versions.active(task) if task.active_version_id else None
        runs = store.runs.of_task(task.id, limit=RUNS_SHOWN)
        numbers = {each.id: each.number for each in store.versions.of_task(task.id)}
        waiting = store.deliveries.pending(task.id)
    if as_json:
        options = task.options.model_copy(update={"sinks": tuple(map(masked, task.options.sinks))})
        waiting = [each.model_copy(update={"sink": masked(each.sink)}) for each in waiting]
        task = task.model_copy(update={"options": options})
        print_json({"task": task, "config": version and version.config, "runs": runs, "pending": waiting})
        return
    print(
        *(harmless(f"{label:13}{value}") for label, value in _facts(task, version, waiting).items() if value), sep="\n"
    )
    print()
    print_table(
        ("run", "version", "kind", "started", "state", "stopped", "pages", "rows"),
        [(r.id, numbers[r.version_id], r.kind, r.started_at, r.state, r.stop_reason, r.pages, r.rows) for r in runs],
    )


def _facts(task: "Task", version: "Version | None", waiting: "list[Delivery]") -> dict[str, object]:
    from gleanwell.sinks.targets import describe

    return {
        "Task": task.name + (" (removed)" if task.removed_at else " (paused)" if task.options.paused else ""),
        "Description": task.requirement.description,
        "Config": version and f"version {version.number}: {' → '.join(s.type for s in version.config.stages)}",
        "Columns": version and ", ".join(f"{column.name} ({column.kind})" for column in version.config.columns),
        "Key": version and ", ".join(version.config.key),
        "Schedule": task.schedule and f"{task.schedule.cron} {task.schedule.timezone}",
        "Sinks": ", ".join(map(describe, task.options.sinks)),
        "Undelivered": ", ".join(f"run {each.run_id} to {describe(each.sink)}" for each in waiting),
    }


@commands.command()
def rename(name: Name, new_name: str) -> None:
    """Give a task another name. Its rows and history stay with it."""
    from gleanwell.workflow.operations import tasks

    with open_store() as store:
        tasks.rename(store, store.tasks.named(name, removed=True), new_name, user())
    say(f"`{name}` is now `{new_name}`.")


@commands.command()
def pause(name: Name) -> None:
    """Leave a task out of Airflow and of `run --all`. It keeps its schedule."""
    from gleanwell.workflow.operations import tasks

    with open_store() as store:
        tasks.set_paused(store, store.tasks.named(name), True, user())
    say(f"`{name}` is paused until `gleanwell resume {name}`.")


@commands.command()
def resume(name: Name) -> None:
    """End a task's pause."""
    from gleanwell.workflow.operations import tasks

    with open_store() as store:
        tasks.set_paused(store, store.tasks.named(name), False, user())
    say(f"`{name}` is no longer paused.")


@commands.command()
def remove(
    name: Name,
    purge: Annotated[bool, typer.Option("--purge", help="Delete its rows, configs and pages too.")] = False,
    yes: Yes = False,
) -> None:
    """Remove a task. Its rows are kept, unless it is purged."""
    from gleanwell.workflow.operations import tasks

    with open_store() as store:
        task = store.tasks.named(name, removed=purge)
        asks = purge and not yes
        if asks and not sys.stdin.isatty():
            raise UsageError("A purge cannot be undone, and there is no terminal to ask on.", "Add --yes.")
        if asks and not typer.confirm(f"Delete `{name}` and its {store.history.count(task.id):,} rows?", err=True):
            raise UsageError("Nothing was deleted.")
        tasks.remove(store, task, user(), purge=purge)
    say(f"Purged `{name}`." if purge else f"Removed `{name}`. `gleanwell export {name}` still gives its rows.")
