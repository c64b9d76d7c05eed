"""Random credentials, their stored form, and the keys that derive from AUTH_SECRET."""

import hashlib
import hmac
import secrets


def new_credential() -> str:
    return secrets.token_urlsafe(32)


def digest(credential: str) -> str:
    """Hash a credential for storage. It has 256 random bits, so a fast hash is enough."""
    return hashlib.sha256(credential.encode()).hexdigest()


def derive_key(secret: str, purpose: str) -> bytes:
    return hmac.digest(secret.encode(), f"memories/{purpose}/v1".encode(), "sha256")
