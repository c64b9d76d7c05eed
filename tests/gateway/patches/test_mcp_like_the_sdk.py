"""Our transport answers as the SDK's own does, around the same handlers and the same session."""

from contextlib import asynccontextmanager
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import pytest
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from gateway.mcp import server
from gateway.mcp.session import Session
from tests.support.site import HANDSHAKE, MODERN

GET = {"name": "memory_get", "arguments": {"id": "THE ID"}}
REQUESTS = {
    "a result": ("tools/call", GET),
    "a tool's error": ("tools/call", GET | {"arguments": {"id": "missing"}}),
    "no arguments": ("tools/call", {"name": "memory_get"}),
    "null arguments": ("tools/call", GET | {"arguments": None}),
    "misshapen arguments": ("tools/call", GET | {"arguments": [1]}),
    "an unknown member": ("tools/call", GET | {"later": 1}),
    "a misshapen state": ("tools/call", GET | {"requestState": 5}),
    "a misshapen task": ("tools/call", GET | {"task": 5}),
    "an unknown tool": ("tools/call", GET | {"name": "nothing"}),
    "a progress token": ("tools/call", GET | {"_meta": {"progressToken": 7}}),
    "a misshapen progress token": ("tools/call", GET | {"_meta": {"progressToken": {}}}),
    "the tools": ("tools/list", {}),
    "a cursor": ("tools/list", {"cursor": "1"}),
    "a ping": ("ping", {}),
    "discovery": ("server/discover", {}),
    "an unknown method": ("memories/unknown", {}),
}


@pytest.fixture(scope="module")
async def both(module_site):
    """The same assistant at each, and the id of a memory."""
    services, ours = module_site.services, await module_site.connect()
    access = await services.access_tokens.authenticate(ours.access_token)
    caller = await services.targets.caller(access.connection, access.scopes)

    @asynccontextmanager
    async def lifespan(_):
        yield Session(caller, services.vault_tools)

    sdk = server.sdk_server.__wrapped__()
    sdk.lifespan = lifespan
    manager = StreamableHTTPSessionManager(sdk, json_response=True, stateless=True)
    http = httpx2.AsyncClient(
        transport=httpx2.ASGITransport(manager.handle_request),
        base_url="http://127.0.0.1",
        headers={"accept": "application/json, text/event-stream"},
    )
    saved = await ours.call("memory_save", content="Tea in Zürich, 上海 and \U0001f375.")
    async with manager.run():
        yield ours, replace(ours, site=SimpleNamespace(http=http)), saved["memory"]["id"]


@pytest.mark.parametrize("version", ["2025-03-26", "2025-06-18", HANDSHAKE, MODERN])
@pytest.mark.parametrize(("method", "params"), REQUESTS.values(), ids=REQUESTS)
async def test_the_replies_are_the_same(both, method, params, version):
    *clients, memory = both
    if params.get("arguments") == GET["arguments"]:
        params = params | {"arguments": {"id": memory}}
    if version == MODERN and "_meta" in params:
        envelope = {"protocolVersion": version, "clientCapabilities": {}}
        envelope = {f"io.modelcontextprotocol/{name}": value for name, value in envelope.items()}
        params = params | {"_meta": params["_meta"] | envelope}
    ours, theirs = [await client.rpc(method, params, version=version) for client in clients]
    assert ours.json() == theirs.json()
    assert ours.status_code == theirs.status_code
