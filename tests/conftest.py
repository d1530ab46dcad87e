import os
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, settings

from tests import servers
from tests.sites import Site

# The same examples on every run, and no deadline, which a busy machine would miss.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_settings(tmp_path, monkeypatch):
    """No test sees the developer's store, model or proxy."""
    for name in list(os.environ):
        if name.startswith(("GLEANWELL_", "OPENAI_")) and name != "GLEANWELL_BROWSER":
            monkeypatch.delenv(name)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.setenv(name, "127.0.0.1,127.0.0.2,localhost")
    monkeypatch.setenv("GLEANWELL_HOME", str(tmp_path / "home"))


@pytest.fixture
def site():
    with Site() as served:
        yield served


@pytest.fixture
def store(own_settings):
    """The SQLite store that the `gleanwell` command of the same test opens too."""
    from gleanwell.store import Store

    with Store() as opened:
        yield opened


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.slow)])
def any_store(request, own_settings, monkeypatch):
    from gleanwell.store import Store

    if request.param == "postgresql":
        monkeypatch.setenv("GLEANWELL_DATABASE", request.getfixturevalue("postgres"))
    with Store() as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres_server():
    with servers.Postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """The URL of a new, empty database."""
    return postgres_server.new_database()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    with servers.seaweedfs(tmp_path_factory.mktemp("s3")) as environment:
        yield environment


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The s3:// address of a new bucket, with the AWS variables set."""
    for name, value in s3_server.items():
        monkeypatch.setenv(name, value)
    return servers.new_bucket()


@pytest.fixture(scope="session")
def chromium():
    servers.need_chromium()


@pytest.fixture
def council(store, site):
    from tests.council import Council

    return Council(store, site)


@pytest.fixture
def shop(site):
    from tests.shop import Shop

    return Shop(site)


@pytest.fixture
def gleanwell(capfd, tmp_path, monkeypatch):
    """Runs a command in this process, in a folder of its own."""
    from tests.terminal import run_here

    monkeypatch.chdir(tmp_path)
    return lambda *arguments, status=0: run_here(capfd, arguments, status)


@pytest.fixture
def age():
    """Moves every run that the store has into the past."""
    from gleanwell.store import Store
    from gleanwell.store.tables import runs

    def move(**span):
        with Store() as opened, opened.database.write() as connection:
            for run in connection.execute(runs.select()).all():
                earlier = {name: getattr(run, name) - timedelta(**span) for name in ("started_at", "observed_at")}
                connection.execute(runs.update().where(runs.c.id == run.id).values(earlier))

    return move
