"""Authlib's server, set up for one request whose client has been looked up already."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from authlib.oauth2.rfc6749 import AuthorizationServer, OAuth2Request
from authlib.oauth2.rfc9207 import IssuerParameter

from oauth.clients.model import Client
from oauth.connections import Connection
from oauth.issuer import Issuer


@dataclass(frozen=True)
class Reply:
    status: int
    body: object = None
    headers: Sequence[tuple[str, str]] = ()


@dataclass(eq=False)
class _IssuerParameter(IssuerParameter):
    url: str

    def get_issuer(self) -> str:
        return self.url


class OneRequest(AuthorizationServer[Client, Connection, Reply]):
    defer_anonymous_errors = False

    def __init__(self, issuer: Issuer, client: Client | None) -> None:
        super().__init__()
        self.issuer = issuer
        self.client = client
        self.register_extension(_IssuerParameter(issuer.url))

    @property
    def authorization_parameters(self) -> dict[str, type]:
        """Repeating one of these leaves nowhere safe to send the error (RFC 6749 §4.1.2.1)."""
        return {"client_id": str, "redirect_uri": str}

    def query_client(self, client_id: str) -> Client | None:
        return self.client if self.client and self.client.id == client_id else None

    def create_oauth2_request(
        self, request: OAuth2Request[Client, Connection]
    ) -> OAuth2Request[Client, Connection]:
        return request

    def handle_response(
        self, status: int | None, body: dict[str, Any] | str | None, headers: list[tuple[str, str]]
    ) -> Reply:
        return Reply(status or 200, body or None, headers)

    def send_signal(self, name: str, *args: object, **kwargs: object) -> None:
        """Do nothing: no one listens to Authlib's signals."""
