"""The DAGs. All are static, and a scheduled task's is stamped from the same definition as the fixed one."""

import logging
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any

import pendulum
from airflow.sdk import DAG, Asset, AssetAlias, BaseNotifier, CronTriggerTimetable, Param, get_parsing_context
from airflow.sdk.exceptions import AirflowException
from croniter import croniter

from gleanwell.dags import authoring, collection, notifying
from gleanwell.dags.step import LinkedStep, Step
from gleanwell.schemas import dag_names
from gleanwell.settings import load_settings
from gleanwell.workflow.operations.manifest import read_manifest

log = logging.getLogger("gleanwell.dags")

_SHARED: dict[str, Any] = {"tags": {dag_names.TAG}, "catchup": False, "is_paused_upon_creation": False}
# A retry resumes where the run stopped, so it is cheap. These ride out a restart of the database or a worker.
_RETRIES: dict[str, Any] = {
    "owner": "gleanwell",
    "retries": 4,
    "retry_delay": timedelta(seconds=10),
    "retry_exponential_backoff": 2,
}
_OPTIONAL_TEXT = ["null", "string"]


def all_dags(notifiers: Sequence[BaseNotifier]) -> Iterator[DAG]:
    notifying.NOTIFIERS[:] = notifiers
    wanted = get_parsing_context().dag_id
    if wanted and wanted.startswith(dag_names.SCHEDULED_PREFIX):
        # A worker needs only the steps, and the id names the task. So the manifest need not have reached it.
        yield _scheduled(wanted.removeprefix(dag_names.SCHEDULED_PREFIX))
        return
    task = Param(None, type=_OPTIONAL_TEXT, title="Task", description="The name of a stored task.")
    workers = Param(None, type=["null", "integer"], minimum=1, maximum=64, title="Tasks that share the run")
    params, outlet = {"task": task, "workers": workers}, AssetAlias(collection.ANY_ASSET)
    yield _collection(dag_names.COLLECT, outlet, params=params, description="Runs a stored task.")
    yield _drafting(dag_names.AUTHOR, "Turns a description into a checked config.", _authoring_params())
    yield _drafting(dag_names.REPAIR, "Repairs a task whose site has changed.", {"task": task})
    yield _watch()
    if not wanted:
        yield from _from_manifest()


def _from_manifest() -> Iterator[DAG]:
    entries: list[Any] = read_manifest(load_settings())
    for entry in entries:
        try:
            if not croniter.is_valid(entry["cron"]):
                raise ValueError("not a cron expression")
            zone = pendulum.timezone(entry["timezone"])
            since = pendulum.parse(entry["since"], tz=zone) if entry.get("since") else None
            schedule = CronTriggerTimetable(entry["cron"], timezone=zone)
            yield _scheduled(entry["name"], schedule=schedule, start_date=since, description=str(entry["description"]))
        except (AirflowException, LookupError, TypeError, ValueError, AttributeError) as error:
            log.error("The manifest's entry %r is left out: %s", entry, error)


def _scheduled(name: str, **options: Any) -> DAG:
    """It has no params, since checking them is half the cost of making a DAG, and there may be hundreds."""
    dag_id = dag_names.scheduled(name)
    return _collection(dag_id, Asset(dag_id), dag_display_name=name, max_active_runs=1, **options)


def _collection(dag_id: str, outlet: Asset | AssetAlias, **options: Any) -> DAG:
    with DAG(dag_id, **_SHARED, **options) as dag:
        validate = Step(task_id="validate", step=collection.validate, **_RETRIES)
        sample = Step(task_id="sample", step=collection.sample, **_RETRIES)
        gate_sample = LinkedStep(task_id="gate_sample", step=collection.gate_sample, **_RETRIES)
        collect = Step.partial(task_id="collect", step=collection.collect, **_RETRIES).expand(share=gate_sample.output)
        gate = LinkedStep(task_id="gate", step=collection.gate, **_RETRIES)
        publish = LinkedStep(task_id="publish", step=collection.publish, outlets=[outlet], **_RETRIES)
        failure = collection.AfterFailure(
            task_id="alert_and_repair", trigger_dag_id=dag_names.REPAIR, trigger_rule="one_failed", **_RETRIES
        )
        validate >> sample >> gate_sample
        collect >> gate >> [publish, failure]
        publish >> Step(task_id="deliver", step=collection.deliver, **_RETRIES)
    return dag


def _authoring_params() -> dict[str, Param]:
    example = "For example: Collect the title, date and author of every post at https://example.org/blog"
    return {
        "description": Param(None, type=_OPTIONAL_TEXT, format="multiline", title="Description", description=example),
        "task": Param(None, type=_OPTIONAL_TEXT, title="Name", description="Without one, a name is made up."),
    }


def _drafting(dag_id: str, description: str, params: dict[str, Param]) -> DAG:
    params |= {
        "hint": Param(
            None, type=_OPTIONAL_TEXT, title="Hint", description="Such as: the date is the one after Published"
        ),
        "example": Param(None, type=_OPTIONAL_TEXT, title="Example", description="One row as it should be, in JSON."),
        "approval": Param(True, type="boolean", title="Wait for a person's approval"),
        "job": Param(None, type=["null", "integer"], section="Set by Gleanwell's pages", title="Job"),
    }
    # Runs that wait for a person stay active, and must not keep new ones from starting.
    with DAG(
        dag_id,
        description=description,
        params=params,
        max_active_runs=256,
        default_args={"owner": "gleanwell"},
        **_SHARED,
    ) as dag:
        draft = LinkedStep(task_id="draft", step=authoring.draft)
        # Airflow 3.3 fails a task that is answered within a second of asking. The retry asks again, if need be.
        approval = authoring.Approval(task_id=dag_names.APPROVAL, **_RETRIES)
        draft >> approval >> Step(task_id="activate", step=authoring.activate, **_RETRIES)
    return dag


def _watch() -> DAG:
    description = "Alerts on tasks that have stopped, and retries deliveries."
    with DAG(
        dag_names.WATCH,
        description=description,
        schedule="17 * * * *",
        max_active_runs=1,
        default_args={"owner": "gleanwell"},
        **_SHARED,
    ) as dag:
        Step(task_id="watch", step=notifying.watch)
    return dag
