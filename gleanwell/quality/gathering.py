"""Gathers a run's evidence from the store: its rows, its pages, its conditions and its baseline."""

from datetime import date
from functools import partial
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from gleanwell.collectors.chain import zoned
from gleanwell.collectors.patterns import has_days
from gleanwell.extraction.filtering import holds
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.inspection import Inspector
from gleanwell.quality.page_counts import count_pages
from gleanwell.quality.profile import TESTED_KINDS, Profile, describe, digest, stored_profile
from gleanwell.quality.sources import SourcePages
from gleanwell.quality.tally import count_rows
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config, InteractiveStage
from gleanwell.schemas.filters import Filter
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.runs import Run
from gleanwell.schemas.tasks import Version
from gleanwell.store import Store

# Published runs that are looked through for one that can serve as the baseline.
_RECENT_RUNS = 30


def gather_evidence(store: Store, run: Run) -> list[Evidence]:
    """One for each source."""
    version = store.versions.get(run.version_id)
    published = store.runs.of_task(run.task_id, state="published", limit=_RECENT_RUNS)
    earlier = [each for each in published if each.id < run.id]
    found = [_of_source(store, run.for_source(name), version, name, earlier) for name in version.config.chains]
    # An example need be a row of only one source.
    unmatched = [each for each in found[0].tally.unmatched if all(each in other.tally.unmatched for other in found)]
    for evidence in found:
        evidence.tally.unmatched = unmatched if evidence is found[0] else []
    return found


def _of_source(store: Store, run: Run, version: Version, name: str | None, published: list[Run]) -> Evidence:
    stages, requirement = version.config.chains[name], version.requirement
    config = zoned(version.config, run).model_copy(update={"stages": [version.config.stages[at] for at in stages]})
    asked = _digest_of(requirement)
    sound = [each.for_source(name) for each in published if not (each.report and name in each.report.failed_sources)]
    baseline = _baseline(sound, name, store.tasks.get(run.task_id).baseline_run_id, asked)
    proving = run.kind == "full" and all(each.version_id != run.version_id for each in published)
    zone = ZoneInfo(config.timezone)
    today = run.scheduled_at.astimezone(zone).date()
    since = (run.covers_since or run.scheduled_at).astimezone(zone).date()
    conditions = _conditions(config, requirement)
    tests = [partial(_meets, condition, since, today) for condition in conditions]
    source = SourcePages(store, run.id, name, stages)
    tally = count_rows(source.rows(), config, tests, requirement.examples if proving else [])
    fetched = count_pages(source.pages(), config)
    inspector = Inspector(config, fetched, source)
    counters = store.runs.counters(run.id)
    for counts, stage in zip(fetched, stages, strict=True):
        counts.adverts = counters.get(f"adverts:{stage}", 0)
    return Evidence(
        run=run,
        source=name,
        first_stage=stages[0],
        config=config,
        requirement=requirement,
        today=today,
        conditions=conditions,
        tally=tally,
        fetched=fetched,
        counters=counters,
        inspector=inspector,
        profile=Profile(
            description=asked, day=str(today), version=run.version_id, **describe(config, tally, fetched, inspector)
        ),
        baseline=_without_corrected(baseline, version),
        past_sizes=_past_sizes(sound, name, asked),
        proving=proving,
        all_rows=lambda: (row.values for row in source.rows()),
    )


def _digest_of(requirement: Requirement) -> str:
    """Runs are compared only where they were asked for the same rows."""
    scope = [*requirement.keywords, *(str(count) for count in (requirement.pages, requirement.rows) if count)]
    return digest(" ".join([requirement.description, *requirement.urls, *scope]))


def _without_corrected(baseline: Profile | None, version: Version) -> Profile | None:
    """A column that a person has just corrected is meant to differ from its earlier values."""
    if baseline is None or baseline.version == version.id:
        return baseline
    return baseline.without({each.name for each in version.requirement.fields if each.corrected or each.label})


def _baseline(published: list[Run], source: str | None, chosen: int | None, description: str) -> Profile | None:
    """The newest good run that read everything and had rows. An accepted run is good only if a person said so."""
    for run in published:
        is_good = run.accepted_by is None or run.id == chosen
        if is_good and run.id >= (chosen or 0) and (run.id == chosen or (run.rows and run.stop_reason != "known")):
            try:
                profile = Profile.model_validate(stored_profile(run, source))
            except ValidationError:
                continue  # Written by a release with another kind of profile, or before the task had this source.
            return profile if profile.description == description else None
    return None


def _past_sizes(published: list[Run], source: str | None, description: str) -> list[int]:
    profiles = (stored_profile(run, source) for run in reversed(published) if run.stop_reason in ("complete", "scope"))
    alike = (profile for profile in profiles if profile.get("description") == description)
    return [max(max(stage["records"], stage.get("children", 0)) for stage in profile["stages"]) for profile in alike]


def _conditions(config: Config, requirement: Requirement) -> list[Filter]:
    """The config's filters, and each of the requirement's constraints where it is clear which column that tests."""
    found = [each for stage in config.stages if not isinstance(stage, InteractiveStage) for each in stage.keep]
    filtered = {each.op for each in found} | ({"date_range"} if has_days(config.stages[0]) else set())
    columns = {column.name for column in config.columns}
    for constraint in requirement.constraints:
        if constraint.field in columns:
            found.append(constraint)
        elif not constraint.field and constraint.op not in filtered:
            found += _on_the_only_column(constraint, config)
    return [each for index, each in enumerate(found) if each not in found[:index]]


def _on_the_only_column(constraint: Filter, config: Config) -> list[Filter]:
    """A limit on dates or numbers that names no column is about the only column of that kind, if there is one."""
    names = [column.name for column in config.columns if column.kind == TESTED_KINDS.get(constraint.op)]
    return [constraint.model_copy(update={"field": names[0]})] if len(names) == 1 else []


def _meets(condition: Filter, since: date, today: date, row: Row) -> bool:
    """A run that makes up for missed ones takes what any of them would have taken."""
    days = (date.fromordinal(day) for day in range(today.toordinal(), min(since, today).toordinal() - 1, -1))
    return any(holds(condition, row, day) for day in days)
