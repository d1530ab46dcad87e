"""Runs the `gleanwell` command: in the test's process, which is quick, or as a process that can be killed or capped."""

import json
import resource
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

import pytest

COMMAND = [sys.executable, "-m", "gleanwell.cli"]


class Said(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def rows(self):
        return [json.loads(line) for line in self.out.splitlines()]


def run_here(capfd, arguments, status):
    from gleanwell.cli import invoke

    capfd.readouterr()
    with pytest.raises(SystemExit) as ended:
        invoke([str(argument) for argument in arguments])
    said = Said(*capfd.readouterr())
    assert ended.value.code == status, said.err
    return said


@contextmanager
def started(*arguments, caps=None):
    """`caps` maps the limits of the module `resource` to their values."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *map(str, arguments)], text=True, **pipes) as process:
        try:
            for limit, value in (caps or {}).items():
                resource.prlimit(process.pid, limit, (value, value))
            yield process
        finally:
            process.kill()


def ended(process, status=0):
    said = Said(*process.communicate(timeout=300))
    assert process.returncode == status and "Traceback" not in said.err, said.err
    return said
