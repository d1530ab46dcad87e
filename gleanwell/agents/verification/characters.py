"""Every character is used: what a step dropped from a value's text has to be harmless."""

import re
from collections.abc import Iterator

from gleanwell.agents.tools.quoting import shortened
from gleanwell.agents.verification.sample import Sample
from gleanwell.agents.verification.waivers import waiver
from gleanwell.extraction.reading import read
from gleanwell.extraction.records import Record
from gleanwell.extraction.selecting import compile_regex
from gleanwell.schemas.questions import Objection, Option
from gleanwell.schemas.rules import Match, Rule, ToNumber

# The number step accounts for all of the text that it is given. These are what a pattern can hide from it.
_AFTER = re.compile(
    r"[kKmMB]\b|\s?(?:(?:bn|mn|[Mm]io|[Mm]rd|[Tt]sd|CR|DR|thousand|[mb]illions?|lakh|crore)\b|[万萬亿億千¢½¼¾])"
    r"| \d+/\d+|[-–]\d|[.,]?\d"
)
_BEFORE = re.compile(r"(?:(?:^|[\s(:])[-−][£$€¥]?|\d[.,–-]?|[<>≤≥] ?)$")
_ROWS = 60


def dropped_characters(sample: Sample) -> Iterator[Objection]:
    for name, rules in sample.rules.items():
        pairs = ((rule, row.records[n]) for row in sample.rows[:_ROWS] for n, rule in rules if n in row.records)
        found = next(filter(None, (_dropped(rule, record) for rule, record in pairs)), None)
        if found and name not in sample.shown:
            text, lost, value = found
            yield Objection(
                check="characters",
                field=name,
                text=f"`{name}` is read as {value} from “{shortened(text, 80)}”, which drops “{lost}”.",
                options=[Option(label=f"{value} is right", hint=waiver(f"what {name} drops is harmless"))],
            )


def _dropped(rule: Rule, record: Record) -> tuple[str, str, object] | None:
    """The text, the part of it that would have changed the number, and the number."""
    own = rule.model_copy(update={"otherwise": None})
    reading = read(own, record)
    if reading.value is None:
        return _dropped(rule.otherwise, record) if rule.otherwise else None
    number = next((n for n, step in enumerate(rule.steps) if isinstance(step, ToNumber)), 0)
    for place, step in enumerate(rule.steps[:number]):
        text = str(read(own.model_copy(update={"steps": rule.steps[:place]}), record).value)
        if isinstance(step, Match) and (found := compile_regex(step.pattern).search(text)):
            start, end = found.span(1 if found.re.groups else 0)
            after = _AFTER.match(text, end) if text[start:end][-1:].isdecimal() else None
            if lost := after or _BEFORE.search(text[:start]):
                return text, lost[0].strip(), reading.value
    return None
