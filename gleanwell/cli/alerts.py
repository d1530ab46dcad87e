"""Commands for a task's alerts."""

from typing import Annotated

import typer

from gleanwell.cli.console import AsJson, Name, open_store, print_json, print_table, say, user
from gleanwell.schemas.errors import UsageError

commands = typer.Typer()
alert_commands = typer.Typer(help="Manage what a task tells people about, and where.", no_args_is_help=True)
commands.add_typer(alert_commands, name="alert")


@alert_commands.command("add")
def add_alert(
    name: Name,
    when: Annotated[
        str | None, typer.Argument(help="Such as 'price fell below 20'. Without it, the task's troubles are told.")
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="SECRET", help="The variable that holds a webhook's or Apprise's URLs.")
    ] = None,
) -> None:
    """Be told of the rows that meet a condition, from the next run on."""
    from gleanwell.schemas.tasks import AlertRule
    from gleanwell.workflow.operations import alerts

    with open_store() as store:
        alerts.add_alert(store, store.tasks.named(name), AlertRule(when=when, to=to), user())
        has_receiver = to or store.settings.alert_webhook or store.settings.alert_urls
    say(f"`{name}` has the alert." if has_receiver else "Added. Set GLEANWELL_ALERT_URLS, or only Airflow sends it.")


@alert_commands.command("list")
def list_alerts(name: Name, as_json: AsJson = False) -> None:
    """List a task's alerts."""
    with open_store() as store:
        rules = list(enumerate(store.tasks.named(name).options.alerts, 1))
    if as_json:
        print_json([{"number": number, **rule.model_dump()} for number, rule in rules])
    else:
        print_table(("number", "when", "to"), [(n, rule.when or "it has trouble", rule.to) for n, rule in rules])


@alert_commands.command("remove")
def remove_alert(name: Name, number: Annotated[int, typer.Argument(min=1, help="As `alert list` shows it.")]) -> None:
    """Remove an alert."""
    from gleanwell.workflow.operations import alerts

    with open_store() as store:
        task = store.tasks.named(name)
        if number > len(task.options.alerts):
            raise UsageError(f"`{name}` has no alert {number}.", f"`gleanwell alert list {name}` shows them.")
        alerts.remove_alert(store, task, task.options.alerts[number - 1], user())
    say(f"Removed alert {number} of `{name}`.")
