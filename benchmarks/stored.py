"""A trial's task, stored once in this process, for benchmarks that go on from copies of it."""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from benchmarks.replay import runner
from gleanwell.settings import Settings
from gleanwell.store import Store
from gleanwell.workflow.drafts import authoring
from gleanwell.workflow.runs import running

NAME = "trial"
RATE = 5000


class Unfit(Exception):
    """The trial, or the change, does not lend itself to this."""


@contextmanager
def cut_off():
    """Sends what is meant for any other host to a dead end."""
    with runner.Replay(None) as dead_end:
        proxies = {"http_proxy": dead_end.base, "https_proxy": dead_end.base, "no_proxy": "127.0.0.1"}
        with patch.dict(os.environ, proxies | {name.upper(): value for name, value in proxies.items()}):
            yield


@contextmanager
def new_store(copy_of=None):
    with tempfile.TemporaryDirectory() as folder:
        if copy_of:
            shutil.copytree(copy_of.settings.home, folder, dirs_exist_ok=True)
        with Store(Settings(home=Path(folder))) as store:
            yield store


def author(store, case, site, name=NAME):
    """The draft, whose full run has passed. Raises the product's refusal."""
    shown = [json.loads(text) for text in runner.example_flags(case, site.base, False)[1::2]]
    order = authoring.Order(case["request"].replace("{base}", site.base), name, examples=shown, rate=RATE)
    return authoring.draft(store, order, full=True)


def add_version(store, like, config=None):
    """A draft with the requirement of a version from any store, and with its config unless another is given."""
    requirement = like.requirement.model_copy(update={"examples": []})
    task = store.tasks.find(NAME) or store.tasks.create(NAME, requirement)
    return store.versions.add(
        task.id, config or like.config, author="benchmark", requirement=requirement, account=like.account
    )


def run(store, version_id):
    return running.gate(store, running.collect(store, running.start(store, version_id)).id)


def fault_in(store, run_id, case, expected):
    """What is wrong with a run's rows, by the trials' own judge, or nothing."""
    return fault_of(list(store.rows.values(run_id)), case, expected)


def fault_of(rows, case, expected):
    outcome, _, note = runner.judge(case | {"expected": expected}, 0, rows, "")
    return "" if outcome == "right" else note or outcome
