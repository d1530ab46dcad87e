import asyncio
from types import SimpleNamespace

import pytest
from playwright.async_api import Error

from gleanwell.web.browser import _launch

NO_SANDBOX = "Target closed <launching> chromium <launched> pid=7 [err] No usable sandbox!"


def sandboxes_tried(monkeypatch, user, failure=None):
    tried = []

    async def launch(chromium_sandbox, **_):
        tried.append(chromium_sandbox)
        if chromium_sandbox and failure:
            raise Error(failure)

    monkeypatch.setattr("os.geteuid", lambda: user)
    asyncio.run(_launch(SimpleNamespace(chromium=SimpleNamespace(launch=launch)), None))
    return tried


def test_chromium_goes_without_its_sandbox_only_where_the_machine_has_none(monkeypatch):
    assert sandboxes_tried(monkeypatch, 1000) == [True]
    assert sandboxes_tried(monkeypatch, 1000, NO_SANDBOX) == [True, False]
    assert sandboxes_tried(monkeypatch, 0) == [False]
    with pytest.raises(Error, match="out of memory"):
        sandboxes_tried(monkeypatch, 1000, "<launched> pid=7 [err] out of memory")
