"""Writes this release's fixtures, once: `python -m tests.compatibility.record`.

They are a store with a task of each collector type, each task's config, and the rows that `export` gave.
"""

import json
import os
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from gleanwell import __version__
from gleanwell.cli import invoke
from tests import notices
from tests.sites import Site

KINDS = ("search", "list", "detail", "api", "interactive", "file")
VIEWS = ("current", "all", "changes")


def routes(items):
    sources = (notices.search, notices.listing, notices.api, notices.app, notices.sheet)
    return {path: body for source in sources for path, body in source(items).items()}


def gleanwell(*arguments):
    try:
        invoke([str(argument) for argument in arguments])
    except SystemExit as ended:
        if ended.code:
            raise


def exported(kind, view, home):
    gleanwell("export", kind, "--rows", view, "--out", home / "export.json")
    return json.loads((home / "export.json").read_text())


def record(release, home):
    for name in [name for name in os.environ if name.startswith("GLEANWELL_")]:
        del os.environ[name]
    os.environ.update(GLEANWELL_HOME=str(home), LOGNAME="fixture")
    with Site(routes(notices.notices(12))) as site:
        for kind in KINDS:
            (config := release / f"{kind}.json").write_text(notices.config(kind, site.base).model_dump_json())
            gleanwell("import-config", kind, config)
            gleanwell("export-config", kind, "--out", config)
        # A second run with a new, a changed and a removed row, so that there is a history.
        items = notices.notices(1, seed=1, first=13) + notices.notices(12)[:-1]
        items[3]["fee"] = "£99.50"
        site.routes = routes(items)
        for kind in KINDS:
            gleanwell("run", kind)
    gleanwell("schedule", "list", "0 7 * * *", "--timezone", "Europe/London")
    rows = {kind: {view: exported(kind, view, home) for view in VIEWS} for kind in KINDS}
    (home / "rows.json").write_text(json.dumps(rows))
    with closing(sqlite3.connect(home / "gleanwell.db")) as database:
        database.execute("VACUUM")
    with tarfile.open(release / "store.tar.xz", "w:xz") as packed:
        for name in ("gleanwell.db", "archive", "rows.json"):
            packed.add(home / name, name)


if __name__ == "__main__":
    folder = Path(__file__).with_name(__version__)
    if folder.exists():
        sys.exit(f"{folder} exists, and a release's fixtures are never written again.")
    folder.mkdir()
    with TemporaryDirectory() as scratch:
        record(folder, Path(scratch))
