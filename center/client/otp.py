"""A sealed one-time-code secret. It is time-based, since a counter could not be shared."""

from contextlib import suppress
from datetime import UTC, datetime

import pyotp

from center.credentials.codes import generator
from center.errors import Invalid


def totp_code(secret: str, now: float) -> str:
    with suppress(Invalid):
        totp = generator(secret)
        if isinstance(totp, pyotp.TOTP) and totp.digits in (6, 8) and totp.interval in (30, 60):
            return totp.at(datetime.fromtimestamp(now, UTC))
    raise Invalid(
        "A sealed OTP secret is a Base32 seed of at least 16 characters, or an otpauth://totp/ URI "
        "with SHA1, SHA256 or SHA512, 6 or 8 digits, and a period of 30 or 60 seconds."
    )
