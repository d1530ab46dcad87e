"""Sends a task's alerts from inside Airflow, to the webhook and to the notifiers that the DAG file gave."""

from __future__ import annotations

from copy import deepcopy
from functools import partial
from typing import TYPE_CHECKING, Any

from gleanwell.schemas.errors import GleanwellError

if TYPE_CHECKING:
    from airflow.sdk import BaseNotifier, Context

    from gleanwell.schemas.tasks import Task
    from gleanwell.store import Store
    from gleanwell.workflow.operations.channels import Alert

# Set when the DAG file is loaded. They are not arguments of an operator, which Airflow would store and show.
NOTIFIERS: list[BaseNotifier] = []


def notify(store: Store, context: Context, task: Task) -> bool:
    """An alert that cannot be sent must not fail a good run. The next check sends it."""
    from gleanwell.dags.step import secret
    from gleanwell.workflow.operations.alerts import try_alerts

    return not try_alerts(store, task.id, [partial(_send, notifier, context) for notifier in NOTIFIERS], secret)


def watch(store: Store, context: Context) -> None:
    """Finds what no run reports: tasks that have stopped, and deliveries that still wait."""
    from gleanwell.dags.step import secret
    from gleanwell.workflow.runs.outputs import require_delivered

    try:
        require_delivered(store, secrets=secret)
    finally:
        unsent = [task.name for task in store.tasks.all() if not notify(store, context, task)]
    if unsent:
        raise GleanwellError(f"Alerts could not be sent for {', '.join(unsent)}.", "The log above says why.")


def _send(notifier: BaseNotifier, context: Context, alert: Alert) -> None:
    extended: Any = {**context, "gleanwell_alert": alert.text, "gleanwell_alert_facts": alert.model_dump()}
    try:
        # Rendering overwrites a notifier's templates.
        deepcopy(notifier)(extended)
    except Exception as error:  # noqa: BLE001  # Each provider's notifier raises errors of its own.
        # Their words may hold the address that was called, with its token.
        cause = f"{type(notifier).__name__} failed with {type(error).__name__}."
        raise GleanwellError(cause, "Check its connection.") from None
