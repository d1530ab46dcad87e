"""Configs as text: export, diff, and import as a draft that has to pass the gate like any other."""

import difflib
import json
from collections.abc import Sequence
from urllib.parse import urljoin, urlsplit

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from gleanwell.collectors.checks import check_config
from gleanwell.schemas.config import Config, SearchStage
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.requirement import Requirement, Wanted
from gleanwell.schemas.tasks import Task, Version
from gleanwell.schemas.validation import TAGS
from gleanwell.store import Store
from gleanwell.web.bounds import parse
from gleanwell.web.outcomes import FetchFailure

# A selector or a URL that is folded over lines is hard to read and to diff.
YAML_COLUMNS = 120


def config_text(config: Config, *, yaml: bool = False) -> str:
    data = to_jsonable_python(_terse(config))
    return _as_yaml(data) if yaml else json.dumps(data, indent=2, ensure_ascii=False) + "\n"


def _as_yaml(data: object) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def choose_scalar_style(self) -> str:
            """Only double quotes show a line break for what it is."""
            style = super().choose_scalar_style()
            return '"' if self.analysis and self.analysis.multiline else style

    return yaml.dump(
        data, None, Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=YAML_COLUMNS
    )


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


def retarget(config: Config, urls: Sequence[str], keywords: Sequence[str]) -> Config:
    """The same config for other start URLs or keywords. Credentials stay with the hosts that they were given for."""
    first, access = config.stages[0], config.access
    if keywords and not isinstance(first, SearchStage):
        raise UsageError("Keywords need a config that starts with a search.", "Use --url for other pages.")
    changes: dict[str, object] = {"keywords": list(keywords)} if keywords else {}
    if urls:
        changes["urls"] = list(urls)
        access = access.model_copy(update={"hosts": list(dict.fromkeys(map(_host, urls)))})
        if isinstance(first, SearchStage) and first.form_page:
            changes["form_page"] = urljoin(urls[0], urlsplit(first.form_page)._replace(scheme="", netloc="").geturl())
    stages = [first.model_copy(update=changes), *config.stages[1:]]
    return config.model_copy(update={"stages": stages, "access": access})


def _host(url: str) -> str:
    try:
        return parse(url).host_port_subcomponent or ""
    except FetchFailure as failure:
        raise UsageError(failure.cause, failure.advice) from None


def import_config(store: Store, name: str, config: Config, author: str) -> Version:
    """A draft of the task, which is created if need be."""
    check_config(config)
    task = store.tasks.find(name)
    active = store.versions.active(task).config if task and task.active_version_id else None
    requirement = _requirement(config, task.requirement if task else None, active)
    task = task or store.tasks.create(name, requirement)
    return store.versions.add(task.id, config, author=author, requirement=requirement, note="imported")


def _requirement(config: Config, old: Requirement | None, old_config: Config | None) -> Requirement:
    """What the person's config asks for. The earlier words are kept, so that a repair can still use them."""
    first = config.stages[0]
    words = {wanted.name: wanted for wanted in old.fields} if old else {}
    fields = [
        words.get(column.name) or Wanted(name=column.name, words=column.name.replace("_", " "), kind=column.kind)
        for column in config.columns
    ]
    names = ", ".join(wanted.words for wanted in fields)
    base = old or Requirement(description=f"Collect {names} from {first.urls[0]}", urls=first.urls)
    changes = {
        "fields": fields,
        "constraints": [condition for stage in config.stages for condition in getattr(stage, "keep", [])],
        "pages": next(filter(None, (getattr(stage, "pages", None) for stage in config.stages)), None),
        "rows": config.rows,
        "credentials": config.access.credentials,
    }
    if isinstance(first, SearchStage):
        changes["keywords"] = first.keywords
    if old_config and (old_config.stages[0].urls, old_config.columns) != (first.urls, config.columns):
        changes |= {"urls": first.urls, "examples": []}
    return base.model_copy(update=changes)
