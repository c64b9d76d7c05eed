import pytest

from center.api.rpc import MAX_BODY_BYTES
from tests.support.api import STATIC, bearer


async def test_the_vault_is_optional_and_goes_by_name_or_id(shared_api):
    written = await shared_api.ok("POST /v1/rpc", STATIC, op="put", content={"body": "tea"})
    vault_id = (await shared_api.ok("GET /v1/session", STATIC))["vault_id"]
    for vault in (None, "Default", vault_id):
        read = {"op": "read", "asset": written["asset"], "vault": vault}
        assert (await shared_api.ok("POST /v1/rpc", STATIC, **read))["body"] == "tea"


@pytest.mark.parametrize(
    ("scope", "body", "status"),
    [
        ("all", {"op": "sudo"}, 403),
        ("all", {"op": "read", "asset": "x", "vault": "other"}, 403),
        ("read", {"op": "put", "content": 5}, 403),
        ("write", {"op": "put", "content": 5}, 422),
        ("all", {}, 422),
        ("all", {"op": "read", "asset": "x", "colour": "red"}, 422),
        ("all", {"op": "put", "content": {}}, 400),
        ("all", {"op": "read", "asset": "0" * 20}, 404),
    ],
)
async def test_the_vault_the_name_and_the_right_come_before_the_fields(
    shared_api, scope, body, status
):
    token = (await shared_api.ok("POST /v1/grants", scope=scope))["token"]
    assert (await shared_api.send("POST /v1/rpc", token, **body)).status_code == status


@pytest.mark.parametrize(("declared", "most_read"), [(True, 0), (False, 25)])
async def test_a_body_past_the_cap_is_not_buffered(shared_api, declared, most_read):
    sent = []

    async def megabytes():
        while len(sent) < 40:
            sent.append(1)
            yield b" " * 2**20

    headers = bearer(STATIC) | ({"content-length": str(MAX_BODY_BYTES + 1)} if declared else {})
    response = await shared_api.http.post("/v1/rpc", headers=headers, content=megabytes())
    assert (response.status_code, response.json()["error"]) == (413, "too_large")
    assert len(sent) == most_read


async def test_a_body_at_the_cap_is_read(shared_api):
    body = b'{"op": "search", "query": "tea"}'.ljust(MAX_BODY_BYTES)
    response = await shared_api.http.post("/v1/rpc", headers=bearer(STATIC), content=body)
    assert response.status_code == 200
