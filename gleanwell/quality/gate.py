"""Judges a run by every rule that applies to it."""

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.gathering import gather_evidence
from gleanwell.quality.profile import Profile, Waiver, stored_profile, to_store
from gleanwell.quality.rules.registry import rules_for
from gleanwell.quality.rules.rule import QualityRule
from gleanwell.quality.verdict import conclude
from gleanwell.schemas.errors import Unreadable, UsageError
from gleanwell.schemas.report import Finding, Report
from gleanwell.store import Store

# An accepted finding may grow by this share before it blocks again.
_WAIVER_MARGIN = 0.05


def judge(store: Store, run_id: int) -> Report:
    """Also records the run's profile."""
    run = store.runs.get(run_id)
    if run.pruned:
        raise UsageError(f"Run {run_id} was pruned, so it cannot be judged again.", "Start a new run.")
    sources = gather_evidence(store, run)
    applied: dict[str, None] = {}
    findings: list[Finding] = []
    profiles = {}
    for evidence in sources:
        rules = [rule for rule in rules_for(evidence.config) if rule.applies(evidence)]
        applied |= dict.fromkeys(rule.name for rule in rules)
        own, waivers = _waived([each for rule in rules for each in _findings(rule, evidence)], evidence)
        findings += [_placed(finding, evidence) for finding in own]
        profiles[evidence.source] = evidence.profile.model_copy(update={"waivers": waivers})
    if run.state != "published":
        store.runs.set_profile(run_id, to_store(profiles))
    return conclude(sources, store.tasks.get(run.task_id).name, list(applied), findings)


def make_baseline(store: Store, run_id: int) -> None:
    """Later runs are compared with this one, and the findings that blocked it no longer block while they last."""
    run = store.runs.get(run_id)
    config = store.versions.get(run.version_id).config
    # Findings about a change are settled by the new baseline, and must still block when the next change comes.
    lasting = {rule.name for rule in rules_for(config) if "baseline" not in rule.scope}
    blocking = [each for each in (run.report.findings if run.report else []) if each.blocks and each.rule in lasting]
    profiles = {}
    for source in config.chains:
        profile = Profile.model_validate(stored_profile(run, source))
        waivers = [_waiver(each) for each in blocking if each.source == source]
        profiles[source] = profile.model_copy(update={"waivers": profile.waivers + waivers})
    store.runs.set_profile(run_id, to_store(profiles))
    store.tasks.set_baseline(run.task_id, run_id)


def _findings(rule: QualityRule, evidence: Evidence) -> list[Finding]:
    try:
        return list(rule.findings(evidence))
    except Unreadable as error:
        message = f"The rule could not be evaluated, so it has not passed: {error.cause}"
        return [Finding(rule=rule.name, dimension=rule.dimension, blocks=True, blame="source", message=message)]


def _placed(finding: Finding, evidence: Evidence) -> Finding:
    """With its source's name, and its stage counted as in the whole config."""
    if evidence.source is None:
        return finding
    stage, message = evidence.first_stage + (finding.stage or 0), f"In `{evidence.source}`: {finding.message}"
    return finding.model_copy(update={"source": evidence.source, "stage": stage, "message": message})


def _waiver(finding: Finding) -> Waiver:
    page = finding.page if finding.rule == "stop_reason" else None
    return Waiver(rule=finding.rule, field=finding.field, share=finding.share, page=page)


def _waived(findings: list[Finding], evidence: Evidence) -> tuple[list[Finding], list[Waiver]]:
    """The findings with the accepted ones made notes, and the acceptances that go on to the next run.

    One that this run did not need has lapsed, and one whose finding has shrunk shrinks with it.
    """
    waivers = evidence.baseline.waivers if evidence.baseline and evidence.has_same_version else []
    result, needed = [], []
    for finding in findings:
        now = _waiver(finding)
        alike = (each for each in waivers if (each.rule, each.field) == (now.rule, now.field))
        waiver = next((e for e in alike if e.page in (None, now.page) and now.share <= e.share + _WAIVER_MARGIN), None)
        if finding.blocks and waiver:
            needed.append(now.model_copy(update={"share": min(now.share, waiver.share)}))
            finding = finding.model_copy(update={"blocks": False, "message": f"{finding.message} This was accepted."})
        result.append(finding)
    return result, needed
