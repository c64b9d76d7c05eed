"""One request to /token or /revoke, inside its transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from authlib.oauth2.rfc6749 import InvalidClientError, OAuth2Request
from authlib.oauth2.rfc9068 import JWTBearerTokenGenerator
from joserfc.jwk import ECKey
from sqlalchemy import Connection as Transaction
from sqlalchemy import select, update

from oauth.clients.model import Client
from oauth.connections import Connection, revocation
from oauth.grants.credentials import Presented, PrivateKeyJwt
from oauth.grants.protocol import OneRequest
from oauth.issuer import Issuer
from oauth.ports import RateLimit
from oauth.tables import connections
from oauth.tokens import access
from oauth.tokens.refresh import IDLE_SECONDS, RefreshTokens


@dataclass(frozen=True)
class Prepared:
    """What a token request needs, loaded beforehand since Authlib is synchronous."""

    issuer: Issuer
    presented: Presented
    client: Client | None
    keys: Sequence[ECKey]
    refresh_tokens: RefreshTokens
    refreshes: RateLimit
    now: int


class Exchange(OneRequest):
    def __init__(self, transaction: Transaction, prepared: Prepared) -> None:
        super().__init__(prepared.issuer, prepared.client)
        self.transaction = transaction
        self.prepared = prepared
        self.now = prepared.now
        self.changed_connection = False
        self.issued_to: Connection | None = None
        self.assertion = PrivateKeyJwt(self.issuer, transaction, self.now)
        self.register_client_auth_method("private_key_jwt", self.assertion)
        self.register_token_generator("default", _Tokens(prepared))

    def authenticate_client(
        self,
        request: OAuth2Request[Client, Connection],
        methods: Sequence[str],
        endpoint: str = "token",
    ) -> Client:
        return super().authenticate_client(request, [self.prepared.presented.method], endpoint)

    def resolve_jwks(self) -> ECKey:
        return self.prepared.keys[0]

    def save_token(self, token: dict[str, Any], request: OAuth2Request[Client, Connection]) -> None:
        """Do nothing: neither kind of token is stored."""
        self.issued_to = request.user

    def connection(self, connection_id: str) -> Connection | None:
        query = select(connections).where(connections.c.id == connection_id)
        row = self.transaction.execute(query).mappings().first()
        connection = Connection(**row) if row else None
        return connection if connection and connection.is_live(self.now) else None

    def check_same_method(self, connection: Connection) -> None:
        """Refuse a client that drops the proof that its connection began with."""
        if connection.auth_method != "none" and self.prepared.presented.method == "none":
            raise InvalidClientError(f"This connection needs {connection.auth_method}.")

    def advance(self, connection: Connection, generation: int) -> Connection | None:
        """Move on from that generation of refresh token, unless another request has already."""
        changes: dict[str, Any] = {
            "generation": generation + 1,
            "expires_at": self.now + IDLE_SECONDS,
            "auth_method": connection.auth_method if generation else self.prepared.presented.method,
        }
        still_there = (connections.c.id == connection.id) & (connections.c.generation == generation)
        won = self.transaction.execute(update(connections).where(still_there).values(changes))
        return replace(connection, **changes) if won.rowcount else None

    def revoke(self, connection: Connection) -> None:
        self.transaction.execute(revocation(self.now, connections.c.id == connection.id))
        self.changed_connection = True


class _Tokens(JWTBearerTokenGenerator[Client, Connection]):
    def __init__(self, prepared: Prepared) -> None:
        super().__init__(prepared.issuer.url, access.ALGORITHM, self._refresh, access.LIFETIME)
        self._prepared = prepared

    def get_audiences(
        self, client: Client, user: Connection | None, scope: str | None, request: object = None
    ) -> str:
        return self._prepared.issuer.resource

    def get_extra_claims(
        self,
        client: Client,
        grant_type: str,
        user: Connection | None,
        scope: str | None,
        request: object = None,
    ) -> dict[str, Any]:
        now = self._prepared.now
        return {"iat": now, "exp": now + access.LIFETIME, "connection": user and user.id}

    def _refresh(self, user: Connection, request: object = None, **_: object) -> str:
        return self._prepared.refresh_tokens.mint(user.id, user.generation)
