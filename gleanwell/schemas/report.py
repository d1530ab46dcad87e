"""What the gate saw, and its verdict."""

from typing import Literal

from gleanwell.schemas.base import Model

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


class Report(Model):
    run: int
    passed: bool
    verdict: str
    """One sentence."""
    next_step: str
    rows: int
    scores: dict[Dimension, float]
    findings: list[Finding]
