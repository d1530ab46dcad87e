"""The config's operations in few words, made from its JSON Schema so that none is missing."""

from functools import cache
from typing import Any

from gleanwell.schemas.validation import config_schema

# Each topic is the definitions that one key of the schema leads to.
TOPICS = {
    "config": ("Config", None),
    "stage": ("Config", "stages"),
    "records": ("ListStage", "records"),
    "source": ("Rule", "source"),
    "step": ("Rule", "steps"),
    "paginator": ("ListStage", "paginator"),
    "condition": ("ListStage", "keep"),
    "action": ("InteractiveStage", "actions"),
}
_SET_FOR_A_DRIVER = ("access", "quality", "budget", "columns", "format")


@cache
def _definitions() -> dict[str, Any]:
    schema = config_schema()
    return {**schema["$defs"], "Config": schema}


def reference(topic: str) -> str:
    """A topic, or the name of a definition that another one mentions."""
    holder, key = TOPICS.get(topic.lower().removesuffix("s"), TOPICS.get(topic.lower(), (topic, None)))
    if holder not in _definitions():
        return f"The topics are {', '.join(TOPICS)}."
    names = _named_in(_definitions()[holder]["properties"][key]) if key else [holder]
    told: set[str] = set()
    return "\n".join(_described(name, told) for name in dict.fromkeys(names) if name != "PluginCall")


def _named_in(schema: Any) -> list[str]:
    if isinstance(schema, dict):
        own = [schema["$ref"].rpartition("/")[2]] if "$ref" in schema else []
        return own + [name for value in schema.values() for name in _named_in(value)]
    return [name for member in schema for name in _named_in(member)] if isinstance(schema, list) else []


def _described(name: str, told: set[str]) -> str:
    """A key that several definitions share is explained once."""
    definition, keys = _definitions()[name], []
    for key, schema in definition.get("properties", {}).items():
        about = " ".join(schema.get("description", "").split())
        if name != "Config" or key not in _SET_FOR_A_DRIVER:
            keys.append(f"{key}: {_type(schema)}" + (f" ({about})" if about and about not in told else ""))
            told.add(about)
    return f"{name}: {' '.join(definition.get('description', '').split())} {{{'; '.join(keys)}}}"


def _type(schema: dict[str, Any]) -> str:
    if "const" in schema or "enum" in schema:
        return "|".join(f'"{value}"' for value in schema.get("enum", [schema.get("const")]))
    if "discriminator" in schema:
        return "an operation"
    if "anyOf" in schema:
        return " or ".join(_type(each) for each in schema["anyOf"] if each.get("type") != "null")
    if schema.get("type") == "array":
        return f"[{_type(schema.get('items', {}))}]"
    return str(schema.get("$ref", schema.get("type", "any")).rpartition("/")[2])
