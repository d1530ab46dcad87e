"""Times `apply` and `status` for 500 tasks, and measures a store's growth: `python -m benchmarks.fleet`.

Commands run as a user runs them, start-up included. Processor time is given too, since other work does not stretch it.
"""

import os
import random
import resource
import subprocess
import time
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from gleanwell.settings import Settings
from gleanwell.store import Store
from gleanwell.store.tables import runs, tasks
from gleanwell.workflow.files import task_files
from tests.shop import Shop, add_task, css, published
from tests.sites import Site
from tests.terminal import COMMAND

TASKS, RUNS_EACH = 500, 100
ROWS, PER_PAGE, DAILY_CHANGE, DAYS = 2000, 50, 0.01, 15


def timed(label, home, *arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    began, before = time.monotonic(), used()
    subprocess.run([*COMMAND, "--home", home, *arguments], check=True, capture_output=True)
    print(f"{label:28}{time.monotonic() - began:6.2f} s, {used() - before:5.2f} s of processor time")


def task_folder(folder):
    """Writes the task files of the fleet, and gives them with a published run for `give_runs` to copy."""
    with Site() as site, Store(Settings(home=folder / "first")) as store:
        run = published(store, Shop(site).task(store))
        text = task_files.dump(store, store.tasks.named("shop"), folder).path.read_text()
        with store.database.read() as connection:
            like = dict(connection.execute(runs.select().where(runs.c.id == run.id)).one()._mapping)
    del like["id"]
    (files := folder / "tasks").mkdir()
    for number in range(TASKS):
        own = f"schedule: {number % 60} {number % 24} * * *\nsinks: ['sqlite:///out.db#all']\n"
        (files / f"task-{number}.yaml").write_text(text.replace("/list", f"/list?shop={number}") + own)
    return files, like


def give_runs(store, like):
    with store.database.all_or_nothing(), store.database.write() as connection:
        for task in store.tasks.all():
            own = {"task_id": task.id, "version_id": task.active_version_id, "published_at": datetime.now(UTC)}
            last = max(connection.scalars(runs.insert().returning(runs.c.id), [like | own] * RUNS_EACH))
            connection.execute(tasks.update().where(tasks.c.id == task.id).values(published_run_id=last))


def commands(folder):
    (files, like), home = task_folder(folder), folder / "fleet"
    timed("list, on an empty home", home, "list")
    timed(f"apply, {TASKS} new tasks", home, "apply", files)
    timed("apply, nothing to change", home, "apply", files)
    with Store(Settings(home=home)) as store:
        give_runs(store, like)
    timed(f"status, {RUNS_EACH} runs a task", home, "status")
    timed("status --json", home, "status", "--json")


def growth(home):
    chance, words = random.Random(1), ["brass", "oak", "arc", "linen", "desk", "floor", "glass", "opal", "steel"]
    names = [f"{' '.join(chance.choices(words, k=4))} lamp {number}" for number in range(ROWS)]
    prices = [chance.randrange(500, 9000) / 100 for _ in names]

    def page(asked):
        start = int(asked.path.strip("/") or 0) if asked.path != "/robots.txt" else ROWS
        shown = range(start, min(start + PER_PAGE, ROWS))
        cards = "".join(f'<li><a href="/item/{n}">{names[n]}</a> <b>£{prices[n]:.2f}</b></li>' for n in shown)
        more = f'<a href="/{shown.stop}">Next</a>' if shown.stop < ROWS else ""
        return f"<!doctype html><title>Lamps</title><ul>{cards}</ul>{more}" if shown else None

    sizes = []
    with Site({"*": page}) as site:
        fields = {"name": css("a"), "link": css("a", "url", attribute="href"), "price": css("b", "number")}
        stage = {"type": "list", "urls": [f"{site.base}/"], "records": {"op": "css", "selector": "li"}}
        config = {
            "stages": [stage | {"fields": fields, "paginator": {"op": "next_link", "label": "Next"}}],
            "columns": [{"name": n, "kind": k} for n, k in zip(fields, ("text", "url", "number"), strict=True)],
            "key": ["link"],
            "access": {"hosts": [site.host], "rate": 5000},
        }
        with Store(Settings(home=home)) as store:
            version = add_task(store, config)
        for _ in range(DAYS):
            with Store(Settings(home=home)) as store:
                published(store, version)
            sizes.append(sum(os.path.getsize(path) for path in home.rglob("*") if path.is_file()) / 1e6)
            for number in chance.sample(range(ROWS), int(ROWS * DAILY_CHANGE)):
                prices[number] += 1
    each = (sizes[-1] - sizes[1]) / (DAYS - 2)
    print(f"{ROWS:,} rows: {sizes[0]:.2f} MB after one run, {sizes[1]:.2f} MB after two, then {each:.3f} MB a run")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        commands(Path(scratch))
        growth(Path(scratch, "growth"))
