"""Sends one message for each row, keyed by the row's key, and waits until the brokers have them all."""

import json
import logging
from collections.abc import Iterable
from typing import Any

from gleanwell.schemas.base import Row
from gleanwell.schemas.sinks import KafkaSink
from gleanwell.sinks.shipment import Progress, Shipment, SinkError, missing_extra
from gleanwell.store.encoding import dumps

# Long enough for a leader election. After it the rows wait in the store, which is a better queue than memory.
TIMEOUT_SECONDS = 20

log = logging.getLogger("gleanwell.kafka")
log.addHandler(logging.NullHandler())


def send(
    sink: KafkaSink, shipment: Shipment, further_settings: str | None, progress: Progress, key_prefix: str = ""
) -> None:
    try:
        from confluent_kafka import KafkaException, Producer
    except ImportError:
        raise missing_extra("Kafka", "confluent-kafka") from None
    failures: list[Any] = []
    settings = {
        "bootstrap.servers": sink.servers,
        "enable.idempotence": True,
        "message.timeout.ms": TIMEOUT_SECONDS * 1000,
        "logger": log,
        "on_delivery": lambda error, _: failures.append(error) if error else None,
    } | _parse(sink, further_settings)

    def produce(producer: Any, rows: Iterable[Row]) -> None:
        failures.clear()
        try:
            _produce(producer, sink.topic, shipment, rows, key_prefix, failures)
        except KafkaException as error:
            failures.append(error.args[0])
        if producer.flush(2 * TIMEOUT_SECONDS):
            raise SinkError(f"Kafka at {sink.servers} did not take the rows in time.", "Check the brokers.")

    try:
        produce(Producer(settings), shipment.rows())
        if _too_large(failures):
            # A broker refuses a whole batch, so only rows that go one by one show which is to blame.
            producer = Producer(settings | {"linger.ms": 0})
            for row in shipment.rows():
                produce(producer, [row])
                while _too_large(failures) and (smaller := progress.shrink(row)):
                    produce(producer, [row := smaller])
                if failures:
                    break
    except KafkaException:
        # Its words would repeat the setting's value, which may be a password.
        raise SinkError(f"Kafka does not accept the settings in {sink.secret}.", "Correct them.") from None
    if failures:
        raise SinkError(f"Kafka at {sink.servers} did not take the rows: {failures[0].str()}.", "Check the brokers.")


def _too_large(failures: list[Any]) -> bool:
    return any(error.name() in ("MSG_SIZE_TOO_LARGE", "RECORD_LIST_TOO_LARGE") for error in failures)


def _produce(
    producer: Any, topic: str, shipment: Shipment, rows: Iterable[Row], key_prefix: str, failures: list[Any]
) -> None:
    headers = {"task": shipment.task, "run": str(shipment.run)}
    for row in rows:
        while not failures:
            try:
                producer.produce(topic, dumps(row).encode(), f"{key_prefix}{row['_key']}", headers=headers)
                break
            except BufferError:
                producer.poll(1)
        if failures:
            break
        producer.poll(0)


def _parse(sink: KafkaSink, text: str | None) -> dict[str, Any]:
    try:
        return dict(json.loads(text or "{}"))
    except (ValueError, TypeError):
        raise SinkError(f"The secret {sink.secret} is not a JSON object of Kafka settings.", "Correct it.") from None
