"""Who this server is and what it offers, as its two metadata documents tell it."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from oauth.scopes import BASIC

AUTH_METHODS = ("none", "client_secret_basic", "client_secret_post", "private_key_jwt")
ASSERTION_ALGORITHMS = ("RS256", "PS256", "ES256")
GRANT_TYPES = ("authorization_code", "refresh_token")
_DEFAULT_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Issuer:
    url: str
    scopes: tuple[str, ...] = BASIC
    app_schemes: frozenset[str] = frozenset()
    cimd: bool = True
    refresh_grace: int = 900
    keeps_previous_refresh: bool = False
    """Whether a refresh token stays good past the grace, until its successor has been used."""

    @property
    def resource(self) -> str:
        return f"{self.url}/mcp"

    @property
    def resource_metadata_url(self) -> str:
        return f"{self.url}/.well-known/oauth-protected-resource/mcp"

    def owns(self, resource: str) -> bool:
        """Whether a resource is ours, in any of the ways that clients spell it (RFC 8707 §2)."""
        try:
            theirs, ours = _origin(resource), _origin(self.url)
        except ValueError:
            return False
        path = urlsplit(resource).path.rstrip("/")
        return theirs == ours and path in ("", "/mcp") and "#" not in resource

    def server_metadata(self) -> dict[str, object]:
        """Return the authorization server's metadata (RFC 8414 §2)."""
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "registration_endpoint": f"{self.url}/register",
            "revocation_endpoint": f"{self.url}/revoke",
            "jwks_uri": f"{self.url}/jwks",
            "scopes_supported": [*self.scopes, "offline_access"],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": GRANT_TYPES,
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "token_endpoint_auth_signing_alg_values_supported": ASSERTION_ALGORITHMS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_signing_alg_values_supported": ASSERTION_ALGORITHMS,
            "client_id_metadata_document_supported": self.cimd,
            "authorization_response_iss_parameter_supported": True,
        }

    def resource_metadata(self) -> dict[str, object]:
        """Return the protected resource's metadata (RFC 9728 §2)."""
        return {
            "resource": self.resource,
            "resource_name": "Memories",
            "authorization_servers": [self.url],
            "scopes_supported": self.scopes,
            "bearer_methods_supported": ["header"],
        }


def _origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)
