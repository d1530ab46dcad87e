"""Commands for the gate's verdict: read it, or overrule it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gleanwell.cli.console import AsJson, Name, Out, harmless, open_store, print_json, print_table, say, user
from gleanwell.schemas.errors import UsageError

if TYPE_CHECKING:
    from gleanwell.quality.reporting.contents import Contents
    from gleanwell.schemas.report import Finding

commands = typer.Typer()

_CELL_WIDTH = 48
_PAST_RUNS = 8


@commands.command()
def report(
    name: Name,
    run: Annotated[int | None, typer.Option(help="The run; by default the last that was judged.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write it to a .html or .json file.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's report: the verdict, the findings, the fields and sample rows."""
    from gleanwell.quality.reporting.contents import gather, latest_judged
    from gleanwell.quality.reporting.page import render_page
    from gleanwell.sinks.files import replacing

    if out and out.suffix.lower() not in (".html", ".htm", ".json"):
        raise UsageError(f"A report cannot be written as {out.name}.", "Name a .html or .json file.")
    with open_store() as store:
        task = store.tasks.named(name, removed=True)
        chosen = store.runs.get(run) if run else latest_judged(store, task)
        if chosen.task_id != task.id:
            raise UsageError(f"Run {chosen.id} belongs to another task.", f"`gleanwell show {name}` lists its runs.")
        contents = gather(store, chosen)
        if out:
            text = contents.model_dump_json(indent=2) if out.suffix.lower() == ".json" else render_page(store, chosen)
            with replacing(out) as file:
                file.write(text.encode())
            say(f"Wrote {out}.")
        elif as_json:
            print_json(contents)
        else:
            _print_report(contents)


@commands.command()
def accept(
    run: Annotated[int, typer.Argument(help="A run that the gate refused.")],
    baseline: Annotated[bool, typer.Option("--baseline", help="Also make it the normal for later runs.")] = False,
    out: Out = None,
) -> None:
    """Publish a refused run on your word."""
    from gleanwell.workflow.runs import accepting, outputs

    with open_store() as store:
        task = store.tasks.get(store.runs.get(run).task_id)
        sink = outputs.checked_sink(out, task.name)
        published = accepting.accept(store, run, user(), baseline=baseline)
        later = (
            "Later runs are compared with it."
            if baseline
            else "With --baseline, the same findings would stop blocking."
        )
        say(f"Published run {run}, with {published.rows:,} rows, on the word of {published.accepted_by}. {later}")
        if sink:
            outputs.write_out(store, run, sink)
        outputs.require_delivered(store, task.id)


def _print_report(contents: Contents) -> None:
    from gleanwell.quality.forms import text_of_value
    from gleanwell.quality.reporting.page import in_words, percent

    report = contents.report
    accepted = f", published on the word of {contents.accepted_by}" if contents.accepted_by else ""
    print(harmless(f"{report.verdict}\n{report.next_step}\n"))
    print(f"{contents.task}, {contents.kind} run {report.run} of version {contents.version}{accepted}")
    print("   ".join(f"{dimension} {percent(score)}" for dimension, score in report.scores.items()))
    for finding in report.findings:
        _print_finding(finding)
    names = [field.name for field in report.fields]
    _section(
        ("field", "type", "filled", "values"),
        [(f.name, f.kind, percent(f.fill), " | ".join(f.values)) for f in report.fields],
    )
    _section(tuple(names), [tuple(text_of_value(row.values.get(name)) for name in names) for row in contents.sample])
    past = [(each.run, each.at, "passed" if each.passed else "refused", each.rows) for each in contents.past]
    _section(("run", "started", "verdict", "rows"), [*past[-_PAST_RUNS:]] if len(past) > 1 else [])
    _section(
        ("round", "score", "faults", "feedback"),
        [(r.number, percent(r.score), " ".join(r.faults), " ".join(r.feedback)) for r in contents.rounds],
    )
    _section(
        ("blacklisted slot", "choice", "why"),
        [(ban.slot, in_words(ban.choice), ban.reason) for ban in contents.blacklist],
    )


def _print_finding(finding: Finding) -> None:
    details = dict.fromkeys([f"{finding.rule}, blame: {finding.blame}", finding.page, " | ".join(finding.examples)])
    print(harmless("\n  ".join([f"\n{'✗' if finding.blocks else '·'} {finding.message}", *filter(None, details)])))


def _section(headers: tuple[str, ...], rows: list[tuple[object, ...]]) -> None:
    if rows:
        print()
        print_table(headers, [[_shortened(cell) for cell in row] for row in rows])


def _shortened(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = " ".join(cell.split())
    return text if len(text) <= _CELL_WIDTH else text[: _CELL_WIDTH - 1] + "…"
