"""The dead ends of planning, and what a page offers instead."""

from gleanwell.agents.candidates.candidate import RecordSet
from gleanwell.agents.candidates.markup import GENERATED
from gleanwell.agents.tools.dead_ends import DeadEnd

_MOST_LISTED, _LONGEST_VALUE = 12, 40


def nearer(first: DeadEnd | None, second: DeadEnd) -> DeadEnd:
    """The first is what the user had in mind, so another has to come clearly nearer."""
    return second if first is None or second.promise > 1.5 * first.promise else first


def no_records(url: str) -> DeadEnd:
    return DeadEnd(
        f"Found no records at {url}.", "Give the address of the page that shows the rows, or show one with --example."
    )


def brief(value: object) -> str:
    text = " ".join(", ".join(value).split() if isinstance(value, list) else str(value).split())
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 1] + "…"


def on_offer(offer: RecordSet) -> list[str]:
    """The best-named values, as `name: value`."""
    order = {"label": 0, "key": 1, "caption": 2, "markup": 2}
    listed: dict[str, str] = {}
    named = [(min(c.names, key=lambda n: order.get(n.origin, 3), default=None), c) for c in offer.candidates]
    for name, candidate in sorted(named, key=lambda pair: order.get(pair[0].origin, 3) if pair[0] else 2):
        is_plain = not candidate.traits & {"container", "part", "trimmed", "group", "file_name"}
        if is_plain and candidate.sturdiness > GENERATED and candidate.placement > 0.7:
            listed.setdefault(candidate.seen, f"{name.text}: " if name and name.text[-1:] not in "/=" else "")
    return [f"{name}“{brief(seen)}”" for seen, name in list(listed.items())[:_MOST_LISTED]]
