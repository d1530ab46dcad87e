"""A home that a release was used in opens whole, after all migrations."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic import command

from gleanwell.store.schema import alembic_config, stamp
from tests.compatibility.record_home import HOMES
from tests.shop import own_values


def as_that_release_had_it_in_postgresql(file, url):
    old = sa.MetaData()
    source = sa.create_engine(f"sqlite:///{file}", poolclass=sa.NullPool)
    target = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool)
    with source.connect() as reading, target.begin() as writing:
        command.upgrade(alembic_config(writing), reading.scalar(stamp.select()))
        old.reflect(reading, only=lambda name, _: name != stamp.name)
        for table in old.tables.values():
            for row in reading.execute(table.select()).mappings():
                writing.execute(table.insert().values({name: each for name, each in row.items() if each is not None}))
            writing.exec_driver_sql(f"ALTER SEQUENCE IF EXISTS {table.name}_id_seq RESTART 1000")
    file.unlink()


@pytest.mark.parametrize("database", ["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
@pytest.mark.parametrize("packed", sorted(HOMES.iterdir()), ids=lambda path: path.name)
def test_an_old_home_opens_whole(packed, database, gleanwell, tmp_path, request, monkeypatch):
    shutil.unpack_archive(packed, home := tmp_path / "home")
    home.chmod(0o755)
    if database == "postgresql":
        monkeypatch.setenv("GLEANWELL_DATABASE", url := request.getfixturevalue("postgres"))
        as_that_release_had_it_in_postgresql(home / "gleanwell.db", url)
    answers = json.loads((home / "answers.json").read_text())

    for words, then in answers.items():
        now = gleanwell(*words.split()).json
        assert all(row.pop("_previous") for row in now if row.get("_change") == "changed")
        assert now == then, words
    assert home.stat().st_mode & 0o077 == 0
    assert gleanwell("schedule", "shop", "--json").json["schedule"]["timezone"] == "Europe/London"
    assert '-    "rate": 4000' in gleanwell("diff", "shop").out
    assert gleanwell("status", "--json", status=3).json[0]["waiting"] == 1
    gleanwell("dump", "tasks", "--pages")
    gleanwell("apply", "tasks", "--check")
    gleanwell("test", "tasks")

    # The sinks' own places were those of the recording.
    for _ in range(2):
        gleanwell("sink", "remove", "shop", 1)
    gleanwell("sink", "add", "shop", f"sqlite:///{shutil.move(home / 'out.db', tmp_path)}#lamps")
    last = gleanwell("show", "shop", "--json").json["task"]["published_run_id"]
    again, current = (
        gleanwell("run", "shop", "--from-archive", last, "--out", "-").rows,
        gleanwell("export", "shop").rows,
    )
    assert sorted(map(str, own_values(again))) == sorted(map(str, own_values(current)))
    assert gleanwell("export", "shop", "--rows", "changes").rows == []
    with closing(sqlite3.connect("out.db")) as table:
        assert {*table.execute("SELECT _task, title FROM lamps")} == {("shop", row["title"]) for row in current}
