import json
import re
import shlex

import pytest


@pytest.fixture
def collect(gleanwell, site):
    """The rows of `gleanwell collect` without their provenance, or what it said if `status` is not 0.

    With `answer`, the job may end in a question first. It is given the first option whose label has that pattern.
    """

    def run(description, *options, examples=(), status=0, answer=None):
        if answer is not None:
            try:
                return run(description, *options)
            except AssertionError as refusal:
                offered = re.findall(r"^ +(.*):\n +(--(?:example|hint) .*)$", str(refusal), re.MULTILINE)
                flags = next(flags for label, flags in offered if re.search(answer, label))
                return run(description, *options, *shlex.split(flags))
        shown = [part for row in examples for part in ("--example", json.dumps(row).replace("URL", site.base))]
        options = ("--name", "task", "--rate", 500, "--out", "-", *shown, *options)
        said = gleanwell("collect", description.replace("URL", site.base), *options, status=status)
        if status:
            assert not said.out
            return " ".join(said.err.split())
        rows = json.loads(json.dumps(said.rows).replace(site.base, ""))
        return [{name: value for name, value in row.items() if name[0] != "_"} for row in rows]

    return run


@pytest.fixture
def chain(store):
    """The collector types of the task that `collect` made."""
    return lambda: [stage.type for stage in store.versions.active(store.tasks.named("task")).config.stages]
