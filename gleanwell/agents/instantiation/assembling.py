"""A config as a model or an MCP client writes it → a whole one, with its columns, key and bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urljoin, urlsplit

from pydantic import TypeAdapter

from gleanwell.agents.instantiation.pinning import pinned
from gleanwell.agents.instantiation.slots import checked, try_stages
from gleanwell.agents.tools.arguments import Json
from gleanwell.agents.tools.catalogue import Catalogue
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.trying import Tried, faults_in
from gleanwell.collectors.checks import check_config
from gleanwell.extraction.page import Page
from gleanwell.schemas.base import Kind, Value
from gleanwell.schemas.config import Access, Column, Config, InteractiveStage, Stage
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.requirement import Requirement, Wanted

# Where a run may go and what the gate lets through are a person's to set.
_NOT_A_DRIVERS = ("access", "quality", "budget")
GIVEN = "given"
"""As a stage's `urls`, all those that the user gave."""
_LONG_TEXT = 900
# A link stands for its record although a few repeat, as where an item is pinned to the top.
_DISTINCT = 0.9


@dataclass(frozen=True)
class Assembled:
    config: Config
    tried: list[Tried]


def assemble(written: Json, requirement: Requirement, access: Access, probe: Probe, catalogue: Catalogue) -> Assembled:
    """Raises a UsageError that says what is wrong with it."""
    if taken := [name for name in _NOT_A_DRIVERS if name in written]:
        raise UsageError(f"Only a person may set `{taken[0]}`.", "Leave it out.")
    stages, tried = try_stages(_listed(written.get("stages"), requirement), probe, catalogue, requirement.fields)
    optional = [wanted.name for wanted in requirement.fields if wanted.optional]
    if faults := next(filter(None, (faults_in(each, optional) for each in tried)), None):
        raise UsageError(" ".join(faults))
    parts = {
        "rows": requirement.rows,
        "timezone": probe.timezone,
        **written,
        "stages": stages,
        "columns": [_column(wanted, tried) for wanted in requirement.fields],
        "key": _key(written.get("key"), tried),
        "access": _with_redirects(access, tried),
    }
    config = checked(TypeAdapter(Config), parts, "config")
    check_config(config)
    return Assembled(pinned(config, _pages(stages, tried), probe.maybe), tried)


def _listed(stages: object, requirement: Requirement) -> list[object]:
    if not isinstance(stages, list) or not stages:
        raise UsageError("The config needs `stages`, a list of at least one.")
    return [_with_addresses(each, requirement.urls) if isinstance(each, dict) else each for each in stages]


def _with_addresses(stage: Json, given: list[str]) -> Json:
    urls = stage.get("urls")
    if urls in (GIVEN, [GIVEN]):
        return stage | {"urls": list(given)}
    if isinstance(urls, list):
        return stage | {
            "urls": [urljoin(given[0], url) if str(url)[:1] == "/" and isinstance(url, str) else url for url in urls]
        }
    return stage


def _pages(stages: Sequence[Stage], tried: Sequence[Tried]) -> list[list[Page]]:
    left = iter(tried)
    return [[] if isinstance(stage, InteractiveStage) else list(next(left).pages.values()) for stage in stages]


def _values(name: str, tried: Sequence[Tried]) -> list[Value]:
    return [reading.value for each in tried for reading in each.readings.get(name, ())]


def _column(wanted: Wanted, tried: Sequence[Tried]) -> Column:
    if not any(wanted.name in each.stage.fields for each in tried):
        raise UsageError(f"No stage has a field `{wanted.name}`, which is one of the columns.")
    values = _values(wanted.name, tried)
    ops: set[str] = {step.op for each in tried if (rule := each.stage.fields.get(wanted.name)) for step in rule.steps}
    return Column(name=wanted.name, kind=_kind(wanted, values, ops), optional=wanted.optional or None in values)


def _kind(wanted: Wanted, values: list[Value], ops: set[str]) -> Kind:
    """What the rule really gives."""
    filled = [value for value in values if value is not None]
    if not filled:
        return wanted.kind or "text"
    if any(isinstance(value, list) for value in filled):
        return "list"
    if all(isinstance(value, bool) for value in filled):
        return "boolean"
    if "number" in ops or (wanted.kind is None and all(isinstance(value, int | float) for value in filled)):
        return "number"
    if "date" in ops or "url" in ops:
        return "date" if "date" in ops else "url"
    return "long_text" if wanted.kind == "long_text" or max(len(str(v)) for v in filled) > _LONG_TEXT else "text"


def _key(given: object, tried: Sequence[Tried]) -> list[str]:
    """A key never holds an amount, or every change of price would look like a new row."""
    amounts = {
        name
        for each in tried
        for name, rule in each.stage.fields.items()
        if any(step.op == "number" for step in rule.steps)
    }
    named = [name for name in given if isinstance(name, str)] if isinstance(given, list) else []
    return [name for name in named if name not in amounts] or _natural_key(tried, amounts) or ["_url"]


def _natural_key(tried: Sequence[Tried], amounts: set[str]) -> list[str]:
    """The page of the last stage that reads many records; failing that, what tells those records apart."""
    last = next((each for each in reversed(tried) if getattr(each.stage, "records", None)), None)
    if last is None:
        return []
    steady = [name for name in last.stage.fields if name not in amounts] or list(last.stage.fields)[:1]
    links = [name for name in steady if any(step.op == "url" for step in last.stage.fields[name].steps)]
    for name in sorted(links, key=lambda name: name != last.stage.follow):
        values = [str(row[name]) for row in last.rows if row[name] is not None]
        if len(set(values)) >= _DISTINCT * len(last.rows):
            return [name]
    return [*["_url"] * (last is not tried[0]), *steady]


def _with_redirects(access: Access, tried: Sequence[Tried]) -> Access:
    """A site may move to another public host by a redirect. Nothing that a driver writes can add a host."""
    named = {urlsplit(f"//{host}").hostname for host in access.hosts}
    reached = {urlsplit(page.url).hostname for each in tried for page in each.pages.values()}
    return access.model_copy(update={"domains": sorted({*access.domains, *filter(None, reached - named)})})
