"""Times the pages on a real `gleanwell serve`: `python -m benchmarks.pages`.

Each figure is the median of several tries, after one that is not counted. The API server's processor time is given
too, since other work does not stretch it. Airflow is not told of the tasks' schedules, so that no run starts meanwhile.
"""

import shutil
import subprocess
import time
from contextlib import contextmanager
from functools import partial
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import psutil
from playwright.sync_api import sync_playwright

from benchmarks.fleet import RUNS_EACH, TASKS, give_runs, task_folder
from gleanwell.schemas.drafts import Asked
from gleanwell.settings import Settings
from gleanwell.store import Store
from gleanwell.web.browser import PROGRAMS
from gleanwell.workflow.files import applying
from gleanwell.workflow.review import drafting, jobs
from tests import notices
from tests.servers import free_ports
from tests.shop import add_task, published
from tests.sites import Site
from tests.terminal import COMMAND

TRIES, ROWS, TABLE_ROWS = 5, 100_000, 1000
CLICK = """text => {
    document.querySelector('[name=aim][value="column:author"]').checked = true;
    const copy = document.getElementById("site").contentDocument;
    [...copy.querySelectorAll("td, span")].find((each) => each.textContent === text).click();
}"""
IS_IN_SAMPLE = "text => document.querySelector('#panel:not(.htmx-added) #sample td:nth-child(2)')?.textContent === text"


@contextmanager
def serving(home):
    """Gives a client that is logged in, and the API server's process."""
    (port,) = free_ports(1)
    command = [*COMMAND, "--home", home, "serve", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            process.stdout.readline()
            login = {"username": "admin", "password": process.stdout.readline().split()[-1]}
            client = httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=120)
            client.cookies["_token"] = client.post("/auth/token", json=login).json()["access_token"]
            children = psutil.Process(process.pid).children()
            yield client, next(each for each in children if "api" in " ".join(each.cmdline()))
        finally:
            process.terminate()


def timed(server, label, action):
    def once():
        began, used = time.monotonic(), sum(server.cpu_times()[:2])
        action()
        return time.monotonic() - began, sum(server.cpu_times()[:2]) - used

    (first, _), *tries = (once() for _ in range(TRIES + 1))
    waited, used = map(median, zip(*tries, strict=True))
    print(f"{label:52}{waited:6.2f} s, {used:5.2f} s in the server; the first took {first:.2f} s", flush=True)


def click(page, texts):
    """Points the column `author` at the next of these values, and waits until the sample has it."""
    text = next(texts)
    page.evaluate(CLICK, text)
    page.wait_for_function(IS_IN_SAMPLE, arg=text, polling=20)


def time_clicks(store, site, client, measure):
    few, many = notices.notices(), notices.notices(TABLE_ROWS)
    site.routes = notices.listing(few) | notices.table(many)
    drafts = {"a list of 10 a page": ("list", few[0]), f"a table of {TABLE_ROWS:,} rows": ("table", many[0])}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, PROGRAMS)), None))
        page = browser.new_page(base_url=str(client.base_url))
        page.context.add_cookies([{"name": "_token", "value": client.cookies["_token"], "url": str(client.base_url)}])
        for label, (path, item) in drafts.items():
            asked = Asked(description=f"Collect the title and author of every notice at {site.base}/{path}")
            job, _ = jobs.submit(store, "author", "", asked, "benchmark")
            drafting.carry_out(store, job.id)
            page.goto(f"/gleanwell/jobs/{job.id}", wait_until="networkidle")
            measure(
                f"A click to the new sample, on {label}", partial(click, page, cycle([item["ward"], item["author"]]))
            )


def main(folder):
    files, like = task_folder(folder)
    settings = Settings(home=folder / "home", manifest=folder / "unread.json")
    with Site() as site, serving(settings.home) as (client, server), Store(settings) as store:
        measure = partial(timed, server)

        def measure_page(label, path):
            measure(label, lambda: client.get(f"/gleanwell/{path}").raise_for_status())

        applying.apply(store, files, "benchmark")
        give_runs(store, like)
        measure_page(f"The Tasks page, {TASKS} tasks with {RUNS_EACH} runs each", "")
        measure_page("The same, searched", "?search=task-42")
        items = zip(range(ROWS), cycle(notices.notices(TABLE_ROWS)))
        rows = [item | {"title": f"{item['title']} {number}"} for number, item in items]
        site.routes = notices.sheet(rows)
        published(store, add_task(store, notices.config("file", site.base), "large"))
        for label, query in {"": "", ", searched": "search=vale", ", sorted": "sort=fee"}.items():
            measure_page(f"The Task page, {ROWS:,} rows{label}", f"tasks/large?{query}")
        time_clicks(store, site, client, measure)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
