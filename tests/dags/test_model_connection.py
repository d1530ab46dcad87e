import os
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("environment", "connection", "used"),
    [
        (("", "ours"), ("theirs.example", None), ("theirs.example", "")),
        (("", "ours"), ("theirs.example", "theirs"), ("theirs.example", "theirs")),
        (("ours.example", ""), ("theirs.example", "theirs"), ("ours.example", "")),
        (("ours.example", "ours"), ("theirs.example", "theirs"), ("ours.example", "ours")),
        (("ours.example", ""), (None, "theirs"), ("ours.example", "theirs")),
    ],
)
def test_a_key_goes_only_to_the_host_that_it_was_given_with(monkeypatch, tmp_path, environment, connection, used):
    monkeypatch.setenv("AIRFLOW_HOME", str(tmp_path))
    from gleanwell.dags import step

    names = ("OPENAI_BASE_URL", "OPENAI_API_KEY")
    for name, value in zip(names, environment, strict=True):
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(step, "connection", lambda _: SimpleNamespace(host=connection[0], password=connection[1]))
    step.use_model_connection("gleanwell_model")
    assert tuple(os.environ[name] for name in names) == used
