from sqlalchemy import func, select

from gleanwell.schemas.sinks import WebhookSink
from gleanwell.store import tables
from tests.shop import published


def archives(store):
    return sorted(folder.name for folder in (store.settings.home / "archive").iterdir())


def test_pruning_spares_the_history_undelivered_runs_and_the_last_good_run(site, shop, any_store, gleanwell, age):
    version = shop.task(any_store)
    for price in (1.5, 2.5, 3.5):
        shop.items[1]["price"] = price
        published(any_store, version)
    any_store.deliveries.queue(any_store.tasks.named("shop"), 2, WebhookSink(url=site.base))
    age(days=40)
    history = gleanwell("export", "shop", "--since", "2000-01-01").rows

    assert gleanwell("prune", "--days", 50, "--json").json == {"pruned": []}
    assert gleanwell("prune", "--days", 30, "--json").json == {"pruned": [1]}
    assert archives(any_store) == ["run-2", "run-3"]
    assert gleanwell("export", "shop", "--since", "2000-01-01").rows == history and len(history) == 14
    assert "was pruned" in gleanwell("run", "shop", "--from-archive", 1, status=2).err


def test_the_retention_setting_prunes_after_each_publication(shop, store, gleanwell, age, monkeypatch):
    published(store, shop.task(store))
    age(days=3)
    assert "No retention is set" in gleanwell("prune", status=2).err
    monkeypatch.setenv("GLEANWELL_RETENTION_DAYS", "2")
    gleanwell("run", "shop")
    assert archives(store) == ["run-2"]


def test_purging_leaves_nothing_of_a_task_and_all_of_another(shop, any_store, gleanwell):
    def sizes():
        with any_store.database.read() as connection:
            kept = (table for table in tables.metadata.tables.values() if table not in (tables.hosts, tables.rates))
            return {table.name: connection.scalar(select(func.count()).select_from(table)) for table in kept}

    published(any_store, shop.task(any_store, "other"))
    before = sizes()
    published(any_store, shop.task(any_store))
    gleanwell("remove", "shop", "--purge", "--yes")
    assert (sizes(), archives(any_store)) == (before, ["run-1"])
