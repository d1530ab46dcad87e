"""How long the DAG file takes to load with many scheduled tasks: `python benchmarks/dag_parsing.py [TASKS]`."""

import json
import os
import sys
import tempfile
import time
from pathlib import Path

count = int(sys.argv[1]) if len(sys.argv) > 1 else 500
with tempfile.TemporaryDirectory() as home:
    os.environ.update(AIRFLOW_HOME=home, GLEANWELL_HOME=home)
    entry = {"description": "", "cron": "0 7 * * *", "timezone": "Europe/London", "since": "2026-01-01T00:00:00Z"}
    (Path(home) / "manifest.json").write_text(json.dumps([entry | {"name": f"task-{n}"} for n in range(count)]))

    # Airflow's DAG processor has imported these before it reads a file.
    import airflow.dag_processing.dagbag
    import airflow.sdk  # noqa: F401

    started, cpu = time.perf_counter(), time.process_time()
    import gleanwell.dags

    dags = gleanwell.dags.load()
    print(f"{len(dags)} DAGs in {time.perf_counter() - started:.2f} s, {time.process_time() - cpu:.2f} s of CPU")
