"""Input that once made the server fail, stall or swell."""

import json
import logging

import httpx2
import pytest

from tests.support.site import ORIGIN, refusal
from tests.support.visitors import member_of, owner_of


@pytest.fixture(scope="module")
async def assistant(module_site):
    return await module_site.connect()


async def test_json_of_countless_parts_is_refused_at_mcp_before_it_is_decoded(assistant):
    refused = await assistant.attempt("memory_save", content="tea", concepts=[[]] * 150_000)
    assert refused.status_code == 400 and "200,000 parts" in refused.text


async def test_marks_inside_a_text_are_not_parts(assistant):
    assert (await assistant.call("memory_save", content='[{",\\' * 60_000))["success"]


async def test_a_list_given_as_text_is_refused_before_it_is_split(assistant):
    refused = await assistant.attempt("memory_save", content="tea", concepts="a," * 200_001)
    assert "200,000 items" in refused.text


@pytest.mark.parametrize("path", ["/v1/rpc", "/v1/memories"])
async def test_json_of_countless_parts_is_refused_at_v1_before_it_is_decoded(shared_site, path):
    headers = {"authorization": f"Bearer {(await member_of(shared_site, 'work', 'all')).token}"}
    body = json.dumps({"op": "import", "records": [{"key": "a"}] * 300_000})
    refused = await shared_site.http.post(path, headers=headers, content=body)
    assert refusal(refused) == (413, "too_large") and "parts" in refused.text


async def test_a_large_url_encoded_form_is_refused_before_it_is_parsed(shared_site):
    refused = await (await owner_of(shared_site)).post("/app/new", body="é" * 200_000)
    assert refused.status_code == 413 and "URL-encoded" in refused.text


@pytest.mark.parametrize("path", ["/token", "/v1/rpc"])
async def test_a_client_that_hangs_up_is_no_fault_of_the_server(shared_site, caplog, path):
    async def hanging_up(scope, receive, send):
        async def disconnect():
            return {"type": "http.disconnect"}

        await shared_site.app(scope, disconnect, send)

    headers = {"authorization": f"Bearer {(await member_of(shared_site, 'work', 'all')).token}"}
    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(hanging_up)) as http:
        reply = await http.post(ORIGIN + path, headers=headers)
    assert reply.status_code == 400
    assert not [each for each in caplog.records if each.levelno >= logging.ERROR]
