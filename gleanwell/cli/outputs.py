"""Commands that take stored rows somewhere."""

from typing import Annotated, Literal

import typer

from gleanwell.cli.console import AnyName, AsJson, Name, open_store, print_json, print_table, say, user
from gleanwell.schemas.errors import UsageError

commands = typer.Typer()
sink_commands = typer.Typer(help="Manage the sinks that every published run of a task goes to.", no_args_is_help=True)
commands.add_typer(sink_commands, name="sink")

Rows = Annotated[Literal["current", "all", "changes", "new"] | None, typer.Option(help="Which rows.")]
Secret = Annotated[str | None, typer.Option(metavar="NAME", help="The variable that holds its password or token.")]
Format = Annotated[str | None, typer.Option(help="jsonl, json, csv, xlsx or parquet, where the name does not say.")]


@commands.command()
def export(
    names: Annotated[list[str], typer.Argument(metavar="NAME...", help="Several tasks are told apart by `_task`.")],
    out: Annotated[str, typer.Option(help="A file, `-`, or the URL of a sink.")] = "-",
    rows: Rows = None,
    as_of: Annotated[
        str | None, typer.Option(metavar="DATE", help="As they were on that day, or at that time.")
    ] = None,
    since: Annotated[str | None, typer.Option(metavar="DATE", help="The changes from then on.")] = None,
    row: Annotated[
        str | None, typer.Option(metavar="KEY", help="One row's whole history, by its `_key` or by COLUMN=VALUE.")
    ] = None,
    format: Format = None,
    secret: Secret = None,
) -> None:
    """Write stored rows, without a new run."""
    from gleanwell.sinks.targets import check_options, describe, parse_target
    from gleanwell.workflow.runs import outputs

    if since and rows not in (None, "changes", "new"):
        raise UsageError("--since gives changes.", "Leave out --rows.")
    if row is not None and (since or rows):
        raise UsageError("--row gives all of a row's changes.", "Leave out --rows and --since.")
    table, view = names[0] if len(names) == 1 else "gleanwell", rows or ("changes" if since else "current")
    sink = parse_target(out, table=table, format=format, rows=view, secret=secret)
    check_options(sink, rows=rows, format=format, secret=secret)
    with open_store() as store:
        tasks = [store.tasks.named(name, removed=True) for name in dict.fromkeys(names)]
        runs = outputs.export(store, tasks, sink, as_of=as_of, since=since, row=row)
    if out != "-":
        say(f"Wrote {describe(sink)}, as of run {', '.join(map(str, runs))}.")


@commands.command()
def deliver(name: AnyName = None) -> None:
    """Send the rows that wait for a sink. Exits with 1 while any still do."""
    from gleanwell.workflow.runs import outputs

    with open_store() as store:
        outputs.require_delivered(store, store.tasks.named(name, removed=True).id if name else None)
    say("Nothing waits for delivery.")


@sink_commands.command("add")
def add_sink(
    name: Name,
    target: Annotated[str, typer.Argument(help="A file, or the URL of a sink.")],
    rows: Rows = None,
    format: Format = None,
    secret: Secret = None,
) -> None:
    """Add a sink, and send it the rows that are already published."""
    from gleanwell.sinks.targets import check_options, describe, parse_target
    from gleanwell.workflow.runs import outputs

    sink = parse_target(target, table=name, format=format, rows=rows, secret=secret)
    check_options(sink, rows=rows, format=format, secret=secret)
    with open_store() as store:
        task = store.tasks.named(name)
        outputs.add_sink(store, task, sink, user())
        say(f"`{name}` now delivers to {describe(sink)}.")
        outputs.require_delivered(store, task.id)


@sink_commands.command("list")
def list_sinks(name: Name, as_json: AsJson = False) -> None:
    """List a task's sinks, and what waits for each."""
    from gleanwell.sinks.targets import describe
    from gleanwell.workflow.runs import outputs

    with open_store() as store:
        task = store.tasks.named(name, removed=True)
        pending = store.deliveries.pending(task.id)
        entries = []
        for number, sink in enumerate(outputs.sinks_of(store, task), 1):
            waiting = [delivery for delivery in pending if delivery.sink == sink]
            facts = {"number": number, "sink": describe(sink), "rows": getattr(sink, "rows", None)}
            entries.append(facts | {"waiting": len(waiting), "error": waiting[0].error if waiting else None})
    if as_json:
        print_json(entries)
    else:
        print_table(("number", "sink", "rows", "waiting", "error"), [list(entry.values()) for entry in entries])


@sink_commands.command("remove")
def remove_sink(name: Name, number: Annotated[int, typer.Argument(min=1, help="As `sink list` shows it.")]) -> None:
    """Remove a sink, and give up what waits for it. The rows stay in the store."""
    from gleanwell.sinks.targets import describe
    from gleanwell.workflow.runs import outputs

    with open_store() as store:
        task = store.tasks.named(name, removed=True)
        sinks = outputs.sinks_of(store, task)
        if number > len(sinks):
            raise UsageError(f"`{name}` has no sink {number}.", f"`gleanwell sink list {name}` shows them.")
        outputs.remove_sink(store, task, sinks[number - 1], user())
    say(f"`{name}` no longer delivers to {describe(sinks[number - 1])}.")
