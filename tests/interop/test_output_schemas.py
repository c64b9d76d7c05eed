"""Every tool's real replies, through the official clients: each refuses one that is off schema."""

import json
from contextlib import asynccontextmanager
from unittest.mock import patch

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from gateway.runtime.outbound import GuardedClient
from mcp_tools.vault.backend import CATALOGUE
from tests.support.api import ACCESS, ADMIN, bearer
from tests.support.samples import SAMPLES, TOOL_SAMPLES, filled
from tests.support.served_site import serve_site

pytestmark = pytest.mark.slow

EVERY_SAMPLE = {f"vault_{op}": row for op, row in SAMPLES.items()} | TOOL_SAMPLES


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    variables = ACCESS | {"ALLOWED_TOOLS": ",".join(CATALOGUE), "MCP_RATE_LIMIT": "0"}
    with (
        patch.object(GuardedClient, "post", return_value=204),
        serve_site(tmp_path_factory.mktemp("site"), **variables) as served,
    ):
        yield served.url


@asynccontextmanager
async def python_client(url, token, mode):
    async with (
        httpx2.AsyncClient(headers=bearer(token), trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):

        async def send(name, arguments):
            return (await client.call_tool(name, arguments)).model_dump(by_alias=True)

        yield [tool.name for tool in (await client.list_tools()).tools if tool.output_schema], send


@asynccontextmanager
async def typescript_client(url, token, mode, sdk, node):
    async with node("typescript-calls.js", sdk, url, mode, TOKEN=token) as script:

        async def send(name, arguments):
            script.tell(json.dumps({"name": name, "arguments": arguments}))
            return json.loads(await script.line_starting('{"result"'))["result"]

        yield json.loads(await script.line_starting('{"declared"'))["declared"], send


@pytest.fixture(params=["python auto", "1 legacy", "2 auto"])
def connect(request, url, node):
    """As a new member, with a vault of its own."""
    sdk, mode = request.param.split()

    @asynccontextmanager
    async def connect(scope):
        name = f"{sdk}-{scope}"
        member = {"id": name, "scope": scope, "vault": name}
        async with httpx2.AsyncClient(headers=bearer(ADMIN), trust_env=False) as http:
            token = (await http.post(f"{url}/v1/members", json=member)).json()["token"]
        reach = (f"{url}/mcp", token, mode)
        opened = python_client(*reach) if sdk == "python" else typescript_client(*reach, sdk, node)
        async with opened as (declared, send):

            async def call(tool, /, **arguments):
                result = await send(tool, arguments)
                assert not result["isError"], (tool, result)
                return result["structuredContent"]

            yield name, declared, call, send

    return connect


async def test_every_tools_replies_match_its_schema(connect):
    async with connect("allow_all") as (name, declared, call, send):
        assert set(declared) == set(CATALOGUE) == set(EVERY_SAMPLE)

        async def make(op, fields):
            return fields | await call(f"vault_{op}", **fields)

        # The readers go last, when there is something of every kind to list.
        for tool in sorted(EVERY_SAMPLE, key=lambda tool: EVERY_SAMPLE[tool][0] in ("r", "rs")):
            if tool not in ("vault_undo", "vault_redo"):
                await call(tool, **await filled(EVERY_SAMPLE[tool][1], make))
        await unusual_replies(call)
        await call("vault_redo", undo=(await call("vault_undo", subject=name, since=0))["undo"])
        assert (await send("memory_get", {"id": "missing"}))["isError"]

    async with connect("write") as (_, _, call, _):
        assert (await call("memory_save", content="Tea."))["memory"].keys() == {"id", "revision"}


async def unusual_replies(call):
    fact = "The lighthouse key is under the mat."
    short = (await call("memory_save", content=fact, pinned=True))["memory"]["id"]
    assert (await call("memory_save", content=fact, pinned=True))["duplicate"]
    assert (await call("memory_save", content=f"{fact} Still.", type="preference"))["similar"]
    long = (await call("memory_save", content="lighthouse " * 9000))["memory"]["id"]

    assert (await call("memory_recall", query="lighthouse"))["truncated"]
    assert (await call("memory_recall", query="lighthouse", format="narrative"))["text"]
    assert (await call("memory_smart_search", query="lighthouse"))["results"][0]["snippet"]
    assert (await call("memory_smart_search", expandIds=["gone"]))["missing"]
    assert (await call("memory_context"))["pinned"]
    assert (await call("memory_get", id=long))["next_offset"]
    assert (await call("fetch", id=long))["metadata"]["next_offset"]
    assert (await call("memory_list", token_budget=1))["next"]
    assert (await call("vault_read", asset=long))["notice"]
    assert (await call("vault_list", limit=100))["truncated"]

    await call("memory_forget", id=short)
    assert (await call("memory_history", id=short))["revisions"][0]["forgotten"]
    assert (await call("memory_list", forgotten=True))["memories"]
