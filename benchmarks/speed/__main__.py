"""Speed of the engine: `python benchmarks/speed [EXPERIMENT]`. See docs/speed.md."""

import argparse
import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from contestants import CONCURRENCY, GLEANWELL, catalogue, floor, gleanwell, scrapy, stored_task
from large_pages import csv, table

ROOT = Path(__file__).resolve().parents[2]
LATENCY_MS = 50


def in_turns(contestants, rounds):
    """Ratios are taken within a round, so that a busy spell of the machine counts against both sides."""
    results = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, run in contestants.items():
            results[name].append(run())
    ours = next(iter(results.values()))
    print(f"{'':18}{'pages/s':>9}{'CPU ms/page':>13}{'peak MB':>9}   speed of the first against it, in each round")
    for name, runs in results.items():
        ratios = " ".join(f"{mine.rate / theirs.rate:.2f}" for mine, theirs in zip(ours, runs, strict=True))
        rate, cpu = median(run.rate for run in runs), median(run.cpu_ms for run in runs)
        print(f"{name:18}{rate:9.0f}{cpu:13.2f}{max(run.peak_megabytes for run in runs):9.0f}   {ratios}", flush=True)
    return results


def peers(options):
    with catalogue(options.bench, options.items or 20_000) as site:
        contestants = {
            "gleanwell": partial(gleanwell, site),
            "scrapy": partial(scrapy, site, options.scrapy_python),
            "scrapy --state": partial(scrapy, site, options.scrapy_python, state=True),
            "floor": partial(floor, site),
        }
        in_turns(contestants, options.rounds)


def latency(options):
    with catalogue(options.bench, options.items or 10_000, LATENCY_MS) as site:
        (runs,) = in_turns({"gleanwell": partial(gleanwell, site)}, options.rounds).values()
    allowed = CONCURRENCY * 1000 / LATENCY_MS
    print(f"{median(run.rate for run in runs) / allowed:.1%} of the {allowed:.0f} pages/s that the concurrency allows")


def workers(options):
    sys.path.append(str(ROOT))
    from tests.servers import Postgres

    with Postgres() as server, catalogue(options.bench, options.items or 10_000, options.latency) as site:
        contestants = {
            "two workers": lambda: gleanwell(site, "--workers=2", database=server.new_database()),
            "one worker": lambda: gleanwell(site, database=server.new_database()),
        }
        in_turns(contestants, options.rounds)


def scale(options):
    largest = options.items or 1_000_000
    for items in (largest // 10, largest):
        with catalogue(options.bench, items, lean=options.lean) as site:
            run = gleanwell(site)
        costs = f"{1000 / run.rate:.2f} ms a page, {run.cpu_ms:.2f} ms of CPU, peak {run.peak_megabytes:.0f} MB"
        print(f"{items:>9,} items: {costs}, load {os.getloadavg()[2]:.1f}", flush=True)


def resume(options):
    """From the start of the command to its first request for a page, after `kill -9` halfway."""
    largest = options.items or 100_000
    for items in (largest // 10, largest):
        with catalogue(options.bench, items, lean=options.lean) as site, stored_task(site) as (command, _):
            for goal in (items // 2, None):
                goal, started = goal or site.requests() + 2, time.monotonic()  # The first is for robots.txt.
                with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
                    while site.requests() < goal and process.poll() is None:
                        time.sleep(0.02)
                    seconds = time.monotonic() - started
                    process.kill()
        print(f"{items:>9,} items: fetching again after {seconds:.2f} s", flush=True)


def start(options):
    def seconds():
        started = time.monotonic()
        subprocess.run([*GLEANWELL, "--help"], stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - started

    print(f"--help answers in {median(seconds() for _ in range(11)):.2f} s")


def main():
    experiments = {each.__name__: each for each in (peers, latency, workers, scale, resume, start, table, csv)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", nargs="?", choices=experiments, default="peers")
    parser.add_argument("--items", type=int)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--latency", type=int, default=LATENCY_MS, help="milliseconds, for `workers`")
    parser.add_argument("--lean", action="store_true", help="pages without menus, for `scale` and `resume`")
    parser.add_argument("--bench", type=Path, default=ROOT.parent / "shared" / "bench", help="the site and the spider")
    parser.add_argument("--scrapy-python", default=sys.executable, help="a Python that has Scrapy installed")
    options = parser.parse_args()
    if not (options.bench / "catalogue.py").exists():
        parser.error(f"{options.bench} does not hold catalogue.py and scrapy_peer.py")
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
    experiments[options.experiment](options)


main()
