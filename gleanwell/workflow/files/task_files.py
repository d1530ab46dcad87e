"""Turns a stored task into its task file, and reads a folder of such files."""

import json
import re
import unicodedata
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from pydantic import ValidationError

from gleanwell.collectors.checks import check_config
from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.rules import PluginCall
from gleanwell.schemas.sinks import FileSink, SecretSink, Sink, WebhookSink
from gleanwell.schemas.task_files import ScheduleEntry, SinkEntry, TaskFile
from gleanwell.schemas.tasks import Task
from gleanwell.schemas.validation import parse_config
from gleanwell.sinks.files import replacing
from gleanwell.sinks.targets import check_options, has_password, parse_target, target_of
from gleanwell.store import Store
from gleanwell.store.encoding import digest
from gleanwell.store.tasks import check_name
from gleanwell.workflow.files.config_files import read_data
from gleanwell.workflow.files.configs import as_yaml, config_data
from gleanwell.workflow.files.importing import requirement_for
from gleanwell.workflow.operations.alerts import check_rule
from gleanwell.workflow.operations.scheduling import checked_schedule
from gleanwell.workflow.runs.outputs import check_keepable

SCHEMA_FILE = "task.schema.json"
_SUFFIXES = (".yaml", ".yml")
# The parts of a Requirement that have keys of their own in the file, follow from the config, or only explain.
_NOT_UNDERSTOOD = {"description", "hints", "examples", "earlier_examples", "urls", "fields", "clauses"} | {
    *("constraints", "pages", "rows", "credentials", "keywords")
}
# A webhook's path may be its secret, unless it is made of such words alone.
_PLAIN_PATH = re.compile(r"(/(api|v\d|(web)?hooks?|rows|changes|events|data|in|ingest|gleanwell))*/?")
_SECRET_OPTION = re.compile(r"pass|token|secret|key|auth|://", re.IGNORECASE)


class Declared(NamedTuple):
    """What a checked task file asks for."""

    path: Path
    file: TaskFile
    """As `dump` would write it, so that two which mean the same are equal."""
    requirement: Requirement
    sinks: list[Sink]


class Dumped(NamedTuple):
    path: Path
    changed: bool
    hidden_sinks: dict[str, Sink]
    """The names that stand in the file for addresses that are secret."""


def dump(store: Store, task: Task, folder: Path) -> Dumped:
    """A file that already says the same is left alone, with its comments."""
    path = next(
        filter(Path.exists, (folder / f"{task.name}{each}" for each in _SUFFIXES)), folder / f"{task.name}.yaml"
    )
    file = file_of(task, store.versions.active(task).config)
    try:
        changed = read_task_file(path).file != file
    except UsageError:
        changed = True
    if changed:
        with replacing(path) as written:
            written.write(f"# yaml-language-server: $schema={SCHEMA_FILE}\n{file_text(file)}".encode())
    return Dumped(path, changed, {name: sink for sink in task.options.sinks if (name := _secret_name(sink))})


def write_schema(folder: Path) -> None:
    schema = TaskFile.model_json_schema()
    keys = schema["properties"]
    keys["schedule"]["anyOf"].append({"type": "string"})
    keys["sinks"]["items"] = {"anyOf": [keys["sinks"]["items"], {"type": "string"}]}
    with replacing(folder / SCHEMA_FILE) as file:
        file.write(json.dumps(schema, indent=1, ensure_ascii=False).encode() + b"\n")


def file_of(task: Task, config: Config) -> TaskFile:
    options = task.options
    return TaskFile(
        **_words(task.requirement, config),
        schedule=task.schedule and ScheduleEntry(cron=task.schedule.cron, timezone=task.schedule.timezone),
        paused=options.paused,
        auto_repair=options.auto_repair,
        alert_new_rows=options.alert_new_rows,
        sinks=[entry_of(sink) for sink in options.sinks],
        alerts=list(options.alerts),
        config=config,
    )


def file_text(file: TaskFile) -> str:
    data = file.model_dump(mode="json", exclude_defaults=True, exclude={"config", "understood"})
    data |= {"config": config_data(file.config)} | ({"understood": file.understood} if file.understood else {})
    return as_yaml(data)


def entry_of(sink: Sink) -> SinkEntry:
    name = _secret_name(sink)
    return SinkEntry(
        to=f"secret:{name}" if name else target_of(sink),
        rows=getattr(sink, "rows", None),
        format=sink.format if isinstance(sink, FileSink) and not sink.path.endswith(f".{sink.format}") else None,
        secret=getattr(sink, "secret", None),
    )


def read_folder(folder: Path) -> dict[str, Declared]:
    """Every task file, by its task's name. Raises for all that are wrong at once."""
    try:
        paths = sorted(path for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES and path.name[0] != ".")
    except OSError as error:
        raise UsageError(f"{folder} cannot be read: {error.strerror}.", "Name a folder of task files.") from None
    if not paths:
        raise UsageError(f"{folder} has no task file.", f"`gleanwell dump {folder}` writes them.")
    found: dict[str, Declared] = {}
    errors = []
    for path in paths:
        try:
            if (name := _name(path)) in found:
                raise UsageError(f"{path} and {found[name].path} are both for `{name}`.", "Delete one.")
            found[name] = read_task_file(path)
        except UsageError as error:
            errors.append(error)
    if errors:
        raise UsageError("\n".join(dict.fromkeys(map(str, errors))), "Nothing was changed.")
    return found


def read_task_file(path: Path) -> Declared:
    data = read_data(path, "a task file")
    try:
        check_name(_name(path))
        return _declared(path, _validated(data))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "its top"
        near = get_close_matches(place, TaskFile.model_fields, 1) if first["type"] == "extra_forbidden" else []
        advice = f"Did you mean `{near[0]}`?" if near else "Correct it there."
        raise UsageError(f"{path} is wrong at {place}: {first['msg']}.", advice) from None
    except UsageError as error:
        raise UsageError(f"{path}: {error.cause}", error.advice) from None


def _name(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem)


def _validated(data: object) -> TaskFile:
    try:
        return TaskFile.model_validate(data)
    except ValidationError:
        # The JSON Schema is slow, but explains a config's fault better.
        if isinstance(data, dict) and "config" in data:
            parse_config(data["config"])
        raise


def _declared(path: Path, file: TaskFile) -> Declared:
    check_config(file.config)
    for rule in file.alerts:
        check_rule(rule, file.config)
    sinks = [_sink(entry, path) for entry in file.sinks]
    sinks = [sink for number, sink in enumerate(sinks) if sink not in sinks[:number]]
    schedule = file.schedule and checked_schedule(file.schedule.cron, file.schedule.timezone)
    own = {"hints": file.answers, "examples": file.examples, "earlier_examples": file.earlier_examples}
    own_words = {"description": file.description or requirement_for(file.config).description}
    given = Requirement.model_validate({"urls": file.config.stages[0].urls} | file.understood | own | own_words)
    requirement = requirement_for(file.config, given)
    tidied = _words(requirement, file.config) | {
        "schedule": schedule and ScheduleEntry(cron=schedule.cron, timezone=schedule.timezone),
        "sinks": [entry_of(sink) for sink in sinks],
    }
    return Declared(path, file.model_copy(update=tidied), requirement, sinks)


def _sink(entry: SinkEntry, path: Path) -> Sink:
    options = {"format": entry.format, "rows": entry.rows, "secret": entry.secret}
    sink = parse_target(
        entry.to, table=_name(path), format=entry.format, rows=entry.rows, secret=entry.secret, base=path.parent
    )
    check_options(sink, **options)
    check_keepable(sink)
    return sink


def _words(requirement: Requirement, config: Config) -> dict[str, Any]:
    """The file's keys for a requirement."""
    whole, plain = requirement_for(config, requirement), requirement_for(config).fields
    understood = whole.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_UNDERSTOOD)
    if whole.urls != config.stages[0].urls:
        understood["urls"] = whole.urls
    if fields := [each.model_dump(mode="json", exclude_defaults=True) for each in whole.fields if each not in plain]:
        understood["fields"] = fields
    return {
        "description": whole.description,
        "answers": whole.hints,
        "examples": whole.examples,
        "earlier_examples": whole.earlier_examples,
        "understood": understood,
    }


def _secret_name(sink: Sink) -> str | None:
    """The name that stands in a file for a sink whose address may be a secret."""
    target = target_of(sink)
    if isinstance(sink, WebhookSink):
        parts = urlsplit(target)
        is_plain = _PLAIN_PATH.fullmatch(parts.path) and not (parts.query or parts.fragment or "@" in parts.netloc)
    elif isinstance(sink, PluginCall):
        is_plain = not _SECRET_OPTION.search(json.dumps(sink.options))
    else:
        is_plain = isinstance(sink, SecretSink) or not has_password(target)
    return None if is_plain else f"{sink.op.upper()}_{digest(target)[:6].upper()}"
