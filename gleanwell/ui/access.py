"""Who may look and who may change. It guards the whole app, so that no route can be left open by mistake."""

import hashlib
import hmac
from dataclasses import dataclass
from typing import Annotated

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.auth.managers.base_auth_manager import COOKIE_NAME_JWT_TOKEN
from airflow.api_fastapi.auth.managers.models.resource_details import DagDetails
from airflow.api_fastapi.core_api.security import GetUserDep
from airflow.configuration import conf
from fastapi import Depends, HTTPException, Request

from gleanwell.schemas.dag_names import COLLECT


@dataclass(frozen=True, slots=True)
class Visitor:
    name: str
    may_edit: bool
    login: str
    """Their Airflow token, with which the pages call Airflow's API on their behalf."""
    form_token: str
    """Proves that a post came from a form that we gave to this person."""


def identify(request: Request, user: GetUserDep) -> Visitor:
    """The rights on the collection DAG are the rights on Gleanwell."""
    manager, details = get_auth_manager(), DagDetails(id=COLLECT)
    if not manager.is_authorized_dag(method="GET", details=details, user=user):
        raise HTTPException(403, f"You need the right to read the DAG {COLLECT}.")
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    login = bearer if scheme.lower() == "bearer" else request.cookies.get(COOKIE_NAME_JWT_TOKEN, "")
    key = conf.get_mandatory_value("api", "secret_key").encode()
    form_token = hmac.new(key, f"gleanwell form {user.get_id()}".encode(), hashlib.sha256).hexdigest()
    return Visitor(
        user.get_name(), manager.is_authorized_dag(method="PUT", details=details, user=user), login, form_token
    )


Who = Annotated[Visitor, Depends(identify)]


async def guard(request: Request, visitor: Who) -> None:
    if request.method in ("GET", "HEAD"):
        return
    if not visitor.may_edit:
        raise HTTPException(403, f"You need the right to edit the DAG {COLLECT}.")
    sent = str((await request.form()).get("form_token", ""))
    from_here = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
    if not from_here or not hmac.compare_digest(sent.encode(), visitor.form_token.encode()):
        raise HTTPException(403, "The form did not come from this site. Open the page again, and send it from there.")
