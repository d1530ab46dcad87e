"""The one table that says what is done about each way in which a request can end."""

from typing import Literal

from gleanwell.schemas.documents import Outcome
from gleanwell.schemas.errors import Refusal

Response = Literal["keep", "retry", "skip", "stop"]

# The first response is tried first. `skip` leaves a dead letter and goes on. `stop` does too, but several in a row
# end the run, because pressing on against a site that is down or turns us away is both useless and rude.
RESPONSES: dict[Outcome, tuple[Response, ...]] = {
    "ok": ("keep",),
    "past_end": ("keep",),
    "missing": ("skip",),
    "rejected": ("skip",),
    "robots": ("skip",),
    "out_of_bounds": ("skip",),
    "over_limit": ("skip",),
    "unreadable": ("skip",),
    "not_archived": ("skip",),
    "denied": ("stop",),
    "wall": ("stop",),
    "throttled": ("retry", "stop"),
    "server_error": ("retry", "stop"),
    "timeout": ("retry", "stop"),
    "unreachable": ("retry", "stop"),
}

_STATUSES: dict[int, Outcome] = {
    401: "denied",
    403: "denied",
    404: "missing",
    407: "denied",
    408: "timeout",
    410: "missing",
    429: "throttled",
    451: "denied",
}


def outcome_of(status: int) -> Outcome:
    if 200 <= status < 300:
        return "ok"
    return _STATUSES.get(status, "server_error" if status >= 500 else "rejected")


class FetchFailure(Refusal):
    """A request got no usable answer."""

    def __init__(self, outcome: Outcome, cause: str, advice: str) -> None:
        super().__init__(cause, advice)
        self.outcome: Outcome = outcome
