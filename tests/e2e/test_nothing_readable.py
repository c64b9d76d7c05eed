import json
from urllib.parse import parse_qs, urlsplit

import pytest
from dotenv import dotenv_values

from tests.support.sdk import Assistant, call, recall

pytestmark = pytest.mark.slow

MEMORY = {
    "content": "zanzibarquokka",
    "title": "marmaladeobelisk",
    "concepts": "tundraharpsichord",
    "files": "fjordpaprika",
    "project": "nebulawalrus",
}


async def test_no_text_token_or_password_is_in_the_data_folder_or_the_logs(program):
    with program.quickstart() as server:
        assistant = Assistant(server)
        async with assistant.session() as client:
            await call(client, "memory_save", **MEMORY)
            assert await recall(client, "zanzibarquokka unsavedquery")
            assert (await client.call_tool("memory_save", {"content": ["refusedtext"]})).is_error
        tokens = [await assistant.auth.refresh() for _ in range(2)]
        while_serving = program.stored_bytes()
        assert server.stop() == 0

    env_file = program.data / ".env"
    settings = dotenv_values(env_file)
    keys = [settings["AUTH_SECRET"], settings["MEMORIES_CENTER_VAULT_PASSWORD"]]
    private = [
        *MEMORY.values(),
        "unsavedquery",
        "refusedtext",
        "PRIVATE KEY",
        server.password,
        *assistant.cookies,
        *parse_qs(urlsplit(assistant.callbacks[0]).query)["code"],
        *(token for pair in tokens for token in (pair.access_token, pair.refresh_token)),
    ]
    places = [*while_serving.items(), *program.stored_bytes().items(), ("log", server.log.encode())]
    leaks = [
        (place, text)
        for place, content in places
        for text in (private if place == env_file else private + keys)
        if text.encode() in content
    ]
    assert leaks == []
    assert {"oauth.sqlite", "memories.db"} <= {path.name for path in while_serving}
    assert any("request_id" in entry for entry in map(json.loads, server.log.splitlines()))
    assert [path for path in program.data.rglob("*") if path.stat().st_mode & 0o077] == []
