"""The base of every model, and the values that a row can hold."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Scalar = str | int | float | bool
Value = Scalar | list[str] | None
Row = dict[str, Value]

# `date` is an ISO day, followed by the time where the user asked for it.
Kind = Literal["text", "long_text", "date", "number", "url", "list", "boolean"]


class Model(BaseModel):
    """Frozen and closed. Validators are built on first use, which keeps start-up short."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, use_attribute_docstrings=True)
