"""What a pairing's QR code says."""

import re
from typing import Literal

import msgspec

from center.devices.replies import NewPairing
from center.errors import Invalid


class Scanned(msgspec.Struct, frozen=True):
    type: Literal["memories-pair"]
    v: Literal[1]
    pairing_id: str
    fingerprint: str
    center: str
    code: str


def qr_text(pairing: NewPairing) -> str:
    qr = pairing.qr
    scanned = Scanned("memories-pair", 1, qr.pairing_id, qr.fingerprint, qr.center, pairing.code)
    return msgspec.json.encode(scanned).decode()


def read_code(text: str) -> tuple[str, Scanned | None]:
    """Parse a typed pairing code or a QR code's text into the code and any QR fields."""
    if re.fullmatch(r"[A-Za-z0-9\s-]{1,64}", text) and text.strip():
        return "".join(text.split()), None
    try:
        scanned = msgspec.json.decode(text, type=Scanned)
    except (ValueError, RecursionError):
        raise Invalid("That is neither a pairing code nor a Memories pairing QR code.") from None
    return scanned.code, scanned


def read_fingerprint(text: str) -> str:
    fingerprint = re.sub(r"[\s:-]", "", text).lower()
    if not re.fullmatch(r"[0-9a-f]{64}", fingerprint):
        raise Invalid("A fingerprint is 64 hex digits. Give all of it.")
    return fingerprint
