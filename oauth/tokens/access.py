"""Access tokens: RFC 9068 JWTs that name their connection, and die with it."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import ECKey, KeySet

from oauth.connections import Connection, Connections
from oauth.issuer import Issuer
from oauth.ports import Clock
from oauth.tokens.signing_keys import SigningKeys

LIFETIME = 3600
ALGORITHM = "ES256"
_MAX_REMEMBERED = 4096
_CLOCK_SKEW = 300


class Claims(msgspec.Struct, frozen=True):
    iss: str
    aud: str
    exp: int
    scope: str
    connection: str


@dataclass(frozen=True)
class Access:
    connection: Connection
    scopes: frozenset[str]
    """What both the token and the connection allow."""


def verified_claims(token: str, keys: Sequence[ECKey], issuer: Issuer) -> Claims | None:
    """Verify an access token (RFC 9068 §4), but for its expiry, which each use checks."""
    try:
        decoded = jwt.decode(token, KeySet(list(keys)), algorithms=[ALGORITHM])
        claims = msgspec.convert(decoded.claims, Claims)
    except (JoseError, ValueError, TypeError, RecursionError):
        return None
    expected = ("at+jwt", issuer.url, issuer.resource)
    return claims if (decoded.header.get("typ"), claims.iss, claims.aud) == expected else None


class AccessTokens:
    def __init__(
        self, issuer: Issuer, keys: SigningKeys, connections: Connections, clock: Clock
    ) -> None:
        self._issuer = issuer
        self._keys = keys
        self._connections = connections
        self._clock = clock
        self._verified: dict[str, Claims] = {}

    async def authenticate(self, token: str) -> Access | None:
        claims = self._verified.get(token) or await self._verify(token)
        # One that has too long to live is from a clock that ran fast. Its client will refresh.
        if claims is None or not 0 < claims.exp - self._clock() <= LIFETIME + _CLOCK_SKEW:
            return None
        connection = await self._connections.use(claims.connection)
        if connection is None:
            return None
        scopes = frozenset(claims.scope.split()).intersection(connection.scope.split())
        return Access(connection, scopes)

    async def _verify(self, token: str) -> Claims | None:
        if token.count(".") != 2:  # No JWT, such as a member's token, so not worth a read of keys.
            return None
        claims = verified_claims(token, await self._keys.valid(), self._issuer)
        if claims:
            if len(self._verified) >= _MAX_REMEMBERED:
                del self._verified[next(iter(self._verified))]
            self._verified[token] = claims
        return claims
