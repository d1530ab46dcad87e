"""The requirement-understanding agent: a description → a Requirement, by the built-in words or by a model."""

import json
import re
from collections.abc import Sequence
from functools import partial

from gleanwell.agents.drivers.builtin.words.describing import describe
from gleanwell.agents.drivers.builtin.words.lexicon import similarity, terms
from gleanwell.agents.drivers.builtin.words.patterns import grammar, groups
from gleanwell.agents.requirement.addresses import addresses_of
from gleanwell.agents.requirement.column_names import column_name
from gleanwell.extraction.text import fold
from gleanwell.schemas.base import Row
from gleanwell.schemas.errors import Refusal
from gleanwell.schemas.requirement import Requirement, Wanted

# An example's key names a field that the description words a little differently.
_SAME_FIELD = 0.75


def read_words(description: str, more_urls: Sequence[str] = ()) -> Requirement:
    """What the built-in words make of it. This needs no request, so it comes first on every path."""
    return describe(description, addresses_of(description, more_urls))


def with_examples(requirement: Requirement, examples: Sequence[Row]) -> Requirement:
    """Each key is tied to a field. One that the description does not name becomes a field of its own."""
    keys = list(dict.fromkeys(key for example in examples for key in example if not key.startswith("_")))
    fields, names = _tied(keys, requirement.fields)
    shown = [{names[key]: value for key, value in example.items() if key in names} for example in examples]
    return requirement.model_copy(update={"fields": _as_shown(fields, set(names.values())), "examples": shown})


def _tied(keys: list[str], described: list[Wanted]) -> tuple[list[Wanted], dict[str, str]]:
    """All the fields, and the name of each key's own."""
    fields, names = list(described), dict[str, str]()
    for key in keys:
        claimed = {*names.values(), *({*map(column_name, keys)} - {column_name(key)})}
        best = max((each for each in fields if each.name not in claimed), key=partial(_likeness, key), default=None)
        if best is None or _likeness(key, best) < _SAME_FIELD:
            fields.append(best := Wanted(name=column_name(key), words=key.replace("_", " ")))
        names[key] = best.name
    return fields, names


def _as_shown(fields: list[Wanted], shown: set[str]) -> list[Wanted]:
    """A whole row shows which columns are meant, and so settles those that were only implied."""
    fields = [each.model_copy(update={"implied": False}) if each.name in shown else each for each in fields]
    meant = [each for each in fields if not each.implied]
    return meant if len(shown) > 1 and all(each.name in shown for each in meant) else fields


def _likeness(key: str, field: Wanted) -> float:
    if column_name(key) == field.name:
        return 2.0
    shown, asked = set(terms(key)), set(terms(field.words))
    is_with_unit = column_name(key).startswith(f"{field.name}_in_")
    return max(similarity(terms(key), terms(field.words)), _SAME_FIELD * (shown <= asked or is_with_unit))


def with_hint(requirement: Requirement, hint: str, by_model: bool) -> Requirement:
    """“The date is the one after Published” gives that field a label to be found by."""
    hints = [*(each for each in requirement.hints if each != hint), hint]
    requirement = requirement.model_copy(update={"hints": hints})
    if any(grammar(sort).search(hint) for sort in ("hint_order", "hint_count", "hint_choice", "hint_scope")):
        return requirement
    if found := grammar("hint_drop").search(hint):
        fields = [field for field in requirement.fields if field.name != column_name(groups(found)["field"])]
        if fields:
            return requirement.model_copy(update={"fields": fields})
    found = grammar("hint").search(hint)
    said = groups(found) if found else {}
    named = [
        field
        for field in requirement.fields
        if fold(field.words) in fold(said.get("field", "")) or field.name in said.get("field", "")
    ]
    if not named:
        if by_model:
            return requirement
        names = ", ".join(field.name for field in requirement.fields)
        raise Refusal(
            f"Did not understand the hint {json.dumps(hint, ensure_ascii=False)}.",
            f"Word it as “the FIELD is the one after LABEL”, with one of {names}, or show a row with --example.",
        )
    target, label = (
        max(named, key=lambda field: len(field.words)),
        re.sub(r"^[\s\"'“‘]+|[\s\"'”’:：.。]+$", "", said["label"]),
    )
    fields = [f.model_copy(update={"label": label}) if f is target else f for f in requirement.fields]
    return requirement.model_copy(update={"fields": fields})
