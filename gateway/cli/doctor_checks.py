"""Walks discovery as a connector does, and names the cause and the cure of each fault.

It asks only the origin that it was given: a redirect or a URL in a reply is reported, never
followed. It registers nothing and needs no credential.
"""

import asyncio
import re
import socket
import ssl
from dataclasses import dataclass
from typing import Any

import httpx
import msgspec

from center.compatibility.http_clients import library_of

TIMEOUT = 10.0  # What Claude allows an OAuth call.
_READY_TIMEOUT = 15.0  # Longer than the server waits for a backend.
_MAX_BYTES = 256 * 1024
_RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_SERVER_METADATA = "/.well-known/oauth-authorization-server"
_ENDPOINTS = {
    "authorization_endpoint": "/authorize",
    "token_endpoint": "/token",
    "registration_endpoint": "/register",
    "jwks_uri": "/jwks",
}
_PASS_EVERYTHING = "Have the proxy pass every path to Memories unchanged."


@dataclass(frozen=True)
class Finding:
    check: str
    ok: bool
    detail: str
    cure: str | None = None


class _Fault(Exception):
    """A failed check. Its arguments are the cause and the cure."""


class _Unreachable(_Fault):
    """The server cannot be reached, so the remaining checks are skipped."""


@dataclass(frozen=True)
class _Reply:
    path: str
    status: int
    headers: httpx.Headers
    document: dict[str, Any]
    """Empty unless the body is a JSON object."""

    def unexpected(self, wanted: str) -> _Fault:
        cause = f"{self.path} answered {self.status}, and not with {wanted}."
        if self.status in (401, 403):
            return _Fault(cause, "Turn off any login, firewall or bot check in front of Memories.")
        return _Fault(cause, f"Check that this address leads to Memories. {_PASS_EVERYTHING}")


async def examine(http: httpx.AsyncClient, origin: str) -> list[Finding]:
    server = _Server(http, origin)
    checks = {
        "server": server.is_up,
        "challenge": server.challenges,
        "resource metadata": server.describes_resource,
        "server metadata": server.describes_issuer,
        "endpoints": server.answers_oauth,
        "backends": server.is_ready,
    }
    findings: list[Finding] = []
    for name, check in checks.items():
        try:
            findings.append(Finding(name, True, await check()))
        except _Fault as fault:
            cause, cure = fault.args
            if all(cause != earlier.detail for earlier in findings):
                findings.append(Finding(name, False, cause, cure))
            if isinstance(fault, _Unreachable):
                break
    return findings


@dataclass(frozen=True)
class _Server:
    http: httpx.AsyncClient
    origin: str

    async def is_up(self) -> str:
        reply = await self._ask("GET", "/healthz")
        if reply.status in (502, 503, 504):
            raise _Unreachable(
                f"A proxy answered {reply.status}: it cannot reach Memories.",
                "Read the server's log to see that it runs, and check that the proxy forwards "
                "to its HOST and PORT.",
            )
        if reply.document != {"ok": True}:
            raise reply.unexpected('{"ok":true}')
        return f"{self.origin} answers."

    async def challenges(self) -> str:
        """Check that /mcp answers 401 and says where to sign in (RFC 9728 §5.1)."""
        challenge = await self._challenge({})
        named = re.search(r'(?i)\bBearer\b.*\bresource_metadata="([^"]*)"', challenge)
        if not named:
            raise _Fault(
                "The WWW-Authenticate challenge on /mcp names no resource_metadata, so it is not "
                "the one that Memories sent.",
                "Turn off the proxy's own login, and have it pass WWW-Authenticate unchanged.",
            )
        self._check_url(named[1], f"{_RESOURCE_METADATA}/mcp")
        if "invalid_token" not in await self._challenge({"authorization": "Bearer doctor"}):
            raise _Fault(
                "A token sent to /mcp did not arrive: a proxy strips the Authorization header.",
                "Have the proxy pass Authorization to Memories.",
            )
        return "/mcp asks for a token, and says where to get one."

    async def describes_resource(self) -> str:
        for path in (f"{_RESOURCE_METADATA}/mcp", _RESOURCE_METADATA):
            document = await self._document(path, "resource")
            self._check_url(document["resource"], "/mcp")
            issuers = document.get("authorization_servers")
            self._check_url(issuers[0] if isinstance(issuers, list) and issuers else None, "")
        return f"The resource is {self.origin}/mcp."

    async def describes_issuer(self) -> str:
        document = await self._document(_SERVER_METADATA, "issuer")
        for member, path in {"issuer": "", **_ENDPOINTS}.items():
            self._check_url(document.get(member), path)
        return f"The issuer is {self.origin}."

    async def answers_oauth(self) -> str:
        await self._document("/jwks", "keys")
        for path in ("/register", "/token"):
            reply = await self._ask("POST", path, json={})
            if reply.status not in (400, 401, 429) or "error" not in reply.document:
                raise reply.unexpected("an OAuth error for an empty request")
        return "/jwks, /register and /token answer."

    async def is_ready(self) -> str:
        reply = await self._ask("GET", "/readyz", _READY_TIMEOUT)
        if reply.document == {"ok": False}:
            raise _Fault(
                "Memories runs, but a backend is not ready: it is locked or unreachable.",
                "Check that AgentMemory runs, that AGENTMEMORY_URL and AGENTMEMORY_SECRET are "
                "its own, and that the database is up. `memories center status` says if the vaults "
                "are locked, or need a restart after a full disk.",
            )
        if reply.document != {"ok": True}:
            raise reply.unexpected('{"ok":true}')
        return "Every backend is ready."

    async def _challenge(self, headers: dict[str, str]) -> str:
        message = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {}}
        headers = {"accept": "application/json, text/event-stream", **headers}
        reply = await self._ask("POST", "/mcp", json=message, headers=headers)
        if reply.status != 401:
            raise reply.unexpected("a 401 challenge")
        if "www-authenticate" not in reply.headers:
            raise _Fault(
                "The 401 from /mcp has no WWW-Authenticate header: a proxy strips the challenge, "
                "so clients cannot find where to sign in.",
                "Have the proxy pass WWW-Authenticate unchanged, and not replace error pages.",
            )
        return reply.headers["www-authenticate"]

    async def _document(self, path: str, member: str) -> dict[str, Any]:
        reply = await self._ask("GET", path)
        if reply.status != 200 or member not in reply.document:
            raise reply.unexpected("its JSON document")
        return reply.document

    def _check_url(self, advertised: object, path: str) -> None:
        """Require an exact match of a URL, as clients do (RFC 8414 §3.3, RFC 9728 §3.3)."""
        if advertised == self.origin + path:
            return
        theirs = re.fullmatch(rf"(https?://[^/]{{1,300}}){re.escape(path)}", str(advertised))
        if theirs:
            raise _Fault(
                f"The server's PUBLIC_URL is {theirs[1]}, but it was reached at {self.origin}.",
                f"Set PUBLIC_URL={self.origin} and restart, or give assistants {theirs[1]}/mcp.",
            )
        raise _Fault(
            f"Discovery names {advertised!r:.200} where {self.origin}{path} belongs.",
            f"Something other than Memories wrote that. {_PASS_EVERYTHING}",
        )

    async def _ask(
        self, method: str, path: str, seconds: float | None = None, **request: Any
    ) -> _Reply:
        seconds, body = seconds or TIMEOUT, bytearray()
        library = library_of(self.http)
        try:
            async with (
                asyncio.timeout(seconds),
                self.http.stream(method, self.origin + path, **request) as response,
            ):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > _MAX_BYTES:
                        break
        except TimeoutError:
            raise _Unreachable(
                f"{self.origin}{path} did not answer in {seconds:g} seconds.",
                "Check that the server runs, and that no firewall drops the connection.",
            ) from None
        except (library.RequestError, library.InvalidURL, ssl.SSLError, UnicodeError) as error:
            raise _unreachable(self.origin, error) from error
        if 300 <= response.status_code < 400:
            raise _Fault(
                f"{path} redirects to {response.headers.get('location', 'nowhere'):.200}. "
                "Clients drop their token on a redirect, or do not follow it.",
                "Remove the redirect from the proxy. If it leads to the server's true address, "
                "use that address, in PUBLIC_URL too.",
            )
        try:
            document = msgspec.json.decode(body, type=dict[str, Any])
        except (ValueError, RecursionError):
            document = {}
        return _Reply(path, response.status_code, response.headers, document)


def _unreachable(origin: str, error: BaseException) -> _Unreachable:
    cause: BaseException | None = error
    while cause is not None:
        match cause:
            case ssl.SSLCertVerificationError():
                return _Unreachable(
                    f"The TLS certificate of {origin} is not trusted: {cause.verify_message}",
                    "Serve a current certificate for this host, with its whole chain. Hosted "
                    "assistants need a public authority; for a private one, pass --ca-file.",
                )
            case ssl.SSLError() if cause.reason:
                return _Unreachable(
                    f"The TLS handshake with {origin} failed: {cause.reason}",
                    "Memories itself speaks plain HTTP: put a TLS proxy or a tunnel on this port.",
                )
            case socket.gaierror():
                return _Unreachable(
                    f"The host of {origin} was not found in DNS.",
                    "Check its spelling and its DNS record. A new record can take a while.",
                )
        cause = cause.__cause__ or cause.__context__
    return _Unreachable(
        f"The connection to {origin} failed: {str(error) or type(error).__name__}",
        "Check that the server runs, on this port, and that HOST lets it be reached from here.",
    )
