import pytest

from gleanwell.workflow.drafts.authoring import Order, draft
from tests.shop import own_values


@pytest.fixture
def collect(store, site):
    def rows(description):
        rows.draft = draft(store, Order(description.replace("@", site.base), rate=5000), full=True)
        return own_values(store.rows.values(rows.draft.report.run))

    return rows
