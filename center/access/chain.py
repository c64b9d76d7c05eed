"""The audit log's format, and how anyone who holds its entries checks them."""

import hashlib
import json
from collections.abc import Iterable

import msgspec
from msgspec import structs
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from center import base64url
from center.errors import Corrupt


class Event(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What an audit entry records. It never holds a bearer, a key or content."""

    action: str
    actor: str | None = None
    subject: str | None = None
    scope: str | None = None
    vault: str | None = None
    expiry: int | None = None
    parent: str | None = None
    reason: str | None = None
    request_id: str | None = None
    object: str | None = None
    issued_by: str | None = None
    via_grant: str | None = None

    def canonical(self) -> str:
        present = {n: v for n in Event.__struct_fields__ if (v := getattr(self, n)) is not None}
        return json.dumps(present, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


class Entry(Event, frozen=True, kw_only=True):
    sequence: int
    timestamp: int
    prev_hash: str | None
    hash: str


class Point(msgspec.Struct, frozen=True):
    """A place in the chain. The default is the place before its first entry."""

    sequence: int = 0
    hash: str | None = None


def entry_hash(sequence: int, timestamp: int, prev_hash: str | None, fields: str) -> str:
    previous = "null" if prev_hash is None else f'"{prev_hash}"'
    return hashlib.sha256(f"[{sequence},{timestamp},{previous},{fields}]".encode()).hexdigest()


def check_entry(entry: Entry) -> None:
    if (
        entry_hash(entry.sequence, entry.timestamp, entry.prev_hash, entry.canonical())
        != entry.hash
    ):
        raise Corrupt(
            "The audit log is broken: entry {sequence} was edited.", sequence=entry.sequence
        )


def follow(start: Point, entries: Iterable[Entry]) -> Point:
    """Check that the entries continue the chain from `start`, and return where they end."""
    for entry in entries:
        if entry.sequence != start.sequence + 1:
            raise Corrupt(
                "The audit log is broken: entry {first} is missing or moved.",
                first=start.sequence + 1,
            )
        if entry.prev_hash != start.hash:
            raise Corrupt(
                "The audit log is broken: entry {sequence} follows another entry.",
                sequence=entry.sequence,
            )
        check_entry(entry)
        start = Point(entry.sequence, entry.hash)
    return start


class Head(msgspec.Struct, frozen=True):
    """The latest entry, as the store vouches for it. The key and signature are URL-safe base64."""

    sequence: int
    hash: str | None
    public_key: str = ""
    signature: str = ""

    def signed(self, key: SigningKey) -> "Head":
        public_key, signature = bytes(key.verify_key), key.sign(self._message()).signature
        return structs.replace(
            self, public_key=base64url.encode(public_key), signature=base64url.encode(signature)
        )

    def check_signature(self) -> None:
        try:
            VerifyKey(base64url.decode(self.public_key)).verify(
                self._message(), base64url.decode(self.signature)
            )
        except (CryptoError, ValueError):
            raise Corrupt("The audit head's signature is not valid.") from None

    def _message(self) -> bytes:
        return f"memories/audit-head/v1 {self.sequence} {self.hash or ''}".encode()
