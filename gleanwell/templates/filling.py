"""Slots → a stage, through its collector type's template."""

from functools import cache
from typing import Literal

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic import JsonValue

from gleanwell.schemas.base import Model
from gleanwell.schemas.config import (
    ApiStage,
    CollectorType,
    DetailStage,
    FileStage,
    InteractiveStage,
    ListStage,
    SearchStage,
    Stage,
    TimeRange,
)
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.paging import Action, Paginator
from gleanwell.schemas.patterns import Variable
from gleanwell.schemas.rules import ADVERT_WORDS, Records, Rule

_STAGES: dict[CollectorType, type[Stage]] = {
    "search": SearchStage,
    "list": ListStage,
    "detail": DetailStage,
    "api": ApiStage,
    "interactive": InteractiveStage,
    "file": FileStage,
}


class SearchForm(Model):
    method: Literal["GET", "POST"]
    keyword_param: str
    keywords: list[str]
    params: dict[str, str]
    form_page: str | None = None
    form_encoding: str = "utf-8"
    time_range: TimeRange | None = None


class ApiCall(Model):
    method: Literal["GET", "POST"]
    form: dict[str, str] | None = None
    body: dict[str, JsonValue] | None = None


class Slots(Model):
    """Every slot that a template has. Each template reads only its own."""

    source: str | None = None
    urls: list[str] = []
    variables: dict[str, Variable] = {}
    encoding: str | None = None
    records: Records | None = None
    fields: dict[str, Rule] = {}
    keep: list[Filter] = []
    follow: str | None = None
    modified: str | None = None
    paginator: Paginator | None = None
    pages: int | None = None
    total: Rule | None = None
    more: Rule | None = None
    adverts: list[str] = ADVERT_WORDS
    branches: Rule | None = None
    continued: bool = True
    attachments: Literal["each", "first"] = "each"
    search: SearchForm | None = None
    call: ApiCall | None = None
    actions: list[Action] = []


@cache
def _environment() -> Environment:
    environment = Environment(loader=PackageLoader("gleanwell", "templates"), undefined=StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {}  # Fields keep their order.
    return environment


def fill(collector: CollectorType, slots: Slots) -> Stage:
    text = _environment().get_template(f"{collector}.json.j2").render(slots=slots.model_dump(mode="json"))
    return _STAGES[collector].model_validate_json(text)
