"""The refusals of planning, each with what the page does offer and what would settle the matter."""

import json

from gleanwell.agents.candidates.candidate import Offer
from gleanwell.agents.candidates.markup import GENERATED
from gleanwell.agents.drivers.builtin.choosing.ranking import Fit
from gleanwell.agents.drivers.builtin.choosing.selection import Selection
from gleanwell.schemas.errors import Refusal

_MOST_LISTED, _LONGEST_VALUE = 12, 40


class Miss(Refusal):
    """This way into the site does not give the fields. Another might."""


def brief(value: object) -> str:
    text = " ".join(str(value).split())
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"


def on_offer(offer: Offer) -> list[str]:
    """The best-named values, as `name: value`."""
    order = {"label": 0, "key": 1, "markup": 2, "context": 3}
    listed: dict[str, str] = {}
    named = [
        (min(c.names, key=lambda n: order[n.origin], default=None), c) for c in offer.candidates if c.placement > 0.7
    ]
    for name, candidate in sorted(named, key=lambda pair: order[pair[0].origin] if pair[0] else 2):
        if (
            not candidate.traits & {"container", "part", "trimmed", "group", "file_name"}
            and candidate.sturdiness > GENERATED
        ):
            listed.setdefault(candidate.seen, f"{name.text}: " if name and name.text[-1:] not in "/=" else "")
    return [f"{name}“{brief(seen)}”" for seen, name in list(listed.items())[:_MOST_LISTED]]


def _example(values: dict[str, object]) -> str:
    return "--example '" + json.dumps(values, ensure_ascii=False).replace("'", "\\u0027") + "'"


def not_found(names: list[str], url: str, selection: Selection | None) -> Miss:
    cause = f"Found no {' and no '.join(f'“{name}”' for name in names) or 'records'} at {url}."
    if selection is None:
        return Miss(cause, "Give the address of the page that shows the rows, or show one with --example.")
    known = {name: next((v for v in fit.values if v is not None), None) for name, fit in selection.fits.items()}
    row: dict[str, object] = {name: value for name, value in known.items() if len(str(value)) < 100}
    return Miss(
        f"{cause} It offers: {'; '.join(on_offer(selection.offer))}.",
        f"Use one of those names, or show a row: {_example(row | dict.fromkeys(names, '…'))}",
    )


def close_call(name: str, fits: list[Fit]) -> Refusal:
    row = next((n for n, value in enumerate(fits[0].values) if value is not None and value != fits[1].values[n]), 0)
    choices = "; ".join(
        f"“{brief(fit.values[row])}”" + "".join(f" ({n.text})" for n in fit.candidate.names[:1]) for fit in fits[:4]
    )
    return Refusal(
        f"“{name}” could be any of: {choices}.",
        f"Name it as the page does, or show the right one: {_example({name: fits[0].values[row]})}",
    )


def unknown_date_order(name: str, fit: Fit) -> Refusal:
    return Refusal(
        f"The dates in “{name}”, such as “{brief(fit.candidate.seen)}”, could be day-first or month-first.",
        f"Show a row with its date as YYYY-MM-DD: {_example({name: 'YYYY-MM-DD'})}",
    )


def not_understood(clause: str) -> Refusal:
    return Refusal(
        f"Did not understand “{clause}”, which might limit the rows.",
        "Say it another way, as in “where status is Open” or “since 2025-01-01”, or set GLEANWELL_MODEL.",
    )
