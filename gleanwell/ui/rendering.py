"""Turns a route's facts into a page."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Annotated
from urllib.parse import quote
from uuid import uuid4

from fastapi import Depends, Form, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from gleanwell.quality.reporting.page import FILTERS
from gleanwell.schemas.dag_names import PAGES
from gleanwell.ui import schedules
from gleanwell.ui.access import Who

POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; frame-src 'self'; "
    "base-uri 'none'; form-action 'self'"
)
HEADERS = {
    "Content-Security-Policy": f"{POLICY}; frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
}

Text = Annotated[str, Form()]
Number = Annotated[int, Form()]
Ticked = Annotated[bool, Form()]


class Site:
    def __init__(self, request: Request, visitor: Who) -> None:
        self._request, self._visitor = request, visitor

    def page(self, template: str, **facts: object) -> HTMLResponse:
        may_edit = self._request.state.may_edit
        return render(self._request, template, 200, visitor=self._visitor, may_edit=may_edit, **facts)

    def go(self, *path: object) -> Response:
        """To another page, as a whole."""
        if self._request.headers.get("hx-request"):
            return Response(status_code=204, headers={"HX-Redirect": self._address(path)})
        return self.show(*path)

    def show(self, *path: object) -> Response:
        """A page of which the form that was sent takes only the part that it needs."""
        return RedirectResponse(self._address(path), 303)

    def _address(self, path: tuple[object, ...]) -> str:
        return f"{_root(self._request)}/{'/'.join(quote(str(step)) for step in path)}"


Pages = Annotated[Site, Depends()]


def render(request: Request, template: str, status: int, /, **facts: object) -> HTMLResponse:
    root = _root(request)
    text = _environment().get_template(template).render(root=root, airflow=root.removesuffix(PAGES), **facts)
    return HTMLResponse(text, status, HEADERS)


def without_commands(text: str) -> str:
    """Leaves out the sentences that are for the command line."""
    return " ".join(
        each for each in re.split(r"(?<=\.)\s+", text) if not re.search(r"`gleanwell |(?<!\w)--[a-z]", each)
    )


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
    packages = ("gleanwell.ui", "gleanwell.quality.reporting")
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package, "templates") for package in packages]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(FILTERS, relative=_relative, plain=without_commands)
    environment.globals.update(once=lambda: uuid4().hex, schedules=schedules)
    return environment
