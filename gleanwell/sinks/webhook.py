"""Posts rows as JSON, in numbered batches."""

from itertools import count, islice

import httpx

from gleanwell.schemas.sinks import WebhookSink
from gleanwell.sinks.shipment import Shipment, SinkError
from gleanwell.sinks.targets import describe
from gleanwell.store.encoding import digest, dumps

# With whole articles in the rows, this stays near the megabyte that many receivers accept.
BATCH_ROWS = 100
TIMEOUT_SECONDS = 30


def send(sink: WebhookSink, shipment: Shipment, token: str | None) -> None:
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    rows = shipment.rows()
    with httpx.Client(headers=headers, timeout=TIMEOUT_SECONDS) as client:
        for number in count(1):
            if not (batch := list(islice(rows, BATCH_ROWS))):
                return
            body = dumps({"task": shipment.task, "run": shipment.run, "batch": number, "rows": batch})
            identity = digest([shipment.run, [(row["_key"], row.get("_changed_at")) for row in batch]])
            try:
                reply = client.post(sink.url, content=body, headers={"Idempotency-Key": identity})
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                cause = f"The webhook {describe(sink)} could not be reached ({type(error).__name__})."
                raise SinkError(cause, "Check the receiver.") from None
            if not reply.is_success:
                raise SinkError(f"The webhook {describe(sink)} answers {reply.status_code}.", "Check the receiver.")
