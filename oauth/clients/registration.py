"""Dynamic client registration (RFC 7591), which `memories clients add` goes through too."""

import secrets
from dataclasses import dataclass, replace
from typing import Any

import msgspec
from authlib.oauth2.rfc6749 import JsonRequest
from authlib.oauth2.rfc7591 import ClientRegistrationEndpoint

from oauth.clients import redirects
from oauth.clients.metadata import Metadata
from oauth.clients.model import SECRET_METHODS, Client
from oauth.clients.store import Clients
from oauth.errors import BadClient, BadRedirect
from oauth.issuer import AUTH_METHODS, GRANT_TYPES, Issuer
from oauth.keying import digest

_MAX_REDIRECTS = 20


async def register(
    issuer: Issuer, clients: Clients, metadata: Metadata, *, by_operator: bool = False
) -> dict[str, Any]:
    """Store the client and return the registration response, with its secret if it has one."""
    uris = _usable_redirects(metadata.redirect_uris, issuer.app_schemes, by_operator)
    metadata = msgspec.structs.replace(metadata, redirect_uris=uris)
    endpoint = _Registration(issuer, metadata, int(clients.clock()))
    response = endpoint(JsonRequest("POST", f"{issuer.url}/register"))
    client = endpoint.client
    await clients.save(replace(client, origin="manual", used=True) if by_operator else client)
    return dict(response.body) if isinstance(response.body, dict) else {}


@dataclass
class _Registration(ClientRegistrationEndpoint[Client]):
    issuer: Issuer
    metadata: Metadata
    now: int

    def __post_init__(self) -> None:
        super().__init__()

    def authenticate_token(self, request: JsonRequest) -> bool:
        """Let anyone register: it grants nothing until a person consents."""
        return True

    def extract_client_metadata(self, request: JsonRequest) -> dict[str, Any]:
        """Return the metadata to register, without the grant types that we lack (§3.2.1)."""
        given = self.metadata
        method = given.token_endpoint_auth_method or "client_secret_basic"
        if method not in AUTH_METHODS:
            raise BadClient(
                "token_endpoint_auth_method must be one of {methods}.",
                methods=", ".join(AUTH_METHODS),
            )
        keys = {"jwks": given.jwks, "jwks_uri": given.jwks_uri}
        return {
            "client_name": given.name,
            "redirect_uris": given.redirect_uris,
            "token_endpoint_auth_method": method,
            "grant_types": GRANT_TYPES,
            "response_types": ["code"],
            **{name: value for name, value in keys.items() if value},
        }

    def generate_client_id(self, request: JsonRequest) -> str:
        return secrets.token_hex(16)

    def save_client(
        self, client_info: dict[str, Any], client_metadata: dict[str, Any], request: JsonRequest
    ) -> Client:
        given, secret = self.metadata, client_info.get("client_secret")
        methods = _accepted_methods(given.token_endpoint_auth_method)
        self.client = Client(
            id=client_info["client_id"],
            origin="dcr",
            name=given.name,
            redirect_uris=given.redirect_uris,
            auth_methods=methods,
            secret_hash=digest(secret) if secret else None,
            jwks=given.inline_keys() if "private_key_jwt" in methods else None,
            jwks_uri=given.jwks_uri,
            created_at=self.now,
        )
        return self.client


def _usable_redirects(
    uris: tuple[str, ...], app_schemes: frozenset[str], by_operator: bool
) -> tuple[str, ...]:
    """Return the redirect URIs that are allowed.

    A client's others are left out (§3.2.1). An operator is there to be told of a mistake.
    """
    if not 1 <= len(uris) <= _MAX_REDIRECTS:
        raise BadRedirect("redirect_uris must list 1 to {limit} URIs.", limit=_MAX_REDIRECTS)
    usable = redirects.usable(uris, app_schemes)
    if not usable or (by_operator and usable != uris):
        schemes = ", ".join(["https", "http on loopback", *sorted(app_schemes)])
        raise BadRedirect(
            "A redirect URI must have no fragment or user, and use: {schemes}.", schemes=schemes
        )
    return usable


def _accepted_methods(declared: str) -> tuple[str, ...]:
    # A client that names no method gets a secret, as RFC 7591 says, but may well be public.
    if not declared:
        return (*SECRET_METHODS, "none")
    return SECRET_METHODS if declared in SECRET_METHODS else (declared,)
