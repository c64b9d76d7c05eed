"""A vault's device log: its format, and how anyone who holds its entries checks them."""

import hashlib
from collections.abc import Iterable
from typing import Literal

import msgspec
from msgspec import structs

from center.access.chain import Point
from center.devices.records import Attestation, Offer, Revocation, Rotation, framed
from center.errors import Untrusted

Action = Literal["device.pair", "device.approve", "identity.rotate", "device.revoke"]
Logged = Offer | Attestation | Rotation | Revocation

# A device that ended without an approver's signature is logged with the attestation that ended.
_RECORDS: dict[Action, tuple[type[Logged], ...]] = {
    "device.pair": (Offer,),
    "device.approve": (Attestation,),
    "identity.rotate": (Rotation,),
    "device.revoke": (Revocation, Attestation),
}


class LogEntry(msgspec.Struct, frozen=True):
    sequence: int
    timestamp: int
    prev_hash: str | None
    action: Action
    record: Logged
    hash: str = ""

    def hashed(self) -> "LogEntry":
        fields = (self.sequence, self.timestamp, self.prev_hash or "", self.action)
        message = framed("device-log", [*fields, self.record.digest()])
        return structs.replace(self, hash=hashlib.sha256(message).hexdigest())


class LogPage(msgspec.Struct, frozen=True):
    center: str
    vault_id: str
    entries: list[LogEntry]
    next: int | None = None
    """The `after` of the next page, if there may be one."""


def verify_log(entries: Iterable[LogEntry], vault: str, seen: Point) -> Point:
    """Check every link and signature, and that the log extends `seen`. Return its head."""
    head = Point()
    for entry in entries:
        if (entry.sequence, entry.prev_hash) != (head.sequence + 1, head.hash):
            raise _broken(f"entry {head.sequence + 1} is missing or moved")
        if entry != entry.hashed() or not isinstance(entry.record, _RECORDS[entry.action]):
            raise _broken(f"entry {entry.sequence} was edited")
        if entry.record.vault != vault:
            raise _broken(f"entry {entry.sequence} is of another vault")
        entry.record.verify()
        head = Point(entry.sequence, entry.hash)
        if head.sequence == seen.sequence and head != seen:
            raise _broken(f"it was rewritten, and entry {seen.sequence} is not the one seen before")
    if head.sequence < seen.sequence:
        raise _broken(f"it ends at entry {head.sequence}, and {seen.sequence} was seen before")
    return head


def _broken(why: str) -> Untrusted:
    return Untrusted("The device log cannot be trusted: {why}.", why=why)
