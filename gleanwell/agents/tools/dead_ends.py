"""The refusal that leaves another way into a site open."""

from collections.abc import Sequence

from gleanwell.schemas.questions import Question, Unsettled


class DeadEnd(Unsettled):
    """This way into the site does not give the fields surely enough. Another might, or else an answer."""

    def __init__(self, cause: str, advice: str = "", questions: Sequence[Question] = (), promise: float = 0.0) -> None:
        """`promise`, from 0 to 1, is how near it came. Of several dead ends, the user hears of the nearest."""
        super().__init__(questions, cause, advice)
        self.promise = promise
