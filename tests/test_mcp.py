"""`gleanwell mcp` as a process, with the real client of the `mcp` package."""

import asyncio
import json
import os
import re
import sys

import pytest
from mcp import Client, StdioServerParameters

from gleanwell.schemas.config import Access
from gleanwell.schemas.errors import Refusal
from gleanwell.workflow.drafts.allowance import Allowance
from tests.agents.pages import NOTICES, page, table
from tests.sites import Reply, Site

TOOLS = "open_page find_text inspect try_stage try_config collect save_task run_task list_tasks get_rows get_report"


def session(talk, *flags):
    """Runs `talk(call, client)`. `call` gives a tool's text, and checks whether it is an error."""

    async def run():
        arguments = ["-m", "gleanwell.cli", "mcp", *flags]
        async with Client(
            StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))
        ) as client:

            async def call(tool, fails=False, **given):
                result = await client.call_tool(tool, given)
                assert bool(result.is_error) == fails, result.content
                return result.content[0].text

            await talk(call, client)

    asyncio.run(run())


@pytest.fixture
def notices(site):
    site.routes["/"] = page(table(["Title", "Qui"], [(row["title"], row["author"]) for row in NOTICES]))
    return f"{site.base}/"


def test_an_assistant_authors_runs_and_reads_a_task(site, notices):
    async def talk(call, client):
        assert [tool.name for tool in (await client.list_tools()).tools] == TOOLS.split()
        assert "cursor" in (await client.read_resource("gleanwell://reference/paginator")).contents[0].text
        assert "Set S1: 14 records" in await call("open_page", url=notices)
        assert "<th>Qui</th>" in await call("inspect", place="tr")
        author = re.search(r'(v\d+) "cell Qui"', await call("find_text", text="Ann Reed"))[1]
        fields = {"title": {"op": "cell", "header": "Title"}, "author": author}
        stage = {"type": "list", "urls": [notices], "records": "S1", "fields": fields}
        assert 'author = "Ann Reed"' in await call("try_stage", stage=stage)
        job = {"columns": {"title": "text", "author": "text"}, "config": {"stages": [stage]}}
        asked, narrower = (
            f"Title and author of every notice at {notices}",
            f"Title of every overnight notice at {notices}",
        )
        assert "the gate passes" in await call("try_config", description=asked, **job)

        (question,) = json.loads(await call("save_task", name="some", description=narrower, **job))["questions"]
        assert "overnight" in question["text"]
        inexpressible = f"{asked}, but not those published in 2021"
        (question,) = json.loads(await call("save_task", name="some", description=inexpressible, **job))["questions"]
        assert "not those published in 2021" in question["text"]
        loose = job | {"config": job["config"] | {"quality": {"rows_lost": 1}}}
        assert "Only a person" in await call("save_task", fails=True, name="loose", description=asked, **loose)
        assert json.loads(await call("save_task", name="notices", description=asked, **job))["new"] == len(NOTICES)

        site.routes["/"] = site.routes["/"].replace("Ashby", "Wrexham")
        assert json.loads(await call("run_task", name="notices"))["new"] == 1
        some = json.loads(await call("get_rows", name="notices", offset=1, limit=2))
        assert some["rows"] == json.loads(await call("get_rows", name="notices"))["rows"][1:3]
        assert some["next_offset"] == 3
        assert json.loads(await call("get_report", name="notices"))["passed"]
        assert (
            json.loads(await call("collect", description=f"Title of every notice at {notices}", name="own"))["rows"]
            == 14
        )
        assert {"notices", "own"} <= {task["name"] for task in json.loads(await call("list_tasks"))["tasks"]}

    session(talk, "--allow-host", site.host)


def test_private_addresses_and_secrets_need_their_flags(site, notices, gleanwell, monkeypatch):
    monkeypatch.setenv("OPEN_KEY", "open-sesame-123")
    monkeypatch.setenv("OTHER_KEY", "never-sent-456")
    shown = site.routes["/"]
    site.routes["/"] = lambda asked: shown if asked.headers.get("Cookie") else Reply(status=401)
    with Site({"/": shown}) as other:
        gleanwell("collect", f"Title of every notice at {other.base}/", "--name", "theirs")
        other.asked.clear()

        async def talk(call, client):
            assert "--allow-host" in await call("open_page", fails=True, url=f"{other.base}/")
            assert "--allow-host" in await call("collect", fails=True, description=f"Titles at {other.base}/")
            assert "--allow-host" in await call("run_task", fails=True, name="theirs")
            stage = {"type": "list", "urls": [f"{other.base}/"], "records": {"op": "table"}}
            job = {"description": f"Title at {notices}", "columns": {"title": "text"}, "config": {"stages": [stage]}}
            assert "private address" in await call("save_task", fails=True, name="astray", **job)
            asked = f"Title of every notice at {notices} using the cookie in "
            assert "--allow-secret OTHER_KEY" in await call("collect", fails=True, description=asked + "OTHER_KEY")
            assert json.loads(await call("collect", description=asked + "OPEN_KEY"))["rows"] == len(NOTICES)

        session(talk, "--allow-host", site.host, "--allow-secret", "OPEN_KEY")
        assert other.asked == []
    assert {asked.headers.get("Cookie") for asked in site.asked} <= {None, "open-sesame-123"}


def test_a_host_that_was_not_allowed_may_only_be_public():
    narrowed = Allowance(["intranet:8080"], []).narrowed(Access(hosts=["www.example.org", "intranet:8080"]))
    assert (narrowed.hosts, narrowed.domains) == (["intranet:8080"], ["example.org"])
    with pytest.raises(Refusal, match="--allow-host"):
        Allowance(["intranet:8080"], []).narrowed(Access(hosts=["localhost:8080"]))
