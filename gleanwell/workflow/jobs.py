"""Authoring jobs as people see them: submitted, then reviewed. `drafting` does the work in between."""

import json
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from gleanwell.schemas.base import Model, Row
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Job, Task
from gleanwell.store import Store
from gleanwell.store.tasks import check_name
from gleanwell.workflow import running
from gleanwell.workflow.manifest import write_manifest
from gleanwell.workflow.scheduling import follow_description

AUTOMATIC = "automatic repair"


def hints_of(text: str | None) -> list[str]:
    return [text.strip()] if text and text.strip() else []


class Asked(Model):
    """A job's arguments."""

    description: str = ""
    edit: bool = False
    """The description replaces that of an existing task."""
    hints: list[str] = []
    example: str = ""
    """One row, as JSON."""
    chosen: dict[str, str] = {}
    """For a field, the id of the candidate that a person chose."""
    dag_run: str | None = None
    """Set where the DAG run came first, and made the job."""

    def examples(self) -> list[Row]:
        try:
            return [TypeAdapter(Row).validate_python(json.loads(self.example))] if self.example.strip() else []
        except (ValueError, ValidationError):
            raise UsageError("The example is not a row in JSON.", 'Write it like {"title": "Road closure"}.') from None


def submit(store: Store, kind: Literal["author", "repair"], name: str, asked: Asked, author: str) -> Job:
    asked.examples()
    if kind == "repair":
        store.versions.active(store.tasks.named(name))
    elif not asked.description.strip():
        raise UsageError("The description is empty.", "Say what you want, and from which address.")
    elif name:
        check_name(name)
    return store.jobs.create(kind, name, asked.model_dump(mode="json"), author)


def correct(store: Store, job: Job, by: str, correction: Asked) -> Job:
    """A new job in place of one that is in review or was refused. Earlier corrections still hold."""
    before = Asked.model_validate(job.arguments)
    if job.state not in ("review", "refused", "failed"):
        raise UsageError("This draft has already been decided on.", "Repair or edit the task to change it.")
    changes = {
        "description": correction.description or before.description,
        "hints": before.hints + correction.hints,
        "example": correction.example.strip() or before.example,
        "chosen": before.chosen | correction.chosen,
        "dag_run": None,
    }
    corrected = submit(store, job.kind, job.name, before.model_copy(update=changes), by)
    _close(store, job, by, f"Replaced by a correction from {by}.")
    return corrected


def approve(store: Store, job: Job, by: str) -> None:
    """Turns down a draft that has since been replaced. A repair has had its full run, which is published."""
    if job.state != "review" or job.version_id is None or job.run_id is None:
        raise UsageError("This draft is not waiting for approval.", "It was decided on, or has since been replaced.")
    version = store.versions.get(job.version_id)
    before = store.tasks.get(version.task_id)
    store.versions.activate(version.id, by)
    run = store.runs.get(job.run_id)
    if run.kind == "full" and not run.pruned and run.id > (before.published_run_id or 0):
        running.publish(store, run.id)
    follow_description(store, before, version, by)
    write_manifest(store)
    store.jobs.update(job.id, state="done", message=f"Approved by {by}.")


def reject(store: Store, job: Job, by: str) -> None:
    if job.state not in ("review", "refused", "failed"):
        raise UsageError("This draft is not waiting for approval.", "It was decided on, or is still being made.")
    _close(store, job, by, f"{'Rejected' if job.state == 'review' else 'Dismissed'} by {by}.")


def automatic_repair(store: Store, task: Task) -> Job | None:
    """One repair for each breakage: none while another has been asked for since the last publication."""
    last = next(iter(store.runs.of_task(task.id, version_id=task.active_version_id, limit=1)), None)
    if not task.options.auto_repair or last is None or last.report is None or task.removed_at:
        return None
    if not any(finding.blocks and finding.blame == "config" for finding in last.report.findings):
        return None
    version = store.versions.active(task)
    published = store.runs.get(task.published_run_id).published_at if task.published_run_id else None
    since = max(filter(None, [published, version.created_at]))
    if any(job.kind == "repair" and job.created_at > since for job in store.jobs.recent(task.name)):
        return None
    return submit(store, "repair", task.name, Asked(), AUTOMATIC)


def _close(store: Store, job: Job, by: str, message: str) -> None:
    if job.version_id is not None:
        store.versions.reject(job.version_id, by)
    store.jobs.update(job.id, state="done", message=message)
