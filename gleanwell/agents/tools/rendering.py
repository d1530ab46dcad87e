"""Fills the text templates of the tools' results and of the prompts."""

import json
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from gleanwell.schemas.survey import Link

_AGENTS = Path(__file__).parent.parent


def _links(links: list[Link], base: str) -> dict[str, str]:
    origin = "{0.scheme}://{0.netloc}".format(urlsplit(base))
    return {link.text: link.url.removeprefix(origin)[:120] for link in links}


@cache
def _environment() -> Environment:
    loader = FileSystemLoader([_AGENTS / "tools" / "results", _AGENTS / "drivers" / "model" / "prompts"])
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    # Text from a page goes in only as JSON strings, so that it cannot pass for an instruction or end the data.
    environment.filters["data"] = lambda value: json.dumps(value, ensure_ascii=False, default=str)
    environment.filters["links"] = _links
    return environment


def render(name: str, **values: object) -> str:
    return _environment().get_template(f"{name}.j2").render(**values).strip()
