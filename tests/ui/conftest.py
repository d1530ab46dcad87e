import json
import os
import re
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
import pytest

from tests.servers import free_ports
from tests.sites import Reply, Site

VIEWER_PASSWORD = "only-looking"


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
    (home / "airflow" / "passwords.json").write_text(json.dumps({"viewer": VIEWER_PASSWORD}))
    (port,) = free_ports(1)
    with Site({"*": Reply(status=500)}) as model, Site({"*": "ok"}) as alerts:
        environment = {
            k: v for k, v in os.environ.items() if not k.startswith(("GLEANWELL_", "OPENAI_", "AIRFLOW"))
        } | {
            "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_USERS": "admin:admin,viewer:viewer",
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
