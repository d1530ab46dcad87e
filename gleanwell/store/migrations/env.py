"""Runs the migrations on the connection that the store hands over."""

from alembic import context

from gleanwell.store.schema import stamp
from gleanwell.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=stamp.name,
    render_as_batch=True,
)
with context.begin_transaction():
    context.run_migrations()
