"""Tries each part that Gleanwell depends on."""

import asyncio
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import NamedTuple, get_args

import httpx

from gleanwell.schemas import plugins
from gleanwell.schemas.config import Access
from gleanwell.schemas.documents import Document
from gleanwell.schemas.errors import GleanwellError
from gleanwell.settings import Settings, load_settings
from gleanwell.store import Store
from gleanwell.web.browser import Browser
from gleanwell.web.client import Client

ENDPOINT_SECONDS = 10
# Airflow takes several seconds to import on an idle machine.
AIRFLOW_SECONDS = 120
# No run has this id.
_SCRATCH_RUN = 0


class Check(NamedTuple):
    part: str
    ok: bool
    detail: str


def examine() -> list[Check]:
    try:
        settings = load_settings()
    except GleanwellError as error:
        return [Check("settings", False, str(error))]
    parts = {"store": _store, "browser": _browser, "model": _model, "airflow": _airflow, "plugins": _plugins}
    return [Check("settings", True, f"home is {settings.home}"), *(_try(*part, settings) for part in parts.items())]


def _try(part: str, check: Callable[[Settings], str], settings: Settings) -> Check:
    try:
        return Check(part, True, check(settings))
    except GleanwellError as error:
        return Check(part, False, str(error))


def _store(settings: Settings) -> str:
    with Store(settings) as store:
        store.archive.read(*store.archive.write(_SCRATCH_RUN, "doctor", [Document("about:blank", b"")]))
        store.archive.delete(_SCRATCH_RUN)
        counts = f"{len(store.tasks.all())} tasks, {len(store.deliveries.pending())} deliveries waiting"
        return f"{store.database.name} ({counts}); archive in {store.archive.address}"


def _browser(settings: Settings) -> str:
    async def start() -> str:
        client = Client(Access(hosts=["localhost"]), settings)
        browser = Browser(client, settings.browser)
        try:
            return f"Chromium {(await browser.start()).version}"
        finally:
            await browser.close()
            await client.close()

    return asyncio.run(start())


def _model(settings: Settings) -> str:
    if settings.model is None:
        return "none is set, so the built-in driver authors configs"
    base = (os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1").rstrip("/")
    headers = {"Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY') or 'none'}"}
    advice = "Check OPENAI_BASE_URL and OPENAI_API_KEY."
    try:
        reply = httpx.get(f"{base}/models", headers=headers, timeout=ENDPOINT_SECONDS)
        if not reply.is_success:
            raise GleanwellError(f"{base} answers {reply.status_code}.", advice)
        offered = [str(model["id"]) for model in reply.json()["data"]]
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError) as error:
        raise GleanwellError(f"{base} gave no list of models ({type(error).__name__}).", advice) from None
    # A server with one model answers to any name. Ollama adds a tag to a name, and Gemini a prefix.
    names = {settings.model, f"{settings.model}:latest", f"models/{settings.model}"}
    if len(offered) != 1 and names.isdisjoint(offered):
        raise GleanwellError(f"{base} does not offer {settings.model}.", f"It has {', '.join(offered[:10])}.")
    return f"{settings.model} at {base}"


def _airflow(settings: Settings) -> str:
    # In a process and a home of its own, because importing Airflow writes files and changes logging.
    with tempfile.TemporaryDirectory() as home:
        command = [sys.executable, "-m", "airflow", "version"]
        try:
            done = subprocess.run(
                command,
                env=os.environ | {"AIRFLOW_HOME": home},
                capture_output=True,
                text=True,
                timeout=AIRFLOW_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise GleanwellError("Airflow did not start in time.", "Try `airflow version`.") from None
    said = (done.stderr if done.returncode else done.stdout).strip().rpartition("\n")[2]
    if done.returncode or not said.startswith("3."):
        raise GleanwellError(f"Airflow 3 does not start: {said}.", "Reinstall Gleanwell with its dependencies.")
    return f"Airflow {said}"


def _plugins(settings: Settings) -> str:
    found = [(kind, name) for kind in get_args(plugins.PluginKind) for name in plugins.installed(kind)]
    for kind, name in found:
        plugins.model(kind, name)
    for reporter in settings.metrics_reporters:
        plugins.load("metrics_reporters", reporter)
    return ", ".join(f"{name} ({kind})" for kind, name in found) or "none are installed"
