"""Runs stored tasks through the fixed DAG, in a throw-away Airflow with no server."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from gleanwell.cli.airflow_home import AirflowHome
from gleanwell.schemas.errors import GleanwellError

STEPS = ("validate", "sample", "gate_sample", "collect", "gate", "publish", "deliver")
_LOG_LINES = 15


class DagRun(NamedTuple):
    state: str
    """Of the DAG run: `success` or `failed`."""
    steps: dict[str, str]
    """The state of each step, in order."""
    model_code: list[str]
    """Those of `openai` and `gleanwell.agents` that had been imported by the end."""


def run_through_dag(home: Path, *tasks: str) -> list[DagRun]:
    """`home` is the Gleanwell home that holds the tasks."""
    with TemporaryDirectory(prefix="gleanwell-airflow-") as folder:
        airflow, result = AirflowHome(Path(folder), home), Path(folder) / "result.json"
        airflow.migrate()
        if airflow.run("dag", sys.executable, "-m", "gleanwell.dags.run_once", str(result), *tasks):
            ending = "\n".join(airflow.log("dag").read_text(errors="replace").splitlines()[-_LOG_LINES:])
            raise GleanwellError(
                f"Airflow could not run the DAG:\n{ending}", "`gleanwell doctor` checks the installation."
            )
        runs = json.loads(result.read_text())
    return [DagRun(run["state"], {step: run["steps"][step] for step in STEPS}, run["model_code"]) for run in runs]
