"""Starts Airflow's components, watches them, and leaves none behind."""

import fcntl
import os
import signal
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx
import psutil

from gleanwell.cli.airflow_home import AIRFLOW, USER, AirflowHome
from gleanwell.cli.console import say
from gleanwell.schemas import dag_names
from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.store import Store
from gleanwell.workflow.operations.manifest import write_manifest

# Without `--skip-serve-logs`, the scheduler would listen on every interface.
_COMPONENTS = (("api-server",), ("scheduler", "--skip-serve-logs"), ("dag-processor",))
# Far more than a first start takes on a small, busy machine.
_START_SECONDS = 300
_STOP_SECONDS = 10
_POLL_SECONDS = 1

Components = dict[str, subprocess.Popen[bytes]]


def serve(store: Store, port: int) -> None:
    """Returns after Ctrl-C or SIGTERM."""
    airflow = AirflowHome(store.settings.home / "airflow", store.settings.home, port)
    password = airflow.password
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    with _only_one(airflow), suppress(KeyboardInterrupt):
        _check_port(port)
        say("Starting Airflow. The first start takes about half a minute.")
        write_manifest(store)
        airflow.migrate()
        with _started(airflow) as components:
            _wait_until_ready(airflow, components, password)
            print(f"Gleanwell is ready at {airflow.address}/plugin/gleanwell", flush=True)
            print(f"Log in as {USER} with the password {password}", flush=True)
            say(f"Logs are in {airflow.folder}. Ctrl-C stops it.")
            while True:
                time.sleep(_POLL_SECONDS)
                _check_alive(airflow, components)


@contextmanager
def _only_one(airflow: AirflowHome) -> Iterator[None]:
    with (airflow.folder / "serve.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            cause = f"`gleanwell serve` is already running for {airflow.gleanwell_home}."
            raise GleanwellError(cause, "Stop that one, or give another --home.") from None
        yield


def _check_port(port: int) -> None:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError as error:
        raise UsageError(f"Port {port} cannot be used: {error.strerror}.", "Choose another with --port.") from None


@contextmanager
def _started(airflow: AirflowHome) -> Iterator[Components]:
    components: Components = {}
    try:
        for name, *flags in _COMPONENTS:
            with airflow.log(name).open("wb") as log:
                components[name] = subprocess.Popen(
                    [*AIRFLOW, name, *flags],
                    env=airflow.environment(),
                    cwd=airflow.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
        yield components
    finally:
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, signal.SIG_IGN)
        _stop(components)


def _stop(components: Components) -> None:
    """Airflow's workers start process groups of their own, so they are found as descendants and by session."""
    sessions = {process.pid for process in components.values()}
    family = _family(sessions)
    for process in components.values():
        process.terminate()
    _, alive = psutil.wait_procs(family, _STOP_SECONDS)
    for member in {*alive, *_family(sessions)}:
        with suppress(psutil.Error):
            member.kill()
    psutil.wait_procs(alive, _STOP_SECONDS)


def _family(sessions: set[int]) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if os.getsid(process.pid) in sessions:
                found += [process, *(process.children(recursive=True) if process.pid in sessions else [])]
    return list(set(found))


def _check_alive(airflow: AirflowHome, components: Components) -> None:
    for name, process in components.items():
        if process.poll() is not None:
            raise GleanwellError(f"Airflow's {name} has stopped.", f"See {airflow.log(name)}.")


def _wait_until_ready(airflow: AirflowHome, components: Components, password: str) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with httpx.Client(base_url=airflow.address, trust_env=False, timeout=30) as client:
        while not _is_ready(client, password):
            _check_alive(airflow, components)
            if time.monotonic() > deadline:
                raise GleanwellError("Airflow did not become ready in time.", f"See the logs in {airflow.folder}.")
            time.sleep(_POLL_SECONDS)


def _is_ready(client: httpx.Client, password: str) -> bool:
    """The scheduler is alive, the login works, and our DAGs have been parsed."""
    try:
        health = client.get("/api/v2/monitor/health").raise_for_status().json()
        login = client.post("/auth/token", json={"username": USER, "password": password}).raise_for_status().json()
        client.get(
            f"/api/v2/dags/{dag_names.AUTHOR}", headers={"Authorization": f"Bearer {login['access_token']}"}
        ).raise_for_status()
    except httpx.HTTPError:
        return False
    return bool(health["scheduler"]["status"] == "healthy")
