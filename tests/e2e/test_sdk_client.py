from uuid import uuid4

import httpx2
import pytest

from tests.support.sdk import HANDSHAKE, MODERN, REDIRECT_URI, Assistant, call, recall
from tests.support.upstream import Reply


def publish_document(site):
    path = f"/{uuid4().hex}.json"
    site.routes[path] = Reply(
        {
            "client_id": site.url + path,
            "client_name": "Published assistant",
            "redirect_uris": [REDIRECT_URI.format(issuer_hash="cimd")],
            "token_endpoint_auth_method": "none",
        }
    )
    return site.url + path


@pytest.mark.parametrize("era", [HANDSHAKE, MODERN])
@pytest.mark.parametrize("registration", ["dynamic", "metadata_document"])
async def test_the_url_is_enough_to_sign_in_save_recall_and_refresh(
    server, client_site, era, registration
):
    document_url = publish_document(client_site) if registration == "metadata_document" else None
    assistant = Assistant(server, document_url=document_url)
    word = uuid4().hex
    async with assistant.session(era) as client:
        assert client.protocol_version == era
        assert "memory_recall" in client.instructions
        tools = {tool.name for tool in (await client.list_tools()).tools}
        assert tools >= {"memory_save", "memory_recall", "memory_smart_search"}

        saved = await call(client, "memory_save", content=f"The boat is called {word}.")
        memory_id = saved.structured_content["memory"]["id"]
        [found] = await recall(client, word)
        assert (found["id"], found["content"]) == (memory_id, f"The boat is called {word}.")

        first, second = await assistant.auth.refresh(), await assistant.auth.refresh()
        assert first.refresh_token != second.refresh_token
        assert first.access_token != second.access_token
        searched = await call(client, "memory_smart_search", query=word)
        assert [hit["id"] for hit in searched.structured_content["results"]] == [memory_id]

    assert second.client.kind == registration
    assert len(assistant.callbacks) == 1


async def test_what_one_assistant_saves_another_recalls(server):
    word = uuid4().hex
    async with Assistant(server, name="Writer").session(HANDSHAKE) as writer:
        await call(writer, "memory_save", content=f"The cat answers to {word}.")
    async with Assistant(server, name="Reader", scopes=["memory:read"]).session() as reader:
        tools = {tool.name for tool in (await reader.list_tools()).tools}
        [found] = await recall(reader, word)
    assert "memory_save" not in tools
    assert found["saved_by"] == "Writer"


def test_the_server_is_healthy_for_any_host_and_ready(server):
    health = httpx2.get(f"{server.url}/healthz", headers={"host": "probe"}, trust_env=False)
    assert health.content == b'{"ok":true}'
    assert httpx2.get(f"{server.url}/readyz", trust_env=False).status_code == 200
