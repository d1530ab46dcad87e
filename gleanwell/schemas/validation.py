"""The config's JSON Schema, and checking against it. `make schema` writes the copy that ships in the package."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from pydantic import ValidationError

from gleanwell.schemas import plugins
from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import UsageError

if TYPE_CHECKING:
    import jsonschema

SHIPPED = Path(__file__).with_name("config.schema.json")
TAGS = ("op", "type")


def invalid_config(path: str, problem: str) -> UsageError:
    return UsageError(f"The config is wrong at {path}: {problem.rstrip('.')}.", "Correct it there.")


def config_schema(*, with_plugins: bool = False) -> dict[str, Any]:
    schema = Config.model_json_schema()
    # As a window, a range of dates has no alternatives, and so needs no tag.
    window = dict(schema["$defs"]["DateRange"])
    for holder in ("Dates", "TimeRange"):
        schema["$defs"][holder]["properties"]["window"] = window
    for definition in schema["$defs"].values():
        # A tag has a default in Python, but in JSON it alone tells the alternatives apart.
        if tags := [tag for tag in TAGS if "const" in definition.get("properties", {}).get(tag, {})]:
            definition["required"] = [*tags, *definition.get("required", [])]
    if with_plugins and (rules := _plugin_rules()):
        schema["$defs"]["PluginCall"]["allOf"] = rules
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def as_json(config: Config) -> dict[str, Any]:
    return config.model_dump(mode="json", exclude_none=True)


def parse_config(data: object) -> Config:
    """A config from JSON data. An error names the path, and what was expected there."""
    check_schema(data)
    try:
        return Config.model_validate(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise invalid_config(".".join(map(str, ("$", *first["loc"]))), first["msg"]) from None


def check_schema(data: object) -> None:
    _check_text(json.dumps(data, default=str))


@cache
def _check_text(text: str) -> None:
    # The models are far quicker. The schema explains a fault better, and knows the plugins' options.
    with suppress(ValidationError):
        if '"plugin"' not in text and Config.model_validate_json(text, strict=True):
            return
    from jsonschema import Draft202012Validator

    data = json.loads(text)
    # The shipped copy is quick to load. Building the schema anew adds the installed plugins' options.
    if '"plugin"' not in text and Draft202012Validator(json.loads(SHIPPED.read_text("utf-8"))).is_valid(data):
        return
    if error := next(Draft202012Validator(config_schema(with_plugins=True)).iter_errors(data), None):
        raise invalid_config(*_explain(error))


def _explain(error: "jsonschema.ValidationError") -> tuple[str, str]:
    """Descend into the alternative that the author meant."""
    if not error.context or not isinstance(error.schema, Mapping):
        return error.json_path, error.message[-300:]
    if choice := error.schema.get("discriminator"):
        tag, known = choice["propertyName"], choice["mapping"]
        value = error.instance.get(tag) if isinstance(error.instance, dict) else None
        if not isinstance(value, str) or value not in known:
            return f"{error.json_path}.{tag}", f"expected one of {', '.join(known)}, not {value!r}"
        meant = error.schema["oneOf"].index({"$ref": known[value]})
        return _explain(next(inner for inner in error.context if inner.relative_schema_path[0] == meant))
    return _explain(error.context[0])


def _plugin_rules() -> list[dict[str, Any]]:
    options: dict[str, list[dict[str, Any]]] = {}
    for kind in get_args(plugins.PluginKind):
        for name in plugins.installed(kind):
            own = {"$id": f"urn:gleanwell:{kind}:{name}", **plugins.model(kind, name).model_json_schema()}
            options.setdefault(name, []).append(own)
    return [
        {"if": {"properties": {"name": {"const": name}}}, "then": {"properties": {"options": {"anyOf": schemas}}}}
        for name, schemas in options.items()
    ]


if __name__ == "__main__":
    SHIPPED.write_text(json.dumps(config_schema(), indent=1, ensure_ascii=False) + "\n", "utf-8")
