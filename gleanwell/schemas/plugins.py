"""Finds installed plugins. Each is an entry point to a pydantic model: its fields are options, and it is callable."""

import json
from collections.abc import Callable
from functools import cache
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.schemas.rules import PluginCall

PluginKind = Literal["normalisers", "paginators", "request_hooks", "quality_rules", "sinks", "metrics_reporters"]


def load(kind: PluginKind, call: PluginCall) -> Callable[..., Any]:
    """The plugin that `call` names, set up with its options."""
    return _build(kind, call.name, json.dumps(call.options, sort_keys=True))


def installed(kind: PluginKind) -> list[str]:
    from importlib.metadata import entry_points

    return sorted(entry_points(group=f"gleanwell.{kind}").names)


def model(kind: PluginKind, name: str) -> type[BaseModel]:
    """The model of a plugin's options."""
    from importlib.metadata import entry_points

    found = entry_points(group=f"gleanwell.{kind}")
    if name not in found.names:
        known = ", ".join(sorted(found.names)) or "none"
        raise UsageError(f"No plugin `{name}` is among the installed {kind} ({known}).", "Install its package.")
    try:
        loaded = found[name].load()
    except (ImportError, AttributeError) as error:
        raise GleanwellError(f"The plugin `{name}` cannot be loaded: {error}.", "Reinstall its package.") from error
    if not (isinstance(loaded, type) and issubclass(loaded, BaseModel)):
        raise GleanwellError(f"The plugin `{name}` is not a pydantic model.", "Tell its author.")
    return loaded


@cache
def _build(kind: PluginKind, name: str, options: str) -> Callable[..., Any]:
    try:
        plugin = model(kind, name).model_validate_json(options)
    except ValidationError as error:
        first = error.errors()[0]
        option = ".".join(map(str, first["loc"]))
        raise UsageError(f"The plugin `{name}` rejects its option `{option}`: {first['msg']}.", "Correct it.") from None
    if not callable(plugin):
        raise GleanwellError(f"The plugin `{name}` has no `__call__` method.", "Tell its author.")
    return plugin
