"""The errors that reach a user. Each carries its cause, the next thing to try and an exit status."""


class GleanwellError(Exception):
    """Something outside the site went wrong: the store, a sink, the model endpoint, the browser."""

    exit_status = 1

    def __init__(self, cause: str, advice: str = "") -> None:
        super().__init__(cause)
        self.cause = cause
        self.advice = advice

    def __str__(self) -> str:
        return f"{self.cause} {self.advice}".strip()


class UsageError(GleanwellError):
    """The command, its arguments or a config are malformed."""

    exit_status = 2


class Refusal(GleanwellError):
    """The right rows cannot be had, so none are given."""

    exit_status = 3


class Unreadable(Refusal):
    """A document is not what its stage reads: broken JSON, a locked or scanned PDF, a file past a limit."""
