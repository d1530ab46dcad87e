"""What the two agents ask of whoever decides, and what that driver is told of earlier attempts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol

from gleanwell.agents.instantiation.proposal import Proposal
from gleanwell.agents.repair.feedback import Fault
from gleanwell.agents.repair.guidance import Guidance
from gleanwell.schemas.base import Row
from gleanwell.schemas.config import Config
from gleanwell.schemas.questions import Objection
from gleanwell.schemas.report import Report
from gleanwell.schemas.requirement import ModelCall, Plan, Requirement, Step
from gleanwell.schemas.tasks import Version

DriverName = Literal["model", "words", "client", "person"]


@dataclass(frozen=True)
class Failure:
    """A config that the gate refused, or that the verifier objected to."""

    config: Config
    report: Report
    faults: Sequence[Fault] = ()
    objections: Sequence[Objection] = ()


@dataclass
class Attempts:
    """All that one job has learnt so far."""

    guidance: Guidance
    active: Version | None = None
    authored: Config | None = None
    """The last config that agents wrote for the task. The active one differs from it by a person's edits."""
    is_repair: bool = False
    known_rows: list[Row] = field(default_factory=list)
    """Rows that were right earlier. They are examples for as long as the site still agrees with them."""
    failures: list[Failure] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)

    def note(self, agent: Literal["requirement", "instantiation", "verifier"], action: str, detail: str = "") -> None:
        self.steps.append(Step(agent=agent, action=action, detail=detail[:300]))


class Driver(Protocol):
    name: DriverName

    @property
    def calls(self) -> list[ModelCall]:
        """Those made to a model so far."""

    def understand(self, brief: Requirement, attempts: Attempts) -> tuple[Requirement, Plan]:
        """Reads the description, and looks for the chain of collectors that will give its rows."""

    def fill(self, requirement: Requirement, plan: Plan, attempts: Attempts) -> Proposal:
        """Fills the plan's slots. After a failure it may take another plan, or hand in the same config again."""
