"""Reads what the user typed after `--out` as a sink, and says what a sink is."""

import os
import re
from pathlib import Path, PurePath
from typing import get_args
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from gleanwell.schemas import plugins
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.rules import PluginCall
from gleanwell.schemas.sinks import (
    FileSink,
    FolderSink,
    Format,
    KafkaSink,
    SecretSink,
    Sink,
    SqlSink,
    View,
    WebhookSink,
)

STANDARD_OUTPUT = "-"
POSTGRES_NAME_BYTES = 63
_FORMATS: tuple[Format, ...] = get_args(Format)
_HELP = "Give a file ending in .jsonl, .json, .csv, .xlsx or .parquet, `-`, or a URL as in docs/outputs.md."
# A password may hold any character, so it is all that stands between a URL's first colon and its last @.
_IN_FRONT = re.compile(r"(?<=:/)(/?+[^:/]*):.*@", re.DOTALL)
_AS_PARAMETER = re.compile(r"((?:^|[?&;\s])\w*(?:password|pwd)\s*=).*", re.IGNORECASE | re.DOTALL)
# The path of a webhook may hold an @, and the colon before it is then a port's.
_WEB_PORT = re.compile(r"https?://[^/:@]+:\d{1,5}/", re.IGNORECASE)


def parse_target(
    target: str,
    *,
    table: str,
    format: str | None = None,
    rows: View | None = None,
    secret: str | None = None,
    stored: bool = True,
    base: Path = Path(),
) -> Sink:
    """`table` is for a SQL URL that names none after a `#`, and relative paths start from `base`.

    Only a target that is not `stored` may hold a password.
    """
    if stored and not target.startswith("plugin:") and has_password(target):
        advice = "Leave it out, and name the environment variable that holds it with --secret (or set PGPASSWORD)."
        raise UsageError("An output's URL must not hold a password, because the task keeps it.", advice)
    if secret and not re.fullmatch(r"[\w.-]+", secret):
        raise UsageError("--secret takes the name of a variable, not its value.", "Use letters, digits and `_`.")
    try:
        sink = _parse(target, table, format, rows, secret, base)
    except (ValueError, RuntimeError, ArgumentError):
        sink = None
    if sink is None or "\0" in target:
        raise UsageError(f"Gleanwell cannot write to {_quoted(target)}.", _HELP)
    return sink


def has_password(target: str) -> bool:
    return bool((_IN_FRONT.search(target) and not _WEB_PORT.match(target)) or _AS_PARAMETER.search(unquote(target)))


def check_postgres_name(name: str) -> None:
    """PostgreSQL would cut it short in silence, and two names could become one."""
    if len(name.encode()) > POSTGRES_NAME_BYTES:
        raise UsageError(f"`{name}` is too long a name for PostgreSQL.", f"Use at most {POSTGRES_NAME_BYTES} bytes.")


def check_options(sink: Sink, **given: str | None) -> None:
    """An option that the sink has no use for is a slip, and passing over it would hide that."""
    for name, value in given.items():
        if value and name not in type(sink).model_fields and not (isinstance(sink, PluginCall) and value == "changes"):
            raise UsageError(f"--{name} {value} does not apply to {describe(sink)}.", "Leave it out.")


def _parse(
    target: str, table: str, format: str | None, rows: View | None, secret: str | None, base: Path
) -> Sink | None:
    if target.startswith("plugin:"):
        name, _, options = target.removeprefix("plugin:").partition("?")
        call = PluginCall(name=name, options=dict(parse_qsl(options)))
        plugins.load("sinks", call)
        return call
    if target.startswith("files:"):
        return FolderSink(path=_absolute(target.removeprefix("files:"), base))
    if target.startswith("secret:"):
        name = target.removeprefix("secret:")
        return SecretSink(name=name, rows=rows, secret=secret) if name.isidentifier() else None
    scheme = target.partition("://")[0] if "://" in target else ""
    if scheme in ("", "s3"):
        path = target if scheme or target == STANDARD_OUTPUT else _absolute(target, base)
        return FileSink(path=path, format=_format(target, format), rows=rows or "current")
    return _server(target, scheme, table, rows, secret, base)


def _server(target: str, scheme: str, table: str, rows: View | None, secret: str | None, base: Path) -> Sink | None:
    if target.startswith(("sqlite:///", "postgres://", "postgresql://")):
        url, _, named = target.partition("#")
        make_url(url)
        table = named or re.sub(r"\W", "_", table)
        if scheme == "sqlite":
            url = f"sqlite:///{_absolute(url.removeprefix('sqlite:///'), base)}"
        else:
            for name in table.split("."):
                check_postgres_name(name)
        return SqlSink(url=url, table=table, rows=rows or "current", secret=secret)
    parts = urlsplit(target)
    if scheme == "kafka" and parts.netloc and parts.path.strip("/"):
        return KafkaSink(servers=parts.netloc, topic=parts.path.strip("/"), rows=rows or "changes", secret=secret)
    if scheme in ("http", "https") and parts.netloc:
        return WebhookSink(url=target, rows=rows or "changes", secret=secret)
    return None


def target_of(sink: Sink) -> str:
    """What `parse_target` reads as this sink. It may hold a secret, so show `describe` in its place."""
    match sink:
        case FileSink():
            return sink.path
        case FolderSink():
            return f"files:{sink.path}"
        case SqlSink():
            return f"{sink.url}#{sink.table}"
        case KafkaSink():
            return f"kafka://{sink.servers}/{sink.topic}"
        case WebhookSink():
            return sink.url
        case SecretSink():
            return f"secret:{sink.name}"
        case PluginCall():
            return f"plugin:{sink.name}?{urlencode(sink.options)}".removesuffix("?")


def describe(sink: Sink) -> str:
    """Safe to print."""
    match sink:
        case FileSink() if sink.path == STANDARD_OUTPUT:
            return "standard output"
        case WebhookSink():
            # Any part of a webhook's address but its host may be its secret.
            parts = urlsplit(_without_password(sink.url))
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}/…"
        case SqlSink():
            return f"{_without_password(sink.url)}#{sink.table}"
        case PluginCall():
            return f"plugin:{sink.name}"
    return _without_password(target_of(sink))


def masked(sink: Sink) -> Sink:
    """A copy that is safe to print as JSON."""
    match sink:
        case WebhookSink():
            return sink.model_copy(update={"url": describe(sink)})
        case SqlSink():
            return sink.model_copy(update={"url": _without_password(sink.url)})
        case PluginCall():
            return sink.model_copy(update={"options": dict.fromkeys(sink.options, "…")})
    return sink


def _without_password(target: str) -> str:
    """The last release let some passwords into the store."""
    return _AS_PARAMETER.sub(r"\1…", _IN_FRONT.sub(r"\1:…@", unquote(target))) if has_password(target) else target


def _quoted(target: str) -> str:
    """A mistyped URL is still a secret, so only a plain file name is repeated."""
    return f"`{target}`" if re.fullmatch(r"[\w .~-]*", target) else "that target"


def _format(target: str, given: str | None) -> Format:
    name = given or ("jsonl" if target == STANDARD_OUTPUT else PurePath(target).suffix.lower().removeprefix("."))
    name = "jsonl" if name == "ndjson" else name
    if name not in _FORMATS:
        raise UsageError(f"The format of {_quoted(target)} is unknown.", _HELP)
    return name


def _absolute(path: str, base: Path) -> str:
    return os.path.abspath(base / Path(path).expanduser())
