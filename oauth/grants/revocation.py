"""RFC 7009. Revoking either kind of token ends its whole connection."""

from authlib.oauth2.rfc7009 import RevocationEndpoint

from oauth.clients.model import Client
from oauth.connections import Connection
from oauth.grants.exchange import Exchange
from oauth.grants.refresh import Token, find_refresh_token
from oauth.tokens.access import verified_claims


class Revocation(RevocationEndpoint[Client, Connection, Token]):
    def __init__(self, exchange: Exchange) -> None:
        super().__init__(exchange)
        self._exchange = exchange

    def query_token(self, token_string: str, token_type_hint: str) -> Token | None:
        if token_type_hint == "refresh_token":
            return find_refresh_token(self._exchange, token_string)
        claims = verified_claims(token_string, self._exchange.prepared.keys, self._exchange.issuer)
        connection = self._exchange.connection(claims.connection) if claims else None
        return Token(connection) if connection else None

    def revoke_token(self, token: Token, request: object) -> None:
        self._exchange.check_same_method(token.connection)
        self._exchange.revoke(token.connection)
