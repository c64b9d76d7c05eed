"""Record the long operations that are under way, and let an undo be written in several parts."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "unfinished",
        sa.Column("vault", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["vault"], ["vaults.id"]),
        sa.PrimaryKeyConstraint("vault", "id"),
    )
    op.add_column("undos", sa.Column("part_of", sa.Text(), nullable=True))
