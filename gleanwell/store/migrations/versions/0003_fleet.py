"""Deliveries that go on where they stopped, amended rows, and compacted runs."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("deliveries", sa.Column("batches", sa.Integer()))
    op.add_column("deliveries", sa.Column("not_before", sa.DateTime()))
    op.add_column("revisions", sa.Column("since_run", sa.Integer()))
    op.add_column("runs", sa.Column("compacted", sa.Boolean()))
