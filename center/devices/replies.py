"""The bodies of the device routes, around the signed records that they carry."""

import msgspec

from center.devices.records import Attestation, Envelope, Id, Offer, Revocation


class PairingQr(msgspec.Struct, frozen=True):
    pairing_id: Id
    fingerprint: str
    center: str


class NewPairing(msgspec.Struct, frozen=True):
    code: Id
    request_id: Id
    qr: PairingQr
    expiry: int


class Pairing(msgspec.Struct, frozen=True):
    pairing_id: Id
    request_id: Id
    offer: Offer


class Approval(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    attestation: Attestation | None = None
    """For a pairing, and for nothing else."""


class Withdrawal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    revocation: Revocation | None = None


class SealedCard(msgspec.Struct, frozen=True):
    card: str
    version: int
    """The highest that it was ever sealed with."""
    needs_rotation: bool


class SealedCards(msgspec.Struct, frozen=True):
    cards: list[SealedCard]


class Envelopes(SealedCards, frozen=True):
    envelopes: list[Envelope]
