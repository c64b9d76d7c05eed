"""The Center's shelf of envelopes. It checks their signatures, and can open none."""

from dataclasses import dataclass

import msgspec
from sqlalchemy import ColumnElement, delete, exists, func, insert, not_, select, update

from center.access.bearers import StoredRow
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.devices import ACTIVE, Device, load_device
from center.access.principal import Principal
from center.devices import journal
from center.devices.records import Envelope, approver_fingerprint
from center.devices.replies import Envelopes, SealedCard, SealedCards
from center.errors import Conflict, Forbidden, Invalid, LimitReached, NotFound
from center.ports import Sql
from center.store.tables import devices, envelopes, sealed_cards

MAX_ENVELOPES = 2000

_decode_envelope = msgspec.json.Decoder(Envelope).decode
_PRESENT = envelopes.c.envelope.is_not(None)


@dataclass(frozen=True)
class Address:
    vault: str
    card: str
    device: str

    @property
    def row(self) -> ColumnElement[bool]:
        return (envelopes.c.device == self.device) & (envelopes.c.card == self.card)


@dataclass(frozen=True)
class Sealed(AccessService):
    center_id: str

    async def put(self, by: Principal, at: Address, envelope: Envelope) -> SealedCard:
        vault = by.content_vault(at.vault)
        by.require_manager()
        async with self.change(by, issues=True) as change:
            device = await load_device(change.sql, at.device, vault)
            await journal.admit(change.sql, envelope, self.center_id, vault.id)
            _check_deliverable(envelope, at, device, change.now)
            await _store(change, at, envelope)
            await _follow_version(change, envelope)
            signer = f"approver {approver_fingerprint(envelope.signer)}"
            await change.record(_event("sealed.put", at, device, signer))
            return (await _cards(change.sql, vault.id, sealed_cards.c.card == at.card))[0]

    async def get(self, by: Principal, at: Address) -> Envelope:
        await self._check_may_read(by, at.vault, at.device)
        query = select(envelopes.c.envelope).where(at.row, _PRESENT)
        if text := (await self.store.execute(query)).scalar():
            return _decode_envelope(text)
        raise NotFound("Nothing is sealed for this device as {card}.", card=at.card)

    async def delete(self, by: Principal, at: Address) -> SealedCard:
        """Delete an envelope. Its version stays, so that the same envelope cannot be put back."""
        vault = by.content_vault(at.vault)
        by.require_manager()
        async with self.change(by) as change:
            device = await load_device(change.sql, at.device, vault)
            emptied = update(envelopes).where(at.row, _PRESENT).values(envelope=None)
            if not (await change.sql.execute(emptied)).rowcount:
                raise NotFound("Nothing is sealed for this device as {card}.", card=at.card)
            await change.record(_event("sealed.delete", at, device))
            return (await _cards(change.sql, vault.id, sealed_cards.c.card == at.card))[0]

    async def find(self, by: Principal, device: str | None) -> Envelopes:
        """Find one device's envelopes, by default the caller's own. A manager may ask for all."""
        device = device or by.device
        vault = await self._check_may_read(by, None, device)
        whose = [envelopes.c.vault == vault, *([envelopes.c.device == device] if device else [])]
        query = select(envelopes.c.envelope).where(*whose, _PRESENT)
        rows = await self.store.execute(query.order_by(envelopes.c.card, envelopes.c.device))
        theirs = sealed_cards.c.card.in_(select(envelopes.c.card).where(*whose, _PRESENT))
        cards = await _cards(self.store, vault, *([theirs] if device else []))
        return Envelopes(cards, [_decode_envelope(text) for text in rows.scalars()])

    async def needing_rotation(self, by: Principal, named_vault: str | None) -> SealedCards:
        by.require_manager()
        vault = await self.vault_in_view(by, named_vault)
        if vault is None:
            raise Invalid("Name a vault with `vault`.")
        return SealedCards(await _cards(self.store, vault.id, sealed_cards.c.exposed.is_not(None)))

    async def _check_may_read(self, by: Principal, named: str | None, device: str | None) -> str:
        vault = by.content_vault(named)
        if by.device and by.device != device:
            raise Forbidden("A device reads only its own envelopes.")
        if not by.device:
            by.require_manager()
        await self.store.require_unlocked()
        await self.bearers.recheck(self.store, by)
        if device:
            await load_device(self.store, device, vault)
        return vault.id


def _check_deliverable(envelope: Envelope, at: Address, device: StoredRow, now: int) -> None:
    if (status := Device.of(device, now).status) != "active":
        raise Forbidden("This device is {status}, so nothing is sealed to it.", status=status)
    named = (envelope.card, envelope.device, envelope.recipient)
    if named != (at.card, at.device, device.fingerprint):
        raise Invalid("The envelope was signed for another card or device.")
    if envelope.signer != device.signer:
        raise Forbidden("This device does not know the envelope's signer.")


async def _store(change: Change, at: Address, envelope: Envelope) -> None:
    stored = (await change.sql.execute(select(envelopes.c.version).where(at.row))).scalar()
    if stored and envelope.version <= stored:
        raise Conflict(
            "This device has version {stored} of {card}. Seal a higher one.",
            stored=stored,
            card=at.card,
        )
    await change.sql.execute(delete(envelopes).where(at.row))
    others = select(func.count()).where(envelopes.c.vault == envelope.vault, _PRESENT)
    if (await change.sql.execute(others)).scalar_one() >= MAX_ENVELOPES:
        raise LimitReached(
            "A vault holds at most {limit} envelopes. Delete some first.", limit=MAX_ENVELOPES
        )
    place = {"vault": envelope.vault, "card": at.card, "device": at.device}
    row = place | {"version": envelope.version, "envelope": journal.as_text(envelope)}
    await change.sql.execute(insert(envelopes), row)


async def _follow_version(change: Change, envelope: Envelope) -> None:
    """Clear a card's mark for rotation, when that is due.

    The mark goes once each of the signer's devices has a version that no ended device saw.
    """
    vault, card, version = envelope.vault, envelope.card, envelope.version
    this = (sealed_cards.c.vault == vault, sealed_cards.c.card == card)
    known = (await change.sql.execute(select(sealed_cards).where(*this))).first()
    if known is None:
        await change.sql.execute(
            insert(sealed_cards).values(vault=vault, card=card, version=version)
        )
        return
    exposed = known.exposed
    if exposed is not None:
        resealed = exists().where(
            envelopes.c.device == devices.c.id,
            envelopes.c.card == card,
            envelopes.c.version > exposed,
        )
        behind = select(devices.c.id).where(
            devices.c.vault == vault, devices.c.signer == envelope.signer, ACTIVE, not_(resealed)
        )
        if not (await change.sql.execute(behind.limit(1), {"now": change.now})).first():
            exposed = None
    followed = {"version": max(version, known.version), "exposed": exposed}
    await change.sql.execute(update(sealed_cards).where(*this).values(followed))


async def _cards(sql: Sql, vault: str, *which: ColumnElement[bool]) -> list[SealedCard]:
    query = select(sealed_cards).where(sealed_cards.c.vault == vault, *which)
    rows = await sql.execute(query.order_by(sealed_cards.c.card))
    return [SealedCard(row.card, row.version, row.exposed is not None) for row in rows]


def _event(action: str, at: Address, device: StoredRow, reason: str | None = None) -> Event:
    return Event(
        action, subject=device.fingerprint, vault=device.vault_name, reason=reason, object=at.card
    )
