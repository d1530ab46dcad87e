"""Authoring jobs as people see them: submitted, then approved or dismissed. `drafting` does the work in between."""

import json
from datetime import UTC, datetime, timedelta
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from gleanwell.schemas.base import Row
from gleanwell.schemas.drafts import Asked, Outcome
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Job, JobState, Schedule, Task, Version
from gleanwell.store import Store
from gleanwell.store.jobs import draft_pages_id
from gleanwell.store.tasks import check_name
from gleanwell.store.upkeep import retention
from gleanwell.workflow.operations import scheduling
from gleanwell.workflow.operations.manifest import write_manifest
from gleanwell.workflow.runs import accepting, running

AUTOMATIC = "automatic repair"
PULSE = timedelta(seconds=5)
"""Whoever works on a job touches it this often."""
OPEN: tuple[JobState, ...] = ("review", "refused", "failed")
"""The states in which a job waits for a person."""
_SILENT = 8 * PULSE


def hints_of(text: str | None) -> list[str]:
    return [text.strip()] if text and text.strip() else []


def asked_of(job: Job) -> Asked:
    return Asked.model_validate(job.arguments)


def examples_of(asked: Asked) -> list[Row]:
    try:
        typed = [TypeAdapter(Row).validate_python(json.loads(asked.example))] if asked.example.strip() else []
    except (ValueError, ValidationError):
        raise UsageError("The example is not a row in JSON.", 'Write it like {"title": "Road closure"}.') from None
    return typed + [row for answer in asked.answers for row in answer.examples]


def was_cut_off(job: Job) -> bool:
    """Whoever worked on it has gone silent, as after a restart."""
    return job.state == "running" and datetime.now(UTC) - job.updated_at > _SILENT


def submit(store: Store, kind: Literal["author", "repair"], name: str, asked: Asked, author: str) -> tuple[Job, bool]:
    """The job, and whether it is new. A form that is sent twice gives one job."""
    examples_of(asked)
    if kind == "repair" or asked.edit:
        store.versions.active(store.tasks.named(name))
    elif name:
        check_free(store, name)
    if kind == "author" and not asked.description.strip():
        raise UsageError("The description is empty.", "Say what you want, and from which address.")
    return store.jobs.create(kind, name, asked.model_dump(mode="json"), author)


def check_free(store: Store, name: str) -> None:
    """A new task takes its name only when it is approved, so drafts never stand in each other's way."""
    check_name(name)
    if (task := store.tasks.find(name)) and task.active_version_id:
        free = next(other for n in range(2, 10**6) if not store.tasks.find(other := f"{name}-{n}"))
        state = "A removed task still has its rows under" if task.removed_at else "There is already a task with"
        raise UsageError(f"{state} the name “{name}”.", f"Choose another, such as “{free}”.")


def renamed(store: Store, job: Job, name: str) -> Job:
    if name.strip() not in ("", job.name) and job.is_new_task and job.state in OPEN:
        check_free(store, name.strip())
        store.jobs.update(job.id, name=name.strip())
    return store.jobs.get(job.id)


def set_schedule(store: Store, job: Job, schedule: Schedule | None) -> None:
    if job.state not in OPEN:
        raise UsageError("This draft is not open for changes.")
    asked = asked_of(job).model_copy(update={"schedule": schedule or "none"})
    store.jobs.update(job.id, arguments=asked.model_dump(mode="json"))


def schedule_of(store: Store, job: Job, version: Version | None) -> Schedule | None:
    """What approval will set. The review shows the same."""
    asked, task = asked_of(job), None if job.is_new_task else store.tasks.find(job.name)
    if asked.schedule:
        return None if asked.schedule == "none" else asked.schedule
    current, drafted = task.schedule if task else None, version or asked.outcome.sketch
    if drafted is None or not (cron := drafted.requirement.schedule):
        return current
    named_zone = drafted.requirement.schedule_zone
    if task and (cron, named_zone) == (task.requirement.schedule, task.requirement.schedule_zone):
        return current
    return Schedule(cron=cron, timezone=named_zone or _default_zone(current, version, asked))


def _default_zone(current: Schedule | None, version: Version | None, asked: Asked) -> str:
    """The zone of the task's schedule, or else the site's, or else the browser's if it is one that we know."""
    if current:
        return current.timezone
    if version and version.config.timezone != "UTC":
        return version.config.timezone
    return asked.zone if asked.zone and scheduling.is_timezone(asked.zone) else "UTC"


def approve(store: Store, job: Job, by: str) -> bool:
    """Whether the task still needs a run to have the new version's rows. A second approval changes nothing."""
    if job.state == "done" and job.version_id and store.versions.get(job.version_id).state != "rejected":
        return False
    if job.state != "review" or job.version_id is None or job.run_id is None:
        raise UsageError("This draft is not waiting for approval.", "It was decided on, or is still being made.")
    if not store.jobs.move(job.id, ("review",), "running"):
        return False
    try:
        needs_run = _activate(store, job, store.versions.get(job.version_id), job.run_id, by)
    except BaseException:
        store.jobs.move(job.id, ("running",), "review")
        raise
    _close(store, job, f"Approved by {by}.")
    return needs_run


def _activate(store: Store, job: Job, version: Version, run_id: int, by: str) -> bool:
    task, run, schedule = store.tasks.get(version.task_id), store.runs.get(run_id), schedule_of(store, job, version)
    if task.removed_at:
        raise UsageError(f"The task “{task.name}” was removed after this draft was made.", "Dismiss the draft.")
    if job.is_new_task and task.name != job.name:
        _take_name(store, task, job.name, by)
    store.versions.activate(version.id, by)
    is_fresh = run.kind == "full" and not run.pruned and run.id > (task.published_run_id or 0)
    if is_fresh and run.state == "failed":
        accepting.accept(store, run.id, by, baseline=True)
    elif is_fresh:
        running.publish(store, run.id)
    elif run.kind == "full":
        store.runs.abandon(run.id)
    if schedule != task.schedule:
        scheduling.replace_schedule(store, task, schedule, by)
    write_manifest(store)
    return not is_fresh


def _take_name(store: Store, task: Task, name: str, by: str) -> None:
    check_free(store, name)
    if unfinished := store.tasks.find(name):
        retention.purge(store.database, store.archive, unfinished.id)
    store.tasks.rename(task.id, name, by)


def reject(store: Store, job: Job, by: str) -> None:
    if job.state == "done":
        return
    if job.state == "running" and not was_cut_off(job):
        raise UsageError("This draft is still being made.", "Wait for it, and dismiss it then.")
    discard(store, job, job.version_id, job.run_id, by)
    _close(store, job, f"{'Rejected' if job.state == 'review' else 'Dismissed'} by {by}.")


def discard(store: Store, job: Job, version_id: int | None, run_id: int | None, by: str) -> None:
    """Gives up a version that was made for the job. A new task that was never approved goes with it."""
    if version_id is None:
        return
    if version_id == job.version_id:
        store.jobs.update(job.id, version_id=None, run_id=None)
    task = store.tasks.get(store.versions.get(version_id).task_id)
    if job.is_new_task and task.active_version_id is None:
        retention.purge(store.database, store.archive, task.id)
    else:
        store.versions.reject(version_id, by)
        if run_id and store.runs.get(run_id).state == "passed":
            store.runs.abandon(run_id)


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
    return submit(store, "repair", task.name, Asked(), AUTOMATIC)[0]


def _close(store: Store, job: Job, message: str) -> None:
    arguments = asked_of(job).model_copy(update={"outcome": Outcome()}).model_dump(mode="json")
    store.jobs.update(job.id, state="done", message=message, arguments=arguments)
    store.archive.delete(draft_pages_id(job.id))
