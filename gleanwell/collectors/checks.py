"""What a JSON Schema cannot check in a config: the order of the chain, its names, and that its selectors compile."""

from collections.abc import Callable, Iterator
from datetime import date
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel

from gleanwell.collectors.patterns import addresses, names_in
from gleanwell.extraction.filtering import window
from gleanwell.extraction.selecting import compile_css, compile_jmespath, compile_regex, compile_xpath
from gleanwell.schemas import paging, plugins, rules
from gleanwell.schemas.config import Config, InteractiveStage, Pager, Reader, SearchStage, Stage
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.patterns import Dates
from gleanwell.schemas.runs import SOURCE
from gleanwell.schemas.validation import as_json, check_schema, invalid_config
from gleanwell.web.bounds import Bounds, parse
from gleanwell.web.outcomes import FetchFailure

_COMPILERS: dict[type[BaseModel], dict[str, Callable[[str], object]]] = {
    rules.CssRecords: {"selector": compile_css},
    rules.TableRecords: {"selector": compile_css},
    rules.JsonRecords: {"path": compile_jmespath, "script": compile_css, "children": compile_jmespath},
    rules.XmlRecords: {"path": compile_xpath},
    rules.Css: {"selector": compile_css, "without": compile_css},
    rules.XPath: {"path": compile_xpath},
    rules.Cell: {"selector": compile_css},
    rules.Labelled: {"selector": compile_css},
    rules.JsonPath: {"path": compile_jmespath},
    rules.LinkedData: {"path": compile_jmespath},
    rules.Article: {"selector": compile_css},
    rules.Exists: {"selector": compile_css},
    rules.Match: {"pattern": compile_regex},
    rules.Split: {"pattern": compile_regex},
}
_PLUGIN_PLACES: dict[str, plugins.PluginKind] = {
    "steps": "normalisers",
    "paginator": "paginators",
    "hooks": "request_hooks",
    "rules": "quality_rules",
}


def check_config(config: Config) -> None:
    """Raises an error that names the path."""
    check_schema(as_json(config))
    for check in (_sources, _chains, _names, _addresses, _settings):
        for path, problem in check(config):
            raise invalid_config(path, problem)
    _compile(config, "$")


def _sources(config: Config) -> Iterator[tuple[str, str]]:
    names = [stage.source for stage in config.stages]
    for index, name in enumerate(names):
        if name and (name in names[:index] or not names[0]):
            yield f"$.stages[{index}].source", "each source needs a name of its own, on the first stage of its chain"
    if config.incremental and len(config.chains) > 1:
        yield "$.incremental", "a task with several sources cannot stop early"


def _chains(config: Config) -> Iterator[tuple[str, str]]:
    for indexes in config.chains.values():
        for index in indexes:
            stage, following = config.stages[index], config.stages[index + 1] if index + 1 in indexes else None
            problems = [*_place(stage, following, index == indexes[0])]
            if isinstance(stage, Pager):
                is_first = all(isinstance(each, InteractiveStage) for each in config.stages[indexes[0] : index])
                problems += _paging(stage, is_first)
            yield from ((f"$.stages[{index}].{member}", problem) for member, problem in problems)


def _place(stage: Stage, following: Stage | None, starts: bool) -> Iterator[tuple[str, str]]:
    if bool(stage.urls) != starts:
        yield "urls", "the first stage needs URLs, and a later one takes those that it is handed"
    if isinstance(stage, SearchStage) and not starts:
        yield "type", "a search can only be the first stage"
    if isinstance(stage, InteractiveStage):
        if following is None or following.type not in ("list", "detail"):
            yield "type", "an interactive stage needs a list or detail stage after it"
    elif following and stage.follow not in stage.fields:
        yield "follow", f"expected the field that links to the next stage, one of {list(stage.fields)}"
    elif stage.modified and stage.modified not in stage.fields:
        yield "modified", f"expected one of the stage's fields, {list(stage.fields)}"
    yield from _variables(stage)


def _variables(stage: Stage) -> Iterator[tuple[str, str]]:
    used = {name for url in stage.urls for name in names_in(url)}
    for name in sorted(used ^ stage.variables.keys()) if stage.variables else ():
        yield "variables", f"{{{name}}} has to stand both in a URL and among the variables"
    for name, variable in stage.variables.items():
        if isinstance(variable, Dates) and window(variable.window, date.today())[0] is None:
            yield f"variables.{name}.window", "expected a first day, such as `since` or `last_days`"


def _paging(stage: Pager, is_first: bool) -> Iterator[tuple[str, str]]:
    paginator = stage.paginator
    if isinstance(paginator, paging.PageNumber) and not (paginator.param or "{page}" in (paginator.template or "")):
        yield "paginator", "expected `param`, or a `template` that holds {page}"
    if stage.more and not paginator:
        yield "more", "it needs a paginator"
    if stage.branches and not is_first:
        yield "branches", "only the first stage of a chain can have branches; use `follow` for a further level"


def _names(config: Config) -> Iterator[tuple[str, str]]:
    for source, indexes in config.chains.items():
        fields: set[str] = set()
        for index in indexes:
            if isinstance(stage := config.stages[index], Reader):
                if config.incremental and not fields and config.incremental.date_field not in stage.fields:
                    yield "$.incremental.date_field", "expected a field of the first stage"
                fields |= stage.fields.keys()
                for place, condition in enumerate(stage.keep):
                    if condition.field not in fields:
                        yield f"$.stages[{index}].keep[{place}].field", f"no stage up to here reads `{condition.field}`"
        yield from _columns(config, fields, f"no stage of `{source}`" if source else "no stage")


def _columns(config: Config, fields: set[str], nobody: str) -> Iterator[tuple[str, str]]:
    names = [column.name for column in config.columns]
    for index, name in enumerate(names):
        if name not in fields or name in names[:index]:
            yield f"$.columns[{index}].name", f"`{name}` comes twice" if name in fields else f"{nobody} reads `{name}`"
    for index, name in enumerate(config.key):
        if name not in fields and name not in ("_url", SOURCE):
            yield f"$.key[{index}]", f"{nobody} reads `{name}`"


def _addresses(config: Config) -> Iterator[tuple[str, str]]:
    path = "$.access"
    try:
        bounds = Bounds(config.access)
        if config.access.login:
            path = "$.access.login.url"
            bounds.check(parse(config.access.login.url))
        for at, stage in enumerate(config.stages):
            for index, pattern in enumerate(stage.urls):
                path = f"$.stages[{at}].urls[{index}]"
                # Later addresses of a pattern are checked when they are fetched.
                for url in addresses(stage.model_copy(update={"urls": [pattern]}), date.today())[:1]:
                    bounds.check(parse(url))
                    if urlsplit(url).password:
                        yield path, "a URL must not hold a password; name a secret under `access.credentials`"
    except (FetchFailure, UsageError) as failure:
        yield path, failure.cause


def _settings(config: Config) -> Iterator[tuple[str, str]]:
    try:
        ZoneInfo(config.timezone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        yield "$.timezone", f"expected a time zone such as Europe/Paris, not {config.timezone!r}"
    for index, stage in enumerate(config.stages):
        for name in ("encoding", "form_encoding"):
            try:
                "".encode(getattr(stage, name, None) or "utf-8")
            except LookupError:
                yield f"$.stages[{index}].{name}", f"{getattr(stage, name)!r} is not a known charset"


def _compile(value: object, path: str, place: str = "", compiler: Callable[[str], object] | None = None) -> None:
    try:
        if isinstance(value, str) and compiler:
            compiler(value)
        elif isinstance(value, rules.PluginCall):
            plugins.load(_PLUGIN_PLACES[place], value)
    except UsageError as error:
        raise invalid_config(path, error.cause) from None
    if isinstance(value, BaseModel) and not isinstance(value, rules.PluginCall):
        for name, member in value:
            _compile(member, f"{path}.{name}", name, _COMPILERS.get(type(value), {}).get(name))
    elif isinstance(value, dict):
        for name, member in value.items():
            _compile(member, f"{path}.{name}")
    elif isinstance(value, list):
        for index, member in enumerate(value):
            _compile(member, f"{path}[{index}]", place, compiler)
