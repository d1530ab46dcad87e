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
    failed = _blocked(sources, findings)
    # A source that this version has read well before can keep those rows, while the others go on.
    passed = len(failed) < len(sources) and all(each.has_same_version for each in failed)
    held_back = failed if passed else []
    sound = [each for each in sources if each not in held_back]
    return Report(
        run=sources[0].run.id,
        passed=passed,
        verdict=_not_passed(cause, sound, held_back) if cause else _passed(sources, len(findings)),
        next_step=_next_step((failed or sources)[0], name, cause, refused=not passed),
        rows=_rows(sources),
        scores=_scores(findings),
        findings=findings,
        fields=[_summary(sound, column) for column in sources[0].tally.columns],
        rules=rules,
        failed_sources=[each.source for each in held_back if each.source],
    )


def _blocked(sources: Sequence[Evidence], findings: list[Finding]) -> list[Evidence]:
    names = {finding.source for finding in findings if finding.blocks}
    return [each for each in sources if each.source in names]


def _not_passed(cause: Finding, sound: list[Evidence], held_back: list[Evidence]) -> str:
    if not held_back:
        return f"Refused: {cause.message}"
    names = ", ".join(f"`{each.source}`" for each in held_back)
    return f"Passed in part: {counted(_rows(sound), 'row')}, and the last good rows of {names}. {cause.message}"


def _rows(sources: Sequence[Evidence]) -> int:
    return sum(each.tally.rows for each in sources)


def _scores(findings: list[Finding]) -> dict[Dimension, float]:
    scores: dict[Dimension, float] = dict.fromkeys(get_args(Dimension), 1.0)
    for each in findings:
        scores[each.dimension] *= (
            _BLOCKED_SCORE * (1 - each.share / 2) if each.blocks else 1 - _NOTE_WEIGHT * each.share
        )
    return {dimension: round(score, 3) for dimension, score in scores.items()}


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
