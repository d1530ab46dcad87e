"""The plain hints that are read from a requirement as they stand. The last one of a sort holds."""

from collections.abc import Sequence

from gleanwell.agents.drivers.builtin.words.patterns import grammar, groups


def _last(sort: str, hints: Sequence[str]) -> dict[str, str]:
    return next((groups(found) for hint in reversed(hints) if (found := grammar(sort).search(hint))), {})


def date_order(hints: Sequence[str]) -> str | None:
    """“The dates are day-first” gives `dmy`."""
    return next(iter(_last("hint_order", hints)), None)


def row_count(hints: Sequence[str]) -> int | None:
    """“The page has 21 rows” gives 21."""
    said = _last("hint_count", hints)
    return int(said["count"].replace(",", "")) if said else None


def choices(hints: Sequence[str]) -> dict[str, str]:
    """“body is choice 3fa2c1” names one of a question's options by its id."""
    return {said["field"]: said["id"] for hint in hints for said in map(groups, grammar("hint_choice").finditer(hint))}
