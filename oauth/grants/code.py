"""The authorization code grant, with PKCE S256 for every client."""

from dataclasses import dataclass
from typing import Any

from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    AuthorizationCodeMixin,
    InvalidGrantError,
    OAuth2Request,
)
from authlib.oauth2.rfc7636 import CodeChallenge
from sqlalchemy import select

from oauth import scopes
from oauth.clients.model import Client
from oauth.connections import Connection
from oauth.grants.exchange import Exchange
from oauth.grants.form import Form
from oauth.grants.protocol import OneRequest
from oauth.keying import digest, new_credential
from oauth.tables import codes

LIFETIME = 60


class S256Only(CodeChallenge):
    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012

    def is_code_challenge_required(self, request: OAuth2Request[Any, Any]) -> bool:
        return True


@dataclass(frozen=True)
class Code(AuthorizationCodeMixin):
    connection: Connection
    redirect_uri: str | None
    code_challenge: str
    code_challenge_method: str = "S256"

    def get_redirect_uri(self) -> str | None:
        return self.redirect_uri

    def get_scope(self) -> str:
        return self.connection.scope


class CodeRequest(AuthorizationCodeGrant[Client, Connection, Code]):
    """The authorization code grant's first half, at /authorize."""

    server: OneRequest
    request: Form
    code: str

    def validate_no_multiple_request_parameter(self, request: OAuth2Request[Any, Any]) -> None:
        """Do nothing yet: repeats are refused once the redirect has been checked."""

    def validate_requested_scope(self) -> None:
        """Check the resource and refuse repeated parameters. Any scope is accepted.

        Faults found here go back to the client's checked redirect.
        """
        self.request.check_no_repeats()
        self.request.check_resource()

    def resolve_scope(self, scope: str | None) -> str:
        return " ".join(scopes.offered(scope, (*self.server.issuer.scopes, scopes.TRANSFER)))

    def generate_authorization_code(self) -> str:
        return new_credential()

    def save_authorization_code(self, code: str, request: object) -> None:
        """Keep the code for the caller, who stores it together with the connection."""
        self.code = code


class CodeRedemption(AuthorizationCodeGrant[Client, Connection, Code]):
    """The authorization code grant's second half, at /token."""

    server: Exchange

    def query_authorization_code(self, code: str, client: Client) -> Code | None:
        query = select(codes).where(codes.c.code_hash == digest(code))
        row = self.server.transaction.execute(query).first()
        connection = self.server.connection(row.connection_id) if row else None
        if row is None or connection is None or connection.client_id != client.id:
            return None
        # OAuth 2.1 §4.1.3 dropped redirect_uri here; it is checked when it is sent.
        redirect_uri = row.redirect_uri if self.request.payload.redirect_uri else None
        return Code(connection, redirect_uri, row.challenge)

    def authenticate_user(self, authorization_code: Code) -> Connection:
        """Return the code's connection.

        Runs after PKCE, so only a second *valid* use revokes (OAuth 2.1 §4.1.3).
        """
        connection = self.server.advance(authorization_code.connection, generation=0)
        if connection is None:
            self.server.revoke(authorization_code.connection)
            raise InvalidGrantError("This code was used before, so its tokens are now revoked.")
        return connection

    def delete_authorization_code(self, authorization_code: Code) -> None:
        """Keep the code's row, so that a replay is recognised."""
