"""The OAuth store. Times are Unix seconds; credentials are stored as hashes or not at all."""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

owner = Table(
    "owner",
    metadata,
    Column("slot", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("email", Text, nullable=False),
    Column("password_hash", Text, nullable=False),
    CheckConstraint("slot = 1", name="only_one_owner"),
)

# At most one row: the id of the store that holds the vaults which connections name.
center_store = Table("center_store", metadata, Column("id", Text, primary_key=True))

sessions = Table(
    "sessions",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("expires_at", BigInteger, nullable=False),
)

attempts = Table(
    "attempts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("used", Integer, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)

signing_keys = Table(
    "signing_keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
    Column("retired_at", BigInteger),
)

clients = Table(
    "clients",
    metadata,
    Column("id", Text, primary_key=True),
    Column("origin", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("redirect_uris", JSON, nullable=False),
    Column("auth_methods", JSON, nullable=False),
    Column("secret_hash", Text),
    Column("jwks", Text),
    Column("jwks_uri", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("fresh_until", BigInteger, nullable=False),
    Column("jwks_fresh_until", BigInteger, nullable=False),
    Column("used", Boolean, nullable=False),
    Index("clients_by_use", "used", "created_at"),
)

assertions = Table(
    "assertions",
    metadata,
    Column("id_hash", Text, primary_key=True),
    Column("expires_at", BigInteger, nullable=False),
)

connections = Table(
    "connections",
    metadata,
    Column("id", Text, primary_key=True),
    Column("subject", Text, nullable=False, index=True),
    Column("client_id", Text, nullable=False),
    Column("client_name", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("target_name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("auth_method", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Column("last_used_at", BigInteger),
    Column("revoked_at", BigInteger),
    Column("fence", Text),
)

codes = Table(
    "codes",
    metadata,
    Column("code_hash", Text, primary_key=True),
    Column("connection_id", ForeignKey(connections.c.id, ondelete="CASCADE"), nullable=False),
    Column("redirect_uri", Text, nullable=False),
    Column("challenge", Text, nullable=False),
)

# The refresh tokens that are retired but still within their grace.
rotations = Table(
    "rotations",
    metadata,
    Column("connection_id", ForeignKey(connections.c.id, ondelete="CASCADE"), primary_key=True),
    Column("generation", BigInteger, primary_key=True),
    Column("expires_at", BigInteger, nullable=False),
)
