"""The AgentMemory backend, with its own HTTP client."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import aiohttp
import msgspec

from center.ports import Clock
from gateway.config.settings import Settings
from gateway.runtime.outbound import tls_context
from mcp_tools.agentmemory import AgentMemory


@asynccontextmanager
async def open_agentmemory(settings: Settings, clock: Clock) -> AsyncIterator[AgentMemory]:
    """No proxy sees the secret, no cookie is kept, and the backend sets the deadline."""
    # Shorter than Node's five seconds, so that a write is never sent on a closing connection.
    pool = aiohttp.TCPConnector(
        ssl=tls_context(settings.outbound_ca_file), limit=64, keepalive_timeout=3
    )
    async with aiohttp.ClientSession(
        connector=pool,
        trust_env=False,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(),
        auto_decompress=False,
        json_serialize_bytes=msgspec.json.encode,
    ) as http:
        url, secret = settings.agentmemory_url, settings.agentmemory_secret
        yield AgentMemory(http, url, secret, settings.allowed_tools, clock)
