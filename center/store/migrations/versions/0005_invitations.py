"""Invite people, who sign in with a password and use an approved request in the web app."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column(
        "members", sa.Column("invited", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("members", sa.Column("password_hash", sa.Text()))
    op.add_column("members", sa.Column("page_grant", sa.Text()))
    op.create_table(
        "invitations",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("code_hash", sa.Text(), nullable=False, unique=True),
        sa.Column("vault", sa.Text(), sa.ForeignKey("vaults.id"), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("member", sa.Text(), nullable=False),
        sa.Column("generation", sa.BigInteger()),
        sa.Column("scope", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("fence", sa.Text()),
        sa.Column("invited_by", sa.Text(), nullable=False),
        sa.Column("inviter_generation", sa.BigInteger(), nullable=False),
        sa.Column("created", sa.BigInteger(), nullable=False),
        sa.Column("expiry", sa.BigInteger(), nullable=False),
    )
