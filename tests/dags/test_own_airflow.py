"""An Airflow that someone already has, with the package installed and one DAG file of their own."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

from gleanwell.cli.airflow_home import AIRFLOW, AirflowHome
from gleanwell.schemas.sinks import WebhookSink
from tests import notices
from tests.sites import Reply

pytestmark = pytest.mark.slow

DAG_FILE = """
import os
from airflow.sdk import BaseNotifier
import gleanwell.dags

class ToFile(BaseNotifier):
    template_fields = ("text",)

    def __init__(self, text):
        super().__init__()
        self.text = text

    def notify(self, context):
        with open(os.environ["HEARD"], "a") as file:
            print(self.text, file=file)

globals().update(gleanwell.dags.load(notifiers=[ToFile("Heard: {{ gleanwell_alert }}")]))
"""


def test_a_secret_comes_from_a_connection_and_a_failed_gate_reaches_a_notifier_as_plain_text(council, site, tmp_path):
    access = {"hosts": [site.host], "rate": 5000, "credentials": [{"host": site.host, "secret": "notices_key"}]}
    council.describe("api", {"fields": [{"name": "{{ 7 * 7 }}", "words": "a template"}]}, access=access)
    site.routes = notices.api(notices.notices())
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "ours.py").write_text(DAG_FILE)
    airflow = AirflowHome(tmp_path / "airflow", council.store.settings.home)
    airflow.migrate()
    environment = airflow.environment() | {
        "AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / "dags"),
        "AIRFLOW_CONN_NOTICES_KEY": json.dumps({"conn_type": "generic", "password": "s3cret-key"}),
        "HEARD": str(tmp_path / "heard"),
    }
    command = [*AIRFLOW, "dags", "test", "gleanwell_collect", "--conf", '{"task": "notices"}']
    done = subprocess.run(command, env=environment, capture_output=True, text=True)

    (heard,) = (tmp_path / "heard").read_text().splitlines()
    assert heard.startswith("Heard: notices: Refused: The config has no column `{{ 7 * 7 }}`")
    assert site.asked[-1].headers["Authorization"] == "s3cret-key"
    assert (done.returncode, "s3cret-key" in done.stdout + done.stderr) == (1, False)


def test_a_sink_that_is_down_raises_an_alert_and_does_not_hold_back_the_asset(council, site, tmp_path):
    council.describe("api")
    site.routes = notices.api(notices.notices()) | {"/t0ken": Reply(status=503, headers={"Retry-After": "3600"})}
    council.store.tasks.change_options(council.task.id, None, sinks=(WebhookSink(url=f"{site.base}/t0ken"),))
    (tmp_path / "dags").mkdir()
    no_retries = "for each in gleanwell_collect.tasks:\n    each.retries = 0\n"
    (tmp_path / "dags" / "ours.py").write_text(DAG_FILE + no_retries)
    airflow = AirflowHome(tmp_path / "airflow", council.store.settings.home)
    airflow.migrate()
    own = {"AIRFLOW__CORE__DAGS_FOLDER": str(tmp_path / "dags"), "HEARD": str(tmp_path / "heard")}
    command = [*AIRFLOW, "dags", "test", "gleanwell_collect", "--conf", '{"task": "notices"}']
    done = subprocess.run(command, env=airflow.environment() | own, capture_output=True, text=True)

    (heard,) = (tmp_path / "heard").read_text().splitlines()
    assert "rows wait for a sink" in heard and "t0ken" not in heard + done.stdout + done.stderr
    with closing(sqlite3.connect(tmp_path / "airflow" / "airflow.db")) as database:
        assert database.execute("SELECT source_task_id FROM asset_event").fetchall() == [("publish",)]
        assert database.execute("SELECT task_id FROM task_instance WHERE state = 'failed'").fetchall() == [("deliver",)]
