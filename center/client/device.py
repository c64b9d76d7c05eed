"""A device's side: it pairs, pins its approver, and opens what that approver sealed."""

from pathlib import Path

import msgspec

from center.access.chain import Point
from center.access.scopes import Scope
from center.client.center_client import CenterClient
from center.client.identity import Identity
from center.client.key_stores import KeyStore, StateFile, stored_identity
from center.client.trust import KeyChain, VerifiedLog
from center.devices.records import Attestation, Envelope, Offer, Realm, check_card, check_name
from center.devices.replies import NewPairing, PairingQr
from center.errors import Conflict, NotFound, Untrusted

SEED, _TOKEN = "device-seed", "device-token"
_MAX_PAIRINGS = 20


class Seen(msgspec.Struct, frozen=True):
    version: int
    digest: str


class DeviceTrust(msgspec.Struct):
    realm: Realm | None = None
    pairings: dict[str, str] = {}
    """The ids of its latest pairings, by request id."""
    attestation: Attestation | None = None
    approver: KeyChain | None = None
    seen: dict[str, Seen] = {}
    """The newest envelope seen, by device id and card, so it outlasts a change of pairing."""


class Held(msgspec.Struct, frozen=True):
    """An envelope that passed every check, without its secret."""

    vault: str
    card: str
    version: int
    needs_rotation: bool


def trust_file(home: Path) -> StateFile[DeviceTrust]:
    return StateFile(home / "hosted-device-trust.json", DeviceTrust)


class HostedDevice:
    """A device that pairs with a Center and opens the secrets sealed to it.

    A `member` client carries a member's token, and an `own` client the device's. One process at a
    time may use a home.
    """

    def __init__(self, home: Path, keys: KeyStore) -> None:
        identity = stored_identity(keys, SEED)
        if identity is None:
            raise NotFound("This device's seed is not in its key store.")
        self.identity: Identity = identity
        self._keys = keys
        self._trust_file = trust_file(home)
        self._head_file = StateFile(home / "hosted-device-log.json", Point)
        self.trust = self._trust_file.read()

    @property
    def token(self) -> str | None:
        return self._keys.get(_TOKEN)

    def pair(
        self, member: CenterClient, vault: str | None, name: str, scope: Scope, forget: bool = False
    ) -> NewPairing:
        """Ask to be paired. With `forget`, the device will pin an approver anew."""
        session, trust = member.session(), DeviceTrust() if forget else self.trust
        if vault is not None and vault != session.vault_id and vault.lower() != session.vault:
            raise Conflict(
                "This member's vault is {vault}, and not {other_vault}.",
                vault=session.vault,
                other_vault=vault,
            )
        realm = VerifiedLog.fetch(member, trust.realm if trust.approver else None, Point()).realm
        me = self.identity
        keys = (me.key, me.encryption_key)
        offer = Offer(realm.center, realm.vault, *keys, session.subject, check_name(name), scope)
        pairing = member.create_pairing(offer.signed(me.signing))
        # The QR code is how the approver learns the true keys, so the Center has no say in it.
        qr = PairingQr(pairing.qr.pairing_id, offer.fingerprint, realm.center)
        if pairing.qr != qr:
            raise Untrusted("The Center answered with another device's fingerprint.")
        # Only a key that is not active may pair, and the old token is not for another Center.
        self._keys.delete(_TOKEN)
        if trust.approver is None:
            self._head_file.write(Point())
        trust.realm = realm
        pairings = [*trust.pairings.items(), (pairing.request_id, qr.pairing_id)]
        trust.pairings = dict(pairings[-_MAX_PAIRINGS:])
        self.trust = trust
        self._trust_file.write(trust)
        return pairing

    def attestation_of(self, pairing_id: str) -> Attestation | None:
        """Return the stored attestation of this pairing, if it was accepted.

        It is never fetched again, so the digits that people compare come from the pinned key.
        """
        known = self.trust.attestation
        return known if known and known.device == pairing_id else None

    def accept(self, member: CenterClient, pairing_id: str) -> Attestation:
        """Check the pairing's attestation, and pin its signer if it is the first."""
        if known := self.attestation_of(pairing_id):
            return known
        trust, me = self.trust, self.identity
        requests = {pairing: request for request, pairing in trust.pairings.items()}
        if pairing_id not in requests:
            raise NotFound("This device has started no pairing with that id.")
        log = self.log(member)
        attested = log.records("device.approve", Attestation)
        found = next((each for each in attested if each.device == pairing_id), None)
        if found is None:
            status = member.get_request(requests[pairing_id]).status
            raise Conflict("This pairing is {status}, and has no attestation.", status=status)
        if pairing_id in log.revoked:
            raise Conflict("This pairing was revoked.")
        keys = (found.signing_key, found.encryption_key, found.fingerprint)
        if keys != (me.key, me.encryption_key, me.device_fingerprint):
            raise Untrusted("The approver attested other keys than this device's. Revoke it.")
        if trust.approver and not trust.approver.vouches_for(found):
            raise Untrusted(
                "This pairing's approver is not the one that this device pinned. If that is "
                "intended, revoke it, and run `memories device hosted pair --forget`."
            )
        trust.approver = trust.approver or KeyChain((found.signer,)).followed(log)
        trust.attestation = found
        self._trust_file.write(trust)
        return found

    def claim(self, member: CenterClient, request_id: str) -> Attestation:
        if request_id not in self.trust.pairings:
            raise NotFound("This device has started no pairing with that request id.")
        attestation = self.accept(member, self.trust.pairings[request_id])
        self._keys.set(_TOKEN, member.claim(request_id).token)
        return attestation

    def log(self, client: CenterClient, forget: bool = False) -> VerifiedLog:
        """Verify the log and follow the approver's rotations. `forget` drops the last head."""
        seen = Point() if forget else self._head_file.read()
        log = VerifiedLog.fetch(client, self.trust.realm, seen)
        if self.trust.approver:
            self.trust.approver = self.trust.approver.followed(log)
            self._trust_file.write(self.trust)
        self._head_file.write(log.head)
        return log

    def envelopes(self, own: CenterClient) -> list[Held]:
        listing = own.envelopes(self._attested()[0].device)
        self.log(own)
        marked = {card.card for card in listing.cards if card.needs_rotation}
        for envelope in listing.envelopes:
            self._admit(envelope, envelope.card)
        self._trust_file.write(self.trust)
        return [Held(e.vault, e.card, e.version, e.card in marked) for e in listing.envelopes]

    def reveal(self, own: CenterClient, card: str) -> str:
        attestation, _ = self._attested()
        envelope = own.envelope(attestation.vault, check_card(card), attestation.device)
        # After the envelope, so that the log has any rotation which came before it.
        self.log(own)
        self._admit(envelope, card)
        self._trust_file.write(self.trust)
        return self.identity.unseal(envelope.ciphertext)

    def _attested(self) -> tuple[Attestation, KeyChain]:
        if not (self.trust.attestation and self.trust.approver):
            raise Conflict("This device is not paired.")
        return self.trust.attestation, self.trust.approver

    def _admit(self, envelope: Envelope, card: str) -> None:
        attestation, approver = self._attested()
        approver.check(envelope)
        mine = (attestation.realm, card, attestation.device, attestation.fingerprint)
        if (envelope.realm, envelope.card, envelope.device, envelope.recipient) != mine:
            raise Untrusted("This envelope was sealed for another card, device or vault.")
        served = Seen(envelope.version, envelope.digest())
        place = f"{envelope.device}/{card}"
        before = self.trust.seen.get(place, served)
        if served.version <= before.version and served != before:
            raise Untrusted(
                "This envelope of {card} is a replay: it is not newer than version {version}, "
                "which this device has seen.",
                card=card,
                version=before.version,
            )
        self.trust.seen[place] = served
