"""Keep the search index, in sealed parts."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "index_parts",
        sa.Column("vault", sa.Text(), sa.ForeignKey("vaults.id"), primary_key=True),
        sa.Column("series", sa.Text(), primary_key=True),
        sa.Column("until_sequence", sa.BigInteger(), primary_key=True),
        sa.Column("after_sequence", sa.BigInteger(), nullable=False),
        sa.Column("format", sa.Text(), nullable=False),
        sa.Column("is_full", sa.Boolean(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
    )
