"""Limit a member, a grant or a request to some projects."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    for table in ("members", "grants", "requests", "undos"):
        op.add_column(table, sa.Column("fence", sa.Text()))
