"""The ids under which Airflow knows Gleanwell's DAGs."""

COLLECT = "gleanwell_collect"
AUTHOR = "gleanwell_author"
REPAIR = "gleanwell_repair"
WATCH = "gleanwell_watch"
TAG = "gleanwell"
APPROVAL = "approval"
"""The task that waits for a person."""
APPROVE, REJECT = "Approve", "Reject"
SCHEDULED_PREFIX = "gleanwell."
PAGES = "/gleanwell"


def scheduled(task: str) -> str:
    """The id of a scheduled task's DAG, and the name of every task's asset."""
    return SCHEDULED_PREFIX + task


def job_run(job_id: int) -> str:
    """The id of the DAG run that carries out an authoring job."""
    return f"job-{job_id}"
