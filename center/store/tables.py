"""The Center's store. Times are Unix seconds. A `sealed` or `wrapped` column is ciphertext."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

metadata = MetaData()

store = Table(
    "store",
    metadata,
    Column("slot", Integer, primary_key=True, autoincrement=False),
    Column("salt", LargeBinary, nullable=False),
    Column("memory_kib", Integer, nullable=False),
    Column("passes", Integer, nullable=False),
    Column("wrapped_key", LargeBinary, nullable=False),
    Column("locked", Boolean, nullable=False, default=False),
    Column("unlock_failures", Integer, nullable=False, default=0),
    Column("unlock_not_before", BigInteger, nullable=False, default=0),
    CheckConstraint("slot = 1", name="only_one_store"),
)

vaults = Table(
    "vaults",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("wrapped_keys", LargeBinary, nullable=False),
    Column("sequence", BigInteger, nullable=False),
    Column("stored_bytes", BigInteger, nullable=False, default=0),
    Column("max_bytes", BigInteger),
    Column("created_at", BigInteger, nullable=False),
)

revisions = Table(
    "revisions",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("asset", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("id", Text, nullable=False),
    Column("parents", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("subject", Text, nullable=False),
    Column("connection", Text),
    Column("via_grant", Text),
    Column("client", Text),
    Column("deleted", Boolean, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("signature", LargeBinary, nullable=False),
    Column("sealed", LargeBinary),
    # Last, so that SQLite reads the other columns without touching its pages.
    Column("sealed_bytes", LargeBinary),
    Index("revisions_by_asset", "vault", "asset", "position", unique=True),
    Index("revisions_by_time", "vault", "created_at"),
)

IS_NO_MEMORY = text("kind <> 'memory'")  # A literal, or a query could not use the partial index.

# One row for each asset's head. It only finds rows: what is decrypted has the last word.
assets = Table(
    "assets",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("ordinary", Boolean, nullable=False),
    Column("deleted", Boolean, nullable=False),
    Column("updated_at", BigInteger, nullable=False),
    Column("holder", Text, nullable=False),
    Column("shelf", Text, nullable=False),
    # Keyed hashes: of the text, and of each tag and other label.
    Column("fingerprint", LargeBinary, nullable=False),
    Column("labels", Text, nullable=False),
    Column("written_at", BigInteger, nullable=False, server_default="0"),
    Column("outdated_at", BigInteger, nullable=False, server_default="0"),  # 0 is never.
    Index("assets_by_text_time", "vault", "shelf", "deleted", "written_at", "sequence"),
    Index("assets_by_change", "vault", "sequence", unique=True),
    Index("assets_by_time", "vault", "shelf", "deleted", "updated_at", "sequence", "labels"),
    Index("assets_by_shelf", "vault", "holder", "shelf", "sequence"),
    Index("assets_by_fingerprint", "vault", "fingerprint"),
    Index(
        "assets_of_other_kinds",
        *("vault", "shelf", "deleted", "kind"),
        sqlite_where=IS_NO_MEMORY,
        postgresql_where=IS_NO_MEMORY,
    ),
)

# The revisions that an undo or a redo wrote. `writers` is a JSON list of whose writes it reverted.
undos = Table(
    "undos",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("first_sequence", BigInteger, nullable=False),
    Column("last_sequence", BigInteger, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("subject", Text, nullable=False),
    Column("connection", Text),
    Column("writers", Text, nullable=False),
    Column("asset_count", Integer, nullable=False),
    Column("can_redo", Boolean, nullable=False),
    Column("fence", Text),  # A keyed hash of the fence that it ran behind.
    # Others may write between an undo's steps. Each later run of its revisions names the first.
    Column("part_of", Text),
)

# A long operation that has committed some steps. Its id is a keyed hash of request and caller.
unfinished = Table(
    "unfinished",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

# Who else saved the text of a revision, and was told that the vault held it already.
duplicate_saves = Table(
    "duplicate_saves",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("asset", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("revision", Text, nullable=False),
    Column("sequence", BigInteger, nullable=False),  # The vault's, at the time.
    Column("created_at", BigInteger, nullable=False),
    Column("subject", Text, nullable=False),
    Column("connection", Text),
    Column("via_grant", Text),
    Column("undone_by", Text),
)

# Only a live, ordinary head has a row here: moving the head deletes it.
vectors = Table(
    "vectors",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("asset", Text, primary_key=True),
    Column("sequence", BigInteger, nullable=False),
    Column("model", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Index("vectors_by_model", "vault", "model", "sequence"),
)

# A cache: the search index of the changes after one sequence and until another. Erasing a
# revision deletes every part that covers it. A fence's `series` is a keyed hash.
index_parts = Table(
    "index_parts",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("series", Text, primary_key=True),
    Column("until_sequence", BigInteger, primary_key=True),
    Column("after_sequence", BigInteger, nullable=False),
    Column("format", Text, nullable=False),
    Column("is_full", Boolean, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

# An HOTP counter belongs to its seed and not to a revision, so nothing can rewind it.
counters = Table(
    "counters",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("seed_fingerprint", LargeBinary, primary_key=True),
    Column("next", BigInteger, nullable=False),
)

# The exact URLs that hooks may call. An id is a keyed hash of the URL.
webhooks = Table(
    "webhooks",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("sealed", LargeBinary, nullable=False),
)

hooks = Table(
    "hooks",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("id", Text, primary_key=True),
    Column("webhook", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
    Column("delivered", BigInteger, nullable=False, default=0),
    Column("failed", BigInteger, nullable=False, default=0),
    Column("last_at", BigInteger),
    Column("last_ok", Boolean),
    Column("last_detail", Text),
)

# Notices that wait to be sent. `purged_with` names the asset whose purge removes the row.
deliveries = Table(
    "deliveries",
    metadata,
    Column("vault", Text, primary_key=True),
    Column("hook", Text, primary_key=True),
    Column("position", BigInteger, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),
    Column("purged_with", Text),
    Column("sealed", LargeBinary, nullable=False),
    Column("tries", Integer, nullable=False, default=0),
    Column("due_at", BigInteger, nullable=False, default=0),
    Column("claimed_until", BigInteger, nullable=False, default=0),
    ForeignKeyConstraint(["vault", "hook"], [hooks.c.vault, hooks.c.id], ondelete="CASCADE"),
)

# A removed member keeps its row, without a hash, so that its generation is never reused.
members = Table(
    "members",
    metadata,
    Column("id", Text, primary_key=True),
    Column("vault", ForeignKey(vaults.c.id), nullable=False, index=True),
    Column("scope", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("first_generation", BigInteger, nullable=False),
    Column("token_hash", Text, unique=True),
    Column("fence", Text),
    # Someone who came by an invitation. They have no password while a new link waits for them.
    Column("invited", Boolean, nullable=False, server_default=false()),
    Column("password_hash", Text),
    Column("page_grant", Text),  # The grant that their pages use, for as long as it exists.
)

# An ended invitation is kept for a while, so that its link can say what became of it.
invitations = Table(
    "invitations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("code_hash", Text, nullable=False, unique=True),
    Column("vault", ForeignKey(vaults.c.id), nullable=False),
    Column("status", Text, nullable=False),
    Column("member", Text, nullable=False),
    Column("generation", BigInteger),  # The member's. A newcomer has none.
    Column("scope", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("fence", Text),
    Column("invited_by", Text, nullable=False),
    Column("inviter_generation", BigInteger, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("expiry", BigInteger, nullable=False),
)

# A removed account keeps its row, without an identity, so that its vault never becomes the owner's.
accounts = Table(
    "accounts",
    metadata,
    Column("member", ForeignKey(members.c.id), primary_key=True),
    Column("vault", ForeignKey(vaults.c.id), nullable=False, unique=True),
    Column("identity", Text, unique=True),
    Column("password_hash", Text),
    Column("reset_hash", Text, unique=True),
    Column("reset_expiry", BigInteger),
)

registrations = Table(
    "registrations",
    metadata,
    Column("email", Text, primary_key=True),
    Column("code_hash", Text, nullable=False),
    Column("expiry", BigInteger, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("token_hash", Text, primary_key=True),
    Column("member", ForeignKey(members.c.id), nullable=False, index=True),
    Column("expiry", BigInteger, nullable=False, index=True),
)

# Wrong pairing codes, and sign-in attempts: the gateway counts those in its OAuth store instead.
attempts = Table(
    "attempts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("used", Integer, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
)

grants = Table(
    "grants",
    metadata,
    Column("id", Text, primary_key=True),
    Column("token_hash", Text, nullable=False, unique=True),
    Column("vault", ForeignKey(vaults.c.id), nullable=False, index=True),
    Column("subject", Text, nullable=False),
    Column("issued_by", Text, nullable=False),
    Column("parent", Text),
    Column("scope", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("depth", Integer, nullable=False),
    Column("borrowed", Boolean, nullable=False),
    Column("delegable", Boolean, nullable=False),
    Column("device", Text, index=True),
    Column("created", BigInteger, nullable=False),
    Column("expiry", BigInteger, nullable=False, index=True),
    Column("fence", Text),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("vault", ForeignKey(vaults.c.id), nullable=False),
    Column("status", Text, nullable=False),
    Column("requester", Text, nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("scope", Text, nullable=False),
    Column("minutes", Integer, nullable=False),
    Column("reason", Text, nullable=False),
    Column("approvers", Text, nullable=False),
    Column("created", BigInteger, nullable=False),
    Column("changed", BigInteger, nullable=False, index=True),
    Column("decided_by", Text),
    Column("decider_generation", BigInteger),
    Column("decider_grant", Text),
    Column("claimed_grant", Text),
    Column("device", Text, index=True),
    Column("fence", Text),
    Index("requests_by_vault", "vault", "status"),
)

# A pairing, which is a device once it has an attestation. Signed records are kept as JSON.
devices = Table(
    "devices",
    metadata,
    Column("id", Text, primary_key=True),
    Column("vault", ForeignKey(vaults.c.id), nullable=False, index=True),
    Column("member", ForeignKey(members.c.id), nullable=False),
    Column("generation", BigInteger, nullable=False),
    Column("name", Text, nullable=False),
    Column("scope", Text, nullable=False),
    Column("fingerprint", Text, nullable=False),
    Column("offer", Text, nullable=False),
    Column("code_hash", Text, unique=True),
    Column("created", BigInteger, nullable=False),
    Column("attestation", Text),
    Column("approved_by", Text),
    # The key that attested it, or that key's latest successor.
    Column("signer", Text),
    Column("expiry", BigInteger),
    Column("revoked", BigInteger),
)

# A deleted envelope keeps its row, so that its version is never taken again.
envelopes = Table(
    "envelopes",
    metadata,
    Column("device", ForeignKey(devices.c.id), primary_key=True),
    Column("card", Text, primary_key=True),
    Column("vault", ForeignKey(vaults.c.id), nullable=False, index=True),
    Column("version", BigInteger, nullable=False),
    Column("envelope", Text),
)

sealed_cards = Table(
    "sealed_cards",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("card", Text, primary_key=True),
    Column("version", BigInteger, nullable=False),
    # While it needs rotation: the highest version that an ended device may have seen.
    Column("exposed", BigInteger),
)

device_log = Table(
    "device_log",
    metadata,
    Column("vault", ForeignKey(vaults.c.id), primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("entry", Text, nullable=False),
    Column("retired_key", Text),
    Index("one_successor", "vault", "retired_key", unique=True),
)

# An endpoint's record of the tickets that work only once.
spent_tickets = Table(
    "spent_tickets",
    metadata,
    Column("id", Text, primary_key=True),
    Column("expiry", BigInteger, nullable=False),
)

audit = Table(
    "audit",
    metadata,
    Column("sequence", BigInteger, primary_key=True, autoincrement=False),
    Column("timestamp", BigInteger, nullable=False),
    Column("prev_hash", Text),
    Column("hash", Text, nullable=False),
    Column("vault", Text),
    Column("fields", Text, nullable=False),
    Index("audit_by_vault", "vault", "sequence"),
)
