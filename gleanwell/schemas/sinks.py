"""The registry of places that a task's rows are delivered to."""

from typing import Annotated, Literal

from pydantic import Field

from gleanwell.schemas.base import Model
from gleanwell.schemas.rules import PluginCall

# The rows that are on the site now, every row ever seen, what a run added, changed and removed, or only what it added.
View = Literal["current", "all", "changes", "new"]
CHANGE_VIEWS: tuple[View, ...] = ("changes", "new")
Format = Literal["jsonl", "json", "csv", "xlsx", "parquet"]

# On a changed row, the earlier values of the columns that changed.
PREVIOUS = "_previous"
# The name of a row's task, where several may share an output.
TASK = "_task"


class FileSink(Model):
    """A file or S3 object, replaced whole. `{run}` in the path gives each run a file of its own."""

    op: Literal["file"] = "file"
    path: str
    format: Format
    rows: View = "current"


class SqlSink(Model):
    """A table in SQLite or PostgreSQL, upserted by key."""

    op: Literal["sql"] = "sql"
    url: str
    table: str
    rows: View = "current"
    secret: str | None = None
    """The name of the secret that holds the password."""


class KafkaSink(Model):
    """One message for each row, keyed by the row's key."""

    op: Literal["kafka"] = "kafka"
    servers: str
    topic: str
    rows: View = "changes"
    secret: str | None = None
    """The name of the secret that holds further client settings, as a JSON object."""


class WebhookSink(Model):
    """Batches of rows, posted as JSON."""

    op: Literal["webhook"] = "webhook"
    url: str
    rows: View = "changes"
    secret: str | None = None
    """The name of the secret that holds a bearer token."""


class FolderSink(Model):
    """The files that the task's file stage read, saved with an index of the rows that they belong to."""

    op: Literal["folder"] = "folder"
    path: str


class SecretSink(Model):
    """A sink whose whole address is a secret, and is looked up at each delivery."""

    op: Literal["secret"] = "secret"
    name: str
    rows: View | None = None
    secret: str | None = None


Sink = Annotated[
    FileSink | SqlSink | KafkaSink | WebhookSink | FolderSink | SecretSink | PluginCall, Field(discriminator="op")
]
