import csv
import io
import json
import logging
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from pathlib import Path

import pytest
from pyarrow import parquet

from gleanwell.schemas.sinks import SqlSink, WebhookSink
from gleanwell.sinks import formats, sql, webhook
from gleanwell.sinks.shipment import SinkError
from gleanwell.sinks.targets import parse_target
from gleanwell.store.bucket import Bucket
from gleanwell.store.database import StoreError
from tests.servers import wait_until
from tests.shop import item, own_values, published
from tests.sinks.test_servers import change, connected, table
from tests.sites import Reply, Site, in_turn


def execute(url, statement):
    if url.startswith("sqlite"):
        Path(url.removeprefix("sqlite:///")).parent.mkdir(exist_ok=True)
    with connected(url) as connection:
        connection.exec_driver_sql(statement)


def test_tasks_share_a_table_and_a_file_even_with_the_same_keys(shop, store, gleanwell, warehouse):
    for name in ("a", "b"):
        shop.task(store, name)
        for target in (f"{warehouse}#lamps", "all.csv"):
            gleanwell("sink", "add", name, target)
        gleanwell("run", name)
    gleanwell("rename", "a", "c")
    change(shop)
    gleanwell("run", "c")
    in_file = list(csv.DictReader(io.StringIO(Path("all.csv").read_text("utf-8-sig"))))
    expected = {("b", f"Lamp no. {n}") for n in range(1, 13)} | {("c", f"Lamp no. {n}") for n in range(2, 14)}
    for rows in (table(warehouse, "lamps"), in_file, gleanwell("export", "b", "c").rows):
        assert sorted((row["_task"], row["title"]) for row in rows) == sorted(expected)


def test_a_table_whose_key_lacks_the_task_turns_a_second_one_away(shop, store, gleanwell, warehouse):
    execute(warehouse, "CREATE TABLE t (_key TEXT PRIMARY KEY)")
    for name in ("a", "b"):
        published(store, shop.task(store, name))
    gleanwell("export", "a", "--out", f"{warehouse}#t")
    assert "another task" in gleanwell("export", "b", "--out", f"{warehouse}#t", status=1).err
    assert [row["_task"] for row in table(warehouse, "t")] == ["a"] * 12


@pytest.mark.parametrize(
    ("column", "kind", "value", "altered_in"),
    [
        ("INTEGER", "text", "007", "sqlite postgresql"),
        ("NUMERIC", "text", "1e3", "sqlite postgresql"),
        ("REAL", "number", 2**53 + 1, "sqlite postgresql"),
        ("NUMERIC(5, 1)", "number", 1.25, "postgresql"),
        ("INTEGER", "number", 1.5, "postgresql"),
        ("DATE", "date", "2024-02-29T08:30:00", "postgresql"),
        ("DATE", "date", "2024-02-29T00:00:00", ""),
        ("TIMESTAMP", "date", "2024-02-29T01:30:00", ""),
        ("TEXT", "number", 12.5, ""),
    ],
)
def test_an_existing_column_keeps_a_value_or_no_row_is_written(shipment, warehouse, column, kind, value, altered_in):
    execute(warehouse, f"CREATE TABLE t (_key TEXT PRIMARY KEY, x {column})")
    arguments = parse_target(warehouse, table="t"), shipment([{"x": value}], x=kind), None
    if warehouse.partition(":")[0] in altered_in:
        with pytest.raises(SinkError):
            sql.send(*arguments)
        assert table(warehouse, "t") == []
    else:
        sql.send(*arguments)
        assert str(table(warehouse, "t")[0]["x"])[:10] == str(value)[:10]


@pytest.mark.parametrize("view", ["current", "all"])
def test_an_earlier_moment_replaces_a_later_one_in_a_table(shop, store, gleanwell, warehouse, age, view):
    published(store, shop.task(store, columns=[{"name": "title", "kind": "text"}]))
    age(days=5)
    then = [(row["title"], None) for row in shop.rows]
    change(shop)
    published(store, shop.task(store))
    for moment in ([], ["--as-of", (datetime.now() - timedelta(2)).date()]):
        gleanwell("export", "shop", "--out", f"{warehouse}#t", "--rows", view, *moment)
    assert sorted((row["title"], row["price"]) for row in table(warehouse, "t")) == sorted(then)


def test_a_name_that_postgresql_would_cut_is_turned_away(gleanwell):
    assert "too long" in gleanwell("export", "shop", "--out", f"postgresql://db/x#{'灯' * 22}", status=2).err


def test_csv_keeps_what_only_starts_like_a_formula(shipment):
    kept = ["+44 20 7946 0000", "+1 (555) 010-0199 x12", "+49 30/1234, +49 30/99", "-5 °C", "-12.5%", "-", "@lamps"]
    guarded = ["+1+cmd|' /C calc'!A0", "-2*SUM(A1)", "+1 SUM(A1)", '-HYPERLINK("x")', "@SUM(A1)", "=1", "-1\n=1"]
    formats.WRITERS["csv"](shipment([{"x": text} for text in kept + guarded], x="text"), file := io.BytesIO())
    cells = [row["x"] for row in csv.DictReader(io.StringIO(file.getvalue().decode("utf-8-sig"), newline=""))]
    assert cells == kept + [f"'{text}" for text in guarded]


def test_a_parquet_column_has_one_type_whether_or_not_a_run_has_fractions(shipment):
    for values in ([1, 2], [1, 2.5], [None]):
        formats.WRITERS["parquet"](shipment([{"x": each} for each in values], x="number"), file := io.BytesIO())
        assert str(parquet.read_schema(file).field("x").type) == "double"


def test_a_webhook_is_left_alone_as_it_asks_and_gets_each_batch_once(shop, store, gleanwell, monkeypatch):
    monkeypatch.setattr(webhook, "BATCH_ROWS", 4)
    monkeypatch.setattr(webhook.time, "sleep", (slept := []).append)
    published(store, shop.task(store))
    later = format_datetime(datetime.now(UTC) + timedelta(hours=1))
    busy = [Reply(status=429, headers={"Retry-After": text}) for text in ("7", later)]
    with Site({"*": in_turn("ok", busy[0], "ok", busy[1], "ok")}) as receiver:
        assert "left alone until" in gleanwell("sink", "add", "shop", receiver.base, status=1).err
        gleanwell("deliver", status=1)
        assert len(receiver.asked) == 4 and 7 in slept
        store.deliveries.record(store.deliveries.pending()[0].id, "An hour has passed.", done=False)
        gleanwell("deliver")
    assert [asked.params["batch"] for asked in receiver.asked] == [1, 2, 2, 3, 3]


def test_a_row_that_is_too_large_for_a_webhook_holds_up_no_other(shop, store, gleanwell):
    published(store, shop.task(store))
    shop.items[13] = item(13) | {"title": "long " * 1000}
    published(store, shop.task(store))
    with Site({"*": lambda asked: Reply(status=413) if len(asked.body) > 2000 else "ok"}) as receiver:
        assert "too large" in gleanwell("sink", "add", "shop", receiver.base, status=1).err
        gleanwell("deliver")
    *whole, cut = [row for asked in receiver.asked if len(asked.body) <= 2000 for row in asked.params["rows"]]
    assert own_values(whole) == shop.rows[1:] and (cut["title"], cut["_omitted"]) == (None, ["title"])


def test_a_row_that_is_too_large_for_kafka_holds_up_no_other(shipment):
    from confluent_kafka import OFFSET_BEGINNING, Consumer, Producer, TopicPartition

    from gleanwell.sinks import kafka
    from gleanwell.sinks.shipment import Progress

    cluster = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    (broker,) = cluster.list_topics(timeout=60).brokers.values()
    servers, rows = f"{broker.host}:{broker.port}", shipment([{"x": "long" * 300_000}, {"x": "short"}], x="text")
    kafka.send(parse_target(f"kafka://{servers}/t", table="t"), rows, None, progress := Progress())

    consumer, messages = Consumer({"bootstrap.servers": servers, "group.id": "test"}), []
    partitions = cluster.list_topics("t", timeout=60).topics["t"].partitions
    consumer.assign([TopicPartition("t", number, OFFSET_BEGINNING) for number in partitions])
    wait_until(lambda: messages.extend(consumer.consume(100, 0.1)) or len(messages) >= 2, "the messages")
    consumer.close()
    got = sorted((json.loads(message.value()) for message in messages), key=lambda row: row["_key"])
    assert got == [{"x": None, "_key": "0", "_omitted": ["x"]}, {"x": "short", "_key": "1"}] and progress.shrunk == {
        "0"
    }


def test_a_key_that_s3_refuses_to_delete_is_an_error(store):
    listing = "<ListBucketResult><Contents><Key>run-1/a</Key></Contents></ListBucketResult>"
    refusal = "<DeleteResult><Error><Key>run-1/a</Key><Code>AccessDenied</Code></Error></DeleteResult>"
    with Site({"*": in_turn(listing, refusal)}) as service, pytest.raises(StoreError, match="run-1/a: AccessDenied"):
        own = {"archive_endpoint": service.base, "archive_key": "k", "archive_secret": "s"}
        Bucket("s3://pages", store.settings.model_copy(update=own)).delete("run-1")


@pytest.mark.parametrize(
    "target",
    [
        *(f"postgresql://me:{password}@db/x" for password in "a/S3CRET a#S3CRET a@S3CRET S3CRET?b".split()),
        *("postgresql://me@shop:S3CRET@db/x", "postgresql://db/x?sslPassword=S3CRET", "postgresql://db?%70assword=S3CRET"),
        *("mysql://me:S3CRET@db/x", "s3://id:S3CRET@b/x.csv", "postgresql:/me:S3CRET@db/x", "host=db password=S3CRET"),
        *("hooks.example/services/S3CRET", "htps://hooks.example/S3CRET", "https://me:a/S3CRET@hooks.example/"),
    ],
)  # fmt: skip
def test_a_target_with_a_secret_in_the_wrong_place_is_neither_kept_nor_repeated(gleanwell, target):
    said = gleanwell("sink", "add", "shop", target, status=2).err
    assert "S3CRET" not in said and "no task" not in said


def test_no_command_or_log_repeats_a_stored_secret(shop, store, gleanwell, caplog):
    caplog.set_level(logging.INFO)
    published(store, shop.task(store))
    with Site({"*": Reply(status=500)}) as receiver:
        said = [gleanwell("sink", "add", "shop", f"http://S3CRET@{receiver.host}/S3CRET?k=S3CRET", status=1).err]
    earlier = SqlSink(url="postgresql://me:a/S3CRET@db/x", table="t"), WebhookSink(url="https://me:S3CRET@db/x")
    store.tasks.change_options(1, None, sinks=earlier)
    for command in ("show shop", "show shop --json", "sink list shop", "sink list shop --json", "dump tasks"):
        said += gleanwell(*command.split())
    said += [*gleanwell("status", "--json", status=3), Path("tasks/shop.yaml").read_text(), caplog.text]
    assert "S3CRET" not in "".join(said)
