"""What a model may answer: one step at a time, each a tool's call or an agent's result."""

from typing import Annotated, Literal

from pydantic import Field

from gleanwell.agents.tools.arguments import FindText, Inspect, Json, OpenPage, TryConfig, TryStage
from gleanwell.schemas.base import Kind, Model
from gleanwell.schemas.config import CollectorType

Role = Literal["source", "fields", "condition", "scope", "search", "output", "schedule", "background", "unsupported"]


class StatedClause(Model):
    text: str
    role: Role


class StatedField(Model):
    name: str
    kind: Kind
    seen: str | None = None
    optional: bool = False
    unit: str | None = None


class StatedStage(Model):
    type: CollectorType
    set: str | None = None
    url: str | None = None
    why: str = ""


class StatedPlan(Model):
    action: Literal["plan"]
    clauses: list[StatedClause]
    fields: list[StatedField] = Field(min_length=1)
    chain: list[StatedStage] = Field(min_length=1, max_length=8)
    pages: int | None = Field(default=None, ge=1)
    rows: int | None = Field(default=None, ge=1)
    output: Literal["jsonl", "json", "csv", "xlsx", "parquet"] | None = None
    schedule: str | None = None
    schedule_zone: str | None = None


class Ask(Model):
    action: Literal["ask"]
    question: str
    field: str | None = None
    answers: list[str] = []


class Reference(Model):
    action: Literal["reference"]
    topic: str


class Submit(Model):
    action: Literal["submit"]
    config: Json


class RequirementStep(Model):
    thought: str = ""
    step: Annotated[StatedPlan | OpenPage | FindText | Inspect | Ask, Field(discriminator="action")]


class InstantiationStep(Model):
    thought: str = ""
    step: Annotated[
        Submit | TryStage | TryConfig | OpenPage | FindText | Inspect | Reference | Ask, Field(discriminator="action")
    ]
