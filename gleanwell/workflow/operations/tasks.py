"""Changes to a task that reach beyond its own row in the store."""

from datetime import UTC, datetime, timedelta

from gleanwell.quality.sampling import spread
from gleanwell.schemas.tasks import Task
from gleanwell.store import Store
from gleanwell.store.upkeep import retention
from gleanwell.workflow.operations.manifest import write_manifest

# As many as a run's report shows.
_ROWS_KEPT = 8


def rename(store: Store, task: Task, name: str, author: str) -> None:
    with store.database.all_or_nothing():
        store.tasks.rename(task.id, name, author)
        store.tasks.change_options(task.id, author, former_names=(*task.options.former_names, task.name))
        for job in store.jobs.open(task.name):
            if not job.is_new_task:
                store.jobs.update(job.id, name=name)
    write_manifest(store)


def set_paused(store: Store, task: Task, paused: bool, author: str | None = None) -> None:
    """A paused task keeps its schedule, and is left out of Airflow and of `run --all`."""
    store.tasks.change_options(task.id, author, paused=paused)
    if task.schedule and task.options.paused and not paused:
        # The ticks of the pause were not missed.
        store.tasks.set_schedule(task.id, task.schedule.model_copy(update={"since": datetime.now(UTC)}), author)
    write_manifest(store)


def remove(store: Store, task: Task, author: str, *, purge: bool = False) -> None:
    if purge:
        retention.purge(store.database, store.archive, task.id)
    else:
        store.tasks.remove(task.id, author)
    write_manifest(store)


def prune(store: Store, days: float) -> list[int]:
    """Gives the runs whose pages were dropped."""
    return retention.prune(store.database, store.archive, datetime.now(UTC) - timedelta(days))


def compact(store: Store, task_id: int) -> None:
    retention.compact(store.database, task_id, lambda rows: spread(range(rows), _ROWS_KEPT))


def reclaim_space(store: Store) -> None:
    for task in store.tasks.all(removed=True):
        compact(store, task.id)
    store.database.vacuum()
