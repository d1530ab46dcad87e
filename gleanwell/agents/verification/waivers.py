"""Hints by which a person lets an objection pass. They are stored with the task like any other answer."""

from collections.abc import Iterable

from gleanwell.extraction.text import fold
from gleanwell.schemas.requirement import Requirement

_PREFIX = "accept: "


def waiver(what: str) -> str:
    return _PREFIX + what


def unlimiting(words: str) -> str:
    return waiver(f"“{words}” changes nothing")


def is_waived(hint: str, requirement: Requirement) -> bool:
    return hint.startswith(_PREFIX) and fold(hint) in map(fold, requirement.hints)


def without_waivers(hints: Iterable[str]) -> list[str]:
    return [hint for hint in hints if not fold(hint).startswith(fold(_PREFIX))]
