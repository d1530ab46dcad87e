"""The web app that the plugin mounts."""

from pathlib import Path
from typing import Literal

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse
from starlette.exceptions import HTTPException

from gleanwell.schemas.errors import GleanwellError, Refusal, UsageError
from gleanwell.ui import draft_routes, row_routes, run_routes, setting_routes, task_routes
from gleanwell.ui.access import guard
from gleanwell.ui.rendering import HEADERS, render, without_commands


def create_app() -> FastAPI:
    # FastAPI's own documentation routes would not pass through the guard.
    app = FastAPI(dependencies=[Depends(guard)], openapi_url=None)
    for module in (task_routes, row_routes, setting_routes, draft_routes, run_routes):
        app.include_router(module.router)
    app.add_api_route("/static/{script}", _script)
    for kind in (GleanwellError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _script(script: Literal["htmx.min.js", "pages.js", "pointing.js"]) -> Response:
    return FileResponse(Path(__file__).with_name("static") / script, headers={"Cache-Control": "private, no-cache"})


def _explain(request: Request, error: Exception) -> Response:
    """A form's error is shown beside the form, which keeps what was typed."""
    status, cause, advice = 400, "Something in the form is missing, or is not of its kind.", ""
    if isinstance(error, GleanwellError):
        status = 400 if isinstance(error, UsageError) else 409 if isinstance(error, Refusal) else 503
        cause, advice = error.cause, without_commands(error.advice)
    elif isinstance(error, HTTPException):
        status = error.status_code
        cause = "You are not logged in to Airflow." if status == 401 else error.detail
    if request.headers.get("hx-request"):
        return PlainTextResponse(f"{cause} {advice}".replace("`", ""), status, HEADERS)
    return render(request, "error.html", status, cause=cause, advice=advice, login=status == 401)
