"""Reads a config as people write it, in JSON or YAML. What could be read in two ways is an error."""

import json
import math
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import Any

import yaml

from gleanwell.collectors.checks import check_config
from gleanwell.decoding import decode
from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.validation import parse_config

# A config with a hundred thousand URLs stays below this, and YAML aliases that multiply each other do not.
MOST_VALUES = 1_000_000
MOST_LEVELS = 200


class _Loader(yaml.CSafeLoader):
    """Dates stay text, as in JSON, and so do `no`, `on` and `12:30`, as in YAML 1.2."""

    depth = 0

    def descend_resolver(self, parent: object, index: object) -> None:
        """The parser is in C, and would run out of stack without a word."""
        self.depth += 1
        if self.depth > MOST_LEVELS:
            raise ValueError(f"it is nested more than {MOST_LEVELS} deep")

    def ascend_resolver(self) -> None:
        self.depth -= 1

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        _once_each(key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode))
        return super().construct_mapping(node, deep)

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]
        name = tag.rpartition(":")[2]
        is_word = name == "bool" and value.lower() not in ("true", "false")
        is_code = name in ("int", "float") and (":" in value or (value[0] == "0" and value[1:].isdecimal()))
        return self.DEFAULT_SCALAR_TAG if name in ("timestamp", "value") or is_word or is_code else tag


def read_config(path: Path) -> Config:
    """Fully checked."""
    config = parse_config(read_data(path, "a config"))
    check_config(config)
    return config


def read_data(path: Path, what: str) -> object:
    try:
        data = _parse(path, decode(path.read_bytes(), "utf-8").text)
        _check_values(data)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.", "Check the path.") from None
    except yaml.MarkedYAMLError as error:
        line = f" in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UsageError(f"{path} is not {what}: {error.problem}{line}.", "Correct it.") from None
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        raise UsageError(f"{path} is not {what}: {' '.join(str(error).split())}.", "Correct it.") from None
    return data


def _parse(path: Path, text: str) -> object:
    if "\ufffd" in text:
        raise UsageError(f"{path} is not UTF-8 text.", "Save it as UTF-8.")
    if not text.strip():
        raise ValueError("it is empty")
    if path.suffix not in (".yaml", ".yml") and (path.suffix == ".json" or text.lstrip().startswith("{")):
        return json.loads(text, object_pairs_hook=_json_object)
    return yaml.load(text, _Loader)


def _json_object(pairs: list[tuple[str, object]]) -> dict[str, object]:
    _once_each(name for name, _ in pairs)
    return dict(pairs)


def _once_each(names: Iterable[str]) -> None:
    for name, times in Counter(names).most_common(1):
        if times > 1:
            raise ValueError(f"the key `{name}` comes twice in one place")


def _check_values(data: object) -> None:
    pending = [data]
    for _ in range(MOST_VALUES):
        if not pending:
            return
        value = pending.pop()
        if isinstance(value, float) and not math.isfinite(value):
            raise ValueError(f"it holds `{value}`, which is not a number that JSON has")
        pending += value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
        if len(pending) > MOST_VALUES:
            break
    raise ValueError(f"it has more than {MOST_VALUES:,} values")
