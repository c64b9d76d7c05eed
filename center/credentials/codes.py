"""One-time codes: HOTP (RFC 4226) and TOTP (RFC 6238)."""

import re
import warnings
from urllib.parse import parse_qsl, urlencode, urlsplit

import pyotp
from sqlalchemy import case, insert, update

from center.errors import Invalid
from center.store.tables import counters
from center.vault.storage import VaultStorage

_SPELLINGS = {"secret": str.upper, "algorithm": str.upper, "encoder": str.lower}
_PARAMETERS = {
    "totp": (*_SPELLINGS, "digits", "period"),
    "hotp": (*_SPELLINGS, "digits", "counter"),
}


def generator(secret: str) -> pyotp.HOTP | pyotp.TOTP:
    try:
        # Many sites issue 80-bit seeds. The user has no say in it, and a log must not tell.
        with warnings.catch_warnings(action="ignore", category=pyotp.InsecureSecretWarning):
            found = pyotp.parse_uri(_plain_uri(secret.strip()))
    except (ValueError, TypeError, KeyError):
        found = None  # The library's message may quote the seed.
    if isinstance(found, pyotp.TOTP) and 1 <= found.interval <= 86400:
        return found
    if isinstance(found, pyotp.HOTP) and 0 <= found.initial_count < 2**62:
        return found
    raise Invalid(
        "An OTP secret is a Base32 seed of at least 16 characters, or an otpauth://totp or "
        "otpauth://hotp URI with such a seed, SHA1, SHA256 or SHA512, 6 to 8 digits, "
        "and a period of at most a day or a counter below 2^62."
    )


def _plain_uri(secret: str) -> str:
    """Rebuild an OTP URI from only what decides the codes: labels and issuers often disagree."""
    parts = urlsplit(secret)
    is_uri = parts.scheme == "otpauth"
    kind = parts.netloc.lower() if is_uri else "totp"
    pairs = [
        (name, _SPELLINGS.get(name, str)(re.sub(r"[\s=-]", "", text) if name == "secret" else text))
        for name, text in (parse_qsl(parts.query) if is_uri else [("secret", secret)])
        if name in _PARAMETERS[kind]
    ]
    return f"otpauth://{kind}/?{urlencode(pairs)}"


async def take_count(ledger: VaultStorage, hotp: pyotp.HOTP) -> int:
    """Reserve a count that this seed has never used. A URI's counter only moves it forwards."""
    seed, first = ledger.keys.fingerprint(b"hotp:" + hotp.byte_secret()), hotp.initial_count
    advance = (
        update(counters)
        .where(counters.c.vault == ledger.vault, counters.c.seed_fingerprint == seed)
        .values(next=case((counters.c.next > first, counters.c.next + 1), else_=first + 1))
        .returning(counters.c.next)
    )
    if following := (await ledger.sql.execute(advance)).scalar():
        return int(following) - 1
    row = {"vault": ledger.vault, "seed_fingerprint": seed, "next": first + 1}
    await ledger.sql.execute(insert(counters), row)
    return first
