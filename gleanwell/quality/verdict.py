"""From findings to the report: four scores, one sentence of verdict, and the next step."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import text_of_value
from gleanwell.quality.rules.rule import QualityRule, counted, values_of
from gleanwell.schemas.report import Dimension, FieldSummary, Finding, Report
from gleanwell.schemas.runs import BUDGET_STOPS

# A dimension that blocks scores at most this, and a finding that does not block costs at most this part of its share.
_BLOCKED_SCORE = 0.5
_NOTE_WEIGHT = 0.1


def conclude(evidence: Evidence, name: str, rules: Sequence[QualityRule], findings: list[Finding]) -> Report:
    findings = sorted(findings, key=lambda finding: not finding.blocks)
    cause = findings[0] if findings and findings[0].blocks else None
    return Report(
        run=evidence.run.id,
        passed=cause is None,
        verdict=f"Refused: {cause.message}" if cause else _passed(evidence, len(findings)),
        next_step=_next_step(evidence, name, cause),
        rows=evidence.tally.rows,
        scores={
            dimension: _score([f for f in findings if f.dimension == dimension]) for dimension in get_args(Dimension)
        },
        findings=findings,
        fields=[_summary(evidence, column) for column in evidence.tally.columns],
        rules=[rule.name for rule in rules],
    )


def _score(findings: list[Finding]) -> float:
    score = 1.0
    for finding in findings:
        score *= _BLOCKED_SCORE * (1 - finding.share / 2) if finding.blocks else 1 - _NOTE_WEIGHT * finding.share
    return round(score, 3)


def _passed(evidence: Evidence, notes: int) -> str:
    if evidence.tally.rows:
        return f"Passed: {counted(evidence.tally.rows, 'row')}" + (
            f", with {counted(notes, 'note')}." if notes else "."
        )
    if evidence.run.stop_reason == "known":
        return "Passed: there is nothing new."
    if any(ledger.records for ledger in evidence.ledgers):
        return "Passed with no rows: no record meets the conditions."
    return "Passed with no rows: the source says that it has none."


def how_to_accept(run_id: int) -> str:
    return f"If the rows are right as they are, `gleanwell accept {run_id}` publishes them."


def _next_step(evidence: Evidence, name: str, cause: Finding | None) -> str:
    run = evidence.run
    if cause is None:
        return "The sample is sound, so the full run can start." if run.kind == "sample" else "Nothing needs doing."
    accept = f" {how_to_accept(run.id)}" if run.kind == "full" and run.rows else ""
    if run.stop_reason in BUDGET_STOPS:
        return f"Raise the budget, and `gleanwell run {name}` goes on where this run stopped."
    if cause.blame == "access":
        return f"Check that the site lets you in, and try again with `gleanwell run {name}`."
    if cause.blame == "source":
        return f"The fault lies with the source, so look at the page that the finding names.{accept}"
    if evidence.baseline is None:
        return f"Show a row as it should be with `--example`, or name the field as the page does.{accept}"
    return f"The site seems to have changed: run `gleanwell repair {name}`.{accept}"


def _summary(evidence: Evidence, name: str) -> FieldSummary:
    column = evidence.tally.columns[name]
    values = Counter(text_of_value(value)[:80] for value in values_of(evidence.rows, name))
    fill = round(column.filled / evidence.tally.rows, 4) if evidence.tally.rows else 0
    return FieldSummary(
        name=name, kind=column.column.kind, fill=fill, values=[text for text, _ in values.most_common(3)]
    )
