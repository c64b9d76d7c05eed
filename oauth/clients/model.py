import hmac
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from authlib.oauth2.rfc6749 import ClientMixin
from joserfc.jwk import KeySet

from oauth.clients import redirects
from oauth.issuer import GRANT_TYPES
from oauth.keying import digest

SECRET_METHODS = ("client_secret_basic", "client_secret_post")


@dataclass(frozen=True)
class Client(ClientMixin):
    id: str
    origin: Literal["dcr", "cimd", "manual"]
    name: str
    redirect_uris: Sequence[str]
    auth_methods: Sequence[str]
    created_at: int
    secret_hash: str | None = None
    jwks: str | None = None
    jwks_uri: str | None = None
    fresh_until: int = 0
    jwks_fresh_until: int = 0
    used: bool = False
    """Someone has consented to it, or the operator added it."""

    @property
    def verified_host(self) -> str | None:
        """The host that vouches for this client by serving its metadata document."""
        return urlsplit(self.id).hostname if self.origin == "cimd" else None

    def get_client_id(self) -> str:
        return self.id

    def get_default_redirect_uri(self) -> str | None:
        return self.redirect_uris[0] if len(self.redirect_uris) == 1 else None

    def get_allowed_scope(self, scope: str | None) -> str:
        """Return the scopes that may be asked for.

        Registration never caps scopes; the person does, at consent.
        """
        return scope or ""

    def get_jwks(self) -> KeySet | None:
        return KeySet.import_key_set(json.loads(self.jwks)) if self.jwks else None

    def check_redirect_uri(self, redirect_uri: str) -> bool:
        return any(redirects.matches(redirect_uri, known) for known in self.redirect_uris)

    def check_client_secret(self, client_secret: str) -> bool:
        return hmac.compare_digest(self.secret_hash or "", digest(client_secret))

    def check_endpoint_auth_method(self, method: str, endpoint: str) -> bool:
        return method in self.auth_methods

    def check_response_type(self, response_type: str) -> bool:
        return response_type == "code"

    def check_grant_type(self, grant_type: str) -> bool:
        return grant_type in GRANT_TYPES
