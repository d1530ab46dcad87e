import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gleanwell.dags
from gleanwell.schemas import dag_names

pytestmark = pytest.mark.slow

DAG_FILE = Path(__file__).parents[2] / "dags" / "gleanwell_dags.py"
FIXED = {dag_names.COLLECT, dag_names.AUTHOR, dag_names.REPAIR, dag_names.WATCH}
PARSE = """
import json, runpy, sys
import airflow.sdk

def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "sqlite3.connect"):
        raise SystemExit(f"parsing did {event}")

sys.addaudithook(forbid)
dags = {name: dag for name, dag in runpy.run_path(sys.argv[1]).items() if isinstance(dag, airflow.sdk.DAG)}
assert not {"gleanwell.store", "gleanwell.agents", "openai"} & set(sys.modules)
print(json.dumps({name: [dag.dag_display_name, sorted(dag.task_ids)] for name, dag in dags.items()}))
"""


def parse(tmp_path, manifest, **environment):
    path = tmp_path / "manifest.json"
    path.write_text(manifest)
    environment |= {"AIRFLOW_HOME": str(tmp_path / "airflow"), "GLEANWELL_MANIFEST": str(path)}
    done = subprocess.run(
        [sys.executable, "-c", PARSE, DAG_FILE], env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def entry(name, **changes):
    return {"name": name, "description": "{{ 1 / 0 }}", "cron": "0 7 * * *", "timezone": "Europe/Paris"} | changes


def test_bad_entries_hide_no_other_task_and_parsing_opens_nothing(tmp_path):
    bad = [
        entry("a b"),
        entry("cron", cron="61 * * * *"),
        entry("zone", timezone="Mars/Base"),
        entry("t", since="x"),
        {},
        7,
    ]
    names = [f"task-{number}" for number in range(499)] + ["公告"]
    dags = parse(tmp_path, json.dumps(bad + [entry(name) for name in names]))
    assert dags.keys() == FIXED | set(map(dag_names.scheduled, names))
    assert dags["gleanwell.公告"] == ["公告", dags[dag_names.COLLECT][1]]


def test_a_damaged_manifest_leaves_the_fixed_dags(tmp_path):
    assert parse(tmp_path, "[{").keys() == FIXED


def test_a_worker_runs_a_task_that_its_manifest_lacks(tmp_path):
    assert list(parse(tmp_path, "[]", _AIRFLOW_PARSING_CONTEXT_DAG_ID="gleanwell.posts")) == ["gleanwell.posts"]


def test_the_dag_file_to_copy_is_the_one_that_serve_uses():
    assert DAG_FILE.read_text() == (Path(gleanwell.dags.__file__).parent / "folder" / DAG_FILE.name).read_text()


def test_the_documented_dag_file_passes_airflows_safe_mode(tmp_path):
    snippet = re.search(r"```python\n(.*?)```", (DAG_FILE.parents[1] / "docs" / "deployment.md").read_text(), re.DOTALL)
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags" / "ours.py").write_text(snippet[1])
    load = "from airflow.dag_processing.dagbag import DagBag; print(*DagBag('dags', safe_mode=True).dags)"
    environment = os.environ | {"AIRFLOW_HOME": str(tmp_path / "airflow"), "AIRFLOW__CORE__LOAD_EXAMPLES": "False"}
    done = subprocess.run([sys.executable, "-c", load], env=environment, cwd=tmp_path, capture_output=True, text=True)
    assert set(done.stdout.splitlines()[-1].split()) == FIXED, done.stderr
