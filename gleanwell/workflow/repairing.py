"""Reruns the feedback loop on a stored task, with its last good rows as examples."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from gleanwell.agents.drivers.builtin.guidance import Guidance
from gleanwell.agents.drivers.builtin.understanding import with_examples, with_hint
from gleanwell.agents.repair.mending import pasts_of
from gleanwell.schemas.base import Row
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.report import Report
from gleanwell.schemas.requirement import Requirement, Wanted
from gleanwell.schemas.tasks import Task, Version
from gleanwell.store import Store
from gleanwell.web.credentials import Secrets
from gleanwell.workflow import running
from gleanwell.workflow.authoring import probing, rules_of
from gleanwell.workflow.rounds import Draft, Loop, Observer, Unrepaired, model_client

# So many of the last good rows are looked for on the site. They come from its first page, as far as it reaches.
_KNOWN_ROWS, _FIRST_ROWS = 4, 10


def repair(
    store: Store,
    name: str,
    author: str,
    observer: Observer | None = None,
    *,
    hints: Sequence[str] = (),
    examples: Sequence[Row] = (),
    chosen: dict[str, str] | None = None,
    secrets: Secrets | None = None,
) -> Draft | None:
    """A draft whose full run has passed and is not published yet. None where the active config still passes."""
    observer = observer or Observer()
    task = store.tasks.named(name)
    active = store.versions.active(task)
    corrected = bool(hints or examples or chosen)
    failure = _recent_failure(store, task, active)
    if failure is None and not corrected:
        observer.step("Running the active config")
        with observer.watching() as progress:
            run = running.collect(store, running.start(store, active.id), progress, secrets=secrets)
        if (failure := running.gate(store, run.id)).passed:
            store.runs.abandon(run.id)
            return None
    client = model_client(store)
    requirement = with_examples(_same_columns(active), examples)
    if len(requirement.fields) > len(active.config.columns):
        raise Refusal(
            f"`{name}` has no column “{requirement.fields[-1].words}”.", f"Add it with `gleanwell edit {name}`."
        )
    for hint in hints:
        requirement = with_hint(requirement, hint, client is not None)
    doubted = {f.name for f in requirement.fields if f.label or (hints and client)} | set(chosen or ())
    doubted |= {name for example in requirement.examples for name in example}
    fields = [each.model_copy(update={"corrected": each.name in doubted}) for each in requirement.fields]
    requirement = requirement.model_copy(update={"fields": fields})
    guidance = Guidance(store.tasks.blacklist(task.id), rules_of(active.config), chosen or {}, key=active.config.key)
    with probing(store, active.config.access, active.config.timezone, secrets) as probe:
        loop = Loop(
            store, probe, client, observer, name, author, requirement, active.config.access, guidance, active, secrets
        )
        loop.note = "repair"
        loop.known_rows = _known_rows(store, task, active, doubted)
        loop.pasts = pasts_of(store, task)
        if failure and not loop.learn(failure, active.config) and not corrected:
            raise Unrepaired(failure, loop.rounds, None)
        loop.guidance = replace(loop.guidance, kept={n: r for n, r in loop.guidance.kept.items() if n not in doubted})
        return loop.run(full=True, hints=list(hints))


def _recent_failure(store: Store, task: Task, active: Version) -> Report | None:
    """The last run's report, if that failed lately on pages that it could read. Older pages may be out of date."""
    for run in store.runs.of_task(task.id, kind="full", version_id=active.id, limit=1):
        fresh = datetime.now(UTC) - run.observed_at < timedelta(hours=store.settings.resume_hours)
        if run.state == "failed" and run.report and fresh and not run.pruned and _has_read_the_site(run.report):
            return run.report
    return None


def _has_read_the_site(report: Report) -> bool:
    """After a wall or an outage the site may be back, so the active config deserves another run."""
    blames = {finding.blame for finding in report.findings if finding.blocks}
    return "config" in blames and "access" not in blames


def _same_columns(active: Version) -> Requirement:
    """The task's requirement, held to the names and kinds of its columns."""
    asked = {wanted.name: wanted for wanted in active.requirement.fields}
    fields = []
    for column in active.config.columns:
        wanted = asked.get(column.name) or Wanted(name=column.name, words=column.name.replace("_", " "))
        also = [*wanted.also, *filter(None, [wanted.label])]
        change = {"kind": column.kind, "implied": False, "also": also, "label": None}
        fields.append(wanted.model_copy(update=change | {"optional": wanted.optional or column.optional}))
    return active.requirement.model_copy(update={"fields": fields, "examples": []})


def _known_rows(store: Store, task: Task, active: Version, doubted: set[str]) -> list[Row]:
    if task.published_run_id is None:
        return []
    names = [column.name for column in active.config.columns if column.name not in doubted]
    first = list(islice(running.published_rows(store, task.published_run_id), _FIRST_ROWS))
    fullest = sorted(first, key=lambda row: sum(row.get(name) is None for name in names))[:_KNOWN_ROWS]
    rows = ({name: row[name] for name in names if row.get(name) is not None} for row in fullest)
    return [row for row in rows if row]
