import base64

import pytest

from tests.support.site import HANDSHAKE, MODERN

PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
NOTIFICATION = {"jsonrpc": "2.0", "method": "notifications/initialized"}
RECALL = {"name": "memory_recall", "arguments": {"query": "tea"}}
VERSION, CAPABILITIES = (
    f"io.modelcontextprotocol/{key}" for key in ("protocolVersion", "clientCapabilities")
)
HANDSHAKES = ["2025-03-26", "2025-06-18", HANDSHAKE]


@pytest.fixture(scope="module")
async def assistant(module_site):
    return await module_site.connect()


def error_of(response):
    return response.status_code, response.json()["error"]["code"]


@pytest.mark.parametrize(
    ("asked", "answered"),
    [*zip(HANDSHAKES, HANDSHAKES, strict=True), ("2099-01-01", HANDSHAKE), (MODERN, HANDSHAKE)],
)
async def test_initialize_echoes_a_known_version_or_offers_the_newest(assistant, asked, answered):
    hello = {
        "protocolVersion": asked,
        "capabilities": {},
        "clientInfo": {"name": "a", "version": "1"},
    }
    response = await assistant.rpc("initialize", hello, version=None)
    result = response.json()["result"]
    assert (result["protocolVersion"], result["serverInfo"]["name"]) == (answered, "memories")
    assert "tools" in result["capabilities"]
    assert "memory_recall" in result["instructions"]
    assert "mcp-session-id" not in response.headers


@pytest.mark.parametrize("version", [None, *HANDSHAKES, MODERN])
async def test_every_revision_saves_and_recalls_with_no_handshake(assistant, version):
    content = f"Tea is served under {version}."
    await assistant.rpc(
        "tools/call", {"name": "memory_save", "arguments": {"content": content}}, version=version
    )
    result = (await assistant.rpc("tools/call", RECALL, version=version)).json()["result"]
    assert content in result["content"][0]["text"]
    assert content in [found["content"] for found in result["structuredContent"]["results"]]


@pytest.mark.parametrize("method", ["server/discover", "tools/list"])
async def test_modern_results_are_complete_and_cached_privately(assistant, method):
    result = (await assistant.rpc(method)).json()["result"]
    assert (result["resultType"], result["cacheScope"]) == ("complete", "private")
    assert result["ttlMs"] >= 0
    assert result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"] == "memories"


async def test_discovery_names_the_version_and_the_tools(assistant):
    result = (await assistant.rpc("server/discover")).json()["result"]
    assert MODERN in result["supportedVersions"]
    assert "tools" in result["capabilities"]


FAULTS = {
    "no envelope": ({"_meta": {}}, {}, -32602),
    "no capabilities": ({"_meta": {VERSION: MODERN}}, {}, -32602),
    "no version header": ({}, {"mcp-protocol-version": None}, -32020),
    "another version header": ({}, {"mcp-protocol-version": HANDSHAKE}, -32020),
    "no method header": ({}, {"mcp-method": None}, -32020),
    "another method header": ({}, {"mcp-method": "tools/list"}, -32020),
    "no name header": ({}, {"mcp-name": None}, -32020),
    "another name header": ({}, {"mcp-name": "MEMORY_RECALL"}, -32020),
    "a repeated name header": ({}, {"Mcp-Name": "memory_save"}, -32020),
    "a future version": (
        {"_meta": {VERSION: "2099-01-01", CAPABILITIES: {}}},
        {"mcp-protocol-version": "2099-01-01"},
        -32022,
    ),
}


@pytest.mark.parametrize(("params", "headers", "code"), FAULTS.values(), ids=FAULTS)
async def test_a_faulty_modern_request_is_a_400(assistant, params, headers, code):
    assert error_of(await assistant.rpc("tools/call", RECALL | params, headers=headers)) == (
        400,
        code,
    )


async def test_an_encoded_name_header_is_decoded(assistant):
    name = f"=?base64?{base64.b64encode(b'memory_recall').decode()}?="
    assert (
        "result" in (await assistant.rpc("tools/call", RECALL, headers={"mcp-name": name})).json()
    )


async def test_an_unsupported_version_header_is_told_the_supported_ones(assistant):
    response = await assistant.rpc("ping", version="1999-01-01")
    data = response.json()["error"]["data"]
    assert (response.status_code, data["requested"]) == (400, "1999-01-01")
    assert MODERN in data["supported"]


@pytest.mark.parametrize(
    ("method", "version", "status"),
    [
        ("ping", MODERN, 404),
        ("logging/setLevel", MODERN, 404),
        ("nothing", MODERN, 404),
        ("nothing", HANDSHAKE, 200),
    ],
)
async def test_an_unknown_method_is_a_404_only_in_the_modern_era(
    assistant, method, version, status
):
    assert error_of(await assistant.rpc(method, version=version)) == (status, -32601)


@pytest.mark.parametrize("accept", ["*/*", "text/event-stream", "text/html", ""])
async def test_accept_is_ignored(assistant, accept):
    response = await assistant.post({"accept": accept}, json=PING)
    assert response.headers["content-type"] == "application/json"
    assert response.json()["result"] == {}


@pytest.mark.parametrize("request_id", [0, -1, 2**53, "", "é"])
async def test_the_id_is_echoed(assistant, request_id):
    assert (await assistant.post(json=PING | {"id": request_id})).json()["id"] == request_id


@pytest.mark.parametrize(
    "body", [NOTIFICATION, [NOTIFICATION], {"jsonrpc": "2.0", "id": 1, "result": {}}], ids=str
)
async def test_notifications_and_responses_get_an_empty_202(assistant, body):
    response = await assistant.post(json=body)
    assert (response.status_code, response.content) == (202, b"")


async def test_only_2025_03_26_has_batches(assistant):
    batch = [PING, NOTIFICATION, PING | {"id": 2, "method": "nothing"}]
    replies = (await assistant.post({"mcp-protocol-version": "2025-03-26"}, json=batch)).json()
    assert [(reply["id"], "result" in reply) for reply in replies] == [(1, True), (2, False)]
    for version in ("2025-06-18", MODERN):
        assert error_of(await assistant.post({"mcp-protocol-version": version}, json=batch)) == (
            400,
            -32600,
        )


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff", b"[" * 100_000, b'{"id":NaN}', b'"\\ud800"'],
    ids=["empty", "cut short", "not UTF-8", "deep", "NaN", "half a character"],
)
async def test_unreadable_json_is_a_parse_error(assistant, body):
    assert error_of(await assistant.post(content=body)) == (400, -32700)


MISSHAPEN = {
    "a number": 1,
    "an empty batch": [],
    "a nested batch": [[PING]],
    "a long batch": [PING] * 51,
    "no method": {"jsonrpc": "2.0", "id": 1},
    "another version": PING | {"jsonrpc": "1.0"},
    "a null id": PING | {"id": None},
    "a true id": PING | {"id": True},
    "a list of params": PING | {"params": []},
}


@pytest.mark.parametrize("body", MISSHAPEN.values(), ids=MISSHAPEN)
async def test_a_misshapen_message_is_an_invalid_request(assistant, body):
    assert error_of(await assistant.post(json=body)) == (400, -32600)


@pytest.mark.parametrize("version", [HANDSHAKE, MODERN])
async def test_misshapen_params_are_invalid_params(assistant, version):
    for method, params in [
        ("tools/call", RECALL | {"arguments": []}),
        ("tools/call", {}),
        ("tools/list", {"cursor": "unknown"}),
        ("tools/list", {"_meta": 1}),
    ]:
        assert error_of(await assistant.rpc(method, params, version=version))[1] == -32602, params


@pytest.mark.parametrize("envelope", [{VERSION: []}, {VERSION: MODERN, CAPABILITIES: 1}], ids=str)
async def test_a_misshapen_envelope_is_refused(assistant, envelope):
    response = await assistant.rpc("tools/list", {"_meta": {CAPABILITIES: {}} | envelope})
    assert error_of(response) in ((400, -32602), (400, -32020))


async def test_a_call_without_arguments_is_told_what_to_add(assistant):
    result = (await assistant.rpc("tools/call", {"name": "memory_save"})).json()["result"]
    assert result["isError"]
    assert "content" in result["content"][0]["text"]
