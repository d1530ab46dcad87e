"""Fragments of a config, each on one line."""

from gleanwell.schemas.base import Model
from gleanwell.schemas.rules import Rule


def summary_of(fragment: Model) -> str:
    """Such as `css h2 a @href → url`."""
    if isinstance(fragment, Rule):
        text = " → ".join([summary_of(fragment.source), *(step.op for step in fragment.steps)])
        return f"{text}, or else {summary_of(fragment.otherwise)}" if fragment.otherwise else text
    given = [name for name, field in type(fragment).model_fields.items() if getattr(fragment, name) != field.default]
    return " ".join([str(getattr(fragment, "op", "")), *(_part(name, getattr(fragment, name)) for name in given)])


def _part(name: str, value: object) -> str:
    if isinstance(value, Model):
        return f"({summary_of(value)})"
    if isinstance(value, list | dict):
        return f"{name} {', '.join(value)}"
    if value is True:
        return name
    return f"@{value}" if name == "attribute" else str(value) if isinstance(value, str) else f"{name} {value}"
