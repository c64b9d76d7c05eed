"""An approver's side: it attests devices, and seals only to those that it attested."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec

from center.access.chain import Point
from center.client.center_client import CenterClient
from center.client.identity import Identity, seal
from center.client.key_stores import KeyStore, StateFile, stored_identity
from center.client.scanning import read_code, read_fingerprint
from center.client.trust import KeyChain, VerifiedLog
from center.devices.records import (
    MAX_NUMBER,
    Attestation,
    Envelope,
    Realm,
    Revocation,
    Rotation,
    check_card,
    check_device,
)
from center.devices.replies import Pairing, SealedCard
from center.errors import CenterError, Conflict, Forbidden, Locked, NotFound, Unavailable, Untrusted

if TYPE_CHECKING:
    from center.ports import Clock

SEED, _NEXT_SEED = "approver-seed", "approver-next-seed"
DEFAULT_DAYS = 90

Status = Literal["active", "expired", "revoked"]


class ApproverTrust(msgspec.Struct):
    realm: Realm | None = None
    head: Point = Point()
    revoked: set[str] = set()
    versions: dict[str, int] = {}
    """The last version that this approver signed, by card."""


@dataclass(frozen=True)
class Attested:
    attestation: Attestation
    status: Status


class Approver:
    """Approves devices and seals secrets to them, with an admin member's client.

    One process at a time may use a home.
    """

    def __init__(self, home: Path, keys: KeyStore, client: CenterClient, clock: "Clock") -> None:
        identity = stored_identity(keys, SEED)
        if identity is None:
            raise NotFound("This approver's seed is not in its key store.")
        self.identity: Identity = identity
        self._keys, self._client, self._clock = keys, client, clock
        self._file = StateFile(home / "approver-trust.json", ApproverTrust)
        self._trust = self._file.read()

    def inspect(self, text: str, fingerprint: str | None = None) -> Pairing:
        """Redeem a pairing code, which uses it up, and check the device's offer.

        With neither QR text nor `fingerprint`, a person must compare the keys.
        """
        code, scanned = read_code(text)
        expected = [scanned.fingerprint] if scanned else []
        expected += [] if fingerprint is None else [read_fingerprint(fingerprint)]
        log, _ = self._sync()
        if scanned and scanned.center != log.realm.center:
            raise Untrusted(
                "That QR code is for another Center than {center}.", center=log.realm.center
            )
        pairing = self._client.redeem_pairing_code(code)
        offer = pairing.offer
        offer.verify()
        seal("probe", offer.encryption_key)  # One unusable key would stop every later seal.
        if any(each != offer.fingerprint for each in expected):
            raise Untrusted("The Center served keys with another fingerprint than the device's.")
        if offer.realm != log.realm or (scanned and scanned.pairing_id != pairing.pairing_id):
            raise Untrusted("The Center served another pairing than the device's.")
        attested = {each.device for each in log.records("device.approve", Attestation)}
        if pairing.pairing_id in attested | self._trust.revoked:
            raise Untrusted("The Center gave this pairing the id of an earlier device.")
        return pairing

    def approve(self, pairing: Pairing, days: int = DEFAULT_DAYS) -> Attestation:
        """Sign an attestation of the device, and send it to the Center.

        It is void until the log shows it, so the Center cannot keep one for later.
        """
        offer = pairing.offer
        attestation = Attestation(
            offer.center,
            offer.vault,
            self.identity.key,
            device=pairing.pairing_id,
            fingerprint=offer.fingerprint,
            signing_key=offer.signer,
            encryption_key=offer.encryption_key,
            name=offer.name,
            approver=self._client.session().subject,
            scope=offer.scope,
            expiry=int(self._clock()) + days * 86400,
        ).signed(self.identity.signing)
        self._distrust(attestation.device)
        self._client.approve(pairing.request_id, attestation)
        if attestation not in self._fetch().records("device.approve", Attestation):
            raise Untrusted("The Center left this approval out of the log, so it does not count.")
        self._trust.revoked.remove(attestation.device)
        self._file.write(self._trust)
        return attestation

    def reject(self, pairing: Pairing) -> None:
        self._client.reject(pairing.request_id)

    def devices(self, forget: bool = False) -> list[Attested]:
        """List the devices that this key chain attested. `forget` drops the log's last head."""
        return self._attested(*self._sync(forget))

    def cards(self) -> list[SealedCard]:
        """List the sealed cards as the Center reports them, unverified."""
        return self._client.envelopes().cards

    def cards_to_rotate(self) -> list[SealedCard]:
        return self._client.cards_to_rotate().cards

    def seal(self, card: str, secret: str, only: Sequence[str] = ()) -> list[Envelope]:
        """Seal a new version of a card, to the devices in `only` or else to every active one."""
        check_card(card)
        active = _active(self.devices())
        if unknown := [device for device in only if device not in active]:
            raise Forbidden(
                "{unknown} is not an active device that this approver attested.", unknown=unknown[0]
            )
        if not active:
            raise Conflict("This approver has attested no active device. Approve one first.")
        stored = [each.version for each in self.cards() if each.card == card]
        version = max([self._trust.versions.get(card, 0), *stored]) + 1
        if version > MAX_NUMBER:
            raise Untrusted("The Center says that {card} has used up its versions.", card=card)
        envelopes = [
            self._envelope(active[device], card, version, secret)
            for device in dict.fromkeys(only or active)
        ]
        self._trust.versions[card] = version
        self._file.write(self._trust)
        for envelope in envelopes:
            self._client.put_envelope(envelope)
        return envelopes

    def revoke(self, device: str) -> None:
        """Revoke a device: locally first, so that it holds whatever the Center then does."""
        self._distrust(check_device(device))
        realm = self._trust.realm or self._sync()[0].realm
        revocation = Revocation(realm.center, realm.vault, self.identity.key, device)
        with suppress(Conflict):
            self._client.revoke_device(device, revocation.signed(self.identity.signing))

    def rotate(self) -> Identity:
        """Replace the approver's key, and return the new identity.

        The new seed is stored before it is announced, so a second run ends an interrupted one.
        """
        unfinished = stored_identity(self._keys, _NEXT_SEED)
        new = unfinished or Identity()
        if not self._is_logged(new):
            log, chain = self._sync()
            kept = self._still_valid(log, chain)
            rotation = Rotation(log.realm.center, log.realm.vault, self.identity.key, new.key, kept)
            self._keys.set(_NEXT_SEED, new.seed.hex())
            try:
                self._client.rotate_identity(rotation.signed(self.identity.signing, new.signing))
            except CenterError as error:
                # A seed left beside the old one could be stolen with it, and then rotated to.
                if not (unfinished or _may_have_arrived(error)):
                    self._keys.delete(_NEXT_SEED)
                raise
            if not self._is_logged(new):
                raise Untrusted("The Center left this rotation out of the log.")
        self._keys.set(SEED, new.seed.hex())
        self._keys.delete(_NEXT_SEED)
        self.identity = new
        return new

    def _distrust(self, device: str) -> None:
        self._trust.revoked.add(device)
        self._file.write(self._trust)

    def _is_logged(self, new: Identity) -> bool:
        rotations = self._fetch().records("identity.rotate", Rotation)
        return any(each.new_key == new.key for each in rotations)

    def _still_valid(self, log: VerifiedLog, chain: KeyChain) -> tuple[str, ...]:
        active = _active(self._attested(log, chain))
        kept = {attestation.digest() for attestation in active.values()}
        for envelope in self._client.envelopes().envelopes:
            # A false envelope must not be able to hold a rotation up.
            with suppress(Untrusted):
                chain.check(envelope)
                if envelope.device in active:
                    kept.add(envelope.digest())
        return tuple(sorted(kept))

    def _envelope(self, to: Attestation, card: str, version: int, secret: str) -> Envelope:
        place = (to.center, to.vault, self.identity.key, card, to.device, to.fingerprint)
        envelope = Envelope(*place, version, seal(secret, to.encryption_key))
        return envelope.signed(self.identity.signing)

    def _attested(self, log: VerifiedLog, chain: KeyChain) -> list[Attested]:
        logged = log.records("device.approve", Attestation)
        # Each once, so that logging an old one again does not make it the latest.
        ours = {each.digest(): each for each in logged if chain.vouches_for(each)}.values()
        # A key that paired again had ended before, even if the Center hides that.
        latest = {each.fingerprint: each.device for each in ours}
        standing, now = set(latest.values()) - self._trust.revoked, self._clock()

        def status(each: Attestation) -> Status:
            if each.expiry <= now:
                return "expired"
            return "active" if each.device in standing else "revoked"

        return [Attested(each, status(each)) for each in ours]

    def _fetch(self, forget: bool = False) -> VerifiedLog:
        trust = self._trust
        log = VerifiedLog.fetch(self._client, trust.realm, Point() if forget else trust.head)
        trust.realm, trust.head = log.realm, log.head
        trust.revoked |= log.revoked
        self._file.write(trust)
        return log

    def _sync(self, forget: bool = False) -> tuple[VerifiedLog, KeyChain]:
        log, key = self._fetch(forget), self.identity.key
        if log.successor(key):
            raise Forbidden(
                "This key was rotated out, and signs nothing new. If `rotate` was interrupted, run "
                "it again. Otherwise restore from the newer recovery code."
            )
        # This key signed the rotation that led to it, so that record needs no other proof.
        rotations = log.records("identity.rotate", Rotation)
        kept = next((each.kept for each in rotations if each.new_key == key), ())
        return log, KeyChain((key,), kept)


def _may_have_arrived(error: CenterError) -> bool:
    return isinstance(error, Unavailable) and not isinstance(error, Locked)


def _active(devices: Sequence[Attested]) -> dict[str, Attestation]:
    return {
        each.attestation.device: each.attestation for each in devices if each.status == "active"
    }
