"""One document with very many records: an HTML table, and a CSV file."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from datetime import date, timedelta
from pathlib import Path

from contestants import GLEANWELL, measure

HEADER = ("Code", "Name", "Town", "Opened", "Price")
TOWNS = ("Ashby", "Brill", "Corfe", "Deal", "Ely", "Filey", "Goole")


def record(number):
    opened = date(2015, 1, 1) + timedelta(number * 37 % 3650)
    return (
        f"S{number:07}",
        f"Shop number {number}",
        TOWNS[number % 7],
        str(opened),
        f"{number * 7919 % 99_900 / 100:.2f}",
    )


@contextmanager
def served(name, text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text)
        command = [sys.executable, "-u", "-m", "http.server", "0", "-b", "127.0.0.1", "-d", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                yield f"http://127.0.0.1:{server.stdout.readline().split()[5]}/{name}"
            finally:
                server.terminate()


def collect_and_run(name, text, count, rounds):
    for _ in range(rounds):
        with served(name, text) as url, tempfile.TemporaryDirectory() as home:
            command, out = [*GLEANWELL, "--home", home], Path(home, "rows.jsonl")
            said = f"Collect the code, name, town, opened and price of every shop at {url}"
            first = measure([*command, "collect", said, "--name=shops", "--rate=1000", "--yes", "--out", out])
            again = measure([*command, "run", "shops", "--out", out])
            rows = [json.loads(line) for line in out.read_text().splitlines()]
        got = [(row["code"], row["name"], row["town"], row["opened"], f"{row['price']:.2f}") for row in rows]
        if got != [record(number) for number in range(count)]:
            sys.exit("The rows are wrong.")
        costs = (f"{each.cpu_seconds:.1f} s of CPU, {each.peak_megabytes:.0f} MB" for each in (first, again))
        print("collect: {}; run: {}; {:.1f}×".format(*costs, first.cpu_seconds / again.cpu_seconds), flush=True)


def table(options):
    count = options.items or 20_000
    head = "".join(f"<th>{name}</th>" for name in HEADER)
    body = "".join("<tr>" + "".join(f"<td>{cell}</td>" for cell in record(n)) + "</tr>\n" for n in range(count))
    page = f"<!doctype html><title>Shops</title><h1>Shops</h1><table><tr>{head}</tr>{body}</table>"
    collect_and_run("shops.html", page, count, options.rounds)


def csv(options):
    count = options.items or 200_000
    lines = (",".join(cells) + "\n" for cells in (HEADER, *map(record, range(count))))
    collect_and_run("shops.csv", "".join(lines), count, options.rounds)
