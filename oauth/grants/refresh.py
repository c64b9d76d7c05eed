"""The refresh grant: rotation, a grace for parallel and late refreshes, then revocation."""

from dataclasses import dataclass
from typing import Any

from authlib.oauth2.rfc6749 import InvalidGrantError, RefreshTokenGrant, TokenMixin
from sqlalchemy import insert, select

from oauth import scopes
from oauth.clients.model import Client
from oauth.connections import Connection
from oauth.errors import RateLimited
from oauth.grants.exchange import Exchange
from oauth.grants.form import Form
from oauth.tables import rotations


@dataclass(frozen=True)
class Token(TokenMixin):
    connection: Connection
    generation: int = 0

    def check_client(self, client: Client) -> bool:
        return client.id == self.connection.client_id


def find_refresh_token(exchange: Exchange, token: str) -> Token | None:
    named = exchange.prepared.refresh_tokens.read(token)
    connection = exchange.connection(named[0]) if named else None
    return Token(connection, named[1]) if named and connection else None


class Refresh(RefreshTokenGrant[Client, Connection, Token]):
    server: Exchange
    request: Form

    def validate_token_request(self) -> None:
        # Authlib refuses a request for more than was granted. Real clients ask, so we trim it.
        self._wanted = self.request.payload.data.pop("scope", "").split()
        super().validate_token_request()

    def authenticate_refresh_token(self, refresh_token: str) -> Token | None:
        return find_refresh_token(self.server, refresh_token)

    def authenticate_user(self, refresh_token: Token) -> Connection:
        connection, generation = refresh_token.connection, refresh_token.generation
        self.server.check_same_method(connection)
        is_retired = generation < connection.generation
        if is_retired and not self._is_in_grace(refresh_token):
            self.server.revoke(connection)
            raise InvalidGrantError("This token was replaced, so its connection is now revoked.")
        if wait := self.server.prepared.refreshes.hit(connection.id):
            raise RateLimited(wait)
        return connection if is_retired else self._rotate(refresh_token)

    def issue_token(self, user: Connection, refresh_token: Token) -> dict[str, Any]:
        granted = user.scope.split()
        scope = " ".join(scopes.within(self._wanted, granted) or granted)
        return self.generate_token(user=user, scope=scope)

    def revoke_old_credential(self, refresh_token: Token) -> None:
        """Do nothing: rotation has already retired the old refresh token."""

    def _is_in_grace(self, token: Token) -> bool:
        # The reply with its successor may have been lost, or gone to another window.
        is_previous = token.generation == token.connection.generation - 1
        if is_previous and self.server.issuer.keeps_previous_refresh:
            return True
        query = select(rotations.c.expires_at).where(
            rotations.c.connection_id == token.connection.id,
            rotations.c.generation == token.generation,
        )
        return bool(self.server.now < (self.server.transaction.scalar(query) or 0))

    def _rotate(self, token: Token) -> Connection:
        connection = self.server.advance(token.connection, token.generation)
        if connection is None:
            raise InvalidGrantError("This token is not the connection's current one.")
        self.server.transaction.execute(
            insert(rotations).values(
                connection_id=connection.id,
                generation=token.generation,
                expires_at=self.server.now + self.server.issuer.refresh_grace,
            )
        )
        return connection
