"""Config versions as text, for a person to read and compare."""

import difflib
import json

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from gleanwell.schemas.config import Config
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Task, Version
from gleanwell.schemas.validation import TAGS
from gleanwell.store import Store

# A selector or a URL that is folded over lines is hard to read and to diff.
YAML_COLUMNS = 120


def config_text(config: Config, *, yaml: bool = False) -> str:
    data = config_data(config)
    return as_yaml(data) if yaml else json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def config_data(config: Config) -> object:
    return to_jsonable_python(_terse(config))


def as_yaml(data: object) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def choose_scalar_style(self) -> str:
            """Only double quotes show a line break for what it is."""
            style = super().choose_scalar_style()
            return '"' if self.analysis and (self.analysis.multiline or "\ufffd" in self.analysis.scalar) else style

        def ignore_aliases(self, data: object) -> bool:
            return True

    text = yaml.dump(
        data, None, Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=YAML_COLUMNS
    )
    # Unescaped, it would be taken for a sign that the file is not UTF-8.
    return text.replace("\ufffd", "\\uFFFD")


def _terse(value: object) -> object:
    """For a person to read: the tag comes first, and options that are off by default and still off are left out."""
    if isinstance(value, list):
        return [_terse(member) for member in value]
    if isinstance(value, dict):
        return {name: _terse(member) for name, member in value.items()}
    if not isinstance(value, BaseModel):
        return value
    fields = type(value).model_fields
    return {
        name: _terse(member)
        for name, member in sorted(value, key=lambda pair: pair[0] not in TAGS)
        if member or type(member) in (int, float) or member != fields[name].default
    }


def diff(old: Version, new: Version) -> str:
    before, after = (config_text(version.config).splitlines(keepends=True) for version in (old, new))
    return "".join(difflib.unified_diff(before, after, f"version {old.number}", f"version {new.number}"))


def parent(store: Store, task: Task, version: Version) -> Version:
    if version.parent_id is None:
        cause = f"Version {version.number} of `{task.name}` replaced no other."
        raise UsageError(cause, f"Name a version from `gleanwell history {task.name}`.")
    return store.versions.get(version.parent_id)
