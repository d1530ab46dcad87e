"""Reads what the user typed after `--out` as a sink, and says what a sink is."""

import re
from pathlib import Path, PurePath
from typing import get_args
from urllib.parse import parse_qsl, urlsplit

from sqlalchemy import make_url

from gleanwell.schemas import plugins
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.rules import PluginCall
from gleanwell.schemas.sinks import FileSink, FolderSink, Format, KafkaSink, Sink, SqlSink, View, WebhookSink

STANDARD_OUTPUT = "-"
_FORMATS: tuple[Format, ...] = get_args(Format)
_HELP = "Give a file ending in .jsonl, .json, .csv, .xlsx or .parquet, `-`, or a URL as in docs/outputs.md."


def parse_target(
    target: str, *, table: str, format: str | None = None, rows: View | None = None, secret: str | None = None
) -> Sink:
    """`table` is for a SQL URL that names none after a `#`."""
    try:
        sink = _parse(target, table, format, rows, secret)
    except (ValueError, RuntimeError):
        sink = None
    if sink is None or "\0" in target:
        raise UsageError(f"`{target}` is not an output.", _HELP)
    return sink


def check_options(sink: Sink, **given: str | None) -> None:
    """An option that the sink has no use for is a slip, and passing over it would hide that."""
    for name, value in given.items():
        if value and name not in type(sink).model_fields and not (isinstance(sink, PluginCall) and value == "changes"):
            raise UsageError(f"--{name} {value} does not apply to {describe(sink)}.", "Leave it out.")


def _parse(target: str, table: str, format: str | None, rows: View | None, secret: str | None) -> Sink | None:
    if target.startswith("plugin:"):
        name, _, options = target.removeprefix("plugin:").partition("?")
        call = PluginCall(name=name, options=dict(parse_qsl(options)))
        plugins.load("sinks", call)
        return call
    if target.startswith("files:"):
        return FolderSink(path=_absolute(target.removeprefix("files:")))
    scheme = target.partition("://")[0] if "://" in target else ""
    if scheme in ("", "s3"):
        path = target if scheme or target == STANDARD_OUTPUT else _absolute(target)
        return FileSink(path=path, format=_format(target, format), rows=rows or "current")
    if re.search(r"://[^/@]*:[^/@]*@|[?&]password=", target):
        advice = "Leave it out, and name the environment variable that holds it with --secret (or set PGPASSWORD)."
        raise UsageError("An output's URL must not hold a password, because the task keeps it.", advice)
    if target.startswith(("sqlite:///", "postgres://", "postgresql://")):
        url, _, named = target.partition("#")
        make_url(url)
        url = f"sqlite:///{_absolute(url.removeprefix('sqlite:///'))}" if scheme == "sqlite" else url
        return SqlSink(url=url, table=named or re.sub(r"\W", "_", table), rows=rows or "current", secret=secret)
    parts = urlsplit(target)
    if scheme == "kafka" and parts.netloc and parts.path.strip("/"):
        return KafkaSink(servers=parts.netloc, topic=parts.path.strip("/"), rows=rows or "changes", secret=secret)
    if scheme in ("http", "https") and parts.netloc:
        return WebhookSink(url=target, rows=rows or "changes", secret=secret)
    return None


def describe(sink: Sink) -> str:
    match sink:
        case FileSink():
            return "standard output" if sink.path == STANDARD_OUTPUT else sink.path
        case FolderSink():
            return f"files:{sink.path}"
        case SqlSink():
            return f"{sink.url}#{sink.table}"
        case KafkaSink():
            return f"kafka://{sink.servers}/{sink.topic}"
        case WebhookSink():
            # The path of a webhook is often its secret.
            return f"{urlsplit(sink.url).scheme}://{urlsplit(sink.url).netloc}/…"
        case PluginCall():
            return f"plugin:{sink.name}"


def _format(target: str, given: str | None) -> Format:
    name = given or ("jsonl" if target == STANDARD_OUTPUT else PurePath(target).suffix.lower().removeprefix("."))
    name = "jsonl" if name == "ndjson" else name
    if name not in _FORMATS:
        raise UsageError(f"The format of `{target}` is unknown.", _HELP)
    return name


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())
