import json

import httpx2
import pytest

from center.errors import Forbidden, Locked, NotFound, Unauthenticated
from gateway.cli.endpoint.sockets import connected
from gateway.cli.endpoint.stdio import new_session
from mcp_tools.vault.backend import TOOLS
from tests.center.endpoint.machine import PASSWORD
from tests.support.clock import MINUTE


def test_a_grant_never_reaches_private_content_even_with_allow_all_during_sudo(standalone):
    token = standalone.grant("allow_all")
    standalone.ok("sudo")
    diary = standalone.save("marker diary", private=True)
    key = standalone.rpc("credential_set", title="marker key", secret="marker secret")["asset"]
    standalone.save("An ordinary note", token)
    for asset in (diary, key):
        for op in ("read", "history", "archive_history", "delete"):
            with pytest.raises(NotFound):
                standalone.rpc(op, token, asset=asset)
        with pytest.raises(NotFound):
            standalone.rpc("put", token, asset=asset, content={"private": False})
        for op in ("credential_copy", "credential_show", "otp", "purge"):
            with pytest.raises(Forbidden):
                standalone.rpc(op, token, asset=asset)
    with pytest.raises(Forbidden, match="another writer"):
        standalone.rpc("undo", token, subject="local-owner", since=0)
    seen = json.dumps([standalone.rpc(op, token) for op in ("list", "export", "graph")])
    assert "ordinary note" in seen and not {"marker", diary, key} & set(
        seen.replace('"', " ").split()
    )


def test_a_grant_keeps_to_its_scope_vault_and_minutes(standalone):
    token = standalone.grant("read", "work", minutes=5)
    with pytest.raises(Forbidden, match="needs write"):
        standalone.save("No", token)
    with pytest.raises(Forbidden, match="bound to the vault work"):
        standalone.rpc("list", token, vault="default")
    standalone.clock.advance(5 * MINUTE)
    with pytest.raises(Unauthenticated, match="memories mcp grant"):
        standalone.rpc("list", token)


def test_a_lock_suspends_a_grant_and_revoking_ends_it(standalone):
    token = standalone.grant("read")
    standalone.ok("lock")
    with pytest.raises(Locked):
        standalone.rpc("list", token)
    standalone.ok("unlock")
    standalone.rpc("list", token)
    standalone.ok(f"mcp revoke {standalone.ok('mcp list')['grants'][0]['id']}")
    with pytest.raises(Unauthenticated):
        standalone.rpc("list", token)


def test_a_grant_manages_nothing(standalone):
    posted = [
        "check",
        "init",
        "restore",
        "unlock",
        "lock",
        "sudo",
        "rekey",
        "grants",
        "tickets/bootstrap",
        "tickets/unlock",
        "tickets/mcp-grant",
    ]
    routes = [("POST", name) for name in posted] + [("GET", "status"), ("GET", "grants")]
    with connected(standalone.home, standalone.grant("allow_all")) as daemon:
        for method, name in [*routes, ("DELETE", "sudo"), ("DELETE", "grants/g.1")]:
            with pytest.raises(Forbidden, match="local owner"):
                daemon.call(method, f"/v1/{name}", object, body={"password": PASSWORD})
        with pytest.raises(Forbidden, match="not a vault operation"):
            daemon.rpc({"op": "sudo", "password": PASSWORD})


def test_a_bad_bearer_never_passes_for_the_owner(standalone):
    async def status_with(header):
        transport = httpx2.ASGITransport(standalone.daemon.app)
        async with httpx2.AsyncClient(transport=transport, base_url="http://localhost") as http:
            response = await http.post("/v1/rpc", json={"op": "list"}, headers=header)
        return response.status_code

    assert standalone.portal.call(status_with, {}) == 200
    for value in ("", "Bearer", "Bearer mgr_unknown", "Basic eDp5"):
        assert standalone.portal.call(status_with, {"authorization": value}) == 401


def test_a_token_file_replaces_only_a_grant(standalone, tmp_path):
    assert standalone.grant("read") != standalone.grant("read")
    (tmp_path / "notes.md").write_text("My notes")
    assert "left untouched" in standalone.refused("mcp grant default notes.md")
    assert "A scope is one of" in standalone.refused("mcp grant default new.token --scope most")
    assert (tmp_path / "notes.md").read_text() == "My notes"
    assert {path.name for path in tmp_path.iterdir()} == {"home", "grant.token", "notes.md"}


def test_serve_needs_a_live_grant_and_known_tools(standalone, tmp_path):
    causes = {"": "holds no MCP grant", "\n": "holds no MCP grant", "mgr_old": "expired or revoked"}
    assert "Give --token-file" in standalone.refused("mcp serve")
    assert "cannot be read" in standalone.refused("mcp serve --token-file t")
    for saved, cause in (causes | {"\ufeffmgr_old\r\n": "expired or revoked"}).items():
        (tmp_path / "t").write_text(saved)
        assert cause in standalone.refused("mcp serve --token-file t")
    assert "no tool named typo" in standalone.refused("mcp serve --token-file t --tools typo")
    standalone.grant("read")
    assert "paired device" in standalone.refused(
        "mcp serve --token-file grant.token --allow-reveal"
    )


@pytest.mark.anyio
async def test_every_default_tool_works_over_the_socket(standalone, tmp_path):
    standalone.grant("rwd")
    session = await new_session(standalone.home, tmp_path / "grant.token", [], False)
    called = set()

    async def call(name, **arguments):
        called.add(name)
        return (await session.backend.call(session.caller, name, arguments)).content[0].text

    saved = json.loads(await call("memory_save", content="Oolong"))["memory"]
    await call("memory_update", id=saved["id"], content="Sencha")
    await call("memory_forget", id=saved["id"])
    await call("memory_restore", id=saved["id"], revision=saved["revision"])
    for name in ("memory_recall", "memory_smart_search", "search"):
        assert "Oolong" in await call(name, query="oolong")
    for name in ("memory_context", "memory_list"):
        assert "Oolong" in await call(name)
    for name in ("memory_get", "memory_history", "fetch"):
        assert "Oolong" in await call(name, id=saved["id"])
    assert json.loads(await call("memory_review"))
    assert called == set(TOOLS)
