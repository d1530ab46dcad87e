"""The registry of conditions that a row has to meet."""

from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from gleanwell.schemas.base import Model


class DateRange(Model):
    """The date lies in a range, both ends included."""

    op: Literal["date_range"] = "date_range"
    field: str = ""
    """Left out where the range is not a condition on rows."""
    since: date | None = None
    until: date | None = None
    last_days: int | None = Field(default=None, ge=0)
    """From this many days before the run's scheduled day, up to that day."""
    next_days: int | None = Field(default=None, ge=0)
    """From the run's scheduled day, up to this many days after it."""
    period: Literal["today", "yesterday", "this_week", "last_week", "this_month", "last_month", "this_year",
                    "last_year", "future", "past"] | None = None  # fmt: skip
    """A calendar period, read against the run's scheduled day."""

    @property
    def year(self) -> int | None:
        """The year that the range is, if it is exactly one and names no field."""
        year = self.since.year if self.since and not self.field else None
        return year if year and (self.since, self.until) == (date(year, 1, 1), date(year, 12, 31)) else None


class Compare(Model):
    """The number stands in this relation to a threshold."""

    op: Literal["compare"] = "compare"
    field: str
    relation: Literal["<", "<=", "=", "!=", ">=", ">"]
    value: float


class HasText(Model):
    """The value, or a member of a list, is or contains one of these texts. Case is ignored."""

    op: Literal["text"] = "text"
    field: str
    any_of: list[str] = Field(min_length=1)
    whole: bool = False
    """The text must be the whole value."""
    negate: bool = False


class Present(Model):
    """The field has a value. A "no" counts as none."""

    op: Literal["present"] = "present"
    field: str
    negate: bool = False


Filter = Annotated[DateRange | Compare | HasText | Present, Field(discriminator="op")]
