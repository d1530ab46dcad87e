"""Writes a lived-in home, once for each release: `python -m tests.compatibility.record_home NAME`.

It has two config versions, a history, a schedule, a SQL sink with its table, and a webhook that rows wait for.
"""

import json
import os
import sys
import tarfile
import time
from contextlib import redirect_stdout, suppress
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.compatibility.record import VIEWS, gleanwell
from tests.shop import Shop, item
from tests.sites import Reply, Site

HOMES = Path(__file__).with_name("homes")


def live_in(home):
    """Gives a moment between the second run and the third."""
    with Site() as site, Site({"*": Reply(status=503)}) as receiver:
        shop = Shop(site)
        for rate in (4000, 5000):
            (home / "config.json").write_text(shop.config(access={"rate": rate}).model_dump_json())
            gleanwell("import-config", "shop", home / "config.json")
            shop.items[3]["price"] += 1
        gleanwell("sink", "add", "shop", f"sqlite:///{home}/out.db#lamps")
        gleanwell("schedule", "shop", "0 7 * * *", "--timezone", "Europe/London")
        time.sleep(1)
        moment = datetime.now(UTC).isoformat(timespec="seconds")
        shop.items[13] = item(13)
        del shop.items[1]
        time.sleep(1)
        gleanwell("run", "shop")
        with suppress(SystemExit):
            gleanwell("sink", "add", "shop", f"{receiver.base}/hooks/t0ken")
    return moment


def answers(home, moment):
    commands = [
        f"export shop --rows {view} --format json{when}" for view in VIEWS for when in ("", f" --as-of {moment}")
    ]
    commands += ["export shop --since 2000-01-01 --format json", "history shop --json", "sink list shop --json"]
    for command in commands:
        with (home / "said").open("w") as file, redirect_stdout(file):
            gleanwell(*command.split())
        yield command, json.loads((home / "said").read_text())


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, tarfile.open(HOMES / f"{sys.argv[1]}.tar.xz", "x:xz") as packed:
        os.environ.update(GLEANWELL_HOME=scratch, LOGNAME="fixture")
        folder = Path(scratch)
        (folder / "answers.json").write_text(json.dumps(dict(answers(folder, live_in(folder)))))
        for name in ("gleanwell.db", "out.db", "archive", "answers.json"):
            packed.add(folder / name, name)
