"""What a client says about itself (RFC 7591 §2), whether it registers or serves a document."""

import json
import unicodedata
from typing import Any

import msgspec
from joserfc.errors import JoseError
from joserfc.jwk import KeySet

from center.validation import in_words
from oauth.errors import BadClient

MAX_BYTES = 16 * 1024
_MAX_NAME = 80


class Metadata(msgspec.Struct, frozen=True):
    """The members that we act on. Any other is ignored."""

    redirect_uris: tuple[str, ...] = ()
    client_id: str = ""
    client_name: str = ""
    token_endpoint_auth_method: str = ""
    token_endpoint_auth_methods_supported: tuple[str, ...] = ()
    jwks: dict[str, Any] | None = None
    jwks_uri: str | None = None
    client_secret: str | None = None
    client_secret_expires_at: int | None = None

    @classmethod
    def parse(cls, body: bytes) -> "Metadata":
        try:
            members = msgspec.json.decode(body, type=dict[str, Any])
            given = {name: value for name, value in members.items() if value not in (None, "")}
            metadata = msgspec.convert(given, cls)
        except (ValueError, RecursionError) as error:
            raise BadClient(
                "The client's metadata is not valid: {reason}", reason=in_words(error)
            ) from error
        if metadata.jwks and metadata.jwks_uri:
            raise BadClient("A client may give jwks or jwks_uri, but not both.")
        if metadata.jwks_uri and not _is_https(metadata.jwks_uri):
            raise BadClient("jwks_uri must be an https URL.")
        return metadata

    @property
    def name(self) -> str:
        """Return the name as one short line, without invisible characters to disguise it."""
        line = " ".join(self.client_name.split())
        visible = "".join(char for char in line if unicodedata.category(char)[0] != "C")
        return visible[:_MAX_NAME].strip() or "Unnamed client"

    def inline_keys(self) -> str | None:
        """For a private_key_jwt client: its key set, or None if that has to be fetched."""
        if not self.jwks and not self.jwks_uri:
            raise BadClient("private_key_jwt needs jwks or jwks_uri.")
        return public_key_set(json.dumps(self.jwks)) if self.jwks else None


def public_key_set(document: str | bytes) -> str:
    try:
        keys = KeySet.import_key_set(json.loads(document))
    except (JoseError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise BadClient("The client's key set is not a valid JWKS.") from error
    if any(key.is_private for key in keys):
        raise BadClient("A client's key set must hold public keys only.")
    return json.dumps(keys.as_dict(private=False))


def _is_https(url: str) -> bool:
    return url.startswith("https://") and url.isascii() and url.isprintable()
