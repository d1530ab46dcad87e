"""Keeps a table in SQLite or PostgreSQL in step with the rows, in one transaction for each delivery."""

from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError

from gleanwell.schemas.sinks import SqlSink
from gleanwell.sinks.shipment import Shipment, SinkError, Type, missing_extra
from gleanwell.store.database import CHUNK, CONNECT_SECONDS


class _Number(sa.types.UserDefinedType[float]):
    """Whole numbers may get decimals in a later run, so both are NUMERIC. SQLAlchemy's own would round long ones."""

    cache_ok = True

    def get_col_spec(self, **options: object) -> str:
        return "NUMERIC"

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[float | None], Decimal | None] | None:
        return None if dialect.name == "sqlite" else lambda value: None if value is None else Decimal(str(value))


_TYPES: dict[Type, sa.types.TypeEngine[Any]] = {
    "text": sa.Text(),
    "integer": _Number(),
    "number": _Number(),
    "date": sa.Date(),
    "datetime": sa.DateTime(timezone=True),
    "boolean": sa.Boolean(),
    "list": sa.JSON(none_as_null=True).with_variant(postgresql.JSONB(none_as_null=True), "postgresql"),
}
POSTGRES_NAME_BYTES = 63


def send(sink: SqlSink, shipment: Shipment, password: str | None) -> None:
    types = shipment.types()
    key = ["_key", "_run"] if sink.rows == "changes" else ["_key"]
    schema, _, name = sink.table.rpartition(".")
    columns = [sa.Column(column, _TYPES[wanted], primary_key=column in key) for column, wanted in types.items()]
    table = sa.Table(name, sa.MetaData(), *columns, schema=schema or None)
    engine = _engine(sink, password)
    try:
        with engine.begin() as connection:
            _prepare(connection, table, key)
            _upsert(connection, table, key, shipment, types)
            departed = shipment.departed() if sink.rows == "current" else iter(())
            while keys := list(islice(departed, CHUNK)):
                connection.execute(table.delete().where(table.c["_key"].in_(keys)))
    except SQLAlchemyError as error:
        said = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        raise SinkError(f"The table {sink.table} did not take the rows: {said}.", "Check the database.") from error
    finally:
        engine.dispose()


def _engine(sink: SqlSink, password: str | None) -> sa.Engine:
    url = sa.make_url(sink.url)
    if url.get_backend_name() == "sqlite":
        # Where the folder cannot be made, opening the file fails in its turn.
        with suppress(OSError):
            Path(url.database or "").parent.mkdir(parents=True, exist_ok=True)
        return sa.create_engine(url)
    try:
        url = url.set(drivername="postgresql+psycopg", password=password)
        return sa.create_engine(url, connect_args={"connect_timeout": CONNECT_SECONDS})
    except ImportError:
        raise missing_extra("PostgreSQL", "psycopg[binary]") from None


def _prepare(connection: sa.Connection, table: sa.Table, key: list[str]) -> None:
    """Create the table, or add the columns that it lacks."""
    for column in table.c:
        if connection.dialect.name == "postgresql" and len(column.name.encode()) > POSTGRES_NAME_BYTES:
            raise SinkError(f"`{column.name}` is too long a name for PostgreSQL.", "Shorten it in the config.")
    table.create(connection, checkfirst=True)
    inspector = sa.inspect(connection)
    if set(inspector.get_pk_constraint(table.name, table.schema)["constrained_columns"]) != set(key):
        cause = f"The table {table.name} exists, and its primary key is not ({', '.join(key)})."
        raise SinkError(cause, "Name a new table after the `#`.")
    present = {column["name"] for column in inspector.get_columns(table.name, table.schema)}
    name = connection.dialect.identifier_preparer.format_table(table)
    for column in table.c:
        if column.name not in present:
            definition = sa.schema.CreateColumn(column).compile(connection)
            connection.exec_driver_sql(f"ALTER TABLE {name} ADD COLUMN {definition}")


def _upsert(
    connection: sa.Connection, table: sa.Table, key: list[str], shipment: Shipment, types: dict[str, Type]
) -> None:
    insert = sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)
    changes = {name: insert.excluded[name] for name in types if name not in key}
    upsert = insert.on_conflict_do_update(index_elements=key, set_=changes)
    rows = shipment.typed_rows(types)
    while batch := list(islice(rows, CHUNK)):
        connection.execute(upsert, [{name: _storable(value) for name, value in row.items()} for row in batch])


def _storable(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone(UTC)
    if isinstance(value, list):
        return [_storable(member) for member in value]
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value
