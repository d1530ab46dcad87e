"""Runs one contestant against the catalogue site, measures it, and checks every row that it wrote."""

import importlib.util
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

HERE = Path(__file__).parent
GLEANWELL = [sys.executable, "-m", "gleanwell.cli"]
CONCURRENCY = 8
PER_PAGE = 50
DESCRIPTION = "Collect the title, price, date, sku and description of every item at {}/catalogue/?page=1"
MEMORY_SAMPLE_SECONDS = 1


@dataclass(frozen=True)
class Figures:
    pages: int
    seconds: float
    cpu_seconds: float
    peak_megabytes: float

    @property
    def rate(self):
        return self.pages / self.seconds

    @property
    def cpu_ms(self):
        return 1000 * self.cpu_seconds / self.pages


class Catalogue:
    def __init__(self, bench, items, port):
        self.bench, self.items, self.host = bench, items, f"127.0.0.1:{port}"
        self.base = f"http://{self.host}"
        self.pages = items + -(-items // PER_PAGE)
        spec = importlib.util.spec_from_file_location("catalogue", bench / "catalogue.py")
        self._module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self._module)

    def requests(self):
        with urllib.request.urlopen(f"{self.base}/_stats") as reply:
            return json.load(reply)["requests"]

    def check(self, path):
        seen = bytearray(self.items + 1)
        with path.open(encoding="utf-8") as file:
            for row in map(json.loads, file):
                number = int(row["sku"].removeprefix("SKU-"))
                expected = self._module.expected(number)
                got = {name: row[name] for name in expected} | {"price": f"{float(row['price']):.2f}"}
                if got != expected or seen[number]:
                    sys.exit(f"Row {number} is wrong or doubled: {row}")
                seen[number] = 1
        if sum(seen) != self.items:
            sys.exit(f"{self.items - sum(seen)} rows are missing.")


@contextmanager
def catalogue(bench, items, latency=0, lean=False):
    """A `lean` site has no menus, which leaves the store as the main cost of a page."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    strip = "c.TOP = c.BOTTOM = ''" if lean else "pass"
    script = f"import asyncio, catalogue as c; {strip}; asyncio.run(c.serve({items}, {port}, {latency}))"
    with subprocess.Popen([sys.executable, "-B", "-c", script], cwd=bench) as server:
        try:
            while server.poll() is None and not _listens(port):
                time.sleep(0.05)
            yield Catalogue(bench, items, port)
        finally:
            server.terminate()


@cache
def authored(bench):
    """The config that `collect` writes from a sentence, on a small copy of the site."""
    with catalogue(bench, 3 * PER_PAGE) as site, tempfile.TemporaryDirectory() as home:
        command = [*GLEANWELL, "--home", home]
        measure([*command, "collect", DESCRIPTION.format(site.base), "--name=small", "--rate=1000000", "--yes"])
        return json.loads(subprocess.check_output([*command, "export-config", "small"]))


@contextmanager
def stored_task(site, database=None):
    """Gives the command that runs the task, and the file that it writes."""
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (home / "settings.toml").write_text(f'database = "{database}"' if database else "")
        command = [*GLEANWELL, "--home", home]
        config = authored(site.bench)
        config["stages"][0]["urls"] = [f"{site.base}/catalogue/?page=1"]
        config["access"]["hosts"], config["budget"] = [site.host], {"pages": 2_000_000, "depth": 100_000}
        (home / "config.json").write_text(json.dumps(config))
        measure([*command, "import-config", "catalogue", home / "config.json", "--sample-only"])
        yield [*command, "run", "catalogue", "--out", home / "rows.jsonl"], home / "rows.jsonl"


def gleanwell(site, *flags, database=None):
    """The whole command: start-up, collection with the archive, the gate, publication and the export."""
    with stored_task(site, database) as (command, rows):
        figures = measure([*command, *flags], site.pages)
        site.check(rows)
    return figures


def scrapy(site, python, state=False):
    with tempfile.TemporaryDirectory() as folder:
        rows = Path(folder, "rows.jsonl")
        flags = ["--state", Path(folder, "state")] if state else []
        figures = measure([python, site.bench / "scrapy_peer.py", site.base, rows, *flags], site.pages)
        site.check(rows)
    return figures


def floor(site):
    return measure([sys.executable, HERE / "floor.py", site.base, str(site.items)], site.pages)


def measure(command, pages=1):
    """CPU time and memory are summed over the command's processes."""
    with tempfile.TemporaryFile("w+") as said, ThreadPoolExecutor(1) as waiter:
        started, peak = time.monotonic(), 0
        process = psutil.Popen(command, stdout=said, stderr=said)
        ended = waiter.submit(lambda: (*os.wait4(process.pid, 0), time.monotonic() - started))
        while not wait([ended], MEMORY_SAMPLE_SECONDS).done:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        _, status, usage, seconds = ended.result()
        if status:
            said.seek(0)
            sys.exit(f"{command} failed:\n{said.read()}")
    # A child's high-water mark starts from this process's own, so only a higher one is the command's.
    marked = usage.ru_maxrss * (usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    return Figures(pages, seconds, usage.ru_utime + usage.ru_stime, max(marked / 2**10, peak / 2**20))


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
