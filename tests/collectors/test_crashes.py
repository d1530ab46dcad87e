import json
import random
import resource
import signal
import sqlite3
import time
from collections import Counter

import psutil
import pytest
from sqlalchemy import func, select

from gleanwell.collectors.chain import Chain
from gleanwell.collectors.results import Results
from gleanwell.schemas.frontier import Result
from gleanwell.store import Store, tables
from gleanwell.store.crawl.frontier import Frontier
from gleanwell.store.crawl.leases import Lease, LeaseLost
from gleanwell.workflow.runs import running
from tests.servers import Postgres, wait_until
from tests.shop import collected, own_values
from tests.terminal import ended, started

KILLS = 20


def hold_back(site, shop, after):
    """The site stalls past so many requests, until the list that this gives is emptied."""
    closed = [True]

    def answer(asked):
        wait_until(lambda: len(site.asked) <= after or not closed, "the test to go on")
        return shop.answer(asked)

    site.routes["*"] = answer
    return closed


def done_pages(store):
    with store.database.read() as connection:
        return set(connection.scalars(select(tables.pages.c.url).where(tables.pages.c.state == "done")))


@pytest.mark.slow
def test_twenty_kills_lose_and_double_nothing_and_no_stored_page_is_fetched_again(site, shop, any_store, tmp_path):
    shop.stock(1500, per_page=25)
    shop.task(any_store, access={"rate": 400})
    chance, out = random.Random(6), tmp_path / "rows.jsonl"
    for _ in range(KILLS):
        stored, before = done_pages(any_store), len(site.hits())
        with started("run", "shop", "--out", out) as process:
            goal = before + chance.randint(1, 90)
            wait_until(lambda goal=goal: len(site.hits()) >= goal, "more requests")
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
            assert process.wait() == -signal.SIGKILL
        assert not stored & {site.base + target for target in site.hits()[before:]}
        assert not out.exists()
    with started("run", "shop") as process:
        assert "Going on with run 1" in process.stderr.readline()
        wait_until(lambda: staged_rows(any_store), "the staging of the rows, for one more kill")
    with started("run", "shop", "--out", out) as process:
        ended(process)

    assert own_values(map(json.loads, out.read_text().splitlines())) == shop.rows
    assert any_store.history.count(any_store.tasks.named("shop").id) == 1500


def staged_rows(store):
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).select_from(tables.staged))


def test_ctrl_c_stops_cleanly_and_a_second_run_is_turned_away_meanwhile(site, shop, store, gleanwell):
    shop.stock(40)
    shop.task(store)
    closed = hold_back(site, shop, 20)
    with started("run", "shop") as process:
        wait_until(lambda: len(site.asked) > 20, "the site to stall")
        assert f"already running as run 1, in process {process.pid}" in gleanwell("run", "shop", status=1).err
        process.send_signal(signal.SIGINT)
        assert "the same command goes on" in ended(process, 130).err
    closed.clear()
    assert own_values(gleanwell("run", "shop", "--out", "-").rows) == shop.rows
    assert site.hits().count("/list") == 1


def test_a_run_goes_on_only_with_the_same_version_and_while_it_is_recent(shop, store, monkeypatch):
    first = shop.task(store)
    assert running.start(store, first.id) == running.start(store, first.id) == 1
    second = shop.task(store, rows=3)
    assert (running.start(store, second.id), store.runs.get(1).state) == (2, "abandoned")
    monkeypatch.setenv("GLEANWELL_RESUME_HOURS", "0")
    with Store() as impatient:
        assert running.start(impatient, second.id) == 3


def test_a_remote_worker_is_replaced_when_its_lease_ends_and_can_then_commit_nothing(shop, any_store, monkeypatch):
    version = shop.task(any_store)
    run = any_store.runs.get(running.start(any_store, version.id))
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr("socket.gethostname", lambda: "another-machine")
        silent = Frontier(Lease(any_store.database, run.id, 1.5), any_store.archive, run, None, [0])
    silent.seed(Results(Chain(version.config, run), run, None).first_leads())
    began = time.monotonic()
    (claim,) = silent.exchange([], {}, 1, 0).claims

    assert running.collect(any_store, run.id).rows == 12
    assert time.monotonic() - began >= 1.4
    with pytest.raises(LeaseLost):
        silent.exchange([Result(claim.id, claim.lead, "missing")], {}, 1, 0)
    assert list(any_store.pages.of_run(run.id, failed=True)) == []


def test_workers_share_a_run_and_take_over_from_one_that_is_killed(site, shop, any_store):
    shop.stock(150, per_page=150)
    shop.task(any_store, access={"concurrency": 2})
    closed = hold_back(site, shop, 2)
    with started("run", "shop", "--workers", 3, "--out", "-") as process:
        wait_until(lambda: len(site.hits("/item")) == 3 * 2, "each worker to fill its connections")
        psutil.Process(process.pid).children()[0].kill()
        closed.clear()
        assert own_values(ended(process).rows) == shop.rows
    assert sum(count > 1 for count in Counter(site.hits()).values()) == 2


@pytest.mark.parametrize("full", ["archive", "database"])
def test_a_full_disk_is_named_and_the_run_goes_on_once_there_is_room(site, shop, store, gleanwell, full):
    shop.stock(400, per_page=100)
    if full == "archive":
        site.routes["*"] = lambda asked: f"{shop.answer(asked)}<!-- {random.randbytes(20_000).hex()} -->"
    shop.task(store)
    store.close()
    with started("run", "shop", caps={resource.RLIMIT_FSIZE: 2**21 if full == "archive" else 2**19}) as process:
        said = ended(process, 1).err
    assert f"The {full}" in said and "Free some space" in said
    assert own_values(gleanwell("run", "shop", "--out", "-").rows) == shop.rows


def test_a_locked_database_is_named(shop, store, gleanwell, monkeypatch):
    shop.task(store)
    monkeypatch.setenv("GLEANWELL_LOCK_SECONDS", "0.1")
    other = sqlite3.connect(store.database.path)
    other.execute("BEGIN IMMEDIATE")
    assert "locked by another program" in gleanwell("run", "shop", status=1).err
    other.close()
    monkeypatch.delenv("GLEANWELL_LOCK_SECONDS")
    assert len(gleanwell("run", "shop", "--out", "-").rows) == 12


def test_a_file_that_is_no_database_is_named_and_left_as_it_is(gleanwell, tmp_path):
    (tmp_path / "gleanwell.db").write_text("notes " * 500)
    assert "gleanwell.db cannot be used" in gleanwell("--home", tmp_path, "list", status=1).err
    assert (tmp_path / "gleanwell.db").read_text() == "notes " * 500


@pytest.mark.slow
def test_a_database_server_that_goes_down_is_named_and_the_run_goes_on_after_it(site, shop, monkeypatch):
    shop.stock(40)
    with Postgres() as server:
        monkeypatch.setenv("GLEANWELL_DATABASE", server.new_database())
        with Store() as store:
            version = shop.task(store)
        closed = hold_back(site, shop, 20)
        with started("run", "shop") as process:
            wait_until(lambda: len(site.asked) > 20, "the site to stall")
            server.stop()
            try:
                assert "Check the server, and run the command again" in ended(process, 1).err
            finally:
                closed.clear()
                server.start()
        with Store() as store:
            run = collected(store, version)
            assert (run.id, own_values(store.rows.values(run.id))) == (1, shop.rows)
