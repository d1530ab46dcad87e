"""Saves a sample of a task's pages with their rows, and tests a config on them with no network."""

import json
import mimetypes
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from itertools import zip_longest
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from pydantic import Field, TypeAdapter

from gleanwell.decoding import decode
from gleanwell.schemas.base import Model, Row, Value
from gleanwell.schemas.config import Config
from gleanwell.schemas.documents import Document
from gleanwell.schemas.errors import GleanwellError, UsageError
from gleanwell.schemas.runs import Location, Run
from gleanwell.schemas.tasks import Task
from gleanwell.settings import Settings
from gleanwell.sinks.files import replacing
from gleanwell.store import Store
from gleanwell.store.upkeep.saved_runs import BorrowingArchive, ReadPage, pages_read, seed_run
from gleanwell.workflow.files.importing import requirement_for
from gleanwell.workflow.files.task_files import Declared
from gleanwell.workflow.runs import running

INDEX, ROWS = "index.json", "rows.jsonl"
# The pages' bytes must come out of git as they went in.
_GIT_ATTRIBUTES = b"page-* -text\n"


class SavedPage(Model):
    file: str = Field(pattern=r"^page-[\w.-]+$")
    url: str
    status: int
    headers: dict[str, str]
    fetched_at: datetime
    request: str
    """A digest of the request that it answers."""
    outcome: str
    ending: str | None


class Index(Model):
    scheduled_at: datetime
    """Relative dates are read against the time of the run that fetched the pages."""
    observed_at: datetime
    covers_since: datetime | None
    timezone: str | None
    pages: list[SavedPage] = []


class Difference(NamedTuple):
    row: int
    column: str
    saved: Value
    now: Value


class Tested(NamedTuple):
    name: str
    rows: int
    differences: list[Difference]
    problems: list[str]

    @property
    def passed(self) -> bool:
        return not (self.differences or self.problems)


def folder_beside(task_file: Path) -> Path:
    return task_file.with_suffix(".pages")


def save_pages(store: Store, task: Task, folder: Path) -> int:
    """From the archive of the task's newest run that passed the gate. Gives the number of pages."""
    run = _source_run(store, task)
    index = Index(**{name: getattr(run, name) for name in Index.model_fields if name != "pages"})
    config, files, entries = store.versions.active(task).config, {}, []
    with _sampled(config, index, pages_read(store.database, run.id), store.archive.read) as (scratch, sample):
        if not (rows := _rows(scratch, sample)):
            cause = f"The config of `{task.name}` reads no row from the pages of run {run.id}."
            raise UsageError(cause, f"Run `gleanwell run {task.name}` first.")
        read = [(scratch.archive.read(page.location), page) for page in pages_read(scratch.database, sample.id)]
    for number, (document, page) in enumerate(sorted(read, key=lambda pair: (pair[0].url, pair[1].digest)), 1):
        suffix = mimetypes.guess_extension(document.headers.get("content-type", "").partition(";")[0].strip()) or ""
        files[name := f"page-{number:03}{suffix}"] = document.body
        facts = {"url": document.url, "status": document.status, "headers": dict(document.headers)}
        facts |= {"fetched_at": document.fetched_at, "outcome": page.outcome, "ending": page.ending}
        entries.append(SavedPage.model_validate(facts | {"file": name, "request": page.digest}))
    files[INDEX] = index.model_copy(update={"pages": entries}).model_dump_json(indent=1).encode() + b"\n"
    files[ROWS] = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    for name, content in (files | {".gitattributes": _GIT_ATTRIBUTES}).items():
        with replacing(folder / name) as file:
            file.write(content)
    for stale in folder.glob("page-*"):
        if stale.name not in files:
            stale.unlink()
    return len(entries)


def check_on_saved_pages(name: str, declared: Declared) -> Tested:
    folder = folder_beside(declared.path)
    if not (folder / INDEX).exists():
        return Tested(
            name, 0, [], [f"It has no saved pages. `gleanwell dump {folder.parent} {name} --pages` saves some."]
        )
    try:
        index, saved = Index.model_validate_json(_text(folder / INDEX)), _saved_rows(folder / ROWS)
        documents = {
            page.file: Document(page.url, (folder / page.file).read_bytes(), page.status, page.headers, page.fetched_at)
            for page in index.pages
        }
    except (OSError, ValueError) as error:
        return Tested(name, 0, [], [f"{folder} cannot be read: {' '.join(str(error).split())[:300]}"])
    read = [ReadPage(page.request, page.outcome, page.ending, Location(page.file, 0, 0)) for page in index.pages]
    try:
        with _sampled(declared.file.config, index, read, lambda at: documents[at.segment]) as (scratch, sample):
            rows, failed = _rows(scratch, sample), list(scratch.pages.of_run(sample.id, failed=True))
    except GleanwellError as error:
        return Tested(name, 0, [], [str(error)])
    problems = [] if len(rows) == len(saved) else [f"It gives {len(rows)} rows, and {len(saved)} were saved."]
    differences = list(_differences(saved, rows))
    if (problems or differences) and (unsaved := [page.url for page in failed if page.outcome == "not_archived"]):
        problems.append(f"It asks for {len(unsaved)} pages that were not saved, such as {unsaved[0]}.")
    return Tested(name, len(rows), differences, problems)


def _source_run(store: Store, task: Task) -> Run:
    published = [store.runs.get(task.published_run_id)] if task.published_run_id else []
    for run in published or store.runs.of_task(task.id, state="passed", limit=1):
        if not run.pruned:
            return run
    raise UsageError(f"`{task.name}` has no pages to save yet.", f"Run `gleanwell run {task.name}` first.")


@contextmanager
def _sampled(
    config: Config, index: Index, read: Iterable[ReadPage], documents: Callable[[Location], Document]
) -> Iterator[tuple[Store, Run]]:
    """A sample run on these pages, in a throw-away store. It sends nothing, so it needs no secret."""
    access = config.access.model_copy(update={"credentials": [], "login": None, "hooks": []})
    config = config.model_copy(update={"access": access})
    with TemporaryDirectory() as home, Store(Settings(home=Path(home)), BorrowingArchive(home, documents)) as scratch:
        task = scratch.tasks.create("test", requirement_for(config))
        version = scratch.versions.add(task.id, config, author="test")
        times = index.model_dump(include={"scheduled_at", "observed_at", "covers_since"})
        source = scratch.runs.open(version, "sample", {}, timedelta(), **times)
        seed_run(scratch.database, source.id, read, index.timezone)
        yield scratch, running.collect(scratch, running.start(scratch, version.id, "sample", from_archive=source.id))


def _rows(store: Store, run: Run) -> list[Row]:
    return [{name: value for name, value in row.items() if name[0] != "_"} for row in store.rows.values(run.id)]


def _text(path: Path) -> str:
    return decode(path.read_bytes(), "utf-8").text


def _saved_rows(path: Path) -> list[Row]:
    return [TypeAdapter(Row).validate_json(line) for line in _text(path).split("\n") if line.strip()]


def _differences(saved: list[Row], now: list[Row]) -> Iterator[Difference]:
    """Rows are lined up first, so that one more or less does not make all those after it differ."""
    before, after = ([json.dumps(row, sort_keys=True) for row in rows] for rows in (saved, now))
    for kind, start, end, other_start, other_end in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        pairs: Iterable[tuple[Row, Row]] = zip_longest(saved[start:end], now[other_start:other_end], fillvalue={})
        for number, (old, new) in enumerate(pairs if kind != "equal" else (), start + 1):
            for column in old | new:
                if old.get(column) != new.get(column):
                    yield Difference(number, column, old.get(column), new.get(column))
