"""The web app that the plugin mounts."""

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from gleanwell.schemas.errors import GleanwellError, Refusal, UsageError
from gleanwell.ui import job_routes, run_routes, task_routes
from gleanwell.ui.access import guard
from gleanwell.ui.rendering import render


def create_app() -> FastAPI:
    # FastAPI's own documentation routes would not pass through the guard.
    app = FastAPI(dependencies=[Depends(guard)], openapi_url=None)
    for module in (task_routes, job_routes, run_routes):
        app.include_router(module.router)
    for kind in (GleanwellError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, GleanwellError):
        status = 400 if isinstance(error, UsageError) else 409 if isinstance(error, Refusal) else 503
        return render(request, "error.html", status, cause=error.cause, advice=error.advice, login=False)
    if isinstance(error, HTTPException):
        cause = "You are not logged in to Airflow." if error.status_code == 401 else error.detail
        return render(request, "error.html", error.status_code, cause=cause, advice="", login=error.status_code == 401)
    return render(request, "error.html", 400, cause="The address or the form is incomplete.", advice="", login=False)
