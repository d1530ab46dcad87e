import os
import pty
import re
import subprocess
import sys

import pytest

from gleanwell.cli.demo_site import SEEDS
from tests.servers import free_ports
from tests.shop import own_values
from tests.sites import Site
from tests.terminal import COMMAND, ended, started


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    environment = {k: v for k, v in os.environ.items() if k != "NO_COLOR"} | {"TERM": "xterm-256color"} | environment
    with subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
            while True:
                shown += screen.read(4096)
    return shown.decode()


def test_help_imports_nothing_heavy():
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); from gleanwell.cli import main; main()"
    words = subprocess.run([sys.executable, "-c", script, "--help"], capture_output=True, text=True).stdout.split()
    assert "collect" in words
    assert not {"pydantic", "sqlalchemy", "lxml", "aiohttp", "airflow", "openai", "rich", "yaml"} & set(words)


def test_output_is_utf_8_in_any_locale(shop, store, monkeypatch):
    shop.task(store, "台灯")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert '"台灯"' in subprocess.check_output([*COMMAND, "list", "--json"]).decode()


def test_no_color_is_obeyed(shop, store):
    shop.task(store)
    colour = re.compile(r"\x1b\[(\d+;)*[349]\d")
    assert colour.search(on_a_terminal("run", "shop"))
    plain = on_a_terminal("run", "shop", NO_COLOR="1")
    assert "Published run 2" in plain and not colour.search(plain)


def test_text_from_a_site_cannot_steer_the_terminal(site, shop, store, gleanwell):
    shop.task(store, first={"urls": [f"{site.base}/gone\x1b[2J"]})
    said = [gleanwell("run", "shop", status=3).err, gleanwell("failures", "shop").out, gleanwell("list").out]
    assert all("[2J" in text and "\x1b" not in text for text in said)


@pytest.mark.parametrize(("typed", "offered"), [("gleanwell ro", ["rollback"]), ("gleanwell run s", ["shop"])])
def test_the_shell_completes_commands_and_task_names(shop, store, typed, offered):
    shop.task(store)
    asked = {"_GLEANWELL_COMPLETE": "complete_bash", "COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert subprocess.run(COMMAND, env=os.environ | asked, capture_output=True, text=True).stdout.split() == offered


@pytest.mark.slow
def test_the_demo_collects_its_site_and_runs_in_airflow_whatever_is_set(tmp_path, monkeypatch):
    with Site() as model:
        for name, value in {"GLEANWELL_MODEL": "m", "OPENAI_BASE_URL": model.base, "OPENAI_API_KEY": "k"}.items():
            monkeypatch.setenv(name, value)
        with started("demo", "--out", "-") as process:
            said = ended(process)
    expected = [dict(zip(("name", "price", "grower", "harvest_date"), (*s[:3], str(s[3])), strict=True)) for s in SEEDS]
    assert own_values(said.rows) == expected
    assert "Airflow published 28 rows. Model code that it imported: none." in said.err
    assert model.asked == [] and not (tmp_path / "home").exists()


@pytest.mark.slow
def test_the_doctor_passes_a_sound_installation(gleanwell, chromium, site, monkeypatch):
    site.routes["/models"] = {"data": [{"id": "small"}, {"id": "large"}]}
    monkeypatch.setenv("GLEANWELL_MODEL", "large")
    monkeypatch.setenv("OPENAI_BASE_URL", site.base)
    found = {check["part"]: check["detail"] for check in gleanwell("doctor", "--json").json}
    assert found["browser"].startswith("Chromium") and found["airflow"].startswith("Airflow 3.")
    assert found["model"] == f"large at {site.base}" and "journal (sinks)" in found["plugins"]


@pytest.mark.slow
def test_the_doctor_names_each_part_that_fails(gleanwell, site, monkeypatch, tmp_path):
    database = f"postgresql://me:hunter2@127.0.0.1:{free_ports(1)[0]}/db"
    for name, value in {"MODEL": "m", "BROWSER": str(tmp_path / "absent"), "DATABASE": database}.items():
        monkeypatch.setenv(f"GLEANWELL_{name}", value)
    monkeypatch.setenv("OPENAI_BASE_URL", site.base)
    table = gleanwell("doctor", status=1).out
    assert re.findall(r"(\w+) +FAILED", table) == ["store", "browser", "model"] and "hunter2" not in table
