import io
import subprocess
import sys
from types import SimpleNamespace

import pytest
import zstandard

from tests import admin_site
from tests.goods import GOODS, Task, listing, paged
from tests.shop import css
from tests.sites import Reply, Site, redirect

FORM = """<title>Sign in</title><form method=post action="{action}"><input type=hidden name=token value=t1>
<input name=who><input type=password name=word><button name=go value=1>Sign in</button></form>"""


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("SHOP_USER", admin_site.NAME)
    monkeypatch.setenv("SHOP_PASSWORD", admin_site.PASSWORD)


def login(url, **more):
    return {"login": {"url": url, "username": "SHOP_USER", "password": "SHOP_PASSWORD", **more}}


class Members:
    """A list behind a login, whose sessions last for a number of pages."""

    def __init__(self, site, lasts=100, turned_away=None, after_failure=None):
        self.site, self.lasts, self.sessions = site, lasts, {}
        self.form = FORM.format(action="/login")
        self.turned_away, self.after_failure = turned_away or redirect("/login?next=/"), after_failure or self.form
        site.routes = {"/login": self.log_in, "/": self.page}

    @property
    def attempts(self):
        return sum(asked.method == "POST" for asked in self.site.asked)

    def log_in(self, asked):
        if asked.method == "GET":
            return self.form
        if asked.params != {"token": "t1", "who": admin_site.NAME, "word": admin_site.PASSWORD, "go": "1"}:
            return self.after_failure
        self.sessions[name := f"session-0451-{self.attempts}"] = self.lasts
        return Reply("<p>Welcome</p>", headers={"Set-Cookie": f"member={name}; HttpOnly"})

    def page(self, asked):
        name = (asked.headers["Cookie"] or "").removeprefix("member=")
        if not self.sessions.get(name):
            return self.turned_away
        self.sessions[name] -= 1
        return paged(GOODS, asked) + f"<!-- {name} -->"


def stored(store):
    for path in filter(lambda path: path.is_file(), store.settings.home.glob("archive/**/*")):
        yield zstandard.ZstdDecompressor().stream_reader(io.BytesIO(path.read_bytes()), read_across_frames=True).read()


@pytest.mark.parametrize(
    "turned_away", [None, Reply(status=401), FORM.format(action="/login")], ids=["redirect", "401", "form"]
)
def test_a_session_is_renewed_when_it_lapses_and_stays_out_of_the_archive(site, store, turned_away):
    members = Members(site, lasts=3, turned_away=turned_away)
    assert Task(store, site, listing(site), access=login(f"{site.base}/login")).rows() == GOODS
    assert members.attempts == 2
    archive = b"".join(stored(store))
    assert b"<!-- REDACTED -->" in archive and b"0451" not in archive and b"horse" not in archive


@pytest.mark.parametrize("answer", [None, Reply(status=403), "<p>Go back.</p>"], ids=["form", "403", "no sign"])
def test_a_wrong_password_is_tried_once_and_reported_as_that(site, store, monkeypatch, answer):
    monkeypatch.setenv("SHOP_PASSWORD", "not the password")
    members = Members(site, after_failure=answer)
    stage = listing(site, urls=[f"{site.base}/?page={n}" for n in range(1, 5)])
    report = Task(store, site, stage, access=login(f"{site.base}/login")).run()
    assert "did not accept the name in SHOP_USER with the password in SHOP_PASSWORD" in report.verdict
    assert members.attempts == 1


def test_a_password_is_not_sent_to_another_host(site, store):
    with Site({"*": "thanks"}, "127.0.0.2") as other:
        Members(site).form = FORM.format(action=other.base)
        access = login(f"{site.base}/login") | {"hosts": [site.host, other.host]}
        assert "would send the password" in Task(store, site, listing(site), access=access).run().verdict
        assert other.asked == []


@pytest.mark.slow
def test_the_workers_of_a_run_share_one_session(site, store):
    members = Members(site, lasts=1000)
    stage = listing(site, urls=[f"{site.base}/?page=4&copy={n}" for n in range(120)])
    task = Task(store, site, stage, access=login(f"{site.base}/login") | {"rate": 8, "concurrency": 1})
    assert task.run(workers=2).passed
    assert members.attempts == 1
    assert len({path.name.partition("-")[0] for path in store.settings.home.glob("archive/*/*")}) > 1


@pytest.fixture(scope="module")
def admin(tmp_path_factory):
    command = [sys.executable, "-m", admin_site.__name__, str(tmp_path_factory.mktemp("admin") / "db")]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        host = f"127.0.0.1:{int(server.stdout.readline())}"
        yield SimpleNamespace(host=host, base=f"http://{host}")
        server.kill()


@pytest.mark.slow
@pytest.mark.parametrize("browser", [False, True], ids=["http", "browser"])
def test_djangos_admin_lets_in_the_right_password_only(admin, store, monkeypatch, request, browser):
    if browser:
        request.getfixturevalue("chromium")
    records = {"op": "css", "selector": "#result_list tbody tr"}
    stage = listing(
        admin, "/admin/auth/user/", records=records, fields={"name": css("th")}, paginator={"op": "numbered_links"}
    )
    access = login(f"{admin.base}/admin/login/", browser=browser)
    task = Task(store, admin, stage, columns={"name": "text"}, access=access)
    assert len(task.rows()) == admin_site.USERS
    monkeypatch.setenv("SHOP_PASSWORD", "not the password")
    assert "did not accept" in task.run().verdict
    assert store.runs.counters(task.report.run)["logins"] == 1
