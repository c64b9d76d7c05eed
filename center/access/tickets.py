"""Tickets: compact Ed25519 JWS that a Center signs and an endpoint imports."""

import re
import secrets
from dataclasses import dataclass, field
from typing import Literal

import msgspec
from joserfc import jws
from joserfc.errors import JoseError
from joserfc.jwk import OKPKey
from nacl.signing import SigningKey

from center import base64url, wire
from center.access.messages import BootstrapTicket as BootstrapTicket
from center.access.messages import GrantTicket as GrantTicket
from center.access.messages import Ticket as Ticket
from center.access.messages import Ttl as Ttl
from center.access.messages import UnlockTicket as UnlockTicket
from center.access.scopes import Scope
from center.errors import Forbidden, Invalid
from center.store import vaults

_ALGORITHM = "Ed25519"
_TYPE = "memories-ticket+jwt"

Kind = Literal["bootstrap", "mcp_grant", "unlock"]


class Claims(msgspec.Struct, frozen=True, omit_defaults=True):
    iss: str
    """The Center's id."""
    kind: Kind
    jti: str
    iat: int
    exp: int
    device_name: str | None = None
    vault: str | None = None
    scope: Scope | None = None
    minutes: int | None = None


def parse_seed(text: str) -> bytes:
    text = text.strip()
    if re.fullmatch(r"[0-9a-fA-F]{64}", text):
        return bytes.fromhex(text)
    if re.fullmatch(r"[A-Za-z0-9_-]{43}=?", text):
        return base64url.decode(text)
    raise Invalid("must be 32 bytes, as URL-safe base64 or 64 hex digits")


@dataclass(frozen=True)
class Signer:
    center_id: str
    seed: bytes = field(repr=False)

    @property
    def public_key(self) -> str:
        return base64url.encode(bytes(SigningKey(self.seed).verify_key))

    def sign(self, wanted: BootstrapTicket | GrantTicket | UnlockTicket, now: int) -> str:
        # Offline signing has no route in front of it to check the bounds.
        wire.convert(msgspec.to_builtins(wanted), type(wanted))
        common = (secrets.token_hex(16), now, now + wanted.ttl)
        if isinstance(wanted, BootstrapTicket):
            claims = Claims(self.center_id, "bootstrap", *common, device_name=wanted.device_name)
        elif isinstance(wanted, GrantTicket):
            vaults.check_name_or_id(wanted.vault)
            terms = (wanted.vault, Scope.parse(wanted.scope, wanted.write), wanted.minutes)
            claims = Claims(self.center_id, "mcp_grant", *common, None, *terms)
        else:
            claims = Claims(self.center_id, "unlock", *common)
        header = {"alg": _ALGORITHM, "typ": _TYPE}
        key = _key(self.public_key, d=base64url.encode(self.seed))
        return jws.serialize_compact(header, msgspec.json.encode(claims), key, [_ALGORITHM])


def verify_ticket(ticket: str, public_keys: dict[str, str], kind: Kind, now: int) -> Claims:
    """Check a ticket against `public_keys`, which has each trusted Center's key by its id."""
    try:
        signed = jws.extract_compact(ticket.strip().encode())
        claims = msgspec.json.decode(signed.payload, type=Claims)
        if claims.iss not in public_keys:
            raise Forbidden("This ticket is from another Center.")
        key = _key(public_keys[claims.iss].rstrip("="))
        is_genuine = jws.validate_compact(signed, key, [_ALGORITHM])
    except (JoseError, ValueError, TypeError, RecursionError):
        raise Forbidden("This is not a ticket, or it was altered.") from None
    if not is_genuine or signed.headers().get("typ") != _TYPE:
        raise Forbidden(
            "This ticket was altered, or not signed by the Center {issuer}.", issuer=claims.iss
        )
    if claims.kind != kind:
        raise Forbidden(
            "This ticket is of the kind {kind}, and {other_kind} is needed here.",
            kind=claims.kind,
            other_kind=kind,
        )
    if claims.exp <= now:
        raise Forbidden("This ticket has expired. Ask the operator for a new one.")
    return claims


def _key(public_key: str, **private: str) -> OKPKey:
    return OKPKey.import_key({"kty": "OKP", "crv": "Ed25519", "x": public_key, **private})
