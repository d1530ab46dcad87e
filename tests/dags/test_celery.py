import json
import threading
from collections import Counter
from contextlib import suppress

import httpx
import pytest
from sqlalchemy import select

from gleanwell.settings import Settings
from gleanwell.store import Store, tables
from gleanwell.workflow.operations.scheduling import set_schedule
from tests import notices
from tests.council import Council
from tests.dags.topology import ROOT, SECRETS, Topology, compose_config, kill
from tests.servers import free_ports, program

pytestmark = pytest.mark.slow

ITEMS = notices.notices(300)
# The site stops answering for notices after this many, until a worker has been killed.
BEFORE_THE_KILL = 100


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(name):
    refused = compose_config({other: value for other, value in SECRETS.items() if other != name})
    assert (refused.returncode, name in refused.stderr) == (1, True)


def test_every_lasting_service_has_a_health_check_and_only_the_ui_is_published():
    services = json.loads(compose_config(SECRETS).stdout)["services"]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["exports", "migrate"]
    ports = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])]
    assert ports == [("api-server", "127.0.0.1")]


def test_file_sinks_land_on_the_host_and_s3_sinks_go_to_the_users_own_service():
    worker = json.loads(compose_config(SECRETS | {"AWS_ACCESS_KEY_ID": "theirs"}).stdout)["services"]["worker"]
    (mount,) = [each for each in worker["volumes"] if each["target"] == worker["working_dir"]]
    assert (mount["type"], mount["source"]) == ("bind", str(ROOT / "exports"))
    assert (worker["environment"]["AWS_ACCESS_KEY_ID"], worker["environment"]["AWS_ENDPOINT_URL"]) == ("theirs", None)


@pytest.fixture
def topology(tmp_path, postgres_server, s3_server, monkeypatch):
    program("redis-server", "Install the package redis-server.")
    api_port, redis_port = free_ports(2)
    places = {
        "postgres:5432/airflow": postgres_server.new_database().partition("@")[2],
        "postgres:5432/gleanwell": postgres_server.new_database().partition("@")[2],
        "redis:6379": f"127.0.0.1:{redis_port}",
        "api-server:8080": f"127.0.0.1:{api_port}",
        "http://s3:8333": s3_server["AWS_ENDPOINT_URL"],
        "/opt/dags": ROOT / "dags",
        "/var/lib/gleanwell": tmp_path,
    }
    # One slot on each worker spreads the run's two shares over both.
    variables = {"S3_SECRET": s3_server["AWS_SECRET_ACCESS_KEY"], "WORKER_CONCURRENCY": "1"}
    variables["PUBLIC_URL"] = f"http://127.0.0.1:{api_port}/data/airflow/"
    overrides = {
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__API__PORT": str(api_port),
        "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT": "25",
    }
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    with Topology(tmp_path, places, variables, overrides) as topology:
        topology.start("redis", "--bind", "127.0.0.1", "--port", str(redis_port))
        yield topology


def logged_in(environment, passwords):
    api = httpx.Client(base_url=environment["AIRFLOW__API__BASE_URL"], trust_env=False, timeout=60)
    with suppress(OSError, ValueError, KeyError, httpx.HTTPError):
        login = {"username": "admin", "password": json.loads(passwords.read_text())["admin"]}
        api.headers["Authorization"] = f"Bearer {api.post('/auth/token', json=login).json()['access_token']}"
        return api


def test_a_worker_is_killed_during_a_run_and_every_row_arrives_exactly_once(topology, site, tmp_path):
    pages, killed = notices.listing(ITEMS), threading.Event()

    def answer(asked):
        if len(site.hits("/notice")) > BEFORE_THE_KILL:
            killed.wait()
        return pages[asked.target]

    site.routes = {"*": answer}
    environment = topology.environment("worker")
    # A machine of its own, whose manifest is not the one that the DAG processor reads.
    laptop = Settings(
        home=tmp_path / "laptop", database=environment["GLEANWELL_DATABASE"], archive=environment["GLEANWELL_ARCHIVE"]
    )
    with Store(laptop) as store:
        council = Council(store, site).describe("detail")
        set_schedule(store, council.task, "0 0 29 2 *")
        topology.start("manifest")
        assert topology.start("migrate").wait() == 0
        for service in ("api-server", "scheduler", "dag-processor"):
            topology.start(service)
        workers = [
            topology.start("worker", "--celery-hostname", name, name=name, GLEANWELL_HOME=str(tmp_path / name))
            for name in ("first", "second")
        ]
        api = topology.wait_for(lambda: logged_in(environment, tmp_path / "passwords.json"), "the API server")
        runs, order = "/api/v2/dags/gleanwell.notices/dagRuns", {"dag_run_id": "test", "logical_date": None}
        topology.wait_for(lambda: api.post(runs, json=order).is_success, "the task's DAG")

        def both_are_collecting():
            with store.database.read() as connection:
                working = connection.scalars(select(tables.workers.c.pid)).all()
            return len(working) == 2 and len(site.hits("/notice")) > BEFORE_THE_KILL

        topology.wait_for(both_are_collecting, "both workers to share the run")
        kill(workers[0])
        killed.set()
        topology.wait_for(
            lambda: api.get(f"{runs}/test").json()["state"] in ("success", "failed"), "the end of the run"
        )

        steps = api.get(f"{runs}/test/taskInstances?task_id=collect").json()["task_instances"]
        assert sorted((step["state"], step["try_number"]) for step in steps) == [("success", 1), ("success", 2)]
        assert api.get(f"{runs}/test").json()["state"] == "success"
        (run,) = store.runs.of_task(council.task.id, kind="full")
        assert run.id == council.task.published_run_id
        rows = Counter((row["_url"], row["title"]) for row in store.rows.values(run.id))
        assert rows == {(f"{site.base}/notice/{item['id']}", item["title"]): 1 for item in ITEMS}
        assert "Healthy" in api.get("/gleanwell/").text
