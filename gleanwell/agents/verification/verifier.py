"""Checks what a config means, for every driver. It sees no driver's reasons, and it can only object."""

from collections.abc import Callable

from gleanwell.agents.tools.probe import Probe
from gleanwell.agents.verification.characters import dropped_characters
from gleanwell.agents.verification.sample import Sample
from gleanwell.agents.verification.scope import unvisited_lists
from gleanwell.agents.verification.second_readings import disagreements
from gleanwell.agents.verification.waivers import is_waived
from gleanwell.agents.verification.words import unused_words
from gleanwell.schemas.questions import Objection

ReadBack = Callable[[Sample, list[Objection]], list[Objection]]
"""A model's reading of the sample. It weighs the doubts that rules have raised, and adds its own."""


def verify(
    sample: Sample, probe: Probe, read_back: ReadBack | None = None, *, is_repair: bool = False
) -> list[Objection]:
    """A repair keeps the task's conditions and its scope, so those were settled before."""

    def unanswered(objections: list[Objection]) -> list[Objection]:
        return [
            each for each in objections if not any(is_waived(o.hint or "", sample.requirement) for o in each.options)
        ]

    doubts = [*dropped_characters(sample), *disagreements(sample)]
    doubts += [] if is_repair else [*unused_words(sample), *unvisited_lists(sample, probe)]
    return unanswered(read_back(sample, unanswered(doubts)) if read_back else doubts)
