"""How a client proves itself at /token and /revoke."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec
from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidClientError, InvalidRequestError, OAuth2Request
from authlib.oauth2.rfc6749.util import extract_basic_authorization
from authlib.oauth2.rfc7523 import JWTBearerClientAssertion
from joserfc import jws
from joserfc.errors import JoseError
from sqlalchemy import Connection as Transaction
from sqlalchemy import insert, select

from oauth.clients.model import Client
from oauth.grants.form import Form
from oauth.issuer import ASSERTION_ALGORITHMS, Issuer
from oauth.keying import digest
from oauth.tables import assertions

_LONGEST_ASSERTION = 86400
_UNREADABLE = (JoseError, ValueError, TypeError, LookupError, AttributeError, RecursionError)


class _Subject(msgspec.Struct):
    sub: str


@dataclass(frozen=True)
class Presented:
    """Whom a request claims to come from, and how. Nothing here is verified yet."""

    client_id: str
    method: str
    key_id: object = None


def presented(form: Form) -> Presented:
    """Read the client's credentials from a request.

    One method for each request (RFC 6749 §2.3), so a failed one never falls back to `none`.
    """
    basic_id, basic_secret = extract_basic_authorization(form.headers)
    assertion, secret = form.form.get("client_assertion"), form.form.get("client_secret")
    if sum(map(bool, (basic_secret, secret, assertion))) > 1:
        raise InvalidRequestError("Use one client authentication method.")
    named = form.payload.client_id
    if assertion:
        claim = _asserted(assertion)
    elif basic_id:
        method = "client_secret_basic" if basic_secret else "none"
        claim = Presented(basic_id, "client_secret_post" if secret else method)
    else:
        claim = Presented(named or "", "client_secret_post" if secret else "none")
    if named and named != claim.client_id:
        raise InvalidClientError("client_id names another client.", status_code=401)
    form.payload.data["client_id"] = claim.client_id
    return claim


def _asserted(assertion: str) -> Presented:
    try:
        unverified = jws.extract_compact(assertion.encode())
        client_id = msgspec.json.decode(unverified.payload, type=_Subject).sub
        return Presented(client_id, "private_key_jwt", unverified.headers().get("kid"))
    except _UNREADABLE:
        raise InvalidClientError("client_assertion is not a JWT with a sub.") from None


class PrivateKeyJwt(JWTBearerClientAssertion[Client]):
    """Authenticates a client by a signed assertion (RFC 7523 §3)."""

    CLIENT_AUTH_METHOD = "private_key_jwt"
    ALGORITHMS = list(ASSERTION_ALGORITHMS)  # noqa: RUF012

    def __init__(self, issuer: Issuer, transaction: Transaction, now: int) -> None:
        super().__init__()
        self._issuer = issuer
        self._transaction = transaction
        self._now = now
        self._seen: dict[str, object] | None = None

    def __call__(
        self, query_client: Callable[[str], Client | None], request: OAuth2Request[Client, Any]
    ) -> Client | None:
        try:
            return super().__call__(query_client, request)
        except OAuth2Error:
            raise
        except _UNREADABLE:
            raise InvalidClientError("client_assertion could not be verified.") from None

    def get_audiences(self) -> list[str]:
        return [self._issuer.url + path for path in ("", "/token", "/revoke")]

    def validate_jti(self, claims: dict[str, Any], jti: str) -> bool:
        if claims["exp"] > self._now + _LONGEST_ASSERTION:
            raise InvalidClientError("client_assertion must expire within a day.")
        id_hash = digest(f"{claims['sub']} {jti}")
        self._seen = {"id_hash": id_hash, "expires_at": int(claims["exp"]) + self.leeway + 1}
        known = select(assertions.c.id_hash).where(assertions.c.id_hash == id_hash)
        return self._transaction.scalar(known) is None

    def use_up(self) -> None:
        if self._seen:
            self._transaction.execute(insert(assertions).values(self._seen))
