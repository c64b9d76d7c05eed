from typing import Annotated

from litestar import Router, get, put
from litestar.params import FromPath, FromQuery, JSONBody, QueryParameter

from center.access.devices import Device
from center.api.calls import Call, delete, post
from center.center import Center
from center.devices.log import LogPage
from center.devices.records import Envelope, Offer, Rotation, check_card
from center.devices.replies import (
    Envelopes,
    NewPairing,
    Pairing,
    SealedCard,
    SealedCards,
    Withdrawal,
)
from center.devices.sealed import Address

_MAX_ROTATION_BYTES = 512 * 1024
_ENVELOPE = "/{vault:str}/{card:str}/{device:str}"


def device_routes(center: Center) -> Router:
    @post("/pairings")
    async def create_pairing(request: Call, data: JSONBody[Offer]) -> NewPairing:
        """A member offers a device's keys. It opens a request, which lasts five minutes."""
        return await center.pairings.create(request.user, data)

    @get("/pairings/{code:str}")
    async def redeem_pairing_code(request: Call, code: FromPath[str]) -> Pairing:
        """For an approver, once."""
        return await center.pairings.redeem(request.user, code)

    @post("/identity-rotations", request_max_body_size=_MAX_ROTATION_BYTES)
    async def rotate_identity(request: Call, data: JSONBody[Rotation]) -> Rotation:
        """For an admin member, and a key that an active device trusts."""
        return await center.devices.rotate(request.user, data)

    @get("/log")
    async def get_device_log(
        request: Call,
        vault: FromQuery[str | None] = None,
        after: Annotated[int, QueryParameter(ge=0, le=2**53)] = 0,
    ) -> LogPage:
        """A page of the vault's hash-linked log, for its members, devices and managers."""
        return await center.devices.log(request.user, vault, after)

    @delete("/{id:str}")
    async def revoke_device(request: Call, id: FromPath[str], data: JSONBody[Withdrawal]) -> Device:
        """End its grant, delete its envelopes, and mark their cards. The body is optional."""
        return await center.devices.revoke(request.user, id, data.revocation)

    handlers = [create_pairing, redeem_pairing_code, rotate_identity, get_device_log, revoke_device]
    return Router("/devices", route_handlers=handlers, tags=["Devices"])


def sealed_routes(center: Center) -> Router:
    @get()
    async def list_envelopes(request: Call, device: FromQuery[str | None] = None) -> Envelopes:
        """A device's own. An admin gets any device's, or all."""
        return await center.sealed.find(request.user, device)

    @get("/rotation")
    async def list_cards_to_rotate(
        request: Call, vault: FromQuery[str | None] = None
    ) -> SealedCards:
        """The cards that were sealed to a device which has ended since."""
        return await center.sealed.needing_rotation(request.user, vault)

    @put(_ENVELOPE)
    async def put_envelope(
        request: Call,
        vault: FromPath[str],
        card: FromPath[str],
        device: FromPath[str],
        data: JSONBody[Envelope],
    ) -> SealedCard:
        """For an admin: to an attested device, from its signer, with a higher version."""
        return await center.sealed.put(request.user, Address(vault, check_card(card), device), data)

    @get(_ENVELOPE)
    async def get_envelope(
        request: Call, vault: FromPath[str], card: FromPath[str], device: FromPath[str]
    ) -> Envelope:
        """For that device, or an admin."""
        return await center.sealed.get(request.user, Address(vault, check_card(card), device))

    @delete(_ENVELOPE)
    async def delete_envelope(
        request: Call, vault: FromPath[str], card: FromPath[str], device: FromPath[str]
    ) -> SealedCard:
        """For an admin. It takes back nothing that the device has read."""
        return await center.sealed.delete(request.user, Address(vault, check_card(card), device))

    handlers = [list_envelopes, list_cards_to_rotate, put_envelope, get_envelope, delete_envelope]
    return Router("/sealed", route_handlers=handlers, tags=["Sealed secrets"])
