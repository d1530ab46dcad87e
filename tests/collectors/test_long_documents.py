"""One document with more records than a parcel or a sample holds."""

import pytest

from gleanwell.collectors import chain, results
from gleanwell.store import encoding
from gleanwell.workflow.drafts.authoring import Order, draft
from tests.agents.sites.pages import page, table
from tests.shop import own_values

SHOPS = [{"name": f"Shop {number % 90}", "price": number % 90 + 0.5} for number in range(100)]
CSV = "Name,Price\n" + "".join(f"{shop['name']},{shop['price']}\n" for shop in SHOPS)


@pytest.mark.parametrize("document", [CSV, page(table(SHOPS))], ids=["file", "page"])
def test_a_sample_reads_some_of_its_records_and_a_full_run_all(store, site, monkeypatch, document):
    monkeypatch.setattr(chain, "SAMPLE_RECORDS", 40)
    monkeypatch.setattr(results, "PARCEL_ITEMS", 30)
    monkeypatch.setattr(encoding, "_PACKED_FROM", 30)
    site.routes["/shops"] = document
    made = draft(store, Order(f"Get the name and price of every shop at {site.base}/shops", rate=5000), full=True)
    assert own_values(store.rows.values(made.report.run)) == SHOPS
    sample = store.runs.get(made.report.run - 1)
    sampled = own_values(store.rows.values(sample.id))
    assert (sample.stop_reason, sampled[:10], sampled[-10:]) == ("sample", SHOPS[:10], SHOPS[-10:])
    assert 30 < len(sampled) <= 40
