"""The SDK's client, through the gateway, to AgentMemory: the real one, and broken ones."""

import os
import signal
import subprocess

import httpx2
import pytest

from tests.support import needs
from tests.support.program import free_port, wait_until
from tests.support.sdk import HANDSHAKE, MODERN, Assistant, call, recall, text_of
from tests.support.upstream import Reply, Upstream, hangs_up, says

pytestmark = pytest.mark.slow

SECRET = "the-upstream-secret-7f3a9c"


def is_live(url):
    try:
        return httpx2.get(f"{url}/agentmemory/livez", trust_env=False).is_success
    except httpx2.TransportError:
        return False


@pytest.fixture
def agentmemory(tmp_path):
    needs.node()
    start = needs.data("../tools/agentmemory/start")
    port, log = free_port(), tmp_path / "agentmemory.log"
    url = f"http://127.0.0.1:{port}"
    with log.open("w") as output:
        process = subprocess.Popen(
            ["bash", start, str(port), SECRET], stdout=output, stderr=output, start_new_session=True
        )
    try:
        wait_until(lambda: is_live(url), process, log.read_text)
        yield url
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


async def test_the_client_saves_to_and_recalls_from_the_real_handlers(program, agentmemory):
    program.seed()
    backend = {"AGENTMEMORY_URL": agentmemory, "AGENTMEMORY_SECRET": SECRET}
    with program.serve(**program.settings(vault=False), **backend) as server:
        assistant = Assistant(server)
        async with assistant.session(HANDSHAKE) as client:
            tools = {tool.name for tool in (await client.list_tools()).tools}
            await call(client, "memory_save", content="Ines keeps bees.", concepts=["hive", "wax"])
        async with assistant.session(MODERN) as client:
            recalled = text_of(await call(client, "memory_recall", query="bees"))
            searched = text_of(await call(client, "memory_smart_search", query="bees"))
            refused = await client.call_tool("memory_recall", {})

    assert tools == {"memory_save", "memory_recall", "memory_smart_search"}
    assert "Ines keeps bees." in recalled and '"wax"' in recalled
    assert "Ines keeps bees." in searched
    assert refused.is_error and "query" in text_of(refused)
    assert not any(b"keeps bees" in content for content in program.stored_bytes().values())


async def test_a_broken_upstream_is_a_safe_error_and_nothing_falls_back_to_the_vault(program):
    program.seed()
    with Upstream().running() as upstream:
        private = f"{upstream.url} {SECRET}"
        faults = [
            Reply({"error": private}, 500),
            Reply(status=307, headers={"location": f"{upstream.url}/elsewhere"}),
            says("x" * 3 * 2**20),
            Reply(f"<html>{private}".encode()),
            hangs_up,
        ]
        backend = {"AGENTMEMORY_URL": upstream.url, "AGENTMEMORY_SECRET": SECRET}
        upstream.routes["/agentmemory/mcp/tools"] = Reply({"tools": []})
        with program.serve(**program.settings(), **backend) as server:
            assistant, results = Assistant(server), []
            async with assistant.session() as client:
                before = program.stored_bytes()
                for upstream.reply in faults:
                    results.append(await client.call_tool("memory_save", {"content": "heron"}))
                upstream.stop()
                results.append(await client.call_tool("memory_save", {"content": "heron"}))
                after = program.stored_bytes()
            async with Assistant(server, target="default").session() as client:
                assert await recall(client, "heron") == []
            async with httpx2.AsyncClient(trust_env=False) as http:
                readiness = await http.get(f"{server.url}/readyz")

    for result in results:
        assert result.is_error and text_of(result).startswith("memory backend unavailable")
    assert readiness.status_code == 503
    said = "".join(result.model_dump_json() for result in results) + readiness.text + server.log
    assert SECRET not in said and upstream.url.removeprefix("http://") not in said
    store = [path for path in after if path.name in ("memories.db", "memories.db-wal")]
    assert store and all(before[path] == after[path] for path in store)

    calls = [request for request in upstream.requests if request.method == "POST"]
    assert [request.path for request in calls] == ["/agentmemory/mcp/call"] * len(faults)
    for request in upstream.requests:
        assert request.headers.get_all("authorization") == [f"Bearer {SECRET}"]
        assert not [name for name in request.headers if name.lower().startswith(("mcp", "cookie"))]
