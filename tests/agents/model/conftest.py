import pytest

from tests.agents.model.notices import FIELDS, filled
from tests.agents.pages import NOTICES, page, table
from tests.scripted_model import ScriptedModel, plan


@pytest.fixture
def model(monkeypatch, site):
    """It does the job in `notices` well, until a test changes its script."""
    site.routes["/"] = page(table(["Sujet", "Qui"], [(row["title"], row["author"]) for row in NOTICES]))
    with ScriptedModel() as endpoint:
        endpoint.script |= {"requirement": [lambda prompt: plan(prompt, FIELDS)], "instantiation": [filled(site)]}
        monkeypatch.setenv("OPENAI_BASE_URL", endpoint.base)
        monkeypatch.setenv("GLEANWELL_MODEL", "scripted")
        yield endpoint
