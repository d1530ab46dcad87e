"""Do the rows agree with one another?"""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import form_of, is_distinctive, text_of_value
from gleanwell.quality.rules.rule import Seen, counted, page_of, rule, values_of
from gleanwell.quality.tally import ColumnTally
from gleanwell.schemas.config import DetailStage, ReadingStage
from gleanwell.schemas.rules import Rule
from gleanwell.schemas.runs import StagedRow

# Fewer rows than this agree or differ by chance.
_ENOUGH_ROWS = 5
# A column has one form when this share of its values do.
_ONE_FORM = 0.7


@rule("consistency")
def mixed_forms(evidence: Evidence) -> Iterator[Seen]:
    """A value of another form is only odd. One that has changed places with its neighbour is a shifted row."""
    usual = _usual_forms(evidence)
    for name, form in usual.items():
        odd = _of_another_form(evidence.rows, name, form) if is_distinctive(form) else []
        if not odd:
            continue
        others = [other for other in usual if usual[other] != form]
        shifted = [row for row in odd if any(_form_in(row, other) == form for other in others)]
        rows = shifted or odd
        what = "has changed places with another column" if shifted else "is not in its usual form"
        yield Seen(
            f"In {counted(len(rows), 'row')}, `{name}` {what}.",
            blame="config" if shifted else "source",
            blocks=len(shifted) > max(1, len(evidence.rows) / 50),
            share=len(rows) / len(evidence.rows),
            column=evidence.tally.columns[name],
            page=page_of(rows),
            examples=values_of(rows, name),
        )


def _usual_forms(evidence: Evidence) -> dict[str, str]:
    """The form of each column of text that has one."""
    return {
        name: form
        for name, field in evidence.profile.fields.items()
        for form, share in list(field.forms.items())[:1]
        if share >= _ONE_FORM and field.sampled >= _ENOUGH_ROWS and evidence.tally.columns[name].column.kind == "text"
    }


def _of_another_form(rows: list[StagedRow], name: str, form: str) -> list[StagedRow]:
    return [row for row in rows if row.values.get(name) and _form_in(row, name) != form]


def _form_in(row: StagedRow, name: str) -> str:
    return form_of(text_of_value(row.values.get(name)))


@rule("consistency")
def duplicate_rows(evidence: Evidence) -> Iterator[Seen]:
    """A document may list the same thing twice. Different pages that all give the same values are misread."""
    names = list(evidence.tally.columns)
    rows = [(tuple(text_of_value(row.values.get(name)) for name in names), row) for row in evidence.rows]
    counts = Counter(values for values, _ in rows)
    repeats = len(rows) - len(counts)
    if not repeats:
        return
    index, stage = evidence.stages[-1]
    share = repeats / len(rows)
    ours = len(rows) >= 4 and _are_misread(counts, stage, len(names))
    commonest = counts.most_common(1)[0][0]
    yield Seen(
        f"{counted(repeats, 'row')} repeated another in every column.",
        blame="config" if ours else "source",
        blocks=ours and share > evidence.limits.duplicate_rows,
        share=share,
        stage=index,
        page=page_of([row for values, row in rows if values == commonest]),
        examples=[" | ".join(commonest)],
    )


def _are_misread(counts: Counter[tuple[str, ...]], stage: ReadingStage, columns: int) -> bool:
    """Detail pages give only a few different rows, or a list gives every row twice."""
    if isinstance(stage, DetailStage):
        return columns > 1 and len(counts) <= max(1, counts.total() / 10)
    return stage.type in ("list", "search") and len(counts) > 2 and all(count % 2 == 0 for count in counts.values())


@rule("consistency")
def same_columns(evidence: Evidence) -> Iterator[Seen]:
    """Two columns from different places may agree, as published and updated often do, unless they never did."""
    for first, second in combinations(evidence.tally.columns.values(), 2):
        a, b = first.column.name, second.column.name
        if any(row.values.get(a) != row.values.get(b) for row in evidence.rows):
            continue
        if evidence.profile.fields[a].distinct < 3:
            continue
        known = evidence.baseline.known.values() if evidence.baseline else ()
        differed = sum(row.get(a) != row.get(b) for row in known) > len(known) / 2
        ours = differed or _rule_of(evidence, first) == _rule_of(evidence, second)
        yield Seen(
            f"`{a}` and `{b}` are the same in every row.",
            blame="config" if ours else "source",
            blocks=ours,
            column=second,
            page=page_of(evidence.rows),
            examples=values_of(evidence.rows, a),
        )


def _rule_of(evidence: Evidence, column: ColumnTally) -> tuple[int, Rule] | None:
    return next(((at, stage.fields[column.column.name]) for at, stage in evidence.stages if at == column.stage), None)
