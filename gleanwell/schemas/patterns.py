"""The registry of what a `{name}` in a start address may stand for."""

from typing import Annotated, Literal

from pydantic import Field

from gleanwell.schemas.base import Model
from gleanwell.schemas.filters import DateRange


class Numbers(Model):
    """Each number from the first to the last."""

    op: Literal["numbers"] = "numbers"
    first: int
    last: int
    step: int = Field(default=1, ge=1)
    digits: int = Field(default=1, ge=1, le=30)
    """Shorter numbers are padded with zeros."""


class Dates(Model):
    """Each day of a window, which may be relative to the run. Days that are written alike give one address."""

    op: Literal["dates"] = "dates"
    window: DateRange
    """Without an end, it ends on the run's day."""
    format: str = "%Y-%m-%d"
    """As for strftime, so `%Y/%m` gives one address for each month."""


class Texts(Model):
    """Each text of a list."""

    op: Literal["texts"] = "texts"
    values: list[str] = Field(min_length=1)


Variable = Annotated[Numbers | Dates | Texts, Field(discriminator="op")]
