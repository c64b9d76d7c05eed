"""URL-safe base64 without padding, as keys and signatures are written."""

import base64


def encode(raw: bytes) -> str:
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


def decode(text: str) -> bytes:
    """Decode it, with or without padding."""
    return base64.urlsafe_b64decode(text + "==")
