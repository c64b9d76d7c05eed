"""List assets by when their text was written, and leave out the outdated ones."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    for name in ("written_at", "outdated_at"):
        op.add_column(
            "assets", sa.Column(name, sa.BigInteger(), nullable=False, server_default="0")
        )
    op.execute("UPDATE assets SET written_at = updated_at")
    columns = ["vault", "shelf", "deleted", "written_at", "sequence"]
    op.create_index("assets_by_text_time", "assets", columns)
