"""The command line. Commands import what they need when they run, so that `--help` answers at once."""

import gc
import os
import signal
import sys
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer

from gleanwell.schemas.errors import GleanwellError
from gleanwell.version import __version__

# Each is a module of this folder with a `commands` Typer. `--help` lists them in this order.
GROUPS = (
    "authoring",
    "running",
    "reports",
    "tasks",
    "configs",
    "outputs",
    "alerts",
    "fleet",
    "serving",
    "assisting",
    "upkeep",
    "demo",
)
# A run makes millions of short-lived objects and few cycles, so the default of 700 collects far too often.
GC_THRESHOLD = 50_000

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"gleanwell {__version__}")
        raise typer.Exit


@app.callback()
def options(
    home: Annotated[Path | None, typer.Option(help="The folder of the store and settings.")] = None,
    log: Annotated[str | None, typer.Option(help="JSON logs on standard error: off, info or debug.")] = None,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """From a sentence to checked rows: right rows, or a clear refusal."""
    # Through the environment, so that worker processes and Airflow see the flags too.
    for name, value in (("GLEANWELL_HOME", home and home.absolute()), ("GLEANWELL_LOG", log)):
        if value:
            os.environ[name] = str(value)


for _group in GROUPS:
    app.add_typer(import_module(f"{__name__}.{_group}").commands)


def invoke(arguments: list[str] | None = None) -> None:
    """Always ends by raising SystemExit, with the exit status."""
    try:
        # A refusal repeats the command as it was typed, with the answer that would settle it.
        app(arguments, prog_name="gleanwell", obj=sys.argv[1:] if arguments is None else arguments)
    except GleanwellError as error:
        from gleanwell.cli.console import say

        say("\n".join(filter(None, [error.cause, error.advice])))
        sys.exit(error.exit_status)


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if isinstance(sys.stdout, TextIOWrapper):
        # Programs expect JSON and configs in UTF-8, whatever the locale. A terminal shows what it can.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    try:
        invoke()
    finally:
        # Collecting every module's objects on the way out takes longer than many commands do.
        gc.freeze()
