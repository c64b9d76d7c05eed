"""Builds the AgentMemory backend and the pool of connections that it sends through."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

import httpx

from center.ports import Clock
from gateway.config.settings import Settings
from gateway.runtime.outbound import tls_context
from mcp_tools.agentmemory import AgentMemory

_MAX_CONNECTIONS = 64
# Shorter than Node's five seconds, so that a write is never sent on a closing connection.
_KEEPALIVE_SECONDS = 3


@asynccontextmanager
async def open_agentmemory(settings: Settings, clock: Clock) -> AsyncIterator[AgentMemory]:
    """Open the backend. It uses no proxy, keeps no cookie and sets its own deadline."""
    async with _TransportPool(tls_context(settings.outbound_ca_file), _MAX_CONNECTIONS) as http:
        url, secret = settings.agentmemory_url, settings.agentmemory_secret
        yield AgentMemory(http, url, secret, settings.allowed_tools, clock)


class _TransportPool(httpx.AsyncBaseTransport):
    """Lends each request a transport of its own, until its response is closed.

    One shared transport scans all its connections for every request, which is slow under load.
    """

    def __init__(self, tls: ssl.SSLContext, size: int) -> None:
        limits = httpx.Limits(keepalive_expiry=_KEEPALIVE_SECONDS)
        self._all = [httpx.AsyncHTTPTransport(verify=tls, limits=limits) for _ in range(size)]
        # The one used last is the likeliest to be still connected.
        self._idle: asyncio.LifoQueue[httpx.AsyncHTTPTransport] = asyncio.LifoQueue()
        for transport in self._all:
            self._idle.put_nowait(transport)

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        transport = await self._idle.get()
        give_back = partial(self._idle.put_nowait, transport)
        try:
            response = await transport.handle_async_request(request)
        except BaseException:
            give_back()
            raise
        assert isinstance(response.stream, httpx.AsyncByteStream)  # noqa: S101
        response.stream = _NotifyingStream(response.stream, give_back)
        return response

    async def aclose(self) -> None:
        for transport in self._all:
            await transport.aclose()


class _NotifyingStream(httpx.AsyncByteStream):
    """A response body that calls `on_close` when it is closed."""

    def __init__(self, stream: httpx.AsyncByteStream, on_close: Callable[[], None]) -> None:
        self._stream, self._on_close = stream, on_close

    def __aiter__(self) -> AsyncIterator[bytes]:
        return aiter(self._stream)

    async def aclose(self) -> None:
        try:
            await self._stream.aclose()
        finally:
            self._on_close()
