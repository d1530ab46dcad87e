"""Gleanwell: right rows, or a clear refusal. Only the names exported here are public; every submodule is private."""

from gleanwell.api import Repair, Result, collect, dataframe, history, repair, rows, run
from gleanwell.schemas.errors import GleanwellError, Refusal, UsageError
from gleanwell.version import __version__

__all__ = [
    "GleanwellError",
    "Refusal",
    "Repair",
    "Result",
    "UsageError",
    "__version__",
    "collect",
    "dataframe",
    "history",
    "repair",
    "rows",
    "run",
]
