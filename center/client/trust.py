"""Verifies the device log and the approver's key chain, without trusting the Center."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from center.access.chain import Point
from center.client.center_client import CenterClient
from center.devices.log import Action, LogEntry, verify_log
from center.devices.records import Attestation, Realm, Revocation, Rotation, SignedRecord
from center.errors import Untrusted

Kind = TypeVar("Kind", bound=SignedRecord)


@dataclass(frozen=True)
class VerifiedLog:
    realm: Realm
    entries: Sequence[LogEntry]
    head: Point

    @classmethod
    def fetch(cls, client: CenterClient, realm: Realm | None, seen: Point) -> "VerifiedLog":
        """Fetch and verify the device log. With no `realm`, accept the bearer's vault."""
        page = client.device_log()
        served = Realm(page.center, page.vault_id)
        if realm not in (None, served):
            raise Untrusted(
                "This home belongs to another Center or vault. Give each vault its own --home."
            )
        entries = list(page.entries)
        while page.next and page.entries:
            if page.next != len(entries):
                raise Untrusted("The device log cannot be trusted: its pages do not join.")
            page = client.device_log(after=page.next)
            entries += page.entries
        head = verify_log(entries, served.vault, seen)
        return cls(served, entries, head)

    def records(self, action: Action, kind: type[Kind]) -> list[Kind]:
        logged = (entry.record for entry in self.entries if entry.action == action)
        return [each for each in logged if isinstance(each, kind) and each.realm == self.realm]

    @property
    def revoked(self) -> set[str]:
        """The ids of revoked devices, whoever signed: a false revocation discloses no secret."""
        ended = (entry.record for entry in self.entries if entry.action == "device.revoke")
        return {record.device for record in ended if isinstance(record, Attestation | Revocation)}

    def successor(self, key: str) -> Rotation | None:
        found = {r for r in self.records("identity.rotate", Rotation) if r.signer == key}
        if len({rotation.digest() for rotation in found}) > 1:
            raise _fork()
        return next(iter(found), None)


class KeyChain(msgspec.Struct, frozen=True):
    """An approver's keys, from the pinned one to the current one."""

    keys: tuple[str, ...]
    kept: tuple[str, ...] = ()
    """Digests of the earlier records that the last rotation kept valid."""

    def followed(self, log: VerifiedLog) -> "KeyChain":
        walked = KeyChain(self.keys[:1])
        while rotation := log.successor(walked.keys[-1]):
            if rotation.new_key in walked.keys:
                raise _fork()
            walked = KeyChain((*walked.keys, rotation.new_key), rotation.kept)
        if any(known != served for known, served in zip(self.keys, walked.keys, strict=False)):
            raise _fork()
        return walked if len(walked.keys) > len(self.keys) else self

    def vouches_for(self, record: SignedRecord) -> bool:
        """Say whether a record is from the current key or was kept. It checks no signature."""
        return record.signer == self.keys[-1] or record.digest() in self.kept

    def check(self, record: SignedRecord) -> None:
        record.verify()
        if self.vouches_for(record):
            return
        if record.signer in self.keys:
            raise Untrusted("This {kind} is from a key that was rotated out.", kind=record.kind)
        raise Untrusted(
            "This {kind} is from a signer that this device does not know.", kind=record.kind
        )


def _fork() -> Untrusted:
    return Untrusted("The approver's key chain forks. One of its old keys may have been stolen.")
