"""Pairing: a permission request that is approved with an attestation."""

import re
import secrets
from dataclasses import dataclass

import msgspec
from sqlalchemy import insert, select, update

from center.access.bearers import bearer_hash
from center.access.chain import Event
from center.access.changes import AccessService, Change
from center.access.devices import ACTIVE
from center.access.grants import check_may_give
from center.access.principal import Principal
from center.access.requests import PAIRING_SECONDS, NewRequest, Request, Requests, check_may_decide
from center.devices import journal
from center.devices.records import Attestation, Offer, approver_fingerprint
from center.devices.replies import NewPairing, Pairing, PairingQr
from center.errors import Conflict, Forbidden, Invalid, LimitReached, NotFound
from center.store.attempts import AttemptCounter
from center.store.tables import attempts, devices, members, requests

MAX_MISSES_A_MINUTE = 10
MAX_DEVICES = 200
MAX_DAYS = 366

_CODE_LETTERS = "ABCDEFGHJKMNPQRSTVWXYZ23456789"
_CLOCK_SKEW = 3600


@dataclass(frozen=True)
class Pairings(AccessService):
    center_id: str
    requests: Requests

    async def create(self, by: Principal, offer: Offer) -> NewPairing:
        if by.kind != "member" or by.subject != offer.member:
            raise Forbidden("A device pairs with the token of the member that its offer names.")
        device = f"d.{secrets.token_hex(12)}"
        code = "-".join("".join(secrets.choice(_CODE_LETTERS) for _ in range(5)) for _ in range(2))
        reason = f"Pair the device {offer.name}, fingerprint {offer.fingerprint}"
        await self.requests.sweep()
        async with self.change(by, issues=True) as change:
            vault = by.content_vault(offer.vault)
            await journal.admit(change.sql, offer, self.center_id, vault.id)
            await self._check_room(change, offer)
            wanted = NewRequest(scope=offer.scope, minutes=1, reason=reason)
            request = await self.requests.open(change, by, wanted, device)
            row = {
                "id": device,
                "vault": vault.id,
                "member": by.subject,
                "generation": by.generation,
                "name": offer.name,
                "scope": offer.scope,
                "fingerprint": offer.fingerprint,
                "offer": journal.as_text(offer),
                "code_hash": _code_hash(code),
                "created": change.now,
            }
            await change.sql.execute(insert(devices), row)
            await journal.append(change, "device.pair", offer)
            await change.record(_event("device.pair", request, offer))
        qr = PairingQr(device, offer.fingerprint, self.center_id)
        return NewPairing(code, request.id, qr, change.now + PAIRING_SECONDS)

    async def redeem(self, by: Principal, code: str) -> Pairing:
        """Exchange a code for its pairing, once. Unknown, expired and used codes look alike."""
        by.require_manager()
        await self.requests.sweep()
        waiting = select(devices.c.id, devices.c.offer, requests.c.id.label("request")).where(
            devices.c.code_hash == _code_hash(code),
            requests.c.device == devices.c.id,
            requests.c.status == "pending",
            *([devices.c.vault == by.vault.id] if by.vault else []),
        )
        wrong_codes = _wrong_codes(by)
        async with self.change(by) as change:
            wait = await wrong_codes.seconds_to_wait(change.sql, change.now)
            if not wait and (found := (await change.sql.execute(waiting)).first()):
                # Someone who could not approve it must not use its code up.
                check_may_decide(by, await self.requests.load(change, found.request), change.now)
                spend = update(devices).where(devices.c.id == found.id).values(code_hash=None)
                await change.sql.execute(spend)
                return Pairing(found.id, found.request, _offer(found.offer))
            if not wait:
                await wrong_codes.count(change.sql, change.now)
        if wait:
            raise LimitReached(
                "Too many wrong pairing codes. Try again in {seconds} seconds.", wait, seconds=wait
            )
        raise NotFound("That pairing code is unknown, expired or used.")

    async def approve(self, by: Principal, request_id: str, attestation: Attestation) -> Request:
        await self.requests.sweep()
        async with self.change(by, issues=True) as change:
            request = await self.requests.decide(change, by, request_id, "approved")
            if request.device is None:
                raise Invalid("This request is not a pairing, so it takes no attestation.")
            this = devices.c.id == request.device
            unchanged = select(devices.c.offer).join(members)
            unchanged = unchanged.where(this, devices.c.generation == members.c.generation)
            if (text := (await change.sql.execute(unchanged)).scalar()) is None:
                raise Conflict("The device's member has changed since it asked. Pair it again.")
            offer = _offer(text)
            await journal.admit(change.sql, attestation, self.center_id, request.vault_id)
            _check_terms(by, attestation, offer, request, change.now)
            await self._check_room(change, offer)
            approved = {
                "attestation": journal.as_text(attestation),
                "signer": attestation.signer,
                "approved_by": by.subject,
                "expiry": attestation.expiry,
                "code_hash": None,
            }
            await change.sql.execute(update(devices).where(this).values(approved))
            await journal.append(change, "device.approve", attestation)
            await change.record(_event("device.approve", request, offer, attestation))
            return request

    async def _check_room(self, change: Change, offer: Offer) -> None:
        active = select(devices.c.offer).where(devices.c.vault == offer.vault, ACTIVE)
        rows = await change.sql.execute(active, {"now": change.now})
        keys = [_offer(text).signer for text in rows.scalars()]
        if offer.signer in keys:
            raise Conflict("A device with this key is paired already.")
        if len(keys) >= MAX_DEVICES:
            raise LimitReached(
                "A vault has at most {limit} devices. Revoke one first.", limit=MAX_DEVICES
            )


def _check_terms(
    by: Principal, attestation: Attestation, offer: Offer, request: Request, now: int
) -> None:
    if attestation.device != request.device or not attestation.describes(offer):
        raise Invalid("The attestation is not for this pairing's id, keys, name and scope.")
    if attestation.approver != by.subject:
        raise Invalid("The attestation names another approver.")
    if not now < attestation.expiry <= now + MAX_DAYS * 86400 + _CLOCK_SKEW:
        raise Invalid(
            "An attestation expires within {limit} days. Check the approver's clock.",
            limit=MAX_DAYS,
        )
    check_may_give(by, attestation.scope, attestation.expiry)


def _wrong_codes(by: Principal) -> AttemptCounter:
    """Count wrong codes for the whole vault, so that more bearers buy no more guesses."""
    key = f"pairing misses {by.vault.id if by.vault else ''}"
    return AttemptCounter(attempts, key, MAX_MISSES_A_MINUTE, 60)


def _code_hash(code: str) -> str:
    return bearer_hash(re.sub(r"[^A-Z0-9]", "", code.upper()))


def _offer(text: str) -> Offer:
    return msgspec.json.decode(text, type=Offer)


def _event(
    action: str, request: Request, offer: Offer, attestation: Attestation | None = None
) -> Event:
    return Event(
        action,
        subject=request.requester,
        scope=request.scope,
        vault=request.vault,
        expiry=attestation.expiry if attestation else None,
        reason=f"approver {approver_fingerprint(attestation.signer)}" if attestation else None,
        request_id=request.id,
        object=offer.fingerprint,
    )
