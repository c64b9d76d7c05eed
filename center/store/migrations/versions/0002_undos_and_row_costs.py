"""Record undos and duplicate saves, and count each vault's rows towards its quota."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "undos",
        sa.Column("vault", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("first_sequence", sa.BigInteger(), nullable=False),
        sa.Column("last_sequence", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("connection", sa.Text(), nullable=True),
        sa.Column("writers", sa.Text(), nullable=False),
        sa.Column("asset_count", sa.Integer(), nullable=False),
        sa.Column("can_redo", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["vault"], ["vaults.id"]),
        sa.PrimaryKeyConstraint("vault", "id"),
    )
    op.create_table(
        "duplicate_saves",
        sa.Column("vault", sa.Text(), nullable=False),
        sa.Column("asset", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("revision", sa.Text(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("connection", sa.Text(), nullable=True),
        sa.Column("via_grant", sa.Text(), nullable=True),
        sa.Column("undone_by", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["vault"], ["vaults.id"]),
        sa.PrimaryKeyConstraint("vault", "asset", "id"),
    )
    op.execute(
        "UPDATE vaults SET stored_bytes = stored_bytes + ("
        " SELECT coalesce(sum(CASE WHEN position = 1 THEN 900 ELSE 500 END), 0) FROM revisions"
        " WHERE revisions.vault = vaults.id AND sealed IS NOT NULL)"
    )
