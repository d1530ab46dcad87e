"""Commands that look after the installation."""

from typing import Annotated

import typer

from gleanwell.cli.console import AsJson, open_store, print_json, print_table, say
from gleanwell.schemas.errors import UsageError

commands = typer.Typer()


@commands.command()
def prune(
    days: Annotated[
        int | None, typer.Option(min=0, max=36_500, help="Keep this many days; by default `retention_days`.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Delete the pages and archives of old runs. Rows, their history and the last good run stay."""
    from gleanwell.workflow.operations import tasks

    with open_store() as store:
        keep = store.settings.retention_days if days is None else days
        if keep is None:
            raise UsageError("No retention is set.", "Give --days, or set GLEANWELL_RETENTION_DAYS.")
        pruned = tasks.prune(store, keep)
        tasks.reclaim_space(store)
    if as_json:
        print_json({"pruned": pruned})
    else:
        say(f"Pruned {len(pruned)} run{'s' * (len(pruned) != 1)}.")


@commands.command()
def doctor(as_json: AsJson = False) -> None:
    """Check the settings, store, archive, browser, model endpoint and Airflow."""
    from gleanwell.workflow.operations.doctor import examine

    checks = examine()
    if as_json:
        print_json([check._asdict() for check in checks])
    else:
        print_table(("part", "state", "detail"), [(c.part, "ok" if c.ok else "FAILED", c.detail) for c in checks])
    raise typer.Exit(0 if all(check.ok for check in checks) else 1)
