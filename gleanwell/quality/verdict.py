"""From findings to the report: four scores, one sentence of verdict, and the next step."""

from collections import Counter
from collections.abc import Sequence
from typing import get_args

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import text_of_value
from gleanwell.quality.rules.rule import counted, values_of
from gleanwell.schemas.report import Dimension, FieldSummary, Finding, Report
from gleanwell.schemas.runs import BUDGET_STOPS

# A dimension that blocks scores at most this, and a finding that does not block costs at most this part of its share.
_BLOCKED_SCORE = 0.5
_NOTE_WEIGHT = 0.1


def conclude(sources: Sequence[Evidence], name: str, rules: list[str], findings: list[Finding]) -> Report:
    findings = sorted(findings, key=lambda finding: not finding.blocks)
    cause = findings[0] if findings and findings[0].blocks else None
    failed = [each for each in sources if any(f.blocks and f.source == each.source for f in findings)]
    # A source that this version has read well before can keep those rows, while the others go on.
    goes_on = len(failed) < len(sources) and all(e.baseline and e.baseline.version == e.run.version_id for e in failed)
    sound = [each for each in sources if each not in failed] if goes_on else sources
    if cause is None:
        verdict = _passed(sources, len(findings))
    elif goes_on:
        names = ", ".join(f"`{each.source}`" for each in failed)
        verdict = f"Passed in part: {counted(_rows(sound), 'row')}, and the last good rows of {names}. {cause.message}"
    else:
        verdict = f"Refused: {cause.message}"
    return Report(
        run=sources[0].run.id,
        passed=goes_on,
        verdict=verdict,
        next_step=_next_step((failed or sources)[0], name, cause, refused=not goes_on),
        rows=_rows(sources),
        scores={
            dimension: _score([f for f in findings if f.dimension == dimension]) for dimension in get_args(Dimension)
        },
        findings=findings,
        fields=[_summary(sound, column) for column in sources[0].tally.columns],
        rules=rules,
        failed_sources=[each.source for each in failed if each.source and goes_on],
    )


def _rows(sources: Sequence[Evidence]) -> int:
    return sum(each.tally.rows for each in sources)


def _score(findings: list[Finding]) -> float:
    score = 1.0
    for finding in findings:
        score *= _BLOCKED_SCORE * (1 - finding.share / 2) if finding.blocks else 1 - _NOTE_WEIGHT * finding.share
    return round(score, 3)


def _passed(sources: Sequence[Evidence], notes: int) -> str:
    if rows := _rows(sources):
        return f"Passed: {counted(rows, 'row')}" + (f", with {counted(notes, 'note')}." if notes else ".")
    if sources[0].run.stop_reason == "known":
        return "Passed: there is nothing new."
    if any(counts.records for each in sources for counts in each.fetched):
        return "Passed with no rows: no record meets the conditions."
    return "Passed with no rows: the source says that it has none."


def how_to_accept(run_id: int) -> str:
    return f"If the rows are right as they are, `gleanwell accept {run_id}` publishes them."


def _next_step(evidence: Evidence, name: str, cause: Finding | None, *, refused: bool) -> str:
    run = evidence.run
    if cause is None:
        return "The sample is sound, so the full run can start." if run.kind == "sample" else "Nothing needs doing."
    accept = (
        f" {how_to_accept(run.id)}"
        if refused and run.kind == "full" and (run.rows or cause.rule == "nothing_kept")
        else ""
    )
    if run.stop_reason in BUDGET_STOPS:
        return f"Raise the budget, and `gleanwell run {name}` goes on where this run stopped."
    if cause.blame == "access":
        return f"Check that the site lets you in, and try again with `gleanwell run {name}`."
    if cause.blame == "source":
        return f"The fault lies with the source, so look at the page that the finding names.{accept}"
    if evidence.baseline is None:
        return f"Show a row as it should be with `--example`, or name the field as the page does.{accept}"
    return f"The site seems to have changed: run `gleanwell repair {name}`.{accept}"


def _summary(sources: Sequence[Evidence], name: str) -> FieldSummary:
    columns = [each.tally.columns[name] for each in sources]
    values = Counter(text_of_value(value)[:80] for each in sources for value in values_of(each.rows, name))
    fill = round(sum(column.filled for column in columns) / max(_rows(sources), 1), 4)
    return FieldSummary(
        name=name, kind=columns[0].column.kind, fill=fill, values=[text for text, _ in values.most_common(3)]
    )
