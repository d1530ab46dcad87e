"""What a driver hands in: a config, and the account of how it was chosen."""

from dataclasses import dataclass

from gleanwell.schemas.config import Config
from gleanwell.schemas.requirement import Contender, Plan, Requirement


@dataclass(frozen=True)
class Proposal:
    requirement: Requirement
    """With each condition tied to a field, and each clause given its role."""
    config: Config
    plan: Plan
    contenders: dict[str, list[Contender]]
    unedited: Config | None = None
    """The config without what was carried over from a person's edits, where there was any."""
