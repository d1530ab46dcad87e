"""Slots as a model or an MCP client writes them → stages, filled through the templates and tried on real pages.

They are written as a config's stages are, with ids in place of rules and without what the pages can settle.
"""

from collections.abc import Sequence
from typing import Any, TypeVar, get_args

from pydantic import TypeAdapter, ValidationError

from gleanwell.agents.instantiation.completing import completed
from gleanwell.agents.tools.arguments import Json
from gleanwell.agents.tools.catalogue import Catalogue
from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.tools.trying import Tried, on_pages
from gleanwell.schemas.base import Kind, Model
from gleanwell.schemas.config import InteractiveStage, Stage
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.requirement import Wanted
from gleanwell.schemas.rules import Rule
from gleanwell.templates.filling import ApiCall, SearchForm, Slots, fill

T = TypeVar("T")
_STAGE_RULES = ("total", "more", "branches")


def checked(adapter: TypeAdapter[T], data: object, place: str) -> T:
    try:
        return adapter.validate_python(data)
    except ValidationError as error:
        faults = [f"{'.'.join(map(str, (place, *each['loc'])))}: {each['msg'][:300]}" for each in error.errors()[:4]]
        raise UsageError("; ".join(faults)) from None


def try_stages(
    written: Sequence[object], probe: Probe, catalogue: Catalogue, fields: Sequence[Wanted]
) -> tuple[list[Stage], list[Tried]]:
    """The stages, and each one that reads with its pages."""
    stages: list[Stage] = []
    tried: list[Tried] = []
    for number, slots in enumerate(checked(TypeAdapter(list[Json]), written, "stages")):
        wanted = {each.name: each for each in fields} | _stated_kinds(slots)
        stage = checked(TypeAdapter[Stage](Stage), _spelt_out(slots, catalogue), f"stages.{number}")
        if not isinstance(stage, InteractiveStage):
            tried.append(completed(on_pages(probe, stage, stages, tried), wanted, probe, "total" not in slots))
            stage = tried[-1].stage
        stages.append(fill(stage.type, _slots_of(stage)))
    return stages, tried


def _slots_of(stage: Stage) -> Slots:
    given = dict(stage)

    def only(model: type[Model]) -> dict[str, Any]:
        return {name: value for name, value in given.items() if name in model.model_fields}

    search = SearchForm(**only(SearchForm)) if stage.type == "search" else None
    return Slots(**only(Slots), search=search, call=ApiCall(**only(ApiCall)) if stage.type == "api" else None)


def _stated_kinds(slots: Json) -> dict[str, Wanted]:
    fields = slots.get("fields")
    rules = fields.items() if isinstance(fields, dict) else ()
    kinds = {name: rule["as"] for name, rule in rules if isinstance(rule, dict) and "as" in rule}
    if any(kind not in get_args(Kind) for kind in kinds.values()):
        raise UsageError(f'"as" has to be one of {", ".join(get_args(Kind))}.')
    return {name: Wanted(name=name, words=name, kind=kind) for name, kind in kinds.items()}


def _spelt_out(slots: Json, catalogue: Catalogue) -> Json:
    stage: dict[str, Any] = {name: value for name, value in slots.items() if value is not None}
    if isinstance(stage.get("records"), str):
        rule = catalogue.records(stage.pop("records"))
        stage |= {"records": rule.model_dump(mode="json")} if rule else {}
    if isinstance(stage.get("fields"), dict):
        stage["fields"] = {name: _rule(rule, catalogue) for name, rule in stage["fields"].items()}
    return stage | {name: _rule(stage[name], catalogue) for name in _STAGE_RULES if name in stage}


def _rule(given: Any, catalogue: Catalogue) -> Any:
    """An id, a list of rules of which the first with a value counts, a bare source, or a rule whose source is an id."""
    if isinstance(given, str):
        return catalogue.rule(given).model_dump(mode="json")
    if isinstance(given, list) and given:
        first = _rule(given[0], catalogue)
        return first | {"otherwise": _rule(given[1:], catalogue)} if given[1:] and isinstance(first, dict) else first
    if not isinstance(given, dict):
        return given
    beside = {key: value for key, value in given.items() if key not in (*Rule.model_fields, "as")}
    source = given.get("source", {})
    rule = _rule(source, catalogue) if isinstance(source, str) else {"source": source, "steps": []}
    steps = given.get("steps") or []
    return {key: given[key] for key in Rule.model_fields if key in given} | {
        "source": rule["source"] | beside if isinstance(rule["source"], dict) else rule["source"],
        "steps": [*rule["steps"], *steps] if isinstance(steps, list) else steps,
        "otherwise": _rule(given.get("otherwise"), catalogue),
    }
