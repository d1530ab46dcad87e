"""What a JSON Schema cannot check in a config: the order of the chain, its names, and that its selectors compile."""

from collections.abc import Callable, Iterator
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel

from gleanwell.extraction.selecting import compile_css, compile_jmespath, compile_regex, compile_xpath
from gleanwell.schemas import paging, plugins, rules
from gleanwell.schemas.config import Config, InteractiveStage, Reader, SearchStage
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.validation import InvalidConfig, as_json, check_schema
from gleanwell.web.bounds import Bounds, parse
from gleanwell.web.outcomes import FetchFailure

_COMPILERS: dict[type[BaseModel], dict[str, Callable[[str], object]]] = {
    rules.CssRecords: {"selector": compile_css},
    rules.TableRecords: {"selector": compile_css},
    rules.JsonRecords: {"path": compile_jmespath, "script": compile_css},
    rules.XmlRecords: {"path": compile_xpath},
    rules.Css: {"selector": compile_css, "without": compile_css},
    rules.XPath: {"path": compile_xpath},
    rules.Cell: {"selector": compile_css},
    rules.Labelled: {"selector": compile_css},
    rules.JsonPath: {"path": compile_jmespath},
    rules.LinkedData: {"path": compile_jmespath},
    rules.Article: {"selector": compile_css},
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
    """Raises InvalidConfig, which names the path."""
    check_schema(as_json(config))
    for check in (_chain, _names, _addresses, _settings):
        for path, problem in check(config):
            raise InvalidConfig(path, problem)
    _compile(config, "$")


def _chain(config: Config) -> Iterator[tuple[str, str]]:
    for index, (stage, following) in enumerate(zip(config.stages, [*config.stages[1:], None], strict=True)):
        path = f"$.stages[{index}]"
        if bool(stage.urls) != (index == 0):
            yield f"{path}.urls", "the first stage needs URLs, and a later one takes those that it is handed"
        if isinstance(stage, SearchStage) and index:
            yield f"{path}.type", "a search can only be the first stage"
        if isinstance(stage, InteractiveStage):
            if following is None or following.type not in ("list", "detail"):
                yield f"{path}.type", "an interactive stage needs a list or detail stage after it"
        elif following and stage.follow not in stage.fields:
            yield f"{path}.follow", f"expected the field that links to the next stage, one of {list(stage.fields)}"
        paginator = getattr(stage, "paginator", None)
        if isinstance(paginator, paging.PageNumber) and not (paginator.param or "{page}" in (paginator.template or "")):
            yield f"{path}.paginator", "expected `param`, or a `template` that holds {page}"


def _names(config: Config) -> Iterator[tuple[str, str]]:
    fields: set[str] = set()
    for index, stage in enumerate(config.stages):
        if isinstance(stage, Reader):
            if config.incremental and not fields and config.incremental.date_field not in stage.fields:
                yield "$.incremental.date_field", "expected a field of the first stage"
            fields |= stage.fields.keys()
            for place, condition in enumerate(stage.keep):
                if condition.field not in fields:
                    yield f"$.stages[{index}].keep[{place}].field", f"no stage up to here reads `{condition.field}`"
    names = [column.name for column in config.columns]
    for index, name in enumerate(names):
        if name not in fields or name in names[:index]:
            yield f"$.columns[{index}].name", f"`{name}` comes twice" if name in fields else f"no stage reads `{name}`"
    for index, name in enumerate(config.key):
        if name not in fields and name != "_url":
            yield f"$.key[{index}]", f"no stage reads `{name}`"


def _addresses(config: Config) -> Iterator[tuple[str, str]]:
    path = "$.access"
    try:
        bounds = Bounds(config.access)
        for index, url in enumerate(config.stages[0].urls):
            path = f"$.stages[0].urls[{index}]"
            bounds.check(parse(url))
            if urlsplit(url).password:
                yield path, "a URL must not hold a password; name a secret under `access.credentials`"
    except FetchFailure as failure:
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
        raise InvalidConfig(path, error.cause) from None
    if isinstance(value, BaseModel) and not isinstance(value, rules.PluginCall):
        for name, member in value:
            _compile(member, f"{path}.{name}", name, _COMPILERS.get(type(value), {}).get(name))
    elif isinstance(value, dict):
        for name, member in value.items():
            _compile(member, f"{path}.{name}")
    elif isinstance(value, list):
        for index, member in enumerate(value):
            _compile(member, f"{path}[{index}]", place, compiler)
