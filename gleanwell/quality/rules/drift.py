"""Do the rows agree with those of the last good run?"""

from collections.abc import Iterator
from datetime import date
from itertools import combinations

from gleanwell.extraction.text import fold
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import is_telling, text_of_value, words_of
from gleanwell.quality.likeness import likeness
from gleanwell.quality.profile import FieldProfile, orderliness, remembered
from gleanwell.quality.rules.rule import Seen, page_of, rule, values_of
from gleanwell.quality.tally import ColumnTally
from gleanwell.schemas.base import Value
from gleanwell.schemas.rules import ToDate, XPath

# With fewer values than this in either run, chance explains any difference.
ENOUGH_VALUES = 5
# How much more like its neighbour's past than its own a column has to be, on a scale from 0 to 1.
_MORE_ALIKE = 0.15
# Numbers, and the lengths of texts, have moved when their ranges lie this many times apart.
_FAR = 2.5
# A column that has this many times fewer different values than it should have has lost its source.
_COLLAPSED = 3


def compared(evidence: Evidence) -> Iterator[tuple[ColumnTally, FieldProfile, FieldProfile]]:
    """Each column that has enough values in both runs, as it was and as it is."""
    for name, column in evidence.tally.columns.items():
        before, now = evidence.baseline.fields.get(name) if evidence.baseline else None, evidence.profile.fields[name]
        if before and min(before.sampled, now.sampled) >= ENOUGH_VALUES:
            yield column, before, now


def about(evidence: Evidence, column: ColumnTally, message: str, share: float = 1) -> Seen:
    examples = values_of(evidence.rows[:20], column.column.name)
    return Seen(message, share=share, column=column, page=page_of(evidence.rows), examples=examples)


@rule("consistency", "runs with a baseline")
def values_changed(evidence: Evidence) -> Iterator[Seen]:
    """Known rows now hold, in one column, what they held in another, or a wholly different text."""
    assert evidence.baseline
    for name, column in evidence.tally.columns.items():
        pairs = [
            (old, remembered(row.values.get(name))) for old, row in evidence.met_again if old.get(name) is not None
        ]
        changed = [(old, new) for old, new in pairs if new is not None and new != old[name]]
        if len(changed) < 2:
            continue
        share = len(changed) / len(pairs)
        donors = [
            other
            for other in evidence.tally.columns
            if other != name and sum(old.get(other) == new for old, new in changed) > 0.8 * len(changed)
        ]
        before = evidence.baseline.fields[name]
        is_name = column.column.kind in ("text", "long_text") and before.distinct > before.sampled / 4
        rewritten = sum(is_unrelated(old[name], new) for old, new in changed) / len(pairs)
        if donors and share > 0.25:
            yield about(evidence, column, f"In known rows, `{name}` now holds what `{donors[0]}` held.", share)
        elif is_name and len(pairs) >= 3 and rewritten > evidence.limits.drift:
            yield about(evidence, column, f"In most known rows, `{name}` is now a different text.", share)


def is_unrelated(old: Value, new: Value) -> bool:
    before, after = set(words_of(text_of_value(old))), set(words_of(text_of_value(new)))
    return len(before & after) < len(before | after) / 3


@rule("consistency", "runs with a baseline")
def columns_swapped(evidence: Evidence) -> Iterator[Seen]:
    """Each of two columns is now more like the other's past than its own. This needs no known row."""
    assert evidence.baseline
    for (first, a, new_a), (second, b, new_b) in combinations(compared(evidence), 2):
        names = first.column.name, second.column.name
        if first.column.kind.removeprefix("long_") != second.column.kind.removeprefix("long_"):
            continue
        gains = likeness(new_a, b) - likeness(new_a, a), likeness(new_b, a) - likeness(new_b, b)
        was, now = (each.lesser.get("<".join(names)) for each in (evidence.baseline, evidence.profile))
        reversed_ = was is not None and now is not None and abs(was - 0.5) > 0.42 and abs(was - now) > 0.7
        # Values that never repeat, such as names, are hardly like even their own past. Then the other column decides.
        one_sided = sum(gains) > 3 * _MORE_ALIKE and min(gains) > -_MORE_ALIKE
        if reversed_ or one_sided or min(gains) > _MORE_ALIKE:
            for column in (first, second):
                yield about(evidence, column, f"`{names[0]}` and `{names[1]}` seem to have changed places.")


@rule("consistency", "runs with a baseline")
def form_drift(evidence: Evidence) -> Iterator[Seen]:
    """A column's values are of a kind that it never had."""
    for column, before, now in compared(evidence):
        name = column.column.name
        unchanged = [old.get(name) == remembered(row.values.get(name)) for old, row in evidence.met_again]
        if len(unchanged) >= ENOUGH_VALUES and sum(unchanged) > 0.9 * len(unchanged):
            continue  # The known rows vouch for the rule, and the others are simply new.
        if how := _drift(evidence, column, before, now):
            yield about(evidence, column, f"`{name}` has drifted from the last good run: {how}.")


def _drift(evidence: Evidence, column: ColumnTally, before: FieldProfile, now: FieldProfile) -> str | None:
    kind, limit = column.column.kind, evidence.limits.drift
    is_text = kind in ("text", "long_text", "list")
    # Only a column that kept to a few forms can be said to have left them.
    steady = sum(list(before.forms.values())[:3]) > 0.9
    strange = [form for form in now.forms if form not in before.forms]
    telling = any(map(is_telling, [*strange[:1], *list(before.forms)[:1]])) or "9" in (
        *strange[:1],
        *list(before.forms)[:1],
    )
    if (is_text or kind == "url") and steady and telling and sum(now.forms[form] for form in strange) > limit:
        return "its values have another form"
    if kind != "date" and before.span and now.span and limit < 1 and _lie_apart(before.span, now.span):
        return "its numbers are of another size" if kind == "number" else "its texts are of another length"
    if limit < 1 and _has_collapsed(evidence, column, before, now):
        return "it has the same value in many rows"
    if is_text and len(before.choices) > 1 and not any(map(str.isdigit, "".join(before.choices))):
        known = set(map(fold, before.choices))
        values = [fold(text_of_value(remembered(value))) for value in values_of(evidence.rows, column.column.name)]
        if sum(value not in known for value in values) > max(limit, 0.9) * len(values) and now.distinct > 1:
            return "it has none of the few values that it always had"
    return None


def _has_collapsed(evidence: Evidence, column: ColumnTally, before: FieldProfile, now: FieldProfile) -> bool:
    """Values that were all different now repeat. Or they stand above groups of records, and few are still found."""
    name = column.column.name
    sources = [stage.fields[name].source for index, stage in evidence.stages if index == column.stage]
    if any(isinstance(source, XPath) and "preceding" in source.path for source in sources):
        return now.distinct * _COLLAPSED <= before.distinct * min(now.sampled / before.sampled, 1)
    was_varied = column.column.kind != "date" and before.distinct > 0.8 * before.sampled
    return was_varied and now.sampled >= 8 and now.distinct * _COLLAPSED <= now.sampled


def _lie_apart(first: tuple[float, float], second: tuple[float, float]) -> bool:
    lower, upper = sorted((first, second))
    return upper[0] > _FAR * max(lower[1], 1)


@rule("consistency", "runs with a baseline")
def date_order(evidence: Evidence) -> Iterator[Seen]:
    """Day and month have changed places, in dates that can be read either way."""
    assert evidence.baseline
    for index, stage in evidence.stages:
        for name, column in evidence.tally.columns.items():
            steps = stage.fields[name].steps if column.stage == index and name in evidence.baseline.fields else []
            if any(isinstance(step, ToDate) and step.order for step in steps) and _is_transposed(evidence, name):
                yield about(evidence, column, f"Day and month seem to have changed places in `{name}`.")


def _transposed(day: str) -> str:
    return f"{day[:4]}-{day[8:10]}-{day[5:7]}"


def _is_transposed(evidence: Evidence, name: str) -> bool:
    assert evidence.baseline
    pairs = [
        (text_of_value(old.get(name))[:10], text_of_value(row.values.get(name))[:10]) for old, row in evidence.met_again
    ]
    telling = [(old, new) for old, new in pairs if old and new and old != _transposed(old)]
    if telling:
        return sum(new == _transposed(old) for old, new in telling) > len(telling) / 4
    days = [text_of_value(value)[:10] for value in values_of(evidence.rows, name)]
    if len(set(days)) < 3 or any(day[8:10] > "12" for day in days):
        return False
    before, others = evidence.baseline.fields[name], [_transposed(day) for day in days]
    if before.ordered > 0.9 and orderliness(others) > max(0.9, orderliness(days)):
        return True
    was_past = before.latest <= evidence.baseline.day
    if was_past and max(others) <= str(evidence.today) < max(days):
        return True
    # Days that all fall in the first twelve of many months are really many days of a few months.
    return (
        len(set(days)) >= ENOUGH_VALUES
        and _days_spanned(others) * 4 < _days_spanned(days)
        and len({day[8:] for day in days}) > 1
    )


def _days_spanned(days: list[str]) -> int:
    return (date.fromisoformat(max(days)) - date.fromisoformat(min(days))).days
