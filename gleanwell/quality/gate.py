"""Judges a run by every rule that applies to it."""

from gleanwell.quality.gathering import gather_evidence
from gleanwell.quality.profile import Profile, Waiver
from gleanwell.quality.rules.registry import rules_for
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
    evidence = gather_evidence(store, run)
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


def _waived(finding: Finding, waivers: list[Waiver]) -> Finding:
    for waiver in waivers:
        if (
            finding.blocks
            and (waiver.rule, waiver.field) == (finding.rule, finding.field)
            and finding.share <= waiver.share + _WAIVER_MARGIN
        ):
            return finding.model_copy(update={"blocks": False, "message": f"{finding.message} This was accepted."})
    return finding
