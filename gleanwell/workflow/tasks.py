"""Changes to a task that reach beyond its own row in the store."""

from datetime import UTC, datetime, timedelta

from gleanwell.schemas.tasks import Task
from gleanwell.store import Store, retention
from gleanwell.workflow.manifest import write_manifest


def rename(store: Store, task: Task, name: str, author: str) -> None:
    store.tasks.rename(task.id, name, author)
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
