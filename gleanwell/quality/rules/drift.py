"""Do the rows agree with those of the last good run?"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import combinations

from gleanwell.extraction.text import fold
from gleanwell.quality.evidence import Evidence
from gleanwell.quality.forms import is_distinctive, text_of_value, words_of
from gleanwell.quality.likeness import likeness
from gleanwell.quality.profile import FieldProfile, orderliness, remembered
from gleanwell.quality.rules.rule import Seen, page_of, rule, values_of
from gleanwell.quality.tally import ColumnTally
from gleanwell.schemas.base import Row, Value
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
        before, now = evidence.field_before(name), evidence.profile.fields[name]
        if before and min(before.sampled, now.sampled) >= ENOUGH_VALUES:
            yield column, before, now


def about(evidence: Evidence, column: ColumnTally, message: str, share: float = 1) -> Seen:
    examples = values_of(evidence.rows[:20], column.column.name)
    return Seen(message, share=share, column=column, page=page_of(evidence.rows), examples=examples)


@rule("consistency", "runs with a baseline")
def values_changed(evidence: Evidence) -> Iterator[Seen]:
    """Known rows now hold, in one column, what they held in another, or a wholly different text."""
    for name, column in evidence.tally.columns.items():
        pairs = [
            (old, remembered(row.values.get(name))) for old, row in evidence.met_again if old.get(name) is not None
        ]
        changed = [(old, new) for old, new in pairs if new not in (None, old[name])]
        if len(changed) < 2:
            continue
        share = len(changed) / len(pairs)
        rewritten = sum(is_unrelated(old[name], new) for old, new in changed) / len(pairs)
        if share > 0.25 and (other := _column_that_had(changed, evidence.tally.columns)):
            yield about(evidence, column, f"In known rows, `{name}` now holds what `{other}` held.", share)
        elif len(pairs) >= 3 and rewritten > evidence.limits.drift and _had_varied_texts(evidence, column):
            yield about(evidence, column, f"In most known rows, `{name}` is now a different text.", share)


def _column_that_had(changed: Sequence[tuple[Row, Value]], names: Iterable[str]) -> str | None:
    """The column in which the rows used to have most of these new values."""
    return next(
        (name for name in names if sum(old.get(name) == new for old, new in changed) > 0.8 * len(changed)), None
    )


def _had_varied_texts(evidence: Evidence, column: ColumnTally) -> bool:
    """Such as names and titles. A column of a few values, such as a status, may change in every row."""
    before = evidence.field_before(column.column.name)
    return column.column.kind in ("text", "long_text") and before is not None and before.distinct > before.sampled / 4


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
    if limit == 1:
        return None
    is_text = kind in ("text", "long_text", "list")
    if (is_text or kind == "url") and _share_of_new_forms(before, now) > limit:
        return "its values have another form"
    if kind != "date" and _lie_apart(before.span, now.span):
        return "its numbers are of another size" if kind == "number" else "its texts are of another length"
    if _has_collapsed(evidence, column, before, now):
        return "it has the same value in many rows"
    if is_text and now.distinct > 1 and _has_left_its_choices(evidence, column, before):
        return "it has none of the few values that it always had"
    return None


def _share_of_new_forms(before: FieldProfile, now: FieldProfile) -> float:
    """It counts only for a column that kept to a few forms, and where the old or the new form is not mere words."""
    new = [form for form in now.forms if form not in before.forms]
    was_steady = sum(list(before.forms.values())[:3]) > 0.9
    is_clear = any(is_distinctive(form) or form == "9" for form in (*new[:1], *list(before.forms)[:1]))
    return sum(now.forms[form] for form in new) if was_steady and is_clear else 0


def _has_left_its_choices(evidence: Evidence, column: ColumnTally, before: FieldProfile) -> bool:
    if len(before.choices) < 2 or any(map(str.isdigit, "".join(before.choices))):
        return False
    known = set(map(fold, before.choices))
    values = [fold(text_of_value(remembered(value))) for value in values_of(evidence.rows, column.column.name)]
    return sum(value not in known for value in values) > max(evidence.limits.drift, 0.9) * len(values)


def _has_collapsed(evidence: Evidence, column: ColumnTally, before: FieldProfile, now: FieldProfile) -> bool:
    """Values that were all different now repeat. Or they stand above groups of records, and few are still found."""
    name = column.column.name
    sources = [stage.fields[name].source for index, stage in evidence.stages if index == column.stage]
    if any(isinstance(source, XPath) and "preceding" in source.path for source in sources):
        return now.distinct * _COLLAPSED <= before.distinct * min(now.sampled / before.sampled, 1)
    was_varied = column.column.kind != "date" and before.distinct > 0.8 * before.sampled
    return was_varied and now.sampled >= 8 and now.distinct * _COLLAPSED <= now.sampled


def _lie_apart(first: tuple[float, float] | None, second: tuple[float, float] | None) -> bool:
    if first is None or second is None:
        return False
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
    """Known rows show it where there are any. Otherwise the dates have to make more sense the other way round."""
    pairs = [
        (text_of_value(old.get(name))[:10], text_of_value(row.values.get(name))[:10]) for old, row in evidence.met_again
    ]
    if known := [(old, new) for old, new in pairs if old and new and old != _transposed(old)]:
        return sum(new == _transposed(old) for old, new in known) > len(known) / 4
    days = [text_of_value(value)[:10] for value in values_of(evidence.rows, name)]
    reads_either_way = all(day[8:10] <= "12" for day in days)
    return len(set(days)) >= 3 and reads_either_way and _are_likelier_transposed(evidence, name, days)


def _are_likelier_transposed(evidence: Evidence, name: str, days: list[str]) -> bool:
    assert evidence.baseline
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
