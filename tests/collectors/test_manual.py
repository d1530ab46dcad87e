"""The parts of configs in the manual's page on whole sites meet the JSON Schema."""

import re
from pathlib import Path

import pytest
import yaml

from gleanwell.schemas.validation import check_schema

PARTS = re.findall(r"(?s)```yaml\n(.*?)```", (Path(__file__).parents[2] / "docs" / "sites.md").read_text("utf-8"))
STAGE = {"type": "list", "records": {"op": "css", "selector": "li"}}


@pytest.mark.parametrize("text", PARTS, ids=range(len(PARTS)))
def test_each_example_is_part_of_a_valid_config(text):
    part = yaml.safe_load(text)
    part = {"stages": part} if isinstance(part, list) else part if "access" in part else {"stages": [STAGE | part]}
    check_schema(
        {"stages": [STAGE], "columns": [{"name": "a", "kind": "text"}], "key": ["a"], "access": {"hosts": []}} | part
    )
