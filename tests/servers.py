"""Real servers on loopback, started by the tests that need them."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

TOOLS = Path(__file__).parent.parent / ".tools" / "bin"


def lacking(what, how):
    """Skip, and say what to install. In CI everything is installed, so there a skip would hide a failure."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"{what} is not installed. {how}")


def program(name, how):
    folders = [os.environ["PATH"], TOOLS, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    return shutil.which(name, path=os.pathsep.join(map(str, folders))) or lacking(name, how)


def need_chromium():
    from gleanwell.web.browser import PROGRAMS

    own = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or Path.home() / ".cache" / "ms-playwright")
    if not (os.environ.get("GLEANWELL_BROWSER") or any(map(shutil.which, PROGRAMS)) or any(own.glob("chromium*"))):
        lacking("Chromium", "Install the package chromium, or run `playwright install chromium`.")


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


class Postgres:
    """With its default durability, so that benchmarks can use it too."""

    def __enter__(self):
        self._bin = Path(program("initdb", "Install the package postgresql.")).resolve().parent
        # PostgreSQL does not run as root, and another user cannot enter pytest's folders.
        self._folder = tempfile.mkdtemp(prefix="gleanwell-postgres-")
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        (self.port,) = free_ports(1)
        self._call("initdb", "-D", "data", "-U", "gleanwell", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self._call("pg_ctl", "-D", "data", "-l", "log", "-o", options, "-w", "start")

    def stop(self):
        self._call("pg_ctl", "-D", "data", "-m", "immediate", "-w", "stop")

    def new_database(self):
        name = f"test_{uuid.uuid4().hex[:12]}"
        self._call("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "gleanwell", name)
        return f"postgresql://gleanwell@127.0.0.1:{self.port}/{name}"

    def _call(self, name, *arguments):
        command = [self._bin / name, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def seaweedfs(folder):
    """Gives the AWS variables that reach it."""
    weed = program("weed", "Run `scripts/install-servers` with micromamba on PATH, or install SeaweedFS.")
    key = {"accessKey": "gleanwell", "secretKey": uuid.uuid4().hex}
    identities = {"identities": [{"name": "test", "credentials": [key], "actions": ["Admin", "Read", "List", "Write"]}]}
    (folder / "s3.json").write_text(json.dumps(identities))
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    known = subprocess.run([weed, "server", "-h"], capture_output=True, text=True).stderr
    switched_off = [f"-{flag}" for flag in _UNWANTED if f"-{flag.partition('=')[0]}" in known]
    command = [weed, "server", "-s3", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.config=s3.json"]
    command += ["-volume.max=200", "-master.volumeSizeLimitMB=16", *switched_off]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            wait_until(lambda: server.poll() is not None or _listens(ports["s3.port"]), "SeaweedFS")
            assert server.poll() is None, (folder / "log").read_text()[-2000:]
            yield {
                "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
                "AWS_ACCESS_KEY_ID": key["accessKey"],
                "AWS_SECRET_ACCESS_KEY": key["secretKey"],
                "AWS_DEFAULT_REGION": "us-east-1",
            }
        finally:
            server.kill()


# Fixed ports and calls home, in the versions that have them.
_UNWANTED = ("s3.port.iceberg=0", "s3.port.lance=0", "master.telemetry=false")


def new_bucket():
    import boto3

    name = f"test-{uuid.uuid4().hex[:12]}"
    boto3.session.Session().client("s3").create_bucket(Bucket=name)
    return f"s3://{name}"


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
