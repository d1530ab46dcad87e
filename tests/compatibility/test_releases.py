"""What any release wrote, this one opens."""

import json
import shutil
from pathlib import Path

import pytest

from gleanwell import __version__
from tests.compatibility.record import KINDS, VIEWS
from tests.shop import own_values

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/store.tar.xz"))


def test_this_release_has_its_fixtures():
    assert __version__ in [release.name for release in RELEASES], "run `python -m tests.compatibility.record`"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_an_old_store_gives_its_rows_and_its_config_still_reads_its_archive(release, kind, gleanwell, tmp_path):
    shutil.unpack_archive(release / "store.tar.xz", tmp_path / "home")
    then = json.loads((tmp_path / "home" / "rows.json").read_text())[kind]

    assert kind in gleanwell("validate", release / f"{kind}.json", "--json").json["chain"]
    now = {view: gleanwell("export", kind, "--rows", view).rows for view in VIEWS}
    assert all(row.pop("_previous") for row in now["changes"] if row["_change"] == "changed")
    assert now == then
    assert gleanwell("report", kind, "--json").json
    last = gleanwell("show", kind, "--json").json["task"]["published_run_id"]
    again = gleanwell("run", kind, "--from-archive", last, "--out", "-").rows
    assert sorted(map(str, own_values(again))) == sorted(map(str, own_values(then["current"])))
    assert gleanwell("export", kind, "--rows", "changes").rows == [], "the rows' keys or digests have changed"
