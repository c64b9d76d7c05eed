"""Index the assets that are not memories, so that a large vault is counted without reading it."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    others = sa.text("kind <> 'memory'")
    op.create_index(
        "assets_of_other_kinds",
        "assets",
        ["vault", "shelf", "deleted", "kind"],
        sqlite_where=others,
        postgresql_where=others,
    )
