"""Index the vectors by their model, so that a start finds what lacks one without reading them."""

from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_index("vectors_by_model", "vectors", ["vault", "model", "sequence"])
