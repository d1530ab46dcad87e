"""An Airflow of our own: its folder, its settings and its database."""

import json
import os
import secrets
import subprocess
import sys
from base64 import urlsafe_b64encode
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from gleanwell.schemas.errors import GleanwellError

USER = "admin"
AIRFLOW = (sys.executable, "-m", "airflow")


@dataclass(frozen=True)
class AirflowHome:
    folder: Path
    gleanwell_home: Path
    port: int = 8080

    @property
    def address(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def password(self) -> str:
        return self._kept("passwords.json", {USER: secrets.token_urlsafe(12)})[USER]

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def environment(self) -> dict[str, str]:
        """Tuning that the user has set is kept. What would make this another Airflow, or open it up, is not."""
        keys = self._kept(
            "keys.json",
            {name: urlsafe_b64encode(os.urandom(32)).decode() for name in ("api", "fernet")}
            | {"jwt": secrets.token_urlsafe(64)},
        )
        tuning = {
            "CORE__PARALLELISM": "4",
            "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{USER}:admin",
            "DAG_PROCESSOR__PARSING_PROCESSES": "1",
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": "20",
            "API__INSTANCE_NAME": "Gleanwell",
        }
        fixed = {
            "CORE__DAGS_FOLDER": str(files("gleanwell.dags") / "folder"),
            "CORE__LOAD_EXAMPLES": "False",
            "CORE__EXECUTOR": "LocalExecutor",
            "CORE__AUTH_MANAGER": "airflow.api_fastapi.auth.managers.simple.simple_auth_manager.SimpleAuthManager",
            "CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "False",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": str(self.folder / "passwords.json"),
            "CORE__EXECUTION_API_SERVER_URL": f"{self.address}/execution/",
            "CORE__FERNET_KEY": keys["fernet"],
            # Several processes share the file, so one has to wait for another's write instead of failing.
            "DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.folder / 'airflow.db'}?timeout=60",
            "API__HOST": "127.0.0.1",
            "API__PORT": str(self.port),
            "API__BASE_URL": self.address,
            "API__WORKERS": "1",
            "API__SECRET_KEY": keys["api"],
            "API_AUTH__JWT_SECRET": keys["jwt"],
        }
        return {
            **{f"AIRFLOW__{name}": value for name, value in tuning.items()},
            **os.environ,
            **{f"AIRFLOW__{name}": value for name, value in fixed.items()},
            "AIRFLOW_HOME": str(self.folder),
            "AIRFLOW_CONFIG": str(self.folder / "airflow.cfg"),
            "GLEANWELL_HOME": str(self.gleanwell_home),
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")]),
            "no_proxy": ",".join(filter(None, [os.environ.get("no_proxy") or os.environ.get("NO_PROXY"), "127.0.0.1"])),
        }

    def run(self, name: str, *command: str) -> int:
        """Runs a command in this Airflow's environment, with its output in a log."""
        environment = self.environment()
        with self.log(name).open("ab") as log:
            return subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log).returncode

    def migrate(self) -> None:
        """Creates or upgrades the database, unless this version of Airflow already has."""
        from importlib.metadata import version

        done = self.folder / f"migrated-{version('apache-airflow-core')}"
        if done.exists() and (self.folder / "airflow.db").exists():
            return
        if self.run("migrate", *AIRFLOW, "db", "migrate"):
            raise GleanwellError("Airflow could not set up its database.", f"See {self.log('migrate')}.")
        done.touch()

    def _kept(self, name: str, fresh: dict[str, str]) -> dict[str, str]:
        """Secrets that are made once, in a file that only their owner can read."""
        path = self.folder / name
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(mode=0o600)
        kept: dict[str, str] = json.loads(path.read_text() or "{}")
        if not kept.keys() >= fresh.keys():
            path.write_text(json.dumps(kept := fresh | kept))
        return kept
