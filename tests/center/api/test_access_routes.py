import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from center.access.audit import PAGE
from center.access.chain import Event
from center.access.tickets import verify_ticket
from gateway.storage.stores import center_file
from tests.support.api import ADMIN, CENTER_ID, PASSWORD, STATIC, open_api
from tests.support.site import refusal

TICKETS = {"bootstrap": {"device_name": "laptop"}, "mcp-grant": {"scope": "rw"}, "unlock": {}}


async def test_a_member_is_added_changed_and_removed(api):
    token = await api.member("ada", "rwd", vault="Team")
    grant = await api.ok("POST /v1/grants", token, minutes=5)
    assert (await api.ok("GET /v1/session", grant["token"]))["expires_at"] == api.clock() + 300
    assert [v["name"] for v in (await api.ok("GET /v1/vaults", token))["vaults"]] == ["team"]
    assert [g["id"] for g in (await api.ok("GET /v1/access/team"))["grants"]] == [grant["id"]]
    assert await api.ok("GET /v1/grants?vault=default") == {"grants": []}
    assert await api.ok(f"DELETE /v1/grants/{grant['id']}", token) == {"revoked": [grant["id"]]}
    assert refusal(await api.send("POST /v1/members", id="ada")) == (409, "conflict")
    changed = await api.ok("PATCH /v1/members/ada", scope="w")
    assert await api.ok("GET /v1/members") == {"members": [changed]}
    assert (await api.ok("GET /v1/session", token))["can_read"] is False
    assert await api.ok("DELETE /v1/members/ada") == {"revoked": []}
    assert (await api.send("GET /v1/session", token)).status_code == 401


async def test_of_twenty_parallel_decisions_or_claims_one_wins(api):
    token = await api.member("ada")
    asked = await api.ok("POST /v1/requests", token, scope="rw", approvers=["center-admin"])
    path = f"/v1/requests/{asked['id']}"
    for step, by in (("approve", ADMIN), ("claim", token)):
        replies = await asyncio.gather(*(api.send(f"POST {path}/{step}", by) for _ in range(20)))
        assert sorted(reply.status_code for reply in replies) == [200] + [409] * 19
    assert (await api.ok(f"GET {path}", token))["claimed"]
    assert len((await api.ok("GET /v1/grants"))["grants"]) == 1


async def test_requests_are_decided_filtered_and_limited(api):
    token = await api.member("ada", vault="team")
    ids = [(await api.ok("POST /v1/requests", token))["id"] for _ in range(20)]
    full = await api.send("POST /v1/requests", token)
    assert refusal(full) == (429, "limit_reached") and int(full.headers["retry-after"]) > 0
    await api.ok(f"POST /v1/requests/{ids[0]}/reject")
    await api.ok(f"POST /v1/requests/{ids[1]}/cancel", token)
    filters = {"status=rejected": ids[:1], "status=cancelled": ids[1:2], "vault=default": []}
    for query, expected in filters.items():
        listed = (await api.ok(f"GET /v1/requests?{query}"))["requests"]
        assert [request["id"] for request in listed] == expected


async def test_a_lock_stops_content_and_issuing_but_not_device_tickets(api):
    await api.ok("POST /v1/admin/lock")
    assert await api.ok("GET /v1/admin/status") == {"locked": True, "restart_required": False}
    assert refusal(await api.send("POST /v1/rpc", STATIC, op="read", asset="x")) == (503, "locked")
    assert refusal(await api.send("POST /v1/tickets/mcp-grant")) == (503, "locked")
    await api.ok("POST /v1/tickets/bootstrap", device_name="laptop")
    entry = (await api.ok("GET /v1/audit"))["entries"][-1]
    assert (entry["action"], entry["subject"]) == ("device.authorize", "laptop")

    assert refusal(await api.send("POST /v1/admin/unlock", password="x")) == (403, "wrong_password")
    early = await api.send("POST /v1/admin/unlock", password=PASSWORD)
    api.clock.advance(int(early.headers["retry-after"]))
    assert not (await api.ok("POST /v1/admin/unlock", password=PASSWORD))["locked"]


async def test_after_a_rekey_the_new_password_opens_the_store(tmp_path):
    async with open_api(tmp_path) as api:
        await api.ok("POST /v1/admin/rekey", password=PASSWORD, new_password="another password")
    async with open_api(tmp_path, MEMORIES_CENTER_VAULT_PASSWORD="another password") as api:
        assert (await api.ok("GET /v1/session", STATIC))["vault"] == "default"


async def test_an_export_has_every_page_unless_it_is_limited(api, tmp_path):
    async with api.center.grants.change(None) as change:
        for _ in range(PAGE + 1):
            await change.record(Event("session.lock"))
    for query, sequences in {"": range(1, PAGE + 2), "&after=4&limit=2": [5, 6]}.items():
        export = await api.send(f"GET /v1/audit?format=jsonl{query}")
        assert export.headers["content-type"] == "application/x-ndjson"
        assert [json.loads(line)["sequence"] for line in export.iter_lines()] == list(sequences)
    assert (await api.ok("GET /v1/audit"))["next"] == PAGE
    assert (await api.ok("GET /v1/audit/head"))["sequence"] == PAGE + 1

    with closing(sqlite3.connect(center_file(tmp_path))) as store, store:
        store.execute("UPDATE audit SET timestamp = 0 WHERE sequence = 2")
    assert refusal(await api.send("GET /v1/audit?format=jsonl")) == (409, "corrupt")


@pytest.mark.parametrize("hosted", [True, False])
async def test_tickets_verify_with_the_published_key(tmp_path, hosted):
    async with open_api(tmp_path if hosted else None) as api:
        identity = await api.ok("GET /v1/public-key", None)
        assert await api.ok("GET /health", None) == {"ok": True, **identity}
        keys = {identity["center_id"]: identity["public_key"]}
        for kind, body in TICKETS.items():
            assert (await api.send(f"POST /v1/tickets/{kind}", "x", **body)).status_code == 401
            reply = await api.ok(f"POST /v1/tickets/{kind}", ttl=60, **body)
            claims = verify_ticket(reply["ticket"], keys, kind.replace("-", "_"), api.clock())
            assert (claims.iss, claims.exp) == (CENTER_ID, api.clock() + 60)
            assert ("access_token" in reply) == (hosted and kind == "mcp-grant")
            if "access_token" in reply:
                session = await api.ok("GET /v1/session", reply["access_token"])
                assert session["scope"] == "read_write" and session["subject"].startswith("g.")


async def test_a_center_has_only_the_routes_that_it_can_serve(tmp_path):
    async with open_api() as api:
        paths = (await api.ok("GET /v1/openapi.json"))["paths"]
        assert set(paths) == {
            "/health",
            "/v1/public-key",
            "/v1/admin/server",
            *(f"/v1/tickets/{k}" for k in TICKETS),
        }
        for route in ("GET /v1/members", "POST /v1/rpc", "POST /v1/restore", "POST /mcp"):
            assert (await api.send(route)).status_code == 404
    async with open_api(tmp_path, MEMORIES_CENTER_SECRET="") as api:
        assert await api.ok("GET /health") == {"ok": True}
        for route in ("GET /v1/public-key", "POST /v1/tickets/unlock", "GET /authorize"):
            assert (await api.send(route)).status_code == 404
