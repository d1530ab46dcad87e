"""What the benchmarks share: the trials' cases and judge, and the `gleanwell` command without its start-up time.

    for case in cases("site-*"):
        with serving(case) as site, forked() as product:
            status, rows = collect(product, case, site)
            outcome, f1, note = runner.judge(case, status, rows, product.last_words)

`site.recording` can be changed or replaced between calls: its `files` maps a name to a body, and `routes` a request
to a route. `product.call(*args)` gives the exit status, and `product.rows(*args)` the rows too.
"""

import json
import multiprocessing
import os
import sys
import tempfile
from contextlib import contextmanager
from fnmatch import fnmatch
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from unittest.mock import patch

TRIALS = Path(os.environ.get("TRIALS", Path(__file__).resolve().parents[2] / "shared" / "trials"))
_PRELOADED = ["gleanwell.cli.reviewing", "gleanwell.cli.watching", "gleanwell.workflow.drafts.repairing", "jsonschema"]


def _load(name, path):
    spec = spec_from_file_location(name, loader=SourceFileLoader(name, str(path)))
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _runner():
    """The trials have a module called `replay` too, which their runner has to find in place of this one."""
    if not (TRIALS / "run").exists():
        sys.exit(f"The trials are not at {TRIALS}. Set TRIALS to their folder.")
    with patch.object(sys, "dont_write_bytecode", True):
        theirs = {name: _load(f"trials_{name}", TRIALS / f"{name}.py") for name in ("replay", "score")}
        with patch.dict(sys.modules, theirs):
            return _load("trials_run", TRIALS / "run"), theirs["score"]


runner, scoring = _runner()
_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["__main__", *_PRELOADED])


def cases(*patterns, root=TRIALS):
    """Each with its `name`, its `bar`, and the folder of its `sites`."""
    paths = [path for path in sorted((root / "cases").glob("*.json")) if any(fnmatch(path.stem, p) for p in patterns)]
    return [
        {"name": path.stem, "sites": root / "sites", "bar": runner.BARS.get(path.stem.split("-")[0], 1.0)}
        | json.loads(path.read_text("utf-8"))
        for path in paths
    ]


def recording(case, key="site"):
    return runner.Recording(case["sites"] / f"{case[key]}.zip")


def serving(case, flaky=False):
    return runner.Replay(recording(case), flaky=flaky)


def collect(product, case, site, teach=False, **settings):
    examples = runner.example_flags(case, site.base, teach)
    request = case["request"].replace("{base}", site.base)
    return product.rows("collect", request, "--name", "trial", "--rate", "200", *examples, **settings)


def _command(args, environment, log):
    os.environ.update(environment)
    with open(log, "w") as said:
        os.dup2(said.fileno(), 1)
        os.dup2(said.fileno(), 2)
    sys.argv = ["gleanwell", *args]
    import_module("gleanwell.cli").main()


class Forked(runner.Product):
    """Runs each command in a fork of a process that has imported the package already."""

    said = ""

    def call(self, *args, **settings):
        environment = {"GLEANWELL_HOME": str(self.home)} | settings
        for name, value in (("http", self.dead_end.base), ("https", self.dead_end.base), ("no", "127.0.0.1,localhost")):
            environment[f"{name}_proxy"] = environment[f"{name.upper()}_PROXY"] = value
        log = self.home / "said.txt"
        process = _context.Process(target=_command, args=(args, environment, log))
        process.start()
        process.join(self.timeout)
        if process.is_alive():
            process.terminate()
            process.join(10)
            process.kill()
            process.join()
        self.said = log.read_text("utf-8", "replace")
        self.last_words = " ".join(self.said.split())[-160:]
        return process.exitcode


@contextmanager
def forked(timeout=120):
    """The command, with an empty home and every other host cut off."""
    with tempfile.TemporaryDirectory() as home, runner.Replay(None) as dead_end:
        yield Forked([], Path(home), dead_end, timeout)
