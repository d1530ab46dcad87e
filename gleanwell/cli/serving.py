"""Commands for Airflow: start one, schedule a task in it, and watch it."""

import sys
import time
from datetime import UTC, datetime
from typing import Annotated

import typer

from gleanwell.cli.console import AsJson, Name, open_store, print_json, say, user
from gleanwell.schemas.errors import GleanwellError, UsageError

commands = typer.Typer()

# Well inside the time that Airflow takes to parse its DAG files again.
MANIFEST_SECONDS = 3


@commands.command()
def serve(port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 8080) -> None:
    """Start Airflow, with Gleanwell's DAGs and pages."""
    from gleanwell.cli import supervising

    with open_store() as store:
        supervising.serve(store, port)


@commands.command()
def schedule(
    name: Name,
    cron: Annotated[str | None, typer.Argument(help="Such as '0 7 * * *'. Without it, show the schedule.")] = None,
    timezone: Annotated[
        str | None, typer.Option(metavar="ZONE", help="Such as Europe/London; by default the schedule's own, or UTC.")
    ] = None,
    off: Annotated[bool, typer.Option("--off", help="Remove the schedule.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set, show or remove the times at which Airflow runs a task."""
    from gleanwell.workflow.operations import scheduling

    if cron and off:
        raise UsageError("A schedule cannot be both set and removed.", "Leave out the cron expression, or --off.")
    with open_store() as store:
        task = store.tasks.named(name)
        if off:
            task = scheduling.set_schedule(store, task, None, author=user())
        elif cron or timezone:
            task = scheduling.change_schedule(store, task, cron or None, timezone, user())
    tick = scheduling.next_run(task, datetime.now(UTC))
    if as_json:
        print_json({"schedule": task.schedule, "next_run": tick})
    elif task.schedule and tick is None:
        print(f"{name} would run at `{task.schedule.cron}` in {task.schedule.timezone}, but is paused or a draft.")
    elif task.schedule:
        print(f"{name} runs at `{task.schedule.cron}` in {task.schedule.timezone}, next on {tick:%a %d %b at %H:%M}.")
        say("It needs `gleanwell serve`, or your own Airflow, to be running.")
    else:
        print(f"{name} has no schedule.")


@commands.command()
def manifest(watch: Annotated[bool, typer.Option("--watch", help="Keep it up to date until stopped.")] = False) -> None:
    """Write, on this machine, the file from which Airflow learns the scheduled tasks."""
    from gleanwell.workflow.operations.manifest import manifest_path, write_manifest

    with open_store() as store:
        write_manifest(store)
        print(manifest_path(store.settings), flush=True)
        while watch:
            time.sleep(MANIFEST_SECONDS)
            try:
                write_manifest(store)
            except GleanwellError as error:
                say(str(error))  # The last manifest stays, and the store may come back.


@commands.command()
def metrics(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Serve them, instead of printing.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on. There is no login.")] = "127.0.0.1",
) -> None:
    """Print or serve Prometheus metrics."""
    from prometheus_client import start_http_server

    from gleanwell.workflow.operations.metrics import StoreCollector, exposition

    with open_store() as store:
        if port is None:
            sys.stdout.buffer.write(exposition(store))
            return
        try:
            _, thread = start_http_server(port, host, StoreCollector(store))
        except OSError as error:
            raise UsageError(f"Port {port} cannot be used: {error.strerror}.", "Choose another with --port.") from None
        say(f"Serving metrics at http://{host}:{port}/metrics")
        thread.join()
