"""One `gleanwell serve` for all of these, since it takes a while to start. The last test stops it."""

import csv
import json
import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import psutil
import pytest
from playwright.sync_api import expect

from gleanwell.settings import Settings
from gleanwell.store import Store
from tests import notices
from tests.council import Council
from tests.servers import wait_until

pytestmark = pytest.mark.slow

ITEMS = notices.notices()
PATIENCE = 120_000
LIST_ROUTES = """
import json
from gleanwell.ui.app import create_app
paths = create_app().openapi()["paths"]
print(json.dumps([[method.upper(), path] for path, methods in paths.items() for method in methods]))
"""


@pytest.fixture
def page(browser):
    browser.goto("/plugin/gleanwell")
    return browser


def sees(page, text):
    expect(page.frame_locator("iframe").get_by_text(text).first).to_be_visible(timeout=PATIENCE)


def dag_runs(api, dag_id):
    reply = api.get(f"/api/v2/dags/{dag_id}/dagRuns?order_by=id")
    return reply.json()["dag_runs"] if reply.is_success else []


def finished_run(api, dag_id, number):
    def finished():
        runs = dag_runs(api, dag_id)[number:]
        return runs and runs[0]["state"] in ("success", "failed") and runs[0]

    return wait_until(lambda: finished() or time.sleep(1), f"run {number} of {dag_id}", 240)


def test_an_analyst_describes_approves_schedules_downloads_and_repairs(served, page, site):
    frame, api, settings = page.frame_locator("iframe"), served.client(), served.home / "settings.toml"

    def press(name):
        frame.get_by_role("button", name=name, exact=True).click()

    def downloaded():
        with page.expect_download() as download:
            frame.get_by_role("link", name="CSV").click()
        with open(download.value.path(), encoding="utf-8-sig") as file:
            return [(row["title"], row["author"]) for row in csv.DictReader(file)]

    site.routes = notices.listing(ITEMS)
    sees(page, "There are no tasks yet")
    frame.locator("[name=description]").fill(
        f"Collect the title, author, ward and fee of every notice at {site.base}/list"
    )
    frame.locator("[name=name]").fill("notices")
    press("Draft it")
    sees(page, "Waiting for Airflow")
    sees(page, "Draft of notices")
    sees(page, ITEMS[0]["title"])
    press("Approve")
    sees(page, "Healthy")
    sees(page, ITEMS[-1]["title"])

    # From here on a model is set, so that a collection run would find one if it looked.
    settings.write_text('model = "counted"')
    soon = datetime.now(UTC) + timedelta(seconds=70)
    frame.get_by_role("link", name="Settings").click()
    frame.locator("[name=rhythm]").select_option(label="Every day")
    frame.locator("[name=time]").fill(f"{soon:%H:%M}")
    frame.locator("#schedule [name=zone]").fill("UTC")
    press("Save schedule")
    first = finished_run(api, "gleanwell.notices", 0)
    assert (first["run_type"], first["state"], first["dag_display_name"]) == ("scheduled", "success", "notices")
    events = api.get("/api/v2/assets/events?order_by=timestamp").json()["asset_events"]
    assert [event["extra"]["new"] for event in events] == [25, 0]
    frame.get_by_role("link", name="Gleanwell", exact=True).click()
    sees(page, "Healthy")
    frame.get_by_role("link", name="notices").click()
    assert downloaded() == [(item["title"], item["author"]) for item in ITEMS]

    site.routes = notices.listing(ITEMS, lambda item: notices.card(item).replace('"author"', '"byline"'))
    press("Run now")
    failed = finished_run(api, "gleanwell.notices", 1)
    gate = f"/api/v2/dags/gleanwell.notices/dagRuns/{failed['dag_run_id']}/taskInstances/gate_sample"
    assert (failed["state"], api.get(gate).json()["try_number"]) == ("failed", 1)
    (report,) = api.get(f"{gate}/links").json()["extra_links"].values()
    assert "although the page has a value" in api.get(report).text
    sees(page, "the last good rows are untouched")
    assert served.model.asked == []

    settings.unlink()
    press("Repair")
    sees(page, "Approving publishes these rows")
    press("Approve")
    sees(page, "Healthy")
    settings.write_text('model = "counted"')
    press("Run now")
    assert finished_run(api, "gleanwell.notices", 2)["state"] == "success"
    sees(page, "Healthy")
    assert downloaded() == [(item["title"], item["author"]) for item in ITEMS]
    settings.unlink()

    assert served.model.asked == []
    assert [finished_run(api, dag, 0)["state"] for dag in ("gleanwell_author", "gleanwell_repair")] == ["success"] * 2
    alerts = [json.loads(asked.body) for asked in served.alerts.asked]
    assert [(alert["alert"], alert["state"]) for alert in alerts] == [("gate", "firing"), ("gate", "resolved")]


def test_a_refusal_is_explained_and_a_users_text_stays_text(served, page, site):
    frame, hostile = page.frame_locator("iframe"), "<img src=x> {{ 7 * 7 }}"
    frame.locator("[name=description]").fill(f"Collect the title of {hostile} at {site.base}/gone")
    frame.get_by_role("button", name="Draft it").click()
    sees(page, "answers 404")
    sees(page, hostile)
    assert frame.locator("img").count() == 0


def test_a_failed_gate_drafts_a_repair_that_can_be_approved_in_airflow(served, site):
    api = served.client()
    with Store(Settings(home=served.home)) as store:
        council = Council(store, site, "opted-in").describe("api")
        assert council.run(notices.api(ITEMS)).passed
        store.tasks.set_options(council.task.id, council.task.options.model_copy(update={"auto_repair": True}))
        site.routes = notices.api([{("writer" if k == "author" else k): v for k, v in item.items()} for item in ITEMS])
        api.post("/api/v2/dags/gleanwell_collect/dagRuns", json={"logical_date": None, "conf": {"task": "opted-in"}})
        (job,) = wait_until(lambda: store.jobs.recent("opted-in") or time.sleep(1), "the repair")
        approval = f"/api/v2/dags/gleanwell_repair/dagRuns/job-{job.id}/taskInstances/approval"

        def state():
            return api.get(approval).json().get("state")

        # The first answer is so quick that Airflow may drop it. Then the question has to come again.
        for seconds in (0, 5, 15):
            if wait_until(lambda: {"awaiting_input", "success"} & {state()}, "the question") == {"success"}:
                break
            time.sleep(seconds)
            api.patch(f"{approval}/-1/hitlDetails", json={"chosen_options": ["Approve"]}).raise_for_status()
        wait_until(lambda: store.jobs.get(job.id).state == "done" or time.sleep(1), "the activation")
        version = store.versions.active(council.task)
    assert (version.number, version.author, version.decided_by) == (2, "automatic repair", "admin")


def test_the_authoring_dag_takes_a_description_from_its_own_form_and_approval_can_be_switched_off(served, site):
    site.routes = notices.api(ITEMS)
    conf = {"description": f"Collect the title and ward from {site.base}/api", "task": "direct", "approval": False}
    api, run = served.client(), {"dag_run_id": "direct", "logical_date": None, "conf": conf}
    api.post("/api/v2/dags/gleanwell_author/dagRuns", json=run).raise_for_status()
    with Store(Settings(home=served.home)) as store:
        task = wait_until(
            lambda: next((t for t in store.tasks.all() if t.name == "direct" and t.active_version_id), time.sleep(1)),
            "the activation",
        )
        assert store.versions.active(task).author == "admin"


def test_every_route_needs_a_login_and_every_change_the_right_to_edit_and_our_own_form(served):
    environment = os.environ | {"AIRFLOW_HOME": str(served.home / "listing")}
    listed = subprocess.run(
        [sys.executable, "-c", LIST_ROUTES], env=environment, capture_output=True, text=True, check=True
    )
    routes = [
        (method, "/gleanwell" + re.sub(r"\{\w+\}", "x999", path))
        for method, path in json.loads(listed.stdout.splitlines()[-1])
    ]
    stranger, viewer, admin = served.client(None), served.client("viewer"), served.client()
    viewers, admins = (
        re.search(r'form_token" value="(\w+)', each.get("/gleanwell/").text)[1] for each in (viewer, admin)
    )
    assert len(routes) > 15
    for method, path in routes:
        assert stranger.request(method, path).status_code == 401, path
        if method == "GET":
            assert viewer.get(path).status_code in (200, 400), path
            continue
        assert viewer.post(path, data={"form_token": viewers}).status_code == 403, path
        assert admin.post(path).status_code == 403, path
        assert admin.post(path, data={"form_token": viewers}).status_code == 403, path
        assert (
            admin.post(path, data={"form_token": admins}, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
        ), path
        assert admin.post(path, data={"form_token": admins}).status_code == 400, path
    assert {stranger.get(f"/gleanwell/{path}").status_code for path in ("docs", "redoc", "openapi.json")} == {404}


def test_the_right_to_read_one_dag_shows_only_that_task(served, site):
    with Store(Settings(home=served.home)) as store:
        own, other = (Council(store, site, name).describe("api") for name in ("shared", "private"))
        runs = [council.run(notices.api(ITEMS)).run for council in (own, other)]
    narrow = served.client("narrow")
    listed = narrow.get("/gleanwell/").text
    assert "tasks/shared" in listed and "private" not in listed
    for path in ("tasks/{name}", "tasks/{name}/rows/csv", "runs/{run}/report", "runs/{run}/changes/csv"):
        asked = [path.format(name=name, run=run) for name, run in zip(("shared", "private"), runs, strict=True)]
        assert [narrow.get(f"/gleanwell/{each}").status_code for each in asked] == [200, 403]
    assert narrow.get("/gleanwell/metrics").status_code == 403


def test_eleven_drafts_at_once_all_start(served, site):
    admin = served.client()
    form = {"form_token": re.search(r'form_token" value="(\w+)', admin.get("/gleanwell/").text)[1]}
    admin.patch(
        "/api/v2/pools/default_pool?update_mask=slots", json={"slots": 0, "include_deferred": False}
    ).raise_for_status()
    with ThreadPoolExecutor(11) as pool:
        forms = [form | {"description": f"Titles at {site.base}/{number}", "once": str(number)} for number in range(11)]
        started = [
            reply.headers["location"]
            for reply in pool.map(lambda data: admin.post("/gleanwell/jobs", data=data), forms)
        ]
    assert len(set(started)) == 11 and all("Waiting for Airflow" in admin.get(each).text for each in started)


def test_it_is_a_provider_listens_on_loopback_only_and_names_a_busy_port(served, tmp_path):
    assert "gleanwell" in [
        each["package_name"] for each in served.client().get("/api/v2/providers").json()["providers"]
    ]
    port = int(served.address.rpartition(":")[2])
    listening = set()
    for process in served.processes():
        with suppress(psutil.NoSuchProcess):
            listening |= {tuple(each.laddr) for each in process.net_connections() if each.status == "LISTEN"}
    assert listening == {("127.0.0.1", port)}
    second = subprocess.run(
        [sys.executable, "-m", "gleanwell.cli", "serve", "--port", str(port)], capture_output=True, text=True
    )
    assert (second.returncode, f"Port {port} cannot be used" in second.stderr) == (2, True)


def test_sigterm_leaves_no_process_behind(served):
    processes = served.processes()
    assert len(processes) >= 3
    served.process.send_signal(signal.SIGTERM)
    assert served.process.wait(60) == 0
    assert [each for each in processes if each.is_running() and each.status() != psutil.STATUS_ZOMBIE] == []
