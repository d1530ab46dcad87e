"""Tells people when a task's state changes for the worse, and when it recovers."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal

from gleanwell.schemas.base import Model
from gleanwell.schemas.errors import GleanwellError
from gleanwell.schemas.runs import Run
from gleanwell.schemas.tasks import Task
from gleanwell.store import Store
from gleanwell.store.statistics import times_of_new_rows
from gleanwell.workflow.health import Health, health_of

# Above this, the site is struggling or turning us away, even if retries still get every page.
FAILED_REQUESTS = 0.1
# Above this, a run read the same records again and again.
DUPLICATES = 0.99
# A task is quiet when it has had no new rows for this many times its longest wait so far.
QUIET_FACTOR = 2
# With fewer waits than this, nothing is unusual yet.
_KNOWN_WAITS = 4
_RUNS_REMEMBERED = 400
_WEBHOOK_SECONDS = 10


class Alert(Model):
    task: str
    alert: str
    state: Literal["firing", "resolved"]
    run: int | None
    text: str


Send = Callable[[Alert], None]


def send_alerts(store: Store, task: Task, channels: Sequence[Send] = (), now: datetime | None = None) -> list[Alert]:
    """A state is recorded only once its alert is out, so one that could not be sent is tried again."""
    now = now or datetime.now(UTC)
    if url := store.settings.alert_webhook:
        channels = [*channels, lambda alert: _post(url, alert)]
    if not channels:
        return []
    health, known, sent = health_of(store, task, now), store.alerts.states(task.id), []
    run = health.judged.id if health.judged else None
    for name, state, text in _states(store, health):
        if state != known.get(name, "ok"):
            sent.append(
                Alert(
                    task=task.name,
                    alert=name,
                    state="resolved" if state == "ok" else "firing",
                    run=run,
                    text=f"{task.name}: {text}",
                )
            )
            for send in channels:
                send(sent[-1])
            store.alerts.set(task.id, name, state)
    return sent


def _states(store: Store, health: Health) -> Iterator[tuple[str, str, str]]:
    """Each alert that can be evaluated, with its state and what to say on entering that state."""
    if (run := health.judged) and run.report:
        failed = run.state == "failed"
        yield (
            "gate",
            _state(failed),
            f"{run.report.verdict} {run.report.next_step}" if failed else "runs pass the gate again.",
        )
        counters = store.runs.counters(run.id)
        share = _failed_share(store, run, counters.get("retries", 0))
        yield "failed_requests", _state(share > FAILED_REQUESTS), f"{share:.0%} of the requests of run {run.id} failed."
        duplicates = counters.get("duplicates", 0)
        share = duplicates / (duplicates + run.rows or 1)
        yield "duplicates", _state(share > DUPLICATES), f"{share:.1%} of the records of run {run.id} were duplicates."
    yield (
        "stalled",
        _state(health.stalled),
        "it has stopped publishing." if health.stalled else "it is not overdue any more.",
    )
    if published := health.published:
        quiet = _is_quiet(store, published)
        yield (
            "quiet",
            _state(quiet),
            "it has had no new rows for unusually long." if quiet else "it has new rows again.",
        )
        new = store.runs.counters(published.id).get("rows_new", 0)
        if new and health.task.options.alert_new_rows:
            yield "new_rows", f"run {published.id}", f"run {published.id} published {new:,} new rows."


def _state(firing: bool) -> str:
    return "firing" if firing else "ok"


def _failed_share(store: Store, run: Run, retries: int) -> float:
    pages = store.pages.tally(run.id)
    failed = sum(
        count for (_, what), count in pages.items() if what not in ("ok", "past_end", "queued", "leased", "held")
    )
    return (failed + retries) / (run.pages + retries or 1)


def _is_quiet(store: Store, published: Run) -> bool:
    times = times_of_new_rows(store.database, published.task_id, _RUNS_REMEMBERED)
    waits = [later - earlier for later, earlier in pairwise(times)]
    return len(waits) >= _KNOWN_WAITS and published.scheduled_at - times[0] > QUIET_FACTOR * max(waits)


def _post(url: str, alert: Alert) -> None:
    import httpx

    advice = "Check GLEANWELL_ALERT_WEBHOOK. The alert is tried again at the next check."
    # The URL is left out of messages, because such URLs often hold a token.
    try:
        reply = httpx.post(url, json=alert.model_dump(), timeout=_WEBHOOK_SECONDS)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise GleanwellError(f"The alert webhook cannot be reached ({type(error).__name__}).", advice) from None
    if not reply.is_success:
        raise GleanwellError(f"The alert webhook answers {reply.status_code}.", advice)
