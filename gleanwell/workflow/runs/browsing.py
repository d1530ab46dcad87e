"""Looks into a task's rows: a page of the current ones, what a run changed, and one row's history."""

from collections.abc import Iterable, Iterator
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from gleanwell.schemas.base import Row, Value
from gleanwell.schemas.errors import UsageError
from gleanwell.schemas.tasks import Task
from gleanwell.store import Store
from gleanwell.store.database import AnyRow
from gleanwell.store.encoding import dumps, loads

# More rows than this are not what someone means by naming one.
_MOST_MATCHES = 50


class RowPage(NamedTuple):
    rows: list[Row]
    total: int
    """How many current rows match, on all pages."""


def page_of_rows(
    store: Store,
    task: Task,
    *,
    search: str = "",
    sort: str | None = None,
    descending: bool = False,
    offset: int = 0,
    limit: int = 50,
) -> RowPage:
    """Each word of `search` must be in one of a row's own values, in any case. Blanks sort last either way."""
    if task.published_run_id is None:
        return RowPage([], 0)
    words, offset = search.casefold().split(), max(offset, 0)
    entries = store.history.current_texts(task.id, task.published_run_id)
    if words or sort:
        matching = _with_words(entries, words) if words else entries
        found = _sorted(matching, sort, descending) if sort else [entry[0] for entry in matching]
        chosen, total = found[offset:][:limit], len(found)
    else:
        chosen, total = [entry[0] for entry in islice(entries, offset, offset + limit)], store.history.count(task.id)
    return RowPage(store.history.revised(task.id, task.published_run_id, chosen), total)


def _with_words(entries: Iterable[AnyRow], words: list[str]) -> Iterator[AnyRow]:
    # Looking in the stored text first saves reading most rows.
    encoded = [dumps(word)[1:-1] for word in words]
    likely = (entry for entry in entries if all(map(entry[1].casefold().__contains__, encoded)))
    return (entry for entry in likely if _has_words(loads(entry[1]), words))


def _sorted(entries: Iterable[AnyRow], column: str, descending: bool) -> list[int]:
    """Gives the revisions' ids."""
    filled, blank = [], []
    for revision, data, first_run, changed_run in entries:
        value = {"_first_seen": first_run, "_changed_at": changed_run}.get(column) or loads(data).get(column)
        if place := _place(value):
            filled.append((place, revision))
        else:
            blank.append(revision)
    return [revision for _, revision in sorted(filled, key=itemgetter(0), reverse=descending)] + blank


def changes_of_run(store: Store, run_id: int) -> Iterator[Row]:
    """What a published run added, changed and removed, as `_change` says. A changed row has `_previous`."""
    return store.history.rows(store.runs.get(run_id).task_id, "changes", run_id)


def row_history(store: Store, task: Task, key: str) -> list[Row]:
    """Every change of the row with this `_key`, oldest first."""
    return list(store.history.of_keys(task.id, [key]))


def keys_named(store: Store, task: Task, wanted: str) -> list[str]:
    """The rows that someone means by a `_key`, by `COLUMN=VALUE`, or by one of their values."""
    if row_history(store, task, wanted):
        return [wanted]
    column, _, value = wanted.partition("=")
    keys = [
        str(row["_key"])
        for row in store.history.rows(task.id, "all")
        if (column in row and str(row[column]) == value) or wanted in map(str, row.values())
    ]
    if not 0 < len(keys) <= _MOST_MATCHES:
        cause = f"`{task.name}` has {len(keys) or 'no'} rows with `{wanted}`."
        raise UsageError(cause, "Give a row's `_key`, or COLUMN=VALUE with a whole value that is its own.")
    return keys


def _has_words(row: Row, words: list[str]) -> bool:
    values = (value for name, value in row.items() if name[0] != "_" and value is not None)
    text = "\n".join("\n".join(value) if isinstance(value, list) else str(value) for value in values).casefold()
    return all(word in text for word in words)


def _place(value: Value) -> tuple[int, float | str] | None:
    if value is None or value in ("", []):
        return None
    return (0, value) if isinstance(value, int | float) else (1, str(value).casefold())
