"""Gleanwell: right rows, or a clear refusal. Only the names exported here are public; every submodule is private."""

__version__ = "0.1.0"
