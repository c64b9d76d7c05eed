"""The backend, with the HTTP client that the gateway gives it, against upstreams on loopback."""

import gzip
import json

import pytest

from center.access.caller import Author, Caller
from center.access.rights import Right
from gateway.config.settings import Settings
from gateway.services import open_services
from mcp_tools import agentmemory
from mcp_tools.backend import ToolError
from tests.support.clock import MINUTE, Clock
from tests.support.upstream import Reply, Upstream, drips, hangs_up, says, stalls

SECRET = "the-upstream/secret-7f3a9c"
UNAVAILABLE = "memory backend unavailable"
OWNER = Caller(Author("owner:1"), "", Right.READ | Right.WRITE)
ALLOWED = "memory_recall,memory_save,memory_export"
FINE = {"content": [{"type": "text", "text": "fine"}]}

# The request arrived, and no usable answer says what became of it.
UNANSWERED = {
    "it stalls": stalls,
    "it drips": drips,
    "it hangs up": hangs_up,
    "it stops half way": Reply(b'{"content"', headers={"content-length": 100}),
    "it is oversized": says("x" * agentmemory.MAX_REPLY_BYTES),
    "it is compressed": Reply(
        gzip.compress(json.dumps(FINE).encode(), mtime=0), headers={"content-encoding": "gzip"}
    ),
    "it is not JSON": Reply(b"<html>"),
    "it is not UTF-8": Reply(b'{"content":[{"type":"text","text":"\xff"}]}'),
    "it is nested without end": Reply(b"[" * 100_000),
    "it has the wrong shape": Reply({"content": "fine"}),
    "it is not text": Reply({"content": [{"type": "image", "data": ""}]}),
}
REFUSED = {
    "it redirects": Reply(FINE, 307, {"location": "/elsewhere"}),
    "it refuses the secret": Reply({"error": SECRET}, 401),
    "it fails": Reply({"error": SECRET}, 500),
    "its 400 gives no error": Reply({"message": SECRET}, 400),
}


@pytest.fixture
def upstream():
    with Upstream().running() as server:
        server.reply = Reply(FINE)
        yield server


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def allowed():
    return ALLOWED


@pytest.fixture
async def backend(upstream, tmp_path, clock, allowed):
    variables = {
        "PUBLIC_URL": "https://memories.example.com",
        "AUTH_SECRET": "s" * 32,
        "DATABASE_PATH": str(tmp_path / "oauth.sqlite"),
        "AGENTMEMORY_URL": upstream.url,
        "AGENTMEMORY_SECRET": SECRET,
        "ALLOWED_TOOLS": allowed,
    }
    async with open_services(Settings.load(variables), clock=clock) as services:
        yield services.agentmemory


async def failure(backend, tool, **arguments):
    with pytest.raises(ToolError) as raised:
        await backend.call(OWNER, tool, arguments)
    return str(raised.value)


def listing(*names, description=""):
    schema = {"type": "object"}
    tools = [{"name": name, "description": description, "inputSchema": schema} for name in names]
    return Reply({"tools": tools})


@pytest.mark.parametrize("because", UNANSWERED | REFUSED)
async def test_a_call_fails_closed_and_is_never_retried(backend, upstream, monkeypatch, because):
    upstream.reply = (UNANSWERED | REFUSED)[because]
    if upstream.reply in (stalls, drips):
        monkeypatch.setattr(agentmemory, "TIMEOUT", 0.5)

    assert await failure(backend, "memory_recall", query="heron") == UNAVAILABLE
    write = await failure(backend, "memory_save", content="heron")

    assert write.startswith(UNAVAILABLE) and SECRET not in write
    if because in UNANSWERED:
        assert "outcome of this write is unknown" in write
    assert [each.body["name"] for each in upstream.requests] == ["memory_recall", "memory_save"]


async def test_a_write_that_never_left_has_no_unknown_outcome(backend, upstream):
    upstream.stop()
    assert await failure(backend, "memory_save", content="heron") == UNAVAILABLE


async def test_what_goes_up_is_json_in_utf_8(backend, upstream):
    await backend.call(OWNER, "memory_save", {"content": "鷺" * 1000, "weight": float("inf")})
    [sent] = upstream.requests
    assert sent.body["arguments"] == {"content": "鷺" * 1000, "weight": None}
    assert sent.headers["content-type"] == "application/json"
    assert int(sent.headers["content-length"]) < 3100


async def test_a_400_passes_its_error_on(backend, upstream):
    upstream.reply = Reply({"error": "query is required"}, 400)
    assert await failure(backend, "memory_recall") == "query is required"


async def test_neither_the_url_nor_the_secret_comes_down_even_if_echoed(backend, upstream):
    address = upstream.url.removeprefix("http://")
    plain = f"see {upstream.url}/x, {address} and {SECRET}"
    echo = plain + json.dumps(plain).replace("/", r"\/")

    upstream.reply = says(echo)
    result = await backend.call(OWNER, "memory_recall", {"query": "heron"})
    upstream.reply = Reply({"error": echo}, 400)
    refusal = await failure(backend, "memory_recall")
    upstream.reply = listing("memory_recall", description=echo)
    [tool] = await backend.describe()

    for text in (result.content[0].text, refusal, tool.description):
        assert text.startswith("see [redacted]")
        assert address not in text and "7f3a9c" not in text


async def test_arrays_go_up_joined_with_commas(backend, upstream):
    arguments = {"content": "heron", "concepts": ["bird", "river"], "files": ["a.py", "b.py"]}
    await backend.call(OWNER, "memory_save", arguments)
    [request] = upstream.requests
    assert (request.method, request.path) == ("POST", "/agentmemory/mcp/call")
    assert request.body == {
        "name": "memory_save",
        "arguments": {"content": "heron", "concepts": "bird,river", "files": "a.py,b.py"},
    }


async def test_only_our_bearer_goes_up_and_no_cookie_is_kept(backend, upstream):
    upstream.reply = Reply(FINE, headers={"set-cookie": "session=1"})
    for _ in range(2):
        await backend.call(OWNER, "memory_recall", {"query": "heron"})
    assert upstream.requests[1].headers["authorization"] == f"Bearer {SECRET}"
    assert "cookie" not in upstream.requests[1].headers


@pytest.mark.parametrize("limit", [0, -1, 1.5, True, "ten"])
async def test_a_limit_that_upstream_cannot_take_is_refused_here(backend, upstream, limit):
    assert "`limit`" in await failure(backend, "memory_recall", query="heron", limit=limit)
    assert upstream.requests == []


async def test_only_allowlisted_tools_are_listed_and_an_unknown_effect_needs_all(backend, upstream):
    upstream.reply = listing("memory_recall", "memory_save", "memory_export", "memory_timeline")
    assert {tool.name: tool.needs for tool in await backend.describe()} == {
        "memory_recall": Right.READ,
        "memory_save": Right.WRITE,
        "memory_export": Right.READ | Right.WRITE | Right.DELETE,
    }
    assert backend.needs("memory_timeline") is None


READERS = """
    commit_lookup commits facet_query file_history frontier graph_query insight_list lesson_recall
    next patterns profile recall relations sessions slot_get slot_list smart_search team_feed
    timeline verify vision_search
"""
NEEDS = {
    **{f"memory_{name}": Right.READ for name in READERS.split()},
    **{f"memory_{name}": Right.WRITE for name in ("lesson_save", "save")},
}


@pytest.mark.parametrize("allowed", [",".join(NEEDS)], ids=["every known tool"])
async def test_a_known_tool_needs_only_the_right_that_its_name_gives(backend):
    assert {name: backend.needs(name) for name in NEEDS} == NEEDS


async def test_the_list_is_cached_briefly_and_a_stale_one_is_never_served(backend, upstream, clock):
    upstream.reply = listing("memory_recall")
    first = await backend.describe()
    upstream.reply = Reply(status=503)
    assert await backend.describe() == first
    clock.advance(MINUTE)
    with pytest.raises(ToolError, match=UNAVAILABLE):
        await backend.describe()


async def test_no_output_schema_is_promised_since_only_text_is_passed_on(backend, upstream):
    schemas = {"inputSchema": {"type": "object"}, "outputSchema": {"type": "object"}}
    upstream.routes["/agentmemory/mcp/tools"] = Reply(
        {"tools": [{"name": "memory_save"} | schemas]}
    )
    assert [tool.output_schema for tool in await backend.describe()] == [None]
    assert (await backend.call(OWNER, "memory_save", {})).structured_content is None
