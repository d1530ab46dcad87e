import json
import os
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from gleanwell.web.browser import PROGRAMS
from tests.servers import free_ports
from tests.sites import Reply, Site

VIEWER_PASSWORD = "only-looking"
# Airflow's simple login has no rights by DAG, as the others have. This gives one user the right to two DAGs only.
RIGHTS_BY_DAG = """
import sys
if "api-server" in sys.argv:
    from airflow.api_fastapi.auth.managers.simple.simple_auth_manager import SimpleAuthManager
    by_role = SimpleAuthManager.is_authorized_dag

    def by_dag(self, *, user, details=None, **more):
        theirs = ("gleanwell_collect", "gleanwell.shared")
        is_theirs = user.get_name() != "narrow" or details is None or details.id in theirs
        return is_theirs and by_role(self, user=user, details=details, **more)

    SimpleAuthManager.is_authorized_dag = by_dag
"""


@dataclass
class Served:
    process: subprocess.Popen
    home: Path
    address: str
    password: str
    model: Site
    alerts: Site

    def client(self, user="admin"):
        client = httpx.Client(base_url=self.address, trust_env=False, timeout=60)
        if user:
            login = {"username": user, "password": self.password if user == "admin" else VIEWER_PASSWORD}
            client.cookies["_token"] = client.post("/auth/token", json=login).json()["access_token"]
        return client

    def processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """`gleanwell serve`, with an admin and a viewer. It has no model, until a test names one in the settings file."""
    home = tmp_path_factory.mktemp("served")
    (home / "airflow").mkdir()
    (home / "airflow" / "passwords.json").write_text(json.dumps(dict.fromkeys(("viewer", "narrow"), VIEWER_PASSWORD)))
    (home / "airflow" / "config").mkdir()
    (home / "airflow" / "config" / "airflow_local_settings.py").write_text(RIGHTS_BY_DAG)
    (port,) = free_ports(1)
    with Site({"*": Reply(status=500)}) as model, Site({"*": "ok"}) as alerts:
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("GLEANWELL_", "OPENAI_", "AIRFLOW"))
        } | {
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,viewer:viewer,narrow:viewer",
            "GLEANWELL_ALERT_WEBHOOK": f"{alerts.base}/hook",
            "OPENAI_BASE_URL": f"{model.base}/v1",
            "OPENAI_API_KEY": "unused",
        }
        command = [sys.executable, "-m", "gleanwell.cli", "--home", home, "serve", "--port", str(port)]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
            try:
                address = re.search(r"http://[\d.:]+", process.stdout.readline())[0]
                yield Served(process, home, address, process.stdout.readline().split()[-1], model, alerts)
            finally:
                process.send_signal(signal.SIGTERM)


@pytest.fixture(scope="module")
def engine(chromium):
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        program = os.environ.get("GLEANWELL_BROWSER") or next(filter(None, map(shutil.which, PROGRAMS)), None)
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def browser(served, engine, request):
    """A page in Berlin, logged in. With SCREENSHOTS set to a folder, its last state is kept as a picture."""
    context = engine.new_context(
        base_url=served.address, viewport={"width": 1400, "height": 900}, timezone_id="Europe/Berlin", locale="en-GB"
    )
    context.add_cookies([{"name": "_token", "value": served.client().cookies["_token"], "url": served.address}])
    page = context.new_page()
    page.set_default_timeout(120_000)
    # Otherwise a test would wait out its time for a page that has crashed.
    page.on("response", lambda reply: reply.status == 500 and "/gleanwell/" in reply.url and page.close())
    yield page
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(folder) / f"{request.node.name[:60]}.png", full_page=True)
    context.close()
