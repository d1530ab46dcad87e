"""Run as a module, this takes a stored task through the fixed DAG in one process, with no Airflow server."""

import json
import sys
from importlib.resources import files
from pathlib import Path

from gleanwell.schemas.dag_names import COLLECT


def _run_once(task: str) -> dict[str, object]:
    from airflow.dag_processing.dagbag import DagBag

    run = DagBag(str(files("gleanwell.dags") / "folder")).dags[COLLECT].test(run_conf={"task": task})
    return {
        "state": str(run.state),
        "steps": {each.task_id: str(each.state) for each in run.get_task_instances()},
        "model_code": sorted(name for name in ("openai", "gleanwell.agents") if name in sys.modules),
    }


if __name__ == "__main__":
    result, *tasks = sys.argv[1:]
    Path(result).write_text(json.dumps([_run_once(task) for task in tasks]))
