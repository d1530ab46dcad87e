"""The small pages of the project's own tests as further training cases. The trials have few that are so plain.

Each test that compares what `collect` gives with known rows is run with a stand-in, which notes those rows.
"""

import pickle
import re
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.ranker.jobs import record_stages

_TESTS = [Path(__file__).parents[2] / "tests" / "agents" / f"test_{name}.py" for name in ("lists", "pages", "wording")]


def _kind(values):
    value = next(value for value in values if value is not None)
    if not isinstance(value, str):
        return "list" if isinstance(value, list) else "number"
    return (
        "date"
        if re.fullmatch(r"\d{4}-\d\d-\d\d", value)
        else "url"
        if value[0] == "/"
        else "long_text"
        if len(value) > 200
        else "text"
    )


class _Rows:
    __hash__ = None

    def __init__(self, note):
        self.note = note

    def __eq__(self, expected):
        self.note(expected)
        return True


class _Noting:
    def __init__(self, cache):
        self.cache, self.cases = cache, []

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem):
        given = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}

        def note(description, expected):
            fields = {name: _kind(row[name] for row in expected) for name in expected[0]}
            name = f"plain-{zlib.crc32(pyfuncitem.originalname.encode()):x}-{len(self.cases)}"
            self.cases.append(
                case := {
                    "name": name,
                    "request": description.replace("URL", "{base}"),
                    "fields": fields,
                    "expected": expected,
                }
            )
            record_stages(case, given["site"], self.cache)

        # A test that looks at the rows in any other way fails on the stand-in, and is no case.
        with suppress(Exception):
            pyfuncitem.obj(
                **given | {"collect": lambda description, answer=None: _Rows(lambda rows: note(description, rows))}
            )
        return True


def plain_cases(cache):
    path = cache / "plain.pkl"
    if not path.exists():
        pytest.main(
            ["-qq", "-m", "not slow", "-p", "no:cacheprovider", *map(str, _TESTS)], plugins=[noting := _Noting(cache)]
        )
        path.write_bytes(pickle.dumps(noting.cases))
    return pickle.loads(path.read_bytes())
