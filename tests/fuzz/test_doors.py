"""Whatever is sent to the app is refused or answered, and is never a fault of the server."""

import json
import logging
from functools import partial
from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from center.operations import OPERATIONS
from mcp_tools.vault.backend import CATALOGUE
from tests.fuzz.inputs import damaged, encoded, fuzzed, spliced
from tests.support.api import STATIC, bearer
from tests.support.clock import MINUTE
from tests.support.doors import DOORS, open_house
from tests.support.samples import filled, perform
from tests.support.site import MODERN, REDIRECT, Assistant, query_of
from tests.support.visitors import owner_of

_INTERNAL_ERROR = '"code":-32603'
_FORM = {"content-type": "application/x-www-form-urlencoded"}
_CALL = {"name": "memory_list", "arguments": {"cursor": "1769853600-7", "since": "2026-01-31"}}
_CLIENT = {"protocolVersion": MODERN, "clientCapabilities": {}, "clientInfo": {"name": "a"}}
_ENVELOPE = {"_meta": {f"io.modelcontextprotocol/{k}": v for k, v in _CLIENT.items()}}
_HELLO = {
    "protocolVersion": "2025-11-25",
    "capabilities": {},
    "clientInfo": {"name": "a", "version": "1"},
}
_MESSAGES = [
    ("2025-03-26", "tools/call", _CALL),
    ("2025-11-25", "initialize", _HELLO),
    ("2025-11-25", "tools/list", {"cursor": "", "_meta": {"progressToken": 1}}),
    (MODERN, "tools/call", _CALL | _ENVELOPE),
    (MODERN, "server/discover", _ENVELOPE),
]


@pytest.fixture(scope="module")
async def house(tmp_path_factory):
    async with open_house(tmp_path_factory.mktemp("house")) as house:
        yield house


@pytest.fixture
async def send(house, caplog):
    async def send(method, url, headers=None, content=b"", http=house.site.http):
        caplog.clear()
        reply = await http.request(method, url, headers=headers, content=content)
        faults = [each.exc_info for each in caplog.records if each.levelno >= logging.ERROR]
        assert reply.status_code < 500 and _INTERNAL_ERROR not in reply.text and not faults, faults

    return send


def as_form(fields):
    return urlencode({name: encoded(str(value)) for name, value in fields.items()})


@st.composite
def messages(draw):
    version, method, params = draw(st.sampled_from(_MESSAGES))
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    whole = damaged(message, ["result", "error"]) | damaged([message, message])
    inner = damaged(params).map(lambda params: message | {"params": params})
    body = draw((whole | inner).map(json.dumps) | spliced(json.dumps(message)))
    headers = {"mcp-protocol-version": version, "mcp-method": method, "mcp-name": "memory_list"}
    return headers, encoded(body)


@fuzzed(80)
@given(messages())
async def test_json_rpc(send, message):
    headers, body = message
    await send("POST", "/mcp", headers | bearer(STATIC), body)


@st.composite
def calls(draw):
    door = draw(st.sampled_from([door for door in DOORS if door.transport != "rest"]))
    declared = (CATALOGUE if door.transport == "mcp" else OPERATIONS)[door.name]
    name = draw(st.sampled_from([*declared.__struct_encode_fields__, "vault"]))
    return door, {name: draw(damaged(door.sample.get(name)))}


@fuzzed(100)
@given(calls())
async def test_the_arguments_of_tools_and_operations(house, send, call):
    door, change = call
    fields = await filled(door.sample | change, partial(perform, house.owner))
    params = {"name": door.name, "arguments": fields}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    body = message if door.transport == "mcp" else fields | {"op": door.name}
    path = "/mcp" if door.transport == "mcp" else "/v1/rpc"
    await send("POST", path, bearer(STATIC), json.dumps(body).encode())


_CLIENT_ID, _TOKEN = "THECLIENT", "THETOKEN"
_REFRESH = {"grant_type": "refresh_token", "refresh_token": _TOKEN, "scope": "memory:read"}
_ASSERTION = {
    "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
    "client_assertion": "eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJhIn0.AAAA",
}
_OAUTH_FORMS = [
    ("/token", {"grant_type": "authorization_code", "code": "a", "code_verifier": "v" * 43}),
    ("/token", _REFRESH),
    ("/token", _REFRESH | _ASSERTION),
    ("/revoke", {"token": "a.b.c", "token_type_hint": "access_token"}),
    (
        "/authorize",
        query_of(Assistant(None, _CLIENT_ID).authorization_url(code_challenge="c" * 43)),
    ),
]


@st.composite
def oauth_forms(draw):
    path, fields = draw(st.sampled_from(_OAUTH_FORMS))
    optional = ["resource", "scope", "client_secret", "redirect_uri", "prompt", "response_mode"]
    return path, as_form(draw(damaged({"client_id": _CLIENT_ID} | fields, optional)))


@pytest.fixture(scope="module")
async def assistant(house):
    return await house.site.connect()


@fuzzed(60)
@given(oauth_forms())
async def test_oauth_forms(house, send, assistant, request_parts):
    house.site.clock.advance(MINUTE)  # Past the limit on failures.
    path, form = request_parts
    form = form.replace(_CLIENT_ID, assistant.client_id).replace(_TOKEN, assistant.refresh_token)
    if path == "/authorize":
        await send("GET", f"{path}?{form}")
    else:
        await send("POST", path, _FORM, form)


@fuzzed(40)
@given(
    st.sampled_from(["POST /token", "POST /mcp", "GET /v1/session", "POST /sign-in", "GET /app/"]),
    st.sampled_from(
        [
            ("authorization", "Basic YTpi"),
            ("authorization", "Bearer eyJhbGciOiJFUzI1NiIsImtpZCI6ImEifQ.e30.AAAA"),
            ("x-forwarded-for", "192.0.2.7"),
            ("origin", "https://memories.test"),
            ("content-type", "multipart/form-data; boundary=b"),
            ("cookie", "__Host-memories_session=a; __Host-memories_csrf=b"),
        ]
    ).flatmap(lambda header: st.tuples(st.just(header[0]), spliced(header[1]))),
)
async def test_a_strangers_headers(house, send, route, header):
    house.site.clock.advance(MINUTE)
    name, text = header
    # The HTTP parser has refused control characters before the app sees a request.
    value = bytes(byte for byte in encoded(text) if byte >= 32)
    await send(*route.split(), _FORM | {name: value}, b"grant_type=refresh_token&refresh_token=a")


@fuzzed(30)
@given(damaged({"redirect_uris": [REDIRECT], "client_name": "a"}, ["jwks", "jwks_uri", "scope"]))
async def test_registration(house, send, metadata):
    house.site.clock.advance(MINUTE)
    await send("POST", "/register", None, json.dumps(metadata).encode())


@pytest.fixture(scope="module")
async def browser(house):
    return (await owner_of(house.site)).browser.http


@fuzzed(40)
@given(
    st.sampled_from(["/app/", "/app/trash", "/app/access/audit", "/v1/memories", "/v1/audit"]),
    st.sampled_from(["cursor", "q", "vault", "tag", "after", "before", "limit", "since"]),
    spliced("1769853600-7", "7"),
)
async def test_cursors_and_queries(send, browser, path, name, value):
    await send("GET", f"{path}?{as_form({name: value})}", bearer(STATIC), http=browser)
