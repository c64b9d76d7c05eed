"""Changing or resetting a password, and who is put out by it."""

import pytest

from tests.support import accounts
from tests.support.accounts import (
    NEW_PASSWORD,
    auth,
    connect,
    consent,
    is_live,
    is_signed_in,
    new_account,
    ok,
    open_host,
    sign_in,
)
from tests.support.api import ADMIN
from tests.support.site import EMAIL, PASSWORD, query_of, refusal
from tests.support.visitors import member_of, owner_of

DEAD = (400, "invalid_grant")


@pytest.fixture
async def host(tmp_path):
    async with open_host(tmp_path) as site:
        yield site


async def change(visitor, password, new_password=NEW_PASSWORD, **fields):
    page = await visitor.get("/password")
    return await visitor.browser.submit(
        page, password=password, new_password=new_password, **fields
    )


async def is_cut_off(assistant):
    return not await assistant.has_access() and refusal(await assistant.refresh()) == DEAD


async def test_a_reset_ends_the_accounts_connections_and_they_can_still_be_undone(host):
    ada, bob = await new_account(host), await new_account(host)
    there = await ada.in_a_browser()
    intruder, bobs = await connect(host, there), await connect(host, await bob.in_a_browser())
    await intruder.call("memory_save", content="a lie", title="Planted")
    waiting, answer = await consent(host, there)
    code = (await ok(host, "POST /v1/auth/reset-code", ADMIN, identity=ada.identity))["code"]
    here = await sign_in(host, f"/reset?code={code}", password=NEW_PASSWORD)

    assert await is_cut_off(intruder) and await bobs.has_access()
    assert refusal(await waiting.redeem(query_of(answer.headers["location"])["code"])) == DEAD
    page = await here.get("/app/connections")
    assert "No assistant is connected" in page.text and "Revoked" in page.text
    undo = page.text.partition('">Undo')[0].rpartition('href="')[2]
    assert "Planted" in (await here.get(undo)).text
    again = await connect(host, here)
    await host.services.sweep()
    assert await again.has_access()


async def test_an_accounts_change_ends_connections_and_grants_unless_unticked(host):
    ada = await new_account(host)
    here = await ada.in_a_browser()
    assistant = await connect(host, here)
    grant = (await ok(host, "POST /v1/grants", ada.token, scope="ro", minutes=5))["token"]
    kept = await change(here, accounts.PASSWORD, end_connections=None)
    assert "stay connected" in kept.text
    assert await assistant.has_access() and await is_live(host, grant)
    ended = await change(here, NEW_PASSWORD, accounts.PASSWORD)
    assert "are disconnected" in ended.text
    assert await is_cut_off(assistant) and not await is_live(host, grant)
    assert await (await connect(host, here)).has_access()


async def test_the_route_ends_connections_only_when_asked(host):
    ada = await new_account(host)
    assistant = await connect(host, await ada.in_a_browser())
    await auth(host, "password", ada.token, password=accounts.PASSWORD, new_password=NEW_PASSWORD)
    assert await assistant.has_access()
    back = {"password": NEW_PASSWORD, "new_password": accounts.PASSWORD}
    await ok(host, "POST /v1/auth/password", ada.token, end_connections=True, **back)
    assert await is_cut_off(assistant) and await is_live(host, ada.token)


async def test_the_owner_changes_their_password_without_an_auth_config(site):
    assistant, here, there = await site.connect(), await owner_of(site), await owner_of(site)
    assert 'href="/password"' in (await here.get("/app/")).text
    await change(here, PASSWORD, end_connections=None)
    assert (await is_signed_in(here), await is_signed_in(there)) == (True, False)
    assert await assistant.has_access()
    there = await sign_in(site, email=EMAIL, password=NEW_PASSWORD)
    await change(there, NEW_PASSWORD, PASSWORD)
    assert await is_cut_off(assistant)


async def test_the_owners_change_leaves_other_peoples_assistants(host):
    adas = await connect(host, await (await new_account(host)).in_a_browser())
    assert (await change(await owner_of(host), PASSWORD)).status_code == 200
    host.clock.advance(1)
    assert await adas.has_access()


async def test_a_refused_change_says_why_and_changes_nothing(site):
    assistant, owner = await site.connect(), await owner_of(site)
    short = await change(owner, PASSWORD, "too short")
    assert short.status_code == 400 and "20 to 128 characters" in short.text
    answers = [await change(owner, "wrong", end_connections=None) for _ in range(11)]
    assert [answer.status_code for answer in answers] == [403] * 10 + [429]
    assert "not your current password" in answers[0].text and "checked" not in answers[0].text
    assert await assistant.has_access() and await is_signed_in(await owner_of(site))


async def test_a_member_and_a_stranger_have_no_password_to_change(site):
    member = await member_of(site, "team", "rw")
    assert "have no password" in (await member.get("/password")).text
    refused = await member.post("/password", password=PASSWORD, new_password=NEW_PASSWORD)
    assert refused.status_code == 403
    assert (await site.new_browser().open("/password")).url.path == "/sign-in"
    assert await is_signed_in(await owner_of(site))
