"""The trials with the model that the environment names: `python -m benchmarks.with_model [OPTIONS] [PATTERNS]`.

It also counts each job's calls and input tokens, the latter with SmolLM2's vocabulary, whatever the model.
"""

import argparse
import json
import os
import threading
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import median

from benchmarks.replay import TRIALS, cases, collect, forked, runner, serving

TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
_direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@cache
def _tokenizer():
    from tokenizers import Tokenizer

    return Tokenizer.from_pretrained(TOKENIZER).compile()


def tokens(text):
    return len(_tokenizer().encode(text).ids)


def forward(call):
    """To the endpoint that the environment names."""
    headers = {
        "Content-Type": "application/json",
        "Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}",
    }
    address = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    try:
        with _direct.open(urllib.request.Request(address, json.dumps(call).encode(), headers)) as reply:
            return 200, reply.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


@contextmanager
def endpoint(answer):
    """An address at which `answer(call)` gives a status and a body, and the set of conversations sent there."""
    sent = set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            sent.add("\n".join(message["content"] for message in call["messages"]))
            status, body = answer(call)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # A client that has timed out asks again.
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", sent
        server.shutdown()


def run(case, answer, **settings):
    with serving(case) as site, forked(timeout=3600) as product, endpoint(answer) as (address, sent):
        model = {"GLEANWELL_MODEL": os.environ.get("GLEANWELL_MODEL", "any"), "OPENAI_BASE_URL": address}
        status, rows = collect(product, case, site, **model | settings)
        outcome, _, note = runner.judge(case, status, rows, " ".join(product.said.split())[-500:])
    return outcome, note, list(sent)


def report(chosen, job, jobs=1, totals_only=False):
    """Runs `job(case)` for each, and prints the outcomes. Gives how many were wrong or crashed."""
    outcomes, calls, sizes = Counter(), [], []
    with ThreadPoolExecutor(jobs) as pool:
        for case, (outcome, note, sent) in zip(chosen, pool.map(job, chosen), strict=True):
            outcomes[outcome] += 1
            calls.append(len(sent))
            sizes.append(sum(map(tokens, sent)))
            if not totals_only:
                print(f"{outcome:8}{case['name']:34}{calls[-1]:3} calls {sizes[-1]:7,} tokens  {note}", flush=True)
    print(", ".join(f"{outcomes[name]} {name}" for name in ("right", "refused", "wrong", "crash")), f"of {len(chosen)}")
    print(
        f"Calls: median {median(calls)}, most {max(calls)}. Tokens in: median {median(sizes):,}, most {max(sizes):,}."
    )
    return outcomes["wrong"] + outcomes["crash"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"])
    parser.add_argument("--root", type=Path, default=TRIALS)
    parser.add_argument("--jobs", type=int, default=6)
    parser.add_argument("--totals", action="store_true", help="print only the totals, as the exam asks")
    asked = parser.parse_args()
    found = cases(*asked.patterns, root=asked.root)
    raise SystemExit(bool(report(found, lambda case: run(case, forward), asked.jobs, asked.totals)))
