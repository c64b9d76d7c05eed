"""The key hierarchy: password → store key → a content key and a signing key for each vault."""

import hmac
import secrets

from nacl.exceptions import CryptoError
from nacl.secret import Aead
from nacl.signing import SigningKey

from center.errors import Corrupt

KEY_BYTES = 32


def seal(key: bytes, plaintext: bytes, context: bytes) -> bytes:
    """XChaCha20-Poly1305 under a random nonce. It opens only in the same context."""
    return bytes(Aead(key).encrypt(plaintext, context))


def unseal(key: bytes, sealed: bytes, context: bytes) -> bytes:
    try:
        return Aead(key).decrypt(sealed, context)
    except CryptoError:
        raise Corrupt("Stored data failed its integrity check.") from None


class VaultKeys:
    def __init__(self, material: bytes) -> None:
        self.content = material[:KEY_BYTES]
        self.signing = SigningKey(material[KEY_BYTES:])
        self._fingerprints = hmac.digest(self.content, b"memories/fingerprint/v1", "sha256")

    @staticmethod
    def generate(store_key: bytes, vault_id: str) -> bytes:
        """Return new keys, wrapped."""
        return seal(store_key, secrets.token_bytes(2 * KEY_BYTES), _context(vault_id))

    @classmethod
    def unwrap(cls, store_key: bytes, vault_id: str, wrapped: bytes) -> "VaultKeys":
        return cls(unseal(store_key, wrapped, _context(vault_id)))

    def fingerprint(self, data: bytes) -> bytes:
        """Lets SQL find equal values, while a guess cannot be checked without the key."""
        return hmac.digest(self._fingerprints, data, "sha256")[:16]


def _context(vault_id: str) -> bytes:
    return f"memories/vault-keys/v1 {vault_id}".encode()
