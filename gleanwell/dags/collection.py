"""The steps of the collection DAG. They pass ids, and none of them can reach a model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
from airflow.sdk import Asset, AssetAlias
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from gleanwell.dags.notifying import notify
from gleanwell.dags.step import link_to, opened, secret
from gleanwell.schemas import dag_names
from gleanwell.schemas.errors import Refusal

if TYPE_CHECKING:
    from airflow.sdk import Context

    from gleanwell.schemas.tasks import Task
    from gleanwell.store import Store

# Stands for the asset of whichever task the fixed DAG ran.
ANY_ASSET = "gleanwell"


def validate(store: Store, context: Context) -> int:
    """Pins the active version for the whole DAG run."""
    from gleanwell.collectors.checks import check_config

    version = store.versions.active(_task(store, context))
    check_config(version.config)
    return version.id


def sample(store: Store, context: Context) -> int:
    from gleanwell.workflow.runs import running

    run_id = running.start(store, _from(context, "validate"), "sample", scheduled_at=context["dag_run"].run_after)
    return running.collect(store, run_id, secrets=secret).id


def gate_sample(store: Store, context: Context) -> list[int]:
    """Opens the full run once the sample has passed, and gives a share for each worker."""
    from gleanwell.workflow.operations import scheduling
    from gleanwell.workflow.runs import running

    _gate(store, context, _from(context, "sample"))
    scheduled_at = context["dag_run"].run_after
    missed = scheduling.first_missed(store, _task(store, context), scheduled_at)
    run_id = running.start(store, _from(context, "validate"), scheduled_at=scheduled_at, covers_since=missed)
    context["ti"].xcom_push("run", run_id)
    return list(range(context["params"].get("workers") or store.settings.dag_workers))


def collect(store: Store, context: Context) -> None:
    from gleanwell.workflow.runs import running

    running.collect(store, _full_run(context), secrets=secret)


def gate(store: Store, context: Context) -> None:
    _gate(store, context, _full_run(context))


def publish(store: Store, context: Context) -> dict[str, int]:
    """Sinks are tried first, for the sake of DAGs that read them. One that is down does not hold back the asset."""
    from gleanwell.workflow.runs import outputs, running

    run = running.publish(store, _full_run(context))
    task, counters = store.tasks.get(run.task_id), store.runs.counters(run.id)
    link_to(context, f"runs/{run.id}/report")
    losses = [each.error for each in outputs.deliver(store, task.id, secret) if each.delivered_at]
    context["ti"].xcom_push("losses", losses)
    notify(store, context, task)
    facts = {"run": run.id, "rows": run.rows} | {
        what: counters[f"rows_{what}"] for what in ("new", "changed", "removed")
    }
    events: Any = context["outlet_events"]
    for outlet in context["task"].outlets:
        if isinstance(outlet, AssetAlias):
            events[outlet].add(Asset(dag_names.scheduled(task.name)), extra=facts)
        else:
            events[outlet].extra = facts
    return facts


def deliver(store: Store, context: Context) -> None:
    """Fails, and is tried again, while rows wait for a sink."""
    from gleanwell.workflow.runs import outputs

    task = _task(store, context)
    try:
        outputs.require_delivered(store, task.id, secret)
    finally:
        notify(store, context, task)
    if losses := context["ti"].xcom_pull(task_ids="publish", key="losses"):
        raise AirflowFailException(" ".join(losses))


class AfterFailure(TriggerDagRunOperator):
    """Sends the alerts, and starts a repair if the task has opted in and the config is to blame."""

    def execute(self, context: Context) -> None:
        from gleanwell.workflow.review import jobs

        with opened(self) as store:
            task = store.tasks.find(_task_name(context))
            if task is None:
                raise AirflowSkipException("There is no such task.")
            notify(store, context, task)
            job = jobs.automatic_repair(store, task)
        if job is None:
            raise AirflowSkipException("No repair is started.")
        self.trigger_run_id, self.conf = dag_names.job_run(job.id), {"task": task.name, "job": job.id}
        super().execute(context)  # type: ignore[no-untyped-call,unused-ignore]


def _task_name(context: Context) -> str:
    dag_id = context["dag_run"].dag_id
    if dag_id.startswith(dag_names.SCHEDULED_PREFIX):
        return dag_id.removeprefix(dag_names.SCHEDULED_PREFIX)
    return str(context["params"]["task"] or "")


def _task(store: Store, context: Context) -> Task:
    return store.tasks.named(_task_name(context))


def _from(context: Context, step: str) -> int:
    return int(context["ti"].xcom_pull(task_ids=step))


def _full_run(context: Context) -> int:
    return int(context["ti"].xcom_pull(task_ids="gate_sample", key="run"))


def _gate(store: Store, context: Context, run_id: int) -> None:
    from gleanwell.workflow.runs import running

    report, url = running.gate(store, run_id), link_to(context, f"runs/{run_id}/report")
    if not report.passed:
        raise Refusal(report.verdict, f"{report.next_step} The report is at {url}")
