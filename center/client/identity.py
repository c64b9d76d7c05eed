"""The keys that derive from a seed, and the recovery code that writes a seed down."""

import base64
import hashlib
import hmac
import re
import secrets
import textwrap
from dataclasses import dataclass, field

from nacl.exceptions import CryptoError
from nacl.public import PrivateKey, PublicKey, SealedBox
from nacl.signing import SigningKey

from center.devices.records import MAX_SECRET_BYTES, device_fingerprint
from center.errors import Invalid, TooLarge, Untrusted

_SEED_BYTES = 32
_CODE_LENGTH = 55
# Base32 has none of these digits, so each can only be a misread letter.
_LOOKALIKES = str.maketrans("018", "OIB")


@dataclass(frozen=True)
class Identity:
    seed: bytes = field(repr=False, default_factory=lambda: secrets.token_bytes(_SEED_BYTES))

    @property
    def signing(self) -> SigningKey:
        return SigningKey(self._derive("signing"))

    @property
    def key(self) -> str:
        """The public Ed25519 key."""
        return bytes(self.signing.verify_key).hex()

    @property
    def encryption_key(self) -> str:
        """The public X25519 key."""
        return bytes(PrivateKey(self._derive("encryption")).public_key).hex()

    @property
    def device_fingerprint(self) -> str:
        return device_fingerprint(self.key, self.encryption_key)

    @property
    def recovery_code(self) -> str:
        checksum = hashlib.sha256(b"memories/recovery-code/v1\0" + self.seed).digest()[:2]
        letters = base64.b32encode(self.seed + checksum).decode().rstrip("=")
        return "-".join(textwrap.wrap(letters, 4))

    @classmethod
    def recovered(cls, code: str) -> "Identity":
        letters = re.sub(r"[\s-]", "", code).upper().translate(_LOOKALIKES)
        if not re.fullmatch(rf"[A-Z2-7]{{{_CODE_LENGTH}}}", letters):
            raise Invalid(
                "A recovery code is {length} letters and digits from 2 to 7.", length=_CODE_LENGTH
            )
        identity = cls(base64.b32decode(letters + "=")[:_SEED_BYTES])
        if identity.recovery_code.replace("-", "") != letters:
            raise Invalid("That recovery code fails its checksum. Look for a mistyped character.")
        return identity

    def unseal(self, ciphertext: str) -> str:
        box = SealedBox(PrivateKey(self._derive("encryption")))
        try:
            return box.decrypt(bytes.fromhex(ciphertext)).decode()
        except (CryptoError, ValueError):
            raise Untrusted("This envelope does not open with this device's key.") from None

    def _derive(self, purpose: str) -> bytes:
        return hmac.digest(self.seed, f"memories/identity-{purpose}/v1".encode(), "sha256")


def seal(secret: str, encryption_key: str) -> str:
    plaintext = secret.encode()
    if not plaintext:
        raise Invalid("The secret is empty.")
    if len(plaintext) > MAX_SECRET_BYTES:
        raise TooLarge("A sealed secret is at most {limit:,} bytes.", limit=MAX_SECRET_BYTES)
    try:
        return bytes(SealedBox(PublicKey(bytes.fromhex(encryption_key))).encrypt(plaintext)).hex()
    except CryptoError:
        raise Untrusted("A device's encryption key is not usable. Revoke that device.") from None
