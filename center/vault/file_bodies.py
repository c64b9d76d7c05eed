"""URL-safe base64 in pieces. One call would hold the GIL, and so every request, for 100 ms."""

import base64

_GROUPS = 64 * 1024


def encoded(data: bytes) -> str:
    step = 3 * _GROUPS
    pieces = (data[start : start + step] for start in range(0, len(data), step))
    return "".join(base64.urlsafe_b64encode(piece).decode() for piece in pieces)


def decoded(text: str) -> bytes:
    """Decode URL-safe base64, padded or not. Anything else is a `ValueError`."""
    text, step = text.rstrip("="), 4 * _GROUPS
    if "=" in text:
        raise ValueError("padding before the end")
    pieces = (text[start : start + step] for start in range(0, len(text), step))
    padded = (piece + "=" * (-len(piece) % 4) for piece in pieces)
    return b"".join(base64.b64decode(piece, b"-_", validate=True) for piece in padded)
