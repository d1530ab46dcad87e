"""Authoring as the person at the terminal sees it: what was understood, the plan, sample rows, and the questions."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from itertools import islice

import typer

from gleanwell.agents.tools.quoting import shortened
from gleanwell.agents.tools.summaries import summary_of
from gleanwell.cli.console import print_table, say
from gleanwell.cli.explaining import plan_line
from gleanwell.cli.watching import progress_bar
from gleanwell.collectors.engine import OnProgress
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config, Reader
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.tasks import Version
from gleanwell.store import Store
from gleanwell.workflow.drafts.rounds import Draft, Observer
from gleanwell.workflow.files import configs
from gleanwell.workflow.runs import running
from gleanwell.workflow.runs.estimating import estimate

ROWS_SHOWN = 5


class Narrator(Observer):
    def step(self, text: str) -> None:
        say(f"· {text}")

    def watching(self) -> AbstractContextManager[OnProgress | None]:
        return progress_bar()


class Reviewer(Narrator):
    """Shows the sample, and in a terminal asks before the full run."""

    def __init__(self, store: Store, ask: bool) -> None:
        self.store, self.ask = store, ask and sys.stdin.isatty()

    def sampled(self, draft: Draft) -> None:
        say("\n" + "\n".join(understood(draft.version)) + "\n")
        show_rows(draft.version.config, self.store.rows.values(draft.report.run))
        say(f"\nThe sample passed. A full run takes {estimate(self.store, draft.report.run)}.")
        if self.ask and not typer.confirm("Collect them all?", default=True, err=True):
            self.store.versions.reject(draft.version.id, draft.version.author)
            raise Refusal(
                "Stopped after the sample.", "Correct it with --hint or --example, or reword the description."
            )


def understood(version: Version) -> list[str]:
    requirement, config = version.requirement, version.config
    more = f" and {len(requirement.urls) - 1:,} more" if len(requirement.urls) > 1 else ""
    scope = [
        f"{count} {unit}{'s' * (count > 1)}"
        for count, unit in ((requirement.pages, "page"), (requirement.rows, "row"))
        if count
    ]
    lines = {
        "Source": requirement.urls[0] + more + (f", section “{requirement.section}”" if requirement.section else ""),
        "Search": ", ".join([*requirement.keywords, *(choice.option for choice in requirement.choices)]),
        "Fields": ", ".join(f"{column.name} ({column.kind.replace('_', ' ')})" for column in config.columns),
        "Only": "; ".join(
            summary_of(each) for stage in config.stages if isinstance(stage, Reader) for each in stage.keep
        ),
        "Scope": f"the first {', '.join(scope)}" if scope else "everything",
    }
    if account := version.account:
        lines["Plan"] = plan_line(account)
    return [f"{name:7} {text}" for name, text in lines.items() if text]


def show_rows(config: Config, rows: Iterable[Row]) -> None:
    names = [column.name for column in config.columns]
    shown = [[_cell(row.get(name)) for name in names] for row in islice(rows, ROWS_SHOWN)]
    print_table(names, shown, sys.stderr)


def _cell(value: object) -> str:
    return "" if value is None else shortened(", ".join(value) if isinstance(value, list) else str(value), 30)


def show_repair(store: Store, draft: Draft) -> None:
    active = store.versions.active(draft.task)
    say("\n" + (configs.diff(active, draft.version) or "The config is as it was.\n"))
    if draft.task.published_run_id:
        say(f"Before: {store.runs.get(draft.task.published_run_id).rows:,} rows")
        show_rows(active.config, running.published_rows(store, draft.task.published_run_id))
    say(f"\nAfter: {draft.report.rows:,} rows")
    show_rows(draft.version.config, store.rows.values(draft.report.run))
    say("")


def confirm_repair(store: Store, draft: Draft, yes: bool) -> None:
    if yes or (sys.stdin.isatty() and typer.confirm("Activate it and publish these rows?", err=True)):
        return
    store.versions.reject(draft.version.id, draft.version.author)
    raise Refusal(
        "The repair passed the gate, and was not activated.",
        f"`gleanwell repair {draft.task.name} --yes` activates it.",
    )
