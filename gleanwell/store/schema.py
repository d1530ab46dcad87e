"""Creates the tables or upgrades them. Alembic is slow to import, so it is left out unless there is an upgrade."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Column, Connection, MetaData, String, Table, func, inspect, select

from gleanwell.store.database import Database, StoreError
from gleanwell.store.tables import metadata

if TYPE_CHECKING:
    from alembic.config import Config

HEAD = "0003"
# Any number will do, as long as no other program locks it.
_POSTGRES_LOCK = 0x676C65616E
# Named apart from Airflow's, so that the two stores cannot be taken for each other.
stamp = Table("gleanwell_version", MetaData(), Column("version_num", String(32), primary_key=True))


def bring_to_head(database: Database) -> None:
    with database.read() as connection:
        if _revision(connection) == HEAD:
            return
    with database.write() as connection:
        if not database.sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_POSTGRES_LOCK)))
        revision = _revision(connection)
        if revision is None:
            _create(database, connection)
        elif revision > HEAD:
            raise StoreError(f"The database {database.name} was written by a newer Gleanwell.", "Upgrade this one.")
        elif revision < HEAD:
            from alembic import command

            command.upgrade(alembic_config(connection), "head")


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    return config


def _create(database: Database, connection: Connection) -> None:
    if taken := sorted(set(inspect(connection).get_table_names()) & set(metadata.tables)):
        cause = f"The database {database.name} already has another program's table `{taken[0]}`."
        raise StoreError(cause, "Give Gleanwell a database of its own.")
    metadata.create_all(connection, checkfirst=False)
    stamp.create(connection, checkfirst=True)
    connection.execute(stamp.insert().values(version_num=HEAD))


def _revision(connection: Connection) -> str | None:
    return connection.scalar(select(stamp.c.version_num)) if inspect(connection).has_table(stamp.name) else None
