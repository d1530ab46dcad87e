"""The tables. A change here needs a migration, and a new HEAD in schema.py."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)


class Moment(TypeDecorator[datetime]):
    """An aware time, kept in UTC."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


metadata = MetaData()
_Json = JSON(none_as_null=True)
# SQLite numbers rows itself only for a column of exactly this type.
_BigId = BigInteger().with_variant(Integer, "sqlite")


def _required(name: str, kind: Any, default: object = None) -> Column[Any]:
    return Column(name, kind, nullable=False, default=default)


tasks = Table(
    "tasks",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    _required("requirement", _Json),
    Column("schedule", _Json),
    _required("options", _Json),
    Column("active_version_id", Integer),
    Column("published_run_id", Integer),
    Column("baseline_run_id", Integer),
    _required("created_at", Moment),
    Column("changed_by", Text),
    Column("removed_at", Moment),
    sqlite_autoincrement=True,
)

versions = Table(
    "versions",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("task_id", Integer),
    _required("number", Integer),
    _required("state", Text),
    _required("config", _Json),
    _required("requirement", _Json),
    Column("account", _Json),
    _required("author", Text),
    _required("note", Text),
    Column("parent_id", Integer),
    _required("created_at", Moment),
    Column("decided_by", Text),
    Index("versions_of_task", "task_id", "number", unique=True),
    sqlite_autoincrement=True,
)

bans = Table(
    "bans",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("task_id", Integer),
    _required("slot", Text),
    _required("choice", Text),
    _required("fingerprint", Text),
    _required("structure", Text),
    _required("reason", Text),
    Index("bans_of_task", "task_id"),
)

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("task_id", Integer),
    _required("version_id", Integer),
    _required("kind", Text),
    _required("state", Text),
    _required("scheduled_at", Moment),
    _required("started_at", Moment),
    _required("observed_at", Moment),
    _required("budget", _Json),
    _required("incremental", Boolean, False),
    Column("from_archive", Integer),
    _required("refetch", Boolean, False),
    Column("covers_since", Moment),
    Column("reach", Integer),
    _required("seconds", Double, 0),
    _required("pages", BigInteger, 0),
    _required("queued", BigInteger, 0),
    _required("records", BigInteger, 0),
    Column("leader", Text),
    Column("finished_at", Moment),
    Column("published_at", Moment),
    Column("stop_reason", Text),
    Column("stop_detail", Text),
    _required("rows", BigInteger, 0),
    Column("report", _Json),
    Column("profile", _Json),
    Column("accepted_by", Text),
    _required("pruned", Boolean, False),
    Column("timezone", Text),
    Column("rereadings", Integer),
    Column("source_stops", _Json),
    # The cookies of a login, which the run's workers share. They are deleted when it has collected.
    Column("session", Text),
    # Of its staged rows, only those that its report shows are left.
    Column("compacted", Boolean),
    Index("runs_of_task", "task_id", "id"),
    sqlite_autoincrement=True,
)

counters = Table(
    "counters",
    metadata,
    Column("run_id", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    _required("value", BigInteger),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    _required("run_id", Integer),
    _required("host", Text),
    _required("pid", Integer),
    _required("expires", Double),
)

# The frontier, and what came of each request.
pages = Table(
    "pages",
    metadata,
    Column("id", _BigId, primary_key=True),
    _required("run_id", Integer),
    _required("digest", Text),
    _required("stage", Integer),
    _required("url", Text),
    _required("method", Text),
    _required("body", LargeBinary),
    _required("content_type", Text),
    Column("series", Text),
    _required("number", Integer),
    _required("depth", Integer),
    Column("trail", Text),
    _required("reread", Boolean),
    _required("state", Text),
    Column("worker", Text),
    _required("queued_at", Moment),
    Column("fetched_at", Moment),
    Column("outcome", Text),
    Column("status", Integer),
    Column("error", Text),
    Column("tries", Text),
    Column("final_url", Text),
    Column("etag", Text),
    Column("modified", Text),
    Column("records", Integer),
    Column("repeats", Integer),
    Column("kept", Integer),
    Column("total", BigInteger),
    Column("ending", Text),
    Column("segment", Text),
    Column("start", BigInteger),
    Column("length", BigInteger),
    Column("adverts", Integer),
    Column("stamp", Text),
    Index("pages_by_digest", "run_id", "digest", unique=True),
    Index("pages_by_state", "run_id", "state", "stage", "id"),
    Index("pages_by_series", "run_id", "series", "number"),
)

# What each page's records gave, until the run is published.
harvests = Table(
    "harvests",
    metadata,
    Column("page_id", _BigId, primary_key=True, autoincrement=False),
    _required("items", Text),
)

staged = Table(
    "staged",
    metadata,
    Column("run_id", Integer, primary_key=True),
    Column("position", BigInteger, primary_key=True),
    _required("key", Text),
    _required("digest", Text),
    _required("source", Text),
    Column("teaser", Text),
    _required("marked", Boolean),
    _required("notes", Text),
    _required("data", Text),
    Column("source_name", Text),
    Index("staged_by_key", "run_id", "key", unique=True),
)

# One entry for each key that a task has ever published.
known = Table(
    "known",
    metadata,
    Column("task_id", Integer, primary_key=True),
    Column("key", Text, primary_key=True),
    _required("digest", Text),
    _required("source", Text),
    Column("teaser", Text),
    _required("first_run", Integer),
    _required("last_run", Integer),
    _required("changed_run", Integer),
    Column("gone_run", Integer),
    # The last run that did not find the row, and in how many readings of its lists.
    Column("missed_run", Integer),
    Column("missed_times", Integer),
    Index(
        "known_by_teaser",
        "task_id",
        "teaser",
        sqlite_where=text("teaser IS NOT NULL"),
        postgresql_where=text("teaser IS NOT NULL"),
    ),
)

# A row's values from one run until another.
revisions = Table(
    "revisions",
    metadata,
    Column("id", _BigId, primary_key=True),
    _required("task_id", Integer),
    _required("key", Text),
    _required("run_id", Integer),
    Column("until_run", Integer),
    _required("change", Text),
    _required("data", Text),
    # An `amended` revision only gained or lost columns. This is the run in which the row last really changed.
    Column("since_run", Integer),
    Index("revisions_of_task", "task_id", "id"),
    Index("revisions_of_run", "run_id", "id"),
    Index("revisions_of_key", "task_id", "key"),
)

deliveries = Table(
    "deliveries",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("task_id", Integer),
    _required("run_id", Integer),
    _required("sink", Text),
    Column("since_run", Integer),
    _required("attempts", Integer, 0),
    Column("error", Text),
    Column("delivered_at", Moment),
    Column("batches", Integer),
    Column("not_before", Moment),
    Index("deliveries_of_task", "task_id", "id"),
    sqlite_autoincrement=True,
)

alerts = Table(
    "alerts",
    metadata,
    Column("task_id", Integer, primary_key=True),
    Column("name", Text, primary_key=True),
    _required("state", Text),
    _required("changed_at", Moment),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("kind", Text),
    _required("name", Text),
    _required("arguments", _Json),
    _required("author", Text),
    _required("state", Text),
    _required("steps", _Json),
    Column("message", Text),
    Column("version_id", Integer),
    Column("run_id", Integer),
    _required("created_at", Moment),
    _required("updated_at", Moment),
    sqlite_autoincrement=True,
)

# When each host is next free, and the rates that its current users ask for, by the database's clock.
hosts = Table("hosts", metadata, Column("host", Text, primary_key=True), _required("free_at", Double))
rates = Table(
    "rates",
    metadata,
    Column("host", Text, primary_key=True),
    Column("owner", Text, primary_key=True),
    _required("rate", Double),
    _required("expires", Double),
)
