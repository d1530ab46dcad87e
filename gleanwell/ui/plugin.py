"""The Airflow plugin. Every Airflow process loads it, so the pages themselves are built only on first use."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from airflow.plugins_manager import AirflowPlugin

from gleanwell.schemas.dag_names import PAGES
from gleanwell.ui import AIRFLOW_APP

if TYPE_CHECKING:
    from starlette.types import ASGIApp, Receive, Scope, Send


class _Pages:
    @cached_property
    def _app(self) -> ASGIApp:
        from gleanwell.ui.app import create_app

        return create_app()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Here the scope's app is still Airflow's own, whose public API the pages call.
        await self._app({**scope, AIRFLOW_APP: scope["app"]}, receive, send)


class GleanwellPlugin(AirflowPlugin):
    name = "gleanwell"
    fastapi_apps = [{"name": "Gleanwell", "app": _Pages(), "url_prefix": PAGES}]
    # Relative, so that it holds under whatever path Airflow is served.
    external_views = [{"name": "Gleanwell", "href": f"{PAGES[1:]}/", "destination": "nav", "url_route": "gleanwell"}]
