"""Turns a route's facts into a page. The pages have no script, and a busy one reloads itself."""

from datetime import UTC, datetime
from functools import cache
from typing import Annotated
from urllib.parse import quote

from fastapi import Depends, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from gleanwell.quality.reporting.page import FILTERS
from gleanwell.schemas.dag_names import PAGES
from gleanwell.store import Store
from gleanwell.ui.access import Who

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"
    ),
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}


@cache
def _shared_store() -> Store:
    return Store()


Stored = Annotated[Store, Depends(_shared_store)]


class Site:
    def __init__(self, request: Request, visitor: Who) -> None:
        self._request, self._visitor = request, visitor

    def page(self, template: str, **facts: object) -> HTMLResponse:
        return render(self._request, template, 200, visitor=self._visitor, **facts)

    def go(self, *path: object) -> RedirectResponse:
        return RedirectResponse(f"{_root(self._request)}/{'/'.join(quote(str(step)) for step in path)}", 303)


Pages = Annotated[Site, Depends()]


def render(request: Request, template: str, status: int, **facts: object) -> HTMLResponse:
    root = _root(request)
    text = _environment().get_template(template).render(root=root, airflow=root.removesuffix(PAGES), **facts)
    return HTMLResponse(text, status, HEADERS)


def _root(request: Request) -> str:
    return str(request.scope["root_path"])


def _relative(moment: datetime) -> str:
    seconds = (moment - datetime.now(UTC)).total_seconds()
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if count := round(abs(seconds) / length) if abs(seconds) >= length else 0:
            span = f"{count} {unit}{'s' * (count > 1)}"
            return f"in {span}" if seconds > 0 else f"{span} ago"
    return "within a minute" if seconds > 0 else "just now"


@cache
def _environment() -> Environment:
    loader = ChoiceLoader(
        [PackageLoader(package, "templates") for package in ("gleanwell.ui", "gleanwell.quality.reporting")]
    )
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(FILTERS, relative=_relative)
    return environment
