"""A query string or form body, in the shape that Authlib reads."""

from collections.abc import Mapping
from urllib.parse import parse_qs

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import InvalidRequestError, OAuth2Payload, OAuth2Request

from oauth.clients.model import Client
from oauth.connections import Connection
from oauth.issuer import Issuer


class InvalidTargetError(OAuth2Error):
    error = "invalid_target"


class _Parameters(OAuth2Payload):
    def __init__(self, encoded: str) -> None:
        # parse_qs drops empty values, which count as absent (RFC 6749 §3.1).
        self._all = parse_qs(encoded)
        self._first = {name: values[0] for name, values in self._all.items()}

    @property
    def data(self) -> dict[str, str]:
        return self._first

    @property
    def datalist(self) -> dict[str, list[str]]:
        return self._all


class Form(OAuth2Request[Client, Connection]):
    payload: _Parameters

    def __init__(self, issuer: Issuer, encoded: str, authorization: str = "") -> None:
        # The URI is the issuer's: behind a proxy the request's own is plain http.
        super().__init__("POST", issuer.url, headers={"Authorization": authorization})
        self.payload = _Parameters(encoded)
        self._issuer = issuer

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data

    def check_resource(self) -> None:
        """Refuse a `resource` that is not ours (RFC 8707 §2)."""
        if not all(map(self._issuer.owns, self.payload.datalist.get("resource", ()))):
            raise InvalidTargetError(f"The only resource here is {self._issuer.resource}")

    def check_no_repeats(self) -> None:
        """Refuse a parameter that is given twice (RFC 6749 §3.1 and §3.2)."""
        for name, values in self.payload.datalist.items():
            if len(values) > 1 and name != "resource":
                raise InvalidRequestError("A parameter is repeated.")
