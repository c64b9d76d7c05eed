"""One POST to a server, with the standard library, since a hook has no time to import httpx."""

import json
import os
import ssl
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib import request
from urllib.parse import urlencode, urlsplit

from center.loopback import LOOPBACK_HOSTS
from gateway.errors import CannotStart

Json = dict[str, Any]


class ServerError(CannotStart):
    """There is no server to ask, it cannot be reached, or it refused. The message says which."""


class Reply(NamedTuple):
    status: int
    body: Json

    @property
    def reason(self) -> str:
        error = self.body.get("error")
        said = error.get("message") if isinstance(error, dict) else self.body.get("message")
        return str(self.body.get("error_description") or said or f"HTTP {self.status}")


def post_json(url: str, body: Json, timeout: float, bearer: str = "") -> Reply:
    if not (bearer.isascii() and bearer.isprintable()):
        raise ServerError("A bearer is printable ASCII on one line.")
    headers = {"content-type": "application/json"}
    headers |= {"authorization": f"Bearer {bearer}"} if bearer else {}
    return _post(url, json.dumps(body), headers, timeout)


def post_form(url: str, form: dict[str, str], timeout: float) -> Reply:
    headers = {"content-type": "application/x-www-form-urlencoded"}
    return _post(url, urlencode(form), headers, timeout)


def _post(url: str, body: str, headers: dict[str, str], timeout: float) -> Reply:
    # Some firewalls refuse urllib's own user agent.
    headers = headers | {"accept": "application/json", "user-agent": "memories"}
    try:
        sent = request.Request(url, body.encode(), headers)  # noqa: S310 (see `_opener`)
        with _opener(url).open(sent, timeout=timeout) as response:
            status, raw = response.status, response.read()
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise ServerError(f"Cannot reach {url}: {cause}. Is the server running?") from error
    try:
        decoded = json.loads(raw or b"{}")
    except (ValueError, RecursionError):
        decoded = None
    if not isinstance(decoded, dict):
        raise ServerError(f"{url} did not answer as Memories does (HTTP {status}).")
    return Reply(status, decoded)


def _opener(url: str) -> request.OpenerDirector:
    """Build an opener that follows no redirect, and lets no token cross a network in the clear."""
    parts, opener = urlsplit(url), request.OpenerDirector()
    is_local = parts.hostname in LOOPBACK_HOSTS
    if parts.scheme == "https":
        opener.add_handler(request.HTTPSHandler(context=_trust()))
    elif parts.scheme == "http" and is_local:
        opener.add_handler(request.HTTPHandler())
    else:
        raise ServerError("A server's address starts with https://, or http:// on this machine.")
    if not is_local:
        opener.add_handler(request.ProxyHandler())
    return opener


def _trust() -> ssl.SSLContext:
    """Trust the environment's certificate authorities, else the system's, as CenterClient does."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
