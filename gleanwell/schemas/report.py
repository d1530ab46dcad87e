"""What the gate saw, and its verdict."""

from typing import Literal

from gleanwell.schemas.base import Kind, Model

Dimension = Literal["accuracy", "completeness", "consistency", "fitness"]
Blame = Literal["config", "source", "access"]


class Finding(Model):
    rule: str
    dimension: Dimension
    blocks: bool
    blame: Blame
    message: str
    stage: int | None = None
    field: str | None = None
    page: str | None = None
    examples: list[str] = []
    source: str | None = None
    """In a task with several sources."""
    share: float = 1
    """Of the rows, values or pages that the rule looked at, those affected."""


class FieldSummary(Model):
    name: str
    kind: Kind
    fill: float
    values: list[str]
    """A few, the commonest first."""


class Report(Model):
    run: int
    passed: bool
    verdict: str
    """One sentence."""
    next_step: str
    rows: int
    scores: dict[Dimension, float]
    findings: list[Finding]
    """Those that block come first."""
    fields: list[FieldSummary] = []
    rules: list[str] = []
    """The rules that applied."""
    failed_sources: list[str] = []
    """Sources that keep their last good rows, while the others are published."""
