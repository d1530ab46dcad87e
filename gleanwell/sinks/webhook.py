"""Posts rows as JSON, in numbered batches, and goes on from the batch at which it stopped."""

import logging
import time
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from itertools import count, islice

import httpx

from gleanwell.schemas.base import Row
from gleanwell.schemas.sinks import WebhookSink
from gleanwell.sinks.shipment import Postponed, Progress, Shipment, SinkError
from gleanwell.sinks.targets import describe
from gleanwell.store.encoding import digest, dumps

# With whole articles in the rows, this stays near the megabyte that many receivers accept.
BATCH_ROWS = 100
TIMEOUT_SECONDS = 30
# A `Retry-After` is sat out this often for one batch, if it is this short. Otherwise the rows wait in the store.
MOST_WAITS, LONGEST_WAIT = 3, timedelta(seconds=60)
# A receiver that asks for more than this has most likely made a slip, which must not close its queue for years.
LONGEST_POSTPONEMENT = timedelta(days=1)


def quiet_client(seconds: float) -> httpx.Client:
    """httpx logs each URL that it calls, and a webhook's is a secret."""
    logging.getLogger("httpx").setLevel(logging.WARNING)
    return httpx.Client(timeout=seconds)


def send(sink: WebhookSink, shipment: Shipment, token: str | None, progress: Progress) -> None:
    rows = islice(shipment.rows(), progress.batches * BATCH_ROWS, None)
    with quiet_client(TIMEOUT_SECONDS) as client:
        poster = _Poster(client, sink, shipment, token, progress)
        for number in count(progress.batches + 1):
            if not (batch := list(islice(rows, BATCH_ROWS))):
                return
            poster.post(number, batch)
            progress.advance(number)


class _Poster:
    def __init__(
        self, client: httpx.Client, sink: WebhookSink, shipment: Shipment, token: str | None, progress: Progress
    ) -> None:
        self._client, self._sink, self._shipment, self._progress = client, sink, shipment, progress
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token.strip()}"

    def post(self, number: int, rows: list[Row]) -> None:
        """A batch that is too large for the receiver goes in halves, and one row without its longest value."""
        status = self._patiently(number, rows).status_code
        if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE and len(rows) > 1:
            self.post(number, rows[: len(rows) // 2])
            self.post(number, rows[len(rows) // 2 :])
        elif status == httpx.codes.REQUEST_ENTITY_TOO_LARGE and (smaller := self._progress.shrink(rows[0])):
            self.post(number, [smaller])
        elif not httpx.codes.is_success(status):
            raise SinkError(f"The webhook {describe(self._sink)} answers {status}.", "Check the receiver.")

    def _patiently(self, number: int, rows: list[Row]) -> httpx.Response:
        for waits in count():
            reply = self._once(number, rows)
            if reply.is_success or (wait := _retry_after(reply)) is None:
                break
            if wait > LONGEST_WAIT or waits == MOST_WAITS:
                until = datetime.now(UTC) + wait
                cause = f"The webhook {describe(self._sink)} answers {reply.status_code}, and asks to be left alone"
                raise Postponed(f"{cause} until {until:%Y-%m-%d %H:%M:%S} UTC.", until)
            time.sleep(wait.total_seconds())
        return reply

    def _once(self, number: int, rows: list[Row]) -> httpx.Response:
        task, run = self._shipment.task, self._shipment.run
        body = dumps({"task": task, "run": run, "batch": number, "rows": rows})
        identity = digest([run, [(row["_key"], row.get("_changed_at")) for row in rows]])
        try:
            return self._client.post(
                self._sink.url, content=body, headers=self._headers | {"Idempotency-Key": identity}
            )
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            cause = f"The webhook {describe(self._sink)} could not be reached ({type(error).__name__})."
            raise SinkError(cause, "Check the receiver.") from None


def _retry_after(reply: httpx.Response) -> timedelta | None:
    """The header holds seconds, or a date."""
    text = reply.headers.get("Retry-After", "").strip()
    try:
        if text.replace(".", "", 1).isdecimal():
            return timedelta(seconds=min(float(text), LONGEST_POSTPONEMENT.total_seconds()))
        moment = parsedate_to_datetime(text)
    except ValueError:
        return None
    wait = moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)
    return min(max(wait, timedelta()), LONGEST_POSTPONEMENT)
