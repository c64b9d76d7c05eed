"""Errors at /mcp, against the SDK's models of each revision's published schema."""

import json

import pytest
from mcp_types import _v2025_11_25, _v2026_07_28
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS

from mcp_tools.vault.arguments import MAX_PARTS
from tests.support.site import HANDSHAKE, MODERN

PING = {"jsonrpc": "2.0", "id": 7, "method": "ping"}
WITHOUT_AN_ID = {
    "not JSON": b"{",
    "too deep": b'{"params":' + b"[" * 100_000,
    "not UTF-8": b'{"id":"\xff"}',
    "a number": b"1",
    "an empty batch": b"[]",
    "a null id": json.dumps(PING | {"id": None}),
    "a true id": json.dumps(PING | {"id": True}),
    "a misshapen notification": json.dumps({"jsonrpc": "1.0", "method": "ping"}),
}
WITH_AN_ID = {
    "no method": {"jsonrpc": "2.0", "id": 7},
    "another JSON-RPC": PING | {"jsonrpc": "1.0"},
    "a list of params": PING | {"params": []},
    "too many parts": PING | {"params": {"a": [0] * (MAX_PARTS + 1)}},
    "an unknown method": PING | {"method": "nothing"},
}


@pytest.fixture(scope="module")
async def assistant(module_site):
    return await module_site.connect()


async def error_for(assistant, version, **body):
    reply = (await assistant.post({"mcp-protocol-version": version}, **body)).json()
    for revision in (_v2025_11_25, _v2026_07_28):
        parsed = revision.JSONRPCErrorResponse.model_validate(reply)
        # The models let null stand for "absent", and the schemas do not.
        assert parsed.model_dump(mode="json", exclude_none=True) == reply
    return reply


@pytest.mark.parametrize("version", [None, *KNOWN_PROTOCOL_VERSIONS, "2099-01-01"])
async def test_an_error_has_the_requests_id_or_none_at_all(assistant, version):
    for name, content in WITHOUT_AN_ID.items():
        assert "id" not in await error_for(assistant, version, content=content), name
    for name, message in WITH_AN_ID.items():
        assert (await error_for(assistant, version, json=message))["id"] == 7, name


async def test_a_repeated_header_is_answered_by_id(assistant):
    response = await assistant.rpc("tools/list", headers={"Mcp-Method": "ping"})
    assert (response.json()["id"], response.json()["error"]["code"]) == (1, -32020)


def envelope(version):
    members = {"protocolVersion": version, "clientCapabilities": {}}
    return {"_meta": {f"io.modelcontextprotocol/{key}": each for key, each in members.items()}}


async def supported_after(assistant, version, params):
    headers = {"mcp-method": "tools/list"}
    reply = (await assistant.rpc("tools/list", params, version=version, headers=headers)).json()
    _v2026_07_28.UnsupportedProtocolVersionError.model_validate(reply)
    assert reply["error"]["data"]["requested"] == version
    return reply["error"]["data"]["supported"]


@pytest.mark.parametrize("params", [{}, envelope("2099-01-01")], ids=["header", "envelope"])
async def test_an_unsupported_version_is_told_every_one_that_works(assistant, params):
    supported = await supported_after(assistant, "2099-01-01", params)
    assert supported == [MODERN, HANDSHAKE, "2025-06-18", "2025-03-26", "2024-11-05"]
    discovered = (await assistant.rpc("server/discover")).json()["result"]
    assert discovered["supportedVersions"] == supported
    for version in supported:
        assert (await assistant.rpc("tools/list", version=version)).json()["result"]["tools"]


async def test_an_old_version_in_an_envelope_is_offered_only_those_that_take_one(assistant):
    assert await supported_after(assistant, HANDSHAKE, envelope(HANDSHAKE)) == [MODERN]
