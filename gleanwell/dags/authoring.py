"""The steps of the authoring and repair DAGs: draft, approval by a person, activate."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any

from airflow.providers.standard.operators.hitl import HITLOperator
from airflow.sdk.exceptions import AirflowFailException, AirflowSkipException

from gleanwell.dags.step import link_to, opened, page_url, secret, use_model_connection
from gleanwell.schemas import dag_names

if TYPE_CHECKING:
    from airflow.sdk import Context

    from gleanwell.store import Store

MODEL_CONNECTION = "gleanwell_model"
# A draft that nobody looks at for this long is of a site that may have changed since.
_APPROVAL_WAIT = timedelta(days=14)


def draft(store: Store, context: Context) -> int:
    """Probe, understand, instantiate, sample, gate and the rounds of feedback. They loop, so they are one task."""
    from gleanwell.schemas.drafts import Asked
    from gleanwell.workflow.review import drafting, jobs

    params, dag_run = context["params"], context["dag_run"]
    job_id = params.get("job")
    if not job_id:
        author = getattr(dag_run, "triggering_user_name", None) or "airflow"
        asked = Asked(
            description=params.get("description") or "",
            hints=jobs.hints_of(params.get("hint")),
            example=params.get("example") or "",
            dag_run=dag_run.run_id,
        )
        is_repair = dag_run.dag_id == dag_names.REPAIR
        job_id = jobs.submit(store, "repair" if is_repair else "author", params.get("task") or "", asked, author)[0].id
    link_to(context, f"jobs/{job_id}")
    if store.settings.model:
        use_model_connection(MODEL_CONNECTION)
    drafting.carry_out(store, job_id, secret)
    return int(job_id)


class Approval(HITLOperator):
    """Waits for a person, unless that is switched off or they have already answered on our page."""

    def __init__(self, **options: Any) -> None:
        choices = [dag_names.APPROVE, dag_names.REJECT]
        super().__init__(subject="Approve the config?", options=choices, response_timeout=_APPROVAL_WAIT, **options)

    def execute(self, context: Context) -> Any:
        with opened(self) as store:
            job = store.jobs.get(context["ti"].xcom_pull(task_ids="draft"))
        if job.state != "review" or not context["params"]["approval"]:
            return {"chosen_options": [dag_names.APPROVE], "responded_by_user": {"name": job.author}}
        self.subject = f"Approve the config of {job.name}?"
        self.body = f"[See the sample rows, the report and the config]({page_url(f'jobs/{job.id}')})"
        return super().execute(context)  # type: ignore[no-untyped-call,unused-ignore]

    def execute_complete(self, context: Context, event: dict[str, Any]) -> Any:
        if event.get("error_type") == "timeout":
            raise AirflowFailException(f"Nobody answered within {_APPROVAL_WAIT.days} days.")
        return super().execute_complete(context, event)


def activate(store: Store, context: Context) -> None:
    from gleanwell.workflow.review import jobs
    from gleanwell.workflow.runs import outputs

    job = store.jobs.get(context["ti"].xcom_pull(task_ids="draft"))
    answer = context["ti"].xcom_pull(task_ids=dag_names.APPROVAL)
    # A correction may have handed the job to a later run of this DAG.
    if job.state == "review" and job.arguments.get("dag_run") in (None, context["dag_run"].run_id):
        decide = jobs.approve if answer["chosen_options"] == [dag_names.APPROVE] else jobs.reject
        decide(store, job, answer["responded_by_user"]["name"])
        job = store.jobs.get(job.id)
    if job.version_id is None or store.versions.get(job.version_id).state not in ("active", "retired"):
        raise AirflowSkipException("The draft was not approved.")
    outputs.require_delivered(store, store.versions.get(job.version_id).task_id, secret)
