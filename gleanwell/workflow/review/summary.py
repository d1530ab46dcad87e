"""What there is to say about a draft: its task, its report, and its columns and conditions in plain words."""

from dataclasses import dataclass

from gleanwell.agents.drivers.person import readers, rule_of
from gleanwell.agents.tools.plain_words import condition_in_words, origin_in_words
from gleanwell.schemas.drafts import Sketch
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.report import Report
from gleanwell.schemas.tasks import Job, Schedule, Task
from gleanwell.store import Store
from gleanwell.workflow.files import configs
from gleanwell.workflow.review import jobs


@dataclass(frozen=True)
class Summary:
    task: Task | None
    """The task that the draft changes or, once it is approved, has made."""
    report: Report | None
    schedule: Schedule | None
    origins: dict[str, str | None]
    """Where each column comes from. It is None for one that is still to be pointed at."""
    conditions: list[tuple[Filter, str]]
    kept_answers: list[str]
    """Those that were given for the task's active version, and that still hold in this draft."""
    config: str | None
    diff: str | None
    """From the task's active config."""


def summary_of(store: Store, job: Job) -> Summary:
    task, sketch = _task_of(store, job), jobs.asked_of(job).outcome.sketch
    version = store.versions.get(job.version_id) if job.version_id else None
    return Summary(
        task=task,
        report=store.runs.get(job.run_id).report if job.run_id else None,
        schedule=jobs.schedule_of(store, job, version),
        origins=_origins(sketch) if sketch else {},
        conditions=_conditions(sketch) if sketch else [],
        kept_answers=[hint for hint in task.requirement.hints if hint in sketch.requirement.hints]
        if task and sketch
        else [],
        config=configs.config_text(version.config) if version else None,
        diff=configs.diff(store.versions.active(task), version) if task and version else None,
    )


def _task_of(store: Store, job: Job) -> Task | None:
    """While a draft of a new task is open, a task with its name is someone else's."""
    task = None if job.is_new_task and job.state != "done" else store.tasks.find(job.name)
    return task if task and task.active_version_id else None


def _origins(sketch: Sketch) -> dict[str, str | None]:
    rules = {each.name: rule_of(sketch, each.name) for each in sketch.requirement.fields}
    return {name: origin_in_words(found[1]) if found else None for name, found in rules.items()}


def _conditions(sketch: Sketch) -> list[tuple[Filter, str]]:
    return [(each, condition_in_words(each)) for stage in readers(sketch) for each in stage.keep]
