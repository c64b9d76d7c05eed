"""Client ID Metadata Documents: a client whose id is the URL of its own description."""

import re
from collections.abc import Collection, Mapping
from urllib.parse import unquote, urlsplit

from oauth.clients import redirects
from oauth.clients.metadata import Metadata
from oauth.clients.model import Client
from oauth.errors import BadClient

_METHODS = ("none", "private_key_jwt")
_SHORTEST_CACHE, _DEFAULT_CACHE, _LONGEST_CACHE = 60, 3600, 86400


def is_document_url(client_id: str) -> bool:
    """Whether a client id is the URL of a metadata document (CIMD §3)."""
    if not client_id.startswith("https://") or not redirects.is_allowed(client_id, ()):
        return False
    path = urlsplit(client_id).path
    return path not in ("", "/") and not {".", ".."} & set(unquote(path).split("/"))


def described_client(url: str, body: bytes, app_schemes: Collection[str], now: int) -> Client:
    """Check a metadata document, and return the client that it describes (CIMD §4.1)."""
    document = Metadata.parse(body)
    if document.client_id != url:
        raise BadClient("The client_id in the document is not the document's own URL.")
    if not document.client_name:
        raise BadClient("The document has no client_name.")
    usable = list(redirects.usable(document.redirect_uris, app_schemes))
    if not usable:
        raise BadClient("The document has no https or loopback redirect URI.")
    methods = _auth_methods(document)
    return Client(
        id=url,
        origin="cimd",
        name=document.name,
        redirect_uris=usable,
        auth_methods=methods,
        jwks=document.inline_keys() if "private_key_jwt" in methods else None,
        jwks_uri=document.jwks_uri,
        created_at=now,
    )


def cache_seconds(headers: Mapping[str, str]) -> int:
    """What the response's Cache-Control asks for, within our own bounds (CIMD §4.4)."""
    control = headers.get("cache-control", "").lower()
    if "no-store" in control or "no-cache" in control:
        return 0
    max_age = re.search(r"\bmax-age=(\d{1,10})", control)
    seconds = int(max_age[1]) if max_age else _DEFAULT_CACHE
    return seconds and min(max(seconds, _SHORTEST_CACHE), _LONGEST_CACHE)


def _auth_methods(document: Metadata) -> list[str]:
    declared = document.token_endpoint_auth_method
    has_secret = document.client_secret or document.client_secret_expires_at is not None
    if has_secret or declared.startswith("client_secret"):
        raise BadClient("A public document cannot use a shared secret.")
    # ChatGPT declares private_key_jwt and also lists `none`; either may be what it uses.
    named = {declared, *document.token_endpoint_auth_methods_supported} - {""} or {"none"}
    methods = [method for method in _METHODS if method in named]
    if not methods:
        raise BadClient("The document must allow the method none or private_key_jwt.")
    return methods
