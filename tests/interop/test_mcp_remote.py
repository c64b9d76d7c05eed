"""mcp-remote, the bridge through which stdio-only clients reach a remote server."""

import json

import pytest

from tests.support.program import free_port
from tests.support.site import HANDSHAKE

pytestmark = pytest.mark.slow

HELLO = {
    "protocolVersion": HANDSHAKE,
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}


async def ask(bridge, method, params):
    bridge.tell(json.dumps({"jsonrpc": "2.0", "id": method, "method": method, "params": params}))
    while True:
        line = await bridge.line_starting("{")
        if '"jsonrpc"' in line:  # Its log has braces too.
            return json.loads(line)["result"]


async def call(bridge, tool, **arguments):
    await ask(bridge, "initialize", HELLO)
    bridge.tell(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}))
    assert tool in [listed["name"] for listed in (await ask(bridge, "tools/list", {}))["tools"]]
    result = await ask(bridge, "tools/call", {"name": tool, "arguments": arguments})
    return result["structuredContent"]


async def test_it_signs_in_once_and_stays_connected_across_a_restart(remote, node):
    url = remote.server.url
    command = ["node_modules/.bin/mcp-remote", f"{url}/mcp", free_port(), "--host", "127.0.0.1"]
    async with node(*command, BROWSER="true") as bridge:
        callback = await remote.consent(await bridge.line_starting(f"{url}/authorize"))
        await remote.http.get(callback)
        saved = await call(bridge, "memory_save", content="The lighthouse key is under the mat.")

    async with node(*command, BROWSER="true") as bridge:
        found = await call(bridge, "memory_recall", query="lighthouse")
    assert [result["id"] for result in found["results"]] == [saved["memory"]["id"]]
