"""What a conversion is, and what those of every kind share."""

import re
from dataclasses import dataclass

from gleanwell.agents.candidates.candidate import Name, RecordSet
from gleanwell.schemas.base import Kind
from gleanwell.schemas.rules import (
    Rule,
    Step,
)

# These write a decimal point, and all but the first put the year first. Other languages put the day first.
POINT_LANGUAGES = (None, "en", "zh", "ja", "ko")
# So many of a column's values have to agree before its form is taken as settled.
MOST = 0.8
LONGEST_LINE = 200


@dataclass(frozen=True)
class Conversion:
    rule: Rule
    kind: Kind
    names: tuple[Name, ...] = ()
    """What the values themselves say that they are, as in "300 points"."""
    is_cut: bool = False
    """It keeps only a piece of the candidate's text."""
    other_orders: tuple[Rule, ...] = ()
    """The dates could be day-first or month-first, and these rules read them the other way."""


def then(rule: Rule, *steps: Step) -> Rule:
    return Rule(source=rule.source, steps=[*rule.steps, *steps])


def texts_of(rule: Rule, offer: RecordSet) -> list[str]:
    values = [value for value in offer.values(rule) if value is not None]
    return [str(member) for value in values for member in (value if isinstance(value, list) else [value])]


def share(pattern: re.Pattern[str], texts: list[str]) -> float:
    return sum(bool(pattern.fullmatch(text)) for text in texts) / len(texts)
