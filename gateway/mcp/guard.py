"""What a request to /mcp must pass, in order: origin, token, method, size, rate and scope."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, cast

import msgspec
from litestar.exceptions import NotAuthorizedException
from litestar.types import Receive, Scope, Send

from center.access.caller import Caller
from center.access.rights import Right
from center.errors import Unauthenticated
from gateway.identity.people import AGENTMEMORY
from gateway.identity.rate_limit import RateLimit
from gateway.mcp.scopes import scopes_for
from gateway.mcp.session import Session
from gateway.monitoring.metrics import Metrics
from gateway.runtime.cors import Cors
from gateway.services import Services
from gateway.web.failures import wants_a_page

MAX_BODY_BYTES = 4 * 1024 * 1024


class _Refused(Exception):
    def __init__(
        self, status: int, error: str, description: str, headers: Mapping[str, str] | None = None
    ) -> None:
        self.status = status
        self.body = {"error": error, "error_description": description}
        self.headers = headers or {}


class McpEndpoint:
    def __init__(self, services: Services, cors: Cors, metrics: Metrics | None = None) -> None:
        self._services = services
        self._cors = cors
        self._metrics = metrics
        self._calls = RateLimit(services.settings.mcp_rate_limit, services.clock)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        extra: Mapping[str, str] = {}
        try:
            status, body = await self._handle(cast(dict[str, Any], scope), receive)
        except _Refused as refusal:
            status, body, extra = refusal.status, refusal.body, refusal.headers
        payload = b"" if body is None else msgspec.json.encode(body)
        headers = {"cache-control": "no-store", **extra}
        headers |= {"content-length": str(len(payload))} if status != 204 else {}
        headers |= {"content-type": "application/json"} if payload else {}
        raw = [(name.encode(), value.encode()) for name, value in headers.items()]
        await send({"type": "http.response.start", "status": status, "headers": raw})
        await send({"type": "http.response.body", "body": payload, "more_body": False})

    async def _handle(self, request: dict[str, Any], receive: Receive) -> tuple[int, object]:
        pairs = [(name.decode(), value.decode("latin-1")) for name, value in request["headers"]]
        headers = dict(pairs)
        if "origin" in headers and not self._cors.allows_at_mcp(headers["origin"]):
            raise _Refused(403, "forbidden_origin", "Add this origin to MCP_ALLOWED_ORIGINS.")
        if request.get("method") == "OPTIONS":
            return 204, None
        if "authorization" not in headers and wants_a_page(request["method"], headers):
            raise NotAuthorizedException(headers=dict(self._challenge(401, None, "").headers))
        session = await self._authenticate(headers.get("authorization", ""))
        if request.get("method") != "POST":
            raise _Refused(405, "method_not_allowed", "Use POST.", {"allow": "POST, OPTIONS"})
        self._count_call(session)
        body = await _read_body(receive, headers)

        from gateway.mcp.transport import exchange  # The SDK is a fifth of our start-up time.

        return await exchange(session, body, pairs, partial(self._admit, session))

    async def _authenticate(self, authorization: str) -> Session:
        services = self._services
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() != "bearer" or not token.strip():
            raise self._challenge(401, None, "Sign in to use this server.")
        if access := await services.access_tokens.authenticate(token.strip()):
            connection = access.connection
            is_vault = connection.target != AGENTMEMORY.id
            backend = services.vault_tools if is_vault else services.agentmemory
            if backend and (caller := await services.targets.caller(connection, access.scopes)):
                return Session(caller, backend, self._metrics)
        elif services.center and services.vault_tools:
            # It takes no key, so a lock shows as a tool's error and not as a reason to sign in.
            with suppress(Unauthenticated):
                principal = await services.center.bearers.authenticate(token.strip())
                return Session(Caller.of(principal), services.vault_tools, self._metrics)
        raise self._challenge(401, "invalid_token", "The token is invalid, expired or revoked.")

    def _count_call(self, session: Session) -> None:
        author = session.caller.author
        if wait := self._calls.hit(author.connection or author.grant or author.subject):
            description = f"Too many calls. Try again in {wait} seconds."
            raise _Refused(429, "rate_limited", description, {"retry-after": str(wait)})

    def _admit(self, session: Session, tools: Sequence[str | None]) -> None:
        for _ in tools[1:]:
            self._count_call(session)
        # The challenge repeats what is granted, since older clients do not merge scopes.
        held = wanted = session.caller.rights
        for tool in tools:
            needs = session.backend.needs(tool) if tool else None
            # No scope is allow_all, so a challenge for it would send the user round for ever.
            if needs and not (Right.ALLOW_ALL in needs and session.caller.author.connection):
                wanted |= needs
        if wanted != held:
            description = f"This call needs {(wanted & ~held).describe()} rights."
            raise self._challenge(403, "insufficient_scope", description, scopes_for(wanted))

    def _challenge(
        self, status: int, error: str | None, description: str, scopes: list[str] | None = None
    ) -> _Refused:
        """A refusal with WWW-Authenticate (RFC 6750 §3, RFC 9728 §5.1). No token, no error code."""
        issuer = self._services.issuer
        parameters = {
            **({"error": error} if error else {}),
            "resource_metadata": issuer.resource_metadata_url,
            "scope": " ".join(scopes or issuer.scopes),
        }
        challenge = "Bearer " + ", ".join(f'{name}="{value}"' for name, value in parameters.items())
        return _Refused(
            status, error or "unauthorized", description, {"www-authenticate": challenge}
        )


async def _read_body(receive: Receive, headers: Mapping[str, str]) -> bytes:
    body = bytearray()
    declared = int(headers.get("content-length", 0))
    while max(declared, len(body)) <= MAX_BODY_BYTES:
        event = await receive()
        if event["type"] != "http.request":
            raise _Refused(400, "invalid_request", "The body ended early.")
        body += event.get("body", b"")
        if not event.get("more_body") and len(body) <= MAX_BODY_BYTES:
            return bytes(body)
    raise _Refused(413, "too_large", "A request is at most 4 MiB.", {"connection": "close"})
