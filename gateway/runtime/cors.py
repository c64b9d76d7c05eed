"""Which other origins' pages may call which routes. No route takes their cookies."""

import re
from collections.abc import Iterable, Mapping

from center.loopback import LOOPBACK_HOSTS

_OPEN_ROUTES = ("/register", "/token", "/revoke", "/jwks")
_ASSISTANTS = ("https://claude.ai", "https://claude.com", "https://chatgpt.com")
_ORIGIN = re.compile(r"https?://(?:\[([\d:]*:\d*)\]|([^:]+))(?::\d{1,5})?")
_HEADER_NAMES = re.compile(rb"[\w\- ,]{1,2048}")
_USUAL_HEADERS = b"Authorization, Content-Type, Mcp-Protocol-Version, Mcp-Method, Mcp-Name"


class Cors:
    def __init__(self, mcp_origins: Iterable[str], web_origins: Iterable[str] = ()) -> None:
        self._web_origins = {origin.encode() for origin in web_origins}
        self._mcp_origins = {*_ASSISTANTS, *mcp_origins}

    def allows_at_mcp(self, origin: str) -> bool:
        if origin in self._mcp_origins:
            return True
        parts = _ORIGIN.fullmatch(origin)
        return bool(parts and (parts[1] or parts[2]) in LOOPBACK_HOSTS)

    def is_v1_preflight(self, path: str, method: str) -> bool:
        """It carries no bearer, so it is answered before the routes ask for one."""
        return method == "OPTIONS" and path.startswith("/v1/")

    def headers(
        self, path: str, method: str, request: Mapping[bytes, bytes]
    ) -> list[tuple[bytes, bytes]]:
        path, origin = path.rstrip("/"), request.get(b"origin", b"")
        if path in _OPEN_ROUTES or path.startswith("/.well-known/"):
            headers = [(b"access-control-allow-origin", b"*")]
        elif (path == "/mcp" and self.allows_at_mcp(origin.decode("latin-1"))) or (
            path.startswith("/v1/") and origin in self._web_origins
        ):
            headers = [(b"access-control-allow-origin", origin), (b"vary", b"Origin")]
        else:
            return []
        headers.append((b"access-control-expose-headers", b"WWW-Authenticate, Retry-After"))
        if method == "OPTIONS":
            asked = request.get(b"access-control-request-headers", b"")
            allowed = asked if _HEADER_NAMES.fullmatch(asked) else _USUAL_HEADERS
            headers += [
                (b"access-control-allow-methods", b"GET, POST, PUT, PATCH, DELETE"),
                (b"access-control-allow-headers", allowed),
                (b"access-control-max-age", b"7200"),
            ]
        return headers
