"""Members and accounts connect assistants, which have no more than they have now."""

import secrets

import pytest

from tests.support.accounts import (
    NEW_PASSWORD,
    PASSWORD,
    auth,
    connect,
    consent,
    is_live,
    is_signed_in,
    new_account,
    ok,
    open_host,
    send,
    sign_in,
)
from tests.support.api import ADMIN
from tests.support.browser import form_on
from tests.support.site import DELETE, READ, WRITE, open_site, query_of, refusal
from tests.support.visitors import member_of


async def change(site, member, **changes):
    await ok(site, f"PATCH /v1/members/{member.principal.subject}", ADMIN, **changes)


async def is_cut_off(assistant):
    refreshed = await assistant.refresh()
    return refusal(refreshed) == (400, "invalid_grant") and not await assistant.has_access()


async def test_a_team_shares_one_vault_through_its_members_assistants(host):
    ada, bob = await member_of(host, "team", "rw"), await member_of(host, "team", "read")
    await (await connect(host, ada)).call("memory_save", content="We ship on Tuesdays.")
    bobs = await connect(host, bob)
    assert (await bobs.refresh()).is_success
    assert "Tuesdays" in str(await bobs.call("memory_recall", query="ship"))


async def test_a_member_signs_in_at_authorize_with_its_lasting_token_and_never_a_grant(host):
    token, browser = (await member_of(host, "team", "all")).token, host.new_browser()
    grant = (await ok(host, "POST /v1/grants", token, scope="all"))["token"]
    asked = await browser.open((await host.register()).authorization_url())
    page = await browser.open(f"/sign-in/token?{asked.url.query.decode()}")
    for other in (grant, ADMIN, (await new_account(host)).token, "mem_unknown"):
        assert (await browser.submit(page, token=other)).status_code == 401
    assert (await browser.submit(page, token=f" {token}\n")).url.path == "/consent"


async def test_a_bearer_is_no_session_cookie(host):
    token = (await member_of(host, "team", "all")).token
    for bearer in (token, (await ok(host, "POST /v1/grants", token))["token"], ADMIN):
        cookie = {"cookie": f"__Host-memories_session={bearer}"}
        assert (await host.http.get("/app/", headers=cookie)).status_code == 303


async def test_a_member_gives_no_scope_that_it_lacks(host):
    reader = await member_of(host, "team", "read")
    assistant = await connect(host, reader, scope=[READ, WRITE, DELETE])
    assert (await assistant.refresh()).json()["scope"] == READ
    page = await reader.get(assistant.authorization_url(scope=WRITE))
    assert form_on(page, "/consent").choices["decision"] == ["deny"]


async def test_a_change_of_scope_applies_to_a_members_next_call(host):
    ada = await member_of(host, "team", "rw")
    assistant = await connect(host, ada)
    await change(host, ada, scope="read")
    assert (await assistant.attempt("memory_save", content="No.")).status_code == 403
    assert "memory_recall" in await assistant.tools()
    await change(host, ada, scope="all")
    assert "memory_forget" not in await assistant.tools()


async def test_moving_a_member_ends_its_connections_and_moving_back_revives_none(host):
    ada = await member_of(host, "team", "rw")
    assistant = await connect(host, ada)
    for vault in ("elsewhere", "team"):
        await change(host, ada, vault=vault)
        assert await is_cut_off(assistant)


async def test_an_account_cannot_be_moved_to_another_vault(host):
    member = await (await new_account(host)).member()
    moving = await send(host, f"PATCH /v1/members/{member['id']}", ADMIN, vault="default")
    assert moving.status_code == 409


async def test_removal_ends_sign_in_sessions_and_connections_and_the_same_id_revives_none(host):
    ada = await new_account(host)
    browser, member = await ada.in_a_browser(), await ada.member()
    assistant = await connect(host, browser)
    late, answer = await consent(host, browser)
    reset = await ok(host, "POST /v1/auth/reset-code", ADMIN, identity=ada.identity)
    again = {"id": member["id"], "vault": ada.vault, "scope": "all"}
    for route, body in {
        f"DELETE /v1/members/{member['id']}": {},
        "POST /v1/members": again,
    }.items():
        await ok(host, route, ADMIN, **body)
        assert (await ada.login()).status_code == 401
        assert not await is_live(host, ada.token) and not await is_signed_in(browser)
        assert await is_cut_off(assistant)
        redeemed = await late.redeem(query_of(answer.headers["location"])["code"])
        assert refusal(redeemed) == (400, "invalid_grant")
        assert (await auth(host, "reset", code=reset["code"], password=PASSWORD)).status_code == 401
    assert (await new_account(host, ada.identity)).vault != ada.vault


async def test_the_sweep_marks_a_removed_members_connections_and_no_others(host):
    gone, stays = await member_of(host, "team", "rw"), await member_of(host, "team", "rw")
    assistants = [await connect(host, gone), await connect(host, stays), await host.connect()]
    await ok(host, f"DELETE /v1/members/{gone.principal.subject}", ADMIN)
    await host.services.sweep()
    connections = await host.services.oauth.connections.established()
    is_revoked = {each.client_id: each.revoked_at is not None for each in connections}
    assert [is_revoked[assistant.client_id] for assistant in assistants] == [True, False, False]


async def test_without_an_auth_config_nobody_registers_and_only_the_owner_consents(tmp_path):
    async with open_host(tmp_path) as site:
        earlier = await connect(site, await member_of(site, "team", "all"))
    async with open_site(tmp_path) as site:
        earlier.site = site
        assert await is_cut_off(earlier)
        assert not (await ok(site, "GET /v1/auth/config"))["registration_enabled"]
        assert (await auth(site, "register", username="ada", password=PASSWORD)).status_code == 403
        assert (await site.browser.open("/sign-up")).status_code == 404
        member, url = await member_of(site, "team", "all"), earlier.authorization_url()
        page = await member.get(url)
        assert await is_signed_in(member) and page.url.path == "/sign-in"
        assert "token?" not in page.text and "/sign-up" not in page.text
        decision = {"request": url.partition("?")[2], "decision": "allow", "scope": READ}
        assert (await member.post("/consent", **decision)).url.path == "/sign-in"
        assert await (await site.connect()).has_access()


async def test_the_pages_register_by_username_and_keep_what_was_typed(host):
    browser, username = host.new_browser(), secrets.token_hex(4)
    page = await browser.open("/sign-up?next=https://other.test/")
    refused = await browser.submit(page, username="<b>no</b>", password=PASSWORD)
    assert refused.status_code == 400 and "<b>" not in refused.text
    assert form_on(refused).fields["username"] == ["<b>no</b>"]
    home = await browser.submit(refused, username=username, password=PASSWORD)
    assert home.url.path == "/app/" and username in home.text


async def test_the_password_page_ends_other_browsers_and_can_keep_assistants(host):
    ada = await new_account(host)
    here, there = await ada.in_a_browser(), await ada.in_a_browser()
    assistant = await connect(host, here)
    assert (await here.post("/password", password="no", new_password=PASSWORD)).status_code == 403
    await here.post("/password", password=PASSWORD, new_password=NEW_PASSWORD)
    assert (await is_signed_in(here), await is_signed_in(there)) == (True, False)
    assert await assistant.has_access()
    assert await is_signed_in(await sign_in(host, email=ada.identity, password=NEW_PASSWORD))


@pytest.mark.parametrize("path", ["/sign-up", "/verify", "/reset", "/password", "/sign-in/token"])
async def test_every_form_needs_its_csrf_token(host, path):
    browser = host.new_browser()
    await browser.open("/sign-in")
    refused = await browser.http.post(path, data={"username": "ada", "password": PASSWORD})
    assert refused.status_code == 403 and "form has expired" in refused.text
