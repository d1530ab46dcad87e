"""Gathers a run's evidence from the store: its rows, its pages, its conditions and its baseline."""

from datetime import date
from functools import partial
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from gleanwell.extraction.filtering import holds
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.inspection import Inspector
from gleanwell.quality.ledger import count_pages
from gleanwell.quality.profile import Profile, describe, digest
from gleanwell.quality.tally import count_rows
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config, InteractiveStage
from gleanwell.schemas.filters import Compare, DateRange, Filter
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.runs import Run
from gleanwell.store import Store

# Published runs that are looked through for one that can serve as the baseline.
_RECENT_RUNS = 30


def gather_evidence(store: Store, run: Run) -> Evidence:
    version = store.versions.get(run.version_id)
    config, requirement, zone = version.config, version.requirement, ZoneInfo(version.config.timezone)
    scope = [*requirement.keywords, *(str(count) for count in (requirement.pages, requirement.rows) if count)]
    asked = digest(" ".join([requirement.description, *requirement.urls, *scope]))
    published = [
        each for each in store.runs.of_task(run.task_id, state="published", limit=_RECENT_RUNS) if each.id < run.id
    ]
    baseline = _baseline(published, store.tasks.get(run.task_id).baseline_run_id, asked)
    if baseline and baseline.version != run.version_id:
        baseline = baseline.without({each.name for each in requirement.fields if each.corrected or each.label})
    proving = run.kind == "full" and all(each.version_id != run.version_id for each in published)
    today = run.scheduled_at.astimezone(zone).date()
    since = run.covers_since.astimezone(zone).date() if run.covers_since else today
    conditions = _conditions(config, requirement)
    tests = [partial(_meets, condition, since, today) for condition in conditions]
    tally = count_rows(store.rows.of_run(run.id), config, tests, requirement.examples if proving else [])
    ledgers = count_pages(store.pages.of_run(run.id), config)
    inspector = Inspector(config, ledgers, store.pages)
    profile = Profile(
        description=asked,
        day=str(today),
        version=run.version_id,
        waivers=baseline.waivers if baseline and baseline.version == run.version_id else [],
        **describe(config, tally, ledgers, inspector),
    )
    counters = store.runs.counters(run.id)
    return Evidence(
        run,
        config,
        requirement,
        today,
        conditions,
        tally,
        ledgers,
        counters,
        inspector,
        profile,
        baseline,
        proving,
        partial(store.rows.values, run.id),
    )


def _baseline(published: list[Run], chosen: int | None, description: str) -> Profile | None:
    """The newest good run that read everything and had rows. An accepted run is good only if a person said so."""
    for run in published:
        is_good = run.accepted_by is None or run.id == chosen
        if is_good and run.id >= (chosen or 0) and (run.id == chosen or (run.rows and run.stop_reason != "known")):
            try:
                profile = Profile.model_validate(run.profile)
            except ValidationError:
                continue  # Written by a release with another kind of profile.
            return profile if profile.description == description else None
    return None


def _conditions(config: Config, requirement: Requirement) -> list[Filter]:
    """The config's filters, and each of the requirement's constraints for which the column is plain."""
    found = [each for stage in config.stages if not isinstance(stage, InteractiveStage) for each in stage.keep]
    filtered = {each.op for each in found}
    for constraint in requirement.constraints:
        kind = "date" if isinstance(constraint, DateRange) else "number" if isinstance(constraint, Compare) else None
        names = [column.name for column in config.columns if column.kind == kind]
        if any(column.name == constraint.field for column in config.columns):
            found.append(constraint)
        elif len(names) == 1 and constraint.op not in filtered and not constraint.field:
            found.append(constraint.model_copy(update={"field": names[0]}))
    return [each for index, each in enumerate(found) if each not in found[:index]]


def _meets(condition: Filter, since: date, today: date, row: Row) -> bool:
    """A run that makes up for missed ones takes what any of them would have taken."""
    days = (date.fromordinal(day) for day in range(today.toordinal(), min(since, today).toordinal() - 1, -1))
    return any(holds(condition, row, day) for day in days)
