import json
import sys
from datetime import UTC, date, datetime

import pytest
import sqlalchemy as sa

from gleanwell.sinks import kafka, sql, webhook
from gleanwell.sinks.shipment import SinkError
from gleanwell.sinks.targets import parse_target
from tests.servers import free_ports, wait_until
from tests.shop import item, own_values
from tests.sites import Reply, Site, in_turn


def connected(url):
    return sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool).begin()


def table(url, name):
    """As the database's driver gives them."""
    with connected(url) as connection:
        return [dict(row) for row in connection.exec_driver_sql(f'SELECT * FROM "{name}"').mappings()]


def change(shop):
    shop.items[13], shop.items[5]["price"] = item(13), 1.25
    del shop.items[1]


def test_sql_tables_keep_the_current_rows_all_rows_and_the_changes(shop, store, gleanwell, warehouse):
    shop.task(store)
    for view in ("current", "all", "changes"):
        gleanwell("sink", "add", "shop", f"{warehouse}#{view}", "--rows", view)
    gleanwell("run", "shop")
    change(shop)
    for _ in range(2):
        gleanwell("run", "shop")

    assert {row["title"]: row["price"] for row in table(warehouse, "current")} == {
        r["title"]: r["price"] for r in shop.rows
    }
    ever = table(warehouse, "all")
    assert len(ever) == 13 and [row["title"] for row in ever if row["_removed_at"]] == ["Lamp no. 1"]
    assert sorted(row["_change"] for row in table(warehouse, "changes")) == ["changed", *["new"] * 13, "removed"]


def test_sql_keeps_types_and_a_second_delivery_doubles_nothing(each_type, warehouse):
    for _ in range(2):
        sql.send(parse_target(warehouse, table="t"), each_type, None)
    full, empty = sorted(table(warehouse, "t"), key=lambda row: row["_key"])
    if warehouse.startswith("sqlite"):
        own = {"at": "2024-02-29T08:30:00+08:00", "tags": '["a", "b, c"]'}
    else:
        own = {"at": datetime(2024, 2, 29, 0, 30, tzinfo=UTC), "day": date(2024, 2, 29)}
    assert full == next(each_type.rows()) | own | {"_task": "task"} and set(empty.values()) == {None, "1", "task"}


def test_any_name_stays_a_name_in_sql_and_new_columns_are_added(shipment, warehouse):
    names = ['x"; DROP TABLE t; --', "share (%)", "share [%]", "a:b", "a b", "a.b", "%(a)s"]
    sink = parse_target(f"{warehouse}#my rows", table="t")
    sql.send(sink, shipment([{"a": "1"}], a="text"), None)
    sql.send(sink, shipment([{name: name for name in names}], **dict.fromkeys(names, "text")), None)
    assert table(warehouse, "my rows") == [{"a": "1", "_key": "0", "_task": "task"} | {name: name for name in names}]


def test_a_table_that_is_not_ours_is_left_alone(each_type, tmp_path):
    url = f"sqlite:///{tmp_path}/out.db"
    with connected(url) as connection:
        connection.exec_driver_sql("CREATE TABLE t AS SELECT 1 AS theirs")
    with pytest.raises(SinkError, match="primary key is not"):
        sql.send(parse_target(url, table="t"), each_type, None)
    assert table(url, "t") == [{"theirs": 1}]


def test_rows_wait_for_a_sink_that_is_down_and_go_out_in_order(shop, any_store, gleanwell, monkeypatch, tmp_path):
    monkeypatch.setenv("HOOK_TOKEN", "token")
    shop.task(any_store)
    with Site({"*": Reply(status=503)}) as receiver:
        gleanwell("sink", "add", "shop", f"{receiver.base}/private-path", "--secret", "HOOK_TOKEN")
        gleanwell("sink", "add", "shop", "rows.json")
        assert "1 delivery waits" in gleanwell("run", "shop", status=1).err
        change(shop)
        assert "private-path" not in gleanwell("run", "shop", status=1).err
        assert [sink["waiting"] for sink in gleanwell("sink", "list", "shop", "--json").json] == [2, 0]
        assert "Lamp no. 13" in (tmp_path / "rows.json").read_text()
        assert {asked.params["run"] for asked in receiver.asked} == {1}
        gleanwell("deliver", status=1)

        receiver.routes, receiver.asked = {"*": "ok"}, []
        for _ in range(2):
            gleanwell("deliver", "shop")
    assert [(asked.params["run"], len(asked.params["rows"])) for asked in receiver.asked] == [(1, 12), (2, 3)]
    assert receiver.asked[0].headers["Authorization"] == "Bearer token"


def test_a_batch_that_is_sent_again_has_the_same_idempotency_key(shop, store, gleanwell, monkeypatch):
    monkeypatch.setattr(webhook, "BATCH_ROWS", 8)
    shop.task(store)
    with Site({"*": in_turn("ok", Reply(status=500), "ok")}) as receiver:
        gleanwell("run", "shop", "--out", receiver.base)
    keys = [asked.headers["Idempotency-Key"] for asked in receiver.asked]
    assert len(keys) == 3 and keys[0] != keys[1] == keys[2]
    assert own_values(row for asked in receiver.asked[::2] for row in asked.params["rows"]) == shop.rows


@pytest.mark.parametrize("target", ["postgresql://me@127.0.0.1:{}/db", "kafka://127.0.0.1:{}/rows"])
def test_a_server_that_is_down_keeps_its_delivery_waiting_until_it_is_removed(
    shop, store, gleanwell, monkeypatch, target
):
    monkeypatch.setattr(kafka, "TIMEOUT_SECONDS", 0.2)
    shop.task(store)
    said = gleanwell("run", "shop", "--out", target.format(*free_ports(1)), status=1).err
    assert "did not take the rows" in said and "Nothing is lost" in said
    assert "Undelivered  run 1" in gleanwell("show", "shop").out
    gleanwell("sink", "remove", "shop", 1)
    gleanwell("deliver")


def test_kafka_gets_each_change_under_its_rows_key(shop, store, gleanwell):
    from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = cluster.list_topics(timeout=60).brokers.values()
    servers = f"{broker.host}:{broker.port}"
    shop.task(store)
    gleanwell("sink", "add", "shop", f"kafka://{servers}/lamps")
    gleanwell("run", "shop")
    change(shop)
    gleanwell("run", "shop")

    consumer, messages = Consumer({"bootstrap.servers": servers, "group.id": "test"}), []
    partitions = cluster.list_topics("lamps", timeout=60).topics["lamps"].partitions
    consumer.assign([TopicPartition("lamps", number, OFFSET_BEGINNING) for number in partitions])
    wait_until(lambda: messages.extend(consumer.consume(100, 0.1)) or len(messages) >= 15, "the messages")
    consumer.close()
    latest = {message.key().decode(): json.loads(message.value()) for message in messages}
    assert len(messages) == 15 and all(key == row["_key"] for key, row in latest.items())
    present = own_values(row for row in latest.values() if row["_change"] != "removed")
    assert sorted(present, key=lambda row: row["added"], reverse=True) == shop.rows


def test_a_missing_client_is_named_with_its_install_command(shop, store, gleanwell, monkeypatch):
    shop.task(store)
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    said = gleanwell("run", "shop", "--out", f"kafka://127.0.0.1:{free_ports(1)[0]}/rows", status=1).err
    assert "pip install 'confluent-kafka'" in said
