"""Judges a run by every rule that applies to it."""

from datetime import date
from functools import partial
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from gleanwell.extraction.filtering import holds
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.inspection import Inspector
from gleanwell.quality.ledger import count_pages
from gleanwell.quality.profile import Profile, Waiver, describe, digest
from gleanwell.quality.rules.registry import rules_for
from gleanwell.quality.tally import count_rows
from gleanwell.quality.verdict import conclude
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config, InteractiveStage
from gleanwell.schemas.errors import Unreadable, UsageError
from gleanwell.schemas.filters import Compare, DateRange, Filter
from gleanwell.schemas.report import Finding, Report
from gleanwell.schemas.requirement import Requirement
from gleanwell.schemas.runs import Run
from gleanwell.store import Store

# Published runs that are looked through for one that can serve as the baseline.
_RECENT_RUNS = 30
# An accepted finding may grow by this share before it blocks again.
_WAIVER_MARGIN = 0.05


def judge(store: Store, run_id: int) -> Report:
    """Also records the run's profile."""
    run = store.runs.get(run_id)
    if run.pruned:
        raise UsageError(f"Run {run_id} was pruned, so it cannot be judged again.", "Start a new run.")
    evidence = _gather(store, run)
    rules = [rule for rule in rules_for(evidence.config) if rule.applies(evidence)]
    findings: list[Finding] = []
    for rule in rules:
        try:
            findings += rule.findings(evidence)
        except Unreadable as error:
            message = f"The rule could not be evaluated, so it has not passed: {error.cause}"
            findings.append(
                Finding(rule=rule.name, dimension=rule.dimension, blocks=True, blame="source", message=message)
            )
    findings = [_waived(finding, evidence.profile.waivers) for finding in findings]
    report = conclude(evidence, store.tasks.get(run.task_id).name, rules, findings)
    if run.state != "published":
        store.runs.set_profile(run_id, evidence.profile.model_dump(mode="json"))
    return report


def make_baseline(store: Store, run_id: int) -> None:
    """Later runs are compared with this one, and the findings that blocked it no longer block at that size."""
    run = store.runs.get(run_id)
    profile = Profile.model_validate(run.profile)
    blocking = [finding for finding in (run.report.findings if run.report else []) if finding.blocks]
    # Findings about a change are settled by the new baseline, and must still block when the next change comes.
    lasting = {
        rule.name for rule in rules_for(store.versions.get(run.version_id).config) if "baseline" not in rule.scope
    }
    waivers = [Waiver(rule=each.rule, field=each.field, share=each.share) for each in blocking if each.rule in lasting]
    store.runs.set_profile(
        run_id, profile.model_copy(update={"waivers": profile.waivers + waivers}).model_dump(mode="json")
    )
    store.tasks.set_baseline(run.task_id, run_id)


def _gather(store: Store, run: Run) -> Evidence:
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


def _waived(finding: Finding, waivers: list[Waiver]) -> Finding:
    for waiver in waivers:
        if (
            finding.blocks
            and (waiver.rule, waiver.field) == (finding.rule, finding.field)
            and finding.share <= waiver.share + _WAIVER_MARGIN
        ):
            return finding.model_copy(update={"blocks": False, "message": f"{finding.message} This was accepted."})
    return finding
