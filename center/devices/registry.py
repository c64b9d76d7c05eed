"""The Center's attested devices: how they end, whose key they trust, and their log."""

from dataclasses import dataclass

import msgspec
from msgspec import structs
from sqlalchemy import delete, exists, not_, select, update

from center.access.bearers import StoredRow
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.devices import ACTIVE, ATTESTED, Device, load_device
from center.access.grants import revoke_grants
from center.access.principal import SYSTEM_ID, Principal
from center.access.requests import UNCLAIMED
from center.devices import journal
from center.devices.log import LogPage
from center.devices.records import Attestation, Revocation, Rotation, approver_fingerprint
from center.errors import Conflict, Forbidden, Invalid
from center.store.tables import devices, envelopes, grants, members, requests, sealed_cards

_ITS_REQUEST = requests.c.device == devices.c.id
_HAS_ACCESS = exists().where(
    members.c.id == devices.c.member, members.c.generation == devices.c.generation
) & (exists().where(grants.c.device == devices.c.id) | exists().where(_ITS_REQUEST, UNCLAIMED))
_ORPHANS = ATTESTED.where(devices.c.revoked.is_(None), not_(ACTIVE & _HAS_ACCESS))
_ABANDONED = devices.c.attestation.is_(None) & not_(
    exists().where(_ITS_REQUEST, requests.c.status == "pending")
)


@dataclass(frozen=True)
class Devices(AccessService):
    center_id: str

    async def revoke(
        self, by: Principal, device_id: str, revocation: Revocation | None = None
    ) -> Device:
        """Revoke a device. A manager, its own member and the device itself may."""
        async with self.change(by) as change:
            row = await load_device(change.sql, device_id, by.vault)
            if by.device != row.id and (by.kind, by.subject) != ("member", row.member):
                by.require_manager()
            if row.revoked is not None:
                raise Conflict("This device is revoked already.")
            if revocation:
                await journal.admit(change.sql, revocation, self.center_id, row.vault)
                if revocation.device != row.id:
                    raise Invalid("The revocation is for another device.")
            await _end(change, row, None, revocation)
            await revoke_grants(change, grants.c.device == row.id, "its device was revoked")
            return structs.replace(Device.of(row, change.now), status="revoked")

    async def rotate(self, by: Principal, rotation: Rotation) -> Rotation:
        if by.kind != "member" or not by.manages_vault:
            raise Forbidden("Only an admin or owner rotates an identity, with their member token.")
        vault = by.content_vault(rotation.vault)
        trusting = (devices.c.vault == vault.id, devices.c.signer == rotation.signer)
        async with self.change(by, issues=True) as change:
            if await journal.is_retired(change.sql, vault.id, rotation.signer):
                raise Conflict("That key was rotated out already. A second successor is a fork.")
            await journal.admit(change.sql, rotation, self.center_id, vault.id)
            one = select(devices.c.id).where(*trusting, ACTIVE).limit(1)
            if not (await change.sql.execute(one, {"now": change.now})).first():
                raise Forbidden("No active device trusts that key, so there is nothing to rotate.")
            if await _was_used(change, vault.id, rotation.new_key):
                raise Conflict("The new key has been an approver's before. Make a fresh one.")
            moved = update(devices).where(*trusting).values(signer=rotation.new_key)
            await change.sql.execute(moved)
            await journal.append(change, "identity.rotate", rotation)
            old, new = map(approver_fingerprint, rotation.signers)
            await change.record(Event("identity.rotate", vault=vault.name, parent=old, object=new))
            return rotation

    async def log(self, by: Principal, named_vault: str | None, after: int) -> LogPage:
        if by.kind != "member" and not by.device:
            by.require_manager()
        vault = await self.vault_in_view(by, named_vault)
        if vault is None:
            raise Invalid("Each vault has its own device log. Name one with `vault`.")
        entries = await journal.read(self.store, vault.id, after)
        following = entries[-1].sequence if len(entries) == journal.PAGE else None
        return LogPage(self.center_id, vault.id, entries, following)

    async def sweep(self) -> None:
        async with self.change(None) as change:
            await end_orphans(change, None)
            await change.sql.execute(delete(devices).where(_ABANDONED))


async def end_orphans(change: Change, why: str | None) -> None:
    """End each device whose member's generation, grant or attestation has ended."""
    for row in await change.sql.execute(_ORPHANS, {"now": change.now}):
        await _end(change, row, "it expired" if row.expiry <= change.now else why or "no grant")


async def _end(
    change: Change, row: StoredRow, why: str | None, revocation: Revocation | None = None
) -> None:
    its, card = envelopes.c.device == row.id, sealed_cards.c
    exposed = (card.vault == row.vault, card.card.in_(select(envelopes.c.card).where(its)))
    await change.sql.execute(update(sealed_cards).where(*exposed).values(exposed=card.version))
    await change.sql.execute(delete(envelopes).where(its))
    ended = update(devices).where(devices.c.id == row.id).values(revoked=change.now)
    await change.sql.execute(ended)
    record = revocation or msgspec.json.decode(row.attestation, type=Attestation)
    await journal.append(change, "device.revoke", record)
    event = Event(
        "device.revoke",
        actor=None if change.by else SYSTEM_ID,
        subject=row.member,
        vault=row.vault_name,
        reason=why,
        object=row.fingerprint,
    )
    await change.record(event)


async def _was_used(change: Change, vault: str, key: str) -> bool:
    signing = select(devices.c.id).where(devices.c.vault == vault, devices.c.signer == key)
    in_use = (await change.sql.execute(signing.limit(1))).first() is not None
    return in_use or await journal.is_retired(change.sql, vault, key)
