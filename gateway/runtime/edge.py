"""What every request passes through: its id, true address, CORS headers, log line and metrics."""

import logging
import secrets
import time
from collections.abc import Collection, Sequence
from ipaddress import ip_address, ip_network
from typing import TYPE_CHECKING, Any, cast

from litestar.enums import ScopeType
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from gateway.runtime import logs
from gateway.runtime.cors import Cors

if TYPE_CHECKING:
    from gateway.monitoring.metrics import Metrics

logger = logging.getLogger(__name__)


def address_header(trusted: Collection[str]) -> str:
    """The one header in which the trusted proxies report a client's address."""
    return "x-real-ip" if "x-real-ip" in trusted else "x-forwarded-for"


def client_address(peer: str, forwarded: Sequence[str], trusted: Collection[str]) -> str:
    """Walk back through that header's addresses only while each hop is a trusted proxy."""
    networks = [ip_network(entry) for entry in trusted if "/" in entry]
    trusts_nearest = "1" in trusted or set(trusted) == {"x-real-ip"}
    address = None
    for hop, text in enumerate([peer, *reversed(forwarded)]):
        try:
            parsed = ip_address(text.strip())
        except ValueError:
            break
        address = getattr(parsed, "ipv4_mapped", None) or parsed
        if not ((hop == 0 and trusts_nearest) or any(address in net for net in networks)):
            break
    if address is None or address.version == 4:
        return str(address or peer)
    # One subscriber holds a whole /64.
    return str(ip_network((int(address), 64), strict=False))


async def _no_content(scope: Scope, receive: Receive, send: Send) -> None:
    await send({"type": "http.response.start", "status": 204, "headers": []})
    await send({"type": "http.response.body", "body": b"", "more_body": False})


class Edge:
    def __init__(self, app: ASGIApp, cors: Cors, metrics: "Metrics | None" = None) -> None:
        self._app = app
        self._cors = cors
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != ScopeType.HTTP:
            await self._app(scope, receive, send)
            return
        request = cast(dict[str, Any], scope)
        request_id, started, status = secrets.token_hex(8), time.perf_counter(), 0
        logs.request_id.set(request_id)
        cors = self._cors.headers(request["path"], request["method"], dict(request["headers"]))
        added = [(b"x-request-id", request_id.encode()), (b"x-content-type-options", b"nosniff")]

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), *added, *cors]
            await send(message)

        try:
            is_preflight = self._cors.is_v1_preflight(request["path"], request["method"])
            await (_no_content if is_preflight else self._app)(scope, receive, send_with_headers)
        finally:
            # The route and not the path, which is the caller's text and may hold a code.
            method, route = request["method"], request.get("path_template")
            seconds = time.perf_counter() - started
            if self._metrics:
                self._metrics.count_request(method, route, status, seconds)
            ms = round(seconds * 1000, 1)
            fields = {"method": method, "route": route, "status": status, "ms": ms}
            logger.info("request", extra={"fields": fields})
