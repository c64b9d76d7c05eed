"""One revision, and its stored form: a row that is encrypted, signed and bound to its place."""

import hashlib
from typing import Any

import msgspec
from msgspec import structs
from sqlalchemy import Row

from center.access.caller import Author
from center.errors import Corrupt
from center.store.keys import VaultKeys, seal, unseal
from center.store.tables import revisions
from center.vault.content import Content

StoredRow = Row[*tuple[Any, ...]]
STAMP_COLUMNS = revisions.c[
    *("vault", "position", "sequence", "id", "parents", "created_at", "deleted"),
    *("subject", "connection", "via_grant", "client"),
]
decode_content = msgspec.json.Decoder(Content).decode


class RevisionStamp(msgspec.Struct, frozen=True, gc=False):
    """A revision's place, time and author: all but its content. This much is readable on disk."""

    vault: str
    asset: str
    position: int
    sequence: int
    id: str
    parents: tuple[str, ...]
    created_at: int
    author: Author
    deleted: bool

    @classmethod
    def of(cls, row: StoredRow) -> "RevisionStamp":
        """From a row that starts with the asset's id and `STAMP_COLUMNS`."""
        # By place, which is several times quicker than by name.
        asset, vault, position, sequence, own_id, parents, created_at, deleted = row[:8]
        place = (vault, asset, position, sequence, own_id, tuple(parents.split()))
        return cls(*place, created_at, Author(*row[8:12]), deleted)

    @property
    def follows(self) -> str | None:
        """The head that it replaced."""
        return self.parents[0] if self.parents else None

    @property
    def restores(self) -> str | None:
        """The earlier revision that it brought back."""
        return self.parents[1] if len(self.parents) > 1 else None

    def context(self, part: str) -> bytes:
        """What a ciphertext or signature is bound to. Stores depend on this exact encoding."""
        by = self.author
        place = (self.vault, self.asset, self.position, self.sequence, self.id, self.parents)
        event = (self.created_at, by.subject, by.connection, by.grant, by.client, self.deleted)
        return msgspec.json.encode((f"memories/{part}/v1", *place, *event))


class Revision(msgspec.Struct, frozen=True, gc=False):
    stamp: RevisionStamp
    content: Content

    @property
    def writer(self) -> Author:
        """Who wrote its text. The stamp's author may only have tagged or restored it."""
        return self.content.written_by or self.stamp.author

    def credited(self, content: Content) -> Content:
        """Mark a later revision's content as having this revision's text."""
        return structs.replace(content, written_at=self.content.text_time, written_by=self.writer)


class StoredRevision(msgspec.Struct, frozen=True):
    """A revision as it was found in the store, where its content may be erased or damaged."""

    stamp: RevisionStamp
    content: Content | None
    """None once it is erased, or if it is damaged or hidden."""
    damaged: bool = False
    hidden: bool = False
    """The caller may not see it, so its content is withheld."""


def sealed_row(keys: VaultKeys, revision: Revision, data: bytes | None) -> dict[str, Any]:
    stamp = revision.stamp
    sealed = seal(keys.content, msgspec.json.encode(revision.content), stamp.context("content"))
    sealed_bytes = None if data is None else seal(keys.content, data, stamp.context("bytes"))
    digest = digest_of(sealed, sealed_bytes)
    return {
        "vault": stamp.vault,
        "sequence": stamp.sequence,
        "asset": stamp.asset,
        "position": stamp.position,
        "id": stamp.id,
        "parents": " ".join(stamp.parents),
        "created_at": stamp.created_at,
        "subject": stamp.author.subject,
        "connection": stamp.author.connection,
        "via_grant": stamp.author.grant,
        "client": stamp.author.client,
        "deleted": stamp.deleted,
        "digest": digest,
        "signature": keys.signing.sign(stamp.context("signature") + digest).signature,
        "sealed": sealed,
        "sealed_bytes": sealed_bytes,
    }


def digest_of(*ciphertexts: bytes | None) -> bytes:
    """Hash the ciphertexts. The signature covers the hashes, so it outlives an erasure."""
    return b"".join(hashlib.sha256(part).digest() for part in ciphertexts if part is not None)


def opened_content(keys: VaultKeys, stamp: RevisionStamp, sealed: bytes | None) -> Content:
    return decode_content(opened_part(keys, stamp, "content", sealed))


def opened_part(keys: VaultKeys, stamp: RevisionStamp, part: str, sealed: bytes | None) -> bytes:
    try:
        return unseal(keys.content, sealed or b"", stamp.context(part))
    except Corrupt:
        raise damaged(stamp.asset) from None


def damaged(asset: str) -> Corrupt:
    return Corrupt(
        "Asset {asset} failed its integrity check: its row was altered or moved. Restore it from "
        "a backup, or purge it.",
        asset=asset,
    )
