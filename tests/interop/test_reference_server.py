"""A file that the MCP reference memory server wrote, imported with the installed command."""

import json

from center.client import CenterClient
from center.transfer.operations import Export
from center.transfer.sources.detection import read_path
from tests.support.api import STATIC, serve_api
from tests.support.program import Program
from tests.support.site import HANDSHAKE

HELLO = {
    "protocolVersion": HANDSHAKE,
    "capabilities": {},
    "clientInfo": {"name": "test", "version": "1"},
}
ENTITIES = [
    {"name": "Zoë", "entityType": "person", "observations": ["Likes\u2028tea 🍵"]},
    {"name": "Zoë", "entityType": "author", "observations": ['Wrote "上海"']},
    {"name": "Acme", "entityType": "company", "observations": []},
]
RELATIONS = [{"from": "Zoë", "to": "Acme", "relationType": "works_at"}]
CALLS = {
    "create_entities": {"entities": ENTITIES},
    "create_relations": {"relations": RELATIONS},
    "add_observations": {"observations": [{"entityName": "Acme", "contents": ["Sells anvils"]}]},
}


async def ask(server, method, params):
    server.tell(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
    assert not json.loads(await server.line_starting("{"))["result"].get("isError")


async def test_its_graph_comes_in_whole(node, tmp_path):
    graph = tmp_path / "memory.jsonl"
    async with node("node_modules/.bin/mcp-server-memory", MEMORY_FILE_PATH=str(graph)) as server:
        await ask(server, "initialize", HELLO)
        for tool, arguments in CALLS.items():
            await ask(server, "tools/call", {"name": tool, "arguments": arguments})

    with serve_api(tmp_path / "center") as api:
        variables = {"MEMORIES_CENTER_URL": api.url, "MEMORIES_CENTER_TOKEN": STATIC}
        done = Program(tmp_path / "home").run("memories", "import", graph, **variables)
        assert done.returncode == 0, done.stderr
        with CenterClient(api.url, STATIC) as client:
            zoe, acme = client.run(Export()).records
    assert json.loads(done.stdout)["skipped"] == []
    assert zoe.body == '- Likes\u2028tea 🍵\n- Wrote "上海"\n- Zoë works_at Acme'
    assert (zoe.title, zoe.tags, zoe.links) == ("Zoë", ("person", "author"), (acme.id,))
    assert (acme.category, acme.body) == ("company", "- Sells anvils")

    written = read_path(graph).records
    graph.write_bytes(b"\xef\xbb\xbf" + graph.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert read_path(graph).records == written
