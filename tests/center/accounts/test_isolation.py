"""An account reaches nothing of the owner's, of another account's, or of AgentMemory."""

from dataclasses import dataclass

import pytest

from tests.support.accounts import (
    PASSWORD,
    Account,
    auth,
    connect,
    consent,
    new_account,
    ok,
    open_host,
    send,
    sign_in,
)
from tests.support.api import ADMIN
from tests.support.browser import form_on
from tests.support.site import DELETE, READ, WRITE, Assistant
from tests.support.upstream import Upstream, says
from tests.support.visitors import Visitor, member_of, owner_of

MARK = "zanzibar"


@dataclass
class Other:
    """Someone else, with one of everything."""

    vault: str
    vault_id: str
    memory: str
    grant: str
    request: str
    connection: str
    assistant: Assistant


@dataclass
class World:
    ada: Account
    browser: Visitor
    assistant: Assistant
    others: dict[str, Other]
    upstream: Upstream


async def furnished(site, visitor, vault):
    assistant = await connect(site, visitor, target=vault)
    saved = await assistant.call("memory_save", title=MARK, content=f"The island of {MARK}.")
    grant = await ok(site, "POST /v1/grants", ADMIN, vault=vault)
    member = await member_of(site, vault, "read")
    asked = await ok(site, "POST /v1/requests", member.token, scope="rw", minutes=5, reason=MARK)
    connections = await site.services.oauth.connections.established()
    [connection] = [each.id for each in connections if each.client_id == assistant.client_id]
    ids = (saved["memory"]["id"], grant["id"], asked["id"], connection)
    return Other(vault, grant["vault_id"], *ids, assistant)


@pytest.fixture(scope="module")
async def world(tmp_path_factory):
    with Upstream().running() as upstream:
        upstream.reply = says(MARK)
        variables = {"AGENTMEMORY_URL": upstream.url, "AGENTMEMORY_SECRET": "its secret"}
        async with open_host(tmp_path_factory.mktemp("host"), variables=variables) as site:
            # A name that is also a target's gives nothing.
            ada, bob = await new_account(site, "default"), await new_account(site, "agentmemory")
            others = {
                "owner": await furnished(site, await owner_of(site), "default"),
                "account": await furnished(site, await bob.in_a_browser(), bob.vault),
            }
            browser = await ada.in_a_browser()
            assistant = await connect(site, browser, scope=[READ, WRITE, DELETE])
            yield World(ada, browser, assistant, others, upstream)


@pytest.fixture
def site(world):
    return world.ada.site


@pytest.fixture(params=["owner", "account"])
async def other(request, world):
    other = world.others[request.param]
    yield other
    assert MARK in str(await other.assistant.call("memory_get", id=other.memory))
    assert world.upstream.requests == []


async def test_consent_offers_and_takes_only_its_own_vault(site, world, other):
    page = await world.browser.get((await site.register()).authorization_url())
    assert form_on(page, "/consent").choices["target"] == [world.ada.vault]
    vaults = await ok(site, "GET /v1/vaults", ADMIN)
    for named in (other.vault, other.vault_id, "agentmemory", "AgentMemory", "a-new-one"):
        for fields in ({"target": named}, {"target": "", "new_vault": named}):
            refused = await world.browser.browser.submit(page, decision="allow", **fields)
            assert refused.status_code == 400 and "only to your own vault" in refused.text
    assert await ok(site, "GET /v1/vaults", ADMIN) == vaults


@pytest.mark.parametrize("holds", ["an access token", "its session"])
async def test_mcp_finds_and_changes_nothing_of_anothers(site, world, other, holds):
    with_session = Assistant(site, "", access_token=world.ada.token)
    assistant = with_session if holds == "its session" else world.assistant
    await assistant.call("memory_save", content="Ada likes tea.")
    assert "Ada likes tea." in str(await assistant.call("memory_recall", query="tea"))
    assert (await assistant.call("memory_recall", query=MARK))["results"] == []
    for tool, arguments in {
        "memory_get": {"id": other.memory},
        "memory_history": {"id": other.memory},
        "memory_update": {"id": other.memory, "content": "Changed."},
        "memory_forget": {"id": other.memory},
    }.items():
        assert (await assistant.attempt(tool, **arguments)).json()["result"]["isError"], tool
    assert MARK not in (await assistant.attempt("memory_list", vault=other.vault)).text


async def test_v1_shows_and_changes_nothing_of_anothers(site, world, other):
    token = world.ada.token
    for name in (other.vault, other.vault_id):
        for route, body in {
            f"GET /v1/memories?vault={name}": {},
            f"GET /v1/access/{name}": {},
            f"GET /v1/grants?vault={name}": {},
            f"GET /v1/audit?vault={name}": {},
            "POST /v1/memories": {"vault": name, "title": "a", "body": "b"},
            "POST /v1/rpc": {"vault": name, "op": "export"},
            "POST /v1/grants": {"vault": name},
            "POST /v1/members": {"vault": name, "id": "ada"},
        }.items():
            assert (await send(site, route, token, **body)).status_code == 403, route
    for route in (
        f"GET /v1/memories/{other.memory}",
        f"DELETE /v1/memories/{other.memory}",
        f"DELETE /v1/grants/{other.grant}",
        f"GET /v1/requests/{other.request}",
        f"POST /v1/requests/{other.request}/approve",
        "GET /v1/members",
        "GET /v1/admin/status",
        "GET /v1/admin/server",
        "POST /v1/admin/lock",
    ):
        assert (await send(site, route, token)).status_code in (403, 404), route
    for listing in ("memories", "grants", "requests", "audit", "vaults"):
        shown = (await send(site, f"GET /v1/{listing}", token)).text
        theirs = (MARK, other.vault_id, f'"{other.vault}"', other.memory, other.grant)
        assert not [each for each in theirs if each in shown], listing


async def test_the_app_shows_and_changes_nothing_of_anothers(world, other):
    ada = world.browser
    for section in ("", "connections", "access", "access/members", "access/grants", "access/audit"):
        page = await ada.get(f"/app/{section}")
        assert page.status_code == 200, section
        theirs = (MARK, "AgentMemory", other.vault_id, other.grant, other.connection)
        assert not [each for each in theirs if each in page.text], section
    for path in (
        f"/app/?vault={other.vault}",
        f"/app/?vault={other.vault_id}",
        "/app/?vault=agentmemory",
        f"/app/memories/{other.memory}",
        f"/app/connections/{other.connection}/undo",
    ):
        assert (await ada.get(path)).status_code == 404, path
    for action in ("revoke", "narrow", "undo"):
        path = f"/app/connections/{other.connection}/{action}"
        assert (await ada.post(path, scope=WRITE, since="all")).status_code == 404, action


async def test_the_owner_reaches_no_accounts_vault_even_after_its_removal(site):
    owner, eve = await owner_of(site), await new_account(site)
    member = await eve.member()
    await ok(site, f"DELETE /v1/members/{member['id']}", ADMIN)
    for named in (eve.vault, member["vault_id"]):
        _, refused = await consent(site, owner, target="", new_vault=named)
        assert refused.status_code == 400
        assert (await owner.get(f"/app/?vault={named}")).status_code == 404
    assert eve.vault not in (await owner.get("/app/")).text


async def test_a_username_that_is_a_members_id_is_not_that_member(site):
    await member_of(site, "team", "all", name="carol")
    session = (await auth(site, "register", username="carol", password=PASSWORD)).json()
    visitor = await sign_in(site, email="carol", password=PASSWORD)
    assert session["vault"] != "team" and (await visitor.get("/app/?vault=team")).status_code == 404
