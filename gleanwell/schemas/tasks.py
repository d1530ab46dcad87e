"""What the store knows about a task: its config versions, deliveries and authoring jobs."""

from datetime import datetime
from typing import Literal

from pydantic import JsonValue

from gleanwell.schemas.base import Model
from gleanwell.schemas.config import Config
from gleanwell.schemas.requirement import Account, Requirement
from gleanwell.schemas.sinks import Sink

# A version that was active and no longer is, is retired.
VersionState = Literal["draft", "active", "retired", "rejected"]
JobState = Literal["queued", "running", "review", "done", "refused", "failed"]


class Schedule(Model):
    cron: str
    timezone: str = "UTC"
    since: datetime | None = None
    """When it was set. Ticks before then were not missed."""


class AlertRule(Model):
    when: str | None = None
    """A condition on a row's change, such as "price fell below 20". Without one, the task's troubles are told."""
    to: str | None = None
    """The name of the secret that holds the addresses. Without one, those of the settings are used."""


class TaskOptions(Model):
    sinks: tuple[Sink, ...] = ()
    auto_repair: bool = False
    """A failed gate starts a repair."""
    alert_new_rows: bool = False
    alerts: tuple[AlertRule, ...] = ()
    paused: bool = False
    """It keeps its schedule, and runs only when asked for by name."""
    former_names: tuple[str, ...] = ()
    """Rows in a SQL table may still carry one of these as their `_task`."""


class Task(Model):
    id: int
    name: str
    requirement: Requirement
    """That of the active version, or of the first draft while there is none."""
    schedule: Schedule | None = None
    options: TaskOptions = TaskOptions()
    active_version_id: int | None = None
    published_run_id: int | None = None
    """The last good run."""
    baseline_run_id: int | None = None
    """Drift is measured against this run and later ones only."""
    created_at: datetime
    changed_by: str | None = None
    removed_at: datetime | None = None


class Version(Model):
    id: int
    task_id: int
    number: int
    """Counts from 1 within the task."""
    state: VersionState
    config: Config
    requirement: Requirement
    account: Account | None = None
    """None for a config that a person imported."""
    author: str
    note: str = ""
    parent_id: int | None = None
    """The version that was active when this one was drafted."""
    created_at: datetime
    decided_by: str | None = None
    """Who activated or rejected it."""


class Delivery(Model):
    """One published run, on its way to one sink."""

    id: int
    task_id: int
    run_id: int
    sink: Sink
    since_run: int | None
    """The run of the delivery before this one to the same sink."""
    attempts: int = 0
    error: str | None = None
    delivered_at: datetime | None = None
    batches: int | None = None
    """How many a webhook has already taken."""
    not_before: datetime | None = None
    """The receiver asked to be left alone until then."""


class Job(Model):
    """A piece of authoring that someone is waiting for."""

    id: int
    kind: Literal["author", "repair"]
    name: str
    """The task's name."""
    arguments: dict[str, JsonValue]
    author: str
    state: JobState
    steps: list[str]
    """What has happened so far."""
    message: str | None = None
    version_id: int | None = None
    run_id: int | None = None
    created_at: datetime
    updated_at: datetime

    @property
    def is_new_task(self) -> bool:
        """Otherwise it edits or repairs the task that has its name."""
        return self.kind == "author" and not self.arguments.get("edit")
