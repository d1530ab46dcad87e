"""What commands share: the store, their usual options, and printing. Talk goes to standard error, results to output."""

from __future__ import annotations

import getpass
import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

if TYPE_CHECKING:
    from gleanwell.store import Store

# Scraped text could otherwise move the cursor or retitle the window.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Off a terminal there is no width to fit, and a wrapped URL cannot be copied or searched for.
PIPE_COLUMNS = 1000
# Fitting a table to the window takes about a millisecond a row, so longer ones are only padded.
MOST_FITTED_ROWS = 100


def _task_names(incomplete: str) -> list[str]:
    with open_store() as store:
        return [task.name for task in store.tasks.all() if task.name.startswith(incomplete)]


Name = Annotated[str, typer.Argument(help="The task's name.", autocompletion=_task_names)]
AnyName = Annotated[str | None, typer.Argument(help="A task's name; without it, all.", autocompletion=_task_names)]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Out = Annotated[str | None, typer.Option("--out", help="A file, `-`, or the URL of a sink.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


def open_store() -> Store:
    from gleanwell.store import Store
    from gleanwell.workflow.operations.logs import start_logging

    store = Store()
    start_logging(store.settings)
    return store


def user() -> str:
    """The author of a change."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def say(text: str) -> None:
    print(harmless(text), file=sys.stderr, flush=True)


def harmless(text: str) -> str:
    return _CONTROL.sub("\ufffd", text)


def print_json(value: object) -> None:
    """Takes models, dataclasses and times too."""
    from pydantic_core import to_jsonable_python

    print(json.dumps(to_jsonable_python(value, bytes_mode="base64"), indent=2, ensure_ascii=False))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], file: TextIO | None = None) -> None:
    lines, file = [[harmless(_cell(value)) for value in row] for row in rows], file or sys.stdout
    if len(lines) > MOST_FITTED_ROWS:
        widths = [max(map(len, column)) for column in zip(headers, *lines, strict=True)]
        print(*("   ".join(map(str.ljust, line, widths)).rstrip() for line in (headers, *lines)), sep="\n", file=file)
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for header in headers:
        table.add_column(Text(header), overflow="fold")
    for line in lines:
        table.add_row(*map(Text, line))
    Console(file=file, width=None if file.isatty() else PIPE_COLUMNS).print(table)


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value.astimezone():%Y-%m-%d %H:%M:%S}"
    return "" if value is None else str(value)
