"""Which redirect URIs a client may register, and when a requested one matches."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import urlsplit

from center.loopback import LOOPBACK_HOSTS

NEVER_ALLOWED_SCHEMES = frozenset({"about", "blob", "data", "file", "javascript", "vbscript"})
# RFC 3986's characters without "#". A browser and urlsplit disagree about others, such as "\".
_URI = re.compile(r"[A-Za-z0-9\-._~:/?\[\]@!$&'()*+,;=%]{1,1024}")


def is_allowed(uri: str, app_schemes: Collection[str]) -> bool:
    if not _is_unambiguous(uri):
        return False
    parts = urlsplit(uri)
    if parts.scheme == "https":
        return bool(parts.hostname)
    if parts.scheme == "http":
        return is_loopback(uri)
    return parts.scheme in app_schemes and parts.scheme not in NEVER_ALLOWED_SCHEMES


def usable(uris: Iterable[str], app_schemes: Collection[str]) -> tuple[str, ...]:
    """Keep the redirect URIs that are allowed.

    A client may list one for each of its platforms, and need only one here.
    """
    return tuple(uri for uri in uris if is_allowed(uri, app_schemes))


def matches(requested: str, registered: str) -> bool:
    """Whether a redirect URI is the registered one, but for a loopback port (RFC 8252 §7.3)."""
    if requested == registered:
        return True
    if not (_is_unambiguous(requested) and is_loopback(registered)):
        return False
    return _without_port(requested) == _without_port(registered)


def is_loopback(uri: str) -> bool:
    parts = urlsplit(uri)
    return parts.scheme == "http" and parts.hostname in LOOPBACK_HOSTS


def stays_on_device(uri: str) -> bool:
    """Whether it leads to a program on the person's own machine, and not to a web site."""
    parts = urlsplit(uri)
    return parts.scheme != "https" or parts.hostname in LOOPBACK_HOSTS


def _is_unambiguous(uri: str) -> bool:
    try:
        parts = urlsplit(uri)
        return bool(_URI.fullmatch(uri)) and "@" not in parts.netloc and parts.port != 0
    except ValueError:
        return False


def _without_port(uri: str) -> tuple[str | None, ...]:
    parts = urlsplit(uri)
    return parts.scheme, parts.hostname, parts.path, parts.query
