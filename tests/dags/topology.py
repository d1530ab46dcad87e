"""Runs the services of docker-compose.yaml as plain processes, with the file's own commands and settings."""

import json
import os
import secrets
import subprocess
import sys
import time
from base64 import urlsafe_b64encode
from contextlib import suppress
from pathlib import Path
from signal import SIGKILL

import psutil

from tests.servers import program, wait_until

ROOT = Path(__file__).parents[2]
SECRETS = {
    name: secrets.token_hex(32)
    for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "S3_SECRET", "API_SECRET", "JWT_SECRET")
} | {"FERNET_KEY": urlsafe_b64encode(os.urandom(32)).decode()}


def compose_config(variables):
    compose = program("docker-compose", "Run `scripts/install-servers` with micromamba on PATH.")
    command = [compose, "--file", ROOT / "docker-compose.yaml", "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(command, env=variables, capture_output=True, text=True)


class Topology:
    """`places` says what stands here for each of the containers' addresses and folders."""

    def __init__(self, folder, places, variables, overrides):
        text = compose_config(SECRETS | variables).stdout
        for there, here in places.items():
            assert there in text, there
            text = text.replace(there, str(here))
        self.services, self._folder, self._overrides, self._started = (
            json.loads(text)["services"],
            folder,
            overrides,
            [],
        )

    def environment(self, service, name=None):
        own = {key: value for key, value in self.services[service]["environment"].items() if value is not None}
        outer = {key: value for key, value in os.environ.items() if not key.startswith(("AIRFLOW", "GLEANWELL_"))}
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        return outer | own | self._overrides | {"PATH": path, "AIRFLOW_HOME": str(self._folder / (name or service))}

    def start(self, service, *flags, name=None, **changes):
        entrypoint = [word.replace("$$", "$") for word in self.services[service].get("entrypoint") or []]
        command = [*entrypoint, *self.services[service]["command"], *flags]
        environment = self.environment(service, name) | changes
        with (self._folder / f"{name or service}.log").open("w") as log:
            process = psutil.Popen(command, env=environment, cwd=self._folder, stdout=log, stderr=log)
        self._started.append(process)
        return process

    def wait_for(self, condition, what):
        def is_met():
            stopped = [process.args for process in self._started if process.poll() not in (None, 0, -SIGKILL)]
            assert not stopped, f"see the logs in {self._folder}"
            return condition() or time.sleep(1)

        return wait_until(is_met, what, 300)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in reversed(self._started):
            kill(process)


def kill(process):
    """As when its machine loses power: the process and all that it started, with no time to tidy up."""
    with suppress(psutil.NoSuchProcess):
        process.suspend()
        for member in [*process.children(recursive=True), process]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()
