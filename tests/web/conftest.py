from contextlib import ExitStack

import pytest

from gleanwell.schemas.config import Access
from gleanwell.web.limits import Limits
from gleanwell.web.session import Session


@pytest.fixture
def web(site):
    """Opens a session for the site, with short pauses between retries."""
    with ExitStack() as stack:

        def opened(limits=None, **access):
            access = Access.model_validate({"hosts": [site.host], "rate": 5000} | access)
            return stack.enter_context(Session(access, limits=Limits(first_backoff_seconds=0.01, **limits or {})))

        yield opened
