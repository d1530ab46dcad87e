"""Keeps a table in SQLite or PostgreSQL in step with the rows, in one transaction for each delivery."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import SQLAlchemyError

from gleanwell.schemas.sinks import CHANGE_VIEWS, TASK, SqlSink
from gleanwell.sinks.readback import is_kept
from gleanwell.sinks.shipment import Shipment, SinkError, Type, missing_extra
from gleanwell.sinks.targets import check_postgres_name, has_password
from gleanwell.store.database import CHUNK, POSTGRES_OPTIONS, chunks


class _Number(sa.types.UserDefinedType[float]):
    """Whole numbers may get decimals in a later run, so both are NUMERIC. SQLAlchemy's own would round long ones."""

    cache_ok = True

    def get_col_spec(self, **options: object) -> str:
        return "NUMERIC"

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[float | None], Decimal | None] | None:
        return None if dialect.name == "sqlite" else lambda value: None if value is None else Decimal(str(value))


class _TimeWithOffset(sa.types.UserDefinedType[datetime]):
    """SQLAlchemy's own type for SQLite drops the offset."""

    cache_ok = True

    def get_col_spec(self, **options: object) -> str:
        return "DATETIME"

    def bind_processor(self, dialect: sa.Dialect) -> Callable[[datetime | None], str | None]:
        return lambda value: value.isoformat() if value else None


_JSON = sa.JSON(none_as_null=True).with_variant(postgresql.JSONB(none_as_null=True), "postgresql")
_TYPES: dict[Type, sa.types.TypeEngine[Any]] = {
    "text": sa.Text(),
    "integer": _Number(),
    "number": _Number(),
    "date": sa.Date(),
    "datetime": sa.DateTime(timezone=True).with_variant(_TimeWithOffset(), "sqlite"),
    "boolean": sa.Boolean(),
    "list": _JSON,
    "object": _JSON,
}


def send(
    sink: SqlSink, shipment: Shipment, password: str | None, former_names: Sequence[str] = (), contested: bool = False
) -> None:
    """`contested` says that another task has delivered to this table."""
    engine = _engine(sink, password)
    try:
        with engine.begin() as connection:
            writer = _Writer(connection, sink, shipment)
            writer.prepare()
            writer.claim(former_names, contested)
            writer.write()
    except SQLAlchemyError as error:
        said = str(getattr(error, "orig", error)).strip().partition("\n")[0]
        # A password that was mistaken for a part of the host's name would be repeated.
        said = type(error).__name__ if has_password(sink.url) else said
        raise SinkError(f"The table {sink.table} did not take the rows: {said}.", "Check the database.") from None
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
        url = url.set(drivername="postgresql+psycopg", password=password or url.password)
        return sa.create_engine(url, connect_args=POSTGRES_OPTIONS)
    except ImportError:
        raise missing_extra("PostgreSQL", "psycopg[binary]") from None


class _Writer:
    def __init__(self, connection: sa.Connection, sink: SqlSink, shipment: Shipment) -> None:
        self._connection, self._view, self._shipment = connection, sink.rows, shipment
        self._is_sqlite = connection.dialect.name == "sqlite"
        self._types: dict[str, Type] = shipment.types() | {TASK: "text"}
        self._row_key = ["_key", "_run"] if sink.rows in CHANGE_VIEWS else ["_key"]
        self._key = [TASK, *self._row_key]
        schema, _, name = sink.table.rpartition(".")
        columns = [sa.Column(column, _TYPES[wanted]) for column, wanted in self._types.items()]
        key = sa.PrimaryKeyConstraint(*self._key)
        self._table = sa.Table(name, sa.MetaData(), *columns, key, schema=schema or None)
        self._stale: list[str] = []
        self._ours = self._table.c[TASK] == shipment.task

    def prepare(self) -> None:
        """Create the table, or add the columns that it lacks."""
        connection, table = self._connection, self._table
        if self._is_sqlite:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            for name in (table.schema or "", table.name, *self._types):
                check_postgres_name(name)
            # A column of days, or of times without a zone, is then filled by the source's clock.
            connection.execute(sa.select(sa.func.set_config("TimeZone", self._shipment.timezone, True)))
            # Tasks that share the table take turns, also at making it.
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(sa.func.hashtext(table.name))))
        table.create(connection, checkfirst=True)
        inspector = sa.inspect(connection)
        key = inspector.get_pk_constraint(table.name, table.schema)["constrained_columns"]
        if set(key) not in (set(self._key), set(self._row_key)):
            cause = f"The table {table.name} exists, and its primary key is not ({', '.join(self._key)})."
            raise SinkError(cause, "Name a new table after the `#`.")
        self._key = key
        fold = str.lower if self._is_sqlite else str
        present = {fold(column["name"]) for column in inspector.get_columns(table.name, table.schema)}
        quoted = connection.dialect.identifier_preparer.format_table(table)
        for column in table.c:
            if fold(column.name) not in present:
                definition = sa.schema.CreateColumn(sa.Column(column.name, column.type)).compile(connection)
                connection.exec_driver_sql(f"ALTER TABLE {quoted} ADD COLUMN {definition}")
        # These would keep values of another moment beside the new ones.
        self._stale = [
            name for name in self._shipment.other_columns if fold(name) in present - {*map(fold, self._types)}
        ]

    def claim(self, former_names: Sequence[str], contested: bool) -> None:
        """Put the task's name on its earlier rows. A table whose key lacks `_task` can hold one task only."""
        table, owner = self._table, self._table.c[TASK]
        if TASK not in self._key:
            unnamed = set(self._connection.scalars(sa.select(table.c["_key"]).where(owner.is_(None))))
            others = sa.select(owner).where(owner.not_in([self._shipment.task, *former_names])).limit(1)
            if self._connection.scalar(others) or (unnamed and (contested or unnamed - set(self._shipment.keys()))):
                cause = f"The table {table.name} holds rows of another task, and its primary key lacks `{TASK}`."
                raise SinkError(cause, "Name a new table after the `#`. Tasks can share one that Gleanwell makes.")
        earlier = sa.or_(owner.is_(None), owner.in_(former_names))
        self._connection.execute(table.update().where(earlier).values({TASK: self._shipment.task}))

    def write(self) -> None:
        table = self._table
        insert = sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)
        changes = {name: insert.excluded[name] for name in self._types if name not in self._key}
        upsert = insert.on_conflict_do_update(index_elements=self._key, set_=changes)
        rows, sent = self._shipment.typed_rows(self._types, offsets=True), set()
        while batch := list(islice(rows, CHUNK)):
            batch = [
                {name: _storable(each) for name, each in row.items()} | {TASK: self._shipment.task} for row in batch
            ]
            self._connection.execute(upsert, batch)
            self._verify(batch)
            sent |= {row["_key"] for row in batch}
        if self._view not in CHANGE_VIEWS:
            self._drop_other_moments(sent)

    def _verify(self, batch: list[dict[str, object]]) -> None:
        untyped = [sa.type_coerce(column, sa.types.NullType()) for column in self._table.c]
        query = sa.select(*untyped).where(self._ours, self._table.c["_key"].in_([row["_key"] for row in batch]))
        found = (dict(zip(self._types, row, strict=True)) for row in self._connection.execute(query))
        kept = {tuple(str(row[name]) for name in self._row_key): row for row in found}
        for row in batch:
            got = kept.get(tuple(str(row[name]) for name in self._row_key), {})
            for name, value in row.items():
                if not is_kept(value, got.get(name)):
                    change = f"would turn {str(value)[:60]} into {str(got.get(name))[:60]}"
                    cause = f"The column `{name}` of the table {self._table.name} {change}, so no row was written."
                    raise SinkError(cause, "Change that column's type, or name a new table after the `#`.")

    def _drop_other_moments(self, sent: set[object]) -> None:
        table, key = self._table, self._table.c["_key"]
        gone = set(self._connection.scalars(sa.select(key).where(self._ours))) - sent
        if gone and self._view == "all":
            # Such a table may reach further back than the store does, and keeps those rows.
            gone &= set(self._shipment.keys())
        for keys in chunks(list(gone)):
            self._connection.execute(table.delete().where(self._ours, key.in_(keys)))
        if self._stale:
            whole = sa.table(table.name, *map(sa.column, (TASK, *self._stale)), schema=table.schema)
            ours = whole.update().where(whole.c[TASK] == self._shipment.task)
            self._connection.execute(ours.values(dict.fromkeys(self._stale, sa.null())))


def _storable(value: object) -> object:
    if isinstance(value, dict):
        return {name: _storable(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_storable(member) for member in value]
    return value.replace("\0", "\ufffd") if isinstance(value, str) else value
