"""Reruns the feedback loop on a stored task, with its last good rows as examples."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from gleanwell.agents.drivers.builtin.understanding import with_examples, with_hint
from gleanwell.agents.drivers.driver import Attempts
from gleanwell.agents.instantiation.carrying_over import rules_of
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.agents.tools.probe import Memory
from gleanwell.agents.verification.waivers import without_waivers
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Row
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.report import Report
from gleanwell.schemas.requirement import Plan, Requirement, Wanted
from gleanwell.schemas.tasks import Task, Version
from gleanwell.store import Store
from gleanwell.web.credentials import Secrets
from gleanwell.workflow.drafts.authoring import earlier_examples, last_authored
from gleanwell.workflow.drafts.rounds import Draft, Observer, Rounds
from gleanwell.workflow.drafts.workbench import probing, workbench
from gleanwell.workflow.runs import running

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
    secrets: Secrets | None = None,
    memory: Memory | None = None,
) -> Draft | None:
    """A draft whose full run has passed and is not published yet. None where the active config still passes."""
    observer = observer or Observer()
    task = store.tasks.named(name)
    active = store.versions.active(task)
    corrected = bool(hints or examples)
    failure = _recent_failure(store, task, active)
    if failure is None and not corrected:
        failure = _fresh_failure(store, active, observer, secrets)
        if failure is None:
            return None
    requirement = _corrected(active, examples, hints, bool(store.settings.model))
    doubted = {wanted.name for wanted in requirement.fields if wanted.corrected}
    guidance = Guidance(store.tasks.blacklist(task.id), rules_of(active.config), key=active.config.key)
    attempts = Attempts(
        guidance,
        active,
        last_authored(store, active),
        is_repair=True,
        known_rows=_known_rows(store, task, active, doubted),
    )
    plan = Plan(chain=[stage.type for stage in active.config.stages], reasons=["The task's chain, as it was."])
    with probing(store, active.config.access, active.config.timezone, secrets, memory) as probe:
        rounds = Rounds(workbench(store, probe, active.config.access, secrets), attempts, name, author, observer)
        if failure and not rounds.learn(failure, active.config) and not corrected:
            raise rounds.refusal()
        kept = {name: rule for name, rule in attempts.guidance.kept.items() if name not in doubted}
        attempts.guidance = replace(attempts.guidance, kept=kept)
        return rounds.run(requirement, plan, full=True)


def _fresh_failure(store: Store, active: Version, observer: Observer, secrets: Secrets | None) -> Report | None:
    """Runs the active config without publishing, and gives the report unless every source passes."""
    observer.step("Running the active config")
    with observer.watching() as progress:
        run = running.collect(store, running.start(store, active.id), progress, secrets=secrets)
    report = running.gate(store, run.id)
    if report.passed:
        store.runs.abandon(run.id)
    return None if report.passed and not report.failed_sources else report


def _corrected(active: Version, examples: Sequence[Row], hints: Sequence[str], by_model: bool) -> Requirement:
    """The task's requirement with the new answers. A column that they are about may change its values."""
    requirement = with_examples(_same_columns(active), examples)
    if len(requirement.fields) > len(active.config.columns):
        raise Refusal(f"The task has no column “{requirement.fields[-1].words}”.", "Add it with `gleanwell edit`.")
    for hint in without_waivers(hints):
        requirement = with_hint(requirement, hint, by_model)
    said = fold(" ".join(without_waivers(hints)))
    named = {each.name for each in requirement.fields if each.label or fold(each.words) in said}
    # Only a model can tell which column a hint is about that names none.
    named = named or {each.name for each in requirement.fields if said and by_model}
    doubted = named | {name for example in requirement.examples for name in example}
    fields = [each.model_copy(update={"corrected": each.name in doubted}) for each in requirement.fields]
    every_hint = list(dict.fromkeys([*requirement.hints, *hints]))
    return requirement.model_copy(update={"fields": fields, "hints": every_hint})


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
    return active.requirement.model_copy(
        update={"fields": fields, "examples": [], "earlier_examples": earlier_examples(active.requirement)}
    )


def _known_rows(store: Store, task: Task, active: Version, doubted: set[str]) -> list[Row]:
    if task.published_run_id is None:
        return []
    names = [column.name for column in active.config.columns if column.name not in doubted]
    first = list(islice(running.published_rows(store, task.published_run_id), _FIRST_ROWS))
    fullest = sorted(first, key=lambda row: sum(row.get(name) is None for name in names))[:_KNOWN_ROWS]
    rows = ({name: row[name] for name in names if row.get(name) is not None} for row in fullest)
    return [row for row in rows if row]
