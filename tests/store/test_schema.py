import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from gleanwell.store import Store
from gleanwell.store.database import StoreError
from gleanwell.store.schema import HEAD, alembic_config, stamp
from gleanwell.store.tables import metadata


def test_the_migrations_give_the_tables_that_the_code_uses(any_store):
    with any_store.database.write() as connection:
        metadata.drop_all(connection)
        stamp.drop(connection)
        command.upgrade(alembic_config(connection), "head")
        context = MigrationContext.configure(connection, opts={"version_table": stamp.name})
        assert compare_metadata(context, metadata) == []
        assert ScriptDirectory.from_config(alembic_config(connection)).get_current_head() == HEAD


def test_a_store_of_a_newer_release_is_left_alone(store):
    with store.database.write() as connection:
        connection.execute(stamp.update().values(version_num="9999"))
    with pytest.raises(StoreError, match="newer Gleanwell"):
        Store()


def test_another_programs_database_is_left_alone(store):
    with store.database.write() as connection:
        stamp.drop(connection)
    with pytest.raises(StoreError, match="another program's table"):
        Store()
