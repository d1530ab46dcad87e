"""What a quality rule is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import text_of_value
from gleanwell.quality.tally import ColumnTally
from gleanwell.schemas.base import Value
from gleanwell.schemas.report import Blame, Dimension, Finding
from gleanwell.schemas.runs import StagedRow

Scope = Literal[
    "every run", "full runs", "runs with a baseline", "full runs with a baseline", "a version's first full run"
]

_EXAMPLES = 3
_EXAMPLE_LENGTH = 160


@dataclass(frozen=True, slots=True)
class Seen:
    """A finding, before its rule has put its name to it."""

    message: str
    blame: Blame = "config"
    blocks: bool = True
    share: float = 1
    column: ColumnTally | None = None
    stage: int | None = None
    field: str | None = None
    """With `stage`, for a field that is not a column."""
    page: str | None = None
    examples: Sequence[Value] = ()


Check = Callable[[Evidence], Iterable[Seen]]


@dataclass(frozen=True, slots=True)
class QualityRule:
    name: str
    dimension: Dimension
    scope: Scope
    check: Check

    def applies(self, evidence: Evidence) -> bool:
        if "full run" in self.scope and evidence.run.kind != "full":
            return False
        if "baseline" in self.scope and evidence.baseline is None:
            return False
        return evidence.proving or "first" not in self.scope

    def findings(self, evidence: Evidence) -> Iterator[Finding]:
        for seen in self.check(evidence):
            texts = dict.fromkeys(text_of_value(example)[:_EXAMPLE_LENGTH] for example in seen.examples)
            yield Finding(
                rule=self.name,
                dimension=self.dimension,
                blocks=seen.blocks,
                blame=seen.blame,
                message=seen.message,
                stage=seen.column.stage if seen.column else seen.stage,
                field=seen.column.column.name if seen.column else seen.field,
                page=seen.page,
                examples=list(filter(None, texts))[:_EXAMPLES],
                share=round(min(seen.share, 1), 4),
            )


def rule(dimension: Dimension, scope: Scope = "every run") -> Callable[[Check], QualityRule]:
    """Makes a rule of a function, under the function's name."""
    return lambda check: QualityRule(check.__name__, dimension, scope, check)


def page_of(rows: Sequence[StagedRow]) -> str | None:
    return str(rows[0].values["_url"]) if rows and rows[0].values.get("_url") else None


def values_of(rows: Iterable[StagedRow], name: str) -> list[Value]:
    return [value for row in rows if (value := row.values.get(name)) is not None]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
