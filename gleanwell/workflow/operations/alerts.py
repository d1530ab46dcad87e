"""Tells people when a task's state changes for the worse, when it recovers, and when its rows meet a condition."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import islice, pairwise
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gleanwell.schemas.config import Config, SecretName
from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.schemas.runs import Run
from gleanwell.schemas.sinks import PREVIOUS
from gleanwell.schemas.tasks import AlertRule, Task
from gleanwell.store import Store
from gleanwell.store.encoding import digest
from gleanwell.store.upkeep.statistics import times_of_new_rows
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.operations.channels import Alert, Send, send_to
from gleanwell.workflow.operations.conditions import Test, parse_condition
from gleanwell.workflow.operations.scheduling import has_stalled
from gleanwell.workflow.runs.outputs import secret_value

log = logging.getLogger("gleanwell.alerts")

# Above this, the site is struggling or turning us away, even if retries still get every page.
FAILED_REQUESTS = 0.1
# Above this, a run read the same records again and again.
DUPLICATES = 0.99
# A task is quiet when it has had no new rows for this many times its longest wait so far.
QUIET_FACTOR = 2
# With fewer waits than this, nothing is unusual yet.
_KNOWN_WAITS = 4
_RUNS_REMEMBERED = 400
# The last run that has a verdict is looked for among so many.
_RECENT_RUNS = 10
# How many changes an alert carries as data, and how many of them its text spells out, with how much of each value.
_ROWS_CARRIED, _ROWS_TOLD, _VALUE_CHARACTERS = 100, 10, 80


def add_alert(store: Store, task: Task, rule: AlertRule, author: str | None = None) -> None:
    """Its condition is asked of the runs that are published from now on."""
    check_rule(rule, store.versions.active(task).config)
    if rule not in task.options.alerts:
        start_from_now(store, task, rule)
        store.tasks.change_options(task.id, author, alerts=(*task.options.alerts, rule))


def start_from_now(store: Store, task: Task, rule: AlertRule) -> None:
    store.alerts.set(task.id, _state_name(rule), str(task.published_run_id or 0))


def remove_alert(store: Store, task: Task, rule: AlertRule, author: str | None = None) -> None:
    store.tasks.change_options(task.id, author, alerts=tuple(each for each in task.options.alerts if each != rule))


def check_rule(rule: AlertRule, config: Config) -> None:
    if rule.when:
        _condition(rule.when, config)
    elif not rule.to:
        raise UsageError("An alert needs a condition, a receiver, or both.", "Give `when` or `to`.")
    if rule.to:
        try:
            TypeAdapter(SecretName).validate_python(rule.to)
        except ValidationError:
            advice = "Put the address in an environment variable, and give that variable's name."
            raise UsageError("An alert's receiver is the name of a secret, since the task keeps it.", advice) from None


def try_alerts(store: Store, task_id: int, channels: Sequence[Send] = (), secrets: Secrets | None = None) -> str | None:
    """An alert that cannot be sent must not fail a good run, so this only gives the reason. The next check sends it."""
    task = store.tasks.get(task_id)
    try:
        send_alerts(store, task, channels, secrets=secrets)
    except GleanwellError as error:
        log.warning("alert not sent", extra={"facts": {"task": task.name, "error": str(error)}})
        return str(error)
    return None


def send_alerts(
    store: Store,
    task: Task,
    channels: Sequence[Send] = (),
    now: datetime | None = None,
    secrets: Secrets | None = None,
) -> list[Alert]:
    """A state is recorded only once its alert is out, so one that could not be sent is tried again.

    Each of the task's own receivers has states of its own, and one that is down holds back no other.
    """
    given = {"GLEANWELL_ALERT_WEBHOOK": store.settings.alert_webhook, "GLEANWELL_ALERT_URLS": store.settings.alert_urls}
    usual: list[Send] = [*channels, *(partial(send_to, urls, name) for name, urls in given.items() if urls)]
    sent, failures = [], []
    for rule in (AlertRule(), *task.options.alerts):
        receivers: list[Send] = [partial(_send_to_secret, rule.to, secrets)] if rule.to else usual
        try:
            for name, state, alert in _due(store, task, rule, now or datetime.now(UTC)) if receivers else ():
                if alert:
                    for send in receivers:
                        send(alert)
                    sent.append(alert)
                store.alerts.set(task.id, name, state)
        except GleanwellError as error:
            failures.append(error)
    if failures:
        raise failures[0]
    return sent


def _send_to_secret(name: str, secrets: Secrets | None, alert: Alert) -> None:
    send_to(secret_value(name, secrets) or "", name, alert)


def _state_name(rule: AlertRule) -> str:
    return f"when {digest([rule.when, rule.to])}"


def _condition(text: str, config: Config) -> Test:
    return parse_condition(text, {column.name: column.kind for column in config.columns})


def _due(store: Store, task: Task, rule: AlertRule, now: datetime) -> Iterator[tuple[str, str, Alert | None]]:
    """Each state that has changed, with the alert that tells of it."""
    known, last = store.alerts.states(task.id), task.published_run_id
    if rule.when:
        if last and (seen := int(known.get(_state_name(rule), 0))) < last:
            holds = _condition(rule.when, store.versions.active(task).config)
            changes = filter(holds, store.history.changes(task.id, seen, last))
            yield _state_name(rule), str(last), _about_rows(task, rule.when, changes)
        return
    recent = store.runs.of_task(task.id, version_id=task.active_version_id, limit=_RECENT_RUNS)
    judged = next((run for run in recent if run.shows_health and run.report), None)
    for name, state, text in (*(_states_of_run(store, judged) if judged else ()), *_states_of_task(store, task, now)):
        own = f"{name} to {rule.to}" if rule.to else name
        if state == known.get(own, "ok"):
            continue
        if name == "new_rows":
            yield own, state, _about_rows(task, name, store.history.rows(task.id, "new", last), text)
        else:
            facts: dict[str, Any] = {"state": "resolved" if state == "ok" else "firing", "text": f"{task.name}: {text}"}
            yield own, state, Alert(task=task.name, alert=name, run=judged and judged.id, **facts)


def _about_rows(task: Task, name: str, changes: Iterable[dict[str, Any]], headline: str = "") -> Alert | None:
    changes = iter(changes)
    if not (rows := list(islice(changes, _ROWS_CARRIED))):
        return None
    total = len(rows) + sum(1 for _ in changes)
    headline = headline or f"“{name}” holds for {total:,} row{'s' * (total != 1)}."
    lines = [f"{task.name}: {headline}", *map(_line, rows[:_ROWS_TOLD])]
    lines += [f"… and {total - _ROWS_TOLD:,} more."] * (total > _ROWS_TOLD)
    return Alert(
        task=task.name, alert=name, state="firing", run=task.published_run_id, text="\n".join(lines), rows=rows
    )


def _line(row: dict[str, Any]) -> str:
    def short(value: object) -> str:
        text = " ".join(str("blank" if value is None else value).split())
        return text if len(text) <= _VALUE_CHARACTERS else f"{text[:_VALUE_CHARACTERS]}…"

    before = {name: f" (was {short(value)})" for name, value in row.get(PREVIOUS, {}).items()}
    cells = [f"{name}: {short(value)}{before.get(name, '')}" for name, value in row.items() if name[0] != "_"]
    return f"- {', '.join(cells)} {row.get('_url', '')}"


def _states_of_run(store: Store, run: Run) -> Iterator[tuple[str, str, str]]:
    """Each alert about the last judged run, with its state and what to say on entering that state."""
    assert run.report
    refusal = f"{run.report.verdict} {run.report.next_step}"
    yield "gate", _state(run.is_refused), refusal if run.is_refused else "runs pass the gate again."
    counters = store.runs.counters(run.id)
    share = _failed_share(store, run, counters.get("retries", 0))
    yield "failed_requests", _state(share > FAILED_REQUESTS), f"{share:.0%} of the requests of run {run.id} failed."
    duplicates = counters.get("duplicates", 0)
    share = duplicates / (duplicates + run.rows or 1)
    yield "duplicates", _state(share > DUPLICATES), f"{share:.1%} of the records of run {run.id} were duplicates."


def _states_of_task(store: Store, task: Task, now: datetime) -> Iterator[tuple[str, str, str]]:
    """The same for the alerts about the task's publications and deliveries."""
    published = store.runs.get(task.published_run_id) if task.published_run_id else None
    stalled = has_stalled(task, published.published_at if published else None, now)
    yield "stalled", _state(stalled), "it has stopped publishing." if stalled else "it is not overdue any more."
    error = next(filter(None, (each.error for each in store.deliveries.pending(task.id))), None)
    yield "delivery", _state(bool(error)), f"rows wait for a sink. {error}" if error else "all its rows are delivered."
    if published:
        quiet = _is_quiet(store, published)
        yield (
            "quiet",
            _state(quiet),
            "it has had no new rows for unusually long." if quiet else "it has new rows again.",
        )
        new = store.runs.counters(published.id).get("rows_new", 0)
        if new and task.options.alert_new_rows:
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
