"""Sends one message for each row, keyed by the row's key, and waits until the brokers have them all."""

import json
import logging
from typing import Any

from gleanwell.schemas.sinks import KafkaSink
from gleanwell.sinks.shipment import Shipment, SinkError, missing_extra
from gleanwell.store.encoding import dumps

# Long enough for a leader election. After it the rows wait in the store, which is a better queue than memory.
TIMEOUT_SECONDS = 20

log = logging.getLogger("gleanwell.kafka")
log.addHandler(logging.NullHandler())


def send(sink: KafkaSink, shipment: Shipment, further_settings: str | None) -> None:
    try:
        from confluent_kafka import KafkaException, Producer
    except ImportError:
        raise missing_extra("Kafka", "confluent-kafka") from None
    failures: list[object] = []
    settings = {
        "bootstrap.servers": sink.servers,
        "enable.idempotence": True,
        "message.timeout.ms": TIMEOUT_SECONDS * 1000,
        "logger": log,
        "on_delivery": lambda error, _: failures.append(error.str()) if error else None,
    }
    try:
        producer = Producer(settings | _parse(sink, further_settings))
        _produce(producer, sink.topic, shipment, failures)
    except KafkaException as error:
        failures.append(error.args[0].str())
    if failures:
        raise SinkError(f"Kafka at {sink.servers} did not take the rows: {failures[0]}.", "Check the brokers.")


def _produce(producer: Any, topic: str, shipment: Shipment, failures: list[object]) -> None:
    headers = {"task": shipment.task, "run": str(shipment.run)}
    for row in shipment.rows():
        while not failures:
            try:
                producer.produce(topic, dumps(row).encode(), str(row["_key"]), headers=headers)
                break
            except BufferError:
                producer.poll(1)
        if failures:
            break
        producer.poll(0)
    if producer.flush(2 * TIMEOUT_SECONDS):
        failures.append("no answer in time")


def _parse(sink: KafkaSink, text: str | None) -> dict[str, Any]:
    try:
        return dict(json.loads(text or "{}"))
    except (ValueError, TypeError):
        raise SinkError(f"The secret {sink.secret} is not a JSON object of Kafka settings.", "Correct it.") from None
