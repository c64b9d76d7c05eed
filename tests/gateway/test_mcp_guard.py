import re

import pytest

from tests.support.clock import MINUTE
from tests.support.site import DELETE, ORIGIN, READ, WRITE, refusal

METADATA = f'resource_metadata="{ORIGIN}/.well-known/oauth-protected-resource/mcp"'
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
SAVE = PING | {
    "method": "tools/call",
    "params": {"name": "memory_save", "arguments": {"content": "zebra"}},
}
MIB = 1024 * 1024


class Upload:
    """A body of megabytes of spaces that counts how many were read."""

    def __init__(self, megabytes):
        self.megabytes, self.sent = megabytes, 0

    async def __aiter__(self):
        while self.sent < self.megabytes:
            self.sent += 1
            yield b" " * MIB


@pytest.fixture(scope="module")
async def assistant(module_site):
    return await module_site.connect()


@pytest.mark.parametrize("path", ["/mcp", "/mcp/"])
@pytest.mark.parametrize("method", ["GET", "HEAD", "POST", "PUT", "DELETE"])
async def test_without_a_token_every_method_is_challenged_before_its_body(
    module_site, method, path
):
    body = Upload(1)
    response = await module_site.http.request(method, path, content=body)
    assert (response.status_code, body.sent) == (401, 0)
    assert (
        response.headers["www-authenticate"]
        == f'Bearer {METADATA}, scope="{READ} {WRITE} {DELETE}"'
    )


async def test_a_bad_token_is_named_in_the_challenge(assistant):
    response = await assistant.post({"authorization": b"Bearer \xff"}, json=PING)
    assert response.status_code == 401
    assert response.headers["www-authenticate"].startswith(
        f'Bearer error="invalid_token", {METADATA}'
    )


async def test_a_token_counts_only_as_a_bearer_header_in_any_case(assistant):
    token, site = assistant.access_token, assistant.site
    assert (
        await site.http.post("/mcp/", json=PING, headers={"authorization": f"bEARER {token}"})
    ).is_success
    assert (await assistant.post({"authorization": f"Basic {token}"}, json=PING)).status_code == 401
    assert (await site.http.post(f"/mcp?access_token={token}", json=PING)).status_code == 401
    assert (await site.browser.http.post("/mcp", json=PING)).status_code == 401


@pytest.mark.parametrize("method", ["GET", "DELETE"])
async def test_there_is_no_stream_and_no_session_to_end(assistant, method):
    headers = {"authorization": f"Bearer {assistant.access_token}"}
    response = await assistant.site.http.request(method, "/mcp", headers=headers)
    assert (response.status_code, response.headers["allow"]) == (405, "POST, OPTIONS")


async def test_a_body_is_capped_at_four_mebibytes(assistant):
    ping = b'{"jsonrpc":"2.0","id":1,"method":"ping"}'
    assert (await assistant.post(content=ping.ljust(4 * MIB))).status_code == 200
    assert (await assistant.post(content=ping.ljust(4 * MIB + 1))).status_code == 413
    declared, streamed = Upload(8), Upload(8)
    assert (
        await assistant.post({"content-length": str(8 * MIB)}, content=declared)
    ).status_code == 413
    assert (await assistant.post(content=streamed)).status_code == 413
    assert (declared.sent, streamed.sent) == (0, 5)


async def test_a_read_only_token_cannot_save_alone_or_in_a_batch(module_site):
    reader = await module_site.connect([READ])
    for response in (
        await reader.attempt("memory_save", content="zebra"),
        await reader.post(json=[PING, SAVE]),
    ):
        assert refusal(response) == (403, "insufficient_scope")
        assert response.headers["www-authenticate"] == (
            f'Bearer error="insufficient_scope", {METADATA}, scope="{READ} {WRITE}"'
        )
    assert (await reader.call("memory_recall", query="zebra"))["results"] == []


@pytest.mark.parametrize(
    ("scope", "usable", "other"),
    [(READ, "memory_recall", "memory_save"), (WRITE, "memory_save", "memory_recall")],
)
async def test_tools_and_instructions_fit_the_scopes(module_site, scope, usable, other):
    assistant = await module_site.connect([scope])
    instructions = (await assistant.rpc("server/discover")).json()["result"]["instructions"]
    for shown in (await assistant.tools(), instructions):
        assert usable in shown
        assert other not in shown
    assert (await assistant.attempt(other)).status_code == 403


async def test_a_tool_outside_the_allowlist_is_unknown(make_site):
    assistant = await (await make_site(ALLOWED_TOOLS="memory_recall")).connect()
    assert list(await assistant.tools()) == ["memory_recall"]
    for tool in ("memory_save", "MEMORY_RECALL", "no_such_tool"):
        error = (await assistant.attempt(tool, content="zebra")).json()["error"]
        assert error == {"code": -32602, "message": f"Unknown tool: {tool}"}
    assert (await assistant.call("memory_recall", query="zebra"))["results"] == []


async def test_every_tool_is_described_as_the_strictest_client_needs(assistant):
    tools = await assistant.tools()
    assert {"memory_save", "memory_recall", "memory_smart_search"} <= set(tools)
    for name, tool in tools.items():
        (scheme,), schema = tool["securitySchemes"], tool["inputSchema"]
        assert re.fullmatch(r"[a-z0-9_]{1,64}", name)
        assert tool["description"]
        assert tool["_meta"]["securitySchemes"] == [scheme]
        assert tool["annotations"]["readOnlyHint"] == (scheme["scopes"] == [READ])
        assert {"destructiveHint", "openWorldHint"} <= set(tool["annotations"])
        assert schema["type"] == "object"
        assert not re.search(r"'(\$ref|\$schema|oneOf|anyOf|allOf|if)'", str(schema))
        for field in schema["properties"].values():
            assert isinstance(field["type"], str)
            assert field["type"] != "array" or "items" in field


async def test_calls_are_limited_per_connection_and_a_batch_counts_each(make_site):
    site = await make_site(MCP_RATE_LIMIT="3")
    busy, quiet = await site.connect(), await site.connect()
    assert (await busy.post(json=[PING] * 3)).status_code == 200
    await busy.refresh()
    limited = await busy.post(json=PING)
    assert (limited.status_code, limited.headers["retry-after"]) == (429, "60")
    assert await quiet.has_access()
    site.clock.advance(MINUTE)
    assert await busy.has_access()
