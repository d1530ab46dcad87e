"""python -m benchmarks.levels [--pages N]

Collects a made-up site of regions, towns and dentists with a page each, at a tenth of its size and then in full. The
full run is killed with SIGKILL partway, and taken up again. Prints the peak memory of each, and checks every row.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil

TOWNS, DENTISTS = 50, 20
"""In each region, and in each town."""


class Directory(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path = self.path.strip("/")
        depth = len(path.split("/")) if path else 0
        self.server.hits += 1
        if depth == 3:
            body = f"<h1>Dr {path}</h1><p>Phone: 01632 {sum(path.encode()):06}</p>"
        else:
            names = (
                f"{path}/{'rtd'[depth]}{n}".strip("/") for n in range((self.server.regions, TOWNS, DENTISTS)[depth])
            )
            body = "<ul>" + "".join(f'<li><a href="/{name}">{name}</a></li>' for name in names) + "</ul>"
        head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(body)}\r\n\r\n"
        self.wfile.write((head + body).encode())


def config(host):
    def level(link, **fields):
        href = {"source": {"op": "css", "selector": "a", "attribute": "href"}, "steps": [{"op": "url"}]}
        return {
            "type": "list",
            "records": {"op": "css", "selector": "li"},
            "fields": {link: href, **fields},
            "follow": link,
        }

    def text(selector):
        return {"source": {"op": "css", "selector": selector}}

    detail = {"type": "detail", "fields": {"name": text("h1"), "phone": {"source": {"op": "label", "label": "Phone"}}}}
    return {
        "stages": [
            level("region") | {"urls": [f"http://{host}/"]},
            level("way", town=text("a")),
            level("link"),
            detail,
        ],
        "columns": [{"name": name, "kind": "text"} for name in ("name", "phone", "town")],
        "key": ["link"],
        "access": {"hosts": [host], "rate": 100_000, "concurrency": 16},
    }


def command(folder, *arguments, until=lambda: False):
    """Gives the exit status and the peak megabytes of the process with its children. Kills it once `until` holds."""
    environment = os.environ | {"GLEANWELL_HOME": str(folder / "home"), "no_proxy": "127.0.0.1"}
    process, peak = (
        psutil.Popen(
            [sys.executable, "-m", "gleanwell.cli", *arguments], cwd=folder, env=environment, stderr=subprocess.DEVNULL
        ),
        0,
    )
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        except psutil.NoSuchProcess:
            continue
        if until():
            process.send_signal(signal.SIGKILL)
        time.sleep(0.1)
    return process.returncode, peak / 2**20


def measure(regions, kill):
    pages = 1 + regions * (1 + TOWNS * (1 + DENTISTS))
    with ThreadingHTTPServer(("127.0.0.1", 0), Directory) as server, tempfile.TemporaryDirectory() as name:
        server.regions, server.hits, server.handle_error, folder = regions, 0, lambda *_: None, Path(name)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        (folder / "config.json").write_text(json.dumps(config(f"127.0.0.1:{server.server_port}")))
        command(folder, "import-config", "dentists", "config.json", "--sample-only")
        server.hits, began = 0, time.monotonic()
        runs = [command(folder, "run", "dentists", until=lambda: server.hits > pages / 2)] if kill else []
        runs.append(command(folder, "run", "dentists", "--out", "rows.jsonl"))
        server.shutdown()
        rows = [json.loads(line) for line in (folder / "rows.jsonl").open()]
    right = Counter(row["name"] for row in rows if row["name"].startswith(f"Dr {row['town']}/") and row["phone"])
    is_right = len(rows) == len(right) == regions * TOWNS * DENTISTS
    ends = ", ".join(f"exit {status} at {peak:.0f} MB" for status, peak in runs)
    print(
        f"{pages:,} pages, {server.hits:,} requests, {time.monotonic() - began:.0f} s: {ends}; {len(rows):,} rows,",
        end=" ",
    )
    print("each right and there once" if is_right else "NOT all right", flush=True)
    return is_right


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--pages", type=int, default=50_000)
    size = -(-parser.parse_args().pages // (TOWNS * (1 + DENTISTS)))
    sys.exit(not all([measure(max(size // 10, 1), kill=False), measure(size, kill=True)]))
