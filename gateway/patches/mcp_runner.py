"""Routes and runs one MCP request with the parts beneath the SDK's HTTP transport.

gateway/mcp/transport.py says why that transport will not do. The SDK offers no other way to answer
a request without it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import anyio
from mcp.server import Server
from mcp.server.connection import Connection
from mcp.server.runner import ServerRunner, modern_error_data
from mcp.shared import inbound
from mcp.shared.exceptions import NoBackChannelError
from mcp.shared.transport_context import TransportContext
from mcp_types import HEADER_MISMATCH, ErrorData

State = TypeVar("State")
Envelope = inbound.InboundModernRoute
"""What a request says of its client in `_meta`, in the revisions that have no handshake."""

_HTTP = TransportContext(kind="streamable-http", can_send_request=False)


def check_headers(headers: Sequence[tuple[str, str]]) -> ErrorData | None:
    """The error, if a header that routes the request is repeated."""
    if repeated := inbound.find_duplicated_routing_header(headers):
        return ErrorData(code=HEADER_MISMATCH, message=f"{repeated} appears more than once")
    return None


def check_version(version: str) -> ErrorData | None:
    """The error, unless this is a revision with envelopes that the SDK speaks."""
    if refusal := inbound.unsupported_protocol_version_rejection(version):
        return ErrorData(code=refusal.code, message=refusal.message, data=refusal.data)
    return None


def read_envelope(request: Mapping[str, Any], headers: Mapping[str, str]) -> Envelope | ErrorData:
    verdict = inbound.classify_inbound_request(request, headers=headers)
    if isinstance(verdict, Envelope):
        return verdict
    return ErrorData(code=verdict.code, message=verdict.message, data=verdict.data)


def error_for(raised: Exception) -> ErrorData:
    """The JSON-RPC error that the SDK gives for what a handler raised."""
    return modern_error_data(raised)


async def run_request(
    server: Server[State],
    state: State,
    *,
    version: str,
    envelope: Envelope | None,
    request_id: str | int,
    method: str,
    params: Mapping[str, Any] | None,
) -> dict[str, Any]:
    """The request's JSON result. Handlers find `state` as their `lifespan_context`."""
    connection = Connection.from_envelope(
        version, envelope and envelope.client_info, envelope and envelope.client_capabilities
    )
    # No handler of ours puts anything on the connection's exit stack, so it needs no closing.
    runner = ServerRunner(server, connection, state)
    return await runner.on_request(_Exchange(request_id), method, params)


@dataclass
class _Exchange:
    """The SDK's DispatchContext for a request that can only be answered once."""

    request_id: str | int
    transport: TransportContext = _HTTP
    can_send_request: bool = False
    message_metadata: None = None
    cancel_requested: anyio.Event = field(default_factory=anyio.Event)

    async def send_raw_request(
        self, method: str, params: Mapping[str, Any] | None, opts: object = None
    ) -> dict[str, Any]:
        raise NoBackChannelError(method)

    async def notify(
        self, method: str, params: Mapping[str, Any] | None, opts: object = None
    ) -> None:
        """There is no stream to send it on."""

    async def progress(
        self, progress: float, total: float | None = None, message: str | None = None
    ) -> None:
        """There is no stream to send it on."""
