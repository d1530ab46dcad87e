"""Confirmed removals, several sources, logins and a run's time zone."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("runs", sa.Column("timezone", sa.Text()))
    op.add_column("runs", sa.Column("rereadings", sa.Integer()))
    op.add_column("runs", sa.Column("source_stops", sa.JSON(none_as_null=True)))
    op.add_column("runs", sa.Column("session", sa.Text()))
    op.add_column("pages", sa.Column("adverts", sa.Integer()))
    op.add_column("pages", sa.Column("stamp", sa.Text()))
    op.add_column("staged", sa.Column("source_name", sa.Text()))
    op.add_column("known", sa.Column("missed_run", sa.Integer()))
    op.add_column("known", sa.Column("missed_times", sa.Integer()))
