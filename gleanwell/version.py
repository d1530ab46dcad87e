"""The release's number. It is kept apart, so that reading it does not import the API."""

__version__ = "0.1.0"
