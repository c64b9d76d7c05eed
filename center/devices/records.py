"""The signed formats. The Center and both clients check a record with the same code."""

import hashlib
from collections.abc import Iterable
from typing import Annotated, Self

import msgspec
from msgspec import Meta, structs
from nacl.exceptions import CryptoError
from nacl.signing import SigningKey, VerifyKey

from center.access.scopes import Scope
from center.errors import Invalid, Untrusted

MAX_SECRET_BYTES = 8192
MAX_KEPT = 4096
MAX_NUMBER = 2**53
_SEALED_BOX_OVERHEAD = 48

# Lower-case hex has one spelling for each value. `(?!\n)` is there since `$` allows a line end.
Hex32 = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}$(?!\n)")]
Signature = Annotated[str, Meta(pattern=r"^[0-9a-f]{128}$(?!\n)")]
Ciphertext = Annotated[
    str,
    Meta(
        pattern=r"^([0-9a-f]{2})+$(?!\n)",
        max_length=2 * (MAX_SECRET_BYTES + _SEALED_BOX_OVERHEAD),
    ),
]
Label = Annotated[str, Meta(pattern=r"^[^\x00-\x1f]{1,128}$(?!\n)")]
Id = Annotated[str, Meta(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$(?!\n)")]
Number = Annotated[int, Meta(ge=1, le=MAX_NUMBER)]


def framed(label: str, fields: Iterable[str | int]) -> bytes:
    """Join a label and fields into bytes to sign or hash.

    The label keeps formats apart, and each field's length keeps fields apart.
    """
    texts = (str(field).encode() for field in fields)
    return f"memories/{label}/v1\0".encode() + b"".join(len(t).to_bytes(4) + t for t in texts)


def check_card(card: str) -> str:
    refusal = Invalid(
        "A sealed card's name is 1 to 128 ASCII letters, digits, _, - or ., "
        "and starts with neither of the last two."
    )
    return _checked(card, Id, refusal)


def check_device(device: str) -> str:
    return _checked(device, Id, Invalid("That is not a device's id, which starts with `d.`."))


def check_name(name: str) -> str:
    refusal = Invalid("A device's name is 1 to 128 characters of UTF-8, on one line.")
    return _checked(name, Label, refusal)


def _checked(text: str, kind: object, refusal: Invalid) -> str:
    try:
        msgspec.convert(text.encode().decode(), kind)
    except ValueError:
        raise refusal from None
    return text


def device_fingerprint(signing_key: str, encryption_key: str) -> str:
    return hashlib.sha256(framed("device-fingerprint", [signing_key, encryption_key])).hexdigest()


def approver_fingerprint(signing_key: str) -> str:
    return hashlib.sha256(framed("approver-fingerprint", [signing_key])).hexdigest()


def sas(approver_key: str, device_key: str, pairing_id: str) -> str:
    """The six digits that both sides of a pairing show."""
    keys = (bytes.fromhex(approver_key), bytes.fromhex(device_key))
    digest = hashlib.sha256(b"\0".join([b"memories/device-sas/v1", *keys, pairing_id.encode()]))
    return f"{int.from_bytes(digest.digest()[:8]) % 10**6:06}"


class Realm(msgspec.Struct, frozen=True):
    """Where a record counts: a Center's id and a vault's id."""

    center: Label
    vault: Id


class _Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="type"):
    center: Label
    vault: Id
    signer: Hex32


class SignedRecord(_Header, frozen=True, kw_only=True):
    """Its message is its type and then its fields, in the order of their declaration."""

    signatures: Annotated[tuple[Signature, ...], Meta(max_length=2)] = ()

    @property
    def realm(self) -> Realm:
        return Realm(self.center, self.vault)

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def message(self) -> bytes:
        fields: list[str | int] = []
        for name, value in structs.asdict(self).items():
            if name != "signatures":
                fields += [len(value), *value] if isinstance(value, tuple) else [value]
        return framed(self.kind, fields)

    def digest(self) -> str:
        return hashlib.sha256(self.message()).hexdigest()

    @property
    def signers(self) -> tuple[str, ...]:
        return (self.signer,)

    def signed(self, *keys: SigningKey) -> Self:
        signatures = tuple(key.sign(self.message()).signature.hex() for key in keys)
        return structs.replace(self, signatures=signatures)

    def verify(self) -> None:
        """That its signers signed it. Whether they count is for the caller to decide."""
        try:
            for key, signature in zip(self.signers, self.signatures, strict=True):
                VerifyKey(bytes.fromhex(key)).verify(self.message(), bytes.fromhex(signature))
        except (CryptoError, ValueError):
            raise Untrusted("The signature of this {kind} is not valid.", kind=self.kind) from None


class Offer(SignedRecord, frozen=True, tag="device-offer"):
    """A device's keys, signed by that device."""

    encryption_key: Hex32
    member: Label
    name: Label
    scope: Scope

    @property
    def fingerprint(self) -> str:
        return device_fingerprint(self.signer, self.encryption_key)


class Attestation(SignedRecord, frozen=True, tag="device-attestation"):
    """An approver's word that these keys are a device of the vault."""

    device: Id
    """The pairing's id, which the device keeps as its own."""
    fingerprint: Hex32
    signing_key: Hex32
    encryption_key: Hex32
    name: Label
    approver: Label
    scope: Scope
    expiry: Number

    def describes(self, offer: Offer) -> bool:
        mine = (self.realm, self.signing_key, self.encryption_key, self.name, self.scope)
        offered = (offer.realm, offer.signer, offer.encryption_key, offer.name, offer.scope)
        return mine == offered and self.fingerprint == offer.fingerprint


class Envelope(SignedRecord, frozen=True, tag="sealed-envelope"):
    """One card's secret, in a sealed box for one device."""

    card: Id
    device: Id
    recipient: Hex32
    """The device's fingerprint."""
    version: Number
    ciphertext: Ciphertext


class Rotation(SignedRecord, frozen=True, tag="identity-rotation"):
    """An approver's move to a new key, signed by the old key and then the new one."""

    new_key: Hex32
    kept: Annotated[tuple[Hex32, ...], Meta(max_length=MAX_KEPT)]
    """The digests of all that earlier keys signed and that still counts. Nothing else does."""

    @property
    def signers(self) -> tuple[str, ...]:
        return (self.signer, self.new_key)


class Revocation(SignedRecord, frozen=True, tag="device-revocation"):
    device: Id
