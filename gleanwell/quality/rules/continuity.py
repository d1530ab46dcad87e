"""Does a new version of a config go on where the old one stopped?"""

from collections.abc import Iterator

from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import text_of_value
from gleanwell.quality.likeness import resemblance
from gleanwell.quality.profile import remembered
from gleanwell.quality.rules.drift import ENOUGH_VALUES, about, compared, is_unrelated
from gleanwell.quality.rules.rule import Seen, counted, page_of, rule
from gleanwell.schemas.base import Kind, Row, Value
from gleanwell.schemas.runs import MARK

# Below this resemblance, what a new rule reads is some other value.
_UNLIKE = 0.3
# While a site is redesigned, the source itself may blank, or rewrite, this share of a field's known values.
_LOST, _EDITED = 0.05, 0.25


@rule("consistency", "runs with a baseline")
def other_values(evidence: Evidence) -> Iterator[Seen]:
    """A rule that has been replaced has to give known rows their old values, and new rows similar ones."""
    for column, before, now in compared(evidence):
        name, kind = column.column.name, column.column.kind
        if before.rule == now.rule or evidence.limits.drift == 1:
            continue
        known, lost, differ = _known_values(evidence, name, kind)
        are_enough = known >= ENOUGH_VALUES
        # Prices and counts change by themselves, so that numbers can only be expected to look the same.
        if lost > max(1, _LOST * known) or (are_enough and kind != "number" and differ > _EDITED * known):
            yield about(evidence, column, f"The new rule for `{name}` gives other values for known rows.")
        elif (not are_enough or differ > known / 2) and resemblance(now, before) < _UNLIKE:
            yield about(evidence, column, f"The new rule for `{name}` gives values unlike the last good run's.")


def _known_values(evidence: Evidence, name: str, kind: Kind) -> tuple[int, int, int]:
    """How many known rows had a value, and how many of those now have none, or another."""
    pairs = [(old[name], remembered(row.values.get(name))) for old, row in evidence.met_again if old.get(name)]
    differ = sum(new is not None and _is_another(old, new, kind) for old, new in pairs)
    return len(pairs), sum(new is None for _, new in pairs), differ


@rule("consistency", "runs with a baseline")
def stray_rows(evidence: Evidence) -> Iterator[Seen]:
    """A new version gives the known rows and some more, and most of those lack what every known row has."""
    assert evidence.baseline
    before, known = evidence.baseline, {row.position for _, row in evidence.met_again}
    if evidence.has_same_version or len(known) < max(ENOUGH_VALUES, len(evidence.rows) / 2):
        return
    always = [name for name, field in before.fields.items() if field.filled == field.seen == len(before.known)]
    added = [row for row in evidence.rows if row.position not in known and MARK not in row.values]
    strays = [row for row in added if _has_a_blank(row.values, always)]
    if len(strays) > len(added) / 2:
        message = f"The new config adds {counted(len(strays), 'row')} with blanks that no earlier row had."
        examples = [_in_a_line(row.values, always) for row in strays]
        share = len(strays) / len(evidence.rows)
        yield Seen(message, share=share, stage=evidence.stages[0][0], page=page_of(strays), examples=examples)


def _has_a_blank(row: Row, names: list[str]) -> bool:
    return any(row[name] is None for name in names if name in row)


def _in_a_line(row: Row, names: list[str]) -> str:
    return " | ".join(text_of_value(row.get(name)) for name in names)


def _is_another(old: Value, new: Value, kind: Kind) -> bool:
    if kind == "date":
        return str(old)[:10] != str(new)[:10]
    return old != new and (kind == "number" or is_unrelated(old, new))
